package audit_test

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"sync"
	"time"

	"pgregory.net/rapid"

	"dispatchroom/internal/board/tasks"
	"dispatchroom/internal/importer/load"
	"dispatchroom/internal/land"
	"dispatchroom/internal/land/queue"
	"dispatchroom/internal/run/roster"
	"dispatchroom/room"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

var agents = []string{"api", "web", "chair", "lead"}

func pick[T any](w *world, choices []T) (choice T) {
	if len(choices) == 0 {
		return choice
	}
	// rapid favours small numbers, so a large one is scattered.
	return choices[rapid.Uint64().Draw(w.t, "pick")*0x9e3779b97f4a7c15>>33%uint64(len(choices))]
}

func oneOf[T any](w *world, choices ...T) T { return pick(w, choices) }

// maybe returns v one time in n.
func maybe[T any](w *world, n int, v T) (none T) {
	if pick(w, append(make([]bool, n-1), true)) {
		return v
	}
	return none
}

// word returns text that no other entry has.
func (w *world) word() string {
	w.words++
	return fmt.Sprintf("word%05dx", w.words)
}

// commit returns the name of one that no other entry has.
func (w *world) commit() string {
	w.words++
	return fmt.Sprintf("%040d", w.words)
}

func (w *world) handle() string { return pick(w, slices.Sorted(maps.Keys(w.seats))) }

// need returns a need in one of the states, or now and then any need.
func (w *world) need(states ...rules.NeedState) *room.Need {
	var fitting []*room.Need
	anyState := maybe(w, 8, true) || len(states) == 0
	for _, n := range slices.Sorted(maps.Keys(w.needs)) {
		if anyState || slices.Contains(states, w.needs[n].State) {
			fitting = append(fitting, w.needs[n])
		}
	}
	if len(fitting) == 0 {
		return &room.Need{N: 1}
	}
	return pick(w, fitting)
}

func (w *world) ref(states ...rules.NeedState) room.Ref { return room.N(w.need(states...).N) }

func (w *world) post() *room.Post { return pick(w, w.posts[max(0, len(w.posts)-25):]) }

func (w *world) files() []string {
	return maybe(w, 3, []string{oneOf(w, "src", "src/api", "src/web", "docs", "docs/a.md")})
}

// as returns a seat's session where it has one, and otherwise acts as it from the command line.
func (w *world) as(handle string) *room.Caller {
	if conn := w.conns[handle]; conn != nil {
		if caller, err := conn.As(w.ctx, handle); err == nil {
			return caller
		}
	}
	return w.As(handle, record.ViaCLI)
}

func (w *world) anyone() *room.Caller { return w.as(w.handle()) }

// worker returns a seat that can take work, if there is one.
func (w *world) worker() *room.Caller {
	handles := slices.DeleteFunc(slices.Sorted(maps.Keys(w.seats)), func(handle string) bool {
		return w.seats[handle].Ended != "" || w.seats[handle].Paused || handle == rules.Board
	})
	return w.as(pick(w, handles))
}

func (w *world) chair() *room.Caller {
	return w.as(oneOf(w, "owner", "owner", "chair", "lead", w.handle()))
}

// holding returns a held need and, most often, its holder.
func (w *world) holding() (*room.Caller, room.Ref) {
	n := w.need(rules.Claimed, rules.Blocked, rules.Paused)
	if n.Holder == "" || maybe(w, 10, true) {
		return w.anyone(), room.N(n.N)
	}
	return w.as(n.Holder), room.N(n.N)
}

func (w *world) launch(handle, autonomy string) error {
	if old := w.conns[handle]; old != nil {
		w.must(old.Close())
	}
	w.conns[handle] = w.Connect()
	return w.conns[handle].Launch(w.ctx, room.Launch{Seat: handle, Roles: []string{handle}, Chair: handle == "chair" || handle == "lead", Autonomy: autonomy})
}

func (w *world) needRequest() room.NeedRequest {
	return room.NeedRequest{
		Title: new(w.word()), Text: maybe(w, 2, new(w.word())), Detail: maybe(w, 6, new(w.word())), Tags: maybe(w, 4, &[]string{w.word(), "shared"}),
		To: maybe(w, 6, new(w.handle())), For: maybe(w, 8, new(oneOf(w, "api", "web", ""))), Priority: maybe(w, 3, new(oneOf(w, 0, 1, 4))),
		After: maybe(w, 3, &[]room.Ref{w.ref(), w.ref(rules.Open)}), Files: maybe(w, 2, new(w.files())), Review: maybe(w, 3, new(oneOf(w, true, true, false))),
		Item: maybe(w, 6, new("T-1")), Parent: maybe(w, 6, new(w.ref(rules.Open))), Defer: maybe(w, 8, new(oneOf(w, "30m", "30m", "someday", ""))),
	}
}

