package room

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"dispatchroom/internal/locate"
	"dispatchroom/internal/pgtest"
	"dispatchroom/room/audit"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

const testPassphrase = "five quiet tables"

func init() { scryptWork = 4 } // the tests of the binary use the real cost

func (d *desk) backup(freeze bool) (file []byte, report *audit.Report) {
	d.t.Helper()
	path := filepath.Join(d.t.TempDir(), "room.age")
	report = must(d.Backup(d.t.Context(), BackupRequest{Path: path, Passphrase: testPassphrase, Freeze: freeze}))(d.t)
	return must(os.ReadFile(path))(d.t), report
}

func restoring(file []byte) RestoreRequest {
	return RestoreRequest{Backup: bytes.NewReader(file), Passphrase: testPassphrase}
}

// underLoad has four writers, each with the room open for itself, post until fn has returned.
// It returns the posts that were acknowledged, and how many were refused as too late.
func (d *desk) underLoad(fn func()) (acknowledged []int64, frozen int) {
	var mu sync.Mutex
	var started, writers sync.WaitGroup
	stop := make(chan struct{})
	for w := range 4 {
		writer := d.reopen(d.opts.Dir).owner
		started.Add(1)
		writers.Go(func() {
			for i, last := 0, false; !last; i++ {
				select {
				case <-stop:
					last = true
				default:
				}
				r, err := writer.Post(d.t.Context(), PostRequest{Text: fmt.Sprint(w, " ", i)})
				mu.Lock()
				switch {
				case err == nil:
					acknowledged = append(acknowledged, r.Post.Seq)
				case errors.Is(err, errFrozen):
					frozen++
				default:
					d.t.Error(err)
				}
				if mu.Unlock(); i == 10 {
					started.Done()
				}
			}
		})
	}
	started.Wait()
	func() {
		defer writers.Wait()
		defer close(stop)
		fn()
	}()
	return acknowledged, frozen
}

func TestABackupUnderLoadRestoresElsewhereAndGoesOn(t *testing.T) {
	suite(t, func(t *testing.T, d *desk) {
		api, n := d.seat("api"), d.need("carry on")
		d.claim(api, n)
		bearer := must(d.owner.Token(t.Context(), TokenRequest{Handle: "ci"}))(t).Token
		code := must(d.owner.Invite(t.Context(), InviteRequest{Handle: "guest"}))(t).Code
		var file []byte
		var taken *audit.Report
		d.underLoad(func() { file, taken = d.backup(false) })
		if bytes.Contains(file, []byte("carry on")) {
			t.Fatal("the backup is not encrypted")
		}

		there := newDesk(t)
		equal(t, "the restored log", *must(there.Restore(t.Context(), restoring(file)))(t), *taken)
		equal(t, "the last verb", must(there.Log(t.Context(), LogRequest{After: -1}))(t)[0].Post.Verb, record.Restore)
		refused(there.Authenticate(t.Context(), bearer))(t, rules.Unseated)
		refused(there.connect().Join(t.Context(), JoinRequest{Code: code}))(t, rules.Unseated, "not valid")

		// Even with its standing key carried along, a seat must ask.
		if err := os.CopyFS(filepath.Join(there.Home(), "standing"), os.DirFS(filepath.Join(d.Home(), "standing"))); err != nil {
			t.Fatal(err)
		}
		conn := there.connect()
		refused(0, conn.Launch(t.Context(), Launch{Seat: "api"}))(t, rules.Pending, "dispatch approve api")
		must(there.owner.Approve(t.Context(), ApproveRequest{Handle: "api"}))(t)
		there.done(must(conn.As(t.Context(), ""))(t), n)
		must(there.VerifyWith(t.Context(), audit.Options{Key: taken.Fingerprint, Deep: true}))(t)
	})
}

func TestAFrozenRoomMovesToPostgreSQLAndBackWithEveryPost(t *testing.T) {
	d := newDesk(t)
	d.claim(d.seat("api"), d.need("move house"))
	kept := audit.Options{Checkpoints: []*audit.Checkpoint{must(d.Checkpoint(t.Context()))(t)}}
	for _, there := range []*desk{newDeskAt(t, pgtest.Room(t)), newDesk(t)} {
		var file []byte
		var taken *audit.Report
		acknowledged, frozen := d.underLoad(func() { file, taken = d.backup(true) })
		equal(t, "the last acknowledged post", slices.Max(acknowledged), taken.Entries)
		if frozen < 4 {
			t.Fatalf("only %d of the 4 writers were told that the room is frozen", frozen)
		}
		refused(d.owner.Need(t.Context(), NeedRequest{Title: new("late")}))(t, rules.Unavailable, "frozen")
		equal(t, "the frozen room", *must(d.VerifyWith(t.Context(), kept))(t), *taken)
		kept.Checkpoints = append(kept.Checkpoints, must(d.Checkpoint(t.Context()))(t))

		must(there.Restore(t.Context(), restoring(file)))(t)
		there.need("at the new address")
		equal(t, "the entries there", must(there.VerifyWith(t.Context(), kept))(t).Entries, taken.Entries+2)
		d = there
	}
}

