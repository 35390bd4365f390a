package released_test

import (
	"os/exec"
	"testing"

	"dispatchroom/internal/gittest"
	"dispatchroom/internal/mcptest"
)

// These types pick what version 2 added to the JSON of a ledger and of a report.

type plannedNeed struct {
	N, Parent                   int64
	Key, Text, Shipped          string
	Awaits, Defer, Land, Ruling string
	Ready, Stuck, Epic          bool
	Children                    struct{ All, Live, Done int }
	Landed                      struct {
		Entry               int64
		Way, Commit, Merged string
	}
}

type workLedger struct {
	Needs []plannedNeed
	Seats []struct {
		Handle            string
		Reviewer, Managed bool
	}
	Waiting struct{ Stalled []struct{ Post post } }
	Tally   struct{ Deferred, Landing int }
}

type report struct {
	Landed []struct {
		N      int64
		Merged string
	}
	SentBack []struct {
		N      int64
		Causes []string
	}
	Runs struct{ Count, Failed, Millis, WithoutCost int }
}

func (s *site) hasItsWork() {
	t := s.t
	got, want := decode[workLedger](t, s.run("ledger", "--all", "--json")), decode[workLedger](t, s.Read("ledger.json"))
	same(t, "the fixture's deferred, landing and stalled needs", []int{want.Tally.Deferred, want.Tally.Landing, len(want.Waiting.Stalled)}, []int{3, 1, 1})
	sameItems(t, "the needs", got.Needs, want.Needs)
	sameItems(t, "the seats", got.Seats, want.Seats)
	same(t, "the stalled needs", got.Waiting, want.Waiting)
	same(t, "the tally", got.Tally, want.Tally)
}

func TestPlansLandingsAndRunsCarryOver(t *testing.T) {
	each(t, workedRooms, func(t *testing.T, s *site) {
		s.hasItsWork()
		want := decode[report](t, s.Read("report.json"))
		same(t, "the fixture's landings, send-backs and runs", []int{len(want.Landed), len(want.SentBack), want.Runs.Count}, []int{3, 1, 6})
		same(t, "the report", decode[report](t, s.run("report", "--since", "18250d", "--json")), want)
		contains(t, string(s.Read("receipt.jsonl")), "r:land", "test -e schema.sql")
		s.run("rebuild")
		s.hasItsWork()
	})
}

func TestThePlanIsPostedAgainUnchanged(t *testing.T) {
	each(t, workedRooms, func(t *testing.T, s *site) {
		posted := decode[struct {
			Needs []struct{ Key, Outcome string }
		}](t, s.run("plan", s.Path("plan.yaml"), "--as", "owner", "--json"))
		same(t, "the plan's needs", len(posted.Needs), 10)
		for _, n := range posted.Needs {
			same(t, n.Key, n.Outcome, "unchanged")
		}
		same(t, "the verdict", s.verify(), s.releasedVerdict())
	})
}

func TestWorkStillAwaitsLandingAndLands(t *testing.T) {
	each(t, workedRooms, func(t *testing.T, s *site) {
		contains(t, s.run("ledger", "--state", "landing"), "Export CSV")
		s.refused("awaits landing", "rule", "approve", "tally/export", "--as", "owner")
		s.refused("waits on", "claim", "tally/quote", "--as", "owner")

		project := gittest.New(t)
		project.Git("fetch", "--update-head-ok", s.Path("project.bundle"), "+refs/heads/*:refs/heads/*")
		project.Git("reset", "--hard", "main")
		s.prepare = func(cmd *exec.Cmd) { cmd.Dir = project.Dir }
		s.run("land", "--check", "git cat-file -e HEAD:export.txt", "--as", "owner")
		same(t, "the need that waited", s.need("landing").State, "done")
		contains(t, s.run("why", "export.txt"), "Export CSV")
		contains(t, s.run("why", "store.txt"), "Store expenses")
		s.run("claim", "tally/quote", "--as", "owner")
		s.verify("--deep")
	})
}

func TestDeferralsAttemptsAndReviewersCarryOver(t *testing.T) {
	each(t, workedRooms, func(t *testing.T, s *site) {
		s.refused("deferred", "claim", "tally/compress", "--as", "owner")
		s.refused("has used its attempts", "claim", s.ref("stalled"), "--as", "owner")
		s.run("need", "--edit", s.ref("deferred"), "--defer", "now", "--as", "owner")
		s.run("post", "Remove broken.txt.", "--re", s.ref("stalled"), "--as", "owner")
		contains(t, s.run("ledger", "--state", "ready"), "Compress the archive", "Import CSV")

		s.run("claim", s.ref("inReview"), "--as", "critic")
		s.run("rule", "approve", s.ref("inReview"), "--as", "critic")
		same(t, "the reviewed need", s.need("inReview").State, "done")
		s.agent("--seat", "agent-1").Refused("claim", mcptest.Args{"need": s.ref("ready")}, "dispatch run")
		s.verify()
	})
}
