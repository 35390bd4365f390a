package room_test

import (
	"bytes"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"dispatchroom/internal/engine"
	"dispatchroom/internal/importer/load"
	"dispatchroom/internal/testbin"
	. "dispatchroom/room"
	"dispatchroom/room/audit"
	"dispatchroom/room/rules"
)

func (d *desk) export() []byte {
	d.t.Helper()
	var b bytes.Buffer
	must(d.Export(d.t.Context(), &b, nil))(d.t)
	return b.Bytes()
}

func TestARoomItsExportAndItsRebuildAgree(t *testing.T) {
	suite(t, func(t *testing.T, d *desk) {
		api := d.seat("api")
		var last []Ref
		for range 60 {
			n := d.need("a step", after(last...), files("src"))
			d.claim(api, n)
			d.done(api, n)
			last = []Ref{n}
		}
		live := must(d.Verify(t.Context()))(t)
		equal(t, "the number of entries", live.Entries, d.posts())
		equal(t, "the export's report", *must(audit.Verify(t.Context(), bytes.NewReader(d.export()), audit.Options{}))(t), *live)
		equal(t, "the rebuild's report", *must(d.Rebuild(t.Context(), nil))(t), *live)
		d.claim(api, d.need("one more"))
		equal(t, "the number of entries", must(d.Verify(t.Context()))(t).Entries, live.Entries+2)
	})
}

// byHand changes the room's SQLite file, as someone with the sqlite3 shell would.
func (d *desk) byHand(statements string) {
	d.t.Helper()
	db := must(sql.Open("sqlite", filepath.Join(d.engine().Folder(), "room.db")))(d.t)
	must(db.Exec(statements))(d.t)
	if err := db.Close(); err != nil {
		d.t.Fatal(err)
	}
}

// faulty(f())(t, kind, entry, words...) checks that f found this fault.
func faulty[T any](_ T, err error) func(t testing.TB, kind audit.Kind, entry int64, words ...string) {
	return func(t testing.TB, kind audit.Kind, entry int64, words ...string) {
		t.Helper()
		fault, ok := errors.AsType[*audit.Fault](err)
		if !ok || fault.Kind != kind || entry >= 0 && fault.Entry != entry {
			t.Fatalf("got %#v, want the fault %s at entry %d", err, kind, entry)
		}
		for _, word := range words {
			if !strings.Contains(fault.Cause, word) {
				t.Fatalf("the fault %q lacks %q", fault, word)
			}
		}
	}
}

// wellUsed fills every derived table. Need #4 is done, and #7 comes after it.
func wellUsed(t *testing.T) *desk {
	d := newDesk(t)
	api, first := d.seat("api"), d.need("first")
	d.claim(api, first)
	d.done(api, first)
	d.need("second", after(first))
	for i := range engine.IndexBlock {
		must(api.Post(t.Context(), PostRequest{Text: fmt.Sprint("remark ", i)}))(t)
	}
	must(api.Post(t.Context(), PostRequest{Verb: "strike", Re: "8"}))(t)
	if err := d.Index(t.Context(), func(int64, int64) {}); err != nil {
		t.Fatal(err)
	}
	return d
}

