package desk

import (
	"cmp"
	"slices"

	"dispatchroom/internal/desk/views"
	"dispatchroom/internal/report"
	"dispatchroom/room"
)

// An agent is a seat with what it is on.
type agent struct {
	room.Member
	On  []*room.Need
	Log string // the end of the first one's
}

func teamPage(v *visit, p *page) error {
	members, err := v.room.Members(v.Context(), room.MembersRequest{Limit: pageSize})
	if err != nil {
		return err
	}
	on, err := views.NeedsInHand(v.Context(), v.room, members)
	if err != nil {
		return err
	}
	var agents []agent
	for _, m := range members {
		a := agent{Member: m, On: on[m.Handle]}
		if len(a.On) > 0 && m.Managed && v.me.Governs(m.Seat) {
			a.Log, p.Poll = lastLines(v.logOf(a.On[0].N)), true
		}
		if m.Agent() {
			agents = append(agents, a)
		}
	}
	// The status table's order changes with each post, and these are to be watched.
	slices.SortFunc(agents, func(a, b agent) int { return cmp.Compare(a.Joined, b.Joined) })
	since := cmp.Or(v.URL.Query().Get("since"), report.DefaultSince)
	r, err := report.Read(v.caller(), v.Context(), since)
	var spans []choice
	for _, span := range []string{"1h", "12h", "24h", "7d", "30d"} {
		spans = append(spans, choice{Label: span, Link: "/team?since=" + span + "#report", Current: span == since})
	}
	p.Title, p.Tab, p.template, p.Data = "Team", "team", "team", struct {
		Agents     []agent
		MoreAgents bool
		Spans      []choice
		Report     *report.Report
	}{agents, len(members) == pageSize, spans, r}
	return err
}
