package roster_test

import (
	"errors"
	"os"
	"testing"
	"time"

	"dispatchroom/internal/pgtest"
	"dispatchroom/internal/roomtest"
	"dispatchroom/internal/run/roster"
	"dispatchroom/room"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

func open(t *testing.T, r *roomtest.Room, s roster.Selection, handles ...string) *roster.Roster {
	t.Helper()
	ro := roomtest.Must(roster.Open(t.Context(), r.Owner, s))(t)
	for _, handle := range handles {
		roomtest.Equal(t, "enlisted", roomtest.Must(ro.Enlist(t.Context(), handle, false, false))(t), true)
	}
	return ro
}

func candidates(t *testing.T, ro *roster.Roster) []roster.Candidate {
	t.Helper()
	return roomtest.Must(ro.Look(t.Context(), roster.Question{Branch: "main", Ours: func(string) bool { return true }, Work: 100}))(t).Candidates
}

func claim(t *testing.T, ro *roster.Roster, c roster.Candidate, seat string) (roster.Claim, []*record.Entry, error) {
	return ro.Claim(t.Context(), c, roster.Terms{Seat: seat, Land: "main", Attempts: 2})
}

func TestASeatIsTakenAgainOnlyAsItWasMade(t *testing.T) {
	r := roomtest.New(t)
	r.Need("Work")
	r.Agent("by-hand")
	ro := open(t, r, roster.Selection{}, "agent-1")
	enlists := func(handle string, reviewer, returning bool) bool {
		return roomtest.Must(ro.Enlist(t.Context(), handle, reviewer, returning))(t)
	}
	roomtest.Equal(t, "a seat that someone started by hand", enlists("by-hand", false, true), false)
	roomtest.Equal(t, "another clone's seat", enlists("agent-1", false, false), false)
	roomtest.Equal(t, "a worker as a reviewer", enlists("agent-1", true, true), false)

	conn := r.Connect()
	defer func() { roomtest.Check(t, conn.Close()) }()
	roomtest.Refused(conn.Join(t.Context(), room.JoinRequest{Handle: "agent-1"}))(t, rules.Forbidden, "is taken")
	roomtest.Refused(roster.Open(t.Context(), r.Launch(room.Launch{Seat: "lead", Chair: true}), roster.Selection{}))(t, rules.Forbidden, "Only a person")

	r.Pass(100 * 24 * time.Hour)
	roomtest.Equal(t, "a seat whose grant has run out", enlists("agent-1", false, true), true)
	r.Launch(room.Launch{Seat: "agent-1"})
}

func TestOfTwoClaimsFromOneLookTheSecondIsRefused(t *testing.T) {
	roomtest.OnBoth(t, func(t *testing.T, r *roomtest.Room) {
		for _, role := range []string{"web", "api", "chair"} {
			roomtest.Must(r.Owner.Need(t.Context(), room.NeedRequest{Title: new("For " + role), For: &role}))(t)
		}
		roomtest.Equal(t, "candidates", len(candidates(t, open(t, r, roster.Selection{}))), 2)
		ro := open(t, r, roster.Selection{Roles: []string{"api", "docs"}}, "agent-1", "agent-2")
		roomtest.Must(r.Owner.Post(t.Context(), room.PostRequest{Text: "Mind the cache", To: "agent-1"}))(t)
		seen := candidates(t, ro)
		roomtest.Equal(t, "candidates for a role", len(seen), 1)

		first, messages, err := claim(t, ro, seen[0], "agent-1")
		roomtest.Check(t, err)
		roomtest.Equal(t, "the seat's message", messages[0].Words.Text, "Mind the cache")
		if _, _, err := claim(t, ro, seen[0], "agent-2"); !errors.Is(err, roster.ErrChanged) {
			t.Fatalf("the second claim: %v", err)
		}
		roomtest.Refused(r.Agent("by-hand").Claim(t.Context(), room.ClaimRequest{Need: room.N(first.Need)}))(t, rules.Conflict, "agent-1")

		// A record whose answer was lost is sent again.
		for range 2 {
			o := roomtest.Must(ro.Record(t.Context(), first, roster.Ending{Way: rules.RanFailed, Run: record.Run{Host: "script"}}))(t)
			roomtest.Equal(t, "attempts", o.Need.Attempts, 1)
		}
	})
}

func TestNeedsThatShareFilesAreNeverCandidatesTogether(t *testing.T) {
	r := roomtest.New(t)
	for _, path := range []string{"src", "src/a.go", "docs"} {
		roomtest.Must(r.Owner.Need(t.Context(), room.NeedRequest{Title: &path, Files: &[]string{path}}))(t)
	}
	seen := candidates(t, open(t, r, roster.Selection{}))
	roomtest.Equal(t, "candidates", len(seen), 2)
	roomtest.Equal(t, "the second", seen[1].Title, "docs")
}
