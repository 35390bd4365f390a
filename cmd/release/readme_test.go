//go:build unix

package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"

	"dispatchroom/internal/testbin"
)

// readersShell stands in for the reader where a script cannot do as they would.
const readersShell = `set -eo pipefail
git config --global user.name reader
git config --global user.email reader@example.com

# The reader's project is a git repository that exists already, and whose tests pass.
cd() {
	[ -d "$1" ] || { git init --quiet "$1" && git -C "$1" commit --quiet --allow-empty --message Start; }
	builtin cd "$1"
}
standIn() { printf '#!/bin/sh\n%s\n' "$2" >~/go/bin/"$1" && chmod +x ~/go/bin/"$1"; }
mkdir -p ~/go/bin
standIn npm 'exit 0'
standIn claude 'cat >"need-$DISPATCH_NEED" && dispatch done --shipped it --as "$DISPATCH_SEAT" >&2
echo "{\"type\":\"result\",\"total_cost_usd\":0.25}"'

# This test is part of go test, so that only has to find its packages.
go() { if [ "$1" = test ]; then command go list "${@: -1}" >/dev/null; else command go "$@"; fi; }

# A command that runs until Ctrl-C must still be running after a while. A server gets a free port, and a run may leave work.
dispatch() {
	case $* in
	serve) set -- "$@" --listen 127.0.0.1:0 ;;
	*--watch) ;;
	run*) command dispatch "$@" || [ $? = 3 ]; return ;;
	*) command dispatch "$@"; return ;;
	esac
	"$(type -P dispatch)" "$@" </dev/tty &
	sleep 2
	kill $!
	wait $! || true
}

trap 'echo "failed: $BASH_COMMAND"' ERR
`

func TestReadmeCommandsRun(t *testing.T) {
	t.Parallel()
	screen := follow(t, "README.md", "", freshClone(t))
	shows(t, screen, "In the last 12h: 2 landed", "$0.50", "Add a rate limiter", "entries verified")
}

func TestTheGuideGetsToMain(t *testing.T) {
	t.Parallel()
	screen := follow(t, "docs/guide.md", "ln -s '"+testbin.Path(t)+"' ~/go/bin/dispatch\n", t.TempDir())
	shows(t, screen, "Salut or Bonjour?", "Merge need", "is work of #5: Greet in French", "the receipt is verified", "total_cost_usd", "Watching the queue of main")
}

func shows(t *testing.T, screen string, all ...string) {
	t.Helper()
	for _, want := range all {
		if !strings.Contains(screen, want) {
			t.Fatalf("no %q in:\n%s", want, screen)
		}
	}
}

// follow types a page's sh blocks, in order, into one shell on a terminal, and returns what that showed.
// It starts with an empty home folder, and answers yes to each question.
func follow(t *testing.T, page, first, dir string) string {
	script := readersShell + first
	for _, block := range regexp.MustCompile("(?ms)^```(?:sh|bash|shell)\r?\n(.*?)^```").FindAllSubmatch(must(os.ReadFile(filepath.Join(testbin.Root(t), page))), -1) {
		script += string(block[1])
	}
	ctx, cancel := context.WithTimeout(t.Context(), 8*time.Minute)
	defer cancel()
	u := newUser(t, "go")
	shell := exec.CommandContext(ctx, testbin.Program(t, "bash"), "-c", script)
	shell.Dir = dir
	shell.Env = append(u.env, "GIT_PAGER=cat", fmt.Sprintf("PATH=%s/go/bin:%s", u.home, os.Getenv("PATH")))
	terminal := must(pty.Start(shell))
	defer func() { check(t, terminal.Close()) }()

	var screen strings.Builder
	buffer := make([]byte, 4096)
	for answered := 0; ; {
		n, err := terminal.Read(buffer)
		if err != nil { // the shell has gone
			break
		}
		screen.Write(buffer[:n])
		for ; answered < strings.Count(screen.String(), "[y/N]"); answered++ {
			must(terminal.WriteString("y\n"))
		}
	}
	if err := shell.Wait(); err != nil {
		t.Fatalf("%v\n%s", err, &screen)
	}
	t.Log(&screen)
	return screen.String()
}
