package desk

import (
	"cmp"
	"strconv"
	"strings"

	"dispatchroom/internal/desk/transcript"
	"dispatchroom/internal/run/logs"
	"dispatchroom/internal/text"
	"dispatchroom/room"
	"dispatchroom/room/rules"
)

// stretch is how much of a log one page reads.
const stretch = 64 << 10

// logOf takes a need's number, so no request names a file.
func (v *visit) logOf(need int64) logs.Log { return logs.Of(v.room.Home(), v.roomID, need) }

// mayReadLog reports whether the visitor is the owner, or ran the need's last agent. A log may have their credentials in it.
func (v *visit) mayReadLog(n *room.Need) bool {
	if v.me.Handle == room.Owner {
		return true
	}
	seat, err := v.room.Profile(v.Context(), cmp.Or(n.Reviewer, n.Holder, n.Prior.Seat))
	return err == nil && seat.Managed && v.me.Governs(seat.Seat)
}

// lastLines returns the end of a log, for a glance. One that cannot be read says why on its own page.
func lastLines(log logs.Log) string {
	const lines, width = 4, 160
	size, _ := log.Size()
	end, _, _ := transcript.Lines(log, max(0, size-stretch), stretch)
	var all []string
	for line := range strings.Lines(transcript.Readable(end)) {
		if line = text.Short(line, width); line != "" {
			all = append(all, line)
		}
	}
	return strings.Join(all[max(0, len(all)-lines):], "\n")
}

// logPage shows a stretch of a need's log: from an offset, or else its end as that grows.
func logPage(v *visit, p *page) error {
	w, err := v.need()
	if err != nil {
		return err
	}
	if !v.mayReadLog(w.Need) {
		return rules.Refuse(rules.Forbidden, "An agent's log is for whoever ran it, and for the owner.").Then("Its thread is for all.")
	}
	log, pages, raw := v.logOf(w.Need.N), pager{BackLabel: "Earlier", OnLabel: "Later"}, v.URL.Query().Has("raw")
	size, sizeErr := log.Size()
	// The end is shown from a round offset, so that the text does not slide up under its reader with each line.
	last := max(0, size/stretch-1) * stretch
	from, length := last, 2*stretch
	if asked, bad := strconv.ParseInt(v.URL.Query().Get("from"), 10, 64); bad == nil && asked >= 0 && asked < last {
		from, length, pages.On = asked, stretch, v.here("from", "")
		if from+stretch < last {
			pages.On = v.here("from", strconv.FormatInt(from+stretch, 10))
		}
	}
	lines, dropped, err := transcript.Lines(log, from, length)
	if err = cmp.Or(sizeErr, err); err != nil {
		return rules.Refuse(rules.Unavailable, "The log cannot be read: %v.", err).Then("Try again once that is mended.")
	}
	if from > 0 && !dropped {
		pages.Back = v.here("from", strconv.FormatInt(max(0, from-stretch), 10))
	}
	shown := transcript.Readable
	if raw {
		shown = transcript.Plain
	}
	p.Poll = from == last && w.Need.Live()
	p.Title, p.Tab, p.template, p.Data = "The log of "+rules.Number(w.Need.N), "team", "log", struct {
		Work   *room.Work
		Exists bool
		Text   string
		Views  []choice
		Pager  pager
	}{w, size > 0, shown(lines), []choice{{Label: "In short", Link: v.here("raw", ""), Current: !raw}, {Label: "As printed", Link: v.here("raw", "1"), Current: raw}}, pages}
	return nil
}
