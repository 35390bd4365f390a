package room

import (
	"context"
	"iter"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"dispatchroom/room/record"
	"dispatchroom/room/rules"
	"dispatchroom/room/terms"
	"dispatchroom/store"
)

// A SearchRequest finds posts by their words. Package [terms] says what matches.
type SearchRequest struct {
	Query  string `json:"query"`
	Before int64  `json:"before,omitzero"` // only posts before this one; 0 is all
	Limit  int    `json:"limit,omitzero"`  // 0 is [LedgerPage]
}

// Found is a page of the posts that match a search, newest first.
type Found struct {
	Notices
	Hits []Hit `json:"hits"`
	More bool  `json:"more,omitzero"`
	// Behind says that the index lags enough for [Room.Index] to be worth its time.
	Behind bool `json:"-"`
}

// A Hit is a post that matches.
type Hit struct {
	Post    *Post  `json:"post"`
	Need    *Need  `json:"need,omitzero"` // in whose thread it stands
	Excerpt string `json:"excerpt"`       // the stretch of its words where the match begins
}

// Search finds posts. It never finds one that was struck or redacted.
func (r *Room) Search(ctx context.Context, req SearchRequest) (*Found, error) {
	f := &Found{Hits: []Hit{}}
	return result(f, r.look(ctx, &f.Notices, func(t *tx) error {
		query, err := parseQuery(req.Query)
		if err != nil {
			return err
		}
		f.Behind = t.seq-searched(t.raw) > indexBatch
		if req.Limit <= 0 {
			req.Limit = LedgerPage
		}
		if req.Before <= 0 || req.Before > t.seq {
			req.Before = t.seq + 1
		}
		for rows := range t.candidates(query, req.Before, false) {
			t.fetchThreads(rows)
			for _, row := range rows {
				if !t.matches(query, row) {
					continue
				}
				if f.More = len(f.Hits) == req.Limit; f.More {
					return nil
				}
				e := t.decodeEntry(row)
				f.Hits = append(f.Hits, Hit{Post: t.show(e), Need: t.Need(row.Thread), Excerpt: excerpt(e, query)})
			}
		}
		return nil
	}))
}

func parseQuery(query string) (terms.Query, error) {
	if len(query) > rules.MaxText {
		return terms.Query{}, rules.Refuse(rules.Invalid, "query has %d bytes; the limit is %d.", len(query), rules.MaxText).Then("Search for a few words.")
	}
	return terms.Parse(query), nil
}

// threadsOf yields, once each, the needs in whose threads some of the candidates match.
func (t *tx) threadsOf(query terms.Query, candidates iter.Seq[[]store.Entry]) iter.Seq[*Need] {
	return func(yield func(*Need) bool) {
		seen := map[int64]bool{0: true}
		for rows := range candidates {
			t.fetchThreads(rows)
			for _, row := range rows {
				if seen[row.Thread] || !t.matches(query, row) {
					continue
				}
				seen[row.Thread] = true
				if n := t.Need(row.Thread); n != nil && !yield(n) {
					return
				}
			}
		}
	}
}

func (t *tx) matches(query terms.Query, row store.Entry) bool {
	return query.Matches(t.folded(row)) && !t.struck(row.Seq)
}

func (t *tx) fetchThreads(rows []store.Entry) {
	threads := make([]int64, len(rows))
	for i, row := range rows {
		threads[i] = row.Thread
	}
	t.fetchNeeds(threads)
}

// candidates yields, newest first and a few at a time, the entries before a seq that may match.
// With threaded it may leave out those that stand in no thread.
func (t *tx) candidates(query terms.Query, before int64, threaded bool) iter.Seq[[]store.Entry] {
	return func(yield func([]store.Entry) bool) {
		keys := hashKeys(nil, query.Keys())
		if len(keys) == 0 || !t.unindexed(query, before, yield) {
			return
		}
		loose := 0
		for rows := range t.rowsAt(t.raw.Index().Matching(keys, before)) {
			if !yield(rows) {
				return
			}
			for _, row := range rows {
				if before = row.Seq; row.Thread == 0 {
					loose++
				}
			}
			// That key's list is long, and worth reading only where the words are common outside threads.
			if threaded && loose > LedgerPage {
				t.rowsAt(t.raw.Index().Matching(append(keys, inThread), before))(yield)
				return
			}
		}
	}
}

