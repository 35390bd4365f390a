package git

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
)

// A Kind says why a command failed.
type Kind string

// The kinds. Only a Conflict lies with the work that was merged.
const (
	Failed       Kind = "failed" // for any cause but those below
	NotInstalled Kind = "not installed"
	TimedOut     Kind = "timed out"
	BadName      Kind = "bad name"
	Conflict     Kind = "conflict"
	NoIdentity   Kind = "no identity"
	NotSigned    Kind = "not signed"
	HookFailed   Kind = "hook failed"
	Locked       Kind = "locked" // another git holds a lock file, or died with one
)

// An Error is a command that failed.
type Error struct {
	Kind    Kind
	Command string   // the subcommand
	Code    int      // the exit code, if there was one
	Detail  string   // the end of what git said
	Hook    string   // with HookFailed, its name
	Paths   []string // with Conflict, the paths
}

func (e *Error) Error() string {
	switch e.Kind {
	case NotInstalled:
		return "git is not installed, or not on PATH"
	case TimedOut:
		return fmt.Sprintf("git %s took too long, and was stopped", e.Command)
	case BadName:
		return e.Detail + " is no name of a branch, commit or remote"
	case Conflict:
		return "the merge has conflicts in " + List(e.Paths)
	case NoIdentity:
		return "git does not know who commits: set user.name and user.email with `git config`"
	case NotSigned:
		return "git is set to sign commits, and could not: " + e.Detail
	case HookFailed:
		return strings.TrimSuffix(fmt.Sprintf("the repository's %s hook failed: %s", e.Hook, e.Detail), ": ")
	}
	return fmt.Sprintf("git %s failed: %s", e.Command, e.Detail)
}

// KindOf returns the kind of a command's failure, or "" for any other error.
func KindOf(err error) Kind {
	if failure, ok := errors.AsType[*Error](err); ok {
		return failure.Kind
	}
	return ""
}

// List names the first few paths for a message, each quoted.
func List(paths []string) string {
	const most = 10
	var quoted []string
	for _, path := range paths[:min(len(paths), most)] {
		quoted = append(quoted, fmt.Sprintf("%.200q", path))
	}
	if len(paths) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(quoted, ", "), len(paths)-most)
	}
	return strings.Join(quoted, ", ")
}

// maxDetail bounds an error's Detail, in bytes.
const maxDetail = 2000

// phrases are what git says for each kind of failure.
var phrases = []struct {
	text string
	kind Kind
}{
	{"Please tell me who you are", NoIdentity},
	{"empty ident name", NoIdentity},
	{"failed to sign", NotSigned},
	{"user.signingkey", NotSigned},
	{"failed to write commit object", NotSigned},
	{".lock': File exists", Locked},
}

func explain(command string, err error, stderr, trace string) error {
	if errors.Is(err, exec.ErrNotFound) {
		return &Error{Kind: NotInstalled, Command: command}
	}
	exit, ok := errors.AsType[*exec.ExitError](err)
	if !ok {
		return &Error{Kind: Failed, Command: command, Detail: err.Error()}
	}
	detail := strings.TrimSpace(stderr[max(0, len(stderr)-maxDetail):])
	failure := &Error{Kind: Failed, Command: command, Code: exit.ExitCode(), Detail: strings.ToValidUTF8(detail, ""), Hook: failedHook(trace)}
	if failure.Hook != "" { // first, since a hook may say anything
		failure.Kind = HookFailed
		return failure
	}
	for _, phrase := range phrases {
		if strings.Contains(stderr, phrase.text) {
			failure.Kind = phrase.kind
			break
		}
	}
	return failure
}

// failedHook reads from a file of git's trace events which hook failed first, if one did.
func failedHook(trace string) string {
	events, err := os.ReadFile(trace)
	if err != nil {
		return ""
	}
	type child struct {
		Process string `json:"sid"`
		ID      int    `json:"child_id"`
	}
	hooks := map[child]string{}
	for line := range strings.Lines(string(events)) {
		var event struct {
			child
			Event string `json:"event"`
			Hook  string `json:"hook_name"`
			Code  int    `json:"code"`
		}
		if json.Unmarshal([]byte(line), &event) != nil {
			continue
		}
		switch {
		case event.Event == "child_start":
			hooks[event.child] = event.Hook
		case event.Event == "child_exit" && event.Code != 0 && hooks[event.child] != "":
			return hooks[event.child]
		}
	}
	return ""
}

// says reports whether a command failed with these words of git's.
func says(err error, words string) bool {
	failure, ok := errors.AsType[*Error](err)
	return ok && failure.Kind == Failed && strings.Contains(failure.Detail, words)
}
