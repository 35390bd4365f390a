//go:build unix

package git

import (
	"os"
	"os/exec"
	"syscall"
)

// detach gives the command a session of its own. There ssh finds no terminal to
// prompt on, and a stop reaches hooks too. On SIGTERM git removes its lock files.
func detach(cmd *exec.Cmd, keep *os.File) {
	cmd.ExtraFiles = []*os.File{keep}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
}
