package desk

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"html/template"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"dispatchroom/internal/desk/views"
	"dispatchroom/internal/text"
	"dispatchroom/room"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

// wording returns the functions with which templates put the room's values into words.
func wording() template.FuncMap {
	return template.FuncMap{
		"count": count, "hue": hue, "isSeat": isSeat, "isWeb": isWeb, "refs": refs, "short": text.Short, "clip": clip,
		"spaced": func(token any) string { return spaced(fmt.Sprint(token)) },
		"act":    actOf, "gist": gist, "tone": tone, "standing": standing, "seal": sealOf,
		"lastWord": lastWord, "join": strings.Join, "first": func(s string, n int) string { return s[:min(len(s), n)] },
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

// MayPause reports whether to offer the pause of a seat.
func (p *page) MayPause(m room.Member) bool {
	return m.Ended == "" && !m.Person() && m.Pause == 0 && (p.Me.Chair || p.Me.Governs(m.Seat))
}

// count writes any of the room's integers with thousands marked.
func count(n any) string {
	if small, ok := n.(int); ok {
		return humanize.Comma(int64(small))
	}
	return humanize.Comma(n.(int64))
}

// hue gives each name one of the stylesheet's colours, the same on every page.
func hue(name string) string {
	h := fnv.New32a()
	_, _ = h.Write([]byte(name)) // a hash takes all
	return "hue" + strconv.Itoa(int(h.Sum32()>>22%11))
}

// isSeat tells a handle, which has a page, from the host and from a byline.
func isSeat(name string) bool { return name != rules.Host && rules.CheckName("", name) == nil }

// isWeb reports whether someone's words are an address that is safe to link.
func isWeb(s string) bool {
	u, err := url.Parse(s)
	return err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Host != "" && !strings.ContainsAny(s, ` \`) && s == text.Line(s)
}

// A phrase is a stretch of text, followed by the number of the post that it names next, if any.
type phrase struct{ Text, N string }

// refs splits text at each mention of a post, such as #12.
func refs(s string) (all []phrase) {
	const most = 200 // links in one text
	from := 0
	for i := 0; i < len(s) && len(all) < most; i++ {
		if s[i] != '#' || i > 0 && !strings.ContainsRune(" \n\t(", rune(s[i-1])) {
			continue
		}
		end := len(s) - len(strings.TrimLeft(s[i+1:], "0123456789"))
		if end > i+1 && (end == len(s) || strings.ContainsRune(" \n\t).,:;!?'", rune(s[end]))) {
			all, from = append(all, phrase{s[from:i], s[i+1 : end]}), end
		}
	}
	return append(all, phrase{Text: s[from:]})
}

// clip returns the start of a long text, or "" if the text is short enough to show whole.
func clip(s string) string {
	if len(s) <= rules.MaxText {
		return ""
	}
	return strings.ToValidUTF8(s[:rules.MaxText], "") + "…"
}

// spaced writes a state or a ruling as words.
func spaced(token string) string { return strings.ReplaceAll(token, "_", " ") }

// Where the record's summary of an act does not read as a sentence after its author's name.
var verbs = map[string]string{
	"done": "finished", "status": "reported", "update": "reported", "finding": "noted a finding", "question": "asked", "blocker": "is blocked",
}

// actOf says what an entry did. Its times are left to the page, which shows them in the reader's zone.
func actOf(e *record.Entry) string {
	act, a := e.Act(), &e.Post.Args
	if act == "paused "+e.Seat {
		return "paused"
	}
	if word, _, _ := strings.Cut(act, " "); e.Via != record.ViaHost && verbs[word] != "" {
		act = verbs[word] + act[len(word):]
	}
	for _, token := range []string{a.Ruling, a.State} {
		act = strings.Replace(act, token, spaced(token), 1)
	}
	return strings.TrimSuffix(act, a.Ends.String())
}

// lastWord is a seat's row in the status table, without what its tag says already.
func lastWord(m room.Member) string {
	if m.Paused {
		return strings.TrimPrefix(m.Doing, "paused "+m.Handle+": ")
	}
	return m.Doing
}

// gist is the line of a post's own words that the stream shows, or else the title of its need.
func gist(p *room.Post) string {
	w := &p.Words
	return record.Line(cmp.Or(w.Summary, w.Title, w.Doing, w.Shipped, w.Text, w.Detail, p.Title), record.SummaryLength)
}

// tone says how a post stands out.
func tone(p *room.Post) string {
	switch note := p.Post.Args.Note; {
	case p.Post.Panic && !p.Struck:
		return "alarm"
	case p.Post.Verb == record.Pause || note == "blocker" || note == "question":
		return "heed"
	case p.Post.Verb == record.Done:
		return "good"
	case p.Via == record.ViaHost || p.Post.Kind == record.Scratch || p.Struck:
		return "quiet"
	}
	return "plain"
}

// standing is a need's state, with an open one's told apart.
func standing(n *room.Need) string {
	switch {
	case n.Stuck():
		return "stuck"
	case n.Ready():
		return "ready"
	case n.State == rules.Open:
		return "waiting"
	}
	return string(n.State)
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

type ruling struct{ Name, Label, Help string }

// rulingsOn returns the rulings that a state allows, the likeliest first.
func rulingsOn(state rules.NeedState) []ruling {
	allowed := state.Rulings()
	return slices.DeleteFunc([]ruling{
		{rules.BackToWork, "Back to work", "The holder carries on with what it holds."},
		{rules.Redirect, "Redirect", "The pause ends with a new direction, or with another need to take up."},
		{rules.StandDown, "Stand down", "The pause ends and the holder's claims are released."},
		{rules.Approve, "Approve", "The work counts as done."},
		{rules.Reject, "Send back", "The need goes back to its holder with your note."},
		{rules.Assign, "Assign", "Hands the need to a seat."},
		{rules.Release, "Release", "Takes the need from its holder and opens it again."},
		{rules.Complete, "Close as complete", "It was overtaken or done elsewhere. Needs that wait for it are freed."},
		{rules.Redirected, "Close as redirected", "Another need takes its place, and those that wait for it follow."},
		{rules.Invalidated, "Close as invalidated", "It is no longer wanted. Needs that wait for it come back to you."},
		{rules.Refer, "Refer elsewhere", "Records where the need went to be deliberated."},
		{rules.Extend, "Keep for another period", "Keeps the need out of the aging digest for another period."},
		{rules.Dispute, "Dispute", "Posts a new need, linked to this one, that says what is wrong."},
	}, func(r ruling) bool { return !slices.Contains(allowed, r.Name) })
}
