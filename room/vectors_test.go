package room_test

import (
	"bytes"
	"crypto/ed25519"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"dispatchroom/internal/backup"
	"dispatchroom/internal/board/tasks"
	"dispatchroom/internal/engine"
	"dispatchroom/internal/importer/load"
	. "dispatchroom/room"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"dispatchroom/room/audit"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

var vectorsTo = flag.String("vectors", "", "write a new set of test vectors into this folder")

// A vector is a row of vectors.json, which docs/format.md describes.
type vector struct {
	File       string     `json:"file"`
	Checkpoint string     `json:"checkpoint,omitzero"`
	Key        string     `json:"key,omitzero"`
	Fault      audit.Kind `json:"fault,omitzero"`
	Entry      int64      `json:"entry,omitzero"`
	Rules      bool       `json:"rules,omitzero"`
	Root       string     `json:"root,omitzero"`
}

type vectorSet struct {
	t     *testing.T
	files map[string][]byte
	list  []vector
}

// add checks that today's verify finds what the vector says.
func (s *vectorSet) add(v vector, content ...[]byte) {
	s.t.Helper()
	if v.File += ".jsonl"; content != nil {
		s.files[v.File] = bytes.Join(content, nil)
	}
	opts := audit.Options{Key: v.Key}
	if v.Checkpoint != "" {
		opts.Checkpoints = must(audit.ReadCheckpoints(bytes.NewReader(s.files[v.Checkpoint])))(s.t)
	}
	report, err := audit.Verify(s.t.Context(), bytes.NewReader(s.files[v.File]), opts)
	if v.Fault == "" {
		v.Root = must(report, err)(s.t).Root
	} else {
		faulty(report, err)(s.t, v.Fault, v.Entry)
	}
	s.list = append(s.list, v)
}

// TestFreshVectors makes with today's code what the newest set of frozen vectors in audit/testdata
// was made from. Those hold every later version to their format, so a released set is never made again.
func TestFreshVectors(t *testing.T) {
	s := &vectorSet{t: t, files: map[string][]byte{}}
	s.add(vector{File: "every-verb"}, everyVerb(t).export())
	d := newDesk(t)
	api := d.seat("api")
	d.seat("web")
	n := d.need("Add a rate limiter — «now»", func(r *NeedRequest) { r.Text = new("Say \"429\".\nSee C:\\notes/<a>&b 😀") })
	d.claim(api, n)
	leak := must(api.Status(t.Context(), StatusRequest{Doing: "pasting a password"}))(t).Post.Seq
	s.files["checkpoint.txt"] = []byte(must(d.Checkpoint(t.Context()))(t).Note)
	must(d.owner.Redact(t.Context(), N(leak)))(t)
	d.done(api, n)

	s.ofExports(d)
	s.ofReceipts(d, n)
	s.ofVersions()
	s.ofLandings()
	if *vectorsTo == "" {
		return
	}
	s.files["vectors.json"] = append(must(json.Marshal(s.list, jsontext.WithIndent("  ")))(t), '\n')
	for name, content := range s.files {
		if err := os.WriteFile(filepath.Join(*vectorsTo, name), content, 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

func linesOf(b []byte) [][]byte { return slices.Collect(bytes.Lines(b)) }

// changed returns lines with one replacement in one of them, which counts from 1.
func changed(t *testing.T, lines [][]byte, at int, from, to string) [][]byte {
	t.Helper()
	if !bytes.Contains(lines[at-1], []byte(from)) {
		t.Fatalf("line %d has no %q", at, from)
	}
	return slices.Concat(lines[:at-1], [][]byte{bytes.Replace(lines[at-1], []byte(from), []byte(to), 1)}, lines[at:])
}

func cutMember(line []byte, from, until string) string {
	_, rest, _ := strings.Cut(string(line), from)
	value, _, _ := strings.Cut(rest, until)
	return from + value
}

// ofExports needs the log: 1 open, 2 to 4 the seats owner, api and web, 5 need, 6 claim, 7 status, 8 redact of 7, 9 done.
func (s *vectorSet) ofExports(d *desk) {
	t, log := s.t, linesOf(d.export())
	bad := func(name string, entry int64, lines [][]byte) {
		t.Helper()
		s.add(vector{File: name, Fault: audit.Tampered, Entry: entry}, lines...)
	}
	fingerprint := must(d.Verify(t.Context()))(t).Fingerprint
	s.add(vector{File: "short"}, log...)
	s.add(vector{File: "short", Checkpoint: "checkpoint.txt", Key: fingerprint})
	bad("empty", 1, [][]byte{{}})
	bad("record-changed", 6, changed(t, log, 6, `\"mcp\"`, `\"cli\"`))
	bad("words-changed", 5, changed(t, log, 5, "429", "200"))
	bad("words-removed", 5, changed(t, log, 5, cutMember(log[4], `,"words":"`, "}\n"), ""))
	bad("signature-of-another-entry", 9, changed(t, log, 9, cutMember(log[8], `"sig":"`, `"`), cutMember(log[5], `"sig":"`, `"`)))
	bad("line-with-another-member", 2, changed(t, log, 2, `{"record"`, `{"note":"","record"`))
	bad("entry-dropped", 6, slices.Concat(log[:5], log[6:]))
	bad("entry-repeated", 7, slices.Concat(log[:6], log[5:]))
	bad("entries-swapped", 3, slices.Concat(log[:2], log[3:4], log[2:3], log[4:]))
	bad("redaction-dropped", 7, log[:7])

	// What follows is well signed, by someone who has the keys.
	last := must(d.Log(t.Context(), LogRequest{After: -1}))(t)[0]
	var prev string
	if err := d.engine().View(t.Context(), func(t *engine.Tx) error {
		prev = t.Entry(9).Signed.Hash().String()
		return nil
	}); err != nil {
		t.Fatal(err)
	}
	signed := func(signer string, change func(*record.Entry), replace ...string) [][]byte {
		e := &record.Entry{Record: last.Record, Words: record.Words{Text: "hello"}}
		e.Seq, e.ID, e.Prev, e.Session, e.Via, e.Post = 10, record.NewID(10, e.At), prev, "", record.ViaCLI, record.Post{Kind: record.Message}
		change(e)
		replace = append(replace, "", "")
		return append(slices.Clip(log), audit.AppendLine(nil, d.sign(e, signer, replace[0], replace[1])))
	}
	asIs := func(*record.Entry) {}
	s.add(vector{File: "spaced-record"}, signed("api", asIs, `,"seq":`, `, "seq": `)...)
	bad("signed-by-another-seat", 10, signed("web", asIs))
	bad("signed-by-the-host", 10, signed(rules.Host, asIs))
	bad("author-never-seated", 10, signed("api", func(e *record.Entry) { e.Seat = "ghost" }))
	bad("wrong-prev", 10, signed("api", func(e *record.Entry) { e.Prev = last.Prev }))
	bad("wrong-room", 10, signed("api", func(e *record.Entry) { e.Room = "00000000-0000-4000-8000-000000000000" }))
	bad("id-without-its-seq", 10, signed("api", func(e *record.Entry) { e.ID = last.ID }))
	bad("time-in-another-spelling", 10, signed("api", asIs, `.000Z"`, `Z"`))
	bad("salt-too-long", 10, signed("api", asIs, `"salt":"`, `"salt":"AAAA`))
	s.add(vector{File: "newer-version", Fault: audit.Unsupported, Entry: 10}, signed("api", asIs, `{"v":2,`, `{"v":9999,"new":[],`)...)
	for _, breach := range []struct {
		name  string
		lines [][]byte
	}{
		{"member-twice", signed("api", asIs, `"seat":"api"`, `"seat":"owner","seat":"api"`)},
		{"unknown-arg", signed("api", asIs, `"kind":"message"`, `"kind":"message","args":{"mood":"fine"}`)},
		{"unknown-verb", signed("api", func(e *record.Entry) { e.Post.Verb = "r:promote" })},
		{"claim-of-a-done-need", signed("web", func(e *record.Entry) { e.Seat, e.Post.Verb, e.Post.Re = "web", record.Claim, last.Post.Re })},
		{"redaction-by-an-agent", signed("api", func(e *record.Entry) { e.Post.Verb, e.Post.Re = record.Redact, last.ID })},
		{"post-after-the-seat-ended", signed("api", func(e *record.Entry) { e.At = e.At.Add(100 * 24 * time.Hour) })},
		{"post-in-no-session", signed("api", func(e *record.Entry) { e.Via, e.Session = record.ViaMCP, "000000000000" })},
	} {
		s.add(vector{File: breach.name, Fault: audit.Tampered, Entry: 10, Rules: true}, breach.lines...)
	}

	s.add(vector{File: "cut-short"}, log[:6]...)
	s.add(vector{File: "cut-short", Checkpoint: "checkpoint.txt", Fault: audit.Mismatch, Entry: 7})
	s.add(vector{File: "every-verb", Checkpoint: "checkpoint.txt", Fault: audit.Mismatch, Entry: 1})
	s.add(vector{File: "every-verb", Key: fingerprint, Fault: audit.Mismatch, Entry: 1})
	s.files["checkpoint-changed.txt"] = bytes.Replace(s.files["checkpoint.txt"], []byte("\n7\n"), []byte("\n6\n"), 1)
	s.add(vector{File: "short", Checkpoint: "checkpoint-changed.txt", Fault: audit.Mismatch, Entry: 1})

	file := d.backup()
	twin := newDesk(t)
	must(backup.Restore(t.Context(), twin.Room, backup.RestoreRequest{Backup: bytes.NewReader(file), Passphrase: passphrase}))(t)
	twin.byHand(`DELETE FROM entries WHERE seq > 6`)
	must(twin.Rebuild(t.Context(), nil))(t)
	twin.need("Another history")
	s.add(vector{File: "rewritten", Key: fingerprint}, twin.export())
	s.add(vector{File: "rewritten", Checkpoint: "checkpoint.txt", Fault: audit.Mismatch})
}

func (d *desk) keyOf(handle string) (key ed25519.PrivateKey) {
	if err := d.engine().View(d.t.Context(), func(t *engine.Tx) (err error) {
		key, err = t.Unseal(t.Charter().Room, handle)
		return err
	}); err != nil {
		d.t.Fatal(err)
	}
	return key
}

// ofReceipts has the lines: the head, then entries 1, 2, 3 and 5 to 9.
func (s *vectorSet) ofReceipts(d *desk, n Ref) {
	t, receipt := s.t, linesOf(must(d.Prove(s.t.Context(), n, nil))(s.t))
	bad := func(name string, entry int64, lines [][]byte) {
		t.Helper()
		s.add(vector{File: "receipt-" + name, Fault: audit.Tampered, Entry: entry}, lines...)
	}
	s.add(vector{File: "receipt"}, receipt...)
	bad("post-left-out", 6, slices.Concat(receipt[:5], receipt[6:]))
	bad("last-post-left-out", 9, receipt[:8])
	bad("seating-left-out", 3, slices.Concat(receipt[:3], receipt[4:]))
	bad("words-left-out", 5, changed(t, receipt, 5, cutMember(receipt[4], `,"words":"`, `,"proof"`), ""))
	bad("statement-changed", 1, changed(t, receipt, 1, " 8 9", " 8")[:8])
	bad("proof-of-another-entry", 6, changed(t, receipt, 6, cutMember(receipt[5], `"proof"`, "]"), cutMember(receipt[4], `"proof"`, "]")))

	kept := must(audit.ReadCheckpoints(bytes.NewReader(s.files["checkpoint.txt"])))(t)[0]
	s.add(vector{File: "receipt-at-the-checkpoint", Checkpoint: "checkpoint.txt"}, must(d.Prove(t.Context(), n, kept))(t))
}

// everyVerb returns a room whose log has every verb, ruling, arg and word.
func everyVerb(t *testing.T) *desk {
	d, ctx := newDesk(t), t.Context()
	ok := func(r *Receipt, err error) Ref {
		t.Helper()
		return N(must(r, err)(t).Post.Seq)
	}
	api, web, chair := d.seat("api", "backend"), d.seat("web"), d.chair("chair")
	rule := func(ruling string, req RuleRequest) {
		t.Helper()
		req.Ruling, req.Text = ruling, "So ruled."
		d.rule(chair, req)
	}
	ok(chair.Orient(ctx, OrientRequest{Section: "backend", Text: "Owns the server."}))
	schema := d.need("Design the schema", forRole("backend"), files("db"), withReview, priority(1), func(r *NeedRequest) { r.Tags, r.Item = &[]string{"db"}, new("T-1") })
	page := d.need("Draw the page", after(schema), to("web"))
	ok(chair.Need(ctx, NeedRequest{Edit: page, Detail: new("Two columns.")}))
	ok(api.Claim(ctx, ClaimRequest{Files: []string{"docs/db.md"}}))
	asked := ok(api.Status(ctx, StatusRequest{Doing: "choosing keys", Note: "question", Text: "UUID or serial?"}))
	ok(web.Post(ctx, PostRequest{Verb: "ack", Re: asked}))
	ok(web.Post(ctx, PostRequest{Verb: "refuse", Re: asked, Text: "Not mine to say."}))
	ok(web.Post(ctx, PostRequest{Verb: "strike", Re: ok(web.Post(ctx, PostRequest{Kind: "whisper", To: "api", Text: "Serial."}))}))
	must(d.owner.Redact(ctx, ok(web.Post(ctx, PostRequest{Text: "A password.", Panic: true}))))(t)
	for _, ruling := range []string{rules.BackToWork, rules.Redirect, rules.StandDown} {
		ok(api.Pause(ctx, PauseRequest{Direction: "Stop, before " + ruling}))
		rule(ruling, RuleRequest{Seat: "api"})
	}
	rule(rules.Assign, RuleRequest{Need: schema, Seat: "api"})
	d.done(api, schema)
	rule(rules.Reject, RuleRequest{Need: schema})
	d.done(api, schema)
	rule(rules.Approve, RuleRequest{Need: schema})
	d.claim(web, page)
	rule(rules.Dispute, RuleRequest{Need: schema})
	ok(web.Release(ctx, ReleaseRequest{Why: "Out of time."}))
	d.claim(web, page)
	rule(rules.Release, RuleRequest{Need: page})
	rule(rules.Refer, RuleRequest{Need: page})
	rule(rules.Extend, RuleRequest{Need: page})
	next := d.need("Draw two pages")
	last := d.need("Ship", after(page))
	rule(rules.Redirected, RuleRequest{Need: page, Next: next})
	rule(rules.Invalidated, RuleRequest{Need: next})
	rule(rules.Complete, RuleRequest{Need: last})

	ok(web.Post(ctx, PostRequest{Summary: "Two pages", Text: "Thinking aloud.", Kind: "scratch"}))
	ok(d.owner.Pause(ctx, PauseRequest{All: true, Direction: "Release freeze"}))
	d.rule(d.owner, RuleRequest{Ruling: rules.BackToWork, All: true})
	d.everyVerbOfPlans(api, chair)
	d.everyVerbOfLanding(api)

	conn := d.connect()
	must(conn.Join(ctx, JoinRequest{Code: must(d.owner.Invite(ctx, InviteRequest{Handle: "guest", For: Span(10 * time.Hour)}))(t).Code, Autonomy: rules.AutonomyReview}))(t)
	must(conn.Join(ctx, JoinRequest{Handle: "helper"}))(t)
	must(must(conn.As(ctx, "guest"))(t).Post(ctx, PostRequest{Text: "May I?"}))(t)
	ok(d.owner.Approve(ctx, ApproveRequest{Handle: "guest"}))
	must(must(conn.As(ctx, "guest"))(t).Post(ctx, PostRequest{Text: "And this?"}))(t)
	ok(d.owner.Approve(ctx, ApproveRequest{Handle: "guest", Deny: true, Reason: "Not that."}))
	ok(d.owner.Grant(ctx, GrantRequest{Handle: "web", Cadence: rules.CadenceHuman, Roles: &[]string{"frontend"}, Reviewer: new(true)}))
	ok(web.Post(ctx, PostRequest{Verb: "bye"}))
	ok(d.owner.Revoke(ctx, "web"))
	must(d.owner.Extend(ctx, ExtendRequest{Handle: "chair"}))(t)
	if err := conn.Close(); err != nil {
		t.Fatal(err)
	}

	must(load.Import(ctx, d.owner, load.Request{Tracker: "beads", Len: 1, Task: func(int) (*load.Task, error) {
		return &load.Task{ID: "bd-1", Title: "An old task", State: rules.Done, By: "ops", Assignee: "ops", Created: 1, Updated: 2, Since: 2, Score: 3}, nil
	}}))(t)
	board := d.As(tasks.Board, record.ViaBoard)
	task := string(N(must(tasks.Change(ctx, board, tasks.Request{Op: tasks.CreateTask, By: "ops", Fields: tasks.Fields{Title: new("A task"), Dependencies: &[]string{"elsewhere-1"}, Status: new("done")}}))(t).N))
	must(tasks.Change(ctx, board, tasks.Request{Op: tasks.SubmitTask, ID: task, By: "ops", Text: "Look again.", Artifacts: []tasks.Artifact{{Type: "url", URL: "https://example.com", Label: "Demo"}}}))(t)

	ok(d.owner.Configure(ctx, "lease", "1h"))
	d.claim(d.seat("api"), d.need("Forgotten"))
	for _, span := range []time.Duration{9*time.Hour + 30*time.Minute, 8 * 24 * time.Hour} {
		d.pass(span)
		d.posts()
	}
	d.write(func(t *engine.Tx) error { // as after a failover of PostgreSQL
		return t.Host(record.Post{Verb: record.Rewind, Panic: true, Args: record.Args{Reached: t.Seq + 2}}, "Some posts are lost.")
	})
	file := d.backup()
	there := newDesk(t)
	there.now.Store(d.now.Load())
	must(backup.Restore(ctx, there.Room, backup.RestoreRequest{Backup: bytes.NewReader(file), Passphrase: passphrase}))(t)
	return there
}

const passphrase = "five quiet tables"

func (d *desk) backup() []byte {
	path := filepath.Join(d.t.TempDir(), "room.age")
	must(backup.Write(d.t.Context(), d.Room, backup.Request{Path: path, Passphrase: passphrase}))(d.t)
	return must(os.ReadFile(path))(d.t)
}
