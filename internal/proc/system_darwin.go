package proc

import (
	"fmt"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// lookInterval is how often a supervisor notes its descendants, since it cannot adopt them.
const lookInterval = 200 * time.Millisecond

func executable() (string, error) { return os.Executable() }

func adoptOrphans(*syscall.SysProcAttr) error { return nil }

func entryOf(p *unix.KinfoProc) (entry, bool) {
	const zombie = 5
	pid, started := int(p.Proc.P_pid), p.Proc.P_starttime
	session, err := unix.Getsid(pid)
	return entry{ID{pid, fmt.Sprint(started.Nano())}, int(p.Eproc.Ppid), session}, err == nil && p.Proc.P_stat != zombie
}

func startOf(pid int) (started string, running bool) {
	p, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return "", false
	}
	e, running := entryOf(p)
	return e.Started, running
}

func table() []entry {
	all, _ := unix.SysctlKinfoProcSlice("kern.proc.all") // what cannot be listed cannot be ended
	var entries []entry
	for i := range all {
		if e, running := entryOf(&all[i]); running && e.PID != 0 {
			entries = append(entries, e)
		}
	}
	return entries
}
