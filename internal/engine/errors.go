package engine

import (
	"context"
	"errors"
	"log/slog"

	"dispatchroom/room/audit"
	"dispatchroom/room/rules"
	"dispatchroom/store"
)

// The refusals that callers tell apart.
var (
	ErrNoRoom = rules.Refuse(rules.NotFound, "There is no room here yet.").
			Then("Call join with a handle, which makes it.").OrRun("need TITLE")
	ErrFrozen = rules.Refuse(rules.Unavailable, "This room is frozen: it was moved elsewhere and takes no more posts.").
			Then("Ask your human for the room's new address.").OrRun("COMMAND --room NEW-ADDRESS")
	ErrOlder = rules.Refuse(rules.Unavailable, "This room was written by an earlier dispatch, and its tables have yet to be upgraded.").
			AskHuman("migrate")
)

// A failure is a refusal that keeps its cause.
type failure struct {
	refusal *rules.Error
	cause   error
}

func (f failure) Error() string   { return f.refusal.Error() }
func (f failure) Unwrap() []error { return []error{f.refusal, f.cause} }

// Explain turns a failure below the rules into a refusal.
func Explain(err error) error {
	_, refused := errors.AsType[*rules.Error](err)
	_, fault := errors.AsType[*audit.Fault](err)
	if err == nil || refused || fault || errors.Is(err, context.Canceled) {
		return err
	}
	if p, ok := errors.AsType[*store.PanicError](err); ok {
		slog.Error("internal fault", "panic", p.Value, "stack", string(p.Stack))
		return rules.Refuse(rules.Internal, "dispatch has met a fault of its own (%v), and wrote nothing.", p).
			Then("Repeating the call will not help. Report it, with the stack from the program's standard error.")
	}
	refusal := rules.Refuse(rules.Unavailable, "The room is unavailable: %v.", err).Then("Tell your human; once it is mended, the same call is safe to repeat.")
	refusal.Run = "Once that is mended, the same command is safe to repeat."
	if Busy(err) {
		refusal.Next, refusal.Run = "Nothing was written: repeat the call in a while.", "Nothing was written: repeat the command in a while."
	}
	return failure{refusal, err}
}

// Busy reports whether a call gave up waiting for a long job of another's, such as an import.
func Busy(err error) bool {
	busy, ok := errors.AsType[*store.BusyError](err)
	return ok && busy.Job != ""
}

// CodeOf returns the kind of a refusal, or "" for any other error.
func CodeOf(err error) rules.Code {
	if refusal, ok := errors.AsType[*rules.Error](err); ok {
		return refusal.Code
	}
	return ""
}

// Transient reports whether the same request may succeed a moment later.
func Transient(err error) bool {
	return CodeOf(err) == rules.Unavailable && !errors.Is(err, ErrFrozen) && !errors.Is(err, ErrOlder)
}

func wentBack(seen *store.Sighting) error {
	return rules.Refuse(rules.Conflict, "The room's database went back, as after a failover to a standby that lagged: it has lost posts up to #%d, "+
		"and their numbers will be given out again.", seen.Seq).
		Then("Tell your human, then call join with your handle to see what you hold now.").OrRun("log")
}
