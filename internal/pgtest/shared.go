package pgtest

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"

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
		check(t, err)
		shared.server = server
	}
	shared.rooms++
	return shared.server.Room(fmt.Sprint("room-", shared.rooms))
}

// Own returns a server for one test. Each setting is NAME=VALUE.
func Own(t testing.TB, settings ...string) *Server {
	t.Helper()
	server, err := Start(programs(t), settings...)
	check(t, err)
	t.Cleanup(func() { check(t, server.Stop()) })
	return server
}

// Standby returns a running standby that has all that the server has now, and receives nothing more.
func (s *Server) Standby(t testing.TB) *Server {
	t.Helper()
	standby := &Server{bin: s.bin, settings: s.settings}
	t.Cleanup(func() { check(t, standby.Stop()) })
	check(t, standby.prepare())
	check(t, standby.run("pg_basebackup", "--no-sync", "--checkpoint=fast", "--dbname", s.URL()))
	check(t, os.WriteFile(filepath.Join(standby.dir, "data", "standby.signal"), nil, 0o644))
	check(t, standby.Resume())
	return standby
}

// Config returns how to connect for SQL by hand, so that a room's tables need no schema.
func Config(t testing.TB, room string) *pgx.ConnConfig {
	t.Helper()
	config, err := pgx.ParseConfig(room)
	check(t, err)
	config.RuntimeParams["search_path"] = pgx.Identifier{"dispatch_" + config.RuntimeParams["room"]}.Sanitize()
	delete(config.RuntimeParams, "room")
	return config
}

// Connect returns a connection with that configuration.
func Connect(t testing.TB, room string) *pgx.Conn {
	t.Helper()
	conn, err := pgx.ConnectConfig(t.Context(), Config(t, room))
	check(t, err)
	t.Cleanup(func() { _ = conn.Close(context.Background()) }) // the test may have stopped the server
	return conn
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
