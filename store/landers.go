package store

import "dispatchroom/room/record"

// A Lander is what is known of whatever lands work on a branch.
type Lander struct {
	Branch string `json:"branch"`
	// Holder names the clone that has the lock, until Locked.
	Holder string      `json:"holder,omitzero"`
	Locked record.Time `json:"locked,omitzero"`
	// Active is the time until which a lander has promised to look at the queue again.
	Active   record.Time   `json:"active,omitzero"`
	Checking []int64       `json:"checking,omitempty"` // the needs whose check runs, while it is locked
	Waits    []LandingWait `json:"waits,omitempty"`
	Alert    int64         `json:"alert,omitzero"` // the last post that asked for a person, until more work lands
}

// A LandingWait says why a need has not landed or, without one, why none has.
type LandingWait struct {
	Need int64  `json:"need,omitzero"`
	Text string `json:"text"`
}

// Landers holds them by branch.
var Landers = newTable("landers", "branch doc", 1, func(r *Lander) []any { return []any{&r.Branch, doc{r}} })

// Unlanded returns the newest needs with commits that no other need may carry onto the landing branch.
func (tx *Tx) Unlanded(limit int) []int64 {
	return tx.needNumbers(`SELECT n FROM needs WHERE unlanded ORDER BY n DESC LIMIT $1`, limit)
}

// Landings returns, oldest first, the first landings after an entry.
func (tx *Tx) Landings(after int64, limit int) []Entry {
	return tx.EntriesAt(column[int64](tx, `SELECT seq FROM entries WHERE verb = 'r:land' AND seq > $1 ORDER BY seq LIMIT $2`, after, limit))
}

// Efforts returns, oldest first, the landings, send-backs, rulings and agents' runs from an entry on.
func (tx *Tx) Efforts(from int64) []Entry {
	return tx.EntriesAt(column[int64](tx, `SELECT seq FROM entries WHERE seq >= $1 AND verb IN ('r:land', 'r:sendback', 'r:rule', 'r:ran') ORDER BY seq`, from))
}

// FinishedSince returns, the last first, the needs that an entry or a later one made done or closed.
func (tx *Tx) FinishedSince(from int64) []int64 {
	return tx.needNumbers(`SELECT n FROM needs WHERE NOT live AND stage IN ('done', 'closed') AND finished >= $1 ORDER BY finished DESC, n DESC`, from)
}
