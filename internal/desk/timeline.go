package desk

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"dispatchroom/internal/desk/views"
	"dispatchroom/internal/text"
	"dispatchroom/room"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

// A chart is a timeline laid out: across in percent, so that it fits any width, and down in pixels.
type chart struct {
	*views.Timeline
	Spans  []choice
	Ticks  []tick
	Days   bool // the ticks need their dates
	Tracks []track
}

// A tick is a round time. The script shows it in the reader's zone.
type tick struct {
	X  string
	At room.Time
}

// A track is one holder's row. Needs that it held at once lie in lanes of their own.
type track struct {
	Holder string
	Height int
	Bars   []bar
}

type bar struct {
	views.Stint
	X, Width string
	Y        int
	Length   string
	Labelled bool
}

const (
	laneHeight = 28
	trackPad   = 6
	day        = 24 * time.Hour
)

func timelinePage(v *visit, p *page) error {
	chosen := cmp.Or(v.URL.Query().Get("span"), "24h")
	span, err := rules.ParseSpan(chosen)
	if err != nil {
		return err
	}
	tl, err := views.ReadTimeline(v.Context(), v.room, time.Duration(span))
	if err != nil {
		return err
	}
	c := layOutTimeline(tl)
	for _, s := range []string{"1h", "8h", "24h", "7d", "30d"} {
		c.Spans = append(c.Spans, choice{Label: s, Link: "/timeline?span=" + s, Current: s == chosen})
	}
	p.Title, p.Tab, p.template, p.Data = "Timeline", "timeline", "timeline", c
	return nil
}

func layOutTimeline(tl *views.Timeline) chart {
	c := chart{Timeline: tl}
	// The axis starts with the first stint, so that a young room is not squeezed into a corner.
	whole := 5 * time.Minute
	for _, s := range tl.Stints {
		whole = max(whole, tl.Now.Sub(s.From))
	}
	share := func(d time.Duration) float64 { return 100 * float64(d) / float64(whole) }
	percent := func(f float64) string { return strconv.FormatFloat(f, 'f', 2, 64) + "%" }
	step := tickStep(whole)
	c.Days = whole > day
	for at := record.TimeOf(tl.Now.Time().Truncate(step)); share(tl.Now.Sub(at)) < 95; at = at.Add(-step) {
		if back := share(tl.Now.Sub(at)); back > 7 { // clear of the word "now"
			c.Ticks = append(c.Ticks, tick{percent(100 - back), at})
		}
	}
	var lanes []views.Stint // the last stint in each lane of the track
	for _, s := range tl.Stints {
		if len(c.Tracks) == 0 || c.Tracks[len(c.Tracks)-1].Holder != s.Holder {
			c.Tracks, lanes = append(c.Tracks, track{Holder: s.Holder}), nil
		}
		free := func(last views.Stint) bool { return last.To != 0 && last.To <= s.From }
		lane := slices.IndexFunc(lanes, func(last views.Stint) bool { return free(last) && last.Need.N == s.Need.N })
		if lane < 0 {
			lane = slices.IndexFunc(lanes, free)
		}
		if lane < 0 {
			lane, lanes = len(lanes), append(lanes, s)
		}
		lanes[lane] = s
		const thinnest = 0.4
		end := cmp.Or(s.To, tl.Now)
		length := end.Sub(s.From)
		t := &c.Tracks[len(c.Tracks)-1]
		t.Height = 2*trackPad + len(lanes)*laneHeight
		t.Bars = append(t.Bars, bar{
			Stint: s, X: percent(min(100-share(tl.Now.Sub(s.From)), 100-thinnest)), Width: percent(max(share(length), thinnest)),
			Y: trackPad + lane*laneHeight + 2, Length: lasted(end.Sub(s.Began)), Labelled: share(length) > 3,
		})
	}
	return c
}

// lasted writes a duration in up to two units, such as 1h 28m.
func lasted(d time.Duration) string {
	unit, next := time.Hour, time.Minute
	if d >= 2*day {
		unit, next = day, time.Hour
	}
	if d < time.Hour || d%unit < next {
		return text.Span(d)
	}
	return text.Span(d) + " " + text.Span(d%unit)
}

// tickStep returns a round duration that divides an axis into at most seven parts.
func tickStep(whole time.Duration) time.Duration {
	for _, step := range []time.Duration{time.Minute, 5 * time.Minute, 10 * time.Minute, 30 * time.Minute, time.Hour, 2 * time.Hour, 4 * time.Hour, 12 * time.Hour} {
		if whole <= 7*step {
			return step
		}
	}
	return (whole/7 + day - 1).Truncate(day)
}
