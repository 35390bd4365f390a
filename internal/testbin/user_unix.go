//go:build unix

package testbin

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
)

// Unprivileged returns what makes a command of the binary run as a user whom
// permissions bind. Under root it gives that user a temporary folder, with a copy of the binary.
func Unprivileged(t testing.TB, dir string) func(*exec.Cmd) {
	t.Helper()
	if os.Geteuid() != 0 {
		return func(*exec.Cmd) {}
	}
	const nobody = 65534
	path := filepath.Join(dir, "dispatch")
	program, err := os.ReadFile(Path(t))
	if err == nil {
		syscall.ForkLock.RLock() // a child that inherited the open file would keep it from being run
		err = os.WriteFile(path, program, 0o755)
		syscall.ForkLock.RUnlock()
	}
	if err == nil {
		err = os.Chmod(filepath.Dir(dir), 0o755)
	}
	if err == nil {
		err = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error { return os.Chown(path, nobody, nobody) })
	}
	if err != nil {
		t.Fatal(err)
	}
	return func(cmd *exec.Cmd) {
		cmd.Path, cmd.SysProcAttr = path, &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
}
