package released_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"dispatchroom/internal/pgtest"
)

var allRooms = slices.Concat(liveRooms, frozenRooms)

type verdict struct {
	OK                      bool
	Room, Fingerprint, Root string
	Entries, Redacted       int
}

func (s *site) releasedVerdict() verdict { return decode[verdict](s.t, s.Read("verify.json")) }

// verify checks the room, or a file, against the key and the checkpoint that were kept with the fixture.
func (s *site) verify(args ...string) verdict {
	s.t.Helper()
	kept := []string{"verify", "--json", "--checkpoint", s.Path("checkpoint.txt"), "--key", s.releasedVerdict().Fingerprint}
	return decode[verdict](s.t, s.run(append(kept, args...)...))
}

func (s *site) continuesTheExport() {
	s.t.Helper()
	if !strings.HasPrefix(s.run("export"), string(s.Read("export.jsonl"))) {
		s.t.Error("the log does not start with the bytes that the released version exported")
	}
}

func TestRoomsOpenWhole(t *testing.T) {
	t.Parallel()
	for _, name := range allRooms {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := unpack(t, name) // with its write-ahead log, which Renew would fold into the database
			s.upgrade()
			s.isWhole()
		})
	}
}

func (s *site) isWhole() {
	t := s.t
	got, want := s.ledger(), s.releasedLedger()
	if len(want.Needs) == 0 || len(want.Seats) == 0 {
		t.Fatal("the fixture's ledger was not understood")
	}
	sameItems(t, "the needs", got.Needs, want.Needs)
	sameItems(t, "the ledger's seats", got.Seats, want.Seats)
	same(t, "the tally", got.Tally, want.Tally)
	sameItems(t, "the roster", decode[ledger](t, s.run("roster", "--json")).Seats, decode[ledger](t, s.Read("roster.json")).Seats)
	contains(t, s.run("orient"), "Small commits.", "Owns the server.", "Amounts are integer cents.")
	contains(t, s.run("show", fmt.Sprint(s.ReceiptOf)), "Design the schema — «now»", "UUID or serial?", "Three tables and an index")
	contains(t, s.run("search", "old", "table"), "The old table has no index.")
	contains(t, s.run("search", "ユーザー"), "Design the schema")
	lacks(t, s.run("log"), "marmalade") // struck
	s.continuesTheExport()
	s.verify("--deep")
}

func TestWhatWaitedStillWaits(t *testing.T) {
	each(t, liveRooms, func(t *testing.T, s *site) {
		want := s.releasedLedger().Waiting
		counts := []int{len(want.Pauses), len(want.Questions), len(want.Blockers), len(want.Reviews), len(want.Stuck), len(want.Drafts), len(want.Returns)}
		same(t, "the fixture's counts", counts, []int{1, 2, 1, 1, 1, 2, 1})
		sameWaiting(t, s.ledger().Waiting, want)
	})
}

func TestRoomsTakeNewPosts(t *testing.T) {
	each(t, liveRooms, func(t *testing.T, s *site) {
		s.run("need", "Celebrate the upgrade", "--after", s.ref("ready"), "--as", "owner")
		s.run("claim", s.ref("ready"), "--as", "release-lead")
		s.run("done", s.ref("ready"), "--shipped", "The notes", "--where", "NOTES.md", "--as", "release-lead")
		s.run("rule", "approve", s.ref("inReview"), "--as", "owner")
		s.run("rule", "complete", s.ref("stuck"), "--as", "owner")
		contains(t, s.run("ledger", "--state", "ready"), "Celebrate the upgrade")
		same(t, "the reviewed need", s.need("inReview").State, "done")
		s.run("redact", fmt.Sprint(s.HeededPanic), "--as", "owner")
		lacks(t, s.run("export"), "Main is broken.")

		s.verify("--deep")
		for name, content := range map[string]string{"later.jsonl": s.run("export"), "proof.jsonl": s.run("receipt", s.ref("ready"))} {
			check(t, os.WriteFile(s.Path(name), []byte(content), 0o600))
			s.run("verify", s.Path(name), "--key", s.releasedVerdict().Fingerprint)
		}
		before := s.ledger()
		s.run("rebuild")
		sameItems(t, "the rebuilt needs", s.ledger().Needs, before.Needs)
	})
}

func TestFrozenRoomStaysFrozen(t *testing.T) {
	each(t, frozenRooms, func(t *testing.T, s *site) {
		s.refused("frozen", "post", "Anyone here?", "--as", "owner")
		same(t, "the verdict", s.verify(), s.releasedVerdict())
		s.run("backup", s.Path("again.age"))
	})
}

func TestExportsAndReceiptsVerify(t *testing.T) {
	each(t, allRooms, func(t *testing.T, s *site) {
		outsider := s.at(t.TempDir(), "")
		same(t, "the verdict", outsider.verify(s.Path("export.jsonl")), s.releasedVerdict())
		same(t, "the receipt's verdict", outsider.verify(s.Path("receipt.jsonl")).OK, true)

		forged := strings.Replace(string(s.Read("receipt.jsonl")), "Three tables", "Seven tables", 1)
		check(t, os.WriteFile(s.Path("forged.jsonl"), []byte(forged), 0o600))
		outsider.refused("tampered", "verify", "--json", s.Path("forged.jsonl"))
	})
}

// Each backup goes into the other database.
func TestBackupsRestore(t *testing.T) {
	if testing.Short() {
		t.Skip("deriving a backup's key takes seconds")
	}
	each(t, allRooms, func(t *testing.T, s *site) {
		moved := s.at(t.TempDir(), "moved")
		if strings.HasSuffix(t.Name(), "/sqlite") {
			moved.room = pgtest.Room(t)
		}
		moved.run("restore", s.Path("backup.age"))
		moved.continuesTheExport()
		sameItems(t, "the needs", moved.ledger().Needs, s.releasedLedger().Needs)
		moved.run("post", "The keys came along.", "--as", "db", "--reviewed")
		moved.verify("--deep")
		if s.Needs == nil {
			return
		}
		api := moved.agent("--seat", "api")
		api.Refused("read_since", nil, "approve")
		moved.run("approve", "api", moved.ledger().Waiting.Returns[0].ID, "--as", "owner")
		readsOn(t, api.OK("read_since", nil), "api")
	})
}
