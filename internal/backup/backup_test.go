package backup

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"dispatchroom/internal/engine"
	"dispatchroom/internal/locate"
	"dispatchroom/internal/pgtest"
	rt "dispatchroom/internal/roomtest"
	"dispatchroom/room"
	"dispatchroom/room/audit"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

const testPassphrase = "five quiet tables"

func TestMain(m *testing.M) {
	ScryptWork = 4 // the tests of the binary use the real cost
	os.Exit(pgtest.Main(m))
}

func claim(t testing.TB, c *room.Caller, need room.Ref) {
	t.Helper()
	rt.Must(c.Claim(t.Context(), room.ClaimRequest{Need: need}))(t)
}

func finish(t testing.TB, c *room.Caller, need room.Ref) {
	t.Helper()
	rt.Must(c.Done(t.Context(), room.DoneRequest{Need: need, Shipped: "the work", Where: "main"}))(t)
}

func connect(t testing.TB, d *rt.Room) *room.Conn {
	conn := d.Connect()
	t.Cleanup(func() { rt.Check(t, conn.Close()) })
	return conn
}

func take(t testing.TB, d *rt.Room, freeze bool) (file []byte, report *audit.Report) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "room.age")
	report = rt.Must(Write(t.Context(), d.Room, Request{Path: path, Passphrase: testPassphrase, Freeze: freeze}))(t)
	return rt.Must(os.ReadFile(path))(t), report
}

func restoring(file []byte) RestoreRequest {
	return RestoreRequest{Backup: bytes.NewReader(file), Passphrase: testPassphrase}
}

