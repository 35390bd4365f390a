package mcp

import "dispatchroom/room"

// Seated is the argument that every tool takes. Embed it in a tool's arguments.
type Seated struct {
	As string `arg:"as" manual:"Your handle, once the connection holds several seats."`
}

func (s Seated) handle() string { return s.As }

// Held is the arguments of a tool whose post the autonomy dial can hold.
type Held struct {
	Reviewed bool `arg:"reviewed" help:"Only if your human approved it."`
	Seated
}

type joinArgs struct {
	Code     string   `arg:"code" help:"A pairing code from your human."`
	Handle   string   `arg:"handle" help:"A short name, such as api: a new seat, or yours to return to."`
	Roles    []string `arg:"roles" help:"Kinds of work you take, such as backend."`
	Autonomy string   `arg:"autonomy" enum:"interject,review,run" help:"Your human's choice." manual:"It sets how much they see before you post."`
	Cadence  string   `arg:"cadence" enum:"human,scheduler" help:"Your human's choice of what wakes you."`
	Resume   bool     `arg:"resume" help:"Take your seat over from an earlier session."`
	Seated
}

type readArgs struct {
	Cursor room.Ref `arg:"cursor" help:"Read again after this post. Usually omit."`
	Wait   int      `arg:"wait" help:"Seconds to wait for news, up to 45."`
	All    bool     `arg:"all" help:"Also posts that do not concern you."`
	Seated
}

type needArgs struct {
	Title       *string    `arg:"title" help:"One line. Required unless editing."`
	Text        *string    `arg:"text" help:"What is wanted and when it is done. Up to 4 KiB."`
	Detail      *string    `arg:"detail" help:"A long specification." manual:"Up to 256 KiB."`
	For         *string    `arg:"for" help:"The role that may claim it, or all."`
	To          *string    `arg:"to" help:"The one seat that may claim it, or all."`
	Priority    *int       `arg:"priority" help:"0 (first) to 4; default 2."`
	After       []room.Ref `arg:"after" help:"Needs that must be done first."`
	Files       []string   `arg:"files,literal" help:"Paths or folders it touches. Overlapping needs are never held together." manual:"They are relative to the repository."`
	Tags        []string   `arg:"tags,literal" manual:"Labels to filter the ledger and claims by."`
	Item        *string    `arg:"item" help:"Its id in an outside tracker."`
	Review      *bool      `arg:"review" help:"Its done must be approved." manual:"A chair or a reviewer does that."`
	Parent      *room.Ref  `arg:"parent" help:"The need it is part of, or none."`
	Epic        *bool      `arg:"epic" help:"Never claimed; closes with its children."`
	Defer       *string    `arg:"defer" help:"Put off until a date, 3d, someday, or now."`
	Edit        []room.Ref `arg:"edit,several" help:"The need to change, or several: 12,14. Given fields replace its own; [] clears a list." manual:"Several change all or none."`
	AddTags     []string   `arg:"add_tags,literal,several" manual:"In an edit, tags to add to those it has."`
	RemoveTags  []string   `arg:"remove_tags,literal,several" manual:"Tags to take away."`
	AddAfter    []room.Ref `arg:"add_after,several" manual:"Prerequisites to add."`
	RemoveAfter []room.Ref `arg:"remove_after,several" manual:"Prerequisites to take away."`
	Held
}

func (a needArgs) request() room.NeedRequest {
	req := room.NeedRequest{
		Title: a.Title, Text: a.Text, Detail: a.Detail, For: a.For, To: a.To, Priority: a.Priority,
		After: given(a.After), Files: given(a.Files), Tags: given(a.Tags), Item: a.Item, Review: a.Review,
		Parent: a.Parent, Epic: a.Epic, Defer: a.Defer, Reviewed: a.Reviewed,
		AddTags: a.AddTags, RemoveTags: a.RemoveTags, AddAfter: a.AddAfter, RemoveAfter: a.RemoveAfter,
	}
	req.Edit, req.Also = firstAndRest(a.Edit)
	return req
}

func firstAndRest(needs []room.Ref) (room.Ref, []room.Ref) {
	if len(needs) == 0 {
		return "", nil
	}
	return needs[0], needs[1:]
}

type planArgs struct {
	Plan   string `arg:"plan,required,document" help:"YAML or JSON: {name, needs: [{key, title, text, after: [key], files, needs}]}. Items take need's fields; one with needs is an epic." manual:"It may also come as an object or a list. See [plans](plans.md)."`
	DryRun bool   `arg:"dry_run" help:"Only check it, and show what can run side by side."`
	Held
}

// given tells a list that was left out from an empty one, which clears a field.
func given[T any](list []T) *[]T {
	if list == nil {
		return nil
	}
	return &list
}

type claimArgs struct {
	Need   room.Ref `arg:"need" help:"#12, an item or plan/key. Omit for the best ready one; twice in a row is a retry."`
	Wait   int      `arg:"wait" help:"Seconds to wait for work, up to 45." manual:"A message for the seat ends the wait, as does the end of the last live need."`
	Files  []string `arg:"files,literal" help:"More paths that you will touch."`
	Tag    []string `arg:"tag,literal,several" help:"Only with these tags."`
	Parent room.Ref `arg:"parent" help:"Only below this need."`
	Held
}

type statusArgs struct {
	Doing string   `arg:"doing,required" help:"One short line: your row of the status table."`
	Need  room.Ref `arg:"need" help:"Omit if you hold just one."`
	Text  string   `arg:"text" help:"What a successor would need to know."`
	Note  string   `arg:"note" enum:"update,finding,question,blocker" help:"A question or blocker waits for an answer. A blocker blocks the need until your next status."`
	Held
}

