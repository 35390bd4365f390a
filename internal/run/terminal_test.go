//go:build unix

package run_test

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/creack/pty"

	"dispatchroom/internal/roomtest"
	"dispatchroom/room/record"
)

// A screen is all that a terminal has been sent.
type screen struct {
	mu   sync.Mutex
	sent strings.Builder
}

func (s *screen) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.sent.Write(p)
}

func (s *screen) shows(words string) func() bool {
	return func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		return strings.Contains(s.sent.String(), words)
	}
}

func TestAtATerminalItAsksAndShowsTheTeamLive(t *testing.T) {
	p := newProject(t)
	const token = "token-0123456789"
	p.env = append(p.env, "TERM=xterm", "SHOP_TOKEN="+token)
	p.need("Paint the \x1b]0;owned\a door")
	agent := p.script("agent", `say status "Using $SHOP_TOKEN"; hang`)
	for _, answer := range []string{"n", "y"} {
		cmd, s := p.command("run", "--no-check", "--", agent), &screen{}
		terminal := roomtest.Must(pty.StartWithSize(cmd, &pty.Winsize{Cols: 80, Rows: 24}))(t)
		go func() { _, _ = io.Copy(s, terminal) }()
		p.eventually("the question", s.shows("Start? [y/N]"))
		roomtest.Must(terminal.WriteString(answer + "\n"))(t)
		if answer == "y" {
			p.eventually("the seat's status", s.shows("[$SHOP_TOKEN]"))
			p.eventually("the spending", s.shows("of 100 runs"))
			roomtest.Must(terminal.WriteString("\x03"))(t)
			p.eventually("the summary", s.shows("the run was stopped"))
		}
		_ = cmd.Wait()
		p.equal("the exit code", cmd.ProcessState.ExitCode(), map[string]int{"n": 1, "y": 3}[answer])
		p.equal("claims", len(p.posts(record.Claim)), strings.Count(answer, "y"))
		p.equal("the terminal was sent a secret or a title", s.shows(token)() || s.shows("\x1b]0;")(), false)
		roomtest.Check(t, terminal.Close())
	}
}

func TestAPauseEndsAgentsThoughNobodyReadsTheOutput(t *testing.T) {
	p := newProject(t)
	n := p.need("A")
	reader, writer, err := os.Pipe()
	roomtest.Check(t, err)
	go func() { _, _ = writer.Write(make([]byte, 1<<20)) }() // more than it holds
	cmd := p.command("run", "--as", "owner", "--no-check", "--", p.script("agent", "hang"))
	cmd.Stdout = writer
	roomtest.Check(t, cmd.Start())
	agent := p.process("pid-%d-1", n)
	p.owner("pause", "--all", "Stop")
	p.eventually(fmt.Sprint("the end of ", agent), func() bool { return !agent.Alive() })
	go func() { _, _ = io.Copy(io.Discard, reader) }()
	_ = cmd.Wait()
	p.equal("the exit code", cmd.ProcessState.ExitCode(), 3)
	roomtest.Check(t, writer.Close())
}
