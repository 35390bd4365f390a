//go:build unix

package landing

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	"unicode/utf8"

	"dispatchroom/internal/gittest"
)

var (
	graphSize = flag.Int("needs", 24, "how many needs the seats drain")
	kills     = flag.Int("kills", 8, "how often land is killed")
	seed      = flag.Uint64("seed", 1, "of the graph and the moments")
)

// What a need's first commit does, beside adding work/N.
type kind int

const (
	good        kind = iota
	conflicting      // rewrites the one line of a shared file
	mendable         // fails the check once
	paired           // passes, unless another such need has landed
	hopeless         // always fails
)

const (
	soundCheck = `! test -d bad && test "$(ls pair 2>/dev/null | wc -l)" -le 1`
	// flakyCheck also fails at every fifth run.
	flakyCheck = `echo >>%[1]q; test $(($(wc -l <%[1]q) %% 5)) != 0 && ` + soundCheck
)

type task struct {
	kind   kind
	after  []string
	doomed bool // it is hopeless, or comes after one that is
}

// randomGraph posts needs, of which the first few make sure of each kind.
func randomGraph(s site, size int) map[string]task {
	random := rand.New(rand.NewPCG(*seed, 0))
	tasks, order := map[string]task{}, []string{}
	for i := range size {
		var k task
		if sure := []kind{conflicting, conflicting, paired, paired, mendable, hopeless}; i < len(sure) {
			k.kind = sure[i]
		} else {
			k.kind = [40]kind{conflicting, conflicting, conflicting, conflicting, mendable, mendable, paired, hopeless}[random.IntN(40)]
			for range random.IntN(3) {
				if n := order[random.IntN(i)]; !tasks[n].doomed || random.IntN(4) == 0 {
					k.after, k.doomed = append(k.after, n), k.doomed || tasks[n].doomed
				}
			}
		}
		k.doomed = k.doomed || k.kind == hopeless
		order = append(order, s.need(fmt.Sprint("task ", i), "--after", strings.Join(k.after, ",")))
		tasks[order[i]] = k
	}
	return tasks
}

var heldNeed = regexp.MustCompile(`(?m)^#(\d+) claimed by`)

// drain has a worker do what it holds and claim more, until it is told to stop.
func (w worker) drain(handle string, tasks map[string]task, stop *atomic.Bool) {
	for !stop.Load() {
		held := heldNeed.FindStringSubmatch(w.OK("ledger", A{"holder": handle, "state": "claimed"}))
		if held == nil {
			w.OK("claim", A{"wait": 1})
			continue
		}
		n, k := held[1], tasks[held[1]]
		var files []string
		if w.tree.Command("checkout", "-q", "need-"+n).Run() != nil {
			w.tree.Git("checkout", "-q", "-b", "need-"+n, "main")
			for _, before := range k.after {
				if w.tree.Read("work/"+before) == "" {
					w.tree.T.Errorf("#%s started from a main without #%s", n, before)
				}
			}
			files = append([]string{"work/" + n, n}, map[kind][]string{
				conflicting: {"shared", n + "\n"}, mendable: {"bad/" + n, n}, hopeless: {"bad/" + n, n}, paired: {"pair/" + n, n},
			}[k.kind]...)
		} else if k.kind != hopeless {
			w.tree.Git("merge", "-q", "-X", "theirs", "main")
			w.tree.Git("rm", "-q", "--ignore-unmatch", "bad/"+n, "pair/"+n)
		}
		w.again(n, files...)
	}
}

func TestEightSeatsDrainAGraph(t *testing.T) {
	s := landingSite(t)
	tasks := randomGraph(s, *graphSize)
	runs := filepath.Join(t.TempDir(), "runs")
	var landerSaid strings.Builder
	lander := s.command("land", "--as", "owner", "--watch", "--check", fmt.Sprintf(flakyCheck, runs))
	lander.Stdout, lander.Stderr = &landerSaid, &landerSaid
	stopLander := s.start(lander)

	var stop atomic.Bool
	var seats sync.WaitGroup
	defer seats.Wait()
	defer stop.Store(true)
	var workers []worker
	for i := range 8 {
		workers = append(workers, s.worker(fmt.Sprint("seat", i)))
	}
	for i, w := range workers {
		seats.Go(func() { w.drain(fmt.Sprint("seat", i), tasks, &stop) })
	}
	for finished := false; !finished && !t.Failed(); {
		before := s.run("log", "--json")
		s.until("the room moves", func() bool {
			time.Sleep(300 * time.Millisecond)
			var doc struct{ Tally map[string]int }
			s.decode(s.run("ledger", "--json", "--state", "ready"), &doc)
			finished = doc.Tally["ready"]+doc.Tally["claimed"]+doc.Tally["in_review"] == 0
			return finished || s.run("log", "--json") != before
		})
	}
	stopLander()

	ledger, landed := s.ledger("--all"), 0
	for n, k := range tasks {
		merges := s.main.Git("rev-list", "--count", "--grep=^Dispatch-Need: "+n+"$", "main")
		got := fmt.Sprint(ledger[n].State, " ", merges, " ", s.main.Read("work/"+n) != "")
		if want := map[bool]string{false: "done 1 true", true: "open 0 false"}[k.doomed]; got != want {
			t.Errorf("#%s, %+v: %s, want %s\n%s", n, k, got, want, s.run("show", n))
		}
		if !k.doomed {
			landed++
		}
	}
	s.has(landerSaid.String(), "(conflict)", "(check failed)")
	reportAgreesWithTheLog(s, landed)
	moves := everyMovePasses(s)
	checks, _ := os.ReadFile(runs)
	t.Logf("%d of %d needs landed in %d moves, with %d send-backs and %d checks", landed, len(tasks), moves, strings.Count(landerSaid.String(), "sent back"), len(checks))
	s.run("verify")
}

