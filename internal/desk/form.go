package desk

import (
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"
	"unicode"

	"dispatchroom/internal/desk/seen"
	"dispatchroom/internal/desk/views"
	"dispatchroom/internal/desk/wording"
	"dispatchroom/internal/engine"
	"dispatchroom/internal/serve"
	"dispatchroom/internal/session"
	"dispatchroom/room"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

// field returns a form's text as it was typed. Browsers send each line end as CRLF.
func (v *visit) field(name string) string {
	return strings.ReplaceAll(v.PostForm.Get(name), "\r\n", "\n")
}

func (v *visit) checked(name string) bool { return v.field(name) != "" }

func (v *visit) ref(name string) room.Ref { return room.Ref(strings.TrimSpace(v.field(name))) }

// phrases returns a list whose items may have spaces.
func (v *visit) phrases(name string) []string {
	return strings.FieldsFunc(v.field(name), func(r rune) bool { return r == ',' || r == '\n' })
}

// refs returns the needs that a field lists, or that the boxes of its name stand for.
func (v *visit) refs(name string) (all []room.Ref) {
	for word := range strings.FieldsFuncSeq(strings.Join(v.PostForm[name], " "), func(r rune) bool { return r == ',' || unicode.IsSpace(r) }) {
		all = append(all, room.Ref(word))
	}
	return all
}

// zone returns the browser's. The script sends the minutes by which that is behind UTC; without it the page says UTC.
func (v *visit) zone() *time.Location {
	behind, _ := strconv.ParseInt(v.field("zone"), 10, 16)
	return time.FixedZone("", -60*int(behind))
}

// A condition refuses a form's call, in the transaction that would write it.
type condition func(*engine.Tx) error

// caller acts as the visitor, as long as all that their form is about is as they saw it, and some more conditions hold.
func (v *visit) caller(conditions ...condition) *room.Caller {
	var versions []seen.Version
	for _, name := range append([]room.Ref{""}, v.refs("need")...) { // a list has one for each row, and only those that are ticked count
		for _, version := range v.PostForm["seen"+string(name)] {
			versions = append(versions, seen.Version(version))
		}
	}
	e := (*engine.Engine)(v.room)
	client := session.LocalClient(e, record.ViaWeb)
	client.Require = func(t *engine.Tx) error {
		err := seen.Check(t, v.me.Handle, versions)
		for _, holds := range conditions {
			if err == nil {
				err = holds(t)
			}
		}
		return err
	}
	return (*room.Caller)(session.As(e, v.me.Handle, record.ViaWeb, client))
}

// strandsNone is the condition that no other need waits for some that are to be invalidated.
func strandsNone(refs []room.Ref, children bool) condition {
	return func(t *engine.Tx) error {
		var closing []int64
		for _, ref := range refs {
			n, err := t.ResolveNeed(string(ref))
			if err != nil {
				return err
			}
			closing = append(closing, n.N)
		}
		if waiters := views.Waiters(t, closing, children); len(waiters) > 0 {
			return rules.Refuse(rules.Conflict, "That would leave %s stuck, waiting for work that will not be done.", rules.Numbers(waiters)).
				Then("Tick the box to close all the same.")
		}
		return nil
	}
}

// A refusal tells a person why their request was not carried out.
type refusal struct {
	Why     string   `json:"error"`
	Stale   bool     `json:"stale,omitzero"` // what the form is about has changed
	Changes []string `json:"changes,omitempty"`
	Typed   []string `json:"-"` // for a browser without the script, which has left the form
}

func refusalOf(err error) refusal {
	if changed, ok := errors.AsType[*seen.Changed](err); ok {
		r := refusal{Stale: true, Why: changed.Things[0] + " has changed since you saw it, so nothing was sent."}
		if len(changed.Things) > 1 {
			r.Why = "These have changed since you saw them, so nothing was sent: " + strings.Join(changed.Things, ", ") + "."
		}
		for _, e := range changed.Entries {
			r.Changes = append(r.Changes, wording.Change(e))
		}
		return r
	}
	if refused, ok := errors.AsType[*room.Error](err); ok {
		return refusal{Why: wording.Refusal(refused)}
	}
	return refusal{Why: "The desk failed at this. The server's log has the cause."}
}

// The fields in which a person writes at some length.
var written = []string{"title", "text", "detail", "reason", "plan", "where"}

// refuse tells a signed-in person why not: as JSON for the script to put into their form, or else as a page.
func (d *desk) refuse(w http.ResponseWriter, v *visit, err error) {
	status, r := http.StatusInternalServerError, refusalOf(err)
	if _, refused := errors.AsType[*room.Error](err); refused {
		status = serve.Status(err)
	}
	if status == http.StatusUnauthorized {
		status = http.StatusConflict // it is the seat acted on that has ended: the visitor's was checked at the door
	} else if status >= http.StatusInternalServerError {
		d.Log.Error("the desk failed", "route", v.Pattern, "error", err)
	}
	if v.Method == http.MethodGet || !v.scripted() {
		for _, name := range written {
			if v.checked(name) {
				r.Typed = append(r.Typed, v.field(name))
			}
		}
		p := v.page()
		p.Title, p.template, p.Data = "That did not work", "refusal", r
		if p.render(w, status) == nil {
			return
		}
	}
	serve.JSON(w, status, r)
}

// scripted reports whether the desk's script sent the request, rather than the browser for a form.
func (v *visit) scripted() bool { return v.Header.Get("Accept") == "application/json" }
