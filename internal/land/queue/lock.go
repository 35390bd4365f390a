package queue

import (
	"cmp"
	"context"
	"time"

	"dispatchroom/internal/engine"
	"dispatchroom/internal/session"
	"dispatchroom/room"
	"dispatchroom/room/rules"
	"dispatchroom/store"
)

// Lease is how long a lock or a promise to watch lasts. Renew it well before.
const Lease = 20 * time.Second

// A Presence is a lander's word on what it is doing. The landers of one clone share a Clone, and take turns
// by a lock on a file. So one that was killed holds up no other of its own clone, and those of others for a [Lease].
type Presence struct {
	Branch string `json:"branch"`
	Clone  string `json:"clone"`
	// Lock asks for the room's lock on the branch, or renews it. Unlock gives it up.
	Lock   bool `json:"lock,omitzero"`
	Unlock bool `json:"unlock,omitzero"`
	// Watching promises to look at the queue again within a lease, and Leaving takes that back.
	Watching bool    `json:"watching,omitzero"`
	Leaving  bool    `json:"leaving,omitzero"`
	Checking []int64 `json:"checking,omitempty"`
	// Waits, unless it is nil, replaces what was said of why needs wait.
	Waits *[]store.LandingWait `json:"waits,omitzero"`
}

// Announce records a presence, and reports whether its clone has the lock.
func Announce(c *room.Caller, ctx context.Context, p Presence) (locked bool, err error) {
	caller := (*session.Caller)(c)
	err = caller.Engine().WriteUnsynced(ctx, func(t *engine.Tx) error {
		me, err := caller.Seat(t)
		if err != nil {
			return err
		}
		if err := cmp.Or(checkCaller(me), rules.CheckBranch(p.Branch)); err != nil {
			return err
		}
		row := lander(t, p.Branch)
		free := row.Holder == p.Clone || t.Now.Sub(row.Locked) >= 0 || row.Locked.Sub(t.Now) > 2*Lease // the last after a clock was set back
		locked = free && p.Lock
		switch {
		case locked:
			row.Holder, row.Locked, row.Checking = p.Clone, t.Now.Add(Lease), p.Checking
		case free && p.Unlock:
			row.Holder, row.Locked, row.Checking = "", 0, nil
		}
		switch {
		case p.Leaving:
			row.Active = 0
		case p.Watching:
			row.Active = t.Now.Add(Lease)
		}
		if p.Waits != nil {
			row.Waits = (*p.Waits)[:min(len(*p.Waits), rules.MaxList)]
		}
		store.Landers.Put(t, row)
		return nil
	})
	return locked, err
}

func lander(t *engine.Tx, branch string) store.Lander {
	return *cmp.Or(store.Landers.Get(t, branch), &store.Lander{Branch: branch})
}
