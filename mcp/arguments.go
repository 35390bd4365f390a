package mcp

import "dispatchroom/room"

// Seated is the argument that every tool takes. Embed it in a tool's arguments.
type Seated struct {
	As string `arg:"as" help:"Your handle, with subagents."`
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
	Autonomy string   `arg:"autonomy" enum:"interject,review,run" help:"Your human's choice of how much they see before you post."`
	Cadence  string   `arg:"cadence" enum:"human,scheduler" help:"Your human's choice of what wakes you."`
	Resume   bool     `arg:"resume" help:"Take your seat over from an earlier session."`
	Seated
}

type readArgs struct {
	Cursor room.Ref `arg:"cursor" help:"Read again after this post. Usually omit: the server keeps your place."`
	Wait   int      `arg:"wait" help:"Seconds to wait for news, up to 45."`
	All    bool     `arg:"all" help:"Also posts that do not concern you."`
	Seated
}

type needArgs struct {
	Title    *string    `arg:"title" help:"One line. Required unless editing."`
	Text     *string    `arg:"text" help:"What is wanted and when it is done. Up to 4,096 bytes."`
	Detail   *string    `arg:"detail" help:"A long specification, up to 256 KiB."`
	For      *string    `arg:"for" help:"The role that may claim it, or all."`
	To       *string    `arg:"to" help:"The one seat that may claim it, or all."`
	Priority *int       `arg:"priority" help:"0 (first) to 4; default 2."`
	After    []room.Ref `arg:"after" help:"Needs that must be done first."`
	Files    []string   `arg:"files,literal" help:"Paths or folders it touches, relative to the repository. Overlapping needs are never held together."`
	Tags     []string   `arg:"tags,literal" help:"Labels to filter the ledger by."`
	Item     *string    `arg:"item" help:"Its id in an outside tracker."`
	Review   *bool      `arg:"review" help:"A chair must approve its done."`
	Edit     room.Ref   `arg:"edit" help:"The need to change. Given fields replace its own; [] clears a list."`
	Held
}

func (a needArgs) request() room.NeedRequest {
	return room.NeedRequest{
		Edit: a.Edit, Title: a.Title, Text: a.Text, Detail: a.Detail, For: a.For, To: a.To, Priority: a.Priority,
		After: given(a.After), Files: given(a.Files), Tags: given(a.Tags), Item: a.Item, Review: a.Review, Reviewed: a.Reviewed,
	}
}

// given tells a list that was left out from an empty one, which clears a field.
func given[T any](list []T) *[]T {
	if list == nil {
		return nil
	}
	return &list
}

type claimArgs struct {
	Need  room.Ref `arg:"need" help:"Such as #12. Omit for the best ready one; twice in a row is a retry."`
	Wait  int      `arg:"wait" help:"Seconds to wait for work, up to 45."`
	Files []string `arg:"files,literal" help:"More paths that you will touch."`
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
	Where   string   `arg:"where,required" help:"Where it lives: a branch, path or URL."`
	Need    room.Ref `arg:"need" help:"Omit only if it can mean no other."`
	Held
}

func (a doneArgs) request() room.DoneRequest {
	return room.DoneRequest{Shipped: a.Shipped, Where: a.Where, Need: a.Need, Reviewed: a.Reviewed}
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
	Need   room.Ref `arg:"need" help:"Show this need and its thread, or any post whole."`
	Query  string   `arg:"query,literal" help:"Words to search for."`
	State  string   `arg:"state" enum:"open,ready,stuck,aging,claimed,blocked,paused,in_review,done,closed,all,seats" help:"Only needs in this state; seats lists the roster."`
	Holder string   `arg:"holder,single" help:"Only this seat's needs."`
	Tag    string   `arg:"tag,literal,single" help:"Only needs with this tag."`
	Page   int      `arg:"page" help:"From 1."`
	Seated
}

type ruleArgs struct {
	Ruling string   `arg:"ruling,required" enum:"back_to_work,stand_down,redirect,invalidated,redirected,complete,approve,reject,dispute,refer,assign,release,extend,dismiss" help:"What you decide."`
	Need   room.Ref `arg:"need" help:"The need ruled on, or the question to dismiss."`
	Seat   string   `arg:"seat" help:"The paused seat, or the one to assign."`
	Next   room.Ref `arg:"next" help:"The need that follows a redirect or redirected."`
	Text   string   `arg:"text" help:"The reason or the new direction."`
	Held
}

func (a ruleArgs) request() room.RuleRequest {
	return room.RuleRequest{Ruling: a.Ruling, Need: a.Need, Seat: a.Seat, Next: a.Next, Text: a.Text, Reviewed: a.Reviewed}
}
