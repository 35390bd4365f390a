package proc

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"syscall"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// lookInterval is zero, since a supervisor that adopts orphans has no need to keep looking.
const lookInterval = 0

// executable names this program even after an upgrade has replaced its file.
func executable() (string, error) { return "/proc/self/exe", nil }

func adoptOrphans(child *syscall.SysProcAttr) error {
	child.Pdeathsig = syscall.SIGKILL // in case the supervisor is killed together with its parent
	return unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
}

// boot tells start times apart across restarts, since they count from the last one.
var boot = sync.OnceValue(func() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id") // some sandboxes have none
	return strings.TrimSpace(string(id))
})

func entryOf(p procfs.Proc) (entry, bool) {
	stat, err := p.Stat()
	// A process whose first thread has exited reads as a zombie while its others run on.
	if err != nil || stat.State == "X" || stat.State == "Z" && stat.NumThreads <= 1 {
		return entry{}, false
	}
	return entry{ID{p.PID, fmt.Sprint(boot(), "+", stat.Starttime)}, stat.PPID, stat.Session}, true
}

func startOf(pid int) (started string, running bool) {
	p, err := procfs.NewProc(pid)
	if err != nil {
		return "", false
	}
	e, running := entryOf(p)
	return e.Started, running
}

func table() []entry {
	all, _ := procfs.AllProcs() // without /proc there is no supervisor either
	var entries []entry
	for _, p := range all {
		if e, running := entryOf(p); running {
			entries = append(entries, e)
		}
	}
	return entries
}
