package hook

import (
	"cmp"

	"dispatchroom/internal/conversation"
	"dispatchroom/internal/hookview"
	"dispatchroom/internal/hosts"
)

// locate returns the worktree of the project that holds a path which the event names, or "", and the path within it.
func (h *Hook) locate(path string) (root, inside string) {
	if h.Start == nil {
		return "", ""
	}
	tree, inside := h.Start.Holding(hosts.Resolve(cmp.Or(h.Event.Dir, h.Start.Root), path))
	if tree == nil {
		return "", ""
	}
	return tree.Root, inside
}

// edits returns the project's files that the tool call changes.
func (h *Hook) edits() (all []hookview.Edit) {
	for _, path := range h.Event.Tool.Paths {
		if root, inside := h.locate(path); root != "" {
			all = append(all, hookview.Edit{Worktree: root, Path: inside})
		}
	}
	return all
}

// follow returns the worktree in which the agent works, given one in which it has just edited or
// committed, or "". That is the latest of those and of the host's changes of folder. An edit
// does not outweigh a folder that the agent has entered: it may be a note left elsewhere.
func (h *Hook) follow(workedIn string) string {
	if h.Start == nil {
		return ""
	}
	parent := h.Store.Named(h.Event.Conversation, "")
	was := cmp.Or(h.conversation().Place(), parent.Place(), conversation.Place{Reported: h.Start.Root, Working: h.Start.Root})
	now, kind := was, h.Event.Tool.Kind
	if h.Event.Dir != "" && kind != hosts.Shell { // a shell's folder may be that of one command
		if root, _ := h.locate("."); root != "" && root != was.Reported {
			now = conversation.Place{Reported: root, Working: root}
		}
	}
	if workedIn != "" && (kind == hosts.Shell || now.Reported == h.Start.Root) {
		now.Working = workedIn
	}
	if now != was {
		h.conversation().SetPlace(now)
		h.publishWorktree(h.ownSeat().Handle, now.Working)
	}
	return now.Working
}

// followCommit runs before the command, since a cd in it changes the folder that is reported after.
func (h *Hook) followCommit() {
	if dir := h.Event.Tool.CommitsIn; dir != "" {
		root, _ := h.locate(dir)
		h.follow(root)
	}
}

// followTool runs after a tool call, since an edit that failed or was refused shows nothing.
func (h *Hook) followTool() {
	var edited string
	if edits := h.edits(); len(edits) > 0 && !h.Event.Failed() {
		edited = edits[0].Worktree
	}
	h.follow(edited)
}

// publishWorktree lets the seat's server, and other seats' hooks, know where it works.
func (h *Hook) publishWorktree(handle, working string) {
	if handle != "" && working != "" && h.Event.Conversation != "" {
		h.Store.SetWorktree(h.Start.Root, handle, working)
	}
}
