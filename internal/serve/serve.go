// Package serve is the HTTP server that a room's fronts share: the desk, the
// board API and remote seats. It owns what is the same for all of them: the
// listener, the Host and Origin checks, limits, credentials, logs and metrics.
//
// A front is a function that takes the [Server] and calls [Server.Handle].
package serve

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/VictoriaMetrics/metrics"

	"dispatchroom/internal/engine"
	"dispatchroom/room"
)

// Config says how a room is served. Its zero value serves [DefaultAddress].
type Config struct {
	Listen string
	// URLs are the addresses under which clients know the server, the one to print first.
	URLs []string
	// CertFile and KeyFile turn TLS on.
	CertFile, KeyFile string
	// BehindProxy says that a proxy in front ends TLS and sets X-Forwarded-For.
	BehindProxy bool
	// BoardToken is the shared token, which opens the board only. Empty makes one.
	BoardToken string
	// SeatRate and BoardRate are the requests a second that a seat's token and the shared token may make. Zero is no limit.
	SeatRate, BoardRate float64
	Log                 *slog.Logger
	Version             string
}

// DefaultAddress is where a server listens unless told otherwise.
const DefaultAddress = "127.0.0.1:3000"

const (
	headerTimeout = 10 * time.Second
	readTimeout   = 30 * time.Second
	writeTimeout  = 30 * time.Second // of each write, so a stream or a wait has no limit
	idleTimeout   = 2 * time.Minute
	sweepInterval = 30 * time.Second
	waitGrace     = 250 * time.Millisecond // for calls in flight, before waits are ended
	stopTimeout   = 5 * time.Second
)

// ErrStopping is the cause with which a request's context ends when the server shuts down.
var ErrStopping = errors.New("the server is shutting down")

// A Server serves one room.
type Server struct {
	Room    *room.Room
	Log     *slog.Logger
	Version string

	config   Config
	address  address
	listener net.Listener
	mux      *http.ServeMux
	started  time.Time
	limits   limits
	meters   meters
	running  sync.RWMutex // each request holds it for reading
	notices  []Notice
	closers  []func()
}

// A Notice is something to tell whoever started the server, such as a sign-in link. It is never logged.
type Notice struct {
	Key   string // its name in JSON
	Value string
	Line  string // how it reads on a terminal
}

// Listen makes the room if there is none and takes the address. Mount the fronts, then call [Server.Serve].
func Listen(ctx context.Context, r *room.Room, config Config) (*Server, error) {
	config.Listen = cmp.Or(config.Listen, DefaultAddress)
	s := &Server{Room: r, Log: cmp.Or(config.Log, slog.New(slog.DiscardHandler)), Version: config.Version, mux: http.NewServeMux(), started: time.Now()}
	var err error
	if config.BoardToken, err = sharedToken(config.BoardToken); err != nil {
		return nil, err
	}
	s.config, s.meters.set = config, metrics.NewSet()
	if s.address, err = plan(config); err != nil {
		return nil, err
	}
	if s.listener, err = s.address.listen(); err != nil {
		return nil, err
	}
	if err := r.Prepare(ctx); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	s.Handle("GET /health", http.HandlerFunc(s.health))
	s.Handle("GET /metrics", http.HandlerFunc(s.metrics))
	return s, nil
}

// Handle mounts a handler under a pattern of [http.ServeMux]. By the time that it
// runs, Host, Origin, the body's size and its nesting have been checked. The credential is the handler's to check.
func (s *Server) Handle(pattern string, h http.Handler) { s.mux.Handle(pattern, h) }

// Announce adds to what is printed once the server is ready.
func (s *Server) Announce(n Notice) { s.notices = append(s.notices, n) }

// OnClose has fn run after the last request has ended, while the room is still open.
func (s *Server) OnClose(fn func()) { s.closers = append(s.closers, fn) }

// URL returns the address under which clients reach the server, without a final slash.
func (s *Server) URL() string { return s.address.public.String() }

// Addr returns where it listens, which behind a proxy is not its URL.
func (s *Server) Addr() net.Addr { return s.listener.Addr() }

