package faults

import (
	"bufio"
	"io"
	"net/http"
	"os/exec"
	"strings"

	"github.com/go-json-experiment/json"

	"dispatchroom/internal/mcptest"
)

const boardToken = "the-board-token-of-these-tests"

// A server is a running `dispatch serve`.
type server struct {
	site    *site
	process *exec.Cmd
	url     string
}

func (s *site) serve() *server {
	s.t.Helper()
	cmd := s.command("serve", "--listen", "127.0.0.1:0", "--json")
	cmd.Env = append(cmd.Env, "VERS_AUTH_TOKEN="+boardToken)
	out, err := cmd.StdoutPipe()
	check(s.t, err)
	check(s.t, cmd.Start())
	s.t.Cleanup(func() { _ = cmd.Wait() }) // the test's end kills it
	line, err := bufio.NewReader(out).ReadBytes('\n')
	check(s.t, err)
	var said struct {
		URL string `json:"url"`
	}
	check(s.t, json.Unmarshal(line, &said))
	return &server{s, cmd, said.URL}
}

func (s *server) send(bearer, method, path, body string) (status int, answer string) {
	t := s.site.t
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), method, s.url+path, strings.NewReader(body))
	check(t, err)
	req.Header.Set("Authorization", "Bearer "+bearer)
	res, err := (&http.Client{Timeout: mcptest.Patience}).Do(req)
	check(t, err)
	content, err := io.ReadAll(res.Body)
	check(t, err)
	check(t, res.Body.Close())
	return res.StatusCode, string(content)
}

// expect sends a request whose answer must have this status.
func (s *server) expect(want int, method, path, body string) string {
	s.site.t.Helper()
	status, answer := s.send(boardToken, method, path, body)
	if status != want {
		s.site.t.Fatalf("%s %s: status %d, want %d: %s", method, path, status, want, answer)
	}
	return answer
}

// addTask returns the path of a new task on the board.
func (s *server) addTask(title string) string {
	s.site.t.Helper()
	var task struct {
		ID string `json:"id"`
	}
	check(s.site.t, json.Unmarshal([]byte(s.expect(http.StatusCreated, "POST", "/board/tasks", `{"createdBy":"ops","title":"`+title+`"}`)), &task))
	return "/board/tasks/" + task.ID
}
