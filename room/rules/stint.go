package rules

import "dispatchroom/room/record"

// A Stint is a time during which one holder had one need in one state.
type Stint struct {
	Need   int64       `json:"n"`
	Holder string      `json:"holder"`
	State  NeedState   `json:"state"`
	From   record.Time `json:"from"`
	To     record.Time `json:"to,omitzero"` // zero while it goes on
}

// Stint returns the one that goes on, which is empty if nobody is on the need. Work in review is still its holder's.
func (n *Need) Stint() Stint {
	if n == nil || n.Holder == "" || !n.InHand() {
		return Stint{}
	}
	return Stint{Need: n.N, Holder: n.HolderName(), State: n.State, From: n.Began}
}

// EndsStint reports whether the change ends the stint of Old, or begins one where there was none.
func (c NeedChange) EndsStint() bool {
	before, after := c.Old.Stint(), c.New.Stint()
	return before.Holder != after.Holder || before.State != after.State
}
