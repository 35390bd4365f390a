package hosts

import (
	"bytes"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
)

// Program returns the name under which the host will find the running binary, self.
//
// If the dispatch on PATH is self or starts it, a project's config gets the bare name, which also
// works for everyone who shares it. Any other binary may be gone tomorrow, as those of npx and go run
// are, so the config names a copy in the home folder. The change, if not nil, makes that copy.
func (h Host) Program(self, home string) (string, *Change, error) {
	onPath, err := exec.LookPath("dispatch")
	switch {
	case err != nil:
	case h.InProject() && (sameFile(onPath, self) || launches(onPath, self)):
		return "dispatch", nil, nil
	case sameFile(onPath, self):
		return onPath, nil, nil // A desktop app does not get the shell's PATH, nor so the launcher's Node.
	}
	kept := KeptProgram(home)
	c, err := inspect(kept, 0o700, math.MaxInt64)
	if err != nil {
		return "", nil, &ConfigError{kept, err}
	}
	if c.after, err = os.ReadFile(self); err != nil {
		return "", nil, err
	}
	if bytes.Equal(c.before, c.after) && (c.mode&0o100 != 0 || runtime.GOOS == "windows") {
		return kept, nil, nil
	}
	c.mode, c.Steps = 0o700, []string{"keep a copy of this program, since it is not the dispatch on PATH"}
	return kept, c, nil
}

// KeptProgram is where setup keeps its copy of the binary.
func KeptProgram(home string) string {
	if runtime.GOOS == "windows" {
		return filepath.Join(home, "bin", "dispatch.exe")
	}
	return filepath.Join(home, "bin", "dispatch")
}

// launches reports whether a program is the launcher that npm has installed globally, and self the
// binary that it starts. npx and npm scripts put a .bin folder on PATH only while they run.
func launches(program, self string) bool {
	script, scriptErr := filepath.EvalSymlinks(program)
	self, selfErr := filepath.EvalSymlinks(self)
	pkg, isLauncher := strings.CutSuffix(filepath.ToSlash(script), "/cmd/npm/dispatch.js")
	if scriptErr != nil || selfErr != nil || !isLauncher || filepath.Base(filepath.Dir(program)) == ".bin" {
		return false
	}
	// The binary's package lies in the launcher's, or beside it.
	if i := strings.LastIndex(pkg, "/node_modules/"); i >= 0 {
		pkg = pkg[:i] + "/node_modules"
	}
	return strings.HasPrefix(filepath.ToSlash(self), pkg+"/")
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
