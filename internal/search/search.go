// Package search finds posts by their words, and keeps the index that narrows a search.
// Package [terms] says what matches, so both databases find the same posts.
package search

import (
	"bytes"
	"cmp"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"dispatchroom/internal/engine"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
	"dispatchroom/room/terms"
	"dispatchroom/store"
)

// Parse reads a query.
func Parse(query string) (terms.Query, error) {
	if len(query) > rules.MaxText {
		return terms.Query{}, rules.Refuse(rules.Invalid, "query has %d bytes; the limit is %d.", len(query), rules.MaxText).Then("Search for a few words.")
	}
	return terms.Parse(query), nil
}

// Posts yields, newest first, the entries before a seq that match, struck ones too.
func Posts(t *engine.Tx, query terms.Query, before int64) iter.Seq[store.Entry] {
	return matches(t, query, query.Keys(), before)
}

// Needs yields, once each, the needs in whose threads a post matches that was not struck, the newest match first.
func Needs(t *engine.Tx, query terms.Query) iter.Seq[int64] {
	return func(yield func(int64) bool) {
		seen := map[int64]bool{0: true}
		for row := range matches(t, query, append(query.Keys(), inThread), t.Seq+1) {
			if row.Struck || seen[row.Thread] {
				continue
			}
			seen[row.Thread] = true
			if !yield(row.Thread) {
				return
			}
		}
	}
}

// NeedsAmong is [Needs] for a few needs, whose threads it reads.
func NeedsAmong(t *engine.Tx, query terms.Query, needs []int64) (found []int64) {
	newest := map[int64]int64{}
	for _, row := range t.Threads(needs) {
		if row.Thread == row.Need && !row.Struck && query.Matches(folded(t, &row.Entry)) {
			newest[row.Need] = row.Seq
		}
	}
	return slices.SortedFunc(maps.Keys(newest), func(a, b int64) int { return cmp.Compare(newest[b], newest[a]) })
}

func matches(t *engine.Tx, query terms.Query, keys []string, before int64) iter.Seq[store.Entry] {
	return func(yield func(store.Entry) bool) {
		if len(query.Keys()) == 0 {
			return
		}
		if Behind(t) >= engine.IndexBlock {
			t.Engine.IndexSoon()
		}
		for limit := 32; before > 1 && t.Err() == nil; limit = min(2*limit, 1024) {
			var candidates []int64
			candidates, before = nextCandidates(t, query, keys, before, limit)
			for _, row := range t.EntriesAt(candidates) {
				if query.Matches(folded(t, &row)) && !yield(row) {
					return
				}
			}
		}
	}
}

// nextCandidates returns, newest first, some entries before a seq that may match, and the seq before which to go on.
// It reads one by one those that the index has yet to reach, so a search misses nothing and never waits for a write.
func nextCandidates(t *engine.Tx, query terms.Query, keys []string, before int64, limit int) (seqs []int64, next int64) {
	if before-1 <= t.Head.Indexed {
		if seqs = t.Search(keys, before, limit); len(seqs) == limit {
			next = seqs[limit-1]
		}
		return seqs, next
	}
	after := max(before-1-engine.IndexBlock, t.Head.Indexed)
	t.Entries(after, int(before-1-after), func(row store.Entry) bool {
		if row.Verb == record.Edit || !query.RulesOut(slices.Concat(row.Words, row.Record)) {
			seqs = append(seqs, row.Seq)
		}
		return true
	})
	slices.Reverse(seqs)
	return seqs, after + 1
}

// texts lists what a search looks at in an entry. A need's newest edit stands for the need as it
// now is, so that words from its title and from that edit are found together.
func texts(t *engine.Tx, row *store.Entry) (all []string) {
	if row.Words == nil || row.Seat == rules.Host {
		return nil
	}
	var w record.Words
	t.Damaged(json.Unmarshal(row.Words, &w))
	all = append([]string{w.Title, w.Doing, w.Shipped, w.Text, w.Detail, w.Summary, w.Where, w.Command}, w.Tags...)
	for _, a := range w.Artifacts {
		all = append(all, a.Label, a.URL)
	}
	if bytes.Contains(row.Record, []byte(`"item"`)) || bytes.Contains(row.Record, []byte(`"files"`)) {
		args := t.Decode(record.Signed{Record: row.Record}).Post.Args
		all = append(append(all, args.Item), args.Files...)
	}
	if row.Verb != record.Edit {
		return all
	}
	if n := t.Need(row.Thread); n != nil && n.Source.Edit == row.Seq {
		words := t.Words(n.Source.Text, n.Source.Detail)
		all = slices.Concat(all, []string{n.Title, words[n.Source.Text].Text, words[n.Source.Detail].Detail, n.Item}, n.Tags, n.Files)
	}
	return all
}

func folded(t *engine.Tx, row *store.Entry) []byte {
	text := make([]byte, 0, len(row.Words))
	for _, s := range texts(t, row) {
		text = terms.Fold(text, s)
	}
	return text
}

// Excerpt returns one line from a little before the first word that the query touches.
func Excerpt(t *engine.Tx, row *store.Entry, query terms.Query) string {
	const lead, length = 5, 120
	for _, text := range texts(t, row) {
		words := strings.Fields(text)
		if i := slices.IndexFunc(words, query.Touches); i > lead {
			return "…" + record.Line(strings.Join(words[i-lead:], " "), length)
		} else if i >= 0 {
			return record.Line(text, length)
		}
	}
	return t.Decode(row.Signed).Summary()
}
