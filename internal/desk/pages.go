package desk

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"dispatchroom/internal/desk/views"
	"dispatchroom/room"
	"dispatchroom/room/rules"
)

// How much of each list the front page shows, and how much any other page.
const (
	homeMatters = 6
	homeSeats   = 12
	homeNeeds   = 6
	homePosts   = 30
	pageSize    = 50
)

// number reads a count from the address. Anything else there is zero.
func (v *visit) number(name string) int {
	n, _ := strconv.ParseInt(v.URL.Query().Get(name), 10, 32)
	return int(max(n, 0))
}

// here returns the page's address with one parameter changed, or removed if value is "" or "0".
func (v *visit) here(name, value string) string {
	query := v.URL.Query()
	if query.Set(name, value); value == "" || value == "0" {
		query.Del(name)
	}
	return (&url.URL{Path: v.URL.Path, RawQuery: query.Encode()}).String()
}

// A pager links a page to its neighbours. An empty link is none.
type pager struct{ Back, BackLabel, On, OnLabel string }

// pages is the pager of a list whose pages the address counts from zero.
func (v *visit) pages(more bool, back, on string) pager {
	p, n := pager{BackLabel: back, OnLabel: on}, v.number("page")
	if n > 0 {
		p.Back = v.here("page", strconv.Itoa(n-1))
	}
	if more {
		p.On = v.here("page", strconv.Itoa(n+1))
	}
	return p
}

// pagesBefore is the pager of posts that come newest first. oldest is zero on the last page.
func (v *visit) pagesBefore(oldest int64) pager {
	p := pager{BackLabel: "Newest", OnLabel: "Older"}
	if v.number("before") > 0 {
		p.Back = v.here("before", "")
	}
	if oldest > 1 {
		p.On = v.here("before", strconv.FormatInt(oldest, 10))
	}
	return p
}

type column struct {
	State, Title, Empty string
	Needs               []*room.Need
	Count               int64
}

// More is the number of the column's needs that it does not show.
func (c column) More() int64 { return c.Count - int64(len(c.Needs)) }

func home(v *visit, p *page) error {
	g, err := views.ReadGlance(v.Context(), v.room, homeSeats, homeNeeds)
	if err != nil {
		return err
	}
	posts, err := v.newest(homePosts, 0)
	t, shown := g.Tally, min(len(p.Waiting), homeMatters)
	needs := t.Open + t.Claimed + t.Blocked + t.Paused + t.InReview + t.Done + t.Closed
	p.Tab, p.template, p.Data = "desk", "home", struct {
		*views.Glance
		Matters     []matter
		MoreMatters int
		MoreSeats   int64
		NoAgents    bool
		Needs       int64
		Columns     []column
		Posts       []*room.Post
	}{
		Glance: g, Matters: p.Waiting[:shown], MoreMatters: len(p.Waiting) - shown, MoreSeats: t.Seats - int64(len(g.Seats)),
		NoAgents: len(g.Seats) < homeSeats && !slices.ContainsFunc(g.Seats, func(m room.Member) bool { return !m.Person() }),
		Needs:    needs, Posts: posts,
		Columns: []column{
			{"open", "Open", "Nothing is waiting to be claimed.", g.Open, t.Open},
			{"", "In hand", "Nobody holds a need.", g.Held, t.Claimed + t.Blocked + t.Paused},
			{"in_review", "In review", "Nothing waits for a review.", g.InReview, t.InReview},
			{"done", "Done", "Finished work lands here.", g.Done, t.Done},
		},
	}
	return err
}

func waitingPage(v *visit, p *page) error {
	rest := p.Waiting[min(int64(v.number("page"))*pageSize, int64(len(p.Waiting))):]
	p.Title, p.Tab, p.template, p.Data = "Waiting on you", "desk", "waiting", struct {
		Matters []matter
		Pager   pager
	}{rest[:min(len(rest), pageSize)], v.pages(len(rest) > pageSize, "Previous", "Next")}
	return nil
}

// A choice is one of a row of links that pick a view.
type choice struct {
	Label, Link string
	Count       int64
	Current     bool
}

func needsPage(v *visit, p *page) error {
	query := v.URL.Query()
	req := room.LedgerRequest{State: query.Get("state"), Tag: query.Get("tag"), Page: v.number("page") + 1, PageSize: pageSize}
	l, err := v.room.Ledger(v.Context(), req)
	if err != nil {
		return err
	}
	t := l.Tally
	var states []choice
	add := func(state string, count int64) {
		link := url.Values{"state": {state}}
		if req.Tag != "" {
			link.Set("tag", req.Tag)
			count = 0 // the tally is of all needs
		}
		states = append(states, choice{cmp.Or(spaced(state), "live"), "/needs?" + link.Encode(), count, state == req.State})
	}
	add("", t.Open+t.Claimed+t.Blocked+t.Paused+t.InReview)
	add("ready", t.Ready)
	for _, state := range rules.States {
		add(string(state), t.Of(state))
	}
	add("stuck", t.Stuck)
	add("aging", 0)
	p.Title, p.Tab, p.template, p.Data = "Needs", "needs", "needs", struct {
		*room.Ledger
		Tag    string
		States []choice
		Pager  pager
	}{l, req.Tag, states, v.pages(l.More, "Previous", "Next")}
	return nil
}

