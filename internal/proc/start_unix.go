//go:build linux || darwin

package proc

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// A report is what the supervisor tells its parent: first that the child has started, then how it ended.
type report struct {
	Exit
	Error string `json:"error,omitzero"`
}

func start(ctx context.Context, c Command) (*Process, error) {
	if c.Line != "" {
		c.Args = []string{"/bin/sh", "-c", c.Line}
	}
	if len(c.Args) == 0 {
		return nil, errors.New("there is no command to run")
	}
	self, err := executable()
	if err != nil {
		return nil, err
	}
	// Nothing is written to the lifeline. The system closes our end however we die.
	theirLifeline, lifeline, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	reports, theirReports, err := os.Pipe()
	if err != nil {
		closeAll(theirLifeline, lifeline)
		return nil, err
	}
	cmd := exec.CommandContext(ctx, self)
	cmd.Args = append([]string{supervisorName, c.Grace.String()}, c.Args...)
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = c.Dir, c.Env, c.Stdin, c.Stdout, c.Stderr
	cmd.ExtraFiles = []*os.File{theirLifeline, theirReports, c.Keep}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel, cmd.WaitDelay = lifeline.Close, c.Grace+2*killLimit
	err = cmd.Start()
	closeAll(theirLifeline, theirReports)
	if err != nil {
		closeAll(lifeline, reports)
		return nil, err
	}

	id, _ := Identify(cmd.Process.Pid) // one that is gone already has no start, and is never alive
	decoder := json.NewDecoder(reports)
	wait := func() (Exit, error) {
		defer closeAll(lifeline, reports)
		var last report
		if decoder.Decode(&last) != nil {
			// The supervisor was killed. Until we wait for it, its number can be no other session's.
			newFamily(cmd.Process.Pid).end(0)
			last = report{Exit: Exit{Code: -1, Signal: syscall.SIGKILL.String()}}
		}
		err := cmd.Wait()
		if last.Error != "" {
			return last.Exit, errors.New(last.Error)
		}
		if _, failed := errors.AsType[*exec.ExitError](err); failed || ctx.Err() != nil || errors.Is(err, exec.ErrWaitDelay) {
			err = nil
		}
		return last.Exit, err
	}
	var first report
	if err := decoder.Decode(&first); err == nil && first.Error != "" {
		_, _ = wait() // nothing was started
		return nil, fmt.Errorf("starting %s: %s", c.Args[0], first.Error)
	}
	return &Process{ID: id, wait: wait}, nil
}

func closeAll(files ...*os.File) {
	for _, file := range files {
		_ = file.Close() // a pipe has nothing to lose
	}
}

func (id ID) stop() { id.signal(syscall.SIGTERM) }

// killLimit is how long processes that were killed may take to go, as one that waits for a disk may.
const killLimit = 10 * time.Second
