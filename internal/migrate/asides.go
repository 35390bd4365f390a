package migrate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"dispatchroom/internal/engine"
	"dispatchroom/internal/submit"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
	"dispatchroom/store"
)

// Asides translates what schema 1 and its backups kept beside the record, but for the keys, which must be in place.
func Asides(t *engine.Tx, asides []store.Aside) error {
	for _, a := range asides {
		translate := translations[a.Kind]
		if translate == nil || a.Expires != 0 && record.Time(a.Expires) <= t.Now {
			continue
		}
		if err := translate(t, a); err != nil {
			return fmt.Errorf("its %s of %.70q is damaged: %w", a.Kind, a.Name, err)
		}
	}
	return t.Err()
}

// translations has each kind that is worth keeping. The rest is in the log (heeded panics),
// or served a request that the migration has ended in any case (page, cancelled, once).
var translations = map[string]func(*engine.Tx, store.Aside) error{
	"standing": func(t *engine.Tx, a store.Aside) error {
		store.StandingKeys.Put(t, store.StandingKey{Handle: a.Name, Hash: string(a.Doc)})
		return nil
	},
	"cursor": from(func(t *engine.Tx, a store.Aside, c struct{ Read int64 }) {
		store.Cursors.Put(t, store.Cursor{Handle: a.Name, Position: c.Read})
	}),
	"place": from(func(t *engine.Tx, a store.Aside, p store.Place) {
		store.Workplaces.Put(t, store.Workplace{Handle: a.Name, Place: p})
	}),
	"session": from(func(t *engine.Tx, a store.Aside, s struct {
		Machine, Conn string
		Seen          record.Time
	}) {
		store.Sessions.Put(t, store.Session{ID: a.Name, Machine: s.Machine, Connection: s.Conn, Seen: s.Seen})
	}),
	"token": from(func(t *engine.Tx, a store.Aside, token store.Token) {
		token.Handle = a.Name
		store.Tokens.Put(t, token)
	}),
	"guesses": from(func(t *engine.Tx, a store.Aside, tries int64) {
		store.WrongCodes.Put(t, store.WrongCode{Origin: a.Name, Tries: tries, Expires: record.Time(a.Expires)})
	}),
	"return": from(func(t *engine.Tx, a store.Aside, r struct {
		ID, From string
		At       record.Time
	}) {
		handle, place, _ := strings.Cut(a.Name, " ")
		seat := cmp.Or(t.Seat(handle), &rules.Seat{})
		store.Returns.Put(t, store.Return{
			Handle: handle, Place: place, ID: r.ID, Origin: r.From, Asked: r.At, Waiting: !slices.Contains(seat.Approved, r.ID), Expires: record.Time(a.Expires),
		})
	}),
	"remote": from(func(t *engine.Tx, a store.Aside, old struct {
		store.Connection
		Knock   string
		Welcome jsontext.Value
	}) {
		if c := old.Connection; len(c.Sessions) > 0 {
			c.ID, c.Expires, c.Join, c.Answer = a.Name, record.Time(a.Expires), old.Knock, old.Welcome
			store.Connections.Put(t, c)
		}
	}),
	"desk": from(func(t *engine.Tx, _ store.Aside, address string) {
		store.Addresses.Put(t, store.Address{Front: "desk", Address: address})
	}),
	"idempotent": from(func(t *engine.Tx, a store.Aside, r struct {
		Digest  string
		N, Post int64
	}) {
		store.Requests.Put(t, store.Request{ID: a.Name, Digest: r.Digest, Need: r.N, Post: r.Post, Expires: record.Time(a.Expires)})
	}),
	"link":   from(signIn),
	"visit":  from(signIn),
	"code":   from(invitation),
	"draft":  from(draft),
	"posted": from(postedDraft),
}

// from decodes an aside's document for its translation.
func from[Doc any](translate func(*engine.Tx, store.Aside, Doc)) func(*engine.Tx, store.Aside) error {
	return func(t *engine.Tx, a store.Aside) error {
		var doc Doc
		if err := json.Unmarshal(a.Doc, &doc, json.MatchCaseInsensitiveNames(true)); err != nil {
			return err
		}
		translate(t, a, doc)
		return nil
	}
}

func signIn(t *engine.Tx, a store.Aside, person string) {
	store.SignIns.Put(t, store.SignIn{Kind: a.Kind, Hash: a.Name, Person: person, Expires: record.Time(a.Expires)})
}

type invitationV1 struct {
	Grant struct {
		Handle string
		store.Grant
	}
	New bool
}

func invitation(t *engine.Tx, a store.Aside, old invitationV1) {
	handle, grant := old.Grant.Handle, old.Grant.Grant
	if seat := t.Seat(handle); seat != nil && old.New {
		return // another has taken the handle
	} else if seat != nil && rules.Tighter(seat.Custody, grant.Custody) {
		grant.Custody = "" // it may be only a copy of what the seat had then
	}
	ends := record.Time(a.Expires)
	store.Invitations.Put(t, store.Invitation{Handle: handle, Code: a.Name, CodeEnds: ends, Inviter: grant.Steward, Expires: ends, Grant: grant})
}

type draftV1 struct {
	ID    string
	Entry record.Entry
}

func draft(t *engine.Tx, a store.Aside, old draftV1) {
	e := &old.Entry
	seat := t.Seat(e.Seat)
	if seat == nil {
		return
	}
	d := store.Draft{Seat: e.Seat, Subject: submit.Subject(e), ID: old.ID, HeldAfter: t.Seq, Expires: record.Time(a.Expires), Entry: *e}
	if ruling := t.Entry(rules.RulingOf(seat, t.Charter())); ruling != nil && ruling.At > e.At {
		d.HeldAfter = ruling.Seq - 1
	}
	d.Request = remember(t, a, e, store.Request{})
	store.Drafts.Put(t, d)
}

func postedDraft(t *engine.Tx, a store.Aside, seq int64) {
	if e := t.Decoded(seq); e != nil && !e.Redacted {
		remember(t, a, e, store.Request{Post: seq, Approved: true})
	}
}

// remember lets the agent's sending a draft again be known for what it is, and returns the request's id.
func remember(t *engine.Tx, a store.Aside, e *record.Entry, r store.Request) string {
	id, err := submit.IDOf(t, e)
	if err != nil {
		return "" // without the sealing key nothing can be posted at all
	}
	r.Seat, r.ID, r.Need, r.Inferred, r.At, r.Expires = e.Seat, id, e.About(), e.Post.Args.Picked, e.At, record.Time(a.Expires)
	store.Requests.Put(t, r)
	return id
}
