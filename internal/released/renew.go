package released

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// Renew gives the codes, drafts, sign-ins and the like the time that they had left when the
// fixture was made. It is for tests of the binary, whose clock cannot be set. Call it before the room is first opened.
func (f *Fixture) Renew() {
	f.t.Helper()
	var statements strings.Builder
	for _, column := range expiring[f.Schema()] {
		table, name, _ := strings.Cut(column, ".")
		fmt.Fprintf(&statements, `UPDATE %s SET %s = %[2]s + (%d) WHERE %[2]s <> 0;`, table, name, time.Since(f.FrozenAt).Milliseconds())
	}
	f.Exec(statements.String())
}

// expiring lists, by schema, the columns that say when something of a fixture ends.
var expiring = map[int][]string{
	1: {"aside.expires"},
	2: {"drafts.expires", "requests.expires", "invitations.expires", "invitations.code_ends", "return_requests.expires", "sign_ins.expires", "connections.expires"},
}

// Schema returns the version of the room's tables as they are now.
func (f *Fixture) Schema() (version int) {
	f.t.Helper()
	db := f.Database()
	f.check(errors.Join(db.QueryRow(`SELECT version FROM room`).Scan(&version), db.Close()))
	return version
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
