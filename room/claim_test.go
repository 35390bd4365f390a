package room_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"dispatchroom/internal/submit"
	. "dispatchroom/room"

	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

// drain claims and finishes all that is ready for a seat, and returns the titles in order.
func (d *desk) drain(c *Caller) string {
	d.t.Helper()
	var titles []string
	for r := d.claim(c, ""); r.Post != nil; r = d.claim(c, "") {
		titles = append(titles, r.Need.Title)
		d.finish(c)
	}
	return strings.Join(titles, " ")
}

func TestNextNeedIsAddressedThenPriorityThenAge(t *testing.T) {
	suite(t, func(t *testing.T, d *desk) {
		api := d.seat("api", "backend", "ops")
		d.need("e", priority(4))
		d.need("c1", forRole("ops"))
		d.need("c2")
		d.need("c3", forRole("Backend"))
		d.need("b", priority(0), forRole("ops"))
		d.need("a", priority(4), to("@API"))
		theirs, design := d.need("theirs", priority(0), to("web")), d.need("design", priority(0), forRole("design"))
		equal(t, "the order", d.drain(api), "a b c1 c2 c3 e")
		refused(api.Claim(t.Context(), ClaimRequest{Need: theirs}))(t, rules.Forbidden, "addressed to web")
		refused(api.Claim(t.Context(), ClaimRequest{Need: design}))(t, rules.Forbidden, "role design")
	})
}

func TestOneClaimantWins(t *testing.T) {
	suite(t, func(t *testing.T, d *desk) {
		var seats []*Caller
		for i := range 8 {
			seats = append(seats, d.reopen(d.opts.Dir).seat(fmt.Sprint("seat-", i)))
		}
		for round := range 10 {
			need := d.need(fmt.Sprint("Round ", round))
			errs := make([]error, len(seats))
			var all sync.WaitGroup
			for i, seat := range seats {
				all.Go(func() { _, errs[i] = seat.Claim(t.Context(), ClaimRequest{Need: need}) })
			}
			all.Wait()
			winner := d.get(need).Holder
			for i, err := range errs {
				if seats[i].Handle() != winner {
					refused(0, err)(t, rules.Conflict, "held by "+winner)
				} else if err != nil {
					t.Fatal(err)
				}
			}
		}
	})
}

func TestFilesKeepHoldersApart(t *testing.T) {
	suite(t, func(t *testing.T, d *desk) {
		ctx, api, web := t.Context(), d.seat("api"), d.seat("web")
		first := d.need("first", files(`./src\api/`))
		inside, above := d.need("inside", files("SRC/api/limit.go")), d.need("above", files("src/**/*.go"))
		for i := range 40 {
			d.need(fmt.Sprint("crowd", i), files(fmt.Sprintf("src/api/%d.go", i)))
		}
		beside := d.need(`beside "files":["src"]`, files("src/api2"))
		equal(t, "the files", fmt.Sprint(d.get(first).Files, d.get(above).Files), "[src/api] [src]")
		d.claim(api, first)
		refused(web.Claim(ctx, ClaimRequest{Need: inside}))(t, rules.Conflict, "api is working on #"+string(first))
		refused(web.Claim(ctx, ClaimRequest{Need: above}))(t, rules.Conflict)
		refused(web.Claim(ctx, ClaimRequest{Need: beside, Files: []string{"."}}))(t, rules.Conflict)
		equal(t, "the next need", d.claim(web, "").Need.Title, `beside "files":["src"]`)
		refused(web.Need(ctx, NeedRequest{Edit: beside, Files: &[]string{"src"}}))(t, rules.Conflict)

		d.claim(api, inside) // its own files are no obstacle, but neither need can go to another while it keeps one
		refused(d.owner.Rule(ctx, RuleRequest{Ruling: "assign", Need: inside, Seat: "web"}))(t, rules.Conflict)
		for _, path := range []string{"../x", "/etc/passwd", `C:\x`, "a\nb"} {
			refused(api.Need(ctx, NeedRequest{Title: new("x"), Files: &[]string{path}}))(t, rules.Invalid, "inside the repository")
		}
	})
}

