//go:build unix

package examples

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"
)

// TestSystemdUnit runs the unit's command line as systemd would, from / and with its variables, on a free port.
func TestSystemdUnit(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	unit := strings.NewReplacer("/usr/local/bin/", "", "/var/lib/dispatch", u.home, ":3000", ":0").Replace(string(must(os.ReadFile("systemd/dispatch.service"))))
	service := u.command("exec " + regexp.MustCompile(`(?m)^ExecStart=(.*)`).FindStringSubmatch(unit)[1])
	service.Dir, service.Env = "/", append(service.Env, "VERS_AUTH_TOKEN=a-secret")
	for _, setting := range regexp.MustCompile(`(?m)^Environment=(.*)`).FindAllStringSubmatch(unit, -1) {
		service.Env = append(service.Env, setting[1])
	}
	var journal bytes.Buffer
	out := io.TeeReader(must(service.StdoutPipe()), &journal)
	service.Stderr = service.Stdout
	check(t, service.Start())
	var started struct{ Listen string }
	for lines := bufio.NewScanner(out); started.Listen == ""; {
		if !lines.Scan() {
			t.Fatalf("it did not start:\n%s", &journal)
		}
		check(t, json.Unmarshal(lines.Bytes(), &started))
	}

	req := must(http.NewRequest("POST", "http://board:a-secret@"+started.Listen+"/board/tasks", strings.NewReader(`{"title":"Work","createdBy":"planner"}`)))
	req.Host, req.Close = "room.example.com", true
	res, err := http.DefaultClient.Do(req)
	check(t, err)
	check(t, res.Body.Close())
	check(t, service.Process.Signal(syscall.SIGTERM))
	must(io.ReadAll(out))
	check(t, service.Wait())
	if res.StatusCode != http.StatusCreated || strings.Contains(journal.String(), "a-secret") || strings.Contains(journal.String(), "signin") {
		t.Errorf("the board answered %s, and the journal has:\n%s", res.Status, &journal)
	}
}
