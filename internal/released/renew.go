package released

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

// Renew gives the codes, drafts, sign-ins and the like of a schema 1 room the time that they had left when the
// fixture was made. It is for tests of the binary, whose clock cannot be set. Call it before the room is first opened.
func (f *Fixture) Renew() {
	f.t.Helper()
	f.Exec(fmt.Sprintf(`UPDATE aside SET expires = expires + (%d) WHERE expires <> 0`, time.Since(f.FrozenAt).Milliseconds()))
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
