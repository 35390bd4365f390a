//go:build linux || darwin

package proc

import (
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"
)

// supervisorName is the first argument by which this program knows that it is a supervisor.
const supervisorName = "dispatch-supervisor"

// The descriptors that a supervisor inherits.
const (
	lifelineFD = 3 + iota
	reportsFD
	keptFD
)

// Doing this here lets every program that can start a child supervise one, test binaries too.
func init() {
	if len(os.Args) < 3 || os.Args[0] != supervisorName {
		return
	}
	grace, err := time.ParseDuration(os.Args[1])
	if err != nil {
		os.Exit(2)
	}
	supervise(grace, os.Args[2:])
	os.Exit(0)
}

func supervise(grace time.Duration, args []string) {
	for _, fd := range []int{lifelineFD, reportsFD, keptFD} {
		syscall.CloseOnExec(fd)
	}
	reports := json.NewEncoder(os.NewFile(reportsFD, "reports"))
	tell := func(r report) { _ = reports.Encode(r) } // the parent may be dead
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	go func() {
		_, _ = io.Copy(io.Discard, os.NewFile(lifelineFD, "lifeline"))
		stop <- syscall.SIGTERM
	}()

	child := exec.Command(args[0], args[1:]...)
	child.Stdin, child.Stdout, child.Stderr = os.Stdin, os.Stdout, os.Stderr
	// In a group of its own, a script that signals its whole group spares the supervisor.
	child.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	err := adoptOrphans(child.SysProcAttr)
	if err == nil {
		err = child.Start()
	}
	if err != nil {
		tell(report{Error: err.Error()})
		return
	}
	tell(report{})

	exited := make(chan Exit, 1)
	go reap(child.Process.Pid, exited)
	descendants := newFamily(os.Getpid())
	looks := time.Tick(lookInterval)
	var last report
	for running := true; running; {
		select {
		case <-looks:
			descendants.living()
		case <-stop:
			running = false
		case exit := <-exited:
			exited <- exit
			running = false
		}
	}
	if descendants.end(grace) {
		last.Exit = <-exited
	} else {
		last = report{Exit: Exit{Code: -1}, Error: "some of its processes could not be ended"}
	}
	tell(last)
}

// reap collects every process that ends under this one, and passes on the child's exit.
func reap(child int, exited chan<- Exit) {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, 0, nil)
		switch {
		case errors.Is(err, syscall.EINTR):
		case err != nil:
			return
		case pid == child && status.Signaled():
			exited <- Exit{Code: -1, Signal: status.Signal().String()}
		case pid == child:
			exited <- Exit{Code: status.ExitStatus()}
		}
	}
}
