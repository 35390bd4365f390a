package room_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"dispatchroom/internal/testbin"
	. "dispatchroom/room"
	"dispatchroom/room/rules"
)

// Each filter here has common and rare values, since a query finds few needs in another way than many.
func TestCombinedFiltersPageThroughExactlyTheirNeeds(t *testing.T) {
	testbin.Slow(t)
	suite(t, func(t *testing.T, d *desk) {
		ctx, rng := t.Context(), rand.New(rand.NewPCG(3, 4))
		pick := func(common, rare string) string { return []string{common, rare}[rng.IntN(40)/39] }
		seats := map[string]*Caller{"busy": d.seat("busy"), "idle": d.seat("idle")}
		said := map[string]map[int64]int64{"usual": {}, "seldom": {}} // by word and need, the last post
		var numbers []int64
		for i := range 420 {
			word := pick("usual", "seldom")
			n := must(d.owner.Need(ctx, NeedRequest{Title: new(fmt.Sprint(word, " ", i)), Tags: &[]string{pick("wide", "narrow")}}))(t).Need.N
			numbers, said[word][n] = append(numbers, n), n
			switch seat, fate := seats[pick("busy", "idle")], rng.IntN(40); {
			case fate == 0:
				must(d.owner.Rule(ctx, RuleRequest{Ruling: rules.Invalidated, Need: N(n)}))(t)
			case fate == 1:
				d.claim(seat, N(n))
			case fate > 4:
				d.claim(seat, N(n))
				d.done(seat, N(n))
			}
			if earlier := numbers[rng.IntN(len(numbers))]; i%3 == 0 {
				said["usual"][earlier] = must(d.owner.Post(ctx, PostRequest{Re: N(earlier), Text: fmt.Sprint("usual again ", i)}))(t).Post.Seq
			} else {
				must(d.owner.Post(ctx, PostRequest{Text: fmt.Sprint("usual and seldom, in no thread ", i)}))(t)
			}
		}
		must(0, d.Index(ctx, func(int64, int64) {}))(t)
		needs := map[int64]*Need{}
		var unfiltered []int64
		for _, n := range must(d.Ledger(ctx, LedgerRequest{State: "all", PageSize: -1}))(t).Needs {
			needs[n.N], unfiltered = n, append(unfiltered, n.N)
		}
		for _, query := range []string{"", "usual", "seldom"} {
			for _, tag := range []string{"", "wide", "narrow"} {
				for _, holder := range []string{"", "busy", "idle"} {
					for _, state := range []string{"all", "open", "claimed", "done", "closed"} {
						if query+tag == "" {
							continue
						}
						want := slices.DeleteFunc(slices.Clone(unfiltered), func(number int64) bool {
							n := needs[number]
							return query != "" && said[query][number] == 0 || tag != "" && n.Tags[0] != tag ||
								holder != "" && n.Holder != holder || state != "all" && string(n.State) != state
						})
						slices.SortStableFunc(want, func(a, b int64) int { return cmp.Compare(said[query][b], said[query][a]) })
						req := LedgerRequest{Query: query, Tag: tag, Holder: holder, State: state, PageSize: 1 + len(want)/3}
						var got []int64
						for more := true; more; {
							req.Page++
							l := must(d.Ledger(ctx, req))(t)
							for _, n := range l.Needs {
								got = append(got, n.N)
							}
							more = l.More
						}
						equal(t, fmt.Sprintf("%+v", req), fmt.Sprint(got), fmt.Sprint(want))
					}
				}
			}
		}
	})
}
