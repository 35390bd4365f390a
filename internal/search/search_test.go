package search_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"dispatchroom/internal/engine"
	"dispatchroom/internal/pgtest"
	rt "dispatchroom/internal/roomtest"
	"dispatchroom/internal/search"
	"dispatchroom/room"
	"dispatchroom/room/audit"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

// found returns the numbers of all the posts that match, which it reads in small pages.
func found(t *testing.T, r *rt.Room, query string) string {
	t.Helper()
	var seqs []int64
	for req, more := (room.SearchRequest{Query: query, Limit: 50}), true; more; {
		page := rt.Must(r.Search(t.Context(), req))(t)
		for _, hit := range page.Hits {
			seqs, req.Before = append(seqs, hit.Post.Seq), hit.Post.Seq
		}
		more = page.More
	}
	return fmt.Sprint(seqs)
}

func foundNeeds(t *testing.T, r *rt.Room, req room.LedgerRequest) string {
	t.Helper()
	var numbers []int64
	req.PageSize = -1
	for _, n := range rt.Must(r.Ledger(t.Context(), req))(t).Needs {
		numbers = append(numbers, n.N)
	}
	return fmt.Sprint(numbers)
}

func say(t *testing.T, r *rt.Room, req room.PostRequest) room.Ref {
	t.Helper()
	return room.N(rt.Must(r.Owner.Post(t.Context(), req))(t).Post.Seq)
}

// repeat returns a write that posts a text many times.
func repeat(text string, times int64) func(*engine.Tx) error {
	return func(t *engine.Tx) error {
		for range times {
			e := &record.Entry{Record: record.Record{Seat: room.Owner, Via: record.ViaCLI}, Words: record.Words{Text: text}}
			if _, err := t.Append(e); err != nil {
				return err
			}
		}
		return nil
	}
}

// completeBlock fills up the newest block with posts that have no words. As a job, it starts no indexing.
func completeBlock(t *testing.T, r *rt.Room) {
	t.Helper()
	inJob(t, r, repeat(".", engine.IndexBlock-r.Posts()%engine.IndexBlock))
}

// index has the index take in every entry so far.
func index(t *testing.T, r *rt.Room) {
	t.Helper()
	completeBlock(t, r)
	rt.Check(t, r.Index(t.Context(), nil))
	rt.Equal(t, "the number of entries that the index lacks", behind(t, r), 0)
}

func behind(t *testing.T, r *rt.Room) (entries int64) {
	t.Helper()
	rt.Check(t, r.Engine().Peek(t.Context(), func(tx *engine.Tx) error {
		entries = search.Behind(tx)
		return nil
	}))
	return entries
}

// beforeAndAfterIndexing runs a check twice, and then has verify look every entry up.
func beforeAndAfterIndexing(t *testing.T, r *rt.Room, check func()) {
	t.Helper()
	check()
	index(t, r)
	check()
	rt.Must(r.VerifyWith(t.Context(), audit.Options{Deep: true}))(t)
}

func TestAQueryIsWordsAndNeverSyntax(t *testing.T) {
	rt.OnBoth(t, func(t *testing.T, r *rt.Room) {
		rt.Must(r.Owner.Need(t.Context(), room.NeedRequest{Title: new("Add a rate limiter"), Detail: new("A token bucket per café"), Item: new(`shop-c3 "item":"x"`)}))(t)
		r.Need("Write the docs")
		say(t, r, room.PostRequest{Re: "3", Text: "one two three four five six seven, the bucket leaks"})
		say(t, r, room.PostRequest{Text: "Who took my bucket?"})
		say(t, r, room.PostRequest{Verb: "strike", Re: say(t, r, room.PostRequest{Re: "3", Text: "A rude bucket"})})
		beforeAndAfterIndexing(t, r, func() {
			for query, want := range map[string]string{
				"BUCKET": "[6 5 3]", "bucket limit": "[3]", "cafe": "[3]", "shop-c3": "[3]", "rude": "[]", "docs OR bucket": "[]",
				`"bucket`: "[6 5 3]", "title:docs": "[]", "*": "[]", "NEAR(docs": "[]", "docs\x00\xff": "[4]", "owner": "[]", "0thread": "[]",
			} {
				rt.Equal(t, query, found(t, r, query), want)
			}
			rt.Equal(t, "the ledger's answer", foundNeeds(t, r, room.LedgerRequest{Query: "bucket"}), "[3]")
			hit := rt.Must(r.Search(t.Context(), room.SearchRequest{Query: "leaks"}))(t).Hits[0]
			rt.Equal(t, "the excerpt", hit.Need.Title+": "+hit.Excerpt, "Add a rate limiter: …five six seven, the bucket leaks")
		})
		rt.Refused(r.Search(t.Context(), room.SearchRequest{Query: strings.Repeat("a ", 3000)}))(t, rules.Invalid, "limit")
	})
}

