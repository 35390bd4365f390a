package views

import (
	"cmp"
	"context"

	"dispatchroom/internal/desk/diff"
	"dispatchroom/internal/desk/seen"
	"dispatchroom/internal/engine"
	"dispatchroom/room"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
	"dispatchroom/store"
)

// Standing is what a need's pages say beyond its thread.
type Standing struct {
	Imported bool         // its words came from another tracker, and so do the numbers in them
	LandsOn  string       // the branch on which its work must be to be done
	Waiters  []*room.Need // the first that its invalidation, with its children's, would leave stuck
	Verdicts []*room.Post // its last landings and send-backs, the newest first
	Commits  diff.Work
}

// ReadStanding returns that of a need as it was just read.
func ReadStanding(ctx context.Context, r *room.Room, n *room.Need) (*Standing, error) {
	const verdicts = 3
	s := &Standing{}
	return s, (*engine.Engine)(r).View(ctx, func(t *engine.Tx) error {
		*s = Standing{LandsOn: n.LandsOn(t.Settings())}
		for of := n; of != nil && !s.Imported; of = t.Need(of.Disputes) { // a dispute carries the words along
			s.Imported = of.Origin != ""
		}
		if n.Live() {
			s.Waiters = t.Needs(Waiters(t, []int64{n.N}, n.Children.Live > 0))
		}
		s.Commits = diff.Work{Commit: cmp.Or(n.Commit, n.Prior.Commit), Start: n.Start, Branch: s.LandsOn}
		if n.Pinned.Commit == "" {
			return nil
		}
		if !n.Held() && n.State != rules.Open && n.Land != "" {
			s.Commits.Commit = n.Pinned.Commit
		}
		for _, row := range t.EntriesAt(t.Verdicts(n.N, verdicts)) {
			e := t.Decode(row.Signed)
			s.Verdicts = append([]*room.Post{{Entry: *e}}, s.Verdicts...)
			if a := e.Post.Args; e.Post.Verb == record.Land && a.Commit == s.Commits.Commit {
				s.Commits.Before = a.Landing.Before
			}
		}
		return nil
	})
}

// Waiters returns the first of the other live needs that wait for some needs or, with children, for any live one below those.
func Waiters(t *engine.Tx, needs []int64, children bool) []int64 {
	all := needs
	for i := 0; children && i < len(needs); i++ {
		all = append(t.Picks(store.Filter{Below: needs[i]}, rules.LiveStages), all...)
	}
	return t.Waiters(all, room.MaxWaiting)
}

// PageOf returns on which page of a need's thread a post stands, counting from zero at the newest.
func PageOf(ctx context.Context, r *room.Room, need room.Ref, post int64, pageSize int) (page int, err error) {
	err = (*engine.Engine)(r).View(ctx, func(t *engine.Tx) error {
		n, err := t.ResolveNeed(string(need))
		if err == nil {
			page = int(t.Newer(n.N, max(post, n.N))) / pageSize
		}
		return err
	})
	return page, err
}

// Subjects returns, by their ids, the needs that some drafts are about.
func Subjects(ctx context.Context, r *room.Room, drafts []*room.Draft) (map[string]*room.Need, error) {
	needs := map[string]*room.Need{}
	if len(drafts) == 0 {
		return needs, nil
	}
	return needs, (*engine.Engine)(r).View(ctx, func(t *engine.Tx) error {
		for _, d := range drafts {
			needs[d.ID] = t.Need(d.Entry.About())
		}
		return nil
	})
}

// PlanVersion returns the present version of a plan's needs.
func PlanVersion(ctx context.Context, r *room.Room, name string) (v seen.Version, err error) {
	err = (*engine.Engine)(r).View(ctx, func(t *engine.Tx) error {
		v = seen.Plan(t, name)
		return nil
	})
	return v, err
}
