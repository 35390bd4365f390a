package testbin

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
)

// Missing ends a test that lacks something it needs. It skips with the reason,
// but fails under CI=true, where nothing may go untested unnoticed.
func Missing(t testing.TB, format string, args ...any) {
	t.Helper()
	reason := fmt.Sprintf(format, args...)
	if ci, _ := strconv.ParseBool(os.Getenv("CI")); ci {
		t.Fatalf("%s (required under CI=true)", reason)
	}
	t.Skip(reason)
}

// Slow skips a test under -short.
func Slow(t testing.TB) {
	t.Helper()
	if testing.Short() {
		t.Skip("slow")
	}
}

// Program returns the path of the first of these programs that is installed,
// or ends the test with [Missing].
func Program(t testing.TB, name string, others ...string) string {
	t.Helper()
	for _, candidate := range append([]string{name}, others...) {
		if path, err := exec.LookPath(candidate); err == nil {
			return path
		}
	}
	Missing(t, "this test needs %s: install it and put it on PATH", name)
	return ""
}

// Node returns the path of Node.js.
func Node(t testing.TB) string {
	t.Helper()
	return Program(t, "node")
}

// Chromium returns the path of Chromium or Chrome.
func Chromium(t testing.TB) string {
	t.Helper()
	return Program(t, "chromium", "chromium-browser", "google-chrome", "chrome",
		"/Applications/Chromium.app/Contents/MacOS/Chromium",
		"/Applications/Google Chrome.app/Contents/MacOS/Google Chrome")
}

// PostgresBin returns the folder of PostgreSQL's server programs, such as
// initdb and pg_ctl. Debian keeps them off PATH.
func PostgresBin(t testing.TB) string {
	t.Helper()
	bin, err := FindPostgres()
	if err != nil {
		Missing(t, "%v", err)
	}
	return bin
}

// FindPostgres is [PostgresBin] outside a test.
func FindPostgres() (string, error) {
	debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb") // the pattern is well formed
	slices.Reverse(debian)
	for _, name := range append([]string{"initdb"}, debian...) {
		if initdb, err := exec.LookPath(name); err == nil {
			initdb, err = filepath.EvalSymlinks(initdb)
			return filepath.Dir(initdb), err
		}
	}
	return "", errors.New("the PostgreSQL server is not installed: there is no initdb")
}
