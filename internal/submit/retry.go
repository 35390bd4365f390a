package submit

import (
	"cmp"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"dispatchroom/internal/engine"
	"dispatchroom/internal/session"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
	"dispatchroom/store"
)

// There is one idea of a retry. The room keeps what each request led to, under a digest of what
// it said and under the key that its transport gave it, if any. The same key always gets the first
// answer. The same words get it while they can be nothing but the same request: see [Request.repeats].

// How long the same words count as a retry, and how long a key or a finish is remembered.
const (
	Window  = 10 * time.Minute
	KeyLife = 24 * time.Hour
)

// MaxKey is the length of the longest key.
const MaxKey = 255

// ErrKeyReused refuses a request whose key belongs to a different one.
var ErrKeyReused = rules.Refuse(rules.Conflict, "That Idempotency-Key was used for a different request.").Then("Send each new request with a new key.")

// A Request is one call of a seat's, on its way to being remembered.
type Request struct {
	store.Request
	t        *engine.Tx
	caller   *session.Caller
	me       *rules.Seat
	key      string         // its id under its key, or ""
	first    *store.Request // the last with the same words, or nil
	reviewed bool
}

// NewRequest looks up a call by what it said and by its key, which may be empty. Without a seat only the key counts.
func NewRequest(t *engine.Tx, c *session.Caller, me *rules.Seat, said []byte, key string) (*Request, error) {
	sealer, err := t.Sealer()
	if err != nil {
		return nil, err
	}
	r := &Request{t: t, caller: c, me: me}
	r.Seat, r.ID = c.Handle(), sealer.Digest(string(said))[:32]
	if key != "" {
		r.key = sealer.Digest(r.Seat + " " + key)[:32]
	}
	if me != nil {
		r.first = store.Requests.Get(t, r.Seat, r.ID)
	}
	return r, nil
}

// said returns what a caller asked for in an entry, without what the room adds,
// and without the need of a verb that can leave that out.
func said(e *record.Entry) []byte {
	post, words := e.Post, e.Words
	a := &post.Args
	if words.Where == DefaultWhere(a) {
		words.Where = ""
	}
	if OnOwnNeed(post.Verb) && (a.Way == rules.WayReview || a.Way == rules.WayNothing) {
		a.Way = ""
	}
	a.Uncommitted = 0
	words.Salt, a.Branch, a.Commit, a.Reviewed, a.Request, a.Picked = "", "", "", "", "", false
	if post.Verb == record.Status || post.Verb == record.Done {
		a.Autonomy, a.Cadence, a.Item = "", "", ""
	}
	if OnOwnNeed(post.Verb) {
		post.Re = ""
	}
	doc, _ := json.Marshal([]any{post, words}, jsontext.AllowInvalidUTF8(true)) // what is wrong with it is for the rules to say
	return doc
}

// DefaultWhere returns what a done says of where its work lives, unless its caller does. It is empty outside a repository.
func DefaultWhere(stamp *record.Args) string {
	const short = 12
	commit := stamp.Commit[:min(len(stamp.Commit), short)]
	if stamp.Branch == "" || commit == "" {
		return stamp.Branch + commit
	}
	return stamp.Branch + " at " + commit
}

// IDOf returns that of the request which led to an entry.
func IDOf(t *engine.Tx, e *record.Entry) (string, error) {
	r, err := NewRequest(t, session.As(t.Engine, e.Seat, e.Via, session.Client{}), nil, said(e), "")
	if err != nil {
		return "", err
	}
	return r.ID, nil
}

// OnOwnNeed reports whether a verb is one whose call may leave its need unnamed.
func OnOwnNeed(verb record.Verb) bool {
	return verb == record.Claim || verb == record.Status || finishes(verb)
}

func finishes(verb record.Verb) bool { return verb == record.Done || verb == record.Release }

// lifeOf returns how long a request is remembered by its words.
func lifeOf(e *record.Entry) time.Duration {
	if finishes(e.Post.Verb) || e.Post.Args.Picked {
		return KeyLife
	}
	return Window
}

// byKey returns the request that had the same key, or nil.
func (r *Request) byKey() (*store.Request, error) {
	if r.key == "" {
		return nil, nil
	}
	first := store.Requests.Get(r.t, "", r.key)
	if first != nil && first.Digest != r.ID {
		return nil, ErrKeyReused
	}
	return first, nil
}

// latest reports whether the seat has posted nothing since the last request with these words, a short while ago.
func (r *Request) latest() bool {
	return r.first.Last == r.me.Last && r.t.Now.Sub(r.first.At).Abs() <= Window
}

// Repeated returns the earlier request that one of several posts repeats, or nil. Its need must be as that left it.
func (r *Request) Repeated(reviewed bool) (*store.Request, error) {
	first, err := r.byKey()
	switch {
	case first != nil || err != nil:
		return first, err
	case r.key != "" || r.first == nil || r.first.Post == 0:
		return nil, nil
	}
	if n := r.t.Need(r.first.Need); r.first.Approved && reviewed || r.latest() && n != nil && n.Last <= r.first.Post {
		return r.renew(), nil
	}
	return nil, nil
}

