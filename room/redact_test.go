package room_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"dispatchroom/internal/board/tasks"
	"dispatchroom/internal/engine"
	"dispatchroom/internal/testbin"
	. "dispatchroom/room"
	"dispatchroom/room/audit"
	"dispatchroom/room/rules"
)

// The files are searched in a test of the binary: opening them here would drop this process's locks.
func TestRedactedWordsLeaveEveryView(t *testing.T) {
	suite(t, func(t *testing.T, d *desk) {
		const secret = "hunter2secret"
		ctx, api := t.Context(), d.launch(Launch{Seat: "api", Autonomy: rules.AutonomyReview})
		n := d.need("use "+secret, func(r *NeedRequest) { r.Text, r.Detail, r.Tags = new(secret), new(secret), &[]string{secret} })
		leaks := []Ref{n}
		leak := func(r *Receipt, err error) { leaks = append(leaks, N(must(r, err)(t).Post.Seq)) }

		// This draft outlives its post, since the dial is turned in between.
		must(api.Post(ctx, PostRequest{Text: secret}))(t)
		must(d.owner.Grant(ctx, GrantRequest{Handle: "api", Autonomy: rules.AutonomyRun}))(t)
		leak(api.Post(ctx, PostRequest{Text: secret}))
		d.claim(api, n)
		d.claim(api, d.need("a second claim, so that the pause stands in two threads"))
		leak(api.Status(ctx, StatusRequest{Need: n, Doing: secret, Note: "question"}))
		leak(api.Pause(ctx, PauseRequest{Need: n, Direction: secret}))
		leak(d.owner.Orient(ctx, OrientRequest{Text: secret}))
		leak(d.owner.Post(ctx, PostRequest{Text: secret, Summary: secret, To: "canon"}))
		leak(d.owner.Post(ctx, PostRequest{Text: secret, Panic: true}))
		chair := d.chair("chair")
		for i := range engine.IndexBlock {
			must(chair.Post(ctx, PostRequest{Text: fmt.Sprint("filler ", i)}))(t)
		}
		if err := d.Index(ctx, func(int64, int64) {}); err != nil {
			t.Fatal(err)
		}
		views := func() string {
			return string(d.export()) + string(must(json.Marshal([]any{
				must(tasks.List(ctx, d.Room, tasks.Filter{}))(t), must(tasks.Get(ctx, d.Room, string(n)))(t),
				must(d.Ledger(ctx, LedgerRequest{}))(t), must(d.Thread(ctx, ThreadRequest{Need: n}))(t), must(d.Roster(ctx))(t),
				must(d.Waiting(ctx, Owner))(t), must(d.Log(ctx, LogRequest{}))(t), must(api.Briefing(ctx))(t),
				must(api.Read(ctx, ReadRequest{All: true}))(t), must(d.Search(ctx, SearchRequest{Query: secret}))(t),
				must(d.Ledger(ctx, LedgerRequest{Tag: secret}))(t), string(must(d.Prove(ctx, n, nil))(t)),
			}))(t))
		}
		kept := audit.Options{Checkpoints: []*audit.Checkpoint{must(d.Checkpoint(ctx))(t)}, Deep: true}
		for _, ref := range slices.Concat(leaks[:3], leaks[4:], leaks[3:4]) { // the pause last
			if !strings.Contains(views(), secret) {
				t.Fatalf("nothing shows the words of #%s before their redaction", ref)
			}
			must(d.owner.Redact(ctx, ref))(t)
		}
		if shown := views(); strings.Contains(shown, secret) {
			at := strings.Index(shown, secret)
			t.Fatalf("a view still shows the words: %s", shown[max(0, at-400):at])
		}
		equal(t, "the number of redacted entries", must(d.VerifyWith(ctx, kept))(t).Redacted, int64(len(leaks)))
		equal(t, "the need's state", d.get(n).State, rules.Paused)
	})
}

func TestOnlyTheOwnerRedactsAndOnlyOnce(t *testing.T) {
	d := newDesk(t)
	n, chair := d.need("oops"), d.chair("chair")
	refused(chair.Redact(t.Context(), n))(t, rules.Forbidden)
	refused(d.owner.Redact(t.Context(), "99"))(t, rules.NotFound)
	first := must(d.owner.Redact(t.Context(), n))(t)
	refused(chair.Redact(t.Context(), n))(t, rules.Forbidden)
	equal(t, "the second redaction", *must(d.owner.Redact(t.Context(), n))(t), Redaction{Entry: 3, By: first.By, Repeat: true})
	equal(t, "the number of posts", d.posts(), first.By)
}

func TestWordsThatComeBackAfterTheirRedactionAreExposed(t *testing.T) {
	d := newDesk(t)
	n := d.need("oops")
	d.byHand(`CREATE TABLE stash AS SELECT words FROM entries WHERE seq = 3`)
	must(d.owner.Redact(t.Context(), n))(t)
	d.byHand(`UPDATE entries SET words = (SELECT words FROM stash) WHERE seq = 3`)
	faulty(d.Verify(t.Context()))(t, audit.Derived, 3, "#4 redacts it")
	must(d.Rebuild(t.Context(), nil))(t)
	equal(t, "the number of redacted entries", must(d.Verify(t.Context()))(t).Redacted, 1)
}

func TestARedactionThatAReaderHoldsUpSaysSoAndCanBeFinished(t *testing.T) {
	testbin.Slow(t)
	t.Parallel() // it waits out SQLite's patience
	d := newDesk(t)
	n := d.need("oops")
	err := d.reopen(d.opts.Dir).engine().View(t.Context(), func(*engine.Tx) error {
		refused(d.owner.Redact(t.Context(), n))(t, rules.Unavailable, "may linger", "`dispatch redact 3` again")
		return nil
	})
	equal(t, "the reader's error", err, nil)
	equal(t, "the title", d.get(n).Title, "")
	equal(t, "a repeat", must(d.owner.Redact(t.Context(), n))(t).Repeat, true)
}
