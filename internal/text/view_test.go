package text_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	"dispatchroom/internal/text"
	"dispatchroom/room"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
	"dispatchroom/room/rules/transition"
)

const forged = "FORGED"

var now = record.TimeOf(time.Date(2027, 1, 2, 9, 0, 0, 0, time.UTC))

// gen makes results whose every value is anything from empty to its limit, and
// whose words try to start a line or steer a terminal.
type gen struct {
	*rand.Rand
	worst bool
}

func (g gen) upTo(limit int) int {
	if g.worst {
		return limit
	}
	return []int{0, min(limit, 1), g.IntN(min(limit, 60) + 1), g.IntN(limit + 1), limit}[g.IntN(5)]
}

func (g gen) words(limit int) string {
	piece := []string{"\n" + forged, "\r" + forged + "\x1b[2J\u202e", "\u2028" + forged + " word ", "漢", "\nx", `"\`}[g.IntN(6)]
	return strings.Repeat(piece, g.upTo(limit)/len(piece))
}

func (g gen) name() string { return "n" + strings.Repeat("a", g.upTo(rules.MaxName-1)) }
func (g gen) seq() int64   { return 1 + int64(g.upTo(9_999_999)) }

func list[T any](n int, one func() T) []T {
	all := make([]T, n)
	for i := range all {
		all[i] = one()
	}
	return all
}

func (g gen) seqs() []int64 { return list(g.upTo(rules.MaxList), g.seq) }

func (g gen) need() *room.Need {
	return &room.Need{
		N: g.seq(), Title: g.words(2000), State: rules.States[g.IntN(len(rules.States))], Author: g.name(), To: g.name(), For: g.name(),
		Item: g.words(500), Waits: g.seqs(), Dead: g.seqs(), Holder: g.name(), Branch: g.words(1024), Commit: g.words(64),
		Files: list(g.upTo(8), func() string { return g.words(1024) }), Tags: list(g.upTo(8), func() string { return g.words(500) }),
		Prior: rules.Prior{Seat: g.name(), Branch: g.words(1024), Commit: g.words(64)}, By: g.words(500), Assignee: g.words(500),
		Proxy: g.IntN(4) == 0, Review: true, Asked: g.seq(), Disputes: g.seq(), Referred: g.seq(),
	}
}

func (g gen) post() *room.Post {
	p := &room.Post{Title: g.words(2000), Needs: list(g.upTo(1)*g.IntN(2)*20, g.need)}
	p.Seq, p.Seat = g.seq(), g.name()
	p.Post = record.Post{Verb: transition.Verbs()[g.IntN(len(transition.Verbs()))], To: g.name(), For: g.name(), Re: record.NewID(g.seq(), now), Args: record.Args{
		Handle: g.name(), By: g.words(500), Item: g.words(500), Branch: g.words(1024), Commit: g.words(64), After: g.seqs(), Needs: g.seqs(),
	}}
	p.Words = record.Words{Title: g.words(2000), Text: g.words(4096), Doing: g.words(4096), Where: g.words(4096), Detail: g.words(9000)}
	return p
}

func (g gen) seat() *room.Seat {
	return &room.Seat{Handle: g.name(), Roles: list(g.upTo(200), g.name), Parent: g.name(), Holds: g.seqs(), Doing: g.words(320), At: now}
}

func (g gen) work() *room.Work {
	return &room.Work{Need: g.need(), Text: g.words(4096), Detail: g.words(30_000), Notes: list(g.upTo(5), g.post), Heard: list(g.upTo(5), g.post),
		Nearby: list(g.upTo(3), func() room.Before { return room.Before{Need: g.need(), Lacking: true, Path: g.words(1024)} }),
		After:  list(g.upTo(30), func() room.Before { return room.Before{Need: g.need(), Lacking: g.IntN(2) == 0} })}
}

func (g gen) table() room.Table { return room.Table{Rows: list(g.upTo(20), g.seat), More: g.upTo(999)} }

func (g gen) notices() room.Notices {
	pause := g.post()
	pause.Seq = 99_999_999 // no receipt's own
	return room.Notices{Room: g.words(200), Now: now, Seat: g.name(), Pause: pause, Panics: list(g.upTo(5), g.post), Unread: g.upTo(100)}
}

func (g gen) views(v text.View) map[string]string {
	news, _ := v.News(&room.News{Notices: g.notices(), Posts: list(g.upTo(12), g.post), Table: g.table()}, room.ReadRequest{Cursor: "1", All: true})
	claim := g.post()
	claim.Post.Verb = record.Claim
	return map[string]string{
		"news":    news,
		"refusal": v.Refusal(g.notices(), errors.New("no "+g.words(20_000))),
		"receipt": v.Receipt(&room.Receipt{Notices: g.notices(), Post: g.post(), Need: g.need(), Freed: g.seqs(), Released: g.seqs(), Holds: g.seqs()}),
		"claim":   v.Receipt(&room.Receipt{Notices: g.notices(), Post: claim, Need: g.need(), Work: g.work(), Holds: g.seqs(), Repeat: true}),
		"nothing": v.Receipt(&room.Receipt{Notices: g.notices(), Tally: room.Tally{Open: 9, Ready: 9},
			Passed: list(3, func() room.Passed { return room.Passed{Need: g.need(), Why: room.PassedFiles, Other: g.need()} })}),
		"draft": v.Receipt(&room.Receipt{Notices: g.notices(), Draft: &room.Draft{Entry: g.post().Entry}, Need: g.need()}),
		"ledger": v.Ledger(&room.Ledger{Notices: g.notices(), Needs: list(g.upTo(2*room.LedgerPage), g.need), More: true, Table: g.table(),
			Paused: list(g.upTo(30), g.name)}, room.LedgerRequest{Query: g.words(4096), Tag: g.words(500)}),
		"thread": v.Thread(&room.Thread{Notices: g.notices(), Work: g.work(), Dependents: g.seqs(), Posts: list(g.upTo(text.ThreadPosts), g.post), Older: true}, g.IntN(4)),
		"post":   v.Thread(&room.Thread{Notices: g.notices(), Posts: list(1, g.post)}, g.IntN(3)),
		"briefing": v.Briefing(&room.Briefing{Notices: g.notices(), Me: g.seat(), Shared: true, Held: list(g.upTo(10), g.work), Ready: list(g.upTo(5), g.need),
			Table: g.table(), Orientation: room.Orientation{Text: g.post(), Sections: list(g.upTo(12), g.post), Canon: list(g.upTo(12), g.post)}}),
		"choices": v.Briefing(&room.Briefing{Notices: g.notices(), Choices: list(g.upTo(30), func() room.Choice { return room.Choice{Seat: g.seat(), Open: true} })}),
	}
}

func TestEveryViewFitsAndKeepsSeatsWordsInTheirPlace(t *testing.T) {
	seeds := uint64(60)
	if testing.Short() {
		seeds = 12
	}
	for seed := range seeds {
		g := gen{rand.New(rand.NewPCG(seed, 1)), seed%6 == 0}
		v := text.View{Remark: strings.Repeat("remark ", 100)}
		if seed%10 == 9 {
			v.Audience = text.Person
		}
		for name, got := range g.views(v) {
			fail := func(why string) { t.Errorf("seed %d, %s: %s (%+v):\n%.300s", seed, name, why, text.Size(got), got) }
			switch {
			case v.Audience == text.Agent && !text.ResultLimit.Holds(got):
				fail("past the limit")
			case strings.Contains(got, "did not fit"):
				fail("cut without a way to the rest")
			case !strings.HasPrefix(got, "PAUSED"):
				fail("the pause is not first")
			case strings.Contains(got, "\n"+forged):
				fail("a seat's words start a line")
			case !utf8.ValidString(got), strings.ContainsFunc(got, func(r rune) bool { return r != '\n' && unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl) }):
				fail("a control character")
			}
		}
	}
}

func TestBannersComeFirstAndUnreadLast(t *testing.T) {
	post := func(seq int64, seat string, verb record.Verb, said string) *room.Post {
		return &room.Post{Entry: record.Entry{Record: record.Record{Seq: seq, Seat: seat, At: now, Post: record.Post{Verb: verb}}, Words: record.Words{Text: said}}}
	}
	receipt := &room.Receipt{Post: post(9, "api", record.Say, "ok"), Notices: room.Notices{
		Now: now.Add(time.Minute), Pause: post(7, "owner", record.Pause, "stop"), Panics: []*room.Post{post(8, "web", record.Say, "prod is down")}, Unread: room.MaxUnread,
	}}
	for audience, want := range map[text.Audience]string{
		text.Agent:  "Stop working until a chair rules; read_since(wait=45) brings the ruling.\n> stop\n%s\n100+ unread: call read_since.",
		text.Person: "This seat waits for a ruling: see `dispatch ledger`.\n> stop\n%s",
	} {
		want = "PAUSED by owner (#7). " + fmt.Sprintf(want, "PANIC #8 from web, 1m ago:\n> prod is down\n#9 wrote")
		if got := (text.View{Audience: audience}).Receipt(receipt); got != want {
			t.Errorf("got:\n%s\nwant:\n%s", got, want)
		}
	}
}
