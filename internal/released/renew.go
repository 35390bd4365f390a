package released

import (
	"crypto/sha256"
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"time"

	_ "modernc.org/sqlite" // the driver
)

// Renew gives the codes, drafts, sign-ins and the like of a schema 1 room the time that they had left when the
// fixture was made. It is for tests of the binary, whose clock cannot be set. Call it before the room is first opened.
func (f *Fixture) Renew() {
	f.t.Helper()
	const update = `UPDATE %s SET expires = expires + (%d) WHERE expires <> 0`
	passed := time.Since(f.FrozenAt).Milliseconds()
	if f.OnPostgres() {
		f.execOnPostgres(fmt.Sprintf(update, "dispatch_"+f.Room+".aside", passed))
		return
	}
	db, err := sql.Open("sqlite", filepath.Join(f.Home(), "rooms", f.Room, "room.db"))
	f.check(err)
	_, err = db.Exec(fmt.Sprintf(update, "aside", passed))
	f.check(err)
	f.check(db.Close())
}

// RemoteHome returns the home folder of the machine on which the remote seats ran. Its
// keys are filed by the server's address, so they are first moved to that of the test's server.
func (f *Fixture) RemoteHome(server string) string {
	f.t.Helper()
	f.check(os.Rename(f.RemoteKeys(f.ServedAt), f.RemoteKeys(server)))
	return f.Path("remote-home")
}

// RemoteKeys returns the folder in which that machine keeps its secrets for a server.
func (f *Fixture) RemoteKeys(server string) string {
	return filepath.Join(f.Path("remote-home"), "remote", fmt.Sprintf("%.8x", sha256.Sum256([]byte(server))))
}
