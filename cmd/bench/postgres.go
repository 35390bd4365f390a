package main

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"dispatchroom/internal/pgtest"
	"dispatchroom/internal/testbin"
	"dispatchroom/room"
	"dispatchroom/room/record"
)

// postgresServer starts a temporary server for the section.
func (b *bench) postgresServer() *pgtest.Server {
	server := must(pgtest.Start(must(testbin.FindPostgres())))
	b.later(func() { check(server.Stop()) })
	return server
}

func (b *bench) scalePostgres() {
	pg := b.postgresServer()
	small, large := b.history(pg.Room("small"), smallRoom), b.history(pg.Room("large"), b.posts)
	// The rooms were filled faster than autovacuum comes round.
	admin := must(pgx.Connect(ctx, pg.URL()))
	must(admin.Exec(ctx, "VACUUM ANALYZE"))
	check(admin.Close(ctx))
	b.scale(small, large)
}

// againstCommits returns what has sixteen seats write, in turns with one client that commits one row at a time.
func (b *bench) againstCommits(pg *pgtest.Server) func(what string, seats []poster, g goal) {
	bare := must(pgx.Connect(ctx, pg.URL()))
	b.later(func() { check(bare.Close(ctx)) })
	must(bare.Exec(ctx, `CREATE TABLE bare (seq BIGSERIAL PRIMARY KEY, record BYTEA)`))
	each := max(b.rounds/5/4*4, 4)
	return func(what string, seats []poster, g goal) {
		var ours, theirs time.Duration
		const turns = 3
		for turn := range turns + 1 {
			theirs += together(1, func(int) {
				for range writerCount * each {
					must(bare.Exec(ctx, `INSERT INTO bare (record) VALUES ($1)`, make([]byte, 600)))
				}
			})
			if ours += together(writerCount, func(w int) { loop(seats[w], turn*each, each) }); turn == 0 { // the first warms both up
				ours, theirs = 0, 0
			}
		}
		n := turns * writerCount * each
		b.rates(what, perSecond(n, ours), perSecond(n, theirs), "bare commits", g)
	}
}

func (b *bench) postgres() {
	pg := b.postgresServer()
	b.againstCommits(pg)("One room, 16 remote seats on one `dispatch serve`", b.site(pg.Room("served")).remoteSeats(1), atLeast(0.5))
}

func (b *bench) postgresSpread() {
	pg := b.postgresServer()
	rate := b.againstCommits(pg)
	direct := func(rooms int) (seats []poster) {
		var sites []*site
		for i := range rooms {
			sites = append(sites, b.site(pg.Room(fmt.Sprint("room-", i, "-of-", rooms))))
		}
		for i := range writerCount {
			seats = append(seats, sites[i%rooms].agent(fmt.Sprint("seat-", i)))
		}
		return seats
	}
	rate("One room, 16 remote seats on three replicas", b.site(pg.Room("replicated")).remoteSeats(3), goal{})
	rate("One room, 16 `dispatch mcp` processes", direct(1), goal{})
	rate("Four rooms, 4 processes each", direct(4), goal{})
}

// A remoteSeat calls tools on /mcp with its bearer token.
type remoteSeat struct{ *line }

func (s *site) remoteSeats(replicas int) (seats []poster) {
	var servers []*web
	for range replicas {
		servers = append(servers, s.web())
	}
	r := s.open()
	for i := range writerCount {
		token := must(r.As(room.Owner, record.ViaCLI).Token(ctx, room.TokenRequest{Handle: fmt.Sprint("seat-", i), Autonomy: "run"})).Token
		seats = append(seats, remoteSeat{s.b.dialAs(servers[i%replicas], "/mcp", token)})
	}
	check(r.Close())
	return seats
}

func (s remoteSeat) post(tool string, a args) string {
	var answer struct {
		Result struct {
			Content [1]struct{ Text string }
			IsError bool
		}
	}
	body := s.send("POST", "", string(must(json.Marshal(toolRequest(tool, a)))))
	if check(json.Unmarshal(body, &answer)); answer.Result.IsError {
		panic(fmt.Errorf("%s was refused: %s", tool, body))
	}
	return posted(tool, answer.Result.Content[0].Text)
}
