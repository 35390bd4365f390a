//go:build unix

package released_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"dispatchroom/internal/mcptest"
	"dispatchroom/internal/testbin"
)

// staysAsItIs reads all of a room, and checks that a write is refused and that no file changes.
func (s *site) staysAsItIs(refusal string) {
	before := s.files()
	s.isWhole()
	contains(s.t, s.run("migrate"), "stays as it is")
	s.refused(refusal, "post", "Anyone here?", "--as", "owner")
	s.refused(refusal, "redact", "3", "--as", "owner")
	s.refused(refusal, "rebuild")
	after := s.files()
	same(s.t, "the number of files", len(after), len(before))
	for name, content := range before {
		if after[name] != content {
			s.t.Errorf("%s was changed", name)
		}
	}
}

func TestAFrozenRoomIsLeftByteForByte(t *testing.T) {
	t.Parallel()
	unpack(t, "v1/frozen").staysAsItIs("frozen")
}

// permit sets the permissions of a SQLite room's files and of its folder.
func (s *site) permit(files, folder fs.FileMode) {
	check(s.t, filepath.WalkDir(s.Folder(), func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return os.Chmod(path, map[bool]fs.FileMode{false: files, true: folder}[entry.IsDir()])
	}))
}

func TestAReadOnlyFolderIsLeftByteForByte(t *testing.T) {
	if testing.Short() {
		t.Skip("each command makes a copy of the room")
	}
	t.Parallel()
	for name, prepare := range map[string]func(*site){"as it was copied": func(*site) {}, "closed cleanly": (*site).Renew} {
		t.Run(name, func(t *testing.T) {
			s := unpack(t, "v1/sqlite")
			prepare(s)
			s.prepare = testbin.Unprivileged(t, s.Path("."))
			s.permit(0o400, 0o500)
			defer s.permit(0o600, 0o700)
			s.staysAsItIs("check its permissions")

			reader := s.agent()
			reader.OK("ledger", mcptest.Args{"state": "all", "query": "schema"}, "Design the schema")
			s.permit(0o600, 0o700)
			reader.OK("join", mcptest.Args{"handle": "newcomer"}, "You are newcomer")
			same(t, "the schema once it may be written", s.Schema(), 2)
		})
	}
}

func TestAReaderOnPostgreSQLChangesNothingAndKeepsUp(t *testing.T) {
	t.Parallel()
	s := unpack(t, "v1/postgres")
	schema := s.rows(`SELECT quote_ident(current_schema())`)
	s.Exec(`CREATE ROLE auditor LOGIN PASSWORD 'only-reads'; GRANT pg_read_all_data TO auditor; GRANT USAGE ON SCHEMA ` + schema + ` TO auditor`)
	_, server, _ := strings.Cut(s.room, "@")
	auditor, before := s.at(s.home, "postgres://auditor:only-reads@"+server), s.oldTables()
	auditor.isWhole()
	auditor.refused("cannot be written", "post", "Anyone here?", "--as", "owner")
	same(t, "that the tables are as they were", s.oldTables() == before, true)

	reader := auditor.agent()
	reader.OK("ledger", nil)
	s.upgrade()
	s.run("need", "Celebrate the upgrade", "--as", "owner")
	reader.OK("ledger", mcptest.Args{"query": "celebrate"}, "Celebrate the upgrade")
}

func TestAnOldRoomThatIsThawedByHandNeedsNoRestart(t *testing.T) {
	t.Parallel()
	s := unpack(t, "v1/frozen")
	newcomer := s.agent()
	newcomer.Refused("join", mcptest.Args{"handle": "newcomer"}, "frozen")
	s.Exec(`UPDATE room SET frozen = FALSE`)
	newcomer.OK("join", mcptest.Args{"handle": "newcomer"}, "You are newcomer")
	s.verify("--deep")
}
