package store

import (
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

// A Key is a seat's signing key, sealed.
type Key struct {
	Handle string
	Sealed []byte
}

// Keys holds them by handle.
var Keys = newTable("keys", "handle sealed", 1, func(r *Key) []any {
	return []any{&r.Handle, &r.Sealed}
})

// A StandingKey is the hash of the key by which an unattended seat returns.
type StandingKey struct{ Handle, Hash string }

// StandingKeys holds them by handle.
var StandingKeys = newTable("standing_keys", "handle hash", 1, func(r *StandingKey) []any {
	return []any{&r.Handle, &r.Hash}
})

// A Token is the hash of a seat's bearer token.
type Token struct {
	Handle, Hash string
	Custody      string // the seat's, when the token was made
}

// Tokens holds them by handle.
var Tokens = newTable("tokens", "handle hash custody", 1, func(r *Token) []any {
	return []any{&r.Handle, &r.Hash, &r.Custody}
})

// An Invitation is what a pairing code stands for. A new handle stays reserved until it expires.
type Invitation struct {
	Handle   string
	Code     string // its digest
	CodeEnds record.Time
	Inviter  string
	Expires  record.Time
	Grant    Grant
}

// A Grant is what a person chose for a seat. What is empty was not chosen.
type Grant struct {
	Roles    []string   `json:"roles,omitempty"`
	Chair    bool       `json:"chair,omitzero"`
	Reviewer bool       `json:"reviewer,omitzero"`
	Custody  string     `json:"custody,omitzero"`
	For      rules.Span `json:"for,omitzero"`
	Autonomy string     `json:"autonomy,omitzero"`
	Cadence  string     `json:"cadence,omitzero"`
	Steward  string     `json:"steward,omitzero"`
}

// Invitations holds them by handle.
var Invitations = newTable("invitations", "handle code code_ends inviter expires doc", 1, func(r *Invitation) []any {
	return []any{&r.Handle, &r.Code, &r.CodeEnds, &r.Inviter, &r.Expires, doc{&r.Grant}}
})

// WrongCode counts those that one place has tried.
type WrongCode struct {
	Origin  string
	Tries   int64
	Expires record.Time
}

// WrongCodes holds the counts by origin.
var WrongCodes = newTable("wrong_codes", "origin tries expires", 1, func(r *WrongCode) []any {
	return []any{&r.Origin, &r.Tries, &r.Expires}
})

// A Return is a seat's request to come back from one place.
type Return struct {
	Handle, Place string
	ID            string
	Origin        string // the worktree or address, as a person is shown it
	Asked         record.Time
	DeniedBy      int64 // the entry that turned down its last request
	Waiting       bool  // it has asked since
	Expires       record.Time
}

// Returns holds them by handle and place.
var Returns = newTable("return_requests", "handle place id origin asked denied_by waiting expires", 2, func(r *Return) []any {
	return []any{&r.Handle, &r.Place, &r.ID, &r.Origin, &r.Asked, &r.DeniedBy, &r.Waiting, &r.Expires}
})

// A SignIn is a person's one-time link to the desk, or the visit that it started.
type SignIn struct {
	Kind, Hash, Person string
	Expires            record.Time
}

// SignIns holds them by kind and the hash of their secret.
var SignIns = newTable("sign_ins", "kind hash person expires", 2, func(r *SignIn) []any {
	return []any{&r.Kind, &r.Hash, &r.Person, &r.Expires}
})

// An Address is where a front was last served.
type Address struct{ Front, Address string }

// Addresses holds them by front.
var Addresses = newTable("addresses", "front address", 1, func(r *Address) []any {
	return []any{&r.Front, &r.Address}
})
