package workspace

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"dispatchroom/internal/git"
	"dispatchroom/internal/proc"
	"dispatchroom/internal/secret"
)

// MaxOutput is how many bytes of a command's output are kept, from its end.
const MaxOutput = 8 << 10

// An Outcome is how a command line ended.
type Outcome struct {
	proc.Exit
	TimedOut bool  `json:"timedOut,omitzero"`
	Millis   int64 `json:"millis"`
	// Output is the end of both streams, as valid UTF-8 and without secrets. It may hold control characters.
	Output string `json:"output,omitzero"`
}

// OK reports whether the command succeeded in time.
func (o Outcome) OK() bool { return o.Exit.OK() && !o.TimedOut }

// String says how it ended, as in "the check exited with 1".
func (o Outcome) String() string {
	switch {
	case o.TimedOut:
		return "ran out of time after " + (time.Duration(o.Millis) * time.Millisecond).Round(time.Second).String()
	case o.Signal != "":
		return "was ended by a signal (" + o.Signal + ")"
	}
	return fmt.Sprint("exited with ", o.Code)
}

// Environ returns the environment for agents and their code: the person's, without what would lead git to another
// repository, and without the token with which they could sign as that person.
func Environ() []string {
	return slices.DeleteFunc(git.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "DISPATCH_TOKEN=") })
}

// Shell runs a command line of the person's, such as a check or a set-up, in the worktree.
// Its input is empty, its environment is [Environ], and nothing that it starts outlives it.
func (w *Workspace) Shell(ctx context.Context, line string, limit time.Duration) (Outcome, error) {
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	var output tail
	began := time.Now()
	env := append(Environ(), "PWD="+w.Dir)
	exit, err := proc.Run(limited, proc.Command{Line: line, Dir: w.Dir, Env: env, Stdout: &output, Stderr: &output, Keep: w.Keep})
	if ctx.Err() != nil {
		return Outcome{}, ctx.Err()
	}
	return Outcome{Exit: exit, TimedOut: limited.Err() != nil, Millis: time.Since(began).Milliseconds(), Output: secret.Hide(output.String())}, err
}

// A tail keeps the last [MaxOutput] bytes that were written to it.
type tail struct{ kept []byte }

func (t *tail) Write(p []byte) (int, error) {
	t.kept = append(t.kept, p[max(0, len(p)-MaxOutput):]...)
	if len(t.kept) > 2*MaxOutput {
		t.kept = t.kept[:copy(t.kept, t.kept[len(t.kept)-MaxOutput:])]
	}
	return len(p), nil
}

func (t *tail) String() string {
	return strings.ToValidUTF8(string(t.kept[max(0, len(t.kept)-MaxOutput):]), "")
}
