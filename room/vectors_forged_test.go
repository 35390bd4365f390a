package room_test

import (
	"bytes"
	"cmp"
	"crypto/ed25519"

	"dispatchroom/internal/engine"
	. "dispatchroom/room"
	"dispatchroom/room/audit"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

// A forgery is a room's log up to some entry, as someone who has the keys signs it again.
type forgery struct {
	entry  int64               // the last, which alone the rest is about
	change func(*record.Entry) // may be nil
	signer string              // if not its author
	// from and to are a replacement in the bytes of its record and its words.
	from, to string

	// old is the last entry of version 1.
	old int64
}

func (d *desk) resigned(f forgery) (lines [][]byte) {
	prev := ""
	for seq := int64(1); seq <= f.entry; seq++ {
		var e *record.Entry
		must(0, d.engine().View(d.t.Context(), func(t *engine.Tx) (err error) {
			e, err = t.Entry(seq).Decode()
			return err
		}))(d.t)
		if e.Prev = prev; seq <= f.old {
			e.V = 1
		}
		var last forgery
		if seq == f.entry {
			last = f
		}
		if last.change != nil {
			last.change(e)
		}
		signed := d.sign(e, cmp.Or(last.signer, e.Seat), last.from, last.to)
		lines, prev = append(lines, audit.AppendLine(nil, signed)), signed.Hash().String()
	}
	return lines
}

// sign signs an entry with a replacement in the bytes of its record and its words.
func (d *desk) sign(e *record.Entry, signer, from, to string) record.Signed {
	key := d.keyOf(signer)
	signed := must(record.Sign(e, key))(d.t)
	signed.Words = bytes.Replace(signed.Words, []byte(from), []byte(to), 1)
	signed.Record = bytes.Replace(signed.Record, []byte(e.WordsHash), []byte(record.HashWords(signed.Words)), 1)
	signed.Record = bytes.Replace(signed.Record, []byte(from), []byte(to), 1)
	signed.Sig = ed25519.Sign(key, append([]byte("dispatch-room/v1\n"), signed.Record...))
	return signed
}

// refuse adds a forgery whose last entry is well signed, and is refused in some words.
func (s *vectorSet) refuse(d *desk, name, words string, f forgery) {
	s.t.Helper()
	lines := d.resigned(f)
	faulty(audit.Verify(s.t.Context(), bytes.NewReader(bytes.Join(lines, nil)), audit.Options{}))(s.t, audit.Tampered, f.entry, words)
	s.add(vector{File: name, Fault: audit.Tampered, Entry: f.entry, Rules: true}, lines...)
}

// ofVersions has the log: 1 open, 2 and 3 the seats owner and api, 4 need, 5 claim, 6 done, 7 reject, 8 a setting, 9 need, 10 plan.
func (s *vectorSet) ofVersions() {
	t, ctx, d := s.t, s.t.Context(), newDesk(s.t)
	conn := d.connect()
	must(0, conn.Launch(ctx, Launch{Seat: "api"}))(t)
	api, need := must(conn.As(ctx, ""))(t), d.need("Add a rate limiter", withReview)
	d.claim(api, need)
	d.done(api, need)
	d.rule(d.owner, RuleRequest{Ruling: rules.Reject, Need: need, Text: "The tests are missing."})
	must(d.owner.Configure(ctx, rules.SettingLand, "main"))(t)
	must(d.owner.Plan(ctx, PlanRequest{Plan: `{name: tally, needs: [{key: store, title: Store expenses}]}`}))(t)

	s.add(vector{File: "version-1-then-2"}, d.resigned(forgery{entry: 10, old: 5})...)
	s.add(vector{File: "version-2-then-1", Fault: audit.Tampered, Entry: 5}, d.resigned(forgery{entry: 5, old: 3, change: func(e *record.Entry) { e.V = 1 }})...)
	inOne := func(name, words string, f forgery) {
		t.Helper()
		f.old = f.entry
		s.refuse(d, "version-1-with-"+name, words, f)
	}
	ofOwner := func(verb record.Verb, args record.Args) forgery {
		return forgery{entry: 4, change: func(e *record.Entry) { e.Post.Verb, e.Post.Args = verb, args }}
	}
	inOne("a-later-verb", "is no act", ofOwner(record.Deny, record.Args{Handle: "api", Way: rules.WayDraft, Request: "b068a780"}))
	inOne("a-later-setting", "no setting land", ofOwner(record.Config, record.Args{Name: rules.SettingLand, Value: "main"}))
	inOne("a-later-field", "no field", ofOwner(record.Need, record.Args{Set: []string{"title", "parent"}}))
	inOne("a-later-arg", "no member epic", ofOwner(record.Need, record.Args{Set: []string{"title"}, Epic: true}))
	inOne("a-later-arg-that-is-false", "no member epic", forgery{entry: 4, from: `"args":{`, to: `"args":{"epic":false,`})
	inOne("a-later-word", "no member command", forgery{entry: 4, from: `{"salt"`, to: `{"command":"","salt"`})
	inOne("a-lander", "no way in", forgery{entry: 3, change: func(e *record.Entry) { e.Post.Args.Way = rules.WayLander }})
	inOne("a-done-that-its-dial-holds", "autonomy dial", forgery{entry: 6})
	s.add(vector{File: "newer-member", Fault: audit.Unsupported, Entry: 4}, d.resigned(forgery{entry: 4, from: `{"v":2,`, to: `{"v":2,"new":[],`})...)
	s.ofSiblings()
}

// ofSiblings has a child waive the review of another child's work, which only version 1 allows.
func (s *vectorSet) ofSiblings() {
	t, ctx, d := s.t, s.t.Context(), newDesk(s.t)
	conn := connOf(d.seat("api"))
	child := func(handle string) *Caller {
		must(conn.Join(ctx, JoinRequest{Handle: handle}))(t)
		return must(conn.As(ctx, handle))(t)
	}
	author, holder := child("first"), child("second")
	need := N(must(author.Need(ctx, NeedRequest{Title: new("Add a rate limiter"), Review: new(true)}))(t).Need.N)
	d.claim(holder, need)
	edit := must(author.Need(ctx, NeedRequest{Edit: need, Priority: new(1)}))(t).Post.Seq
	waiver := forgery{entry: edit, change: func(e *record.Entry) { e.Post.Args = record.Args{Set: []string{"review"}} }}
	s.refuse(d, "waiver-by-a-sibling", "not yours to waive", waiver)
	waiver.old = edit
	s.add(vector{File: "version-1-with-a-waiver-by-a-sibling"}, d.resigned(waiver)...)
}
