//go:build linux || darwin

package proc

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gofrs/flock"
)

const roleEnv = "PROC_TEST_ROLE"

// The test binary also plays a daemon, and a parent that is about to be killed.
func TestMain(m *testing.M) {
	switch os.Getenv(roleEnv) {
	case "daemon": // leaves the session, and its parent exits
		daemon := exec.Command("sh", "-c", `trap "" TERM; echo $$; exec sleep 600`)
		daemon.Stdout, daemon.SysProcAttr = os.Stdout, &syscall.SysProcAttr{Setsid: true}
		_ = daemon.Start()
		time.Sleep(3 * lookInterval)
	case "parent":
		lock := must(os.Create(os.Args[1]))
		_ = syscall.Flock(int(lock.Fd()), syscall.LOCK_EX)
		_, _ = Run(context.Background(), Command{Line: unruly("sleep 600"), Stdout: os.Stdout, Grace: 300 * time.Millisecond, Keep: lock})
	default:
		os.Exit(m.Run())
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// unruly is a script that prints three process numbers: of a daemon that ignores SIGTERM, a child in the background, and itself.
func unruly(then string) string {
	return fmt.Sprintf("%s=daemon '%s'; sleep 600 & echo $!; echo $$; %s", roleEnv, must(os.Executable()), then)
}

func readThree(t *testing.T, output io.Reader) (ids []ID) {
	t.Helper()
	for lines := bufio.NewScanner(output); len(ids) < 3 && lines.Scan(); {
		id, running := Identify(must(strconv.Atoi(lines.Text())))
		if !running {
			t.Fatalf("%d is not running", id.PID)
		}
		t.Cleanup(func() { id.signal(syscall.SIGKILL) })
		ids = append(ids, id)
	}
	if len(ids) < 3 {
		t.Fatal("the script did not start its processes")
	}
	return ids
}

func wantGone(t *testing.T, ids ...ID) {
	t.Helper()
	for _, id := range ids {
		if id.Alive() {
			t.Errorf("%d lives on", id.PID)
		}
	}
}

func TestExitsAndStreams(t *testing.T) {
	t.Parallel()
	var out, errs strings.Builder
	dir := must(filepath.EvalSymlinks(t.TempDir()))
	c := Command{Line: `cat; pwd -P; echo "$WORD" >&2; exit 7`, Dir: dir, Env: append(os.Environ(), "WORD=a; b"), Stdin: strings.NewReader("in\n"), Stdout: &out, Stderr: &errs}
	if exit := must(Run(t.Context(), c)); exit != (Exit{Code: 7}) || out.String() != "in\n"+dir+"\n" || errs.String() != "a; b\n" {
		t.Errorf("got %v, %q and %q", exit, &out, &errs)
	}
	if exit := must(Run(t.Context(), Command{Line: "cat; kill -KILL 0"})); exit != (Exit{-1, "killed"}) {
		t.Errorf("a script that kills its group: %v", exit)
	}
	if _, err := Start(t.Context(), Command{Args: []string{"no-such-program"}}); err == nil || !strings.Contains(err.Error(), "not found") {
		t.Errorf("a program that is not there: %v", err)
	}
}

func TestNoDescendantIsLeft(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(p *Process, input io.Closer, cancel func()){
		"the child exits":  func(_ *Process, input io.Closer, _ func()) { _ = input.Close() },
		"the context ends": func(_ *Process, _ io.Closer, cancel func()) { cancel() },
		"it is ended by its stored ID": func(p *Process, _ io.Closer, _ func()) {
			var stored ID
			_ = json.Unmarshal(must(json.Marshal(p.ID)), &stored)
			_ = stored.End(context.Background())
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			stdin, input, _ := os.Pipe()
			output, stdout, _ := os.Pipe()
			defer closeAll(stdin, input, output, stdout)
			p := must(Start(ctx, Command{Line: unruly("cat"), Stdin: stdin, Stdout: stdout, Grace: 100 * time.Millisecond}))
			ids := readThree(t, output)
			end(p, input, cancel)
			if exit := must(p.Wait()); exit.OK() != (name == "the child exits") {
				t.Errorf("the exit is %v", exit)
			}
			wantGone(t, append(ids, p.ID)...)
		})
	}
}

func TestAChildMayTidyUp(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	output, stdout, _ := os.Pipe()
	defer closeAll(output, stdout)
	p := must(Start(ctx, Command{Line: `trap "exit 5" TERM; echo ready; while :; do sleep 1; done`, Stdout: stdout, Grace: time.Minute}))
	must(bufio.NewReader(output).ReadString('\n'))
	cancel()
	if exit := must(p.Wait()); exit.Code != 5 {
		t.Errorf("the exit is %v", exit)
	}
}

func TestNoOrphanAfterTheParentsSIGKILL(t *testing.T) {
	t.Parallel()
	lock := flock.New(filepath.Join(t.TempDir(), "lock"))
	parent := exec.Command(must(os.Executable()), lock.Path())
	parent.Env = append(os.Environ(), roleEnv+"=parent")
	output := must(parent.StdoutPipe())
	if err := parent.Start(); err != nil {
		t.Fatal(err)
	}
	ids := readThree(t, output)
	_, _ = parent.Process.Kill(), parent.Wait()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	must(lock.TryLockContext(ctx, time.Millisecond)) // the kept file is locked until all are gone
	wantGone(t, ids...)
	_ = lock.Close()
}

func TestAKilledSupervisorsSessionIsEnded(t *testing.T) {
	t.Parallel()
	output, stdout, _ := os.Pipe()
	defer closeAll(output, stdout)
	p := must(Start(t.Context(), Command{Line: "sleep 600 & echo $!; sleep 600 & echo $!; echo $$; wait", Stdout: stdout}))
	ids := readThree(t, output)
	p.ID.signal(syscall.SIGKILL)
	if exit := must(p.Wait()); exit.OK() {
		t.Errorf("the exit is %v", exit)
	}
	wantGone(t, ids...)
}

func TestANumberThatWasGivenAgainIsLeftAlone(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	p := must(Start(ctx, Command{Args: []string{"sleep", "600"}}))
	earlier := ID{PID: p.ID.PID, Started: "earlier"}
	if err := earlier.End(t.Context()); err != nil || earlier.Alive() || !p.ID.Alive() {
		t.Errorf("%v; the present process is alive: %v", err, p.ID.Alive())
	}
	cancel()
	must(p.Wait())
}