func TestABackupThatFailsLeavesNoFileAndFreezesNothing(t *testing.T) {
	d, dir := newDesk(t), t.TempDir()
	req := BackupRequest{Path: filepath.Join(dir, "room.age"), Passphrase: testPassphrase, Freeze: true}
	refused(d.Backup(t.Context(), req))(t, rules.NotFound)
	d.need("first")
	refused(d.Backup(t.Context(), BackupRequest{Path: req.Path, Freeze: true}))(t, rules.Invalid, "passphrase")
	refused(d.Backup(t.Context(), BackupRequest{Path: dir, Passphrase: "x", Replace: true}))(t, rules.Invalid, "not a plain file")
	refused(d.Backup(t.Context(), BackupRequest{Path: filepath.Join(dir, "no", "such"), Passphrase: "x", Freeze: true}))(t, rules.Unavailable, "cannot be written")

	// The name is taken at the last moment, by something that a file cannot replace.
	req.Progress = func(int64, int64) { _ = os.MkdirAll(filepath.Join(req.Path, "in-the-way"), 0o700) }
	refused(d.Backup(t.Context(), req))(t, rules.Unavailable, "cannot be written")
	if err := os.RemoveAll(req.Path); err != nil {
		t.Fatal(err)
	}
	d.byHand(`UPDATE entries SET words = CAST(replace(words, 'first', 'worst') AS BLOB)`)
	req.Progress = nil
	faulty(d.Backup(t.Context(), req))(t, audit.Tampered, 3)
	equal(t, "the number of files left", len(must(os.ReadDir(dir))(t)), 0)
	equal(t, "frozen", must(d.Info(t.Context()))(t).Frozen, false)
}

func TestARestoreIsWholeOrNothingAndOverwritesNoRoom(t *testing.T) {
	d := newDesk(t)
	for i := range 150 {
		d.need(fmt.Sprint("need ", i), func(r *NeedRequest) { r.Detail = new(randomText(1000)) })
	}
	file, _ := d.backup(false)
	refused(d.Restore(t.Context(), restoring(file)))(t, rules.Conflict, "overwrites none", d.folder())

	there := newDesk(t)
	refused(there.Restore(t.Context(), RestoreRequest{Backup: bytes.NewReader(file), Passphrase: "other"}))(t, rules.Forbidden, "passphrase")
	refused(there.Restore(t.Context(), restoring(d.export())))(t, rules.Invalid, "no backup")
	equal(t, "the number of rooms", len(must(locate.List(there.Home()))(t)), 0)
	flipped := bytes.Clone(file)
	flipped[len(file)-20] ^= 1
	for _, damaged := range [][]byte{file[:len(file)-1], file[:len(file)/2], flipped, append(bytes.Clone(file), 0)} {
		refused(there.Restore(t.Context(), restoring(damaged)))(t, rules.Invalid, "damaged")
		refused(there.Info(t.Context()))(t, rules.NotFound)
	}
	must(there.Restore(t.Context(), restoring(file)))(t)
	must(there.Verify(t.Context()))(t)
}

func TestALostSealingKeyCostsNoPost(t *testing.T) {
	suite(t, func(t *testing.T, d *desk) {
		d.seat("api")
		file, _ := d.backup(false)
		n := d.need("after the backup")
		d.claim(d.seat("web"), n)
		if err := os.Remove(d.sealKey); err != nil {
			t.Fatal(err)
		}
		d = d.reopen(d.opts.Dir)
		refused(d.owner.Post(t.Context(), PostRequest{Text: "anyone?"}))(t, rules.Unavailable, "restore --keys")
		other := newDesk(t)
		other.need("elsewhere")
		refused(other.RestoreKeys(t.Context(), restoring(file)))(t, rules.Conflict, "another room")

		equal(t, "the seats with new keys", fmt.Sprint(must(d.RestoreKeys(t.Context(), restoring(file)))(t)), "[web]")
		equal(t, "those of a second run", len(must(d.RestoreKeys(t.Context(), restoring(file)))(t)), 0)
		d.done(d.seat("web"), n)
		must(d.Verify(t.Context()))(t)
		proved := must(audit.Verify(t.Context(), bytes.NewReader(must(d.Prove(t.Context(), n, nil))(t)), audit.Options{}))(t).Proved
		equal(t, "the thread's length under both of web's keys", len(proved.Thread), 3)
	})
}

// FuzzBackup fuzzes what lies inside the encryption, which is age's to guard.
func FuzzBackup(f *testing.F) {
	d := newDesk(f)
	d.claim(d.seat("api"), d.need("seed"))
	file, _ := d.backup(false)
	f.Add(must(io.ReadAll(must(decryptBackup(bytes.NewReader(file), testPassphrase))(f)))(f))
	f.Add([]byte(`{"backup":1,"room":"r","entries":0,"asides":1}` + "\n" + `{"kind":"key","name":"host","doc":"AA=="}`))
	f.Fuzz(func(t *testing.T, plain []byte) {
		b, err := readBackup(bytes.NewReader(plain))
		if err != nil {
			refused(b, err)(t, rules.Invalid)
			return
		}
		there := newDesk(t)
		if _, err := there.restore(t.Context(), b, nil); err != nil {
			refused(there.Info(t.Context()))(t, rules.NotFound)
			return
		}
		must(there.Verify(t.Context()))(t)
	})
}
