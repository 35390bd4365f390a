package text

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"dispatchroom/room"
	"dispatchroom/room/rules"
)

// tableLimit is the most that the status table takes of an agent's result.
var tableLimit = Budget{Bytes: 1500, Lines: 22}

// Table renders the status table: a row for each seat, and a count of the rest.
func (v View) Table(now room.Time, t room.Table) string { return v.table(now, t, false) }

// table with roster also gives an agent each seat's roles and custody, for which a person has [View.Roster].
func (v View) table(now room.Time, t room.Table, roster bool) string {
	if len(t.Rows) == 0 {
		return ""
	}
	var rows []string
	left := v.limit(tableLimit.Less(Budget{Bytes: 80, Lines: 2}))
	for _, s := range t.Rows {
		row := v.seatRow(now, t, s, roster)
		if !left.Take(row) {
			break
		}
		rows = append(rows, row)
	}
	more := t.More + len(t.Rows) - len(rows)
	if v.Audience == Person {
		return lines(v.columns("SEAT\tWHEN\tSTATE\tDOING", rows), when(more > 0, Count(more, "more seat")+": `dispatch roster`."))
	}
	return lines("Status table, for your human:", lines(rows...), when(more > 0, "  and "+Count(more, "more seat")+": ledger(state=seats)"))
}

func (v View) seatRow(now room.Time, t room.Table, s *room.Seat, roster bool) string {
	at, marks := "no post yet", join(", ", when(s.Pause != 0, "PAUSED"), when(s.Away, "away"), s.Ended,
		when(slices.Contains(t.Gone, s.Handle), "not connected"), label("holds ", rules.Numbers(s.Holds)), label("reviews ", num(s.Reviews)))
	if s.At != 0 {
		at = age(now, s.At)
	}
	row := "  " + s.Handle
	if about := join("; ", clip(roles(s), 80), s.Custody); roster && about != "" {
		row += " (" + about + ")"
	}
	row += " " + at + label(", ", marks) + label(": ", Line(s.Doing))
	if v.Audience == Person {
		row = s.Handle + "\t" + at + "\t" + marks + "\t" + Line(s.Doing)
	}
	return row
}

// columns aligns rows of tab-separated cells under a heading, cut to the
// terminal's width. A column that is empty in every row is left out.
func (v View) columns(heading string, rows []string) string {
	used := make([]bool, strings.Count(heading, "\t")+1)
	for _, row := range rows {
		for i, cell := range strings.Split(row, "\t") {
			used[i] = used[i] || cell != ""
		}
	}
	var b strings.Builder
	w := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	for _, row := range append([]string{heading}, rows...) {
		var cells []string
		for i, cell := range strings.Split(row, "\t") {
			if used[i] {
				cells = append(cells, cell)
			}
		}
		_, _ = fmt.Fprintln(w, strings.Join(cells, "\t")) // a strings.Builder cannot fail
	}
	_ = w.Flush()
	out := make([]string, 0, len(rows)+1)
	for line := range strings.Lines(b.String()) {
		line = strings.TrimRight(line, " \n")
		if chars := []rune(line); v.Width > 0 && len(chars) > v.Width {
			line = string(chars[:v.Width-1]) + "…"
		}
		out = append(out, line)
	}
	return lines(out...)
}

// Tally counts a room's needs by state, in one phrase.
func Tally(t room.Tally) string {
	open := counted(t.Open, "open") + when(t.Open > 0, " ("+join(", ", fmt.Sprint(t.Ready, " ready"), counted(t.Stuck, "stuck"), counted(t.Deferred, "deferred"))+")")
	all := join(", ", open, counted(t.Claimed, "claimed"), counted(t.Blocked, "blocked"), counted(t.Paused, "paused"),
		counted(t.InReview-t.Landing, "in review"), counted(t.Landing, "landing"), counted(t.Done, "done"), counted(t.Closed, "closed"))
	if all == "" {
		return "no needs yet"
	}
	return all
}

// Ledger renders a page of needs, as req asked for it, and the overview's status table.
func (v View) Ledger(l *room.Ledger, req room.LedgerRequest) string {
	filter := filters(req)
	narrowed := filters(room.LedgerRequest{State: req.State}) != filter
	tally := Tally(l.Tally)
	if narrowed && l.Tally.Total() == 0 {
		tally = "none"
	}
	head := "Room " + token(l.Room, 100) + when(narrowed, ", matching") + ": " + when(l.Partial, "at least ") + tally + when(l.Aging > 0, "; "+atLeast(l.Aging)+" aging") + "." +
		when(l.Page > 1, fmt.Sprintf(" Page %d.", l.Page))
	var paused string
	if n := len(l.Paused); n > 0 && v.Audience == Agent { // a person has them under [View.Waiting]
		paused = "Waiting for a ruling: " + strings.Join(l.Paused[:min(n, 5)], ", ") + when(n > 5, fmt.Sprint(" and ", n-5, " more")) + "."
	}
	head = lines(head, when(l.RoomPause, "The whole room is paused until a person lifts it."), paused,
		when(v.Audience == Agent, sentence("", landingIdle(l.Landing))))

	seats := strings.EqualFold(strings.TrimSpace(req.State), room.StateSeats)
	var next string
	switch page := max(l.Page, 1) + 1; {
	case l.More:
		next = "More: " + v.say("ledger("+join(", ", filter, fmt.Sprint("page=", page))+").", fmt.Sprintf("add --page %d.", page))
	case len(l.Needs) > 0 || seats && len(l.Table.Rows) > 0:
	case seats:
		next = "There are no more seats."
	case filter != "" || l.Page > 1:
		next = "No need matches."
	default:
		next = "Post one with " + v.say("need(title), or many with plan.", "`dispatch need TITLE`, or many with `dispatch plan FILE`.")
	}
	table := v.table(l.Now, l.Table, true)
	if v.Audience == Person {
		return v.frame(l.Notices, join("\n\n", head, lines(v.NeedColumns(l), next), table))
	}
	blocks := make([]block, len(l.Needs))
	for i, n := range l.Needs {
		blocks[i].head = clip(v.needLine(l.Now, n, l.Settings.Aging), 2*titleBytes)
	}
	for _, d := range l.Drafts[:min(len(l.Drafts), draftsShown)] {
		blocks = append(blocks, heldDraft(d))
	}
	if len(l.Drafts) > draftsShown {
		blocks = append(blocks, block{head: Count(len(l.Drafts)-draftsShown, "more draft") + ": each shows on its need."})
	}
	if seats {
		table = ""
		for _, s := range l.Table.Rows {
			blocks = append(blocks, block{head: v.seatRow(l.Now, l.Table, s, true)})
		}
	}
	return v.frame(l.Notices, head, share(bodyLimit.Less(Size(lines(head, next, table))), blocks), next, table)
}

