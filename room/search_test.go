package room

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"dispatchroom/room/record"
	"dispatchroom/room/rules"
	"dispatchroom/room/terms"
	"dispatchroom/store"
)

func (d *desk) found(query string) string {
	d.t.Helper()
	var seqs []int64
	for _, hit := range must(d.Search(d.t.Context(), SearchRequest{Query: query}))(d.t).Hits {
		seqs = append(seqs, hit.Post.Seq)
	}
	return fmt.Sprint(seqs)
}

// completeBlock fills up the newest block with posts that have no words.
func (d *desk) completeBlock() {
	d.t.Helper()
	d.inStore(func(t *tx) (err error) {
		for err == nil && t.seq%indexBlock != 0 {
			_, err = t.append(d.owner.entry(record.Post{}, record.Words{Text: "."}))
		}
		return err
	})
}

// index has the index take in every entry so far.
func (d *desk) index() {
	d.t.Helper()
	d.completeBlock()
	if err := d.Index(d.t.Context(), func(int64, int64) {}); err != nil {
		d.t.Fatal(err)
	}
}

func (d *desk) inStore(fn func(*tx) error) {
	d.t.Helper()
	if err := d.write(d.t.Context(), true, fn); err != nil {
		d.t.Fatal(err)
	}
}

func TestSearchGivesTheSameBeforeAndAfterIndexing(t *testing.T) {
	suite(t, searchGivesTheSameBeforeAndAfterIndexing)
}

func searchGivesTheSameBeforeAndAfterIndexing(t *testing.T, d *desk) {
	limiter := d.need("Add a rate limiter", func(r *NeedRequest) { r.Detail, r.Item = new("A token bucket per café"), new(`shop-c3 "item":"x"`) })
	d.need("Write the docs")
	say := func(req PostRequest) Ref { return N(must(d.owner.Post(t.Context(), req))(t).Post.Seq) }
	say(PostRequest{Re: limiter, Text: "one two three four five six seven, the bucket leaks"})
	say(PostRequest{Text: "Who took my bucket?"})
	say(PostRequest{Verb: "strike", Re: say(PostRequest{Re: limiter, Text: "A rude bucket"})})
	say(PostRequest{Text: "ユーザーIDが重複する: two bugs in get_user_profile, from Łódź"})
	for range 2 {
		for _, query := range []string{"ユーザー", "ID", "bug", "profile", "getUserProfile", "lodz"} {
			equal(t, query, d.found(query), "[9]")
		}
		for query, want := range map[string]string{
			"BUCKET": "[6 5 3]", "bucket limit": "[3]", "cafe": "[3]", "shop-c3": "[3]", "rude": "[]", "docs OR bucket": "[]",
			`"bucket`: "[6 5 3]", "title:docs": "[]", "*": "[]", "NEAR(docs": "[]", "docs\x00\xff": "[4]", "owner": "[]",
		} {
			equal(t, query, d.found(query), want)
		}
		needs := must(d.Ledger(t.Context(), LedgerRequest{Query: "bucket"}))(t).Needs
		equal(t, "the ledger's answer", fmt.Sprint(len(needs), needs[0].N), "1 3")
		hit := must(d.Search(t.Context(), SearchRequest{Query: "leaks"}))(t).Hits[0]
		equal(t, "the excerpt", hit.Need.Title+": "+hit.Excerpt, "Add a rate limiter: …five six seven, the bucket leaks")
		d.index()
	}
	refused(d.Search(t.Context(), SearchRequest{Query: strings.Repeat("a ", 3000)}))(t, rules.Invalid, "limit")
}

func TestWritersFillTheIndexAndPagesMissNothing(t *testing.T) {
	suite(t, writersFillTheIndexAndPagesMissNothing)
}

func writersFillTheIndexAndPagesMissNothing(t *testing.T, d *desk) {
	post := func(n int) {
		d.inStore(func(t *tx) error {
			for range n {
				if _, err := t.append(d.owner.entry(record.Post{}, record.Words{Text: "heartbeat"})); err != nil {
					return err
				}
			}
			return nil
		})
		d.indexer.done.Wait()
	}
	post(2*indexBatch + 200)
	d.inStore(func(x *tx) error {
		equal(t, "the end of the index", x.raw.Searched(), x.seq-x.seq%indexBlock)
		return nil
	})
	post(50)
	d.indexer.stop() // so that the pages cross from entries that are read to those that are indexed
	next := d.posts()
	for req, more := (SearchRequest{Query: "heartbeat", Limit: 300}), true; more; {
		f := must(d.Search(t.Context(), req))(t)
		for _, hit := range f.Hits {
			equal(t, "the next hit", hit.Post.Seq, next)
			next--
		}
		req.Before, more = next+1, f.More
	}
	equal(t, "the entry before the oldest hit", next, 2)
}

func TestPreparedBlocksAreAddedOnlyIfTheyStillHold(t *testing.T) {
	suite(t, preparedBlocksAreAddedOnlyIfTheyStillHold)
}

func preparedBlocksAreAddedOnlyIfTheyStillHold(t *testing.T, d *desk) {
	d.indexer.stop()
	d.need("The password is swordfish")
	d.completeBlock()
	db := must(d.database(t.Context(), false))(t)
	stale := d.prepareBlocks(t.Context(), db, 0)
	must(d.owner.Redact(t.Context(), N(3)))(t)
	equal(t, "added after a redaction", must(stale.add(t.Context(), db))(t), false)
	fresh := d.prepareBlocks(t.Context(), db, 0)
	equal(t, "added", must(fresh.add(t.Context(), db))(t), true)
	equal(t, "added again", must(fresh.add(t.Context(), db))(t), false)
	d.inStore(func(x *tx) error {
		equal(t, "the end of the index", x.raw.Searched(), indexBlock)
		equal(t, "entries under the word", len(slices.Collect(x.raw.Index().Matching(hashKeys(nil, terms.Parse("swordfish").Keys()), 100))), 0)
		return nil
	})
}

func TestUnindexLeavesNoKeyBehind(t *testing.T) {
	suite(t, unindexLeavesNoKeyBehind)
}

func unindexLeavesNoKeyBehind(t *testing.T, d *desk) {
	d.need("The password is swordfish")
	d.need("Change the password")
	d.index()
	matching := func(raw *store.Tx, query string) string {
		return fmt.Sprint(slices.Collect(raw.Index().Matching(hashKeys(nil, terms.Parse(query).Keys()), 100)))
	}
	d.inStore(func(x *tx) error {
		equal(t, "the index before", matching(x.raw, "swordfish"), "[3]")
		x.unindex(3)
		equal(t, "the index after", matching(x.raw, "swordfish")+matching(x.raw, "swor")+matching(x.raw, "password"), "[][][4]")
		x.raw.ClearSearch()
		return nil
	})
	equal(t, "a search of an emptied index", d.found("change"), "[4]")
}
