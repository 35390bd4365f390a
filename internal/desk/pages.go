package desk

import (
	"net/url"
	"slices"
	"strconv"
	"strings"

	"dispatchroom/internal/desk/views"
	"dispatchroom/internal/report"
	"dispatchroom/room"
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

// here returns the page's address from its start, with one parameter changed, or removed if value is empty.
func (v *visit) here(name, value string) string {
	query := v.URL.Query()
	query.Del("page")
	query.Del("at")
	if query.Set(name, value); value == "" {
		query.Del(name)
	}
	return (&url.URL{Path: v.URL.Path, RawQuery: query.Encode()}).String()
}

// A pager links a page to its neighbours. An empty link is none.
type pager struct{ Back, BackLabel, On, OnLabel string }

// pages is the pager of a list whose pages the address counts from zero.
func (v *visit) pages(more bool, back, on string) pager {
	return v.pagesAround(v.number("page"), more, back, on)
}

func (v *visit) pagesAround(n int, more bool, back, on string) pager {
	p := pager{BackLabel: back, OnLabel: on}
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
	away, err := v.missed(p.left)
	if err != nil {
		return err
	}
	posts, err := v.newest(homePosts, 0)
	t, shown := g.Tally, min(len(p.Waiting), homeMatters)
	reviewing := "In review"
	if t.Landing > 0 {
		reviewing = "In review or landing"
	}
	p.Tab, p.template, p.Data = "desk", "home", struct {
		*views.Glance
		Away        *report.Report
		Matters     []matter
		MoreMatters int
		MoreSeats   int64
		NoAgents    bool
		Needs       int64
		Columns     []column
		Posts       []*room.Post
	}{
		Glance: g, Away: away, Matters: p.Waiting[:shown], MoreMatters: len(p.Waiting) - shown, MoreSeats: t.Seats - int64(len(g.Seats)),
		NoAgents: len(g.Seats) < homeSeats && !slices.ContainsFunc(g.Seats, func(m room.Member) bool { return !m.Person() }),
		Needs:    t.Total(), Posts: posts,
		Columns: []column{
			{"open", "Open", "Nothing is waiting to be claimed.", g.Open, t.Open},
			{"", "In hand", "Nobody holds a need.", g.Held, t.Claimed + t.Blocked + t.Paused},
			{"in_review", reviewing, "Nothing waits for a review.", g.InReview, t.InReview},
			{"done", "Done", "Nothing is finished yet.", g.Done, t.Done},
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
	Value       string // in the address
	Count       int64
	Current     bool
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
