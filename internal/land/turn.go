package land

import (
	"context"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// A turn is one lander's use of the repository's scratch worktree and journals.
type turn struct {
	lock *flock.Flock
	// children is a locked file that each child inherits. A killed lander's git commands
	// finish by themselves, and its check is ended, and the next turn waits for both.
	children *os.File
}

// childrenLimit bounds that wait, since a hook may have left a daemon with the file.
const childrenLimit = time.Minute

func (l *Lander) turnLock() *flock.Flock {
	return flock.New(filepath.Join(l.state, "turn"), flock.SetPermissions(0o666))
}

func (l *Lander) takeTurn(ctx context.Context) (*turn, error) {
	t := &turn{lock: l.turnLock()}
	if _, err := t.lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return nil, err
	}
	path := filepath.Join(l.state, "children")
	limited, cancel := context.WithTimeout(ctx, childrenLimit)
	defer cancel()
	earlier := flock.New(path, flock.SetFlag(os.O_RDONLY))
	_, _ = earlier.TryLockContext(limited, 5*time.Millisecond) // a turn that ended well has removed the file
	_ = earlier.Close()
	err := ctx.Err()
	if err == nil {
		_ = os.Remove(path) // whoever still has it holds a file without a name
		t.children, err = createLocked(path)
	}
	if err != nil {
		_ = t.lock.Close()
		return nil, err
	}
	return t, nil
}

// end cannot fail in a way that matters: a lock ends with its descriptor.
func (t *turn) end() {
	if t.children != nil {
		_ = os.Remove(t.children.Name())
		_ = t.children.Close()
	}
	_ = t.lock.Close()
}
