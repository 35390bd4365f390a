package main

import (
	"fmt"
	"strings"
)

// planOf writes a plan of n needs, in epics that each make up a part of so many. Every third child comes after
// the one before. The keys are "need-" and a count from 0; the words are those of the needs from first on.
func planOf(name string, first, n, part int) string {
	var plan strings.Builder
	fmt.Fprintf(&plan, "name: %s\nneeds:\n", name)
	for i := range n {
		words := fmt.Sprintf("key: need-%d, title: %q, text: %q", i, title(first+i), needText)
		if i%part == 0 {
			fmt.Fprintf(&plan, "  - {%s, epic: true}\n", words)
			continue
		}
		if i%part%3 == 0 {
			words += fmt.Sprintf(", after: [need-%d]", i-1)
		}
		fmt.Fprintf(&plan, "  - {%s, parent: need-%d, priority: %d, tags: [%s, limits]}\n", words, i-i%part, 1+i%4, topic(first+i))
	}
	return plan.String()
}

// plans posts plans of 1,000 needs with the tool: each to a small room of its own, and all to one large room.
func (b *bench) plans() {
	const n = 1000
	large := b.history(onSQLite, b.posts).agent("chair", "--chair")
	var inSmall, inLarge samples
	bare, _ := around(func() {
		for i := range max(b.rounds/200, 1) {
			plan := args{"plan": planOf(fmt.Sprint("next-", i), 0, n, epicSize)}
			post := func(chair *server) {
				if result := chair.call("plan", plan); !strings.Contains(result, fmt.Sprint(n, " new")) {
					panic(fmt.Errorf("the plan was not posted whole: %.200s", result))
				}
			}
			small := b.history(onSQLite, smallRoom).agent("chair", "--chair")
			inSmall.time(func() { post(small) })
			inLarge.time(func() { post(large) })
		}
	})
	for i, times := range []samples{inSmall, inLarge} {
		what := fmt.Sprintf("`plan` of %d needs, at %d needs", n, []int{smallRoom, b.posts}[i]/postsPerNeed)
		b.rates(what, perSecond(n, times.median()), bare, "`ed25519.Sign` on one core", atLeast(0.3))
	}
}
