package doctor

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"dispatchroom/internal/hosts"
	"dispatchroom/internal/testbin"
	"dispatchroom/room"
)

// newPatient has a room in which the seat api was launched that long ago.
func newPatient(t *testing.T, ago time.Duration) Patient {
	user := t.TempDir()
	for _, name := range []string{"HOME", "XDG_CONFIG_HOME", "AppData"} {
		t.Setenv(name, user) // where the desktop app's config is looked for
	}
	p := Patient{Version: "devel", Home: filepath.Join(user, ".dispatch"), Project: t.TempDir(), CheckArgs: func([]string) error { return nil }}
	p.Open, p.Options = room.Open, room.Options{Home: p.Home, Dir: p.Project}
	r, err := room.Open(room.Options{Home: p.Home, Dir: p.Project, Now: func() time.Time { return time.Now().Add(-ago) }})
	if err != nil {
		t.Fatal(err)
	}
	conn := r.Connect()
	if err := errors.Join(conn.Launch(t.Context(), room.Launch{Seat: "api"}), conn.Close(), r.Close()); err != nil {
		t.Fatal(err)
	}
	return p
}

func expect(t *testing.T, p Patient, level Level, words string) {
	t.Helper()
	findings := Examine(t.Context(), p)
	if !slices.ContainsFunc(findings, func(f Finding) bool { return f.Level == level && f.Mend != "" && strings.Contains(f.Text, words) }) {
		t.Errorf("want %s with %q and a remedy, got %+v", level, words, findings)
	}
}

func TestEndDates(t *testing.T) {
	const day = 24 * time.Hour
	expect(t, newPatient(t, 89*day), Warn, "end date: api")
	expect(t, newPatient(t, 91*day), Warn, "end date: api")
}

func TestClockBehindTheRecord(t *testing.T) {
	expect(t, newPatient(t, -time.Hour), Warn, "ahead of this machine's clock")
}

func TestDamagedDatabase(t *testing.T) {
	p := newPatient(t, 0)
	files, _ := filepath.Glob(filepath.Join(p.Home, "rooms", "*", "*.db")) // the pattern is well formed
	for _, file := range files {
		if err := os.WriteFile(file, []byte(strings.Repeat("not a database\n", 1000)), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	expect(t, p, Fail, "unavailable")
}

func TestKeptCopyOfAnotherVersion(t *testing.T) {
	p := newPatient(t, 0)
	host, _ := hosts.Named("codex") // it exists
	program, keep, err := host.Program(testbin.Path(t), p.Home)
	if err != nil {
		t.Fatal(err)
	}
	changes, err := host.Plan(hosts.Wiring{Project: p.Project, Program: program}, p.Home)
	if err := errors.Join(err, hosts.Apply(append(changes, keep))); err != nil {
		t.Fatal(err)
	}
	p.Version = "9.9.9"
	expect(t, p, Warn, "starts version devel, and this is 9.9.9")
	if err := os.WriteFile(program, nil, 0o700); err != nil {
		t.Fatal(err)
	}
	expect(t, p, Fail, "does not start")
}