func reportAgreesWithTheLog(s site, landed int) {
	s.t.Helper()
	var report struct {
		Landed   []listed
		SentBack []struct{ Causes []string }
	}
	s.decode(s.run("report", "--json"), &report)
	returns := 0
	for _, n := range report.SentBack {
		returns += len(n.Causes)
	}
	if logged := strings.Count(s.run("log", "--json"), `"verb":"r:sendback"`); len(report.Landed) != landed || returns != logged {
		s.t.Errorf("the report has %d landings and %d send-backs, want %d and %d", len(report.Landed), returns, landed, logged)
	}
	screen := s.run("report")
	s.t.Log(screen)
	s.has(screen, fmt.Sprintf("In the last 12h: %d landed", landed), "stalled after 3 attempts")
	if rows := strings.Split(screen, "\n"); len(rows) > 24 || slices.ContainsFunc(rows, func(row string) bool { return utf8.RuneCountInString(row) > 80 }) {
		s.t.Errorf("the report is over one screen:\n%s", screen)
	}
	s.has(s.run("report", "--since", "2999-01-01"), "nothing", "!Landed")
}

// everyMovePasses runs the check on each commit that main has been at, and counts them.
func everyMovePasses(s site) int {
	s.t.Helper()
	moves := strings.Fields(s.main.Git("reflog", "--format=%H", "main"))
	tree := s.main.Worktree("afterwards")
	for _, commit := range moves {
		tree.Git("checkout", "-q", "--detach", commit)
		check := exec.Command("sh", "-c", soundCheck)
		if check.Dir = tree.Dir; check.Run() != nil {
			s.t.Errorf("main was at %s, which fails the check", commit)
		}
	}
	return len(moves) - 1
}

// Package land has such a campaign for git's half alone. This one is about the room's agreeing with git.
func TestLandIsKilledAtRandomMoments(t *testing.T) {
	s := landingSite(t)
	api, random := s.worker("api"), rand.New(rand.NewPCG(*seed, 1))
	s.main.Write("shared", "the person's edit\n", "untracked", "mine")
	usual, midway := time.Duration(0), 0
	for round := range *kills + 1 {
		var needs []string
		for i := range 2 {
			n := s.need(fmt.Sprint("task ", round, ".", i))
			api.tree.Git("checkout", "-q", "--detach", "main")
			api.finish(n, "work/"+n, n)
			needs = append(needs, n)
		}
		if round > 0 {
			kill := s.start(s.command("land", "--as", "owner", "--check", soundCheck))
			time.Sleep(time.Duration(random.Int64N(int64(usual))))
			kill()
		}
		if began := time.Now(); strings.Contains(s.land(0, "--check", soundCheck), "2 landed") {
			usual, midway = time.Since(began), midway+min(round, 1)
		}
		ledger := s.ledger("--all")
		for _, n := range needs {
			if merges := s.main.Git("rev-list", "--count", "--grep=^Dispatch-Need: "+n+"$", "main"); ledger[n].State != "done" || merges != "1" || s.main.Read("work/"+n) != n {
				t.Fatalf("round %d: #%s is %s, with %s merges", round, n, ledger[n].State, merges)
			}
			s.has(s.run("why", "work/"+n), "check passed")
		}
		if status := s.main.Git("status", "--porcelain"); status != "M shared\n?? untracked" || s.main.Read("shared") != "the person's edit\n" {
			t.Fatalf("round %d: the checkout has\n%s", round, status)
		}
		noLeftovers(s.main, round)
	}
	if landings := strings.Count(s.run("log", "--json"), `"verb":"r:land"`); landings != 2*(*kills+1) {
		t.Errorf("%d landings are recorded", landings)
	}
	t.Log(midway, "of", *kills, "kills came before the room had the landings")
	s.run("verify")
}

func noLeftovers(repo gittest.Repo, round int) {
	repo.T.Helper()
	for _, pattern := range []string{"*.lock", "refs/heads/*.lock", "MERGE_HEAD", "worktrees/dispatch*"} {
		if found, _ := filepath.Glob(repo.Path(".git/" + pattern)); len(found) > 0 && !strings.Contains(found[0], "dispatch-worktrees") {
			repo.T.Fatalf("round %d left %v", round, found)
		}
	}
}
