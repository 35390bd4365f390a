package audit_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"dispatchroom/internal/board/tasks"
	"dispatchroom/internal/engine"
	"dispatchroom/internal/pgtest"
	"dispatchroom/room"
	"dispatchroom/room/audit"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
	"dispatchroom/room/rules/transition"
	"dispatchroom/store"
)

var steps = flag.Int("steps", 250, "how many calls each run of the model makes")

func TestMain(m *testing.M) {
	// Defaults that the command line overrides; -rapid.seed=0 draws a new one.
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "8", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(pgtest.Main(m))
}

// TestTablesAlwaysEqualAReplay makes random calls of every kind, most of them
// sensible. The rules cannot vouch for themselves, so it also holds the room to what must always be true.
func TestTablesAlwaysEqualAReplay(t *testing.T) {
	for database, name := range map[string]func(testing.TB) string{"sqlite": func(testing.TB) string { return "model" }, "postgres": pgtest.Room} {
		t.Run(database, func(t *testing.T) {
			name(t) // which may skip the test
			verbs := map[record.Verb]int{}
			rapid.Check(t, func(rt *rapid.T) {
				w := newWorld(rt, room.Options{Home: t.TempDir(), Dir: t.TempDir(), Room: name(t)})
				defer w.close()
				for step := range *steps {
					if w.step(); step%40 == 39 {
						w.board()
						w.verify()
					}
				}
				w.finish(verbs)
			})
			t.Logf("entries by verb: %v", verbs)
			if database != "sqlite" || t.Failed() || testing.Short() { // which makes a single run
				return
			}
			for _, verb := range transition.Verbs() {
				if verbs[verb] == 0 && verb != record.Restore && verb != record.Rewind { // which follow a restore and a failover
					t.Errorf("no run posted %q", verb)
				}
			}
		})
	}
}

// A world is a room with its agents, on a clock that the test moves.
type world struct {
	*room.Room
	t     *rapid.T
	ctx   context.Context
	now   time.Time
	owner *room.Caller
	conns map[string]*room.Conn // by the handle of the seat, or of the child, that it holds
	words int
	// before is how many posts there were before the call that is being made.
	before int

	needs    map[int64]*room.Need
	seats    map[string]room.Member
	posts    []*room.Post
	redacted []string
}

func newWorld(t *rapid.T, opts room.Options) *world {
	w := &world{t: t, ctx: t.Context(), now: time.Date(2027, 1, 4, 9, 0, 0, 0, time.UTC), conns: map[string]*room.Conn{}}
	opts.Now = func() time.Time { return w.now }
	var err error
	w.Room, err = room.Open(opts)
	w.must(err)
	w.owner = w.As(room.Owner, record.ViaCLI)
	for _, handle := range agents {
		w.must(w.launch(handle, rules.AutonomyRun))
	}
	w.must(errOf(w.owner.Configure(w.ctx, rules.SettingLand, oneOf(w, "off", "main"))))
	w.look()
	return w
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) close() {
	for _, conn := range w.conns {
		_ = conn.Close() // the test has its verdict
	}
	_ = w.Close()
}

func (w *world) step() {
	name := pick(w, weightedActions())
	w.before = len(w.posts)
	err := actions[name].do(w)
	w.t.Logf("%s: %v", name, err)
	refusal, refused := errors.AsType[*room.Error](err)
	if err != nil && (!refused || refusal.Code == rules.Unavailable || refusal.Code == rules.Internal || refusal.Next == "") {
		w.t.Fatalf("%s failed with no refusal: %v", name, err)
	}
	w.look()
	for _, p := range w.posts[w.before:] {
		w.t.Logf("  #%d %s %s", p.Seq, p.Seat, p.Act())
		if refused && p.Seat != rules.Host { // an idle session ends and returns first
			w.t.Fatalf("%s was refused, yet wrote #%d", name, p.Seq)
		}
	}
	w.holdInvariants()
}

// look reads the whole room, after any sweep that is due.
func (w *world) look() {
	ledger, err := w.Ledger(w.ctx, room.LedgerRequest{State: "all", PageSize: -1})
	w.must(err)
	roster, err := w.Roster(w.ctx)
	w.must(err)
	posts, err := w.Log(w.ctx, room.LogRequest{After: int64(len(w.posts))})
	w.must(err)
	w.needs, w.seats, w.posts = map[int64]*room.Need{}, map[string]room.Member{}, append(w.posts, posts...)
	counts := map[rules.NeedState]int64{}
	for _, n := range ledger.Needs {
		w.needs[n.N] = n
		counts[n.State]++
	}
	for _, member := range roster.Seats {
		w.seats[member.Handle] = member
	}
	for _, state := range rules.States {
		if counts[state] != ledger.Tally.Of(state) {
			w.t.Fatalf("%d needs are %s, and the tally says %d", counts[state], state, ledger.Tally.Of(state))
		}
	}
}