// repeats returns the earlier request of which this is a retry, or nil.
func (r *Request) repeats(e *record.Entry) *store.Request {
	first, t := r.first, r.t
	if first == nil || first.Post == 0 {
		return nil
	}
	verb := e.Post.Verb
	samePick := verb == record.Claim && r.Inferred && first.Inferred
	posted := t.Decoded(first.Post)
	if posted == nil || OnOwnNeed(verb) && !samePick && first.Need != e.About() {
		return nil
	}
	// The agent was told to send its draft again once its human agreed, however late that is.
	approved := first.Approved && r.reviewed
	n := t.Need(first.Need)

	var retry bool
	switch {
	case posted.Post.Args.Way == rules.WayReview:
		retry = (n.Reviewer == r.Seat) == (verb == record.Claim) && r.first.Last == r.me.Last
	case finishes(verb):
		retry = !n.HeldBy(r.Seat) && (approved || slices.Contains(n.Notes, first.Post))
	case verb == record.Claim:
		retry = n.HeldBy(r.Seat) && !slices.Contains(r.me.Handed, n.N) && (approved || r.sameClaim(posted, n))
	default:
		retry = approved || r.latest() && !r.overtaken(posted, e)
	}
	if !retry {
		return nil
	}
	return r.renew()
}

// sameClaim reports whether a claim's answer may have been lost: nothing has followed it, and no other living session made it.
func (r *Request) sameClaim(claim *record.Entry, n *rules.Need) bool {
	if r.first.Last != r.me.Last || slices.ContainsFunc(Drafts(r.t, r.Seat), func(d store.Draft) bool { return d.Entry.Post.Re == n.ID }) {
		return false
	}
	if claim.Session == r.caller.Session() || claim.Post.Args.Reviewed == rules.ReviewedByHuman {
		return r.latest()
	}
	return claim.Session != "" && r.caller.Conn() != nil && session.PresenceOf(r.t, claim.Session) != session.Present
}

// overtaken reports whether something has happened that gives the same words a new meaning.
func (r *Request) overtaken(first, e *record.Entry) bool {
	t, p, charter := r.t, &first.Post, r.t.Charter()
	if n := t.Need(first.About()); n != nil && n.Last > first.Seq && (r.caller.Conn() == nil || !talks(p.Verb)) {
		return true
	}
	switch {
	case p.Verb == record.Pause, p.Verb == record.Rule && rules.EndsPause(p.Args.Ruling):
		pause := charter.Pause
		if !p.Args.All {
			pause = t.Seat(cmp.Or(p.Args.Handle, r.Seat)).Pause
		}
		return pause > first.Seq || p.Verb == record.Pause && pause == 0
	case p.Verb == record.Bye:
		return !r.me.Away || len(r.me.Holds) > 0 && t.PauseOf(r.me) == 0
	case p.Verb == record.Orient && p.For == "":
		return charter.Orientation != first.Seq
	case p.Verb == record.Orient:
		return charter.Sections[p.For] != first.Seq
	case p.Verb == record.Say && p.To == rules.Canon:
		return charter.Canon[p.For] != first.Seq
	case p.Verb == record.Status:
		// The same status is news once there is another commit to hand over, or a lease to renew.
		lease := time.Duration(t.Settings().Lease)
		return p.Re != "" && e.Post.Args.Commit != p.Args.Commit || lease != 0 && t.Now.Sub(first.At) > lease/3 || r.heardSince(first)
	}
	return talks(p.Verb) && (r.heardSince(first) || len(t.Struck(first.Seq-1, first.Seq)) > 0)
}

func talks(verb record.Verb) bool {
	return verb == record.Say || verb == record.Ack || verb == record.Refuse
}

// heardSince reports whether the seat may be answering news. A session has read that; of any other caller it is not known.
func (r *Request) heardSince(first *record.Entry) bool {
	after, through := first.Seq, r.t.Seq
	if r.caller.Conn() != nil {
		after, through = r.first.Cursor, r.caller.Position(r.t)
	}
	news := r.t.Read(session.Feed(r.t, r.me, after, rules.Normal), 1)
	return len(news) > 0 && news[0].Seq <= through
}

// renew returns the first request. One that a person posted becomes an ordinary one, now that its agent has heard.
func (r *Request) renew() *store.Request {
	first := *r.first
	if first.Approved || r.key != "" {
		r.Request = first
		r.Approved = first.Approved && !r.reviewed
		r.Remember(first.Post, first.Expires.Sub(r.t.Now))
	}
	return &first
}

func (r *Request) repeat(first *store.Request) *Outcome {
	if first == nil {
		return nil
	}
	row := cmp.Or(r.t.Entry(first.Post), &store.Entry{})
	// The client that sent a key again has hidden that from its agent.
	return &Outcome{
		Entry: r.t.Decode(row.Signed), Facts: row.Facts, Repeat: first.Seat != "", Cursor: first.Cursor,
		Freed: first.Freed, Released: first.Released, Completed: first.Completed,
	}
}

// others returns the needs, other than this one, that the words of an earlier request have been sent about.
func others(earlier *store.Request, need int64) []int64 {
	const kept = 4
	if earlier == nil {
		return nil
	}
	all := slices.DeleteFunc(append(slices.Clone(earlier.Others), earlier.Need), func(n int64) bool { return n == 0 || n == need })
	return all[max(0, len(all)-kept):]
}

// Remember keeps the request with the post that it led to, by its words for a while and by its key for a day.
func (r *Request) Remember(post int64, life time.Duration) {
	t, row := r.t, r.Request
	row.Post, row.At, row.Expires = post, t.Now, t.Now.Add(life)
	if r.me != nil {
		row.Others = others(r.first, r.Need)
		row.Last = t.Seat(r.Seat).Last
		if r.caller.Conn() != nil {
			row.Cursor = r.caller.Position(t)
		}
		store.Requests.Put(t, row)
	}
	if r.key != "" && post != 0 {
		row.Seat, row.ID, row.Digest, row.Expires = "", r.key, r.ID, t.Now.Add(KeyLife)
		store.Requests.Put(t, row)
	}
	t.SweepBy(t.Now.Add(time.Hour)) // which drops what has expired
}
