package desk

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"html/template"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"dispatchroom/internal/desk/diff"
	"dispatchroom/internal/desk/markdown"
	"dispatchroom/internal/desk/seen"
	"dispatchroom/internal/desk/transcript"
	"dispatchroom/internal/desk/views"
	"dispatchroom/internal/desk/wording"
	"dispatchroom/internal/submit"
	"dispatchroom/internal/text"
	"dispatchroom/room"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

// functions returns those with which templates put the room's values into words.
func functions() template.FuncMap {
	return template.FuncMap{
		"count": count, "hue": hue, "initial": initial, "isSeat": isSeat, "isWeb": markdown.IsWeb, "short": text.Short, "clip": clip,
		"spaced": func(token any) string { return spaced(fmt.Sprint(token)) },
		"plural": func(n any, noun string) string { return count(n) + " " + english.PluralWord(int(whole(n)), noun, "") },
		"lines":  func(s string) int { return strings.Count(strings.TrimSpace(s), "\n") + 1 },
		"first":  func(s string, n int) string { return s[:min(len(s), n)] },
		"millis": func(ms int64) string { return text.Span(time.Duration(ms) * time.Millisecond) },
		"refs":   markdown.Mentions, "said": said, "markdown": markdown.Render, "visible": diff.Visible, "join": strings.Join,
		"act": wording.Act, "fields": wording.Fields, "caution": wording.Caution, "date": wording.Date, "until": until,
		"gist": gist, "tone": tone, "seal": sealOf, "lastWord": lastWord, "progress": progress, "tail": tail, "where": where, "plain": transcript.Plain, "dollars": dollars,

		"needSeen": seen.Need, "talkSeen": seen.Talk, "questionSeen": seen.Question, "grantSeen": seen.Grant,
		"holdsSeen": seen.Holds, "pauseSeen": seen.Pause, "invitationSeen": seen.Invitation,
	}
}

// Ago says how long ago a moment was. Pages are refreshed twice a minute, so it counts no seconds.
func (p *page) Ago(t room.Time) string {
	if p.Now.Sub(t) < time.Minute {
		return "just now"
	}
	return text.Span(p.Now.Sub(t)) + " ago"
}

// When is Ago for a moment that may be to come.
func (p *page) When(t room.Time) string {
	if t.Sub(p.Now) > 0 {
		return "in " + text.Span(t.Sub(p.Now))
	}
	return p.Ago(t)
}

// For says how long something has lasted.
func (p *page) For(since room.Time) string { return text.Span(max(p.Now.Sub(since), time.Minute)) }

// MayPause reports whether to offer the pause of a seat.
func (p *page) MayPause(m room.Member) bool {
	return m.Ended == "" && !m.Person() && m.Pause == 0 && (p.Me.Chair || p.Me.Governs(m.Seat))
}

// count writes any of the room's integers with thousands marked.
func count(n any) string { return humanize.Comma(whole(n)) }

func whole(n any) int64 { return reflect.Indirect(reflect.ValueOf(n)).Int() }

// dollars writes millionths of a dollar. Less than a cent is not nothing.
func dollars(micro int64) string {
	if micro > 0 && micro < 5000 {
		return "under $0.01"
	}
	return "$" + humanize.FormatFloat("#,###.##", float64(micro)/1e6)
}

// hue gives each name one of the stylesheet's colours, the same on every page.
func hue(name string) string {
	h := fnv.New32a()
	_, _ = h.Write([]byte(name)) // a hash takes all
	return "hue" + strconv.Itoa(int(h.Sum32()>>22%11))
}

// initial stands for a handle: its first letter or, for one of a row such as agent-2, its number.
func initial(handle string) string {
	if number := handle[len(strings.TrimRight(handle, "0123456789")):]; number != "" && len(number) <= 2 {
		return number
	}
	return handle[:1]
}

// isSeat tells a handle, which has a page, from the host and from a byline.
func isSeat(name string) bool { return name != rules.Host && rules.CheckName("", name) == nil }

// said splits words of an entry's at their mentions. The numbers in imported words are another tracker's.
func said(e *record.Entry, words string) []markdown.Phrase {
	switch e.Via {
	case record.ViaImport:
		return []markdown.Phrase{{Text: words}}
	case record.ViaHost:
		words = wording.Times(words)
	}
	return markdown.Mentions(words)
}

// where returns where an entry says that its work is, unless that is only the branch and commit, which are shown anyway.
func where(e *record.Entry) string {
	if e.Words.Where == submit.DefaultWhere(&e.Post.Args) {
		return ""
	}
	return e.Words.Where
}

// tail returns the last lines of a program's output.
func tail(output string, n int) string {
	const mostBytes = 4 << 10
	lines := strings.Split(strings.TrimSpace(transcript.Plain(output)), "\n")
	end := strings.Join(lines[max(0, len(lines)-n):], "\n")
	if len(lines) > n || len(end) > mostBytes {
		return "…\n" + strings.ToValidUTF8(end[max(0, len(end)-mostBytes):], "")
	}
	return end
}

func until(d rules.Deferral) string {
	if d == rules.Someday {
		return "someday"
	}
	return wording.Date(record.Time(d))
}

// A share is how many of a need's children are done, of those that count.
type share struct{ Done, Of int }

func progress(n *room.Need) share { return share{n.Children.Done, n.Children.Done + n.Children.Live} }

// clip returns the start of a long text, or "" if the text is short enough to show whole.
func clip(s string) string {
	if len(s) <= rules.MaxText {
		return ""
	}
	return strings.ToValidUTF8(s[:rules.MaxText], "") + "…"
}

// spaced writes a state or a ruling as words.
func spaced(token string) string {
	return strings.ReplaceAll(strings.ReplaceAll(token, "_", " "), "-", " ")
}

// lastWord is a seat's row in the status table, without what its tag says already.
func lastWord(m room.Member) string {
	if m.Paused {
		return strings.TrimPrefix(m.Doing, "paused "+m.Handle+": ")
	}
	return wording.Row(m.Doing)
}

// gist is the line of a post's own words that the stream shows, or else the title of its need.
func gist(p *room.Post) string {
	return cmp.Or(wording.Gist(&p.Entry), record.Line(p.Title, record.SummaryLength))
}

// tone says how a post stands out.
func tone(p *room.Post) string {
	switch note := p.Post.Args.Note; {
	case p.Post.Panic && !p.Struck:
		return "alarm"
	case p.Post.Verb == record.Pause || note == "blocker" || note == "question" || p.Post.Verb == record.SendBack:
		return "heed"
	case p.Post.Verb == record.Done || p.Post.Verb == record.Land:
		return "good"
	case p.Via == record.ViaHost || p.Post.Kind == record.Scratch || p.Struck:
		return "quiet"
	}
	return "plain"
}

// A gloss is a label and the sentence that explains it.
type gloss struct{ Label, Help string }

func sealOf(seal views.Signature) gloss {
	switch seal {
	case views.SignatureGood:
		return gloss{"signed", "Checked just now: the signature is this seat's, and the words are those that it signed."}
	case views.SignatureRedacted:
		return gloss{"signed, redacted", "The signature is this seat's. The owner erased the words, in a signed entry."}
	case views.SignatureRekeyed:
		return gloss{"not checked", "This seat's key was replaced. Run dispatch verify to check this post."}
	case views.SignatureAltered:
		return gloss{"words altered", "The words are not those that were signed. Run dispatch verify."}
	}
	return gloss{"bad signature", "This is not what the seat signed. Run dispatch verify."}
}
