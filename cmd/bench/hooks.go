package main

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"

	"dispatchroom/room"
	"dispatchroom/room/record"
)

// hooks times the hooks that run at every tool call, in turns with a command that does nothing.
func (b *bench) hooks() {
	for _, posts := range []int{smallRoom, b.posts} {
		mark := len(b.cleanups)
		b.hooksIn(b.history(onSQLite, posts), fmt.Sprintf(", at %d posts, p50", posts))
		b.cleanUp(mark)
	}
}

// hooksIn first has each of the room's hundred seats hold a need with files, all in one folder.
func (b *bench) hooksIn(s *site, suffix string) {
	r := s.open()
	f := filler{r, r.As(room.Owner, record.ViaWeb)}
	for i := range roomSeats {
		need := f.need(i, func(req *room.NeedRequest) { req.Files = &[]string{fmt.Sprint("src/part-", i)} })
		must(f.seat(fmt.Sprint("seat-", i), topic(i)).Claim(ctx, room.ClaimRequest{Need: need}))
	}
	check(r.Close())

	hook := func(moment string, event args) string {
		event["cwd"] = s.dir
		cmd := s.command("hook", "claude-code", moment)
		cmd.Stdin = strings.NewReader(string(must(json.Marshal(event))))
		return output(cmd)
	}
	edit := func(conversation, path string) args {
		return args{"session_id": conversation, "tool_name": "Edit", "tool_input": args{"file_path": filepath.Join(s.dir, path)}}
	}
	worker := s.agent("worker")
	hook("tool", args{"session_id": "worker", "tool_name": "mcp__dispatch__join", "tool_response": worker.call("join", nil)})
	if !strings.Contains(hook("before", edit("worker", "src/part-7/a.go")), `"deny"`) {
		panic("the hook does not know the worker's seat")
	}

	cases := []struct {
		name, moment string
		event        args
		times        samples
	}{
		{name: "Before a shell command", moment: "before", event: args{"session_id": "worker", "tool_name": "Bash"}},
		{name: "Before an edit", moment: "before", event: edit("worker", "src/free/a.go")},
		{name: "After an edit", moment: "tool", event: edit("worker", "src/free/a.go")},
		{name: "After an edit by a conversation with no seat", moment: "tool", event: edit("stranger", "src/free/a.go")},
	}
	var version samples
	for range b.rounds / 4 {
		version.time(func() { output(s.command("version")) })
		for i := range cases {
			c := &cases[i]
			c.times.time(func() { hook(c.moment, c.event) })
		}
	}
	for _, c := range cases {
		b.times(c.name+suffix, c.times.median(), version.median(), "`dispatch version`", atMost(1.5))
	}
}