// candidatesIn is candidates for the threads of some needs, which must ascend.
func (t *tx) candidatesIn(query terms.Query, needs []int64) iter.Seq[[]store.Entry] {
	return func(yield func([]store.Entry) bool) {
		theirs := func(rows []store.Entry) bool {
			return yield(slices.DeleteFunc(rows, func(row store.Entry) bool {
				_, found := slices.BinarySearch(needs, row.Thread)
				return !found
			}))
		}
		if keys := hashKeys(nil, query.Keys()); len(keys) > 0 && t.unindexed(query, t.seq+1, theirs) {
			seqs := t.raw.OnRoutes(rules.ThreadRoutes, needs)
			slices.Sort(seqs)
			t.rowsAt(t.raw.Index().Among(keys, slices.Compact(seqs)))(theirs)
		}
	}
}

// unindexed yields the candidates that the index has yet to reach, and reports whether it came to their end.
// It reads them one by one, so a search misses nothing and never waits for a write.
func (t *tx) unindexed(query terms.Query, before int64, yield func([]store.Entry) bool) bool {
	indexed := searched(t.db())
	if t.seq-indexed >= indexBlock {
		defer t.room.indexSoon()
	}
	var scratch []byte
	for ; before-1 > indexed; before -= indexBlock {
		var rows []store.Entry
		t.raw.Texts(max(before-1-indexBlock, indexed), before-1, func(row store.Entry) bool {
			if scratch = append(append(scratch[:0], row.Words...), fromMember(row.Record, "item")...); !query.RulesOut(scratch) {
				rows = append(rows, row)
			}
			return true
		})
		if !yield(rows) {
			return false
		}
	}
	return true
}

// rowsAt reads entries, which must descend, a page's worth at first and then more at a time.
func (t *tx) rowsAt(seqs iter.Seq[int64]) iter.Seq[[]store.Entry] {
	return func(yield func([]store.Entry) bool) {
		batch := make([]int64, 0, LedgerPage+1)
		read := func() bool {
			rows := t.raw.EntriesAt(batch)
			slices.Reverse(rows)
			return yield(rows) && t.raw.Err() == nil
		}
		for seq := range seqs {
			if batch = append(batch, seq); len(batch) == cap(batch) {
				if !read() {
					return
				}
				batch = make([]int64, 0, min(2*len(batch), indexBlock))
			}
		}
		read()
	}
}

// folded returns a row's text as a search sees it. The host's notices and redacted entries have none.
func (t *tx) folded(row store.Entry) []byte {
	if row.Words == nil || row.Seat == rules.Host {
		return nil
	}
	var words record.Words
	t.damaged(json.Unmarshal(row.Words, &words))
	folded := make([]byte, 0, len(row.Words))
	for _, text := range textsOf(&words, member[string](t, row.Record, "item")) {
		folded = terms.Fold(folded, text)
	}
	return folded
}

// textsOf lists what a search looks at.
func textsOf(w *record.Words, item string) []string {
	texts := append([]string{w.Title, w.Doing, w.Shipped, w.Text, w.Detail, w.Summary, w.Where, item}, w.Tags...)
	for _, a := range w.Artifacts {
		texts = append(texts, a.Label, a.URL)
	}
	return texts
}

// excerpt returns one line from a little before the first word that the query touches.
func excerpt(e *record.Entry, query terms.Query) string {
	const lead, length = 5, 120
	for _, text := range textsOf(&e.Words, e.Post.Args.Item) {
		words := strings.Fields(text)
		if i := slices.IndexFunc(words, query.Touches); i > lead {
			return "…" + record.Line(strings.Join(words[i-lead:], " "), length)
		} else if i >= 0 {
			return record.Line(text, length)
		}
	}
	return e.Summary()
}
