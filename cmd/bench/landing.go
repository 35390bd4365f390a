package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

const queueLength = 32

// landing counts the check runs that `dispatch land` takes for a queue.
func (b *bench) landing() {
	b.count(fmt.Sprintf("Check runs to land %d good needs", queueLength), b.checkRuns(-1), 1)
	for _, bad := range []int{0, 13, queueLength - 1} {
		b.count(fmt.Sprintf("The same, with need %d of them bad", bad+1), b.checkRuns(bad), 10)
	}
}

// checkRuns has an agent finish each need on a branch of its own, and lands them. The one at an index, if any, fails the check.
func (b *bench) checkRuns(bad int) int {
	s := b.site(onSQLite)
	output(s.command("config", "land", "main", "--as", "owner"))
	agents := *s
	agents.dir = filepath.Join(b.folder(), "worktree")
	s.git("worktree", "add", "-q", "--detach", agents.dir)
	worker := agents.agent("worker")
	for i := range queueLength {
		agents.git("checkout", "-q", "-b", fmt.Sprint("need-", i), "main")
		worker.post("claim", args{"need": worker.post("need", needArgs(i))})
		file := fmt.Sprint("part-", i)
		if i == bad {
			file = "broken"
		}
		writeFile(filepath.Join(agents.dir, file), []byte(title(i)))
		agents.git("add", file)
		agents.git("commit", "-q", "-m", title(i))
		worker.post("done", doneArgs(i))
	}

	runs := filepath.Join(b.folder(), "runs")
	cmd := s.command("land", "--as", "owner", "--json", "--check", `echo run >> "$RUNS" && test ! -e broken`)
	cmd.Env = append(cmd.Env, "RUNS="+runs)
	var said strings.Builder
	cmd.Stderr = &said
	out, err := cmd.Output() // it exits 3 if it sends one back
	var result struct{ Landed, SentBack []json.RawMessage }
	sentBack := min(bad+1, 1)
	if json.Unmarshal(out, &result) != nil || len(result.Landed) != queueLength-sentBack || len(result.SentBack) != sentBack {
		panic(fmt.Errorf("land did not land just the good needs (%v): %s%s", err, out, &said))
	}
	return strings.Count(string(must(os.ReadFile(runs))), "\n")
}
