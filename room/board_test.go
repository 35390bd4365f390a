package room

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

func (d *desk) boardText(filter TaskFilter) string {
	d.t.Helper()
	var all strings.Builder
	for _, card := range must(d.Tasks(d.t.Context(), filter))(d.t) {
		all.Write(card.JSON())
		all.WriteByte('\n')
	}
	return all.String()
}

// forgetBoard makes the next look at the board read everything from the database.
func (d *desk) forgetBoard() *desk {
	d.board = boardCache{}
	return d
}

// Whatever is written, here or by another process, the cached board equals one that is read afresh.
func TestTheBoardsCacheIsExact(t *testing.T) {
	suite(t, func(t *testing.T, d *desk) {
		ctx, random := t.Context(), rand.New(rand.NewPCG(6, 1))
		other, fresh := d.reopen(d.opts.Dir), d.reopen(d.opts.Dir)
		api, chair := other.seat("api"), other.chair("chair")
		writers := []*Caller{d.As(Board, record.ViaBoard), d.As(Board, record.ViaBoard), other.As(Board, record.ViaBoard), api, chair}
		needs := []Ref{d.need("First")}
		pick := func(from ...string) string { return from[random.IntN(len(from))] }
		need := func() Ref { return needs[len(needs)-1-random.IntN(min(len(needs), 6))] }
		written := map[string]bool{}
		for step := range 600 {
			word := fmt.Sprint("word-", step)
			recent := N(max(1, d.posts()-random.Int64N(8)))
			var err error
			kind := pick("board", "board", "board", "board", "board", "claim", "status", "done", "release", "edit", "post", "strike", "redact", "rule", "pause", "resume")
			switch kind {
			case "board":
				req := BoardRequest{
					Op: BoardOp(pick("create", "create", "update", "update", "update", "delete", "note", "artifacts", "review", "approve", "reject", "bump")),
					ID: string(need()), By: "lead", Text: word, Type: "finding", Artifacts: []Artifact{{Type: "url", URL: word, Label: word}},
				}
				req.Title, req.Description, req.Tags = &word, &word, &[]string{pick("a", "b")}
				if random.IntN(2) == 0 {
					req.Status, req.Assignee, req.Dependencies = new(pick(TaskStatuses...)), new(pick("", "api", "web")), &[]string{string(need()), "nowhere"}
				}
				kind = string(req.Op)
				var res *BoardResult
				if res, err = writers[random.IntN(len(writers))].Board(ctx, req); err == nil && res.Task != nil {
					equal(t, "the answer to "+kind, string(res.Task), string(must(fresh.forgetBoard().Task(ctx, string(N(res.N))))(t).JSON()))
					if req.Op == CreateTask {
						needs = append(needs, N(res.N))
					}
				}
			case "claim":
				_, err = api.Claim(ctx, ClaimRequest{})
			case "status":
				_, err = api.Status(ctx, StatusRequest{Doing: word, Note: pick(NoteTypes...)})
			case "done":
				_, err = api.Done(ctx, DoneRequest{Need: need(), Shipped: word, Where: word})
			case "release":
				_, err = api.Release(ctx, ReleaseRequest{Need: need(), Why: word, After: []Ref{need()}})
			case "edit":
				_, err = chair.Need(ctx, NeedRequest{Edit: need(), Detail: &word, After: &[]Ref{need()}})
			case "post":
				_, err = api.Post(ctx, PostRequest{Re: need(), Text: word, Kind: pick("message", "scratch", "whisper"), To: "chair"})
			case "strike":
				_, err = chair.Post(ctx, PostRequest{Re: recent, Verb: "strike"})
			case "redact":
				if step%3 == 0 || !written[kind] { // each rewrites the database's files
					_, err = other.owner.Redact(ctx, recent)
				}
			case "rule":
				req := RuleRequest{Ruling: pick("redirected", "redirected", "complete", "invalidated", "release", "assign", "dispute", "reject"), Need: need(), Seat: "api", Text: word}
				if req.Ruling == rules.Redirected {
					req.Next = need()
				}
				_, err = chair.Rule(ctx, req)
			case "pause":
				_, err = other.owner.Pause(ctx, PauseRequest{Seat: pick("api", Board), Direction: word})
			case "resume":
				for _, seat := range []string{Board, "api"} {
					_, err = other.owner.Rule(ctx, RuleRequest{Ruling: pick("back_to_work", "stand_down"), Seat: seat})
				}
			}
			if written[kind] = written[kind] || err == nil; CodeOf(err) == rules.Unavailable {
				t.Fatalf("step %d, %s: %v", step, kind, err)
			}
			if d.pass(time.Duration(random.IntN(3)) * time.Millisecond); random.IntN(10) == 0 {
				filter := TaskFilter{Status: pick("", "", "open", "done"), ByUpdate: random.IntN(2) == 0}
				equal(t, fmt.Sprint("the board at step ", step), d.boardText(filter), fresh.forgetBoard().boardText(filter))
			}
		}
		for kind, once := range written {
			equal(t, "whether any "+kind+" was written", once, true)
		}
		must(d.Verify(ctx))(t)
	})
}

