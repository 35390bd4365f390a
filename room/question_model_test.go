package room_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	. "dispatchroom/room"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

// A questionModel knows what waits, and does all else that a room's seats do.
type questionModel struct {
	*desk
	rng     *rand.Rand
	agents  map[string]*Caller
	needs   []Ref
	waiting map[int64]*Post
}

// ask has an agent post what must wait.
func (m *questionModel) ask(words string) {
	ctx, c := m.t.Context(), m.agents[oneOf(m.rng, "api", "web")]
	var r *Receipt
	var err error
	switch m.rng.IntN(4) {
	case 0:
		r, err = c.Post(ctx, oneOf(m.rng, PostRequest{Text: words, To: Owner}, PostRequest{Text: words, For: "chair"}))
	default:
		r, err = c.Status(ctx, StatusRequest{Doing: words, Note: oneOf(m.rng, "question", "blocker")})
	}
	if err == nil {
		m.waiting[r.Post.Seq] = r.Post
	}
}

// distract does something that settles nothing.
func (m *questionModel) distract(words string) {
	ctx, c, need := m.t.Context(), m.agents[oneOf(m.rng, "api", "web")], oneOf(m.rng, m.needs...)
	// Many of these are refused, which must settle nothing either.
	_, _ = oneOf(m.rng,
		func() (*Receipt, error) { return c.Post(ctx, PostRequest{Text: words, Re: need}) },
		func() (*Receipt, error) { return m.owner.Post(ctx, PostRequest{Text: words, To: c.Handle()}) },
		func() (*Receipt, error) {
			return m.owner.Post(ctx, PostRequest{Text: words, Re: need, Kind: "scratch"})
		},
		func() (*Receipt, error) { return c.Status(ctx, StatusRequest{Doing: words}) },
		func() (*Receipt, error) { return c.Claim(ctx, ClaimRequest{Need: need}) },
		func() (*Receipt, error) { return c.Claim(ctx, ClaimRequest{Need: need}) },
		func() (*Receipt, error) { return c.Release(ctx, ReleaseRequest{Why: words}) },
		func() (*Receipt, error) { return c.Done(ctx, DoneRequest{Shipped: words, Where: "main"}) },
		func() (*Receipt, error) { return c.Post(ctx, PostRequest{Verb: "bye", Text: words}) },
		func() (*Receipt, error) {
			return m.owner.Rule(ctx, RuleRequest{Ruling: oneOf(m.rng, "release", "assign", "invalidated"), Need: need, Seat: c.Handle()})
		},
	)()
}

// replyOnThread is a chair's reply to a need, which answers only where it can mean one question.
func (m *questionModel) replyOnThread(words string) {
	need := m.get(oneOf(m.rng, m.needs...))
	there := slices.DeleteFunc(slices.Collect(maps.Values(m.waiting)), func(q *Post) bool { return q.About() != need.N })
	reply := must(m.owner.Post(m.t.Context(), PostRequest{Text: words, Re: N(need.N)}))(m.t).Post
	if len(there) == 1 {
		m.settled(there[0], reply, func(heard *Post) bool { return heard.Answers == there[0].Seq })
	}
}

func (m *questionModel) settle(words string) {
	ctx, q := m.t.Context(), m.waiting[oneOf(m.rng, slices.Sorted(maps.Keys(m.waiting))...)]
	chair := oneOf(m.rng, m.owner, m.agents["lead"])
	switch m.rng.IntN(4) {
	case 0:
		by := must(chair.Rule(ctx, RuleRequest{Ruling: rules.Dismiss, Need: N(q.Seq), Text: words}))(m.t).Post
		m.settled(q, by, func(heard *Post) bool { return heard.Post.Args.Ruling == rules.Dismiss && heard.About() == q.Seq })
	case 1:
		by := must(chair.Post(ctx, PostRequest{Verb: "strike", Re: N(q.Seq)}))(m.t).Post
		m.settled(q, by, func(heard *Post) bool { return heard.Post.Verb == record.Strike && heard.About() == q.Seq })
	default:
		by := must(chair.Post(ctx, PostRequest{Text: words, Re: N(q.Seq)}))(m.t).Post
		m.settled(q, by, func(heard *Post) bool { return heard.Answers == q.Seq })
	}
}

// settled checks that the asker's news has the post that settled its question, and that it says how.
func (m *questionModel) settled(q, by *Post, saysHow func(*Post) bool) {
	delete(m.waiting, q.Seq)
	var news []*Post
	for page := m.read(m.agents[q.Seat]); len(page) > 0; page = m.read(m.agents[q.Seat]) {
		news = append(news, page...)
	}
	if !slices.ContainsFunc(news, func(p *Post) bool { return p.Seq == by.Seq && saysHow(p) }) {
		m.t.Fatalf("%s did not hear that #%d settled #%d", q.Seat, by.Seq, q.Seq)
	}
}

func (m *questionModel) check(step int) {
	w := must(m.Waiting(m.t.Context(), Owner))(m.t)
	shown := slices.Clone(w.Questions)
	for _, blocker := range w.Blockers {
		shown = append(shown, blocker.Post)
	}
	var seqs []int64
	for _, p := range shown {
		seqs = append(seqs, p.Seq)
		if want := m.waiting[p.Seq]; want != nil {
			equal(m.t, "the words that wait", p.Summary(), want.Summary())
		}
	}
	slices.Sort(seqs)
	equal(m.t, fmt.Sprint("what waits after step ", step), fmt.Sprint(seqs, w.Asked), fmt.Sprint(slices.Sorted(maps.Keys(m.waiting)), len(m.waiting)))
}

func TestEveryQuestionWaitsUntilItIsSettledAndItsAskerHearsHow(t *testing.T) {
	seeded(t, 8, func(t *testing.T, d *desk, rng *rand.Rand) {
		m := &questionModel{desk: d, rng: rng, waiting: map[int64]*Post{}}
		m.agents = map[string]*Caller{"api": d.seat("api"), "web": d.seat("web"), "lead": d.chair("lead")}
		for step := range 150 {
			if step%15 == 0 {
				m.needs = append(m.needs[max(0, len(m.needs)-2):], d.need(fmt.Sprint("need ", step)))
			}
			switch words, choice := fmt.Sprint("words ", step), rng.IntN(10); {
			case choice < 3 && len(m.waiting) < MaxWaiting:
				m.ask(words)
			case choice < 4:
				m.replyOnThread(words)
			case choice < 6 && len(m.waiting) > 0:
				m.settle(words)
			default:
				m.distract(words)
			}
			m.check(step)
		}
		must(d.Rebuild(t.Context(), nil))(t)
		m.check(-1)
	})
}
