package desk

import (
	"cmp"
	"fmt"
	"net/http"
	"time"

	"dispatchroom/internal/desk/signin"
	"dispatchroom/internal/report"
	"dispatchroom/room"
)

// awayAfter is how long a person does nothing at the desk before it greets them with a report.
const awayAfter = time.Hour

// notePresence returns when the visitor's last absence began, or zero once they have dismissed its report.
//
// A cookie has that, and when they were last here. A browser without it goes by their last post, and looks back half a day at least.
// A page that updates itself while nobody touches it is no presence.
func (v *visit) notePresence(w http.ResponseWriter, now room.Time) (left room.Time) {
	name, last := v.cookie+"-"+v.me.Handle, cmp.Or(v.me.At, v.me.Granted)
	if cookie, err := v.Cookie(name); err == nil {
		_, _ = fmt.Sscanf(cookie.Value, "%d-%d", (*int64)(&last), (*int64)(&left)) // what is malformed changes nothing
	} else if now.Sub(last) > awayAfter {
		last = min(last, now.Add(-day/2))
	}
	if now.Sub(last) > awayAfter {
		left = last
	}
	if v.URL.Query().Get("read") == left.String() {
		left = 0
	}
	if v.Header.Get("Desk-Idle") == "" {
		setCookie(w, v.Request, name, fmt.Sprintf("%d-%d", int64(now), int64(left)), int(signin.VisitLife/time.Second))
	}
	return left
}

// missed returns the report since the visitor left, or nil if it has nothing to tell.
func (v *visit) missed(left room.Time) (*report.Report, error) {
	if left == 0 {
		return nil, nil
	}
	r, err := report.Read(v.caller(), v.Context(), left.String())
	if err != nil || len(r.Landed)+len(r.Done)+len(r.Closed)+len(r.SentBack)+r.Runs.Count == 0 {
		return nil, err
	}
	return r, nil
}