func TestCyclesAreRefusedWithTheirPath(t *testing.T) {
	suite(t, func(t *testing.T, d *desk) {
		ctx, api := t.Context(), d.seat("api")
		a := d.need("a")
		b := d.need("b", after(a))
		c := d.need("c", after(b))
		path := fmt.Sprintf("#%s after #%s after #%s after #%s", a, c, b, a)
		refused(d.owner.Need(ctx, NeedRequest{Edit: a, After: &[]Ref{c}}))(t, rules.Conflict, path)
		refused(d.owner.Need(ctx, NeedRequest{Edit: a, After: &[]Ref{a}}))(t, rules.Conflict, "cycle")
		refused(d.owner.Rule(ctx, RuleRequest{Ruling: "redirected", Need: a, Next: c}))(t, rules.Conflict, fmt.Sprintf("#%s after #%s after #%s", b, c, b))
		d.claim(api, a)
		refused(api.Release(ctx, ReleaseRequest{Why: "later", After: []Ref{c}}))(t, rules.Conflict, path)
		equal(t, "the holder after the refusal", d.get(a).Holder, "api")
	})
}

func TestDependentsFollowARedirection(t *testing.T) {
	suite(t, func(t *testing.T, d *desk) {
		api, old := d.seat("api"), d.need("old")
		d.need("dependent", after(old))
		fresh := d.need("fresh")
		refused(d.owner.Rule(t.Context(), RuleRequest{Ruling: "redirected", Need: old}))(t, rules.Invalid, "next")
		closing := d.rule(d.owner, RuleRequest{Ruling: "redirected", Need: old, Next: fresh}).Post.Seq
		for _, need := range []Ref{old, fresh} {
			posts := must(d.Thread(t.Context(), ThreadRequest{Need: need}))(t).Posts
			equal(t, "the thread's last post", posts[len(posts)-1].Seq, closing)
		}
		d.need("late", after(old), priority(0))
		equal(t, "the order", d.drain(api), "fresh late dependent")
	})
}

func TestANeedThatCannotMoveGoesToTheChair(t *testing.T) {
	suite(t, func(t *testing.T, d *desk) {
		ctx, chair, first := t.Context(), d.chair("lead"), d.need("first")
		d.seat("web")
		dependent, addressed := d.need("dependent", after(first)), d.need("addressed", to("web"))
		d.read(chair)
		d.rule(d.owner, RuleRequest{Ruling: "invalidated", Need: first})
		must(d.owner.Revoke(ctx, "web"))(t)
		notices := ""
		for _, p := range d.read(chair) {
			if p.Post.Verb == record.Stuck {
				notices += p.Words.Text
			}
		}
		if !strings.Contains(notices, "#"+string(dependent)+" comes after invalidated") || !strings.Contains(notices, "#"+string(addressed)+" is addressed to web") {
			t.Fatalf("the chair was told %q", notices)
		}
		equal(t, "stuck needs", len(must(d.Waiting(ctx, Owner))(t).Stuck), 2)
		refused(d.owner.Need(ctx, NeedRequest{Title: new("x"), After: &[]Ref{first}}))(t, rules.Conflict, "invalidated")
		must(chair.Need(ctx, NeedRequest{Edit: dependent, After: &[]Ref{}}))(t)
		d.rule(chair, RuleRequest{Ruling: "assign", Need: addressed, Seat: "owner"})
		equal(t, "what is ready", d.drain(chair), "dependent")
		equal(t, "stuck needs", must(d.Info(ctx))(t).Tally.Stuck, 0)
	})
}

