package pgtest

import (
	"fmt"
	"os"
	"sync"
	"testing"

	"dispatchroom/internal/testbin"
)

var shared struct {
	sync.Mutex
	server *Server
	rooms  int
}

// Main runs a package's tests, and then stops the server that [Room] started.
func Main(m *testing.M) int {
	code := m.Run()
	if shared.server != nil {
		if err := shared.server.Stop(); err != nil {
			fmt.Fprintln(os.Stderr, err)
			return 1
		}
	}
	return code
}

// programs returns the folder of the server's programs. Under -short it skips the test.
func programs(t testing.TB) string {
	t.Helper()
	if testing.Short() {
		t.Skip("starting PostgreSQL takes seconds")
	}
	return testbin.PostgresBin(t)
}

// Room returns the address of a new room on a server that the package's tests
// share. The package's TestMain must call [Main].
func Room(t testing.TB) string {
	t.Helper()
	bin := programs(t)
	shared.Lock()
	defer shared.Unlock()
	if shared.server == nil {
		server, err := Start(bin)
		if err != nil {
			t.Fatal(err)
		}
		shared.server = server
	}
	shared.rooms++
	return shared.server.Room(fmt.Sprint("room-", shared.rooms))
}

// Own returns a server for one test, which may crash it but must leave it running.
func Own(t testing.TB) *Server {
	t.Helper()
	server, err := Start(programs(t))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := server.Stop(); err != nil {
			t.Error(err)
		}
	})
	return server
}
