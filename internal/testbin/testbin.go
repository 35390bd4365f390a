// Package testbin gives tests the real dispatch binary, and finds the outside
// programs that some of them need.
package testbin

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"testing"

	"github.com/gofrs/flock"
)

// Taken before any test changes them: another HOME would mean an empty build cache.
var (
	startEnv              = os.Environ()
	startDir, errStartDir = os.Getwd()
)

// Path returns the path of the dispatch binary, built from this checkout. All
// test packages share one file, which is linked again only when the source changes.
// Unlike a release, it wakes a wait by the signal alone.
func Path(t testing.TB) string {
	t.Helper()
	path, err := built()
	if err != nil {
		t.Fatalf("building dispatch: %v", err)
	}
	return path
}

// Root returns the top folder of the checkout.
func Root(t testing.TB) string {
	t.Helper()
	root, err := moduleRoot()
	if err != nil {
		t.Fatal(err)
	}
	return root
}

// Command prepares the binary to run in the folder dir, with nothing but
// [Env] of home in its environment. It is killed when the test ends.
func Command(t testing.TB, home, dir string, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), Path(t), args...)
	cmd.Dir, cmd.Env = dir, Env(home)
	return cmd
}

// Env returns the environment that agent hosts give their servers: PATH and the
// user's home folder. Rooms then live in home/.dispatch.
func Env(home string) []string {
	env := []string{"HOME=" + home, "PATH=" + os.Getenv("PATH")}
	if runtime.GOOS == "windows" {
		env = append(env, "USERPROFILE="+home)
	}
	return env
}

// noPolling has a wait that misses its wake signal sleep to its end, so that the test of it fails.
const noPolling = "-X dispatchroom/internal/engine.PollInterval=1h"

var built = sync.OnceValues(func() (path string, err error) {
	root, err := moduleRoot()
	if err != nil {
		return "", err
	}
	if err := touchSources(root); err != nil {
		return "", err
	}
	dir := filepath.Join(root, ".testbin")
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return "", err
	}
	lock := flock.New(filepath.Join(dir, "lock"))
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, lock.Unlock()) }()

	path = filepath.Join(dir, "dispatch")
	if runtime.GOOS == "windows" {
		path += ".exe"
	}
	build := exec.Command("go", "build", "-buildvcs=false", "-ldflags", noPolling, "-o", path, "./cmd/dispatch")
	build.Dir, build.Env = root, append(slices.Clip(startEnv), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w\n%s", err, out)
	}
	return path, nil
})

// touchSources lists every folder of the binary's source. `go test` caches a
// result until something that the test process read changes, and would
// otherwise not know that the result depends on packages it does not import.
func touchSources(root string) error {
	for _, top := range []string{"go.mod", "cmd", "internal", "mcp", "room", "seats", "store"} {
		err := filepath.WalkDir(filepath.Join(root, top), func(_ string, entry fs.DirEntry, err error) error {
			if err == nil && (entry.Name() == "testdata" || entry.Name() == "node_modules") {
				return fs.SkipDir
			}
			return err
		})
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func moduleRoot() (string, error) {
	if errStartDir != nil {
		return "", errStartDir
	}
	for dir := startDir; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir, nil
		}
	}
	return "", fmt.Errorf("no go.mod above %s: run the tests inside the checkout", startDir)
}
