package load

import (
	"errors"
	"fmt"
	"os"
	"testing"

	"dispatchroom/internal/pgtest"
	"dispatchroom/internal/roomtest"
	"dispatchroom/room"
	"dispatchroom/room/rules"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

// chain is n tasks of which each waits for the one before; the first half are done.
func chain(n int) Request {
	return Request{Tracker: "beads", Len: n, Memories: []string{"Mind the gap"}, Task: func(i int) (*Task, error) {
		task := &Task{ID: fmt.Sprint("link-", i), Title: fmt.Sprint("Link ", i), State: rules.Open, Priority: 2, Tags: []string{"chain"}}
		if i < n/2 {
			task.State = rules.Done
		}
		if i > 0 {
			task.After = []int{i - 1}
		}
		return task, nil
	}}
}

func TestImportIsAllOrNothing(t *testing.T) {
	roomtest.OnBoth(t, func(t *testing.T, r *roomtest.Room) {
		const tasks = 1200 // several of the batches in which entries are signed
		api := r.Agent("api")
		for i := range 9 { // so that the import starts in the middle of the Merkle tree
			roomtest.Must(r.Owner.Need(t.Context(), room.NeedRequest{Title: new(fmt.Sprint("Earlier work ", i)), Priority: new(4)}))(t)
		}
		news := roomtest.Must(api.Read(t.Context(), room.ReadRequest{}))(t)
		api.Pass(news, len(news.Posts))
		before := r.Posts()

		broken, whole := chain(tasks), chain(tasks)
		broken.Task = func(i int) (*Task, error) {
			if i == tasks-1 {
				return nil, errors.New("the disk went away")
			}
			return whole.Task(i)
		}
		roomtest.Refused(Import(t.Context(), r.Owner, broken))(t, rules.Unavailable, "the disk went away")
		roomtest.Refused(Import(t.Context(), api, whole))(t, rules.Forbidden, "Only a chair imports")
		roomtest.Equal(t, "the log after two failures", r.Posts(), before)

		done := roomtest.Must(Import(t.Context(), r.Owner, whole))(t)
		roomtest.Equal(t, "the entries", r.Posts()-before, done.Entries)
		roomtest.Equal(t, "the news for a seat", len(roomtest.Must(api.Read(t.Context(), room.ReadRequest{}))(t).Posts), 0)
		roomtest.Equal(t, "the first ready need", roomtest.Must(api.Claim(t.Context(), room.ClaimRequest{}))(t).Need.Item, fmt.Sprint("link-", tasks/2))
		roomtest.Equal(t, "the entries of a second run", roomtest.Must(Import(t.Context(), r.Owner, whole))(t).Entries, 0)
		roomtest.Must(r.Verify(t.Context()))(t)
	})
}

func TestAnOpenTaskWaitsOnlyForAnAssigneeWhoHasASeat(t *testing.T) {
	r := roomtest.New(t)
	r.Agent("api")
	assignees := []string{"API", "someone else"}
	done := roomtest.Must(Import(t.Context(), r.Owner, Request{Tracker: "beads", Len: 2, Task: func(i int) (*Task, error) {
		return &Task{ID: fmt.Sprint(i), Title: "Work", State: rules.Open, Assignee: assignees[i]}, nil
	}}))(t)
	for i, want := range []string{"api", ""} {
		n := r.Get(room.N(done.Needs[i].N))
		roomtest.Equal(t, "the addressee and the byline", n.To+"/"+n.Assignee, want+"/"+assignees[i])
	}
}

func TestImportedBlockedWorkDoesNotHideASeatsBlocker(t *testing.T) {
	r := roomtest.New(t)
	roomtest.Must(Import(t.Context(), r.Owner, Request{Tracker: "beads", Len: room.MaxWaiting, Task: func(i int) (*Task, error) {
		return &Task{ID: fmt.Sprint(i), Title: "Some day", State: rules.Blocked}, nil
	}}))(t)
	api := r.Agent("api")
	roomtest.Must(api.Claim(t.Context(), room.ClaimRequest{Need: r.Need("Today")}))(t)
	roomtest.Must(api.Status(t.Context(), room.StatusRequest{Doing: "No credentials", Note: "blocker"}))(t)
	blockers := roomtest.Must(r.Waiting(t.Context(), room.Owner))(t).Blockers
	roomtest.Equal(t, "what waits on the owner", fmt.Sprint(len(blockers), " ", blockers[0].Need.Title), "1 Today")
	roomtest.Equal(t, "the blocked needs", len(roomtest.Must(r.Ledger(t.Context(), room.LedgerRequest{State: "blocked", PageSize: -1}))(t).Needs), room.MaxWaiting+1)
}
