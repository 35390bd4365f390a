package faults

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/gofrs/flock"
	"golang.org/x/sys/unix"

	"dispatchroom/internal/mcptest"
	"dispatchroom/internal/testbin"
)

// fillUp posts until the disk refuses, then has it mended, and checks that exactly the acknowledged posts are there.
func (s *site) fillUp(api *mcptest.Agent, mend func()) {
	var texts []string
	var refused string
	// A write that fails can leave room for a smaller one, so it takes several refusals in a row of the smallest.
	for i, filler, refusals := 0, 500, 0; refusals < 5; i++ {
		text := fmt.Sprint(i, strings.Repeat(" filler", filler))
		result, err := api.Call("post", args{"text": text})
		switch check(s.t, err); {
		case i > 5000:
			s.t.Fatal("the disk never filled")
		case !result.IsError:
			texts, refusals = append(texts, text), 0
		case !strings.Contains(result.Text, "free some space"):
			s.t.Fatalf("the refusal does not name the cause: %s", result.Text)
		default:
			refused, filler, refusals = text, 0, refusals+1
		}
	}
	api.OK("ledger", nil)
	mend()
	api.OK("post", args{"text": refused})
	s.holds(append(texts, refused)...)
}

func TestAFileThatCannotGrowRefusesWritesAndLosesNone(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	server := s.server("api")
	api := mcptest.Start(t, server)
	limit := func(bytes uint64) {
		check(t, unix.Prlimit(server.Process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: bytes, Max: unix.RLIM_INFINITY}, nil))
	}
	limit(1 << 20)
	s.fillUp(api, func() { limit(unix.RLIM_INFINITY) })
}

func TestAFullDiskRefusesWritesAndLosesNone(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	if err := unix.Mount("tmpfs", s.home, "tmpfs", 0, "size=3m"); err != nil {
		t.Skipf("this user may not mount a small file system (%v); the test of a file that cannot grow stands in", err)
	}
	t.Cleanup(func() { check(t, unix.Unmount(s.home, unix.MNT_DETACH)) })
	ballast := filepath.Join(s.home, "ballast")
	check(t, os.WriteFile(ballast, make([]byte, 2<<20), 0o600))
	s.fillUp(s.agent("api"), func() {
		s.fails("free some space", "post", "from the shell"+strings.Repeat(".", 4000), "--as", "owner")
		s.agent("web").Refused("post", args{"text": "from a newcomer"}, "space")
		s.fails("free space", "backup", filepath.Join(s.home, "room.age"), "--freeze", "--as", "owner")
		check(t, os.Remove(ballast))
	})
}

func (s *site) chmodAll(files, folders fs.FileMode) {
	check(s.t, filepath.WalkDir(s.path(), func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return os.Chmod(path, map[bool]fs.FileMode{false: files, true: folders}[entry.IsDir()])
	}))
}

func TestAReadOnlyFolderRefusesWritesAndStartsNoOtherRoom(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.prepare = testbin.Unprivileged(t, s.home)
	s.ok("post", "before", "--as", "owner")
	s.chmodAll(0o400, 0o500)
	defer s.chmodAll(0o600, 0o700)
	s.fails("check its permissions", "post", "during", "--as", "owner")
	api := s.agent("api")
	api.Refused("post", args{"text": "during"}, "permission")

	// Nor does a folder that cannot even be listed pass for an empty one.
	check(t, os.Chmod(s.path("rooms"), 0))
	s.fails("check its permissions", "post", "during", "--as", "owner")
	s.fails("check its permissions", "ledger")

	s.chmodAll(0o600, 0o700)
	api.OK("post", args{"text": "after"})
	s.holds("before", "after")
}

