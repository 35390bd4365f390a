package locate

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"dispatchroom/internal/gittest"
	"dispatchroom/internal/mcptest"
	"dispatchroom/internal/testbin"
	"dispatchroom/store"
)

const openEnv = "LOCATE_TEST_OPEN"

// With openEnv set, the test binary stands for a program that opens a room's database without locking its folder.
func TestMain(m *testing.M) {
	if folder := os.Getenv(openEnv); folder != "" {
		db := must(store.OpenSQLite(context.Background(), folder, false))
		fmt.Println(db.View(context.Background(), func(*store.Tx) error { return nil }))
		_, _ = os.Stdin.Read(make([]byte, 1))
		return
	}
	os.Exit(m.Run())
}

func TestSixteenProcessesMakeOneFirstRoom(t *testing.T) {
	t.Parallel()
	user, r := t.TempDir(), gittest.New(t)
	var all sync.WaitGroup
	for i := range 16 {
		cmd := testbin.Command(t, user, r.Dir, "need", fmt.Sprint("Need ", i), "--as", "owner")
		all.Go(func() {
			if out, err := cmd.CombinedOutput(); err != nil {
				t.Errorf("%v: %s", err, out)
			}
		})
	}
	all.Wait()
	ledger := string(must(testbin.Command(t, user, r.Dir, "ledger").Output()))
	if folders := must(os.ReadDir(user + "/.dispatch/rooms")); len(folders) != 1 || !strings.Contains(ledger, "16 open") {
		t.Errorf("the home has %v, and the ledger says:\n%s", folders, ledger)
	}
}

func TestARoomThatAProcessHasOpenIsNotDeleted(t *testing.T) {
	t.Parallel()
	user, dir := t.TempDir(), t.TempDir()
	p := must(Find(Options{Home: user + "/.dispatch", Room: "team"}))
	wantInUse := func() {
		t.Helper()
		if err := p.Delete("team"); err == nil || !strings.Contains(err.Error(), "is in use") || !p.has("team") {
			t.Fatalf("got %v", err)
		}
	}
	agent := mcptest.Start(t, testbin.Command(t, user, dir, "mcp", "--room", "team"))
	agent.OK("join", mcptest.Args{"handle": "api"})
	wantInUse()
	check(t, agent.Close())

	other := exec.CommandContext(t.Context(), must(os.Executable()))
	other.Env = append(os.Environ(), openEnv+"="+p.Folder("team"))
	input, output := must(other.StdinPipe()), must(other.StdoutPipe())
	check(t, other.Start())
	must(bufio.NewReader(output).ReadString('\n'))
	wantInUse()
	check(t, input.Close())
	check(t, other.Wait())

	check(t, p.Delete("team"))
	if left := must(os.ReadDir(p.Folder(".deleted"))); p.has("team") || len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}