func (w *world) holdInvariants() {
	for _, n := range w.needs {
		if why := w.faultOfNeed(n); why != "" {
			w.t.Fatalf("#%d %s: %+v\nholder: %+v", n.N, why, *n, w.seats[n.Holder].Seat)
		}
	}
	for _, seat := range w.seats {
		if why := w.faultOfSeat(seat); why != "" {
			w.t.Fatalf("%s %s: %+v", seat.Handle, why, *seat.Seat)
		}
	}
}

func (w *world) faultOfNeed(n *room.Need) string {
	var waits, dead []int64
	for _, number := range n.After {
		if before := w.needs[number]; before.State != rules.Done && before.Ruling != rules.Complete && before.Was != rules.Done {
			if waits = append(waits, number); before.State == rules.Closed {
				dead = append(dead, number)
			}
		}
	}
	same := func(a, b []int64) bool {
		return slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
	}
	holder, addressee := w.seats[n.Holder], w.seats[n.To]
	switch {
	case !same(waits, n.Waits) || !same(dead, n.Dead):
		return fmt.Sprintf("should wait on %v, of which %v are dead", waits, dead)
	case w.reaches(n.After, n.N, map[int64]bool{}):
		return "comes after itself"
	case n.Children != w.childrenOf(n):
		return fmt.Sprintf("should have the children %+v", w.childrenOf(n))
	case n.Held() && (n.Epic || n.Children.Live > 0):
		return "is held, though its children are the work"
	case n.Landing && (n.State != rules.InReview || n.Land == "" || n.Pinned.Commit == ""):
		return "awaits landing without a commit, a branch or the state for it"
	case n.State == rules.Done && n.Land != "" && n.Landed.Entry == 0:
		return "is done, and has not landed"
	case n.State == rules.Open && n.Holder != "", n.Held() && holder.Seat == nil:
		return "has the wrong holder for its state"
	case n.Live() && n.Orphaned != (addressee.Seat != nil && addressee.Ended != ""):
		return "is wrong about its addressee's end"
	case n.Held() && !n.Proxy && !slices.Contains(holder.Holds, n.N):
		return "is not among its holder's"
	case n.Held() && (n.State == rules.Paused) != holder.Paused && holder.Ended == "":
		return "is not paused just when its holder is"
	case n.Held() && holder.Ended != "" && n.State != rules.Paused:
		return "is held by a seat that has ended"
	case (n.State == rules.Paused) != (n.Was != "") && !n.Deleted:
		return "is wrong about what a pause interrupted"
	}
	for _, other := range w.needs {
		if w.collide(n, other) {
			return fmt.Sprintf("touches the files of #%d, which %s holds", other.N, other.Holder)
		}
	}
	return ""
}

func (w *world) childrenOf(parent *room.Need) (children rules.Children) {
	for _, n := range w.needs {
		if n.Parent != parent.N {
			continue
		}
		children.All++
		if n.Live() {
			children.Live++
		}
		if n.Satisfies() {
			children.Done++
		}
	}
	return children
}

// collide reports whether two agents are at work on the same files. A child is its parent's agent once it has left.
func (w *world) collide(a, b *room.Need) bool {
	if !a.Held() || !b.Held() || a.Holder == b.Holder || a.Proxy || b.Proxy {
		return false
	}
	return slices.ContainsFunc(a.Paths(), func(outer string) bool {
		return slices.ContainsFunc(b.Paths(), func(inner string) bool { return strings.HasPrefix(inner+"/", outer+"/") })
	})
}

func (w *world) reaches(from []int64, goal int64, seen map[int64]bool) bool {
	return slices.ContainsFunc(from, func(n int64) bool {
		fresh := !seen[n]
		seen[n] = true
		return n == goal || fresh && w.reaches(w.needs[n].After, goal, seen)
	})
}

