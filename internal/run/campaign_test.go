//go:build linux

package run_test

import (
	"bytes"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"dispatchroom/internal/roomtest"
	"dispatchroom/internal/testbin"
	"dispatchroom/room"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

var (
	campaignNeeds = flag.Int("needs", 12, "how many needs the campaign has")
	campaignSeed  = flag.Uint64("seed", 1, "the campaign's seed")
)

const campaignAttempts = 3

// mishaps are what an agent may do in place of simply finishing.
var mishaps = []string{"crash", "hang", "quit", "limit", "ask", "orphan", "break", "conflict", "release", "linger"}

// campaignAgent does what the words of its need's title say, one for each run, and after the last the same again.
// It and all that it starts hold a lock on its need and its seat. It notes each line of its work once that is written.
const campaignAgent = `exec 8> "$T/need-$N.lock" 9> "$T/$DISPATCH_SEAT.lock"
flock -n 8 || echo "#$N has two agents" >> "$T/faults"
flock -n 9 || echo "$DISPATCH_SEAT has two processes" >> "$T/faults"
work; echo "run $RUN" >> "$T/wrote-$N"
rm -f "broken-$N"
[ ! -e shared ] || sed -i '/^[<=>]\{7\}/d' shared
set -- $TITLE
[ $RUN -lt $# ] && shift $((RUN - 1)) || shift $(($# - 1))
case $1 in
crash) kill -9 $$ ;;
hang) hang ;;
quit) exit 0 ;;
limit) exit 75 ;;
ask) say status "Which way?" --note question ;;
orphan) (setsid sleep 1000 &); finish ;;
break) touch "broken-$N"; finish ;;
conflict) echo "$N" >> shared; sleep 0.5; finish ;;
release) say release --why "Not now" ;;
linger) finish; hang ;;
good) finish ;;
esac`

// campaignPlan returns a graph in which every mishap occurs, and a few needs, that nothing comes after, never succeed.
func campaignPlan(random *rand.Rand, size int) string {
	var plan strings.Builder
	var sound []int
	for i := range size {
		script := []string{mishaps[i%len(mishaps)]}
		if i >= len(mishaps) && random.IntN(3) == 0 {
			script = nil
		}
		if random.IntN(4) == 0 {
			script = append(script, mishaps[random.IntN(len(mishaps))])
		}
		var after []string
		for range min(random.IntN(3), len(sound)) {
			after = append(after, fmt.Sprint("n", sound[random.IntN(len(sound))]))
		}
		if i%25 == 11 {
			script = append(script, []string{"crash", "break", "quit"}[random.IntN(3)])
		} else {
			script, sound = append(script, "good"), append(sound, i)
		}
		slices.Sort(after)
		fmt.Fprintf(&plan, "  - {key: n%d, title: %s, after: [%s]}\n", i, strings.Join(script, " "), strings.Join(slices.Compact(after), ", "))
	}
	return "name: campaign\nneeds:\n" + plan.String()
}

// TestCampaign has eight agents misbehave in every way, while the run is killed and started again.
// For the long one: go test ./internal/run -run TestCampaign -needs 200 -timeout 30m -v
func TestCampaign(t *testing.T) {
	testbin.Program(t, "flock")
	testbin.Program(t, "setsid")
	p, random := newProject(t), rand.New(rand.NewPCG(*campaignSeed, 0))
	roomtest.Check(t, os.WriteFile(filepath.Join(p.notes, "plan.yaml"), []byte(campaignPlan(random, *campaignNeeds)), 0o600))
	p.owner("plan", filepath.Join(p.notes, "plan.yaml"))
	agent, owner := p.script("agent", campaignAgent), p.open().As(room.Owner, record.ViaCLI)
	flags := []string{
		"--agents", "8", "--attempts", fmt.Sprint(campaignAttempts), "--max-runs", "100000", "--timeout", "6s", "--grace", "500ms", "--backoff", "50ms",
		"--check", "! ls broken-* 2> /dev/null",
	}

	var last *team
	kills := 0
	for answered := true; answered; {
		last = p.start(agent, flags...)
		if kills < 2+*campaignNeeds/8 {
			select {
			case <-time.After(time.Duration(random.IntN(4000)) * time.Millisecond):
				_ = last.cmd.Process.Signal(syscall.SIGKILL) // it may have ended this moment
				kills++
			case <-last.ended:
			}
		}
		code := last.wait(patience + time.Duration(*campaignNeeds)*5*time.Second)
		if answered = code == -1; code != -1 && code != 0 && code != 3 {
			t.Fatalf("the run exited with %d", code)
		}
		for _, question := range roomtest.Must(owner.Room().Waiting(t.Context(), room.Owner))(t).Questions {
			roomtest.Must(owner.Post(t.Context(), room.PostRequest{Text: "That way", Re: room.N(question.Seq)}))(t)
			answered = true
		}
	}

	p.equal("faults", p.note("faults"), "")
	p.equal("processes", processesOf(p), "[]")
	p.equal("broken files on main", strings.Contains(p.Git("ls-tree", "--name-only", "main"), "broken"), false)
	p.equal("the checkout", p.Git("status", "--short"), "")
	p.dispatch("verify")
	posts := p.posts()
	outcomes := checkRecord(p, posts)
	states := map[rules.Stage]int{}
	for _, post := range posts {
		if post.Post.Verb == record.Need {
			states[checkNeed(p, roomtest.Must(owner.Room().Thread(t.Context(), room.ThreadRequest{Need: room.N(post.Seq)}))(t).Work, last)]++
		}
	}
	for _, dir := range p.worktrees() {
		if there := p.Repo; there.Git("-C", dir, "status", "--short") == "" {
			t.Errorf("the worktree %s is needless", dir)
		}
	}
	t.Logf("%d kills; needs %v; runs %v; %d send-backs; %d worktrees with uncommitted work", kills, states, outcomes, len(p.posts(record.SendBack)), len(p.worktrees()))
}

// processesOf returns the command lines of those that have the project's environment.
func processesOf(p *project) (found []string) {
	for _, path := range roomtest.Must(filepath.Glob("/proc/[0-9]*/environ"))(p.t) {
		if environment, _ := os.ReadFile(path); bytes.Contains(environment, []byte("T="+p.notes+"\x00")) {
			line, _ := os.ReadFile(filepath.Join(filepath.Dir(path), "cmdline"))
			found = append(found, string(line))
		}
	}
	return found
}

// checkRecord checks that each run has one claim and one end, that none overlap, and that attempts stay within their limit.
func checkRecord(p *project, posts []*room.Post) (outcomes map[string]int) {
	outcomes, running, attempts := map[string]int{}, map[int64]string{}, map[int64]int{}
	for _, post := range posts {
		n, a := post.About(), post.Post.Args
		switch post.Post.Verb {
		case record.Claim:
			if running[n] != "" || attempts[n] >= campaignAttempts {
				p.t.Errorf("#%d claims #%d, which %q is on, after %d attempts", post.Seq, n, running[n], attempts[n])
			}
			running[n] = post.Seat
		case record.Ran:
			p.equal(fmt.Sprint("the seat whose run ends in #", post.Seq), post.Seat, running[n])
			delete(running, n)
			outcomes[a.Way]++
		case record.Say: // the answer to a question
			attempts[posts[post.About()-1].About()] = 0
		}
		if a.Attempt || post.Post.Verb == record.Release {
			attempts[n]++
		}
	}
	p.equal("runs that have no end", running, "map[]")
	return outcomes
}

// checkNeed checks that a need has landed or waits on the person with its cause, and that none of its work is lost.
func checkNeed(p *project, w *room.Work, last *team) rules.Stage {
	n, where := w.Need, "main"
	switch {
	case n.State == rules.Done:
	case n.Stalled != 0:
		where = p.branchOf(n.N)
		p.has("why", last.why(n.N), "used its attempts")
		if cause := w.Notes[len(w.Notes)-1]; cause.Seq != n.Stalled || cause.Words.Text == "" {
			p.t.Errorf("#%d has stalled without a cause", n.N)
		}
	case len(n.Waits) == 0:
		p.t.Errorf("#%d is %s: %s", n.N, n.Stage(), last.why(n.N))
	}
	if wrote := p.note("wrote-%d", n.N); wrote != "" {
		kept, _ := p.Command("show", fmt.Sprint(where, ":work-", n.N)).Output()
		for _, dir := range p.worktrees() {
			if filepath.Base(dir) == fmt.Sprint(n.N) {
				kept, _ = os.ReadFile(filepath.Join(dir, fmt.Sprint("work-", n.N)))
			}
		}
		p.has(fmt.Sprintf("the work of #%d in %s", n.N, where), string(kept), slices.Collect(strings.Lines(wrote))...)
	}
	return n.Stage()
}
