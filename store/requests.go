package store

import (
	"fmt"

	"dispatchroom/room/record"
)

// A Draft is a post that its seat's autonomy dial held.
type Draft struct {
	Seat        string       `json:"seat"`
	Subject     string       `json:"subject"` // a revised draft has that of the one that it replaces
	ID          string       `json:"id"`
	Request     string       `json:"request"`              // the id of the request that made it
	HeldAfter   int64        `json:"heldAfter"`            // the newest entry at the time
	DiscardedBy int64        `json:"discardedBy,omitzero"` // the entry that discarded it, which leaves it without words
	Expires     record.Time  `json:"expires"`
	Entry       record.Entry `json:"entry"`
}

// Drafts holds them by seat and subject.
var Drafts = newTable("drafts", "seat subject id request held_after discarded_by expires doc", 2, func(r *Draft) []any {
	return []any{&r.Seat, &r.Subject, &r.ID, &r.Request, &r.HeldAfter, &r.DiscardedBy, &r.Expires, doc{&r.Entry}}
})

// A Request is what a recent call led to. It holds no words.
type Request struct {
	Seat    string      `json:"-"`
	ID      string      `json:"-"` // the digest of what it said or, with no Seat, of the seat and its key for the call
	Post    int64       `json:"-"` // 0 while it is a draft
	Expires record.Time `json:"-"`

	Need      int64       `json:"need,omitzero"`
	Inferred  bool        `json:"inferred,omitzero"` // the call named no need
	Others    []int64     `json:"others,omitempty"`  // the last few other needs that the same words were sent about
	Approved  bool        `json:"approved,omitzero"` // a person posted its draft, and the agent has yet to send it as reviewed
	Digest    string      `json:"digest,omitzero"`   // of what a call with a key said
	At        record.Time `json:"at"`
	Last      int64       `json:"last,omitzero"`   // the seat's last entry once it was answered
	Cursor    int64       `json:"cursor,omitzero"` // and how far the seat had read
	Freed     []int64     `json:"freed,omitempty"`
	Completed []int64     `json:"completed,omitempty"`
	Released  []int64     `json:"released,omitempty"`
}

// Requests holds them by seat and id.
var Requests = newTable("requests", "seat id post expires doc", 2, func(r *Request) []any {
	return []any{&r.Seat, &r.ID, &r.Post, &r.Expires, doc{r}}
})

// PendingMark returns a text that changes with the drafts, the requests to return and the invitations, none of which is an entry.
func (tx *Tx) PendingMark() string {
	var count, expires int64
	tx.one(`SELECT count(*), coalesce(CAST(sum(expires) AS BIGINT), 0) FROM (SELECT expires FROM drafts
		UNION ALL SELECT expires FROM return_requests UNION ALL SELECT expires FROM invitations) AS pending WHERE expires > $1`, []any{int64(tx.Now)}, &count, &expires)
	return fmt.Sprintf("%x.%x", count, expires)
}