func TestWordsAreFoundInAnyScriptAndShape(t *testing.T) {
	texts := map[string][]string{
		"ユーザーIDが重複する":    {"ユーザー", "ID", "重複", "ﾕｰｻﾞｰ"},
		"本番でtimeoutが発生":  {"timeout", "本番"},
		"⚠️warning":      {"warning"},
		"Łódź":           {"lodz", "ŁÓDŹ"},
		"two bugs":       {"bug"},
		"getUserProfile": {"profile", "get_user_profile", "userprofile"},
		"로그인API가 실패":     {"로그인", "api"},
		"เซิร์ฟเวอร์ล่มอีกแล้ว":  {"ล่ม"},
		"Ошибка в Straße, ΟΔΟΣ":  {"ошибка", "STRASSE", "οδος"},
		"a null pointer, or NaN": {"null"},
	}
	rt.OnBoth(t, func(t *testing.T, r *rt.Room) {
		needs := map[string]room.Ref{}
		for text := range texts {
			needs[text] = r.Need(text)
		}
		beforeAndAfterIndexing(t, r, func() {
			for text, queries := range texts {
				for _, query := range queries {
					want := fmt.Sprintf("[%s]", needs[text])
					rt.Equal(t, "the search for "+query, found(t, r, query), want)
					rt.Equal(t, "the ledger for "+query, foundNeeds(t, r, room.LedgerRequest{Query: query}), want)
				}
			}
		})
	})
}

func TestANeedIsFoundByItsFilesAndAcrossItsEdits(t *testing.T) {
	rt.OnBoth(t, func(t *testing.T, r *rt.Room) {
		need := func(req room.NeedRequest) { rt.Must(r.Owner.Need(t.Context(), req))(t) }
		need(room.NeedRequest{Title: new("Add a limiter"), Files: &[]string{"src/api/throttle.go"}})
		need(room.NeedRequest{Edit: "3", Text: new("Use a bucket")})
		need(room.NeedRequest{Edit: "3", Detail: new("Refill it hourly")})
		r.Need("Another bucket")
		beforeAndAfterIndexing(t, r, func() {
			for _, query := range []string{"src/api/throttle.go", "throttle.go", "limiter bucket", "limiter bucket hourly throttle"} {
				rt.Equal(t, query, foundNeeds(t, r, room.LedgerRequest{Query: query}), "[3]")
			}
			rt.Equal(t, "the posts", found(t, r, "limiter bucket"), "[5]")
		})

		// The edit that stood for the need is indexed by now, and the next one is not.
		need(room.NeedRequest{Edit: "3", Title: new("Add a governor")})
		beforeAndAfterIndexing(t, r, func() {
			rt.Equal(t, "the new title", foundNeeds(t, r, room.LedgerRequest{Query: "governor bucket"}), "[3]")
			rt.Equal(t, "the old one", foundNeeds(t, r, room.LedgerRequest{Query: "limiter hourly"}), "[]")
		})
	})
}

func TestAStruckPostIsFoundOnlyOnRequestAndWithoutItsWords(t *testing.T) {
	rt.OnBoth(t, func(t *testing.T, r *rt.Room) {
		say(t, r, room.PostRequest{Verb: "strike", Re: say(t, r, room.PostRequest{Text: "The password is swordfish"})})
		asOwner := func() []room.Hit {
			return rt.Must(r.Search(t.Context(), room.SearchRequest{Query: "swordfish", Struck: true}))(t).Hits
		}
		beforeAndAfterIndexing(t, r, func() {
			rt.Equal(t, "an ordinary search", found(t, r, "swordfish"), "[]")
			hits := asOwner()
			if len(hits) != 1 || hits[0].Post.Seq != 3 || !hits[0].Post.Struck || strings.Contains(fmt.Sprint(*hits[0].Post, hits[0].Excerpt), "swordfish") {
				t.Fatalf("the owner's search gives %+v", hits)
			}
		})
		rt.Must(r.Owner.Redact(t.Context(), "3"))(t)
		rt.Equal(t, "the owner's hits after its redaction", len(asOwner()), 0)
	})
}
