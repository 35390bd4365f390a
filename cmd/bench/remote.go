package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"dispatchroom/room"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

// remote fills a room with seats that wait on one server's /mcp, each on a connection of its own.
func (b *bench) remote() {
	b.crowd("SQLite", onSQLite)
	b.crowd("PostgreSQL", b.postgresServer().Room("crowd"))
}

// A crowd is seats that wait: the even ones for news, the odd ones for work.
type crowd struct {
	url     string
	client  *http.Client
	ctx     context.Context
	owner   *room.Caller
	seats   int
	posts   int
	calls   sync.WaitGroup
	answers chan time.Time // when a seat got a post or a need
}

func (b *bench) crowd(database, address string) {
	mark := len(b.cleanups)
	defer b.cleanUp(mark)
	s := b.site(address)
	server, r := s.web(), s.open()
	ctx, stop := context.WithCancel(context.Background())
	c := &crowd{
		url: server.URL + "/mcp", ctx: ctx, owner: r.As(room.Owner, record.ViaCLI), answers: make(chan time.Time, rules.MaxSeats),
		client: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: rules.MaxSeats}},
	}
	b.later(func() {
		stop()
		c.calls.Wait()
		c.client.CloseIdleConnections()
		check(r.Close())
	})

	c.grow(2)
	fewNews, fewWork := c.wakes(b.rounds / 10)
	before := memory(server.pid, "VmRSS")
	c.grow(rules.MaxSeats - c.seats)
	after := memory(server.pid, "VmRSS")
	full := fmt.Sprintf("%s, %d seats waiting: ", database, c.seats)
	b.row(full+"the server's memory, in KiB for each seat added", mib(after), "with 2 "+mib(before), float64(after-before)/1024/float64(c.seats-2), goal{})

	// A whole wait, so that it counts each seat's answer and next call once.
	used := cpuTime(server.pid)
	time.Sleep(room.MaxWait)
	used = cpuTime(server.pid) - used
	b.row(full+"CPU while nothing is posted, in % of a core", ms(used), room.MaxWait.String(), 100*used.Seconds()/room.MaxWait.Seconds(), goal{})

	news, work := c.wakes(b.rounds / 10)
	b.times(full+"from posting to one seat to its reply, p50", news.median(), fewNews.median(), "with 2", goal{})
	b.times(full+"the same, p99", news.percentile(99), fewNews.percentile(99), "with 2", goal{})
	b.times(full+"from posting a need to the reply of the one claim, p50", work.median(), fewWork.median(), "with 2", goal{})
	readers := (c.seats + 1) / 2
	all := c.time(readers, func() { must(c.owner.Post(ctx, room.PostRequest{Text: "Wake up", To: "all"})) })
	b.times(fmt.Sprintf("%sfrom posting to all to the last of %d replies", full, readers), all, news.median(), "one", goal{})
}

// grow adds n seats, and returns once they have had time to fall asleep.
func (c *crowd) grow(n int) {
	for range n {
		seat := c.seats
		c.seats++
		token := must(c.owner.Token(c.ctx, room.TokenRequest{Handle: fmt.Sprint("seat-", seat), Roles: []string{[]string{"reader", "worker"}[seat%2]}, Autonomy: rules.AutonomyRun})).Token
		c.call(token, "join", nil)
		c.calls.Go(func() { c.wait(token, seat%2 == 0) })
	}
	time.Sleep(time.Second)
}

func (c *crowd) wait(token string, reads bool) {
	for i := 0; c.ctx.Err() == nil; i++ {
		if reads && strings.Contains(c.call(token, "read_since", args{"wait": 45}), "Wake up") {
			c.answers <- time.Now()
		}
		if !reads && strings.Contains(c.call(token, "claim", args{"wait": 45}), " claimed #") {
			at := time.Now()
			c.call(token, "done", doneArgs(i))
			c.answers <- at
		}
	}
}

// call returns a tool's whole reply, or nothing once the crowd has been stopped.
func (c *crowd) call(token, tool string, a args) string {
	body := must(json.Marshal(toolRequest(tool, a)))
	req := must(http.NewRequestWithContext(c.ctx, http.MethodPost, c.url, bytes.NewReader(body)))
	req.Header = http.Header{"Content-Type": {"application/json"}, "Authorization": {"Bearer " + token}}
	resp, err := c.client.Do(req)
	if err == nil {
		body, err = io.ReadAll(resp.Body)
		check(resp.Body.Close())
	}
	if c.ctx.Err() != nil {
		return ""
	}
	if check(err); resp.StatusCode != http.StatusOK || bytes.Contains(body, []byte(`"isError":true`)) {
		panic(fmt.Errorf("%s was refused: %s", tool, body))
	}
	return string(body)
}

// wakes times posts from this process, the synced commit included, to the reply of the seat that each wakes.
func (c *crowd) wakes(rounds int) (news, work samples) {
	for range max(rounds, 1) {
		c.posts++
		reader := fmt.Sprint("seat-", 2*(c.posts*7%((c.seats+1)/2)))
		news = append(news, c.time(1, func() { must(c.owner.Post(c.ctx, room.PostRequest{Text: fmt.Sprint("Wake up ", c.posts), To: reader})) }))
		work = append(work, c.time(1, func() { must(c.owner.Need(c.ctx, room.NeedRequest{Title: new(title(c.posts)), For: new("worker")})) }))
	}
	return news, work
}

func (c *crowd) time(answers int, post func()) (last time.Duration) {
	time.Sleep(10 * time.Millisecond) // for the last seat that was woken to wait again
	start := time.Now()
	post()
	for range answers {
		last = max(last, (<-c.answers).Sub(start))
	}
	return last
}