func errOf[T any](_ T, err error) error { return err }

type action struct {
	weight int
	do     func(*world) error
}

var weightedActions = sync.OnceValue(func() (names []string) {
	for _, name := range slices.Sorted(maps.Keys(actions)) {
		names = append(names, slices.Repeat([]string{name}, actions[name].weight)...)
	}
	return names
})

var actions = map[string]action{
	"need": {14, func(w *world) error { return errOf(w.worker().Need(w.ctx, w.needRequest())) }},
	"edit": {5, func(w *world) error {
		req := w.needRequest()
		req.Edit, req.Title = w.ref(rules.Open, rules.Claimed, rules.InReview, rules.Paused), maybe(w, 2, req.Title)
		return errOf(w.chair().Need(w.ctx, req))
	}},
	"plan": {3, func(w *world) error {
		const plan = `{name: %s, needs: [{key: epic, title: %s, needs: [{key: %s, title: %s, priority: 0}]}]}`
		return errOf(w.chair().Plan(w.ctx, room.PlanRequest{Plan: fmt.Sprintf(plan, oneOf(w, "shop", "site", "docs"), w.word(), oneOf(w, "a", "a", "b"), w.word())}))
	}},
	"complete a plan's need": {2, func(w *world) error {
		return errOf(w.owner.Rule(w.ctx, room.RuleRequest{Ruling: rules.Complete, Need: room.Ref(oneOf(w, "shop", "site", "docs") + "/a")}))
	}},
	"claim": {20, func(w *world) error {
		return errOf(w.worker().Claim(w.ctx, room.ClaimRequest{Need: maybe(w, 2, w.ref(rules.Open)), Files: w.files()}))
	}},
	"status": {5, func(w *world) error {
		c, n := w.holding()
		return errOf(c.Status(w.ctx, room.StatusRequest{Doing: w.word(), Need: maybe(w, 2, n), Note: oneOf(w, "", "finding", "question", "blocker")}))
	}},
	"done": {10, func(w *world) error {
		c, n := w.holding()
		return errOf(c.Done(w.ctx, room.DoneRequest{Need: n, Shipped: w.word(), Where: w.word(), Reviewed: maybe(w, 2, true), Commit: oneOf(w, "", "none", w.commit(), w.commit(), w.commit())}))
	}},
	"release": {2, func(w *world) error {
		c, n := w.holding()
		return errOf(c.Release(w.ctx, room.ReleaseRequest{Need: n, Why: w.word(), After: maybe(w, 2, []room.Ref{w.ref()})}))
	}},
	"pause": {3, func(w *world) error {
		if c, _ := w.holding(); maybe(w, 2, true) {
			return errOf(c.Pause(w.ctx, room.PauseRequest{Direction: w.word()}))
		}
		all := maybe(w, 3, true)
		return errOf(w.owner.Pause(w.ctx, room.PauseRequest{Direction: w.word(), All: all, Seat: map[bool]string{false: w.handle()}[all]}))
	}},
	"end a pause": {7, func(w *world) error {
		req := room.RuleRequest{Ruling: oneOf(w, rules.BackToWork, rules.StandDown, rules.Redirect), Text: w.word()}
		var paused []string
		for _, handle := range slices.Sorted(maps.Keys(w.seats)) {
			if w.seats[handle].Pause != 0 {
				paused = append(paused, handle)
			}
		}
		if req.Seat = pick(w, paused); req.Seat == "" || maybe(w, 4, true) {
			req.Seat, req.All = "", true
		} else if req.Ruling == rules.Redirect {
			req.Next = maybe(w, 2, w.ref(rules.Open))
		}
		return errOf(w.chair().Rule(w.ctx, req))
	}},
	"rule": {12, func(w *world) error {
		req := room.RuleRequest{Ruling: pick(w, rules.Rulings[3:]), Need: w.ref(rules.Open, rules.Claimed, rules.Blocked, rules.Paused, rules.InReview), Text: w.word()}
		switch req.Ruling {
		case rules.Redirected:
			req.Next = w.ref()
		case rules.Approve, rules.Reject:
			req.Need = w.ref(rules.InReview)
		case rules.Dispute:
			req.Need = w.ref(rules.Done)
		case rules.Assign:
			req.Seat = w.handle()
		case rules.Invalidated:
			req.Children = maybe(w, 2, true)
		case rules.Reopen:
			req.Need, req.Children = w.ref(rules.Closed), maybe(w, 2, true)
		case rules.Dismiss:
			req.Need = room.N(w.need().Asked)
		}
		return errOf(w.chair().Rule(w.ctx, req))
	}},
	"post": {4, func(w *world) error {
		return errOf(w.anyone().Post(w.ctx, room.PostRequest{
			Text: w.word(), Summary: maybe(w, 4, w.word()), Kind: oneOf(w, "", "", "whisper", "scratch"), To: oneOf(w, "", "all", "canon", w.handle()),
			For: maybe(w, 4, "api"), Re: maybe(w, 2, room.N(w.post().Seq)), Panic: maybe(w, 8, true),
		}))
	}},
	"answer": {5, func(w *world) error {
		return errOf(w.chair().Post(w.ctx, room.PostRequest{Text: w.word(), Verb: oneOf(w, "ack", "refuse", "strike", "strike"), Re: room.N(w.post().Seq)}))
	}},
	"bye": {2, func(w *world) error { return errOf(w.anyone().Post(w.ctx, room.PostRequest{Verb: "bye"})) }},
	"orient": {1, func(w *world) error {
		return errOf(w.chair().Orient(w.ctx, room.OrientRequest{Section: maybe(w, 2, "api"), Text: oneOf(w, "", w.word(), w.word())}))
	}},
	"redact": {3, func(w *world) error {
		p := w.post()
		_, err := w.owner.Redact(w.ctx, room.N(p.Seq))
		if err == nil {
			w.redacted = append(w.redacted, regexp.MustCompile(`word\d+x`).FindAllString(fmt.Sprint(p.Words), -1)...)
		}
		return err
	}},
	"read": {3, func(w *world) error {
		c := w.anyone()
		news, err := c.Read(w.ctx, room.ReadRequest{})
		if err != nil {
			return err
		}
		c.Pass(news, len(news.Posts))
		return errOf(c.Briefing(w.ctx))
	}},

	"relaunch": {3, func(w *world) error { return w.launch(pick(w, agents), "") }},
	"child": {3, func(w *world) error {
		parent, child := pick(w, agents), fmt.Sprintf("child-%d", len(w.posts))
		_, err := w.conns[parent].Join(w.ctx, room.JoinRequest{As: parent, Handle: child})
		if err == nil {
			w.conns[child] = w.conns[parent]
		}
		return err
	}},
	"walk in": {1, func(w *world) error {
		handle, conn := oneOf(w, "docs", "qa"), w.Connect()
		w.conns[fmt.Sprint(len(w.conns))] = conn
		_, err := conn.Join(w.ctx, room.JoinRequest{Handle: handle, Resume: true, Autonomy: oneOf(w, "", "run")})
		if err == nil {
			w.conns[handle] = conn
		}
		return err
	}},
	"pair": {1, func(w *world) error {
		handle, conn := oneOf(w, "guest", "web"), w.Connect()
		invitation, err := w.owner.Invite(w.ctx, room.InviteRequest{Handle: handle, Custody: oneOf(w, "", "checked-in", "unattended")})
		if err != nil {
			return err
		}
		w.conns[fmt.Sprint(len(w.conns))] = conn
		if _, err = conn.Join(w.ctx, room.JoinRequest{Code: invitation.Code}); err == nil {
			w.conns[handle] = conn
		}
		return err
	}},
	"dials": {1, func(w *world) error {
		handle := pick(w, agents)
		return errOf(w.conns[handle].Join(w.ctx, room.JoinRequest{As: handle, Handle: handle, Autonomy: oneOf(w, "run", "review", "interject"), Cadence: oneOf(w, "human", "scheduler")}))
	}},
	"grant": {2, func(w *world) error {
		return errOf(w.owner.Grant(w.ctx, room.GrantRequest{Handle: w.handle(), Custody: oneOf(w, "", "unattended", "checked-in"), Autonomy: oneOf(w, "run", "run", "review"), Reviewer: maybe(w, 2, new(true))}))
	}},
	"approve": {3, func(w *world) error {
		waiting, err := w.Waiting(w.ctx, room.Owner)
		w.must(err)
		var requests []room.ApproveRequest
		for _, d := range waiting.Drafts {
			requests = append(requests, room.ApproveRequest{Handle: d.Entry.Seat, Request: d.ID, Deny: maybe(w, 5, true)})
		}
		for _, r := range waiting.Returns {
			requests = append(requests, room.ApproveRequest{Handle: r.Handle, Request: r.ID, Deny: maybe(w, 3, true)})
		}
		return errOf(w.owner.Approve(w.ctx, pick(w, requests)))
	}},
	"extend": {3, func(w *world) error {
		return errOf(w.owner.Extend(w.ctx, room.ExtendRequest{Handle: w.handle(), For: room.Span(oneOf(w, time.Hour, time.Hour, 900*time.Hour))}))
	}},
	"revoke": {1, func(w *world) error { return errOf(w.owner.Revoke(w.ctx, oneOf(w, "docs", "guest", w.handle()))) }},
	"configure": {3, func(w *world) error {
		setting := pick(w, [][2]string{{"lease", "30m"}, {"lease", "30m"}, {"lease", "off"}, {"aging", "1h"}, {"idle", "30d"}, {"door", "code"}, {"needs", "any"}, {"land", "main"}, {"land", "main"}, {"land", "main"}, {"land", "off"}})
		return errOf(w.owner.Configure(w.ctx, setting[0], setting[1]))
	}},
	"time": {5, func(w *world) error {
		w.now = w.now.Add(oneOf(w, time.Second, 11*time.Minute, 56*time.Minute, 56*time.Minute, 9*time.Hour, 8*24*time.Hour, -2*time.Hour))
		return nil
	}},

	"land": {7, func(w *world) error {
		n := w.need(rules.InReview)
		if n.Pinned.Commit == "" {
			return nil
		}
		outcome := queue.Outcome{Branch: "main", Landed: []land.Landing{{Need: n.N, Commit: n.Pinned.Commit, Branch: "main", Way: land.Merged, Merged: w.commit()}}}
		if maybe(w, 2, true) {
			outcome.Landed, outcome.SentBack = nil, &land.Return{Need: n.N, Commit: n.Pinned.Commit, Cause: land.Conflict, Attempt: !maybe(w, 4, true), Text: w.word()}
		}
		return errOf(queue.Record(w.owner, w.ctx, outcome))
	}},
	"run": {5, func(w *world) error {
		r, err := roster.Open(w.ctx, w.owner, roster.Selection{})
		if err != nil {
			return err
		}
		const seat = "managed"
		if ok, err := r.Enlist(w.ctx, seat, false, w.seats[seat].Seat != nil); !ok {
			return err
		}
		w.look() // the claim may be refused, and that writes nothing
		w.before = len(w.posts)
		claim, _, err := r.Claim(w.ctx, roster.Candidate{Need: w.need(rules.Open)}, roster.Terms{Seat: seat, Land: "main", Attempts: oneOf(w, 1, 3), Branch: "work", Tip: w.commit()})
		if errors.Is(err, roster.ErrChanged) {
			return nil
		}
		if err != nil {
			return err
		}
		return errOf(r.Record(w.ctx, claim, roster.Ending{Way: oneOf(w, rules.RanFailed, rules.RanStopped, rules.RanRateLimited), Cause: w.word(), Run: record.Run{Host: "script"}, Branch: "work", Commit: w.commit()}))
	}},

	"board": {9, func(w *world) error {
		req := tasks.Request{
			Op: oneOf(w, tasks.CreateTask, tasks.UpdateTask, tasks.UpdateTask, tasks.UpdateTask, tasks.UpdateTask, tasks.DeleteTask, tasks.AddNote,
				tasks.AddArtifacts, tasks.SubmitTask, tasks.ApproveTask, tasks.RejectTask, tasks.BumpTask),
			ID: string(w.ref()), By: "ops", Text: w.word(), Type: pick(w, tasks.NoteTypes), Artifacts: []tasks.Artifact{{Type: "url", URL: w.word(), Label: w.word()}},
			Fields: tasks.Fields{
				Status: oneOf(w, nil, new(pick(w, tasks.Statuses)), new(pick(w, tasks.Statuses))), Assignee: maybe(w, 2, new(oneOf(w, "", "ops", "Night Shift", w.handle()))),
				Tags: maybe(w, 6, &[]string{w.word()}), Dependencies: maybe(w, 5, &[]string{string(w.ref())}),
			},
		}
		if req.Op == tasks.CreateTask {
			req.Title = new(w.word())
		}
		return errOf(tasks.Change(w.ctx, w.As(oneOf(w, rules.Board, rules.Board, w.handle()), record.ViaBoard), req))
	}},
	"import": {1, func(w *world) error {
		tasks := make([]*load.Task, 2)
		for i := range tasks {
			tasks[i] = &load.Task{
				ID: fmt.Sprint("old-", len(w.posts), "-", i), Title: w.word(), Assignee: maybe(w, 2, "ops"), After: []int{0}[:i], Score: oneOf[int64](w, 0, 2),
				State:     oneOf(w, rules.Open, rules.Claimed, rules.Blocked, rules.InReview, rules.Done, rules.Closed),
				Notes:     maybe(w, 2, []load.Note{{By: "ops", Text: w.word()}}),
				Artifacts: maybe(w, 2, []load.Artifact{{Artifact: record.Artifact{Type: "url", URL: "https://example.com", Label: w.word()}}}),
			}
		}
		return errOf(load.Import(w.ctx, w.owner, load.Request{Tracker: load.BoardTracker, Len: 2, Task: func(i int) (*load.Task, error) { return tasks[i], nil }}))
	}},
}