func TestStrikeAndRedactReachTheBoard(t *testing.T) {
	d, ctx := newDesk(t), t.Context()
	other, board := d.reopen(d.opts.Dir), d.As(Board, record.ViaBoard)
	create := BoardRequest{Op: CreateTask, By: "lead", Key: "k", TaskFields: TaskFields{Title: new("secret"), Description: new("secret"), Tags: &[]string{"secret"}}}
	id := N(must(board.Board(ctx, create))(t).N)
	note := BoardRequest{Op: AddNote, ID: string(id), By: "api", Type: "update", Text: "secret", Key: "n"}
	noted := N(must(board.Board(ctx, note))(t).Post)
	attached := N(must(board.Board(ctx, BoardRequest{Op: AddArtifacts, ID: string(id), Artifacts: []Artifact{{Type: "url", URL: "secret", Label: "l"}}}))(t).Post)
	shown := func() int {
		listed := d.boardText(TaskFilter{})
		equal(t, "the task alone", string(must(d.Task(ctx, string(id)))(t).JSON())+"\n", listed)
		equal(t, "a retry's answer", string(must(board.Board(ctx, create))(t).Task)+"\n", listed)
		return strings.Count(listed, "secret")
	}
	equal(t, "at first", shown(), 5)
	must(other.owner.Post(ctx, PostRequest{Re: noted, Verb: "strike"}))(t)
	equal(t, "after the strike", shown(), 4)
	equal(t, "the struck note in a retry", strings.Contains(string(must(board.Board(ctx, note))(t).Note), "secret"), false)
	must(other.owner.Redact(ctx, attached))(t)
	equal(t, "after one redaction", shown(), 3)
	must(other.owner.Redact(ctx, id))(t)
	equal(t, "after both", shown(), 0)
}

func TestTheBoardReadsOnlyWhatItIsAskedFor(t *testing.T) {
	d, ctx := newDesk(t), t.Context()
	equal(t, "the board of no room", d.boardText(TaskFilter{}), "")
	board := d.As(Board, record.ViaBoard)
	for _, status := range TaskStatuses {
		must(board.Board(ctx, BoardRequest{Op: CreateTask, By: "lead", TaskFields: TaskFields{Title: new("Work"), Status: &status}}))(t)
	}
	cache := &d.board
	equal(t, "cards shelved by writes", len(cache.shelves[heldShelf].all())+len(cache.shelves[openShelf].all())+len(cache.shelves[finishedShelf].all()), 0)
	open := must(d.Tasks(ctx, TaskFilter{Status: "open"}))(t)
	equal(t, "finished cards read for a list of open ones", len(cache.shelves[finishedShelf].all()), 0)
	d.need("Another")
	equal(t, "an unchanged task's card", must(d.Tasks(ctx, TaskFilter{Status: "open"}))(t)[1], open[0])
}

