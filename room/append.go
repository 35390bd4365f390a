package room

import (
	"fmt"
	"strings"

	"github.com/google/uuid"

	"dispatchroom/room/record"
	"dispatchroom/room/rules"
	"dispatchroom/store"
)

// check stamps an entry as the log's next, and returns what the rules make of it. It changes nothing.
func (t *tx) check(e *record.Entry) (*rules.Change, error) {
	if t.now <= 0 || t.now.Time().Year() > 9999 {
		return nil, fmt.Errorf("this machine's clock says the year %d; set it right", t.now.Time().Year())
	}
	e.V, e.Seq, e.At = record.Version, t.seq+1, t.now
	e.ID = record.NewID(e.Seq, e.At)
	if t.seq > 0 {
		e.Room = t.head.Charter.Room
	}
	if e.Post.Kind == "" {
		e.Post.Kind = record.Message
	}
	change, err := rules.Apply(t, t.head, e)
	if failure := t.raw.Err(); failure != nil {
		return nil, failure // the rules saw a failed lookup as "not there"
	}
	return change, err
}

// append is the one way into the log. The entry needs its seat, via, post and words.
func (t *tx) append(e *record.Entry) (*rules.Change, error) {
	change, err := t.check(e)
	if err != nil {
		return nil, err
	}
	public := change.Head.Charter.HostKey
	if e.Seat != rules.Host {
		public = t.Seat(e.Seat).Key
	}
	key, err := t.signingKey(e.Room, e.Seat, public)
	if err != nil {
		return nil, err
	}
	u := unsigned{e, key, derivedRow(e, change)}
	if t.signer != nil {
		t.signer.batch = append(t.signer.batch, u)
	} else {
		row, err := u.sign(&t.tree, t)
		if err != nil {
			return nil, err
		}
		t.rows = append(t.rows, row)
	}
	t.seq++
	t.apply(change)
	t.reschedule(e, change)
	t.agePlaces(change)
	// A multiple of bufferedRows ends a block of routes too.
	if t.buffered += len(e.Words.Text) + len(e.Words.Detail); t.seq%bufferedRows == 0 || t.buffered > bufferedBytes {
		t.collect(maxAhead)
		t.writeOut()
	}
	return change, t.reportStuck(e, change)
}

// derivedRow returns the columns of an entry's row that follow from the rules.
func derivedRow(e *record.Entry, c *rules.Change) store.Entry {
	return store.Entry{
		Seq: e.Seq, Seat: e.Seat, Volume: rules.Volume(&e.Post),
		Routes: strings.Join(c.Routes, " "), Thread: c.Thread, Tally: c.Head.Tally.Pack(),
	}
}

// host appends an entry of the host's.
func (t *tx) host(post record.Post, text string) error {
	_, err := t.append(&record.Entry{Record: record.Record{Seat: rules.Host, Via: record.ViaHost, Post: post}, Words: record.Words{Text: text}})
	return err
}

// found writes a new room's first entries.
func (t *tx) found() error {
	id := uuid.NewString()
	public, err := t.mint(id, rules.Host, true)
	if err != nil {
		return err
	}
	open := record.Record{Room: id, Seat: rules.Host, Via: record.ViaHost, Post: record.Post{Verb: record.Open, Args: record.Args{Key: public}}}
	if _, err := t.append(&record.Entry{Record: open}); err != nil {
		return err
	}
	return t.seat(record.Args{Handle: rules.Owner, Way: rules.WayPerson, Chair: true})
}

// seat mints a key and seats a new handle with it.
func (t *tx) seat(args record.Args) (err error) {
	// Ask the rules first, since the key would replace that of a handle that is taken.
	args.Key = t.head.Charter.HostKey
	trial := record.Record{Seat: rules.Host, Via: record.ViaHost, Post: record.Post{Verb: record.Seat, Args: args}}
	if _, err := t.check(&record.Entry{Record: trial}); err != nil {
		return err
	}
	if args.Key, err = t.mint(t.head.Charter.Room, args.Handle, false); err != nil {
		return err
	}
	if err := t.host(record.Post{Verb: record.Seat, Args: args}, ""); err != nil {
		return err
	}
	t.startCursor(args.Handle)
	return nil
}
