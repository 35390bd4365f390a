//go:build unix

package examples

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"dispatchroom/internal/testbin"
)

func TestScheduledSeat(t *testing.T) {
	testbin.Slow(t)
	t.Parallel()
	u, tick := newUser(t), must(filepath.Abs("scheduled/tick.sh"))
	if u.command(`"$0"`, tick).Run() == nil {
		t.Error("a tick without a seat must fail")
	}
	u.sh(regexp.MustCompile(`#\s+(dispatch mcp .*)`).FindStringSubmatch(string(must(os.ReadFile(tick))))[1])
	u.sh(`"$0"`, tick)
	if u.runs() != 0 {
		t.Error("the agent ran in an idle room")
	}
	u.sh(`dispatch need 'Update the lock file' --for chores --as owner && "$0" && "$0"`, tick)
	if u.expectDone(1); u.runs() != 1 {
		t.Errorf("the agent ran %d times for one need", u.runs())
	}
}

func TestCurlSwarm(t *testing.T) {
	testbin.Slow(t)
	t.Parallel()
	testbin.Program(t, "curl")
	testbin.Program(t, "jq")
	u := newUser(t)
	serve := u.command("exec dispatch serve --listen 127.0.0.1:0")
	out := bufio.NewScanner(must(serve.StdoutPipe()))
	check(t, serve.Start())
	t.Cleanup(func() { _ = serve.Wait() }) // the test's end kills it
	var setting string
	for setting == "" && out.Scan() {
		setting = regexp.MustCompile(`VERS_INFRA_URL=\S+`).FindString(out.Text())
	}
	if report := u.sh(`env "$0" "$1"`, setting, must(filepath.Abs("swarm/swarm.sh"))); strings.Count(report, " finished ") != 6 {
		t.Errorf("each task must be finished once:\n%s", report)
	}
	u.expectDone(6)
}

func TestEmbeddedRoom(t *testing.T) {
	t.Parallel()
	testbin.Slow(t)
	u, program := newUser(t), filepath.Join(t.TempDir(), "embed")
	build := exec.Command("go", "build", "-buildvcs=false", "-o", program, "./embed")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	if got := u.sh(`"$0"`, program); got != "builder finished: Design the schema\nbuilder finished: Build the API\n" {
		t.Errorf("it printed %q", got)
	}
	u.expectDone(2)
}
