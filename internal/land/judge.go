package land

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"dispatchroom/internal/git"
	"dispatchroom/internal/secret"
	"dispatchroom/internal/workspace"
)

// judge checks a stack, lands as much of it as passes, and sends back the first unit that does not.
//
// One bad unit among n costs 5 + log2(n) runs in all: two of the stack, one of the bare branch,
// the bisection, one to see the failure again, and one of the next batch, which has the rest.
func (b *batch) judge(ctx context.Context, all stack) error {
	if b.NoCheck {
		return b.land(ctx, all, nil)
	}
	whole, err := b.checkTwice(ctx, all)
	if err != nil {
		return err
	}
	if whole.OK() {
		return b.land(ctx, all, whole)
	}
	bare, err := b.check(ctx, nil)
	if err != nil {
		return err
	}
	if !bare.OK() {
		return b.findCure(ctx, all, whole, bare)
	}
	return b.bisect(ctx, all, whole)
}

// bisect finds a prefix that passes, and that fails twice with one more unit.
func (b *batch) bisect(ctx context.Context, all stack, failed *Check) error {
	good, bad := 0, len(all)
	var passed *Check
	for bad-good > 1 {
		middle := (good + bad) / 2
		check, err := b.check(ctx, all[:middle])
		if err != nil {
			return err
		}
		if check.OK() {
			good, passed = middle, check
		} else {
			bad, failed = middle, check
		}
	}
	if bad < len(all) {
		again, err := b.check(ctx, all[:bad])
		if err != nil {
			return err
		}
		if again.OK() {
			again.Flaky = true
			return b.land(ctx, all[:bad], again)
		}
	}
	// The innocent land first. Only then is it sure that the unit fails on top of the branch.
	if good > 0 {
		if err := b.land(ctx, all[:good], passed); err != nil {
			return err
		}
	}
	text := fmt.Sprintf("With your work merged into %s, `%s` %s; without it, the check passes. Merge %[1]s, fix that, and finish the need again.", b.Branch, failed.Command, failed.Outcome)
	return b.sendBack(ctx, all[bad-1].returns(Return{Cause: CheckFailed, Attempt: true, Text: text, Check: failed})...)
}

// findCure tries each unit alone on a branch that fails its check, and lands the first that mends it. If none does, all go back.
func (b *batch) findCure(ctx context.Context, all stack, whole, bare *Check) error {
	var returns []Return
	for _, candidate := range all {
		alone, err := b.mergeAlone(ctx, all, candidate.unit)
		if errors.As(err, new(*mismatch)) {
			continue // it fits only on top of others, and is judged when those are gone
		}
		if err != nil {
			return err
		}
		check := whole
		if len(alone) < len(all) {
			if check, err = b.check(ctx, alone); err != nil {
				return err
			}
		}
		if check.OK() {
			return b.land(ctx, alone, check)
		}
		text := fmt.Sprintf("With your work merged into %s, `%s` %s. The check fails on %[1]s without it too, so your work may not be the cause. "+
			"If you can make it pass, do, and finish the need again.", b.Branch, check.Command, check.Outcome)
		for i, r := range candidate.returns(Return{Cause: BranchFails, Text: text, Check: check}) {
			r.Attempt = candidate.needs[i].Excused
			returns = append(returns, r)
		}
	}
	if err := b.sendBack(ctx, returns...); err != nil {
		return err
	}
	return b.room.Tell(ctx, fmt.Sprintf("The check fails on %s itself: `%s` %s. No waiting need mends that, so nothing can land.", b.Branch, bare.Command, bare.Outcome))
}

// mergeAlone merges a unit onto the base with only the units that it carries.
func (b *batch) mergeAlone(ctx context.Context, all stack, u *unit) (alone stack, err error) {
	for _, other := range all {
		if other.unit != u && !slices.Contains(u.after, other.unit) {
			continue
		}
		next, err := b.merge(ctx, alone, other.unit)
		if err != nil {
			return nil, err
		}
		alone = append(alone, next)
	}
	return alone, nil
}

func (b *batch) checkTwice(ctx context.Context, s stack) (*Check, error) {
	check, err := b.check(ctx, s)
	if err != nil || check.OK() {
		return check, err
	}
	if check, err = b.check(ctx, s); err != nil {
		return nil, err
	}
	check.Flaky = check.OK()
	return check, nil
}

// check runs the set-up and the check on a stack's tip, or without one on the base.
func (b *batch) check(ctx context.Context, s stack) (check *Check, err error) {
	check = &Check{Commit: b.base}
	if len(s) > 0 {
		check.Commit = s.tip()
	}
	if b.Checking != nil {
		var numbers []int64
		for _, need := range s.needs() {
			numbers = append(numbers, need.N)
		}
		b.Checking(numbers)
	}
	b.result.Checks++
	b.scratchAt = ""
	if err := b.scratch.Reset(ctx, check.Commit); err != nil {
		return nil, err
	}
	// A submodule's commit that was never pushed is the work's own fault, and would break every clone.
	err = b.scratch.SyncSubmodules(ctx)
	if failure, ok := errors.AsType[*git.Error](err); ok && failure.Kind == git.Failed {
		check.Command, check.Outcome, err = "git submodule update", workspace.Outcome{Output: failure.Detail}, nil
		check.Code = 1
	}
	for _, line := range []string{b.Setup, b.Check} {
		if line != "" && err == nil && check.OK() {
			check.Command = secret.Hide(line)
			check.Outcome, err = b.scratch.Shell(ctx, line, b.Timeout)
		}
	}
	if err != nil {
		return nil, err
	}
	return check, b.checkTips(ctx)
}

// land moves the branch to a stack that has passed, if the room still wants all of it.
func (b *batch) land(ctx context.Context, s stack, check *Check) error {
	if err := b.confirm(ctx, s); err != nil {
		return err
	}
	var landings []Landing
	for _, merged := range s {
		for _, need := range merged.needs {
			landing := Landing{Need: need.N, Commit: need.Commit, Start: b.queue.startOf(need.N), Branch: b.Branch,
				Way: Merged, Merged: merged.merged, Before: merged.before, Check: check}
			if need.Commit == landing.Start && merged.merged == merged.before {
				landing.Way = Nothing
			}
			landings = append(landings, landing)
		}
	}
	if err := b.publish(ctx, b.newJournal(s.tip(), landings)); err != nil {
		return err
	}
	b.base = s.tip()
	return b.chooseBaseAgain(ctx)
}

// confirm looks at the room again. A need may have been closed, paused or done anew, or turn out to carry another's work.
func (b *batch) confirm(ctx context.Context, s stack) error {
	if b.Push { // a move finds out for itself, but only after the push
		if err := b.checkTips(ctx); err != nil {
			return err
		}
		if err := b.mover.Check(ctx, b.stepTo(s.tip())); err != nil {
			return err
		}
	}
	now, err := b.room.Queue(ctx)
	if err != nil {
		return err
	}
	plan, err := b.plan(ctx, now)
	if err != nil {
		return err
	}
	landing := s.needs()
	isLanding := func(need Need) bool { return Queue{Waiting: landing}.waits(need.N, need.Commit) }
	outside := func(u *unit) bool {
		return slices.ContainsFunc(u.needs, func(need Need) bool { return !isLanding(need) })
	}
	confirmed := 0
	for _, u := range plan.units {
		if !outside(u) && !slices.ContainsFunc(u.after, outside) {
			confirmed += len(u.needs)
		}
	}
	if now.Paused || confirmed != len(landing) {
		return errStale
	}
	return nil
}
