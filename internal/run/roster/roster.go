// Package roster is the room's half of running a team: it seats the agents, says what they could
// start on, claims for them and records their runs. It starts no program.
package roster

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"dispatchroom/internal/engine"
	"dispatchroom/internal/session"
	"dispatchroom/room"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
	"dispatchroom/store"
)

// A Selection says which needs a run works on. Empty fields pick all.
type Selection struct {
	Roles  []string // it is for one of them
	Tags   []string // it has all of them
	Parent room.Ref // it is below that one
}

// A Roster acts for a person who chairs the room. It is safe for concurrent use.
type Roster struct {
	// Room is the room's id.
	Room string
	// Lands is the room's landing branch, if it has one.
	Lands string

	engine *engine.Engine
	person *session.Caller
	filter store.Filter
}

// Open checks who is running, and what they select.
func Open(ctx context.Context, person *room.Caller, s Selection) (*Roster, error) {
	r := &Roster{person: (*session.Caller)(person), engine: (*engine.Engine)(person.Room())}
	for _, role := range s.Roles {
		r.filter.Roles = append(r.filter.Roles, rules.Name(role))
	}
	for _, tag := range s.Tags {
		r.filter.Tags = append(r.filter.Tags, strings.TrimSpace(tag))
	}
	if slices.Contains(r.filter.Roles, rules.ChairRole) {
		return nil, rules.Refuse(rules.Invalid, "The agents of a run are no chairs, and take no need that is for one.").Then("Choose another role.")
	}
	err := r.person.View(ctx, func(t *engine.Tx, me *rules.Seat) error {
		r.Room, r.Lands = t.Charter().Room, t.Settings().Land
		if s.Parent != "" {
			parent, err := t.ResolveNeed(string(s.Parent))
			if err != nil {
				return err
			}
			r.filter.Below = parent.N
		}
		return checkPerson(me)
	})
	return r, errors.Join(err, rules.CheckRoles(r.filter.Roles))
}

// checkPerson keeps running from agents, whose shell could otherwise spend a person's money and choose the check.
func checkPerson(me *rules.Seat) error {
	if me.Person() && me.Chair {
		return nil
	}
	return rules.Refuse(rules.Forbidden, "Only a person who chairs the room runs a team, and %s is none.", me.Handle).AskHuman("run --host HOST --check COMMAND")
}

// Enlist makes a seat for a run's agents, or with returning takes one that was made before. It reports whether the
// seat can be used: one that is another's, or that a person has revoked or no longer lets work unattended, cannot.
// The seat's standing key is kept in the home folder, so that `dispatch mcp --seat` there takes it.
func (r *Roster) Enlist(ctx context.Context, handle string, reviewer, returning bool) (ok bool, err error) {
	rotation, err := session.BeginRotation(ctx, r.engine, r.Room, handle, session.LocalPlace(r.engine).Worktree)
	if err != nil {
		return false, err
	}
	err = r.person.Amend(ctx, func(t *engine.Tx, me *rules.Seat) error {
		ok = false
		seat, ends := t.Seat(handle), t.Now.Add(session.LaunchGrant)
		switch {
		case checkPerson(me) != nil:
			return checkPerson(me)
		case seat == nil && session.CheckUninvited(t, handle) != nil:
			return nil
		case seat == nil:
			err := t.NewSeat(record.Args{
				Handle: handle, Way: rules.WayLaunch, Managed: true, Reviewer: reviewer, Steward: me.Handle,
				Custody: rules.CustodyUnattended, Ends: ends, Autonomy: rules.AutonomyRun, Cadence: rules.CadenceScheduler,
			})
			if err != nil {
				return err
			}
		case !returning || !seat.Managed || seat.Reviewer != reviewer || seat.Steward != me.Handle || seat.Ended == rules.EndedByRevocation,
			seat.Custody != rules.CustodyUnattended || seat.Dials.Autonomy != rules.AutonomyRun:
			return nil
		case seat.Ends.Sub(t.Now) < session.LaunchGrant/2:
			if _, err := t.Append(r.person.Entry(record.Post{Verb: record.Extend, Args: record.Args{Handle: handle, Ends: ends}}, record.Words{})); err != nil {
				return err
			}
		}
		if ok = true; session.HoldsStandingKey(t, handle, rotation.Keys()) {
			return nil
		}
		return session.Rotate(t, t.Seat(handle), rotation)
	})
	_ = rotation.End(err == nil) // if an old key cannot be dropped the file keeps both, and the room takes only the new
	return ok && err == nil, err
}

// Attend has the room's views show a seat as connected, until release is called.
func (r *Roster) Attend(handle string) (release func() error, err error) {
	return session.HoldForRun(r.engine, r.Room, handle)
}

// Watch calls changed after each new entry, and every few seconds in any case, until the context ends.
func (r *Roster) Watch(ctx context.Context, changed func()) {
	for ctx.Err() == nil {
		err := r.engine.Await(ctx, time.Hour, func(bool) (bool, error) {
			changed()
			return false, nil
		})
		if err != nil { // the caller's own look says what is wrong
			changed()
			select {
			case <-ctx.Done():
			case <-time.After(time.Second):
			}
		}
	}
}
