// Package pgtest runs a temporary PostgreSQL server on loopback, from the
// installed programs, for tests and the benchmark.
package pgtest

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Password is that of the server's only user. Tests look for it where it must not be.
const Password = "correct-horse-battery"

// A Server is a running PostgreSQL with its default, durable settings.
type Server struct {
	bin, dir string
	port     int
	settings []string
	running  bool
}

// Start makes and starts a server with the programs in the folder bin. Each setting is NAME=VALUE.
func Start(bin string, settings ...string) (*Server, error) {
	s := &Server{bin: bin, settings: append([]string{"max_connections=300"}, settings...)}
	err := s.prepare()
	if err == nil {
		err = s.run("initdb", "--no-sync", "--username=dispatch", "--auth=md5", "--pwfile=password", "--encoding=UTF8", "--locale=C")
	}
	if err == nil {
		err = s.Resume()
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(s.dir))
	}
	return s, nil
}

// prepare gives the server a folder and a port.
func (s *Server) prepare() (err error) {
	if s.dir, err = os.MkdirTemp("", "dispatch-postgres-"); err != nil {
		return err
	}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	s.port = free.Addr().(*net.TCPAddr).Port
	if err := errors.Join(free.Close(), os.WriteFile(filepath.Join(s.dir, "password"), []byte(Password), 0o600)); err != nil {
		return err
	}
	if os.Geteuid() == 0 {
		if out, err := exec.Command("chown", "-R", "nobody", s.dir).CombinedOutput(); err != nil {
			return fmt.Errorf("chown: %w: %s", err, out)
		}
	}
	return nil
}

// run runs one of the server's programs, which refuse to be root.
func (s *Server) run(program string, args ...string) error {
	args = append([]string{filepath.Join(s.bin, program), "-D", filepath.Join(s.dir, "data")}, args...)
	if os.Geteuid() == 0 {
		args = append([]string{"runuser", "-u", "nobody", "--"}, args...)
	}
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir = s.dir
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", program, err, out)
	}
	return nil
}

// Resume starts the server, also again after [Server.Crash].
func (s *Server) Resume() error {
	options := fmt.Sprintf("-h 127.0.0.1 -k '' -p %d -c %s", s.port, strings.Join(s.settings, " -c "))
	err := s.run("pg_ctl", "--wait", "--log", filepath.Join(s.dir, "log"), "-o", options, "start")
	s.running = err == nil
	return err
}

// Crash stops the server at once, if it runs, so that it must recover from its log.
func (s *Server) Crash() error {
	if !s.running {
		return nil
	}
	s.running = false
	return s.run("pg_ctl", "--wait", "--mode=immediate", "stop")
}

// Promote makes a standby take writes.
func (s *Server) Promote() error { return s.run("pg_ctl", "--wait", "promote") }

// Stop ends the server and removes its files.
func (s *Server) Stop() error { return errors.Join(s.Crash(), os.RemoveAll(s.dir)) }

// Folder returns the one that holds the files of the server's tables, without its write-ahead log.
func (s *Server) Folder() string { return filepath.Join(s.dir, "data", "base") }

// Host returns where the server listens.
func (s *Server) Host() string { return fmt.Sprint("127.0.0.1:", s.port) }

// URL returns the address of the server's database.
func (s *Server) URL() string { return URL(s.Host()) }

// URL returns the address of a database that is reached at any of some hosts.
func URL(hosts ...string) string {
	return fmt.Sprintf("postgres://dispatch:%s@%s/postgres?sslmode=disable", Password, strings.Join(hosts, ","))
}

// Room returns the address of a room on the server.
func (s *Server) Room(name string) string { return s.URL() + "&room=" + name }