// draftsShown is how many held drafts an agent's overview lists.
const draftsShown = 5

// filters writes a request's as the arguments that ask for its next page.
func filters(req room.LedgerRequest) string {
	tags := argument("tag", req.Tag)
	if req.Tags != nil && len(*req.Tags) > 0 {
		tags = argument("tag", join(",", req.Tag, strings.Join(*req.Tags, ",")))
	}
	var priority string
	if req.Priority != nil {
		priority = strconv.Itoa(*req.Priority)
	}
	return join(", ", argument("query", req.Query), argument("state", req.State), argument("holder", req.Holder), tags,
		argument("priority", priority), argument("parent", string(req.Parent)), argument("since", req.Since))
}

func argument(name, value string) string { return label(name+"=", token(value, 200)) }

// maxIndent is the deepest level of a tree that is set off from the one above.
const maxIndent = 12

// NeedColumns renders a ledger's needs as a table for a person.
func (v View) NeedColumns(l *room.Ledger) string {
	if len(l.Needs) == 0 {
		return ""
	}
	titleWidth := rules.MaxTitle
	if v.Width > 0 {
		titleWidth = max(30, v.Width*2/5)
	}
	rows := make([]string, len(l.Needs))
	for i, n := range l.Needs {
		plain := *n
		plain.Priority = rules.DefaultPriority // it has a column
		var indent string
		if l.Depths != nil {
			indent, plain.Parent = strings.Repeat("  ", min(l.Depths[i], maxIndent)), 0
		}
		notes := facts(l.Now, &plain, l.Settings.Aging)
		rows[i] = strings.Join([]string{num(n.N), state(n), strconv.Itoa(n.Priority), Line(n.HolderName()), indent + Short(title(n), titleWidth), notes}, "\t")
	}
	return v.columns("NEED\tSTATE\tP\tHOLDER\tTITLE\tNOTES", rows)
}

// Roster renders every seat as a table for a person.
func (v View) Roster(r *room.Roster) string {
	rows := make([]string, len(r.Seats))
	for i, m := range r.Seats {
		standing := join(", ", m.Ended, when(m.Paused, "PAUSED"), when(m.Away, "away"), when(m.Open, "connected"), label("holds ", rules.Numbers(m.Holds)),
			label("reviews ", num(m.Reviews)))
		rows[i] = strings.Join([]string{
			m.Handle, roles(m.Seat), join(" ", m.Custody, label("of ", m.Parent)), when(m.Steward != rules.Owner, m.Steward), ends(r.Now, m.Seat),
			when(!m.Person(), join(", ", m.Dials.Autonomy, m.Dials.Cadence)), standing, when(m.At != 0, age(r.Now, m.At)), Line(m.Doing),
		}, "\t")
	}
	return v.frame(r.Notices, v.columns("SEAT\tROLES\tCUSTODY\tSTEWARD\tENDS\tDIALS\tSTATE\tWHEN\tDOING", rows))
}

func roles(s *room.Seat) string {
	return join(", ", when(s.Chair && !slices.Contains(s.Roles, "chair"), "chair"), when(s.Reviewer, "may review"), strings.Join(s.Roles, ", "))
}

func ends(now room.Time, s *room.Seat) string {
	switch {
	case s.Ends == 0:
		return "never"
	case s.Ends <= now:
		return age(now, s.Ends)
	}
	left := s.Ends.Sub(now)
	return "in " + Span(left+left/1000) // so that a fresh grant of 7 days does not read 6d
}

// Found renders a search's hits for a person.
func Found(found *room.Found) string {
	if len(found.Hits) == 0 {
		return "No post matches."
	}
	var out []string
	for _, hit := range found.Hits {
		p := hit.Post
		head := fmt.Sprintf("#%d %s %s", p.Seq, p.At.Time().Local().Format("2006-01-02 15:04"), Line(p.Byline()))
		if n := hit.Need; n != nil {
			about := fmt.Sprintf("on #%d", n.N)
			if n.N == p.Seq {
				about = "need"
			}
			head += fmt.Sprintf(", %s (%s): %s", about, n.State, Short(n.Title, 80))
		}
		out = append(out, head)
		if p.Struck {
			out = append(out, fmt.Sprintf("It was struck, and its words are still in the record. `dispatch redact %d` erases them.", p.Seq))
		} else if hit.Need == nil || hit.Excerpt != hit.Need.Title {
			out = append(out, Quote(hit.Excerpt))
		}
	}
	if found.More {
		out = append(out, fmt.Sprintf("More: add --before %d.", found.Hits[len(found.Hits)-1].Post.Seq))
	}
	return lines(out...)
}
