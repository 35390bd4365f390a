package released_test

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gofrs/flock"

	"dispatchroom/internal/mcptest"
)

// readsOn checks a seat's first page of news.
func readsOn(t *testing.T, page, handle string) {
	t.Helper()
	contains(t, page, "Not yet read by "+handle+".")
	lacks(t, page, "Already read by")
}

func TestStandingKeysAndCursorsCarryOver(t *testing.T) {
	each(t, liveRooms, func(t *testing.T, s *site) {
		// api left cleanly. web was killed before it had confirmed its last page.
		for _, handle := range []string{"api", "web"} {
			readsOn(t, s.agent("--seat", handle).OK("read_since", nil), handle)
		}
		s.verify()
	})
}

func TestDraftsCarryOver(t *testing.T) {
	each(t, liveRooms, func(t *testing.T, s *site) {
		docs := s.agent("--seat", "docs")
		docs.OK("need", mcptest.Args{"title": "Translate the manual", "reviewed": true})
		s.run("approve", "docs", "--as", "owner")
		s.run("approve", "api", "--as", "owner")

		titles := map[string]int{}
		for _, n := range s.ledger().Needs {
			titles[n.Title]++
		}
		same(t, "needs from the draft that a person had posted", titles["Translate the manual"], 1)
		same(t, "needs from the draft that waited", titles["Index the manual"], 1)
		same(t, "the need whose done waited", s.need("held").State, "done")
		contains(t, s.run("ledger", "--state", "ready"), "Document the limits")
		s.verify()
	})
}

func TestPauseCarriesOver(t *testing.T) {
	each(t, liveRooms, func(t *testing.T, s *site) {
		ops := s.agent("--seat", "ops")
		done := mcptest.Args{"need": s.ref("paused"), "shipped": "New certificates", "where": "certs"}
		ops.Refused("done", done, "PAUSED", "Do not touch production today.")
		s.run("rule", "back_to_work", "--seat", "ops", "--as", "owner")
		ops.OK("done", done)
		s.verify()
	})
}

func TestCodeCarriesOver(t *testing.T) {
	each(t, liveRooms, func(t *testing.T, s *site) {
		s.agent().OK("join", mcptest.Args{"code": s.Code}, "invited")
		s.agent().Refused("join", mcptest.Args{"code": s.Code})
		var grant string
		for _, seat := range s.ledger().Seats {
			if seat.Handle == "invited" {
				grant = fmt.Sprintf("%v %s %s", seat.Roles, seat.Custody, seat.Dials.Autonomy)
			}
		}
		same(t, "the grant", grant, "[review] checked-in interject")
		s.verify()
	})
}

func TestRemoteSeatsCarryOver(t *testing.T) {
	each(t, liveRooms, func(t *testing.T, s *site) {
		server := s.serve()
		far := s.at(s.RemoteHome(server), server)

		// While its process seems to live, a command posts by far's open connection.
		locks, err := filepath.Glob(filepath.Join(s.RemoteKeys(server), "open", "*.lock"))
		check(t, err)
		running := flock.New(locks[0])
		check(t, running.Lock())
		far.run("status", "Still measuring", "--need", s.ref("remote"), "--as", "far")
		check(t, running.Unlock())
		readsOn(t, far.agent("--seat", "far").OK("read_since", nil), "far")

		far.agent().OK("join", mcptest.Args{"handle": "approved"})
		s.run("approve", "asking", "--as", "owner")
		far.agent().OK("join", mcptest.Args{"handle": "asking"})
		s.verify()
	})
}

func TestTokenCarriesOver(t *testing.T) {
	each(t, liveRooms, func(t *testing.T, s *site) {
		const call = `{"jsonrpc":"2.0","id":100,"method":"tools/call","params":{"name":"read_since","arguments":{}}}`
		res := request(t, "POST", s.serve()+"/mcp", call, map[string]string{
			"Authorization": "Bearer " + s.Token, "Content-Type": "application/json", "Accept": "application/json, text/event-stream",
		})
		readsOn(t, res.body, "ci")
	})
}

func TestSignInsCarryOver(t *testing.T) {
	each(t, liveRooms, func(t *testing.T, s *site) {
		server := s.serve()
		same(t, "the desk without a cookie", request(t, "GET", server+"/", "", nil).status, http.StatusUnauthorized)
		same(t, "the desk with the cookie", request(t, "GET", server+"/", "", map[string]string{"Cookie": s.DeskCookie}).status, http.StatusOK)

		form := map[string]string{"Content-Type": "application/x-www-form-urlencoded", "Origin": server}
		cookie, _, _ := strings.Cut(request(t, "POST", server+"/signin", "link="+s.DeskLink, form).header.Get("Set-Cookie"), ";")
		same(t, "the desk after the link", request(t, "GET", server+"/", "", map[string]string{"Cookie": cookie}).status, http.StatusOK)
		same(t, "the link again", request(t, "POST", server+"/signin", "link="+s.DeskLink, form).status, http.StatusUnauthorized)
	})
}

func TestIdempotencyKeyCarriesOver(t *testing.T) {
	each(t, liveRooms, func(t *testing.T, s *site) {
		res := request(t, "POST", s.serve()+"/board/tasks", s.Board.Body, map[string]string{
			"Authorization": "Bearer " + s.Board.Token, "Idempotency-Key": s.Board.Key,
		})
		same(t, "Idempotent-Replayed", res.header.Get("Idempotent-Replayed"), "true")
		same(t, "the task", decode[struct{ ID string }](t, res.body).ID, s.Board.Task)
	})
}