func TestEveryChangeThatMakesANeedReadyWakesAWaiter(t *testing.T) {
	// Each case leaves the need unclaimable, and returns the change that frees it.
	cases := map[string]func(d *desk, holder *Caller, need Ref) func(){
		"done": func(d *desk, holder *Caller, need Ref) func() {
			first := d.before(need, holder)
			return func() { d.done(holder, first) }
		},
		"complete": func(d *desk, holder *Caller, need Ref) func() {
			first := d.before(need, holder)
			return func() { d.rule(d.owner, RuleRequest{Ruling: "complete", Need: first}) }
		},
		"edit": func(d *desk, holder *Caller, need Ref) func() {
			d.before(need, holder)
			return func() { must(d.owner.Need(d.t.Context(), NeedRequest{Edit: need, After: &[]Ref{}}))(d.t) }
		},
		"redirect": func(d *desk, holder *Caller, need Ref) func() {
			first, finished := d.before(need, holder), d.need("finished", to("holder"))
			d.claim(holder, finished)
			d.done(holder, finished)
			return func() { d.rule(d.owner, RuleRequest{Ruling: "redirected", Need: first, Next: finished}) }
		},
		"release": func(d *desk, holder *Caller, need Ref) func() {
			d.claim(holder, need)
			return func() { must(holder.Release(d.t.Context(), ReleaseRequest{Why: "no time"}))(d.t) }
		},
		"assign": func(d *desk, holder *Caller, need Ref) func() {
			d.claim(holder, need)
			return func() { d.rule(d.owner, RuleRequest{Ruling: "assign", Need: need, Seat: "waiter"}) }
		},
		"files let go": func(d *desk, holder *Caller, _ Ref) func() {
			d.claim(holder, d.need("same files", files("src"), to("holder")))
			return func() { d.done(holder, "") }
		},
		"revocation": func(d *desk, holder *Caller, need Ref) func() {
			d.claim(holder, need)
			return func() { must(d.owner.Revoke(d.t.Context(), "holder"))(d.t) }
		},
		"the seat's end": func(d *desk, holder *Caller, need Ref) func() {
			d.claim(holder, need)
			must(d.owner.Extend(d.t.Context(), ExtendRequest{Handle: "holder", For: Span(time.Minute)}))(d.t)
			return func() { d.pass(time.Minute); d.posts() }
		},
	}
	for name, prepare := range cases {
		t.Run(name, func(t *testing.T) {
			suite(t, func(t *testing.T, d *desk) {
				need, elsewhere := d.need("wanted", files("src")), d.reopen(d.opts.Dir)
				free := prepare(d, d.seat("holder"), need)
				waiter := elsewhere.seat("waiter")
				equal(t, "nothing to claim", d.claim(waiter, "").Post, nil)
				got := make(chan *Receipt, 1)
				go func() {
					r, _ := waiter.Claim(t.Context(), ClaimRequest{Wait: Span(MaxWait)})
					got <- r
				}()
				time.Sleep(10 * time.Millisecond)
				free()
				select {
				case r := <-got:
					if r == nil || r.Post == nil || N(r.Need.N) != need {
						t.Fatalf("the waiter got %+v", r)
					}
				case <-time.After(MaxWait / 2): // at the wait's end it would look by itself
					t.Fatal("nothing woke the waiter")
				}
			})
		})
	}
}

// before puts a need that holder claims before another.
func (d *desk) before(need Ref, holder *Caller) Ref {
	first := d.need("first", to(holder.Handle()))
	must(d.owner.Need(d.t.Context(), NeedRequest{Edit: need, After: &[]Ref{first}}))(d.t)
	d.claim(holder, first)
	return first
}

func TestAReleasedNeedIsNotHandedStraightBack(t *testing.T) {
	suite(t, func(t *testing.T, d *desk) {
		ctx, api, need := t.Context(), d.seat("api"), d.need("hard")
		d.claim(api, "")
		must(api.Release(ctx, ReleaseRequest{Why: "too hard"}))(t)
		equal(t, "what is ready", d.drain(api), "")
		d.claim(api, need)
		first := d.need("groundwork")
		must(api.Release(ctx, ReleaseRequest{Why: "needs groundwork", After: []Ref{first}}))(t)
		equal(t, "what is ready", d.drain(api), "groundwork hard")
	})
}

func TestReviewHoldsDoneUntilAnotherChairRules(t *testing.T) {
	suite(t, func(t *testing.T, d *desk) {
		ctx, lead, need := t.Context(), d.chair("lead"), d.need("checked", withReview)
		dependent := d.need("dependent", after(need))
		d.claim(lead, need)
		refused(lead.Need(ctx, NeedRequest{Edit: need, Review: new(false)}))(t, rules.Forbidden)
		equal(t, "freed", len(d.done(lead, need).Freed), 0)
		for _, ruling := range []string{"approve", "complete"} {
			refused(lead.Rule(ctx, RuleRequest{Ruling: ruling, Need: need}))(t, rules.Forbidden, "your own work")
		}
		d.rule(d.owner, RuleRequest{Ruling: "reject", Need: need, Text: "no tests"})
		work := d.claim(lead, "").Work
		equal(t, "the last note", work.Notes[len(work.Notes)-1].Words.Text, "no tests")
		d.done(lead, need)
		must(d.owner.Revoke(ctx, "lead"))(t)
		equal(t, "the state after its holder's end", d.get(need).State, rules.InReview)
		equal(t, "freed", fmt.Sprint(d.rule(d.owner, RuleRequest{Ruling: "approve", Need: need}).Freed), "["+string(dependent)+"]")
		dispute := d.rule(d.owner, RuleRequest{Ruling: "dispute", Need: need, Text: "it leaks"}).Need
		equal(t, "the new need", fmt.Sprint(dispute.State, " ", N(dispute.Disputes)), "open "+string(need))
	})
}

