package proc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

func start(ctx context.Context, c Command) (*Process, error) {
	attributes := &syscall.SysProcAttr{CreationFlags: windows.CREATE_SUSPENDED | windows.CREATE_NEW_PROCESS_GROUP}
	if c.Line != "" {
		c.Args = []string{cmp.Or(os.Getenv("ComSpec"), "cmd.exe")}
		attributes.CmdLine = fmt.Sprintf(`%s /d /s /c "%s"`, syscall.EscapeArg(c.Args[0]), c.Line) // cmd has its own quoting
	}
	if len(c.Args) == 0 {
		return nil, errors.New("there is no command to run")
	}
	job, err := newJob()
	if err != nil {
		return nil, err
	}
	endJob := func() error { return windows.TerminateJobObject(job, 1) }
	cmd := exec.CommandContext(ctx, c.Args[0], c.Args[1:]...)
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = c.Dir, c.Env, c.Stdin, c.Stdout, c.Stderr
	cmd.SysProcAttr, cmd.Cancel, cmd.WaitDelay = attributes, endJob, c.Grace
	if err := cmd.Start(); err != nil {
		return nil, errors.Join(err, windows.CloseHandle(job))
	}
	id, _ := Identify(cmd.Process.Pid) // it is suspended, so it is there
	// It starts suspended, so that it can start nothing before it is in the job.
	child, err := windows.OpenProcess(windows.PROCESS_SET_QUOTA|windows.PROCESS_TERMINATE|windows.SYNCHRONIZE, false, uint32(id.PID))
	if err == nil {
		err = windows.AssignProcessToJobObject(job, child)
	}
	if err == nil {
		err = resume(uint32(id.PID))
	}
	if err != nil {
		_, _, _, _ = cmd.Process.Kill(), cmd.Wait(), windows.CloseHandle(child), windows.CloseHandle(job)
		return nil, fmt.Errorf("starting %s: %w", c.Args[0], err)
	}
	wait := func() (Exit, error) {
		_, errWait := windows.WaitForSingleObject(child, windows.INFINITE)
		errEnd := endJob()
		err := cmd.Wait()
		if _, failed := errors.AsType[*exec.ExitError](err); failed || ctx.Err() != nil || errors.Is(err, exec.ErrWaitDelay) {
			err = nil
		}
		return Exit{Code: cmd.ProcessState.ExitCode()}, errors.Join(err, errWait, errEnd, windows.CloseHandle(child), windows.CloseHandle(job))
	}
	return &Process{ID: id, wait: wait}, nil
}

// newJob returns a job whose processes are killed when its handle closes, as it does when this process dies.
func newJob() (windows.Handle, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return 0, err
	}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	_, err = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation, uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	if err != nil {
		return 0, errors.Join(err, windows.CloseHandle(job))
	}
	return job, nil
}

// resume lets the one thread of a suspended process run.
func resume(pid uint32) error {
	threads, err := windows.CreateToolhelp32Snapshot(windows.TH32CS_SNAPTHREAD, 0)
	if err != nil {
		return err
	}
	defer func() { _ = windows.CloseHandle(threads) }()
	entry := windows.ThreadEntry32{Size: uint32(unsafe.Sizeof(windows.ThreadEntry32{}))}
	err = windows.Thread32First(threads, &entry)
	for err == nil && entry.OwnerProcessID != pid {
		err = windows.Thread32Next(threads, &entry)
	}
	if err != nil {
		return err
	}
	thread, err := windows.OpenThread(windows.THREAD_SUSPEND_RESUME, false, entry.ThreadID)
	if err != nil {
		return err
	}
	_, err = windows.ResumeThread(thread)
	return errors.Join(err, windows.CloseHandle(thread))
}

func startOf(pid int) (started string, running bool) {
	process, err := windows.OpenProcess(windows.PROCESS_QUERY_LIMITED_INFORMATION|windows.SYNCHRONIZE, false, uint32(pid))
	if err != nil {
		return "", false
	}
	defer func() { _ = windows.CloseHandle(process) }()
	var created, exited, kernel, user windows.Filetime
	if windows.GetProcessTimes(process, &created, &exited, &kernel, &user) != nil {
		return "", false
	}
	state, _ := windows.WaitForSingleObject(process, 0) // a failure is no timeout either
	return fmt.Sprint(created.Nanoseconds()), state == uint32(windows.WAIT_TIMEOUT)
}

// stop kills the child. Whoever started it then ends its job.
func (id ID) stop() {
	if process, err := os.FindProcess(id.PID); err == nil {
		_, _ = process.Kill(), process.Release() // whether it worked shows at the next look
	}
}