func (w *world) faultOfSeat(seat room.Member) string {
	for _, number := range seat.Holds {
		if n := w.needs[number]; !n.Held() || n.Holder != seat.Handle || n.Proxy {
			return fmt.Sprintf("lists #%d, which it does not hold", number)
		}
	}
	for _, number := range seat.Handed {
		if !slices.Contains(seat.Holds, number) {
			return fmt.Sprintf("was handed #%d, which it does not hold", number)
		}
	}
	parent := w.seats[seat.Parent]
	switch {
	case seat.Ended == "" && !seat.Alive(record.TimeOf(w.now)):
		return "has outlived its end date"
	case seat.Ended != "" && len(seat.Sessions)+len(seat.Children) > 0:
		return "has ended, and keeps a session or a child"
	case seat.Parent != "" && slices.Contains(parent.Children, seat.Handle) != (seat.Ended == ""):
		return "is not among its parent's children just while it lives"
	case seat.Parent != "" && seat.Ended == "" && (seat.Chair || seat.Dials != parent.Dials || !slices.Contains(parent.Sessions, seat.Sessions[0])):
		return "does not follow its parent"
	}
	return ""
}

func (w *world) verify() *audit.Report {
	report, err := w.VerifyWith(w.ctx, audit.Options{Deep: true})
	w.must(err)
	return report
}

// board returns the board's tasks as JSON.
func (w *world) board() []byte {
	all, err := tasks.List(w.ctx, w.Room, tasks.Filter{})
	w.must(err)
	encoded, err := json.Marshal(all)
	w.must(err)
	return encoded
}

// sinceEitherWay holds the two queries for recent needs to each other.
func (w *world) sinceEitherWay() {
	w.must((*engine.Engine)(w.Room).View(w.ctx, func(t *engine.Tx) error {
		for since := int64(1); since <= t.Seq; since += 7 {
			byEntry, byNeed := t.Picks(store.Filter{Since: since}, rules.Stages), t.Picks(store.Filter{Since: since, SinceLong: true}, rules.Stages)
			if !slices.Equal(slices.Sorted(slices.Values(byEntry)), slices.Sorted(slices.Values(byNeed))) {
				return fmt.Errorf("since #%d the entries give %v, and the needs %v", since, byEntry, byNeed)
			}
		}
		return nil
	}))
}

// finish checks the export, a receipt for each need, the views and a rebuild.
func (w *world) finish(verbs map[record.Verb]int) {
	checkpoint, err := w.Checkpoint(w.ctx)
	w.must(err)
	live := w.verify()
	var all bytes.Buffer
	_, err = w.Export(w.ctx, &all, nil)
	w.must(err)
	exported, err := audit.Verify(w.ctx, bytes.NewReader(all.Bytes()), audit.Options{Checkpoints: []*audit.Checkpoint{checkpoint}})
	if w.must(err); *exported != *live {
		w.t.Fatalf("the export has %+v, and the room %+v", exported, live)
	}
	for _, n := range slices.Sorted(maps.Keys(w.needs)) {
		receipt, err := w.Prove(w.ctx, room.N(n), checkpoint)
		w.must(err)
		for _, other := range w.needs {
			if other.N != n && other.Title != "" && bytes.Contains(receipt, []byte(other.Title)) {
				w.t.Fatalf("the receipt of #%d shows the title of #%d", n, other.N)
			}
		}
		thread, err := w.Thread(w.ctx, room.ThreadRequest{Need: room.N(n), Limit: -1})
		w.must(err)
		fmt.Fprint(&all, *thread.Work.Need, thread.Work.Text, thread.Work.Detail)
	}
	for _, seat := range w.seats {
		fmt.Fprint(&all, *seat.Seat)
	}
	all.Write(w.board())
	for _, word := range w.redacted {
		copied := func(p *room.Post) bool {
			return p.Post.Args.Ruling == rules.Dispute && slices.Contains(p.Words.Tags, word)
		}
		if slices.ContainsFunc(w.posts, copied) {
			continue // the dispute and its need each have that tag, and only one was redacted
		}
		found, err := w.Search(w.ctx, room.SearchRequest{Query: word})
		w.must(err)
		if before, _, shows := strings.Cut(all.String(), word); shows || len(found.Hits) > 0 {
			w.t.Fatalf("%s was redacted, yet has %d hits or follows %s", word, len(found.Hits), before[max(0, len(before)-700):])
		}
	}
	w.sinceEitherWay()
	_, err = w.Waiting(w.ctx, room.Owner)
	w.must(err)
	rebuilt, err := w.Rebuild(w.ctx, nil)
	if w.must(err); *rebuilt != *live || *w.verify() != *live {
		w.t.Fatalf("the rebuild has %+v, and the room had %+v", rebuilt, live)
	}
	for _, p := range w.posts {
		verbs[p.Post.Verb]++
	}
}
