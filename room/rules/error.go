package rules

import "fmt"

// A Code is the kind of a refusal. Each front translates it once.
type Code string

// The codes.
const (
	Invalid     Code = "invalid"     // the request is malformed or past a limit
	NotFound    Code = "not_found"   // no such room, need, post or seat
	Forbidden   Code = "forbidden"   // this caller may never do that
	Conflict    Code = "conflict"    // the room's present state stands in the way
	Unseated    Code = "unseated"    // the caller has no seat, or no longer
	Pending     Code = "pending"     // a person has been asked and has not yet approved
	Unavailable Code = "unavailable" // the room cannot be reached or written
	Internal    Code = "internal"    // the program has a fault
)

// An Error is a refusal. Nothing was written.
type Error struct {
	Code  Code   `json:"code"`
	Cause string `json:"cause"`
	Next  string `json:"next"`         // the next step, for an agent
	Run   string `json:"run,omitzero"` // the next step for a person, where it differs
}

func (e *Error) Error() string { return e.Cause + " " + e.Next }

// ForPerson words the refusal for someone at a terminal or the desk.
func (e *Error) ForPerson() string {
	if e.Run == "" {
		return e.Error()
	}
	return e.Cause + " " + e.Run
}

// A Reason is a refusal that still lacks its next step. It is no error, so a
// refusal without one does not compile.
type Reason struct {
	code  Code
	cause string
}

// Refuse starts a refusal with its cause.
func Refuse(code Code, format string, args ...any) Reason {
	return Reason{code, fmt.Sprintf(format, args...)}
}

// Then completes the refusal with the next step.
func (r Reason) Then(format string, args ...any) *Error {
	return &Error{Code: r.code, Cause: r.cause, Next: fmt.Sprintf(format, args...)}
}

// AskHuman completes a refusal that only a person's command can mend.
func (r Reason) AskHuman(format string, args ...any) *Error {
	command := fmt.Sprintf(format, args...)
	return r.Then("Ask your human to run `dispatch %s`.", command).OrRun("%s", command)
}

// OrRun adds the command that a person would run in place of the next step.
func (e *Error) OrRun(format string, args ...any) *Error {
	e.Run = "Run `dispatch " + fmt.Sprintf(format, args...) + "`."
	return e
}