func TestARetryReturnsTheFirstReceipt(t *testing.T) {
	suite(t, func(t *testing.T, d *desk) {
		ctx, api := t.Context(), d.seat("api")
		d.need("first")
		d.need("second")
		twice := func(call func() (*Receipt, error)) {
			t.Helper()
			first, again := must(call())(t), must(call())(t)
			equal(t, "the retry", fmt.Sprint(first.Repeat, again.Repeat, again.Post.Seq, d.posts()), fmt.Sprint(false, true, first.Post.Seq, first.Post.Seq))
		}
		status := func() (*Receipt, error) { return api.Status(ctx, StatusRequest{Doing: "testing"}) }
		twice(func() (*Receipt, error) { return api.Need(ctx, NeedRequest{Title: new("third"), Tags: &[]string{"a"}}) })
		twice(func() (*Receipt, error) { return api.Claim(ctx, ClaimRequest{}) })
		twice(status)
		d.pass(submit.Window + time.Second)
		twice(status)
		must(d.owner.Post(ctx, PostRequest{Re: N(must(status())(t).Need.N), Text: "and?"}))(t)
		twice(status)
		twice(func() (*Receipt, error) { return api.Done(ctx, DoneRequest{Shipped: "it", Where: "main"}) })
		twice(func() (*Receipt, error) { return api.Claim(ctx, ClaimRequest{}) })
		twice(func() (*Receipt, error) { return api.Release(ctx, ReleaseRequest{Why: "no"}) })
		twice(func() (*Receipt, error) { return api.Post(ctx, PostRequest{Text: "hello"}) })
		twice(func() (*Receipt, error) { return api.Pause(ctx, PauseRequest{Direction: "stop"}) })
	})
}

func TestAnotherSessionCarriesAClaimOn(t *testing.T) {
	suite(t, func(t *testing.T, d *desk) {
		need, first := d.need("work"), d.seat("api")
		d.claim(first, need)
		second := d.seat("api")
		if remarks := must(second.Briefing(t.Context()))(t).Remarks; len(remarks) != 1 || !strings.Contains(remarks[0], "Another session") {
			t.Fatalf("the second launch was told %q", remarks)
		}
		refused(second.Claim(t.Context(), ClaimRequest{Need: need}))(t, rules.Conflict, "another session", "status(need=")
		d.done(second, need)
	})
}

func TestEverySpellingNamesThePost(t *testing.T) {
	d := newDesk(t)
	need := d.get(d.need("work"))
	for _, ref := range []string{fmt.Sprint(need.N), fmt.Sprint(" #", need.N), need.ID, strings.ToUpper(need.ID), record.ULID(need.ID), strings.ToLower(record.ULID(need.ID))} {
		equal(t, ref, d.get(Ref(ref)).N, need.N)
	}
	refused(d.Thread(t.Context(), ThreadRequest{Need: Ref(record.NewID(need.N, need.Created))}))(t, rules.NotFound)
	refused(d.Thread(t.Context(), ThreadRequest{Need: "-3"}))(t, rules.NotFound)
}

func TestLimits(t *testing.T) {
	d, ctx := newDesk(t), t.Context()
	list := func(n int) *[]string {
		var all []string
		for i := range n {
			all = append(all, fmt.Sprint("x", i))
		}
		return &all
	}
	for name, request := range map[string]func(over int) NeedRequest{
		"500": func(over int) NeedRequest { return NeedRequest{Title: new(strings.Repeat("é", 500+over))} },
		"4096": func(over int) NeedRequest {
			return NeedRequest{Title: new("t"), Text: new(strings.Repeat("x", 4096+over))}
		},
		"262144": func(over int) NeedRequest {
			return NeedRequest{Title: new("t"), Detail: new(strings.Repeat("x", 256<<10+over))}
		},
		"tags":  func(over int) NeedRequest { return NeedRequest{Title: new("t"), Tags: list(200 + over)} },
		"files": func(over int) NeedRequest { return NeedRequest{Title: new("t"), Files: list(200 + over)} },
		"64": func(over int) NeedRequest {
			return NeedRequest{Title: new("t"), For: new(strings.Repeat("x", 64+over))}
		},
		"0 (": func(over int) NeedRequest { return NeedRequest{Title: new("t"), Priority: new(4 + over)} },
	} {
		must(d.owner.Need(ctx, request(0)))(t)
		refused(d.owner.Need(ctx, request(1)))(t, rules.Invalid, name)
	}
	refused(d.owner.Need(ctx, NeedRequest{Title: new(" ")}))(t, rules.Invalid, "title is required")
	refused(d.owner.Post(ctx, PostRequest{Text: "caf\xe9"}))(t, rules.Invalid, "UTF-8")
}
