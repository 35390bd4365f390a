package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/mark3labs/mcp-go/server"

	"dispatchroom/internal/text"
	"dispatchroom/mcp/stdio"
	"dispatchroom/room"
)

// Config describes the server that an agent host starts.
type Config struct {
	Version string
	// Offer is [RoomOffer] unless it has tools.
	Offer Offer
	// Open finds the room. While it fails, the server runs and each tool refuses with its error.
	Open func() (*room.Room, error)
	// OpenAt, if set, says that the server was started outside any project. It
	// stands in for Open once the host has named one among its roots.
	OpenAt func(dir string) (*room.Room, error)
	// Dial, if set, stands in for Open, for a room on another machine.
	Dial func() (Remote, error)
	// Launch is the seat to take at start-up, if its Seat is set.
	Launch room.Launch
	// Question, if set, returns a mark that changes when a host's hook wants to learn which seat
	// its conversation holds. Each seat's next result then names it.
	Question func() string
}

// ServeStdio serves a room on the standard input and output until the host leaves.
func ServeStdio(ctx context.Context, cfg Config) error {
	if cfg.Offer.Tools == nil {
		cfg.Offer = RoomOffer()
	}
	l := &local{cfg: cfg}
	// Seat in the background: the host's first requests need no room.
	var seating sync.WaitGroup
	if cfg.Launch.Seat != "" {
		seating.Go(func() { _, _ = l.connect(ctx) }) // a refusal is the first call's answer
	}
	orphaned, err := Listen(ctx, NewServer(cfg.Version, cfg.Offer, l.handle, server.WithToolHandlerMiddleware(l.withRoots)))
	seating.Wait()
	return errors.Join(err, l.close(orphaned))
}

// Listen runs srv on the standard input and output until either closes, a
// signal comes or the parent process dies, none of which is an error. It reports
// whether the parent died, in which case the last answer may not have been read.
func Listen(ctx context.Context, srv *server.MCPServer) (orphaned bool, err error) {
	ctx, stop := stdio.UntilHostLeaves(ctx)
	if err = stdio.Serve(ctx, srv, os.Stdin, os.Stdout); ctx.Err() != nil || errors.Is(err, syscall.EPIPE) {
		err = nil
	}
	return stop(), err
}

// local is the one connection of a process.
type local struct {
	cfg  Config
	root atomic.Pointer[string] // the project that the host named

	mu   sync.Mutex
	room *room.Room
	conn *Connection
}

func (l *local) handle(ctx context.Context, tool Tool, arguments json.RawMessage) Result {
	// A cursor that cannot be saved errs behind, so read_since need not wait for a write that waits for the lock.
	if err := stdio.AwaitTurn(ctx, tool.ReadOnly || tool.Name == "read_since"); err != nil {
		return Refuse(err)
	}
	conn, err := l.connect(ctx)
	if err != nil {
		return Refuse(err)
	}
	return tool.Run(ctx, conn, arguments)
}

func (l *local) connect(ctx context.Context) (*Connection, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.conn != nil {
		return l.conn, nil
	}
	if l.cfg.Dial != nil {
		return l.dial(ctx)
	}
	r, err := l.open()
	if err != nil {
		return nil, err
	}
	l.room, l.conn = r, &Connection{Seats: r.Connect(), Question: l.cfg.Question}
	// A launch that is refused stays pending in Seats, and each call tries it again.
	if l.cfg.Launch.Seat == "" {
		l.conn.Visit = r
	} else if l.conn.Seats.Launch(ctx, l.cfg.Launch) == nil {
		l.conn.remark = text.YouAre(l.cfg.Launch.Seat, r.Name())
	}
	return l.conn, nil
}

func (l *local) open() (*room.Room, error) {
	if root := l.root.Load(); root != nil {
		return l.cfg.OpenAt(*root)
	}
	return l.cfg.Open()
}

func (l *local) dial(ctx context.Context) (*Connection, error) {
	remote, err := l.cfg.Dial()
	if err != nil {
		return nil, err
	}
	if l.conn = (&Connection{Remote: remote, Question: l.cfg.Question}); l.cfg.Launch.Seat != "" {
		_ = remote.Launch(ctx, l.cfg.Launch) // each call tries it again, and answers with the refusal
	}
	return l.conn, nil
}

func (l *local) close(orphaned bool) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.conn == nil {
		return nil
	}
	if orphaned {
		l.conn.takeBackPages()
	}
	if l.conn.Remote != nil {
		return l.conn.Remote.Close()
	}
	return errors.Join(l.conn.Seats.Close(), l.room.Close())
}
