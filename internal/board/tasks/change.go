package tasks

import (
	"cmp"
	"slices"

	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

func (w *write) change() {
	req := w.req
	name := cmp.Or(req.By, "unknown")
	if !w.byline() {
		name = w.handle
	}
	switch req.Op {
	case CreateTask:
		w.create()
	case UpdateTask:
		w.update()
	case DeleteTask:
		w.delete()
	case AddNote:
		w.note(req.By, req.Type, req.Text)
	case AddArtifacts:
		w.attach("")
	case SubmitTask:
		w.attach(name)
		w.note(name, "update", req.Text)
		w.move(rules.InReview, nil)
	case ApproveTask:
		text := "Approved by " + name
		if req.Text != "" {
			text += ": " + req.Text
		}
		w.judge(rules.Approve, rules.Done)
		w.note(name, "update", text)
	case RejectTask:
		w.judge(rules.Reject, rules.Open)
		w.note(name, "update", "Rejected by "+name+": "+req.Text)
	case BumpTask:
		w.post(record.Post{Verb: record.Bump}, record.Words{})
	}
}

// spread puts free text where a post keeps it: in text or, if it is too long for that, in detail.
func spread(text string) record.Words {
	if len(text) > rules.MaxText {
		return record.Words{Detail: text}
	}
	return record.Words{Text: text}
}

// fields returns the post that sets a task's title, description, tags and dependencies.
func (w *write) fields(verb record.Verb) (post record.Post, words record.Words) {
	req, editing := w.req, verb == record.Edit
	post.Verb, words = verb, spread(value(req.Description))
	words.Title, words.Tags, words.Dependencies = value(req.Title), value(req.Tags), value(req.Dependencies)
	// An edit names each field that it sets. A new need names only the words that it has.
	set := func(field string, given, has bool) {
		if given && (editing || has) {
			post.Args.Set = append(post.Args.Set, field)
		}
	}
	set("title", req.Title != nil, true)
	set("text", req.Description != nil, words.Text != "")
	set("detail", req.Description != nil, words.Detail != "")
	set("tags", req.Tags != nil, len(words.Tags) > 0)
	set("dependencies", req.Dependencies != nil, len(words.Dependencies) > 0)
	set("after", req.Dependencies != nil, false)
	if w.err = cmp.Or(w.err, rules.CheckCount("dependencies", len(words.Dependencies))); w.err != nil {
		return post, words
	}
	for _, id := range words.Dependencies {
		before, err := named(w.t, id)
		if w.err = cmp.Or(w.err, err); before != nil && !before.Deleted && !slices.Contains(post.Args.After, before.N) {
			post.Args.After = append(post.Args.After, before.N)
		}
	}
	return post, words
}

func (w *write) create() {
	post, words := w.fields(record.Need)
	assignee, state := value(w.req.Assignee), stateOf(cmp.Or(value(w.req.Status), "open"))
	post.To, post.Args.By = w.addressee(assignee), w.req.By
	if w.byline() {
		post.Args.Assignee = assignee
	}
	if w.post(post, words); state != rules.Open {
		w.move(state, w.req.Assignee)
	}
}

func (w *write) addressee(assignee string) string {
	if name := rules.Name(assignee); !w.byline() && name != rules.All {
		return name
	}
	return rules.Addressee(assignee)
}

func (w *write) update() {
	post, words := w.fields(record.Edit)
	edit := func() {
		if len(post.Args.Set) > 0 {
			w.post(post, words)
		}
	}
	// A seat edits while it is the holder: after its claim, and before it finishes.
	// The board moves first, since that is what races, and a refusal is then cheap.
	state := stateOf(value(w.req.Status))
	editFirst := !w.byline() && state != rules.Claimed
	if editFirst {
		edit()
	}
	if w.req.Status != nil || w.req.Assignee != nil {
		w.move(state, w.req.Assignee)
	}
	if !editFirst {
		edit()
	}
}

// move puts the need into a state, or leaves it in its own for "", and gives it to an assignee unless that is nil.
func (w *write) move(to rules.NeedState, assignee *string) {
	if w.err != nil {
		return
	}
	if !w.byline() {
		w.moveAsSeat(to, assignee)
		return
	}
	n := w.need()
	post := record.Post{Verb: record.Move, To: rules.Addressee(n.Assigned())}
	a := &post.Args
	switch {
	case w.req.Op == CreateTask:
		a.Way, a.By = rules.WayNew, w.req.By
	case w.req.Op == DeleteTask:
		a.Way = rules.WayDelete
	case to == "":
		a.Way, to = rules.WayHandover, n.State
	case w.req.Op == UpdateTask && to != rules.Open:
		a.By = value(assignee)
	default:
		a.By = w.req.By
	}
	if to == rules.Done && n.State == rules.Closed {
		to = rules.Closed // which reads done already
	}
	if a.State = string(to); assignee != nil {
		a.Set, a.Assignee, post.To = []string{"assignee"}, *assignee, rules.Addressee(*assignee)
	}
	if !n.Live() {
		post.Verb = record.Reopen
	}
	w.post(post, record.Words{})
}

func (w *write) judge(ruling string, to rules.NeedState) {
	if w.byline() {
		w.move(to, nil)
	} else {
		w.rule(ruling, record.Args{})
	}
}

func (w *write) delete() {
	if w.byline() {
		w.move(rules.Closed, nil)
	} else {
		w.rule(rules.Invalidated, record.Args{Way: rules.WayDelete})
	}
}

func (w *write) note(by, kind, content string) {
	w.post(record.Post{Verb: record.Note, Args: record.Args{Note: kind, By: by}}, spread(content))
}

// attach posts the request's artifacts as added by a name or, for "", by those that they give. An entry has one byline.
func (w *write) attach(by string) {
	adder := func(a Artifact) string {
		if !w.byline() {
			return ""
		}
		return cmp.Or(by, a.AddedBy)
	}
	for rest := w.req.Artifacts; len(rest) > 0; {
		name := adder(rest[0])
		var words record.Words
		for ; len(rest) > 0 && adder(rest[0]) == name; rest = rest[1:] {
			words.Artifacts = append(words.Artifacts, record.Artifact{Type: rest[0].Type, URL: rest[0].URL, Label: rest[0].Label})
		}
		w.post(record.Post{Verb: record.Attach, Args: record.Args{By: name}}, words)
	}
}
