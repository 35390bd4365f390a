package desk

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"dispatchroom/room"
	"dispatchroom/room/rules"
	"dispatchroom/store"
)

// A filter is a menu of links that each narrow a page to one value of a parameter.
type filter struct {
	Label   string
	Chosen  string // the label of the present value, if there is one
	Any     string // the link that takes it away
	Choices []choice
}

func (v *visit) filter(label, name string, choices []choice) filter {
	present := strings.TrimSpace(v.URL.Query().Get(name))
	f := filter{Label: label, Chosen: present, Any: v.here(name, ""), Choices: choices}
	for i := range choices {
		c := &choices[i]
		c.Link, c.Label, c.Current = v.here(name, c.Value), cmp.Or(c.Label, c.Value), strings.EqualFold(c.Value, present)
		if c.Current {
			f.Chosen = c.Label
		}
	}
	return f
}

func counted(facets []store.Facet) (all []choice) {
	for _, f := range facets {
		all = append(all, choice{Value: f.Value, Count: f.Count})
	}
	return all
}

// A row is a need in a list, and how far down a tree it stands.
type row struct {
	*room.Need
	Depth int
}

func needsPage(v *visit, p *page) error {
	const deepest = 6 // that the stylesheet indents
	query := v.URL.Query()
	req := room.LedgerRequest{
		State: query.Get("state"), Tag: query.Get("tag"), Plan: query.Get("plan"), Parent: room.Ref(query.Get("parent")), Holder: query.Get("holder"),
		Sort: query.Get("sort"), Tree: query.Get("view") == "tree", Facets: true, Page: v.number("page") + 1, PageSize: pageSize,
	}
	if priority, err := strconv.Atoi(query.Get("priority")); err == nil {
		req.Priority = &priority
	}
	l, err := v.room.Ledger(v.Context(), req)
	if err != nil {
		return err
	}
	rows := make([]row, len(l.Needs))
	for i, n := range l.Needs {
		if rows[i].Need = n; req.Tree {
			rows[i].Depth = min(l.Depths[i], deepest)
		}
	}
	priorities := counted(l.Facets.Priorities)
	for i := range priorities {
		priorities[i].Label = "P" + priorities[i].Value
	}
	filters := []filter{
		v.filter("Priority", "priority", priorities), v.filter("Tag", "tag", counted(l.Facets.Tags)), v.filter("Plan", "plan", counted(l.Facets.Plans)),
		v.filter("Part of", "parent", nil), v.filter("Holder", "holder", nil),
	}
	if !req.Tree {
		filters = append(filters, v.filter("Order", "sort", []choice{
			{Label: "by priority", Value: "priority"}, {Label: "newest first", Value: "created"}, {Label: "oldest first", Value: "number"}, {Label: "last touched", Value: "updated"},
		}))
	}
	scope := url.Values{}
	for _, name := range []string{"tag", "plan", "parent"} {
		if query.Get(name) != "" {
			scope.Set(name, query.Get(name))
		}
	}
	p.Title, p.Tab, p.template, p.Data = "Needs", "needs", "needs", struct {
		Rows           []row
		States, Views  []choice
		Filters        []filter
		Changes        []change
		Pager          pager
		Tree, Narrowed bool
	}{
		rows, v.states(l), []choice{
			{Label: "List", Link: v.here("view", ""), Current: !req.Tree}, {Label: "Tree", Link: v.here("view", "tree"), Current: req.Tree},
			{Label: "Graph", Link: "/graph?" + scope.Encode()},
		},
		filters, changesOfSeveral, v.pages(l.More, "Previous", "Next"), req.Tree, p.Tally().Total() > 0,
	}
	return nil
}

// states lists those that any need of a ledger is in, with their counts.
func (v *visit) states(l *room.Ledger) []choice {
	t := l.Tally
	all := []choice{{Label: "live", Count: t.Live()}, {Value: "ready", Count: t.Ready}}
	for _, state := range rules.States {
		if state == rules.Done {
			all = append(all, choice{Value: "landing", Count: t.Landing}, choice{Value: "stuck", Count: t.Stuck},
				choice{Value: "deferred", Count: t.Deferred}, choice{Value: "aging", Count: l.Facets.Aging})
		}
		all = append(all, choice{Label: spaced(string(state)), Value: string(state), Count: t.Of(state)})
	}
	all = v.filter("", "state", append(all, choice{Value: "all", Count: t.Total()})).Choices
	return slices.DeleteFunc(all, func(c choice) bool { return c.Count == 0 && !c.Current })
}
