package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"dispatchroom/room"
	"dispatchroom/room/record"
)

// The graph of needs that a team works through.
const (
	teamSize  = 8
	agentTime = 2 * time.Second
	checkTime = 200 * time.Millisecond
)

// finishes is a scripted agent's end: one new file, and done.
const finishes = `echo work > "need-$DISPATCH_NEED" && exec "$DISPATCH" done --shipped Work --as "$DISPATCH_SEAT"`

// team measures `dispatch run`. With the usual -rounds its graph has 200 needs.
func (b *bench) team() {
	s := b.site(onSQLite)
	output(s.command("need", "Work", "--as", "owner"))
	b.count(fmt.Sprintf("Agent runs for one need, with %d idle seats", teamSize), s.runTeam("true", finishes), 1)
	b.startTime(max(b.rounds/25, 3))
	b.graph(b.rounds / 5)
}

func (s *site) teamCommand(checkLine, agent string, flags ...string) *exec.Cmd {
	usual := []string{"run", "--as", "owner", "--json", "--agents", strconv.Itoa(teamSize), "--max-runs", "100000", "--check", checkLine}
	cmd := s.command(slices.Concat(usual, flags, []string{"--", "sh", "-c", agent})...)
	cmd.Env = append(cmd.Env, "DISPATCH="+s.b.dispatch)
	return cmd
}

// runTeam has all needs done, and returns how many runs of agents that took.
func (s *site) runTeam(checkLine, agent string) int {
	lines := strings.Split(strings.TrimSpace(output(s.teamCommand(checkLine, agent))), "\n")
	var summary struct{ Runs int }
	check(json.Unmarshal([]byte(lines[len(lines)-1]), &summary))
	return summary.Runs
}

// startTime posts needs one by one to a run that watches, in turns with a bare `git worktree add`.
// It times each from the commit of its post until its agent writes to a pipe.
func (b *bench) startTime(rounds int) {
	s := b.site(onSQLite)
	for i := range 1000 {
		folder := filepath.Join(s.dir, fmt.Sprint("part-", i/25))
		check(os.MkdirAll(folder, 0o777))
		writeFile(filepath.Join(folder, fmt.Sprint("file-", i)), []byte(strings.Repeat(title(i)+"\n", 60)))
	}
	s.git("add", ".")
	s.git("commit", "-q", "-m", "Add the files")
	output(s.command("orient", "Be quick", "--as", "owner")) // which makes the room
	pipe := filepath.Join(b.folder(), "started")
	output(exec.Command("mkfifo", pipe))
	started := must(os.OpenFile(pipe, os.O_RDWR, 0))
	b.later(func() { check(started.Close()) })

	run := s.teamCommand("true", `echo > "$STARTED"; `+finishes, "--watch")
	run.Env = append(run.Env, "STARTED="+pipe)
	events := bufio.NewScanner(must(run.StdoutPipe()))
	check(run.Start())
	b.later(func() {
		check(run.Process.Signal(os.Interrupt))
		_ = run.Wait() // it exits 3 if the section has failed with a need left
	})
	r := s.open()
	b.later(func() { check(r.Close()) })

	var ours, bare samples
	for i := range rounds + 1 {
		must(r.As(room.Owner, record.ViaWeb).Need(ctx, room.NeedRequest{Title: new(title(i))}))
		check(started.SetReadDeadline(time.Now().Add(time.Minute)))
		ours.time(func() { must(started.Read(make([]byte, 1))) })
		for events.Scan() && !strings.Contains(events.Text(), `"event":"landed"`) {
		}
		time.Sleep(500 * time.Millisecond) // for its worktree to be removed
		dir := filepath.Join(b.folder(), "worktree")
		bare.time(func() { s.git("worktree", "add", "-q", "-b", fmt.Sprint("bare-", i), dir) })
		s.git("worktree", "remove", dir)
	}
	// The first has waited for the run itself to start.
	b.times("From a need's being ready to its agent's start, among 1,000 files, p50", ours[1:].median(), bare[1:].median(), "`git worktree add`", atMost(2))
}

// graph has needs that each come after up to two of the earlier ones.
func (b *bench) graph(size int) {
	random, after := rand.New(rand.NewPCG(1, 0)), make([][]int, size)
	plan := "name: graph\nneeds:\n"
	for i := range size {
		var keys []string
		for _, before := range random.Perm(i)[:min(i, random.IntN(3))] {
			after[i], keys = append(after[i], before), append(keys, fmt.Sprint("n", before))
		}
		plan += fmt.Sprintf("  - {key: n%d, title: %s, after: [%s]}\n", i, title(i), strings.Join(keys, ", "))
	}
	s, file := b.site(onSQLite), filepath.Join(b.folder(), "plan.yaml")
	writeFile(file, []byte(plan))
	output(s.command("plan", file, "--as", "owner"))

	var took samples
	took.time(func() {
		s.runTeam(fmt.Sprint("sleep ", checkTime.Seconds()), fmt.Sprint("sleep ", agentTime.Seconds(), "; ", finishes))
	})
	what := fmt.Sprintf("A graph of %d needs, %d agents of %s each, a check of %s", size, teamSize, agentTime, checkTime)
	b.times(what, took[0], idealSchedule(after), "with no overhead", atMost(1.3))
}

// idealSchedule returns how long a graph takes if only agents and checks take time. Ready needs
// start in order as soon as a seat is free, and each check lands all that was finished when it began.
func idealSchedule(after [][]int) (now time.Duration) {
	const never = time.Duration(1 << 62)
	finished, landed := slices.Repeat([]time.Duration{never}, len(after)), slices.Repeat([]time.Duration{never}, len(after))
	var checked time.Duration // when the last check ends
	for {
		idle := teamSize
		for _, at := range finished {
			if at != never && at > now {
				idle--
			}
		}
		free := checked <= now
		for i := range after {
			switch {
			case finished[i] == never && idle > 0 && !slices.ContainsFunc(after[i], func(before int) bool { return landed[before] > now }):
				finished[i], idle = now+agentTime, idle-1
			case finished[i] <= now && landed[i] == never && free:
				landed[i], checked = now+checkTime, now+checkTime
			}
		}
		later := slices.DeleteFunc(slices.Concat(finished, landed), func(at time.Duration) bool { return at <= now || at == never })
		if len(later) == 0 {
			return now
		}
		now = slices.Min(later)
	}
}