func TestAKeyIsKeptForADay(t *testing.T) {
	d := newDesk(t)
	req := BoardRequest{Op: CreateTask, By: "lead", Key: "k", TaskFields: TaskFields{Title: new("Work")}}
	repeats := func(after time.Duration) bool {
		d.pass(after)
		return must(d.reopen(d.opts.Dir).As(Board, record.ViaBoard).Board(t.Context(), req))(t).Repeat
	}
	equal(t, "repeats", fmt.Sprint(repeats(0), repeats(23*time.Hour), repeats(2*time.Hour)), "false true false")
}

// A write that arrives while a batch runs shares its commit, and sees what the batch has not yet flushed.
func TestALateWriteJoinsTheBatch(t *testing.T) {
	suite(t, func(t *testing.T, d *desk) {
		ctx, board := t.Context(), d.As(Board, record.ViaBoard)
		first, second := d.need("First"), d.need("Second")
		finished := make(chan error)
		var batch *tx
		err := d.write(ctx, false, func(t *tx) error {
			batch = t
			go func() {
				_, err := board.Board(ctx, BoardRequest{Op: ApproveTask, ID: string(first)})
				finished <- err
			}()
			for waiting := 0; waiting == 0; runtime.Gosched() {
				d.writers.mu.Lock()
				waiting = len(d.writers.waiting)
				d.writers.mu.Unlock()
			}
			req := BoardRequest{Op: UpdateTask, ID: string(second), TaskFields: TaskFields{Dependencies: &[]string{string(first)}}}
			return (&boardWrite{Caller: board, t: t, req: &req, res: &BoardResult{}}).run()
		})
		equal(t, "the errors", errors.Join(err, <-finished), nil)
		equal(t, "the batch's last entry", batch.seq, d.posts())
		equal(t, "the dependent is ready", d.get(second).Ready(), true)
		must(d.Verify(ctx))(t)
	})
}

func TestAFilteredListIsThatPartOfTheWholeList(t *testing.T) {
	suite(t, func(t *testing.T, d *desk) {
		ctx, rng, board, api := t.Context(), rand.New(rand.NewPCG(7, 8)), d.As(Board, record.ViaBoard), d.seat("api")
		names, tags := []string{"", "api", "Ann Lee", "ann lee", "bob"}, []string{"web", "Web", "db"}
		for i := range 90 {
			fields := TaskFields{Title: new(fmt.Sprint("task ", i)), Assignee: &names[rng.IntN(len(names))], Tags: &[]string{tags[rng.IntN(len(tags))]}}
			n := N(must(board.Board(ctx, BoardRequest{Op: CreateTask, By: "planner", TaskFields: fields}))(t).N)
			for range rng.IntN(4) { // some of these are refused
				switch status := &TaskStatuses[min(rng.IntN(8), 4)]; rng.IntN(9) {
				case 0:
					_, _ = d.owner.Rule(ctx, RuleRequest{Ruling: rules.Complete, Need: n})
				case 1:
					_, _ = api.Claim(ctx, ClaimRequest{Need: n})
					_, _ = api.Done(ctx, DoneRequest{Need: n, Shipped: "it", Where: "here"})
				case 2:
					_, _ = board.Board(ctx, BoardRequest{Op: []BoardOp{DeleteTask, ApproveTask}[i%2], ID: string(n)})
				case 3, 4:
					_, _ = board.Board(ctx, BoardRequest{Op: UpdateTask, ID: string(n), TaskFields: TaskFields{Assignee: &names[rng.IntN(len(names))]}})
				default:
					_, _ = board.Board(ctx, BoardRequest{Op: UpdateTask, ID: string(n), TaskFields: TaskFields{Status: status}})
				}
			}
		}
		whole, sameTask := must(d.Tasks(ctx, TaskFilter{}))(t), func(a, b *Card) bool { return bytes.Equal(a.doc, b.doc) }
		for _, name := range append(names, "nobody\x00") {
			for _, tag := range append(tags, "", "\xff") {
				f := TaskFilter{Assignee: name, Tag: tag}
				want := slices.DeleteFunc(slices.Clone(whole), func(c *Card) bool { return !f.passes(c) })
				equal(t, fmt.Sprintf("whether %+v has its %d tasks", f, len(want)), slices.EqualFunc(must(d.reopen(d.opts.Dir).Tasks(ctx, f))(t), want, sameTask), true)
			}
		}
	})
}