func TestAHandEditOfAnyDerivedTableIsExposedAndRebuilt(t *testing.T) {
	testbin.Slow(t)
	d := wellUsed(t)
	sound := must(d.Verify(t.Context()))(t)
	for _, edit := range []struct{ table, sql string }{
		{"entries", `UPDATE entries SET seat = 'owner' WHERE seq = 5`},
		{"entries", `UPDATE entries SET panic = TRUE WHERE seq = 5`},
		{"entries", `UPDATE entries SET thread = 7 WHERE seq = 5`},
		{"entries", `UPDATE entries SET at = 7 WHERE seq = 5`},
		{"entries", `UPDATE entries SET hashes = zeroblob(32) WHERE seq = 5`},
		{"room", `UPDATE room SET tally = '{}'`},
		{"room", `UPDATE room SET charter = replace(charter, '"open"', '"code"')`},
		{"room", `UPDATE room SET charter = NULL`},
		{"search", `UPDATE room SET indexed = 1000`},
		{"needs", `UPDATE needs SET doc = replace(doc, '"api"', '"owner"') WHERE n = 4`},
		{"needs", `UPDATE needs SET stage = 'waiting' WHERE n = 7`},
		{"needs", `UPDATE needs SET touched = 1`},
		{"needs", `DELETE FROM needs WHERE n = 4`},
		{"needs", `CREATE TEMP TABLE twin AS SELECT * FROM needs WHERE n = 7; UPDATE twin SET n = 9; INSERT INTO needs SELECT * FROM twin`},
		{"seats", `UPDATE seats SET doc = replace(doc, '"way"', '"chair":true,"way"') WHERE handle = 'api'`},
		{"seats", `UPDATE seats SET last_post = 0`},
		{"seats", `DELETE FROM seats WHERE handle = 'api'`},
		{"seats", `CREATE TEMP TABLE twin AS SELECT * FROM seats WHERE handle = 'api'; UPDATE twin SET handle = 'twin'; INSERT INTO seats SELECT * FROM twin`},
		{"need_prerequisites", `DELETE FROM need_prerequisites`},
		{"need_tags", `INSERT INTO need_tags VALUES ('urgent', 7)`},
		{"need_files", `INSERT INTO need_files VALUES (7, 'src')`},
		{"strikes", `UPDATE strikes SET seq = 9`},
		{"redactions", `INSERT INTO redactions VALUES (4, 9)`},
		{"questions", `INSERT INTO questions VALUES (9, 0, 'api', 'question')`},
		{"threads", `DELETE FROM threads WHERE seq = 6`},
		{"threads", `INSERT INTO threads VALUES (4, 9)`},
		{"deliveries", `UPDATE deliveries SET volume = 0 WHERE seq = 9`},
		{"stints", `UPDATE stints SET holder = 'owner'`},
		{"search", `DELETE FROM search WHERE rowid = 9`},
	} {
		d.byHand(edit.sql)
		faulty(d.Verify(t.Context()))(t, audit.Derived, -1, "table "+edit.table+" ")
		must(d.Rebuild(t.Context(), nil))(t)
		if err := d.Index(t.Context(), func(int64, int64) {}); err != nil {
			t.Fatal(err)
		}
		equal(t, "the report after "+edit.sql, *must(d.Verify(t.Context()))(t), *sound)
	}
}

func TestAHandEditOfTheLogIsNamedAndNotRebuilt(t *testing.T) {
	for sql, entry := range map[string]int64{
		`UPDATE entries SET words = replace(words, 'first', 'worst')`:                    3,
		`UPDATE entries SET words = NULL WHERE seq = 3`:                                  3,
		`UPDATE entries SET record = replace(record, '"cli"', '"web"') WHERE seq = 4`:    4,
		`UPDATE entries SET sig = (SELECT sig FROM entries WHERE seq = 4) WHERE seq = 5`: 5,
		`DELETE FROM entries WHERE seq = 4`:                                              4,
		`DELETE FROM entries`:                                                            1,
		`UPDATE entries SET seq = 9 WHERE seq = 5`:                                       5,
	} {
		d := newDesk(t)
		d.need("first")
		d.need("second")
		d.need("third")
		d.byHand(sql)
		faulty(d.Verify(t.Context()))(t, audit.Tampered, entry)
		faulty(d.Rebuild(t.Context(), nil))(t, audit.Tampered, entry)
		if entry > 1 {
			equal(t, "the needs after a refused rebuild", len(must(d.Ledger(t.Context(), LedgerRequest{}))(t).Needs), 3)
		}
	}
}

func TestAKeptCheckpointExposesWhatTheKeysHolderCanDo(t *testing.T) {
	d := newDesk(t)
	d.need("first")
	d.need("the one to be rid of")
	kept := audit.Options{Checkpoints: []*audit.Checkpoint{must(d.Checkpoint(t.Context()))(t)}}
	pinned := audit.Options{Key: must(d.VerifyWith(t.Context(), kept))(t).Fingerprint}

	d.byHand(`DELETE FROM entries WHERE seq = 4`)
	must(d.Rebuild(t.Context(), nil))(t)
	must(d.VerifyWith(t.Context(), pinned))(t)
	faulty(d.VerifyWith(t.Context(), kept))(t, audit.Mismatch, 4, "cut short")

	d.need("in its place")
	d.need("and on")
	must(d.VerifyWith(t.Context(), pinned))(t)
	faulty(d.VerifyWith(t.Context(), kept))(t, audit.Mismatch, 0, "rewritten")
	faulty(d.Prove(t.Context(), "3", kept.Checkpoints[0]))(t, audit.Mismatch, 0, "rewritten")

	forgery := newDesk(t)
	forgery.need("first")
	faulty(forgery.VerifyWith(t.Context(), kept))(t, audit.Mismatch, 1, "forgery")
	faulty(forgery.VerifyWith(t.Context(), pinned))(t, audit.Mismatch, 1, "forgery")
}