func newNeedPage(v *visit, p *page) error {
	p.Title, p.Tab, p.template, p.Data = "Post a need", "needs", "new-need", v.URL.Query().Get("after")
	return nil
}

func threadPage(v *visit, p *page) error {
	skip := min(v.number("page"), 1<<24) * pageSize
	th, err := v.room.Thread(v.Context(), room.ThreadRequest{Need: room.Ref(v.PathValue("need")), Skip: skip, Limit: pageSize})
	if err != nil {
		return err
	}
	seals, err := views.Signatures(v.Context(), v.room, th.Posts)
	data := struct {
		*room.Thread
		Seals   map[int64]views.Signature
		Rulings []ruling
		Asked   []matter
		Pager   pager
	}{Thread: th, Seals: seals, Pager: v.pages(th.Older, "Newer posts", "Older posts")}
	if th.Work == nil {
		p.Title, p.Tab, p.template = "#"+string(room.N(th.Posts[0].Seq)), "stream", "single"
	} else {
		n := th.Work.Need
		p.Title, p.Tab, p.template = "#"+string(room.N(n.N))+" "+n.Title, "needs", "thread"
		data.Rulings = rulingsOn(n.State)
		data.Asked = slices.DeleteFunc(slices.Clone(p.Waiting), func(m matter) bool {
			return !m.Asks() || m.Post == nil || !slices.ContainsFunc(th.Posts, func(shown *room.Post) bool { return shown.Seq == m.Post.Seq })
		})
	}
	p.Data = data
	return err
}

// newest returns, newest first, the last n posts before one, or of all if that is zero.
func (v *visit) newest(n, before int) (posts []*room.Post, err error) {
	req := room.LogRequest{After: int64(-n), Limit: n}
	if before > 0 {
		req.Limit = min(n, before-1)
		req.After = int64(before - 1 - req.Limit)
	}
	// A page of the log ends early at long posts, and this one is wanted up to its newest.
	for req.Limit > 0 {
		more, err := v.room.Log(v.Context(), req)
		if err != nil {
			return nil, err
		}
		if len(more) == 0 {
			break
		}
		posts, req.After, req.Limit = append(posts, more...), more[len(more)-1].Seq, req.Limit-len(more)
	}
	slices.Reverse(posts)
	return posts, nil
}

func streamPage(v *visit, p *page) error {
	posts, err := v.newest(pageSize, v.number("before"))
	if err != nil {
		return err
	}
	var oldest int64
	if len(posts) > 0 {
		oldest = posts[len(posts)-1].Seq
	}
	p.Title, p.Tab, p.template, p.Data = "Stream", "stream", "stream", struct {
		Posts []*room.Post
		Pager pager
	}{posts, v.pagesBefore(oldest)}
	return nil
}

func searchPage(v *visit, p *page) (err error) {
	p.Query = strings.TrimSpace(v.URL.Query().Get("q"))
	data := struct {
		*room.Found
		Named *room.Thread // the post whose number or id was typed
		Pager pager
	}{Found: &room.Found{}}
	if p.Query != "" {
		if data.Found, err = v.room.Search(v.Context(), room.SearchRequest{Query: p.Query, Before: int64(v.number("before"))}); err != nil {
			return err
		}
		data.Named, _ = v.room.Thread(v.Context(), room.ThreadRequest{Need: room.Ref(p.Query), Limit: 1}) // most queries name no post
	}
	var oldest int64
	if data.More {
		oldest = data.Hits[len(data.Hits)-1].Post.Seq
	}
	data.Pager = v.pagesBefore(oldest)
	p.Title, p.template, p.Data = "Search", "search", data
	return nil
}

func seatsPage(v *visit, p *page) error {
	query := v.URL.Query()
	req := room.MembersRequest{Limit: pageSize + 1, Skip: min(v.number("page"), rules.MaxSeats) * pageSize, Ended: query.Has("ended"), After: query.Get("ended")}
	seats, err := v.room.Members(v.Context(), req)
	pages := v.pages(len(seats) > pageSize, "Previous", "Next")
	if req.Ended && pages.On != "" {
		pages.On = "/seats?ended=" + url.QueryEscape(seats[pageSize-1].Handle)
	}
	p.Title, p.Tab, p.template, p.Data = "Seats", "seats", "seats", struct {
		Seats []room.Member
		Ended bool
		Views []choice
		Pager pager
	}{seats[:min(len(seats), pageSize)], req.Ended, []choice{{"live", "/seats", 0, !req.Ended}, {"ended", "/seats?ended", 0, req.Ended}}, pages}
	return err
}

func seatPage(v *visit, p *page) error {
	seat, err := v.room.Profile(v.Context(), v.PathValue("handle"))
	if err != nil {
		return err
	}
	mine := slices.DeleteFunc(slices.Clone(p.Waiting), func(m matter) bool { return m.Who != seat.Handle })
	p.Title, p.Tab, p.template, p.Data = seat.Handle, "seats", "seat", struct {
		*room.Profile
		Matters []matter
		Governs bool
	}{seat, mine[:min(len(mine), pageSize)], rules.CheckGoverns(v.me, seat.Seat) == nil && seat.Ended != rules.EndedByRevocation}
	return nil
}
