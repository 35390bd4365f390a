// Package doctor finds what is wrong with a set-up and says how to mend it. It mends nothing
// itself, and makes no room.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"

	"dispatchroom/room"
	"dispatchroom/room/rules"
)

// A Level says how bad a finding is.
type Level string

// The levels. Only Fail means that agents cannot work.
const (
	OK   Level = "ok"
	Warn Level = "warn"
	Fail Level = "fail"
)

// A Finding is the result of one check. All but OK say how to mend it.
type Finding struct {
	Level   Level  `json:"level"`
	Subject string `json:"subject"`
	Text    string `json:"text"`
	Mend    string `json:"mend,omitempty"`
}

// A Patient is the set-up to examine.
type Patient struct {
	Version string // of the running program
	Home    string
	Project string // empty outside any project
	// Options name the room that a command run here would use.
	Options room.Options
	// Open opens a room without migrating it.
	Open func(room.Options) (*room.Room, error)
	// Reach stands in for Open where the room is on a server, and says what answered.
	Reach func(context.Context) (string, error)
	// CheckArgs says why this program would not run as a server with these arguments.
	CheckArgs func(args []string) error
}

type exam struct {
	Patient
	ctx      context.Context
	findings []Finding
	roomName string // empty if there is none yet
}

// Examine checks the home folder, the room and its seats, and each host that is set up.
func Examine(ctx context.Context, p Patient) []Finding {
	e := &exam{Patient: p, ctx: ctx}
	e.home()
	e.room()
	e.hosts()
	return e.findings
}

// Failed reports whether any finding keeps agents from working.
func Failed(findings []Finding) bool {
	return slices.ContainsFunc(findings, func(f Finding) bool { return f.Level == Fail })
}

func (e *exam) find(level Level, subject, text, mend string) {
	e.findings = append(e.findings, Finding{level, subject, text, mend})
}

// refused reports an error with the next step that the room names for a person.
func (e *exam) refused(level Level, subject string, err error, mend string) {
	if refusal, ok := errors.AsType[*room.Error](err); ok {
		e.find(level, subject, refusal.Cause, strings.TrimSpace(strings.TrimPrefix(refusal.ForPerson(), refusal.Cause)))
		return
	}
	e.find(level, subject, err.Error(), mend)
}

func (e *exam) home() {
	const subject, elsewhere = "home", "Make it a folder that you can write to, or choose another with --home."
	info, err := os.Stat(e.Home)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		above := filepath.Dir(e.Home)
		for _, err := os.Stat(above); errors.Is(err, fs.ErrNotExist) && above != filepath.Dir(above); _, err = os.Stat(above) {
			above = filepath.Dir(above)
		}
		if err := tryWriting(above); err != nil {
			e.find(Fail, subject, fmt.Sprintf("%s cannot be made: %v", e.Home, err), elsewhere)
			return
		}
		e.find(OK, subject, e.Home+" will be made on first use", "")
		return
	case err == nil:
		err = tryWriting(e.Home)
	}
	switch {
	case err != nil:
		e.find(Fail, subject, fmt.Sprintf("%s cannot be written: %v", e.Home, err), elsewhere)
	case runtime.GOOS != "windows" && info.Mode().Perm()&0o077 != 0:
		e.find(Warn, subject, e.Home+" holds the keys, and other accounts may look into it", "Run `chmod 700 "+shellescape.Quote(e.Home)+"`.")
	default:
		e.find(OK, subject, e.Home, "")
	}
}

// tryWriting writes a little into dir, which also shows a full disk.
func tryWriting(dir string) error {
	f, err := os.CreateTemp(dir, ".dispatch-doctor-")
	if err == nil {
		_, err = f.Write(make([]byte, 64<<10))
		err = errors.Join(err, f.Close(), os.Remove(f.Name()))
	}
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		return cause.Err
	}
	return err
}

func (e *exam) room() {
	const subject, check = "room", "Check --room and DISPATCH_ROOM."
	if e.Reach != nil {
		if answer, err := e.Reach(e.ctx); err != nil {
			e.refused(Fail, subject, err, check)
		} else {
			e.find(OK, subject, answer, "")
		}
		return
	}
	r, err := e.Open(e.Options)
	if err != nil {
		e.refused(Fail, subject, err, check)
		return
	}
	defer r.Close() //nolint:errcheck // nothing was written
	info, err := r.Info(e.ctx)
	e.roomName = r.Name()
	switch {
	case errors.Is(err, room.ErrNoRoom):
		e.find(OK, subject, "none yet; the first agent to join makes it", "")
		return
	case err != nil:
		e.refused(Fail, subject, err, check)
		return
	}
	if err := r.Probe(e.ctx); err != nil {
		e.refused(Fail, subject, err, check)
	} else {
		e.find(OK, subject, fmt.Sprintf("%s takes posts, and has %d", info.Name, info.Posts), "")
	}
	if info.Paused {
		e.find(Warn, subject, "the whole room is paused, so no agent can claim or finish work", "Run `dispatch rule back_to_work --all`.")
	}
	roster, err := r.Roster(e.ctx)
	if err != nil {
		e.refused(Fail, subject, err, "Run `dispatch verify`.")
		return
	}
	if ahead := time.Until(time.UnixMilli(int64(info.LastPost))); ahead > time.Minute {
		e.find(Warn, "clock", fmt.Sprintf("the last post is dated %s ahead of this machine's clock", ahead.Round(time.Minute)), "Set the clock: seats' end dates depend on it.")
	}
	e.seats(roster)
}

// seats names the seats that were meant to last and have reached their end date, or soon will.
func (e *exam) seats(roster *room.Roster) {
	var ending []string
	for _, seat := range roster.Seats {
		lasting := seat.Way == rules.WayLaunch && seat.Ended != rules.EndedByRevocation
		if lasting && roster.Now >= seat.Closing() {
			ending = append(ending, seat.Handle)
		}
	}
	if ending != nil {
		e.find(Warn, "seats", "at or near their end date: "+strings.Join(ending, ", "), "Run `dispatch extend NAME` for each that you still use.")
	}
}
