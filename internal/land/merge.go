package land

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"dispatchroom/internal/git"
)

// Trailer names a need in the message of its merge commit. It is a hint for people: nothing here trusts it.
const Trailer = "Dispatch-Need"

// A step is a unit that was merged, with the commits before and after.
type step struct {
	*unit
	before, merged string
}

// A stack is steps that each begin where the last ended, the first at the base.
type stack []step

func (s stack) tip() string { return s[len(s)-1].merged }

func (s stack) has(u *unit) bool {
	return slices.ContainsFunc(s, func(merged step) bool { return merged.unit == u })
}

func (s stack) needs() (all []Need) {
	for _, merged := range s {
		all = append(all, merged.needs...)
	}
	return all
}

// A mismatch is a merge that fails through what the unit's commits hold.
type mismatch struct {
	text  string
	paths []string
}

func (m *mismatch) Error() string { return m.text }

// mergeAll merges the units in order, as far as they can be. One that does not fit is sent back
// only if it does not fit the base either: what it clashes with may yet fail its check.
func (b *batch) mergeAll(ctx context.Context, units []*unit) (stack, error) {
	var merged stack
	var returns []Return
	for _, u := range units {
		if i := slices.IndexFunc(u.after, func(carried *unit) bool { return !merged.has(carried) }); i >= 0 {
			other := u.after[i].needs[0].N
			b.waitAll(u, Wait{Cause: Carries, For: other, Text: fmt.Sprintf("Its commit has work of #%d, which could not be merged.", other)})
			continue
		}
		next, err := b.merge(ctx, merged, u)
		if err == nil {
			merged = append(merged, next)
			continue
		}
		misfit, ok := errors.AsType[*mismatch](err)
		if ok && len(merged) > 0 {
			if len(u.after) > 0 {
				continue
			}
			_, err = b.merge(ctx, nil, u)
			misfit, ok = errors.AsType[*mismatch](err)
		}
		switch kind := git.KindOf(err); {
		case ok:
			returns = append(returns, u.returns(Return{Cause: Conflict, Attempt: true, Text: misfit.text, Paths: misfit.paths})...)
		case kind == git.HookFailed || kind == git.Failed: // it may be this merge alone that fails
			b.waitAll(u, Wait{Cause: GitFailed, Text: fmt.Sprintf("It could not be merged: %v", err)})
		case err != nil:
			return nil, err
		}
	}
	return merged, b.sendBack(ctx, returns...)
}

func (b *batch) waitAll(u *unit, wait Wait) {
	for _, need := range u.needs {
		wait.Need = need.N
		b.wait(wait)
	}
}

// returns addresses a return to each of the unit's needs.
func (u *unit) returns(r Return) (all []Return) {
	for _, need := range u.needs {
		r.Need, r.Commit = need.N, need.Commit
		all = append(all, r)
	}
	return all
}

// merge merges a unit on top of a stack, in the scratch worktree.
func (b *batch) merge(ctx context.Context, onto stack, u *unit) (step, error) {
	s := step{unit: u, before: b.base}
	if len(onto) > 0 {
		s.before = onto.tip()
	}
	if b.scratchAt != s.before {
		if err := b.scratch.Reset(ctx, s.before); err != nil {
			return s, err
		}
	}
	b.scratchAt = ""
	for _, tip := range u.tips {
		if err := b.scratch.Merge(ctx, tip, u.message()); err != nil {
			return s, b.explainMerge(ctx, s.before, tip, err)
		}
	}
	heads, err := b.scratch.Command("rev-parse").Names("HEAD", "HEAD^{tree}", s.before+"^{tree}").Lines(ctx)
	if err != nil {
		return s, err
	}
	s.merged, b.scratchAt = heads[0], heads[0]
	if heads[1] == heads[2] && s.merged != s.before {
		return s, b.checkNotLost(ctx, s)
	}
	return s, nil
}

func (b *batch) explainMerge(ctx context.Context, head, tip string, err error) error {
	failure, ok := errors.AsType[*git.Error](err)
	if ok && failure.Kind == git.Conflict {
		return &mismatch{fmt.Sprintf("Your commit conflicts with %s in %s. Merge %[1]s, resolve that, and finish the need again.", b.Branch, git.List(failure.Paths)), failure.Paths}
	}
	if common, errBase := b.repo.MergeBase(ctx, head, tip); errBase == nil && common == "" {
		return &mismatch{text: fmt.Sprintf("Your commit shares no history with %s. Put your work on a branch that starts there, and finish the need again.", b.Branch)}
	}
	return err
}

// checkNotLost refuses a merge that changed nothing although the work is not there: git drops what a merge
// driver overrules, and a commit that takes back part of an earlier one which was squashed.
func (b *batch) checkNotLost(ctx context.Context, s step) error {
	answers, err := b.repo.Has(ctx, s.before, s.tips...)
	if slices.ContainsFunc(s.tips, func(tip string) bool { return answers[tip].State == git.Lacking }) {
		return &mismatch{text: fmt.Sprintf("Merging your commit into %s changes nothing, though that lacks your work. Make the change again on top of %[1]s, and finish the need again.", b.Branch)}
	}
	return err
}

func (u *unit) message() string {
	if len(u.needs) == 0 {
		return "Merge again what an aborted rebase dropped"
	}
	first := u.needs[0]
	// A title is an agent's words, and stays on its one line.
	title := strings.Join(strings.FieldsFunc(first.Title, func(r rune) bool { return !unicode.IsPrint(r) || r == ' ' }), " ")
	subject := strings.TrimSuffix(fmt.Sprintf("Merge need %d: %.100s", first.N, title), ": ")
	if len(u.needs) > 1 {
		subject += fmt.Sprintf(", and %d more", len(u.needs)-1)
	}
	message := subject + "\n\n"
	for _, need := range u.needs {
		message += fmt.Sprintf("%s: %d\n", Trailer, need.N)
	}
	return message
}