func TestAReceiptShowsItsThreadAndNoOtherNeed(t *testing.T) {
	suite(t, func(t *testing.T, d *desk) {
		api, web := d.seat("api"), d.seat("web")
		old, n := d.need("hidden first try"), d.need("rate limiter")
		d.rule(d.owner, RuleRequest{Ruling: rules.Redirected, Need: old, Next: n, Text: "hidden reason"})
		d.claim(web, d.need("hidden other work"))
		d.claim(api, n)
		leak := must(api.Status(t.Context(), StatusRequest{Doing: "hidden password"}))(t).Post.Seq
		early := must(d.Checkpoint(t.Context()))(t)
		d.done(api, n)
		d.rule(d.owner, RuleRequest{Ruling: rules.Dispute, Need: n, Text: "hidden complaint"})
		must(d.owner.Redact(t.Context(), N(leak)))(t)

		acts := func(receipt []byte, opts audit.Options) (all []string) {
			if bytes.Contains(receipt, []byte("hidden")) || bytes.Contains(receipt, []byte(`\"web\"`)) {
				t.Fatalf("the receipt shows too much:\n%s", receipt)
			}
			for _, e := range must(audit.Verify(t.Context(), bytes.NewReader(receipt), opts))(t).Proved.Thread {
				all = append(all, string(e.Post.Verb))
			}
			return all
		}
		kept, receipt := audit.Options{Checkpoints: []*audit.Checkpoint{early}}, must(d.Prove(t.Context(), n, nil))(t)
		equal(t, "the thread", fmt.Sprint(acts(receipt, audit.Options{})), "[r:need r:close r:claim fp:status r:done r:need r:redact]")
		equal(t, "the earlier thread", fmt.Sprint(acts(must(d.Prove(t.Context(), n, early))(t), kept)), "[r:need r:close r:claim fp:status]")
		faulty(audit.Verify(t.Context(), bytes.NewReader(receipt), kept))(t, audit.Mismatch, 0, "cannot be compared")
		refused(d.Prove(t.Context(), N(leak), nil))(t, rules.NotFound, "not a need")
	})
}

// The replay puts facts and finished needs away, and must find them again.
func TestALongLogVerifiesThroughItsTemporaryFiles(t *testing.T) {
	testbin.Slow(t)
	const tasks = 8000
	d := newDesk(t)
	early := must(d.owner.Post(t.Context(), PostRequest{Text: "to be struck much later"}))(t).Post.Seq
	imported := must(load.Import(t.Context(), d.owner, load.Request{Tracker: "beads", Len: tasks, Task: func(i int) (*load.Task, error) {
		task := &load.Task{ID: fmt.Sprint("t-", i), Title: "a task", State: rules.Done, Tags: []string{"old"}, Notes: []load.Note{{Text: "a note"}}}
		if i > 0 {
			task.After = []int{i / 2}
		}
		return task, nil
	}}))(t)
	first := N(imported.Needs[0].N)
	must(d.owner.Post(t.Context(), PostRequest{Verb: "strike", Re: N(early)}))(t)
	must(d.owner.Redact(t.Context(), first))(t)
	d.rule(d.owner, RuleRequest{Ruling: rules.Dispute, Need: N(imported.Needs[1].N), Text: "not so"})
	d.claim(d.seat("api"), d.need("much later", after(first)))
	must(d.Verify(t.Context()))(t)

	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), "missing"))
	t.Setenv("TMP", os.Getenv("TMPDIR"))
	refused(d.Verify(t.Context()))(t, rules.Unavailable, "TMPDIR")
}

func TestAnOlderProgramRefusesANewerRoomOnEveryCall(t *testing.T) {
	d := newDesk(t)
	api, n := d.seat("api"), d.need("first")
	before := d.export()
	d.byHand(`UPDATE room SET version = version + 1`) // while this process has the room open
	refused(api.Claim(t.Context(), ClaimRequest{Need: n}))(t, rules.Unavailable, "upgrade dispatch")
	refused(d.Ledger(t.Context(), LedgerRequest{}))(t, rules.Unavailable, "upgrade dispatch")
	refused(d.Rebuild(t.Context(), nil))(t, rules.Unavailable, "upgrade dispatch")
	refused(d.Verify(t.Context()))(t, rules.Unavailable, "upgrade dispatch")
	d.byHand(`UPDATE room SET version = version - 1`)
	equal(t, "the log", string(d.export()), string(before))
}

func TestANewRoomNeverReplacesAMissingSealingKey(t *testing.T) {
	d := newDesk(t)
	d.need("in the first room")
	key := filepath.Join(d.Home(), "seal.key")
	kept := must(os.ReadFile(key))(t)
	must(0, os.Remove(key))(t)
	d.opts.Room = "second"
	second := d.reopen(d.opts.Dir)
	refused(second.owner.Post(t.Context(), PostRequest{Text: "hello"}))(t, rules.Unavailable, "is missing", "remove")
	must(0, os.WriteFile(key, kept, 0o600))(t)
	second.need("in the second room")

	must(0, errors.Join(os.Remove(key), os.Remove(filepath.Join(d.Home(), "sealed"))))(t)
	d.opts.Room = "third"
	d.reopen(d.opts.Dir).need("under a new key")
}
