package desk

import (
	"io"
	"net/http"
	"time"

	"dispatchroom/internal/desk/signin"
	"dispatchroom/internal/desk/views"
)

const (
	lookEvery = time.Second            // drafts, returns and sign-outs are no entries, so nothing signals them
	eventGap  = 250 * time.Millisecond // a burst of posts makes one event
	keepAlive = 15 * time.Second       // proxies close a silent stream
)

// events streams the room's mark, at once and then whenever it changes. It
// carries nothing else, and ends when the visit does.
func events(w http.ResponseWriter, v *visit) error {
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("X-Accel-Buffering", "no")
	control := http.NewResponseController(w)
	var last string
	var sent time.Time
	for v.Method == http.MethodGet {
		mark, err := views.Pulse(v.Context(), v.room, last, lookEvery)
		if err == nil {
			_, err = signin.Visitor(v.Context(), v.room, v.secret)
		}
		if err != nil {
			break // the browser's next fetch is told why
		}
		if mark == last && time.Since(sent) < keepAlive {
			continue
		}
		last, sent = mark, time.Now()
		if _, err := io.WriteString(w, "data: "+mark+"\n\n"); err != nil || control.Flush() != nil {
			break
		}
		select {
		case <-time.After(eventGap):
		case <-v.Context().Done():
		}
	}
	return nil
}
