package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"dispatchroom/internal/overview"
	"dispatchroom/internal/terminal"
	"dispatchroom/internal/text"
	"dispatchroom/room"
	"dispatchroom/room/rules"
)

// print writes a command's result: value under --json, otherwise plain.
func (a *app) print(value any, plain string) error {
	if !a.json {
		return writeText(a.stdout, plain)
	}
	words, err := a.wordsOf(value)
	if err != nil {
		return err
	}
	return a.writeJSON(value, words)
}

// wordsOf reads the texts of the needs in a result, which the room's own type of a need only points to.
func (a *app) wordsOf(value any) (overview.Words, error) {
	entries, err := overview.Sources(value)
	if err != nil || len(entries) == 0 {
		return nil, err
	}
	return ask(context.Background(), a, overview.ReadWords, entries)
}

func (a *app) writeJSON(value any, words overview.Words) error {
	document, err := words.Encode(value)
	if err != nil {
		return err
	}
	return terminal.WriteEncoded(a.stdout, append(document, '\n'))
}

// view renders results for this terminal.
func (a *app) view() text.View {
	return text.View{Audience: text.Person, Width: terminal.Width(a.stdout)}
}

// notef tells the person something that is not part of the result.
func (a *app) notef(format string, args ...any) {
	_ = writeText(a.stderr, fmt.Sprintf(format, args...)) // nowhere is left to report it
}

// report tells why a command failed, with a line of advice if there is any.
func (a *app) report(err error, advice string) {
	message := strings.TrimSpace(a.explain(err) + "\n" + advice)
	if a.json {
		_ = terminal.WriteJSON(a.stderr, struct {
			Error string     `json:"error"`
			Code  rules.Code `json:"code,omitzero"`
		}{message, room.CodeOf(err)})
		return
	}
	a.notef("dispatch: %s", message)
}

// explain words an error for its reader. An agent is told to ask its human, not
// handed the command that would get it past the refusal.
func (a *app) explain(err error) string {
	refusal, ok := errors.AsType[*room.Error](err)
	switch {
	case errors.Is(err, room.ErrNoRoom) && a.room != "" && !strings.Contains(a.room, "://"):
		return fmt.Sprintf("There is no room %q. `dispatch rooms` lists them; give a project's folder as a path, like ./shop.", a.room)
	case ok && !a.byAgent:
		return strings.Replace(err.Error(), refusal.Error(), refusal.ForPerson(), 1)
	}
	return err.Error()
}

// The commonest calls of package terminal, by shorter names.
var (
	writeText  = terminal.WriteText
	isTerminal = terminal.Attached
)