func TestAStoppedWriterHoldsOthersUpForABoundedTime(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	server := s.server("api")
	api, web := mcptest.Start(t, server), s.agent("web")
	web.OK("post", args{"text": "before"})
	texts := []string{"before"}

	// Post and stop until the stop falls inside the lock.
	var stalled *mcptest.Pending
	lock := flock.New(s.path("rooms", "trial", "write.lock"))
	held := func() bool {
		free, err := lock.TryLock()
		check(t, err)
		check(t, lock.Unlock())
		return !free
	}
	for stalled == nil {
		texts = append(texts, fmt.Sprint("post ", len(texts)))
		call := api.Go("post", args{"text": texts[len(texts)-1]})
		for !held() && !call.Answered() {
		}
		check(t, server.Process.Signal(syscall.SIGSTOP))
		check(t, unix.Waitid(unix.P_PID, server.Process.Pid, nil, unix.WSTOPPED, nil))
		if held() {
			stalled = call
			break
		}
		check(t, server.Process.Signal(syscall.SIGCONT))
		_, err := call.Result()
		check(t, err)
	}

	blocked := web.Go("post", args{"text": "after"})
	s.ok("ledger")
	s.ok("verify")
	result, err := blocked.Result()
	if check(t, err); !result.IsError || !strings.Contains(result.Text, "resume or end the stopped process") {
		t.Fatalf("a write behind the stopped process got: %s", result.Text)
	}
	check(t, server.Process.Signal(syscall.SIGCONT))
	_, err = stalled.Result()
	check(t, err)
	web.OK("post", args{"text": "after"})
	s.holds(append(texts, "after")...)
}

// capped runs a site's commands with 256 MiB for all their data.
func (s *site) capped() {
	s.prepare = func(cmd *exec.Cmd) {
		cmd.Env = append(cmd.Env, "GOMAXPROCS=2") // each thread's stack counts
		cmd.Path, cmd.Args = "/bin/sh", append([]string{"sh", "-c", `ulimit -d 262144 && exec "$0" "$@"`}, cmd.Args...)
	}
}

// endless is a reader of one byte.
type endless byte

func (b endless) Read(p []byte) (int, error) {
	return copy(p, bytes.Repeat([]byte{byte(b)}, len(p))), nil
}

func TestInputPastEachLimitIsRefusedUnderAMemoryCap(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.capped()
	api := s.agent("api")
	need := mcptest.Seq(api.OK("need", args{"title": "at the limits" + strings.Repeat("é", 487), "text": strings.Repeat("x", 4096), "detail": strings.Repeat("x", 256<<10)}))
	before := len(s.verified())

	for name, line := range map[string]io.Reader{
		"1 MiB": io.LimitReader(endless('x'), 1<<30),
		"32":    io.LimitReader(endless('['), 1<<19),
	} {
		_, err := io.Copy(api, io.MultiReader(strings.NewReader(`{"jsonrpc":"2.0","id":"big","method":"tools/call","params":`), line, strings.NewReader("\n")))
		check(t, err)
		if answer := <-api.Stray; answer.Error == nil || !strings.Contains(answer.Error.Message, name) {
			t.Fatalf("the refusal %+v does not name the limit of %s", answer.Error, name)
		}
		api.OK("ledger", nil)
	}
	many := func(item func(int) string) (list []string) {
		for i := range 201 {
			list = append(list, item(i))
		}
		return list
	}
	names := many(func(i int) string { return fmt.Sprint("name", i) })
	for _, past := range []struct {
		field string
		value any
		limit string
	}{
		{"title", strings.Repeat("é", 501), "500"}, {"text", strings.Repeat("x", 4097), "4096"}, {"detail", strings.Repeat("x", 256<<10+1), "262144"},
		{"to", strings.Repeat("x", 65), "64"}, {"for", strings.Repeat("x", 65), "64"},
		{"tags", names, "200"}, {"files", names, "200"}, {"after", many(func(int) string { return need }), "200"},
	} {
		call := args{"title": "past a limit"}
		call[past.field] = past.value
		api.Refused("need", call, past.limit)
	}

	huge := filepath.Join(s.home, "issues.jsonl")
	check(t, os.WriteFile(huge, nil, 0o600))
	check(t, os.Truncate(huge, 1<<30+1))
	s.fails("limit of 1 GiB", "import", huge, "--as", "owner")
	s.fails("limit of 32 MiB", "verify", huge)
	s.fails("limit of 16 MiB", "verify", "--checkpoint", huge)
	s.fails("no backup", "restore", "--keys", huge)

	api.OK("post", args{"text": "still here"})
	if got := len(s.verified()); got != before+1 {
		t.Fatalf("the refusals wrote %d entries", got-before-1)
	}
}