// OwnsLocalhost reports whether every address that a name under localhost has leads, at this port, to this server.
func (s *Server) OwnsLocalhost() bool { return s.address.ownsLocalhost }

// Close gives up the address of a server that will not be served after all.
func (s *Server) Close() error {
	if s.address.twin != nil {
		return errors.Join(s.listener.Close(), s.address.twin.Close())
	}
	return s.listener.Close()
}

// Serve answers requests until ctx ends. It then takes no new ones, lets the
// writes in flight finish, and ends waits and streams through their contexts.
func (s *Server) Serve(ctx context.Context) error {
	calls, endCalls := context.WithCancelCause(context.WithoutCancel(ctx))
	defer endCalls(ErrStopping)
	server := &http.Server{
		Handler: http.HandlerFunc(s.serveHTTP), BaseContext: func(net.Listener) context.Context { return calls },
		ReadHeaderTimeout: headerTimeout, ReadTimeout: readTimeout, IdleTimeout: idleTimeout, MaxHeaderBytes: 64 << 10,
		ErrorLog: slog.NewLogLogger(s.Log.Handler(), slog.LevelWarn), DisableGeneralOptionsHandler: true,
	}
	failed := make(chan error, 2)
	if twin := s.address.twin; twin != nil {
		go func() { failed <- server.Serve(twin) }()
	}
	go func() {
		if s.address.cert == nil {
			failed <- server.Serve(s.listener)
			return
		}
		server.TLSConfig = &tls.Config{GetCertificate: s.address.cert.get}
		failed <- server.ServeTLS(s.listener, "", "")
	}()
	s.Log.Info("serving", "room", s.Room.Name(), "listen", s.listener.Addr().String(), "url", s.URL(), "version", s.Version)
	err := s.sweepUntil(ctx, failed)

	s.Log.Info("stopping")
	grace := time.AfterFunc(waitGrace, func() { endCalls(ErrStopping) })
	defer grace.Stop()
	deadline, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopTimeout)
	defer cancel()
	if server.Shutdown(deadline) != nil {
		_ = server.Close() // only clients that have stalled are left
	}
	s.running.Lock()
	defer s.running.Unlock()
	for _, fn := range slices.Backward(s.closers) {
		fn()
	}
	return err
}

// sweepUntil posts what falls due in a room that nobody calls, until ctx ends or the listener fails.
func (s *Server) sweepUntil(ctx context.Context, failed <-chan error) error {
	ticker := time.NewTicker(sweepInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case err := <-failed:
			return err
		case <-ticker.C:
			// Every look sweeps first, and takes the write lock only if something is due.
			if _, err := s.Room.Info(ctx); err != nil && ctx.Err() == nil {
				s.Log.Error("sweep failed", "error", err)
			}
			s.limits.forgetIdle()
		}
	}
}

// healthTimeout is how long the database gets to answer a health check.
const healthTimeout = 3 * time.Second

func (s *Server) health(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), healthTimeout)
	defer cancel()
	if _, err := s.Room.Info(ctx); errors.Is(err, context.DeadlineExceeded) || engine.Transient(err) {
		Refuse(w, err)
		return
	}
	JSON(w, http.StatusOK, struct {
		Status string  `json:"status"`
		Uptime float64 `json:"uptime"`
	}{"ok", float64(time.Since(s.started).Milliseconds()) / 1000})
}

// Ready says, by name and in words, that the server is ready and, unless quiet, how to get in.
func (s *Server) Ready(quiet bool) (map[string]string, string) {
	values := map[string]string{"room": s.Room.Name(), "url": s.URL()}
	lines := []string{"Serving the room " + s.Room.Name() + " at " + s.URL()}
	if !quiet {
		for _, notice := range s.notices {
			values[notice.Key], lines = notice.Value, append(lines, notice.Line)
		}
		values["board"], lines = s.BoardURL(), append(lines, "VERS_INFRA_URL="+s.BoardURL())
	}
	return values, strings.Join(lines, "\n")
}
