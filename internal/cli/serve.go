package cli

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"runtime"

	"github.com/spf13/cobra"

	"dispatchroom/internal/board"
	"dispatchroom/internal/cmdline"
	"dispatchroom/internal/desk"
	"dispatchroom/internal/remote"
	"dispatchroom/internal/serve"
	"dispatchroom/internal/terminal"
)

// spareHeap has the collector count some bytes as in use, until release. A server's own heap is so small that it would
// be collected every few dozen calls. Unlike a higher GOGC, this costs a large heap no more. Call it
// before the first collection, while pages need no clearing, and these are never touched.
func spareHeap(bytes int) (release func()) {
	ballast := make([]byte, bytes)
	return func() { runtime.KeepAlive(ballast) }
}

// mountFronts puts each front on a server.
func mountFronts(ctx context.Context, s *serve.Server) error {
	for _, mount := range []func(context.Context, *serve.Server) error{
		board.Mount,
		desk.Mount,
		remote.Mount,
	} {
		if err := mount(ctx, s); err != nil {
			return err
		}
	}
	return nil
}

func (a *app) serveCommand() *cobra.Command {
	var config serve.Config
	var verbose, quiet bool
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve the desk, the task board API and remote seats",
		Long: `Serve this room over HTTP: the desk at /, the task board API at /board, MCP at
/mcp, /health and /metrics. It makes the room if there is none.

The board's shared token is $VERS_AUTH_TOKEN, or else a new one at each start.
Links and tokens go to standard output, and the log to standard error.`,
		Args: cmdline.Takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if !(config.SeatRate >= 0 && config.BoardRate >= 0) {
				return cmdline.Usagef("a rate is a number of requests a second, or 0 for no limit")
			}
			defer spareHeap(24 << 20)()
			r, err := a.open()
			if err != nil {
				return err
			}
			defer closeRoom(r)
			ctx, stop := terminal.Interruptible(cmd.Context())
			defer stop()
			config.BoardToken, config.Version, config.Log = os.Getenv("VERS_AUTH_TOKEN"), Version(), a.logger(verbose)
			s, err := serve.Listen(ctx, r, config)
			if err != nil {
				return err
			}
			if err = mountFronts(ctx, s); err == nil {
				err = a.print(s.Ready(quiet))
			}
			if err != nil {
				return errors.Join(err, s.Close())
			}
			return s.Serve(ctx)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&config.Listen, "listen", serve.DefaultAddress, "`address` to listen on; one that is not loopback needs TLS or --behind-proxy")
	flags.StringArrayVar(&config.URLs, "url", nil, "`URL` under which clients know this server, like https://room.example.com (repeatable)")
	flags.StringVar(&config.CertFile, "tls-cert", "", "PEM `file` with the TLS certificate and its chain")
	flags.StringVar(&config.KeyFile, "tls-key", "", "PEM `file` with the certificate's private key")
	flags.BoolVar(&config.BehindProxy, "behind-proxy", false, "a proxy in front ends TLS and sets X-Forwarded-For")
	flags.Float64Var(&config.SeatRate, "seat-rate", serve.DefaultSeatRate, "`requests` a second for each seat; 0 is no limit")
	flags.Float64Var(&config.BoardRate, "board-rate", serve.DefaultBoardRate, "`requests` a second for the shared token; 0 is no limit")
	flags.BoolVar(&verbose, "verbose", false, "log every request, not only refusals and failures")
	flags.BoolVar(&quiet, "quiet", false, "print no token or sign-in link, for output that is kept in a log")
	return cmd
}

func (a *app) logger(verbose bool) *slog.Logger {
	opts := &slog.HandlerOptions{}
	if verbose {
		opts.Level = slog.LevelDebug
	}
	if a.json {
		return slog.New(slog.NewJSONHandler(a.stderr, opts))
	}
	return slog.New(slog.NewTextHandler(a.stderr, opts))
}
