package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"dispatchroom/internal/locate"
	"dispatchroom/internal/text"
	"dispatchroom/room"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

// client is all that the everyday commands ask of a room, as one seat. They get
// one from [app.connect] and reach the room in no other way.
type client interface {
	Ledger(context.Context, room.LedgerRequest) (*room.Ledger, error)
	Thread(context.Context, room.ThreadRequest) (*room.Thread, error)
	Log(context.Context, room.LogRequest) ([]*room.Post, error)
	WireAfter(context.Context, int64) (*room.Wire, error)
	Search(context.Context, room.SearchRequest) (*room.Found, error)
	Roster(context.Context) (*room.Roster, error)
	Waiting(context.Context) (*room.Waiting, error)
	Inbox(ctx context.Context, wait time.Duration) (*room.Inbox, error)

	Need(context.Context, room.NeedRequest) (*room.Receipt, error)
	Claim(context.Context, room.ClaimRequest) (*room.Receipt, error)
	Status(context.Context, room.StatusRequest) (*room.Receipt, error)
	Done(context.Context, room.DoneRequest) (*room.Receipt, error)
	Release(context.Context, room.ReleaseRequest) (*room.Receipt, error)
	Post(context.Context, room.PostRequest) (*room.Receipt, error)
	Pause(context.Context, room.PauseRequest) (*room.Receipt, error)
	Rule(context.Context, room.RuleRequest) (*room.Receipt, error)

	Invite(context.Context, room.InviteRequest) (*room.Invitation, error)
	Approve(context.Context, room.ApproveRequest) (*room.Receipt, error)
	Revoke(ctx context.Context, handle string) (*room.Receipt, error)
	Extend(context.Context, room.ExtendRequest) ([]*room.Seat, error)
	Grant(context.Context, room.GrantRequest) (*room.Receipt, error)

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
	return local{r, r.As(handle, record.ViaCLI)}, nil
}

// open finds the room that --home and --room name. It makes nothing.
func (a *app) open() (*room.Room, error) {
	if a.isRemote() {
		return nil, errNotHere
	}
	return room.Open(a.options())
}

func (a *app) options() room.Options {
	return room.Options{Home: a.home, Room: a.room, SealKey: a.seal}
}

func (a *app) homeDir() (string, error) { return locate.Home(a.home) }

// local is a room that this process opens itself. Its looks belong to no seat.
type local struct {
	*room.Room
	*room.Caller
}

func (l local) Ledger(ctx context.Context, req room.LedgerRequest) (*room.Ledger, error) {
	return l.Room.Ledger(ctx, req)
}

func (l local) Thread(ctx context.Context, req room.ThreadRequest) (*room.Thread, error) {
	return l.Room.Thread(ctx, req)
}

func (l local) Waiting(ctx context.Context) (*room.Waiting, error) {
	return l.Room.Waiting(ctx, l.Handle())
}

// closeRoom drops the error of closing: what was acknowledged is on disk already.
func closeRoom(r interface{ Close() error }) { _ = r.Close() }

// look reads from the room.
func look[T any](a *app, read func(client) (T, error)) (result T, err error) {
	c, err := a.connect(room.Owner)
	if err != nil {
		return result, err
	}
	defer closeRoom(c)
	return read(c)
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
	completeFlag(cmd, "as", a.completeSeats)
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
		if a.isRemote() {
			return "", nil // the person whose token is at hand
		}
		return room.Owner, nil
	}
	return "", usagef("outside a terminal, say who signs with --as NAME. An agent gives its own seat, and asks its human for what that seat may not do; a person's script gives --as owner")
}

// send makes one of a client's writes and prints its receipt.
func send[Request any](cmd *cobra.Command, as *signer, write func(client, context.Context, Request) (*room.Receipt, error), req Request) error {
	handle, err := as.handle()
	if err != nil {
		return err
	}
	c, err := as.app.connect(handle)
	if err != nil {
		return err
	}
	defer closeRoom(c)
	receipt, err := write(c, cmd.Context(), req)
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
func act[Request, Result any](cmd *cobra.Command, as *signer, write func(client, context.Context, Request) (Result, error), req Request) (result Result, err error) {
	handle, err := as.handle()
	if err != nil {
		return result, err
	}
	c, err := as.app.connect(handle)
	if err != nil {
		return result, err
	}
	defer closeRoom(c)
	return write(c, cmd.Context(), req)
}

// govern makes a write that a client does not offer.
func govern[T any](as *signer, write func(*room.Caller) (T, error)) (result T, err error) {
	handle, err := as.handle()
	if err != nil {
		return result, err
	}
	return lookHere(as.app, func(r *room.Room) (T, error) { return write(r.As(handle, record.ViaCLI)) })
}

// governAndPrint is govern for a write whose result is a receipt.
func governAndPrint(as *signer, write func(*room.Caller) (*room.Receipt, error)) error {
	receipt, err := govern(as, write)
	if err != nil {
		return err
	}
	return as.app.printReceipt(receipt)
}

func (a *app) printReceipt(receipt *room.Receipt) error {
	out := a.view().Receipt(receipt)
	if receipt.Post != nil && receipt.Post.Seq == firstPost {
		out += "\nThis is the first post in the room " + text.Line(receipt.Room) + "."
	}
	return a.print(receipt, out)
}

// firstPost follows the two entries with which a room opens and seats its owner.
const firstPost = 3
