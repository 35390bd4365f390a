package faults

import (
	"net/http"
	"strings"
	"testing"
)

func TestADamagedRowIsNamedAndItsRepairNeedsNoRestart(t *testing.T) {
	onBoth(t, func(t *testing.T, s *site) {
		board := s.serve()
		task := board.addTask("Add the limiter")
		api := s.agent("api")
		api.OK("claim", nil)
		for _, damage := range []string{
			`UPDATE needs SET doc = '{"n":'`,
			`UPDATE needs SET doc = '{}'`,
			`UPDATE needs SET doc = 'null'`,
			`UPDATE seats SET doc = '[]'`,
			`UPDATE room SET tally = 'many'`,
			`UPDATE room SET charter = NULL`,
		} {
			s.byHand(damage)
			result, err := api.Call("status", args{"doing": damage})
			check(t, err)
			if !result.IsError || !strings.Contains(result.Text, "damaged") || !strings.Contains(result.Text, "dispatch verify") {
				t.Errorf("after %s, a status gets:\n%s", damage, result.Text)
			}
			s.fails("dispatch rebuild", "verify")
			s.ok("rebuild")
			api.OK("status", args{"doing": damage})
			contains(t, board.expect(http.StatusOK, "GET", task, ""), "Add the limiter")
		}
		s.verified()
	})
}

func TestRunningProcessesSeeAChangeByHandAtOnce(t *testing.T) {
	onBoth(t, func(t *testing.T, s *site) {
		board, api := s.serve(), s.agent("api")
		task := board.addTask("Add the limiter")
		shows := func(title string) {
			t.Helper()
			api.OK("ledger", nil, title)
			contains(t, board.expect(http.StatusOK, "GET", "/board/tasks", ""), title)
			contains(t, board.expect(http.StatusOK, "GET", task, ""), title)
		}
		shows("Add the limiter")
		s.byHand(`UPDATE needs SET doc = replace(doc, 'limiter', 'governor')`)
		shows("Add the governor")
		s.ok("rebuild")
		shows("Add the limiter")

		s.byHand(`UPDATE room SET frozen = TRUE`)
		api.Refused("post", args{"text": "thawed"}, "frozen")
		s.byHand(`UPDATE room SET frozen = FALSE`)
		api.OK("post", args{"text": "thawed"})

		s.byHand(`UPDATE room SET version = 3`)
		api.Refused("ledger", nil, "upgrade dispatch")
		s.byHand(`UPDATE room SET version = 2`)
		shows("Add the limiter")

		bearer := strings.TrimSpace(s.ok("token", "ci", "--as", "owner"))
		if status, answer := board.send(bearer, "GET", task, ""); status != http.StatusOK {
			t.Fatalf("a seat's token gets %d: %s", status, answer)
		}
		s.byHand(`DELETE FROM tokens`)
		if status, answer := board.send(bearer, "GET", task, ""); status != http.StatusUnauthorized {
			t.Fatalf("a token that was deleted gets %d: %s", status, answer)
		}
		s.holds("thawed")
	})
}
