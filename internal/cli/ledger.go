package cli

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"dispatchroom/internal/ops"
	"dispatchroom/room"
)

func (a *app) ledgerCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "ledger",
		Short: "Show what waits on you, the needs, and what each seat is doing",
		Long: `Opens with what waits on you (pauses, questions, blockers, reviews, drafts,
returns, seats about to end), each with the command that settles it.

With --json it prints, unpaged:

  {"room", "needs": [{"n", "id", "title", "state", "holder", "item", "after", …}],
   "seats": [{"handle", "roles", "custody", "ends", "doing", "at", …}], "waiting", "tally"}`,
		Example: "  dispatch ledger\n  dispatch ledger --state ready --tag backend",
		Args:    takes(0, 0),
	}
	var req room.LedgerRequest
	all := cmd.Flags().Bool("all", false, "list every need, finished ones too, unpaged")
	choiceFlag(cmd, &req.State, "state", "only needs in this `state`, or the seats", room.LedgerStates...)
	cmd.Flags().StringVar(&req.Holder, "holder", "", "only needs that this `seat` holds")
	cmd.Flags().StringVar(&req.Tag, "tag", "", "only needs with this `tag`")
	a.textFlag(cmd, &req.Query, "query", "only needs whose thread has these `words`")
	cmd.Flags().IntVar(&req.Page, "page", 0, "show this page `number`")
	completeFlag(cmd, "holder", a.completeSeats)

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		filtered := req != room.LedgerRequest{}
		if *all {
			req.State = cmp.Or(req.State, everything.State)
		}
		if req.Page == 0 && (*all || a.json) {
			req.PageSize = -1
		}
		o, err := look(a, func(c client) (*overview, error) { return readOverview(cmd.Context(), c, req, a.json) })
		switch {
		case err != nil:
			return err
		case a.json:
			return writeJSON(a.stdout, o.forJSON())
		}
		view := a.view()
		out := view.Ledger(o.ledger, req)
		if waiting := view.Waiting(o.waiting); waiting != "" && !filtered {
			out = waiting + a.elsewhere(cmd) + "\n\n" + out
		}
		return writeText(a.stdout, out)
	}
	return cmd
}

// elsewhere warns that the commands printed for a room named by flag would, as they stand, reach another.
func (a *app) elsewhere(cmd *cobra.Command) string {
	for _, flag := range []string{"room", "home"} {
		if cmd.Flags().Changed(flag) {
			return "\n  Give each command the same --" + flag + "."
		}
	}
	return ""
}

// everything is the request of --all with no filter.
var everything = room.LedgerRequest{State: "all", PageSize: -1}

// overview is all that `dispatch ledger` shows.
type overview struct {
	ledger  *room.Ledger
	roster  *room.Roster
	waiting *room.Waiting
}

func readOverview(ctx context.Context, c client, req room.LedgerRequest, withRoster bool) (_ *overview, err error) {
	o := new(overview)
	if o.ledger, err = ops.Ledger.On(ctx, c, req); err != nil {
		return nil, err
	}
	if req == everything {
		// The room adds the status table to its plain overview alone.
		plain, err := ops.Ledger.On(ctx, c, room.LedgerRequest{PageSize: 1})
		if err != nil {
			return nil, err
		}
		o.ledger.Table = plain.Table
	}
	if withRoster {
		if o.roster, err = ops.Roster.On(ctx, c, ops.None{}); err != nil {
			return nil, err
		}
	}
	o.waiting, err = ops.Waiting.On(ctx, c, ops.None{})
	return o, err
}

// needJSON and seatJSON always have the documented keys, which the room's own
// types leave out when they are empty.
type needJSON struct {
	*room.Need
	Title  string  `json:"title"`
	Holder *string `json:"holder"`
	Item   *string `json:"item"`
	After  []int64 `json:"after"`
}

type seatJSON struct {
	room.Member
	Roles   []string   `json:"roles"`
	Custody *string    `json:"custody"`
	Ends    *room.Time `json:"ends"`
	Doing   string     `json:"doing"`
	At      *room.Time `json:"at"`
}

type overviewJSON struct {
	Room    string        `json:"room"`
	Needs   []needJSON    `json:"needs"`
	Seats   []seatJSON    `json:"seats"`
	Waiting *room.Waiting `json:"waiting"`
	Tally   room.Tally    `json:"tally"`
}

func (o *overview) forJSON() overviewJSON {
	needs := make([]needJSON, len(o.ledger.Needs))
	for i, n := range o.ledger.Needs {
		needs[i] = needJSON{n, n.Title, orNull(n.Holder), orNull(n.Item), orEmpty(n.After)}
	}
	return overviewJSON{o.ledger.Room, needs, seatsJSON(o.roster), o.waiting, o.ledger.Tally}
}

func seatsJSON(roster *room.Roster) []seatJSON {
	seats := make([]seatJSON, len(roster.Seats))
	for i, m := range roster.Seats {
		seats[i] = seatJSON{m, orEmpty(m.Roles), orNull(m.Custody), orNull(m.Ends), m.Doing, orNull(m.At)}
	}
	return seats
}

func orNull[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}

func orEmpty[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}
