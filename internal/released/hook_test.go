package released_test

import (
	"strings"
	"sync"
	"testing"

	"dispatchroom/room"
)

// hook runs one for a shell command of ops, which is paused, and returns its exit code and all that it prints.
func (s *site) hook(moment string) (exit int, said string) {
	cmd := s.command("hook", "claude-code", moment)
	cmd.Env = append(cmd.Env, "DISPATCH_SEAT=ops")
	cmd.Stdin = strings.NewReader(`{"session_id": "one", "tool_name": "Bash"}`)
	out, _ := cmd.CombinedOutput() // the exit code tells
	return cmd.ProcessState.ExitCode(), string(out)
}

// hookLetsThrough also checks that the hook has not waited out its time, in which case a start would name no cause.
func (s *site) hookLetsThrough(cause string) {
	s.t.Helper()
	if exit, said := s.hook("before"); exit != 0 || said != "" {
		s.t.Errorf("the hook exits with %d: %s", exit, said)
	}
	exit, said := s.hook("start")
	same(s.t, "a start's exit code", exit, 1)
	contains(s.t, said, cause)
}

func TestAHookLetsCallsThroughUntilItsRoomIsMigrated(t *testing.T) {
	eachOld(t, func(t *testing.T, unpacked func() *site) {
		s := unpacked()
		s.hookLetsThrough("dispatch migrate")

		begun, goOn, over := make(chan struct{}), make(chan struct{}), make(chan error, 1)
		finish := sync.OnceFunc(func() { close(goOn) })
		stall := sync.OnceFunc(func() {
			close(begun)
			<-goOn
		})
		r, err := room.Open(room.Options{Home: s.home, Room: s.room, Migrating: func(int64, int64) { stall() }})
		check(t, err)
		defer func() { check(t, r.Close()) }()
		defer finish()
		go func() {
			_, err := r.Migrate(t.Context())
			over <- err
		}()
		select {
		case <-begun:
		case err := <-over:
			t.Fatalf("the migration reported no progress: %v", err)
		}
		s.hookLetsThrough("upgrade")

		finish()
		check(t, <-over)
		_, said := s.hook("before")
		contains(t, said, `"deny"`)
	})
}
