//go:build linux || darwin

package proc

import (
	"syscall"
	"time"
)

// An entry is a running process in the system's table.
type entry struct {
	ID
	parent, session int
}

// A family is the descendants of a session's leader: those in its session, those
// whose parent is one, and those that were seen to be one before.
type family struct {
	leader int
	known  map[ID]bool
}

func newFamily(leader int) *family { return &family{leader: leader} }

// living looks at the system's table, and returns the members that are running.
func (f *family) living() []ID {
	children := map[int][]entry{}
	var found []entry
	for _, e := range table() {
		switch {
		case e.PID == f.leader:
		case e.parent == f.leader || e.session == f.leader || f.known[e.ID]:
			found = append(found, e)
		default:
			children[e.parent] = append(children[e.parent], e)
		}
	}
	f.known = map[ID]bool{}
	var members []ID
	for i := 0; i < len(found); i++ {
		f.known[found[i].ID] = true
		members = append(members, found[i].ID)
		found = append(found, children[found[i].PID]...)
	}
	return members
}

// end asks each member once to end, kills what is left after the grace, and reports whether all are gone.
func (f *family) end(grace time.Duration) bool {
	asked := map[ID]bool{}
	for began := time.Now(); time.Since(began) < grace+killLimit; time.Sleep(pollInterval) {
		members := f.living()
		// The table is not read in one step, so one look can miss a process whose parent has just ended.
		if len(members) == 0 {
			members = f.living()
		}
		if len(members) == 0 {
			return true
		}
		for _, id := range members {
			switch {
			case time.Since(began) >= grace:
				id.signal(syscall.SIGKILL)
			case !asked[id]:
				asked[id] = true
				id.signal(syscall.SIGTERM)
				id.signal(syscall.SIGCONT) // one that is stopped would not hear it
			}
		}
	}
	return false
}

func (id ID) signal(s syscall.Signal) {
	if id.Alive() {
		_ = syscall.Kill(id.PID, s) // whether it worked shows at the next look
	}
}
