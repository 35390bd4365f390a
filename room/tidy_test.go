package room_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestASweepRemovesOnlyTheLockFilesOfTheDead(t *testing.T) {
	d := newDesk(t)
	d.seat("api")
	lockPath := func(id string) string { return filepath.Join(d.Home(), "run", id+".lock") }
	equal(t, "writing a dead connection's file", os.WriteFile(lockPath("dead"), nil, 0o600), nil)
	for _, path := range must(filepath.Glob(lockPath("*")))(t) {
		equal(t, "dating it back", os.Chtimes(path, time.Time{}, time.Now().Add(-time.Hour)), nil)
	}
	equal(t, "writing a starting connection's file", os.WriteFile(lockPath("young"), nil, 0o600), nil)
	d.pass(8 * 24 * time.Hour)
	d.posts()
	equal(t, "the number of files", len(must(filepath.Glob(lockPath("*")))(t)), 2)
	_, err := os.Stat(lockPath("dead"))
	equal(t, "the dead one's absence", os.IsNotExist(err), true)
}
