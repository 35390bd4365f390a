package transition

import (
	"slices"

	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

// A role is who may post an act.
type role int

const (
	anySeat role = iota
	holder       // the seat that holds the need
	editor       // the need's author, its holder, or a chair
	chair
	judge // a chair or a reviewer
	person
	host
	lander
	proxy // the board, or a chair who imports
)

// A subject is what an act's re names.
type subject int

const (
	nothing subject = iota
	aNeed
	maybeNeed
	aPost
	maybePost
)

// An act is a row of the transition table.
type act struct {
	since   int // the version of the record that added it, if not the first
	by      role
	re      subject
	from    []rules.NeedState // the states of the need in re that allow it
	unpause bool              // a paused seat may still do it
	closes  bool              // it closes work, so an unset autonomy dial holds it
	unheld  bool              // no dial holds it
	do      func(*step) error
}

type actKey struct {
	verb   record.Verb
	ruling string
}

var (
	live     = []rules.NeedState{rules.Open, rules.Claimed, rules.Blocked, rules.Paused, rules.InReview}
	held     = []rules.NeedState{rules.Claimed, rules.Blocked, rules.Paused}
	working  = []rules.NeedState{rules.Claimed, rules.Blocked}
	unpaused = []rules.NeedState{rules.Open, rules.Claimed, rules.Blocked, rules.InReview}
)

// table says, for every front, who may do what to a need in which state.
var table = map[actKey]act{
	{record.Need, ""}:    {do: (*step).newNeed},
	{record.Edit, ""}:    {by: editor, re: aNeed, from: live, do: (*step).edit},
	{record.Claim, ""}:   {re: aNeed, from: []rules.NeedState{rules.Open, rules.Claimed}, do: (*step).claim},
	{record.Status, ""}:  {by: holder, re: maybeNeed, from: held, unpause: true, do: (*step).status},
	{record.Done, ""}:    {by: holder, re: aNeed, from: working, closes: true, do: (*step).done},
	{record.Release, ""}: {by: holder, re: aNeed, from: working, do: (*step).release},
	{record.Pause, ""}:   {re: maybeNeed, from: rules.States, unpause: true, unheld: true, do: (*step).pause},
	{record.Say, ""}:     {re: maybePost, unpause: true, do: (*step).say},
	{record.Ack, ""}:     {re: aPost, unpause: true, do: (*step).say},
	{record.Refuse, ""}:  {re: aPost, unpause: true, do: (*step).say},
	{record.Strike, ""}:  {re: aPost, unpause: true, do: (*step).strike},
	{record.Bye, ""}:     {unpause: true, do: (*step).bye},
	{record.Plan, ""}:    {since: 2, do: (*step).plan},
	{record.Dials, ""}:   {unpause: true, unheld: true, do: (*step).ownDials},

	{record.Close, rules.Invalidated}: {by: chair, re: aNeed, from: live, closes: true, do: (*step).close},
	{record.Close, rules.Redirected}:  {by: chair, re: aNeed, from: live, closes: true, do: (*step).close},
	{record.Close, rules.Complete}:    {by: chair, re: aNeed, from: live, closes: true, do: (*step).close},
	{record.Rule, rules.Approve}:      {by: judge, re: aNeed, from: []rules.NeedState{rules.InReview}, closes: true, do: (*step).judge},
	{record.Rule, rules.Reject}:       {by: judge, re: aNeed, from: []rules.NeedState{rules.InReview}, do: (*step).judge},
	{record.Need, rules.Dispute}:      {by: chair, re: aNeed, from: []rules.NeedState{rules.Done}, do: (*step).newNeed},
	{record.Rule, rules.Refer}:        {by: chair, re: aNeed, from: live, do: (*step).refer},
	{record.Rule, rules.Assign}:       {by: chair, re: aNeed, from: []rules.NeedState{rules.Open, rules.Claimed, rules.Blocked}, do: (*step).assign},
	{record.Rule, rules.Release}:      {by: chair, re: aNeed, from: working, do: (*step).free},
	{record.Extend, rules.Extend}:     {by: chair, re: aNeed, from: live, do: (*step).keep},
	{record.Rule, rules.BackToWork}:   {by: chair, re: maybeNeed, from: []rules.NeedState{rules.Paused}, do: (*step).endPause},
	{record.Rule, rules.StandDown}:    {by: chair, re: maybeNeed, from: []rules.NeedState{rules.Paused}, do: (*step).endPause},
	{record.Rule, rules.Redirect}:     {by: chair, re: maybeNeed, from: []rules.NeedState{rules.Paused}, do: (*step).endPause},
	{record.Rule, rules.Dismiss}:      {since: 2, by: chair, re: aPost, do: (*step).dismiss},
	{record.Rule, rules.Reopen}:       {since: 2, by: chair, re: aNeed, from: []rules.NeedState{rules.Closed}, do: (*step).undoClose},
	{record.Orient, ""}:               {by: chair, do: (*step).orient},

	{record.Config, ""}:  {by: person, do: (*step).config},
	{record.Grant, ""}:   {by: person, do: (*step).grant},
	{record.Extend, ""}:  {by: person, do: (*step).extendSeat},
	{record.Approve, ""}: {by: person, do: (*step).approve},
	{record.Deny, ""}:    {since: 2, by: person, re: maybeNeed, do: (*step).deny},
	{record.Revoke, ""}:  {by: person, do: (*step).revoke},
	{record.Redact, ""}:  {by: person, re: aPost, do: (*step).redact},

	{record.Open, ""}:     {by: host, do: (*step).open},
	{record.Seat, ""}:     {by: host, do: (*step).seatNew},
	{record.Return, ""}:   {by: host, do: (*step).comeBack},
	{record.Leave, ""}:    {by: host, do: (*step).leave},
	{record.End, ""}:      {by: host, do: (*step).expire},
	{record.Closing, ""}:  {by: host, do: (*step).closing},
	{record.Digest, ""}:   {by: host, do: (*step).digest},
	{record.Stuck, ""}:    {by: host, do: (*step).stuck},
	{record.Lapse, ""}:    {by: host, re: aNeed, from: working, do: (*step).lapse},
	{record.Restore, ""}:  {by: host, do: (*step).restore},
	{record.Undefer, ""}:  {since: 2, by: host, do: (*step).undefer},
	{record.Complete, ""}: {since: 2, by: host, re: aNeed, from: []rules.NeedState{rules.Open}, do: (*step).completeEpic},
	{record.Rewind, ""}:   {since: 2, by: host, do: (*step).rewind},

	{record.Land, ""}:     {since: 2, by: lander, re: aNeed, from: rules.States, unpause: true, do: (*step).land},
	{record.SendBack, ""}: {since: 2, by: lander, re: aNeed, from: []rules.NeedState{rules.InReview}, unpause: true, do: (*step).sendBack},
	{record.Ran, ""}:      {since: 2, re: aNeed, from: rules.States, unpause: true, unheld: true, do: (*step).ran},

	{record.Move, ""}:   {by: proxy, re: aNeed, from: unpaused, do: (*step).move},
	{record.Reopen, ""}: {by: proxy, re: aNeed, from: []rules.NeedState{rules.Done, rules.Closed}, do: (*step).move},
	{record.Note, ""}:   {re: aNeed, from: rules.States, unpause: true, do: (*step).note},
	{record.Attach, ""}: {re: aNeed, from: rules.States, unpause: true, do: (*step).attach},
	{record.Bump, ""}:   {re: aNeed, from: rules.States, do: (*step).bump},
}

// Verbs lists every verb of the format, sorted.
func Verbs() []record.Verb {
	var verbs []record.Verb
	for key := range table {
		verbs = append(verbs, key.verb)
	}
	slices.Sort(verbs)
	return slices.Compact(verbs)
}

// Holds reports whether a seat's autonomy dial keeps a post back until its human has seen it.
// A done closes nothing if another has asked for the review of its need, which is nil for a post about none.
func Holds(seat *rules.Seat, p *record.Post, about *rules.Need) bool {
	a := table[actKey{p.Verb, p.Args.Ruling}]
	reviewed := p.Verb == record.Done && about != nil && about.Review && about.ReviewAsker != seat.Root()
	return !a.unheld && (seat.Dials.Autonomy == rules.AutonomyReview || seat.Dials.Autonomy == "" && a.closes && !reviewed)
}

// RulingsOn returns those that the table allows on a need in a state.
func RulingsOn(s rules.NeedState) []string {
	return slices.DeleteFunc(slices.Clone(rules.Rulings), func(ruling string) bool {
		return !slices.Contains(table[actKey{rules.RulingVerb(ruling), ruling}].from, s)
	})
}
