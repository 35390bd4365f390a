package views

import (
	"database/sql"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"dispatchroom/internal/pgtest"
	"dispatchroom/internal/roomtest"
	"dispatchroom/room"
	"dispatchroom/room/rules"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

// Whatever happens, the timeline says of each moment what the needs said at that moment.
func TestTheTimelineAgreesWithThePast(t *testing.T) {
	roomtest.OnBoth(t, func(t *testing.T, r *roomtest.Room) {
		ctx, random := t.Context(), rand.New(rand.NewPCG(6, 2))
		seats := []*room.Caller{r.Agent("api"), r.Agent("web"), r.Agent("docs")}
		var needs []room.Ref
		past := map[room.Time][]string{}
		for i := range 260 {
			if i%20 == 0 {
				posted := roomtest.Must(r.Owner.Need(ctx, room.NeedRequest{Title: new(fmt.Sprint("need ", i)), Review: new(i%40 == 0)}))(t)
				needs = append(needs, room.N(posted.Need.N))
			}
			seat, need := seats[random.IntN(3)], needs[max(0, len(needs)-1-random.IntN(3))]
			// Many of these are refused, which must leave no trace either.
			switch random.IntN(12) {
			case 0, 1:
				_, _ = seat.Claim(ctx, room.ClaimRequest{Need: need})
			case 2, 3:
				_, _ = seat.Status(ctx, room.StatusRequest{Doing: fmt.Sprint(i), Note: []string{"blocker", "update"}[i%2]})
			case 4:
				_, _ = seat.Done(ctx, room.DoneRequest{Need: need, Shipped: "it", Where: "main"})
			case 5:
				_, _ = seat.Post(ctx, room.PostRequest{Verb: "bye", Text: fmt.Sprint(i)})
			case 6:
				_, _ = seat.Pause(ctx, room.PauseRequest{Direction: fmt.Sprint(i)})
			case 7, 8, 9:
				_, _ = r.Owner.Rule(ctx, room.RuleRequest{Ruling: []string{rules.BackToWork, rules.StandDown}[i%2], Seat: seat.Handle()})
			default:
				_, _ = r.Owner.Rule(ctx, room.RuleRequest{Ruling: []string{rules.Assign, rules.Reject, rules.Release}[i%3], Need: need, Seat: seat.Handle()})
			}
			ledger := roomtest.Must(r.Ledger(ctx, room.LedgerRequest{State: "all", PageSize: -1}))(t)
			past[ledger.Now] = nil
			for _, n := range ledger.Needs {
				if n.Holder != "" && n.Live() {
					past[ledger.Now] = append(past[ledger.Now], fmt.Sprint(n.N, n.Holder, n.State))
				}
			}
			r.Pass(time.Minute)
		}
		for _, span := range []time.Duration{time.Hour, 24 * time.Hour} {
			tl, states := roomtest.Must(ReadTimeline(ctx, r.Room, span))(t), map[rules.NeedState]bool{}
			for at, want := range past {
				var got []string
				for _, s := range tl.Stints {
					if states[s.State] = true; s.From <= at && (s.To == 0 || at < s.To) {
						got = append(got, fmt.Sprint(s.Need.N, s.Holder, s.State))
					}
				}
				if at < tl.From {
					want = nil
				}
				roomtest.Equal(t, "who held what at "+at.String(), fmt.Sprint(slices.Sorted(slices.Values(got))), fmt.Sprint(slices.Sorted(slices.Values(want))))
			}
			if span > time.Hour {
				roomtest.Equal(t, "the number of states that came up", len(states), 4)
			}
		}
		roomtest.Must(r.Verify(ctx))(t)
	})
}

func TestACrowdedTimelineKeepsTheNewest(t *testing.T) {
	r, ctx := roomtest.New(t), t.Context()
	api, web := r.Agent("api"), r.Agent("web")
	roomtest.Must(web.Claim(t.Context(), room.ClaimRequest{Need: r.Need("held throughout")}))(t)
	need := r.Need("passed around")
	for i := range MaxStints + 5 {
		roomtest.Must(api.Claim(t.Context(), room.ClaimRequest{Need: need}))(t)
		r.Pass(time.Second)
		roomtest.Must(api.Release(ctx, room.ReleaseRequest{Why: strconv.Itoa(i)}))(t)
		r.Pass(time.Second)
	}
	tl := roomtest.Must(ReadTimeline(ctx, r.Room, time.Hour))(t)
	roomtest.Equal(t, "whether it is cut", tl.Cut, true)
	roomtest.Equal(t, "the number of stints", len(tl.Stints), MaxStints+1)
	for _, s := range tl.Stints[:MaxStints] {
		roomtest.Equal(t, "a stint's length", s.To.Sub(s.From), time.Second)
	}
	roomtest.Equal(t, "the end of api's last", tl.Stints[MaxStints-1].To, tl.Now.Add(-time.Second))
	roomtest.Equal(t, "the start of web's", tl.Stints[MaxStints].From, tl.From)
}

func TestAGraphHasTheNearestNeeds(t *testing.T) {
	r, ctx := roomtest.New(t), t.Context()
	alone := r.Need("alone")
	roomtest.Equal(t, "the size of a graph without edges", len(roomtest.Must(ReadGraph(ctx, r.Room, Scope{}))(t).Needs), 0)
	chain := []room.Ref{r.Need("link 0")}
	for i := 1; i < 3*MaxGraph; i++ {
		chain = append(chain, r.Need(fmt.Sprint("link ", i), chain[i-1]))
	}
	for around, want := range map[room.Ref][]room.Ref{"": chain[2*MaxGraph:], chain[90]: chain[60:120], alone: {alone}} {
		g := roomtest.Must(ReadGraph(ctx, r.Room, Scope{Around: around}))(t)
		roomtest.Equal(t, "the graph's size", len(g.Needs), len(want))
		roomtest.Equal(t, "whether there is more", g.More, around != alone)
		for _, n := range g.Needs {
			roomtest.Equal(t, fmt.Sprintf("whether %s belongs around %q", n.Title, around), slices.Contains(want, room.N(n.N)), true)
		}
	}
	roomtest.Refused(ReadGraph(ctx, r.Room, Scope{Around: "9999"}))(t, rules.NotFound)
}

func TestSignaturesFindEachKindOfTampering(t *testing.T) {
	// #3 seats api and #4 web; #5, #6 and #7 are api's; #8 is web's; #9 redacts #7.
	for name, c := range map[string]struct{ sql, want string }{
		"nothing":           {`SELECT 1`, "good good redacted good"},
		"the words":         {`UPDATE entries SET words = CAST(replace(CAST(words AS TEXT), 'one', 'uno') AS BLOB) WHERE seq = 5`, "altered good redacted good"},
		"erased words":      {`UPDATE entries SET words = NULL WHERE seq = 6`, "good altered redacted good"},
		"the author":        {`UPDATE entries SET record = CAST(replace(CAST(record AS TEXT), '"seat":"api"', '"seat":"web"') AS BLOB) WHERE seq = 5`, "broken good redacted good"},
		"the signature":     {`UPDATE entries SET sig = (SELECT sig FROM entries WHERE seq = 5) WHERE seq = 6`, "good broken redacted good"},
		"a copied entry":    {`UPDATE entries SET (record, sig, words) = (SELECT record, sig, words FROM entries WHERE seq = 5) WHERE seq = 6`, "good broken redacted good"},
		"the seating":       {`UPDATE entries SET sig = zeroblob(64) WHERE seq = 3`, "broken broken broken good"},
		"the redaction":     {`UPDATE entries SET sig = zeroblob(64) WHERE seq = 9`, "good good altered good"},
		"another's seating": {`UPDATE seats SET doc = replace(doc, '"joined":4', '"joined":3')`, "good good redacted broken"},
	} {
		t.Run(name, func(t *testing.T) {
			r, ctx := roomtest.New(t), t.Context()
			api, web := r.Agent("api"), r.Agent("web")
			var posts []*room.Post
			for i, words := range []string{"one", "two", "three", "four"} {
				posts = append(posts, roomtest.Must([]*room.Caller{api, web}[i/3].Post(ctx, room.PostRequest{Text: words}))(t).Post)
			}
			roomtest.Must(r.Owner.Redact(ctx, "7"))(t)
			db := roomtest.Must(sql.Open("sqlite", r.Address()))(t)
			roomtest.Must(db.Exec(c.sql))(t)
			roomtest.Check(t, db.Close())
			found := roomtest.Must(Signatures(ctx, r.Room, posts))(t)
			roomtest.Equal(t, "what was found", strings.TrimSpace(fmt.Sprintln(found[5], found[6], found[7], found[8])), c.want)
		})
	}
}

func TestThePulseChangesWithPostsAndDrafts(t *testing.T) {
	roomtest.OnBoth(t, func(t *testing.T, r *roomtest.Room) {
		ctx, held := t.Context(), r.Launch(room.Launch{Seat: "api", Autonomy: rules.AutonomyReview})
		mark := roomtest.Must(Pulse(ctx, r.Room, "", 0))(t)
		changed := func(by string, want bool) {
			t.Helper()
			next := roomtest.Must(Pulse(ctx, r.Room, mark, time.Millisecond))(t)
			roomtest.Equal(t, "whether "+by+" changed the mark", next != mark, want)
			mark = next
			r.Pass(time.Second)
		}
		changed("nothing", false)
		r.Need("one")
		changed("a post", true)
		roomtest.Must(held.Status(ctx, room.StatusRequest{Doing: "first"}))(t)
		changed("a draft", true)
		roomtest.Must(held.Status(ctx, room.StatusRequest{Doing: "second"}))(t)
		changed("its revision", true)
		roomtest.Must(r.Owner.Approve(ctx, room.ApproveRequest{Handle: "api", Deny: true}))(t)
		changed("its denial", true)
	})
}

func TestAPanicStandsUntilItIsAcknowledged(t *testing.T) {
	r, ctx := roomtest.New(t), t.Context()
	api := r.Agent("api")
	roomtest.Must(r.Owner.Invite(ctx, room.InviteRequest{Handle: "ops", Person: true}))(t)
	standing := func(person string) (texts string) {
		for _, p := range roomtest.Must(Panics(ctx, r.Room, person))(t) {
			texts += p.Words.Text
		}
		return texts
	}
	first := roomtest.Must(api.Post(ctx, room.PostRequest{Text: "a", Panic: true}))(t).Post
	roomtest.Must(api.Post(ctx, room.PostRequest{Text: "b", Panic: true}))(t)
	roomtest.Must(r.Owner.Post(ctx, room.PostRequest{Text: "c", Panic: true}))(t)
	roomtest.Equal(t, "the owner's", standing(room.Owner), "ab")
	roomtest.Must(r.Owner.Post(ctx, room.PostRequest{Verb: "ack", Re: room.N(first.Seq)}))(t)
	roomtest.Equal(t, "the owner's after acknowledging one", standing(room.Owner), "b")
	roomtest.Equal(t, "another person's", standing("ops"), "abc")
	r.Pass(panicLife + time.Second)
	roomtest.Equal(t, "the next day's", standing("ops"), "")
}

func TestMembersComeInStretches(t *testing.T) {
	roomtest.OnBoth(t, func(t *testing.T, r *roomtest.Room) {
		for _, handle := range []string{"a", "b", "c", "d", "e"} {
			r.Agent(handle)
		}
		for _, handle := range []string{"a", "c", "e"} {
			roomtest.Must(r.Owner.Revoke(t.Context(), handle))(t)
		}
		for req, want := range map[room.MembersRequest]string{
			{Limit: 2}: "db", {Limit: 2, Skip: 2}: "owner", {Limit: 2, Skip: 9}: "", {Limit: 2, Ended: true}: "ac", {Limit: 2, Ended: true, After: "c"}: "e",
		} {
			got := ""
			for _, m := range roomtest.Must(r.Members(t.Context(), req))(t) {
				got += m.Handle
			}
			roomtest.Equal(t, fmt.Sprintf("%+v", req), got, want)
		}
	})
}
