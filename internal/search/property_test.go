package search_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	rt "dispatchroom/internal/roomtest"
	"dispatchroom/room"
	"dispatchroom/room/terms"
)

// pieces join into words that share starts, mix scripts, and hold what either database might take for syntax.
var pieces = strings.Fields(`user Users ID id bug bugs box boxes profile Profiles get time timeout out 12 2027 a s x
	Łódź lodz café CAFE é straße İ ΟΔΟΣ ошибка ユーザー 重複 本番 で 로그인 ล่ม خطأ ⚠️ ＡＢＣ ﬁle
	AND OR NOT NEAR( NULL null " ' * ^ : { } , \ \u0041 % $1 _ - . /`)

func randomText(random *rand.Rand, most int) string {
	var b strings.Builder
	for range 1 + random.IntN(most) {
		b.WriteString(pieces[random.IntN(len(pieces))] + []string{"", "", " ", " ", "\n"}[random.IntN(5)])
	}
	return b.String()
}

// A script is what a seed makes: needs, edits, messages, strikes and redactions, and the queries to ask.
type script struct {
	random   *rand.Rand
	needs    []room.Ref
	messages map[int64]string // those that are neither struck nor redacted
	texts    []string
}

func (s *script) text() *string {
	s.texts = append(s.texts, fmt.Sprint(randomText(s.random, 8), " n", len(s.texts)))
	return new(s.texts[len(s.texts)-1])
}

func (s *script) step(t *testing.T, r *rt.Room) {
	ctx, kind := t.Context(), s.random.IntN(20)
	if kind < 3 || len(s.needs) == 0 {
		s.needs = append(s.needs, r.Need(*s.text()))
		return
	}
	need := s.needs[s.random.IntN(len(s.needs))]
	if kind < 7 {
		edit := room.NeedRequest{Edit: need}
		*[]**string{&edit.Title, &edit.Text, &edit.Detail}[s.random.IntN(3)] = s.text()
		edited := rt.Must(r.Owner.Need(ctx, edit))(t)
		if s.random.IntN(8) == 0 {
			rt.Must(r.Owner.Redact(ctx, []room.Ref{need, room.N(edited.Post.Seq)}[s.random.IntN(2)]))(t)
		}
		return
	}
	said := rt.Must(r.Owner.Post(ctx, room.PostRequest{Text: *s.text(), Re: []room.Ref{"", need}[s.random.IntN(2)]}))(t).Post
	if kind == 7 {
		say(t, r, room.PostRequest{Verb: "strike", Re: room.N(said.Seq)})
		return
	}
	s.messages[said.Seq] = said.Words.Text
}

// query is new words, or a stretch of a text that was posted.
func (s *script) query() string {
	if s.random.IntN(2) == 0 {
		return randomText(s.random, 2)
	}
	text := []rune(s.texts[s.random.IntN(len(s.texts))])
	text = text[s.random.IntN(len(text)):]
	return string(text[:min(len(text), 1+s.random.IntN(14))])
}

// answers runs a seed's script, and returns what each query finds. That must not change with indexing,
// and among the messages it must be what matching each one's text gives.
func answers(t *testing.T, r *rt.Room, seed uint64) (all []string) {
	s := &script{random: rand.New(rand.NewPCG(seed, 0)), messages: map[int64]string{}}
	hits := 0
	for range 2 { // so that edits and redactions also meet entries that are indexed
		for range 70 {
			s.step(t, r)
		}
		queries := make([]string, 60)
		for i := range queries {
			queries[i] = s.query()
		}
		var rounds [][]string
		beforeAndAfterIndexing(t, r, func() {
			var round []string
			for _, query := range queries {
				posts := found(t, r, query)
				hits += s.checkMessages(t, query, posts)
				round = append(round, fmt.Sprintf("%q: %s %s", query, posts, foundNeeds(t, r, room.LedgerRequest{Query: query})))
			}
			rounds = append(rounds, round)
		})
		sameAnswers(t, "indexing", rounds[0], rounds[1])
		all = append(all, rounds[0]...)
	}
	if hits < 200 {
		t.Fatalf("the queries found only %d messages, which proves too little", hits)
	}
	return all
}

func (s *script) checkMessages(t *testing.T, query, posts string) (hits int) {
	seqs, parsed := strings.Fields(strings.Trim(posts, "[]")), terms.Parse(query)
	for seq, text := range s.messages {
		matches := parsed.Matches(terms.Fold(nil, text))
		if slices.Contains(seqs, fmt.Sprint(seq)) != matches {
			t.Fatalf("%q finds %s, and that it matches #%d %q is %v", query, posts, seq, text, matches)
		}
		if matches {
			hits++
		}
	}
	return hits
}

func sameAnswers(t *testing.T, change string, before, after []string) {
	t.Helper()
	for i := range before {
		if before[i] != after[i] {
			t.Fatalf("%s changes an answer from\n%s\nto\n%s", change, before[i], after[i])
		}
	}
}

func TestBothDatabasesFindTheSamePostsBeforeAndAfterIndexing(t *testing.T) {
	for seed := range uint64(3) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			server := rt.NewOnPostgres(t)
			sameAnswers(t, "PostgreSQL", answers(t, rt.New(t), seed), answers(t, server, seed))
		})
	}
}
