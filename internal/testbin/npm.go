package testbin

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gofrs/flock"
)

// Inspector is the official MCP Inspector, at the version that the tests know.
const Inspector = "@modelcontextprotocol/inspector@2.19.0"

// NPM returns the path of a program from an npm package, given as name@version.
// It installs the package once into the checkout's .testbin folder, running none
// of its scripts, and ends the test with [Missing] if that cannot be done.
// Under -short it skips the test.
func NPM(t testing.TB, pkg, program string) string {
	t.Helper()
	Slow(t)
	Node(t)
	npm := Program(t, "npm")
	dir := filepath.Join(Root(t), ".testbin", strings.NewReplacer("@", "_", "/", "_").Replace(pkg))
	if err := os.MkdirAll(dir, 0o777); err != nil {
		t.Fatal(err)
	}
	lock := flock.New(filepath.Join(dir, "lock"))
	if err := lock.Lock(); err != nil {
		t.Fatal(err)
	}
	defer func() { _ = lock.Unlock() }() // the process's exit would release it too

	// npm writes the lock file last, so an install that was cut short has none.
	if _, err := os.Stat(filepath.Join(dir, "package-lock.json")); err != nil {
		install := exec.Command(npm, "install", "--prefix", dir, "--ignore-scripts", "--no-audit", "--no-fund", pkg)
		install.Dir, install.Env = dir, slices.Clip(startEnv)
		if out, err := install.CombinedOutput(); err != nil {
			Missing(t, "this test needs %s, which npm could not install: %v\n%s", pkg, err, out)
		}
	}
	return filepath.Join(dir, "node_modules", ".bin", program)
}