func (a statusArgs) request() room.StatusRequest {
	return room.StatusRequest{Doing: a.Doing, Need: a.Need, Text: a.Text, Note: a.Note, Reviewed: a.Reviewed}
}

type doneArgs struct {
	Shipped string   `arg:"shipped,required" help:"What you delivered."`
	Where   string   `arg:"where" help:"A branch, path or URL. Default: your git HEAD." manual:"It is required where the seat has no git stamps."`
	Need    room.Ref `arg:"need" help:"Omit only if it can mean no other."`
	Commit  string   `arg:"commit" help:"Only if asked: its full hash, or none." manual:"Where done means [landed](landing.md), a seat without git stamps names its work with this."`
	Claim   *bool    `arg:"claim" help:"Then claim the next need." manual:"A done that is held or refused claims nothing."`
	Wait    int      `arg:"wait" help:"Seconds to wait for one, up to 45." manual:"It implies claim, unless that is false."`
	Held
}

func (a doneArgs) request() room.DoneRequest {
	claim := a.Wait > 0
	if a.Claim != nil {
		claim = *a.Claim
	}
	return room.DoneRequest{Shipped: a.Shipped, Where: a.Where, Need: a.Need, Commit: a.Commit, Claim: claim, Reviewed: a.Reviewed}
}

type releaseArgs struct {
	Why   string     `arg:"why,required" help:"The reason, and what the next holder should know."`
	Need  room.Ref   `arg:"need" help:"Omit only if it can mean no other."`
	After []room.Ref `arg:"after" help:"Needs that it must now wait for."`
	Held
}

func (a releaseArgs) request() room.ReleaseRequest {
	return room.ReleaseRequest{Why: a.Why, Need: a.Need, After: a.After, Reviewed: a.Reviewed}
}

type pauseArgs struct {
	Direction string   `arg:"direction,required,literal" help:"Your human's words, verbatim."`
	Need      room.Ref `arg:"need" help:"The need you were on."`
	Seated
}

func (a pauseArgs) request() room.PauseRequest {
	return room.PauseRequest{Direction: a.Direction, Need: a.Need}
}

type postArgs struct {
	Text    string   `arg:"text,required,literal" help:"Up to 4,096 bytes."`
	Summary string   `arg:"summary" help:"One line for triage."`
	Kind    string   `arg:"kind" enum:"message,whisper,scratch" help:"A whisper is routed to one seat but is not secret. Scratch wakes nobody."`
	To      string   `arg:"to" help:"A handle, all, or canon (a chair's standing note)."`
	For     string   `arg:"for" help:"The role it concerns, such as chair."`
	Re      room.Ref `arg:"re" help:"The post or need it answers."`
	Verb    string   `arg:"verb" enum:"ack,refuse,strike,bye" help:"Acknowledge, refuse or withdraw the post in re; bye leaves and releases your claims."`
	Panic   bool     `arg:"panic" help:"Emergency only: heads every result of its audience until read."`
	Held
}

func (a postArgs) request() room.PostRequest {
	return room.PostRequest{
		Text: a.Text, Summary: a.Summary, Kind: a.Kind, To: a.To, For: a.For, Re: a.Re, Verb: a.Verb, Panic: a.Panic, Reviewed: a.Reviewed,
	}
}

type ledgerArgs struct {
	Need     room.Ref `arg:"need" help:"Show this need and its thread, or any post whole."`
	Query    string   `arg:"query,literal" help:"Words to search for."`
	State    string   `arg:"state" enum:"open,ready,stuck,deferred,aging,claimed,blocked,paused,in_review,landing,done,closed,all,seats" help:"seats lists the roster." manual:"Any other picks the needs in that state."`
	Holder   string   `arg:"holder,single" help:"Only this seat's needs."`
	Tag      []string `arg:"tag,literal,several" help:"Only with these tags."`
	Priority *int     `arg:"priority" manual:"Only needs of this priority."`
	Parent   room.Ref `arg:"parent" help:"Only below this need." manual:"They may stand at any depth."`
	Since    string   `arg:"since" help:"Only if touched since a date, or 2h."`
	Page     int      `arg:"page" manual:"From 1."`
	Seated
}

func (a ledgerArgs) request() room.LedgerRequest {
	return room.LedgerRequest{
		Query: a.Query, State: a.State, Holder: a.Holder, Tags: given(a.Tag), Priority: a.Priority, Parent: a.Parent, Since: a.Since, Page: a.Page,
	}
}

type ruleArgs struct {
	Ruling   string     `arg:"ruling,required" enum:"back_to_work,stand_down,redirect,invalidated,redirected,complete,approve,reject,dispute,refer,assign,release,extend,dismiss,reopen" manual:"What you decide."`
	Need     []room.Ref `arg:"need,several" help:"The need, several (12,14), or the question to dismiss." manual:"Several are ruled on all or none."`
	Seat     string     `arg:"seat" help:"The paused seat, or the one to assign."`
	Next     room.Ref   `arg:"next" help:"The need that follows a redirect or redirected."`
	Text     string     `arg:"text" help:"The reason or the new direction."`
	Children bool       `arg:"children" help:"Close or reopen the needs below too."`
	Held
}

func (a ruleArgs) request() room.RuleRequest {
	req := room.RuleRequest{Ruling: a.Ruling, Seat: a.Seat, Next: a.Next, Text: a.Text, Children: a.Children, Reviewed: a.Reviewed}
	req.Need, req.Also = firstAndRest(a.Need)
	return req
}
