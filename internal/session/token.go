package session

import (
	"crypto/subtle"
	"strings"

	"dispatchroom/internal/engine"
	"dispatchroom/room/rules"
	"dispatchroom/seats"
	"dispatchroom/store"
)

// TokenPrefix starts a bearer token, which reads dr_HANDLE_SECRET. A seat has at most one.
const TokenPrefix = "dr_"

// ErrBadToken is the one answer to a token that is malformed, unknown or replaced.
var ErrBadToken = rules.Refuse(rules.Unseated, "That token is not valid.").AskHuman("token NAME")

// SplitCredential returns the parts of one that reads PREFIX, HANDLE, an underscore and SECRET. Both are empty if it does not.
func SplitCredential(credential, prefix string) (handle, secret string) {
	rest, ours := strings.CutPrefix(credential, prefix)
	i := strings.LastIndexByte(rest, '_')
	if !ours || i < 0 || rules.CheckName("", rest[:i]) != nil {
		return "", ""
	}
	return rest[:i], rest[i+1:]
}

// TokenHandle returns the seat that a bearer token names, or "". It does not check the token.
func TokenHandle(bearer string) string {
	handle, _ := SplitCredential(bearer, TokenPrefix)
	return handle
}

// TokenSeat returns the live seat whose bearer token this is.
func TokenSeat(t *engine.Tx, bearer string) (*rules.Seat, error) {
	handle := TokenHandle(bearer)
	kept := store.Tokens.Get(t, handle)
	if kept == nil || subtle.ConstantTimeCompare([]byte(kept.Hash), []byte(seats.Hash(bearer))) != 1 {
		return nil, ErrBadToken
	}
	seat := t.Seat(handle)
	if err := rules.CheckAlive(seat, handle, t.Now); err != nil {
		return nil, err
	}
	// A steward who tightens a seat's custody means its agent to stop coming back unasked.
	if seat.Custody != kept.Custody && seat.Custody != rules.CustodyUnattended {
		return nil, ErrBadToken
	}
	return seat, nil
}
