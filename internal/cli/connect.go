package cli

import (
	"context"

	"github.com/spf13/cobra"

	"dispatchroom/internal/cli/upkeep"
	"dispatchroom/internal/cmdline"
	"dispatchroom/internal/locate"
	"dispatchroom/internal/ops"
	"dispatchroom/internal/text"
	"dispatchroom/room"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

// A client is a room as one seat. The everyday commands get one from [app.connect], and reach the room in no other way.
type client interface {
	ops.Seat
	Close() error
}

// connect reaches the room as a seat.
func (a *app) connect(handle string) (client, error) {
	if a.isRemote() {
		c, err := a.dial("")
		if err != nil {
			return nil, err
		}
		return c.Command(handle), nil
	}
	r, err := a.open()
	if err != nil {
		return nil, err
	}
	return local{ops.Local{Caller: r.As(handle, record.ViaCLI)}}, nil
}

// person is the handle of whoever types the command: the owner or, on a server, the one whose token is at hand.
func (a *app) person() string {
	if a.isRemote() {
		return ""
	}
	return room.Owner
}

// open finds the room that --home and --room name. It makes nothing.
func (a *app) open() (*room.Room, error) {
	if a.isRemote() {
		return nil, errNotHere
	}
	opts := a.options()
	opts.Migrating = upkeep.Migrating(a.stderr)
	return room.Open(opts)
}

func (a *app) options() room.Options {
	return room.Options{Home: a.home, Room: a.room, SealKey: a.seal, Moved: a.moved}
}

func (a *app) homeDir() (string, error) { return locate.Home(a.home) }

// local is a room that this process opens itself.
type local struct{ ops.Local }

func (l local) Close() error { return l.Room().Close() }

// closeRoom drops the error of closing: what was acknowledged is on disk already.
func closeRoom(r interface{ Close() error }) { _ = r.Close() }

// look reads from the room.
func look[T any](a *app, read func(client) (T, error)) (result T, err error) {
	c, err := a.connect(a.person())
	if err != nil {
		return result, err
	}
	defer closeRoom(c)
	return read(c)
}

// ask reads from the room with one operation.
func ask[Request, Result any](ctx context.Context, a *app, op operation[Request, Result], req Request) (Result, error) {
	return look(a, func(c client) (Result, error) { return op(ctx, c, req) })
}

// lookHere is look for what a client does not offer.
func lookHere[T any](a *app, read func(*room.Room) (T, error)) (result T, err error) {
	r, err := a.open()
	if err != nil {
		return result, err
	}
	defer closeRoom(r)
	return read(r)
}

// A signer decides whose name goes on a command's write.
type signer struct {
	app *app
	as  string
}

// signer adds --as to a command that writes.
func (a *app) signer(cmd *cobra.Command) *signer {
	s := &signer{app: a}
	cmd.Flags().StringVar(&s.as, "as", "", "sign as this `seat`; required outside a terminal (default owner)")
	cmdline.CompleteFlag(cmd, "as", a.completeSeats)
	return s
}

// handle returns the seat that signs. Only a person at a terminal is taken for
// the owner: an agent's shell has none.
func (s *signer) handle() (string, error) {
	a := s.app
	switch attended := isTerminal(a.stdin) && (isTerminal(a.stdout) || isTerminal(a.stderr)); {
	case s.as != "":
		a.byAgent = !attended && rules.Name(s.as) != room.Owner
		return s.as, nil
	case attended:
		return a.person(), nil
	}
	return "", cmdline.Usagef("outside a terminal, say who signs with --as NAME. An agent gives its own seat, and asks its human for what that seat may not do; a person's script gives --as owner")
}

// An operation is what a client can be asked.
type operation[Request, Result any] = func(context.Context, ops.Seat, Request) (Result, error)

// send makes one of a client's writes and prints its receipt.
func send[Request any](cmd *cobra.Command, as *signer, op operation[Request, *room.Receipt], req Request) error {
	receipt, err := act(cmd, as, op, req)
	if err != nil {
		return err
	}
	if err := as.app.printReceipt(receipt); err != nil {
		return err
	}
	if receipt.Post == nil {
		return exitFailed // a draft was held, or there was nothing to claim
	}
	return nil
}

// act makes one of a client's writes.
func act[Request, Result any](cmd *cobra.Command, as *signer, op operation[Request, Result], req Request) (result Result, err error) {
	handle, err := as.handle()
	if err != nil {
		return result, err
	}
	c, err := as.app.connect(handle)
	if err != nil {
		return result, err
	}
	defer closeRoom(c)
	return op(cmd.Context(), c, req)
}

// govern makes a write that a client does not offer.
func govern[T any](as *signer, write func(*room.Caller) (T, error)) (result T, err error) {
	handle, err := as.handle()
	if err != nil {
		return result, err
	}
	return lookHere(as.app, func(r *room.Room) (T, error) { return write(r.As(handle, record.ViaCLI)) })
}

func (a *app) printReceipt(receipt *room.Receipt) error {
	out := a.view().Receipt(receipt)
	if receipt.Post != nil && receipt.Post.Seq == firstPost {
		out += "\nThis is the first post in the room " + text.Line(receipt.Room) + "."
	}
	if !a.json {
		return writeText(a.stdout, out)
	}
	// The write stands, also if it has ended the credential with which the needs' texts would be read.
	words, _ := a.wordsOf(receipt)
	return a.writeJSON(receipt, words)
}

// firstPost follows the two entries with which a room opens and seats its owner.
const firstPost = 3
