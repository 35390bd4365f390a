// Package proc runs a child so that none of its descendants outlives it, or this process.
//
// On Linux and macOS the child runs under a supervisor, which is this program
// started again under another name. The supervisor ends every descendant once the
// child exits, it is told to stop, or this process dies, of a SIGKILL too. On
// Linux it adopts the orphans, so it misses none. On macOS it looks five times a
// second, and can miss one that leaves its session and loses its parent between
// two looks. On Windows the child runs in a job, which the system ends with this process.
package proc

import (
	"cmp"
	"context"
	"io"
	"os"
	"time"
)

// DefaultGrace is how long processes have between being asked to end and being killed.
const DefaultGrace = 3 * time.Second

// A Command says what to run.
type Command struct {
	// Args are the program and its arguments.
	Args []string
	// Line is given to the system's shell, in place of Args.
	Line string
	Dir  string
	// Env is the whole environment. If it is nil, it is this process's.
	Env []string
	// Streams that are nil are the null device.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Grace replaces [DefaultGrace]. Windows gives none.
	Grace time.Duration
	// Keep is a file that stays open until the last descendant has ended, even if this
	// process dies first, so that a lock on it lasts as long. The child does not get it.
	Keep *os.File
}

// An Exit is how a child ended.
type Exit struct {
	// Code is -1 if a signal ended it.
	Code   int    `json:"code"`
	Signal string `json:"signal,omitzero"`
}

// OK reports whether the child succeeded.
func (e Exit) OK() bool { return e.Code == 0 }

// An ID names one process for good, since the system gives its number to others later. It can be stored.
type ID struct {
	PID int `json:"pid"`
	// Started is the system's own mark of when it began, which is only compared.
	Started string `json:"started"`
}

// Identify returns the ID of a process that is running.
func Identify(pid int) (ID, bool) {
	started, running := startOf(pid)
	return ID{pid, started}, running
}

// Alive reports whether the process is running.
func (id ID) Alive() bool {
	present, running := Identify(id.PID)
	return running && present == id
}

// End stops a [Process] that another program started, by its ID, and waits until it and its descendants are gone.
func (id ID) End(ctx context.Context) error {
	if id.Alive() {
		id.stop()
	}
	for id.Alive() {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pollInterval):
		}
	}
	return nil
}

const pollInterval = 10 * time.Millisecond

// A Process is a child with all its descendants.
type Process struct {
	// ID is alive until the last of them has ended. On Windows it is the child's own.
	ID   ID
	wait func() (Exit, error)
}

// Start starts a command, which is stopped when the context ends. Call [Process.Wait] once.
func Start(ctx context.Context, c Command) (*Process, error) {
	c.Grace = cmp.Or(c.Grace, DefaultGrace)
	return start(ctx, c)
}

// Wait returns once the child has exited and its descendants have been ended. A child that
// fails or is stopped is no error.
func (p *Process) Wait() (Exit, error) { return p.wait() }

// Run is [Start] and then [Process.Wait].
func Run(ctx context.Context, c Command) (Exit, error) {
	p, err := Start(ctx, c)
	if err != nil {
		return Exit{}, err
	}
	return p.Wait()
}