// underLoad has four writers, each with the room open for itself, post until fn has returned.
// It returns the posts that were acknowledged, and how many were refused as too late.
func underLoad(t *testing.T, d *rt.Room, fn func()) (acknowledged []int64, frozen int) {
	var mu sync.Mutex
	var started, writers sync.WaitGroup
	stop := make(chan struct{})
	for w := range 4 {
		writer := d.Reopen().Owner
		started.Add(1)
		writers.Go(func() {
			for i, last := 0, false; !last; i++ {
				select {
				case <-stop:
					last = true
				default:
				}
				r, err := writer.Post(t.Context(), room.PostRequest{Text: fmt.Sprint(w, " ", i)})
				mu.Lock()
				switch {
				case err == nil:
					acknowledged = append(acknowledged, r.Post.Seq)
				case errors.Is(err, engine.ErrFrozen):
					frozen++
				default:
					t.Error(err)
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
	rt.OnBoth(t, func(t *testing.T, d *rt.Room) {
		api, n := d.Agent("api"), d.Need("carry on")
		claim(t, api, n)
		bearer := rt.Must(d.Owner.Token(t.Context(), room.TokenRequest{Handle: "ci"}))(t).Token
		code := rt.Must(d.Owner.Invite(t.Context(), room.InviteRequest{Handle: "guest"}))(t).Code
		var file []byte
		var taken *audit.Report
		underLoad(t, d, func() { file, taken = take(t, d, false) })
		if bytes.Contains(file, []byte("carry on")) {
			t.Fatal("the backup is not encrypted")
		}

		there := rt.New(t)
		rt.Equal(t, "the restored log", *rt.Must(Restore(t.Context(), there.Room, restoring(file)))(t), *taken)
		rt.Equal(t, "the last verb", rt.Must(there.Log(t.Context(), room.LogRequest{After: -1}))(t)[0].Post.Verb, record.Restore)
		rt.Refused(there.Authenticate(t.Context(), bearer))(t, rules.Unseated)
		rt.Refused(connect(t, there).Join(t.Context(), room.JoinRequest{Code: code}))(t, rules.Unseated, "not valid")

		// Even with its standing key carried along, a seat must ask.
		if err := os.CopyFS(filepath.Join(there.Home(), "standing"), os.DirFS(filepath.Join(d.Home(), "standing"))); err != nil {
			t.Fatal(err)
		}
		conn := connect(t, there)
		rt.Refused(0, conn.Launch(t.Context(), room.Launch{Seat: "api"}))(t, rules.Pending, "dispatch approve api")
		rt.Must(there.Owner.Approve(t.Context(), room.ApproveRequest{Handle: "api"}))(t)
		finish(t, rt.Must(conn.As(t.Context(), ""))(t), n)
		rt.Must(there.VerifyWith(t.Context(), audit.Options{Key: taken.Fingerprint, Deep: true}))(t)
	})
}

func TestAFrozenRoomMovesToPostgreSQLAndBackWithEveryPost(t *testing.T) {
	d := rt.New(t)
	claim(t, d.Agent("api"), d.Need("move house"))
	kept := audit.Options{Checkpoints: []*audit.Checkpoint{rt.Must(d.Checkpoint(t.Context()))(t)}}
	for _, there := range []*rt.Room{rt.NewOnPostgres(t), rt.New(t)} {
		var file []byte
		var taken *audit.Report
		acknowledged, frozen := underLoad(t, d, func() { file, taken = take(t, d, true) })
		rt.Equal(t, "the last acknowledged post", slices.Max(acknowledged), taken.Entries)
		if frozen < 4 {
			t.Fatalf("only %d of the 4 writers were told that the room is frozen", frozen)
		}
		rt.Refused(d.Owner.Need(t.Context(), room.NeedRequest{Title: new("late")}))(t, rules.Unavailable, "frozen")
		rt.Equal(t, "the frozen room", *rt.Must(d.VerifyWith(t.Context(), kept))(t), *taken)
		kept.Checkpoints = append(kept.Checkpoints, rt.Must(d.Checkpoint(t.Context()))(t))

		rt.Must(Restore(t.Context(), there.Room, restoring(file)))(t)
		there.Need("at the new address")
		rt.Equal(t, "the entries there", rt.Must(there.VerifyWith(t.Context(), kept))(t).Entries, taken.Entries+2)
		d = there
	}
}

func TestABackupThatFailsLeavesNoFileAndFreezesNothing(t *testing.T) {
	d, dir := rt.New(t), t.TempDir()
	req := Request{Path: filepath.Join(dir, "room.age"), Passphrase: testPassphrase, Freeze: true}
	rt.Refused(Write(t.Context(), d.Room, req))(t, rules.NotFound)
	d.Need("first")
	rt.Refused(Write(t.Context(), d.Room, Request{Path: req.Path, Freeze: true}))(t, rules.Invalid, "passphrase")
	rt.Refused(Write(t.Context(), d.Room, Request{Path: dir, Passphrase: "x", Replace: true}))(t, rules.Invalid, "not a plain file")
	rt.Refused(Write(t.Context(), d.Room, Request{Path: filepath.Join(dir, "no", "such"), Passphrase: "x", Freeze: true}))(t, rules.Unavailable, "cannot be written")

	// The name is taken at the last moment, by something that a file cannot replace.
	req.Progress = func(int64, int64) { _ = os.MkdirAll(filepath.Join(req.Path, "in-the-way"), 0o700) }
	rt.Refused(Write(t.Context(), d.Room, req))(t, rules.Unavailable, "cannot be written")
	if err := os.RemoveAll(req.Path); err != nil {
		t.Fatal(err)
	}
	d.ByHand(`UPDATE entries SET words = CAST(replace(words, 'first', 'worst') AS BLOB)`)
	req.Progress = nil
	_, err := Write(t.Context(), d.Room, req)
	if fault, ok := errors.AsType[*audit.Fault](err); !ok || fault.Kind != audit.Tampered || fault.Entry != 3 {
		t.Fatalf("the backup of a changed log gives %v", err)
	}
	rt.Equal(t, "the number of files left", len(rt.Must(os.ReadDir(dir))(t)), 0)
	rt.Equal(t, "frozen", rt.Must(d.Info(t.Context()))(t).Frozen, false)
}

func TestARestoreIsWholeOrNothingAndOverwritesNoRoom(t *testing.T) {
	d := rt.New(t)
	for i := range 150 {
		var detail string // which does not compress, so that the file has several chunks
		for range 40 {
			detail += rand.Text()
		}
		rt.Must(d.Owner.Need(t.Context(), room.NeedRequest{Title: new(fmt.Sprint("need ", i)), Detail: &detail}))(t)
	}
	var exported bytes.Buffer
	rt.Must(d.Export(t.Context(), &exported, nil))(t)
	file, _ := take(t, d, false)
	rt.Refused(Restore(t.Context(), d.Room, restoring(file)))(t, rules.Conflict, "overwrites none", d.Engine().Folder())

	there := rt.New(t)
	rt.Refused(Restore(t.Context(), there.Room, RestoreRequest{Backup: bytes.NewReader(file), Passphrase: "other"}))(t, rules.Forbidden, "passphrase")
	rt.Refused(Restore(t.Context(), there.Room, restoring(exported.Bytes())))(t, rules.Invalid, "no backup")
	rt.Equal(t, "the number of rooms", len(rt.Must(locate.List(there.Home()))(t)), 0)
	flipped := bytes.Clone(file)
	flipped[len(file)-20] ^= 1
	for _, damaged := range [][]byte{file[:len(file)-1], file[:len(file)/2], flipped, append(bytes.Clone(file), 0)} {
		rt.Refused(Restore(t.Context(), there.Room, restoring(damaged)))(t, rules.Invalid, "damaged")
		rt.Refused(there.Info(t.Context()))(t, rules.NotFound)
	}
	rt.Must(Restore(t.Context(), there.Room, restoring(file)))(t)
	rt.Must(there.Verify(t.Context()))(t)
}

func TestALostSealingKeyCostsNoPost(t *testing.T) {
	rt.OnBoth(t, func(t *testing.T, d *rt.Room) {
		d.Agent("api")
		file, _ := take(t, d, false)
		n := d.Need("after the backup")
		claim(t, d.Agent("web"), n)
		if err := os.Remove(filepath.Join(d.Home(), "seal.key")); err != nil {
			t.Fatal(err)
		}
		d = d.Reopen()
		rt.Refused(d.Owner.Post(t.Context(), room.PostRequest{Text: "anyone?"}))(t, rules.Unavailable, "restore --keys")
		other := rt.New(t)
		other.Need("elsewhere")
		rt.Refused(RestoreKeys(t.Context(), other.Room, restoring(file)))(t, rules.Conflict, "another room")

		rt.Equal(t, "the seats with new keys", fmt.Sprint(rt.Must(RestoreKeys(t.Context(), d.Room, restoring(file)))(t)), "[web]")
		rt.Equal(t, "those of a second run", len(rt.Must(RestoreKeys(t.Context(), d.Room, restoring(file)))(t)), 0)
		finish(t, d.Agent("web"), n)
		rt.Must(d.Verify(t.Context()))(t)
		proved := rt.Must(audit.Verify(t.Context(), bytes.NewReader(rt.Must(d.Prove(t.Context(), n, nil))(t)), audit.Options{}))(t).Proved
		rt.Equal(t, "the thread's length under both of web's keys", len(proved.Thread), 3)
	})
}

// FuzzBackup fuzzes what lies inside the encryption, which is age's to guard.
func FuzzBackup(f *testing.F) {
	d := rt.New(f)
	claim(f, d.Agent("api"), d.Need("seed"))
	file, _ := take(f, d, false)
	f.Add(rt.Must(io.ReadAll(rt.Must(decryptBackup(bytes.NewReader(file), testPassphrase))(f)))(f))
	f.Add([]byte(`{"backup":1,"room":"r","entries":0,"asides":1}` + "\n" + `{"kind":"key","name":"host","doc":"AA=="}`))
	f.Add([]byte(`{"backup":2,"room":"r","entries":0,"asides":1}` + "\n" + `{"draft":{"seat":"api"}}`))
	f.Fuzz(func(t *testing.T, plain []byte) {
		b, err := read(bytes.NewReader(plain))
		if err != nil {
			rt.Refused(b, err)(t, rules.Invalid)
			return
		}
		there := rt.New(t)
		if _, err := b.restore(t.Context(), there.Engine(), nil); err != nil {
			rt.Refused(there.Info(t.Context()))(t, rules.NotFound)
			return
		}
		rt.Must(there.Verify(t.Context()))(t)
	})
}

func TestCursorsAndDraftsComeThroughARestore(t *testing.T) {
	rt.OnBoth(t, func(t *testing.T, d *rt.Room) {
		ctx, api := t.Context(), d.Launch(room.Launch{Seat: "api", Autonomy: rules.AutonomyReview})
		rt.Must(d.Owner.Post(ctx, room.PostRequest{Text: "already read", To: "api"}))(t)
		news := rt.Must(api.Read(ctx, room.ReadRequest{}))(t)
		api.Pass(news, len(news.Posts))
		rt.Check(t, api.Confirm(ctx))
		rt.Must(d.Owner.Post(ctx, room.PostRequest{Text: "not yet read", To: "api"}))(t)
		draft := rt.Must(api.Post(ctx, room.PostRequest{Text: "may I?"}))(t).Draft
		file, _ := take(t, d, false)

		there := rt.New(t)
		rt.Must(Restore(ctx, there.Room, restoring(file)))(t)
		posted := rt.Must(there.Owner.Approve(ctx, room.ApproveRequest{Handle: "api", Request: draft.ID}))(t).Post
		rt.Equal(t, "the posted draft", posted.Seat+": "+posted.Words.Text, "api: may I?")
		unread := rt.Must(there.As("api", record.ViaCLI).Read(ctx, room.ReadRequest{}))(t).Posts
		rt.Equal(t, "the first unread post", unread[0].Words.Text, "not yet read")
	})
}
