package hosts

// A dialect is how a host spells a hook's output.
type dialect int

const (
	claudeDialect dialect = iota // also Codex's, and the OpenCode plugin's
	vscodeDialect
	cursorDialect
	geminiDialect
)

// An Answer is what a hook has to say. The zero Answer lets the host go on, and adds nothing.
type Answer struct {
	Text string // for the model
	// Block keeps the tool call from running, or the turn from ending.
	Block bool
}

// WarnsBefore reports whether the host takes text from a hook that lets a tool call run.
func (h Host) WarnsBefore() bool {
	return h.hooks.dialect != cursorDialect && h.hooks.dialect != geminiDialect
}

// DistrustsResults reports whether the host tells its model to take no orders from a tool's result.
func (h Host) DistrustsResults() bool { return h.hooks.dialect == geminiDialect }

type hookOutput struct {
	Decision string         `json:"decision,omitempty"`
	Reason   string         `json:"reason,omitempty"`
	Specific specificOutput `json:"hookSpecificOutput,omitzero"`

	// Cursor's.
	Permission   string `json:"permission,omitempty"`
	AgentMessage string `json:"agent_message,omitempty"`
	UserMessage  string `json:"user_message,omitempty"`
	Context      string `json:"additional_context,omitempty"`
	Followup     string `json:"followup_message,omitempty"`
}

type specificOutput struct {
	Event            string `json:"hookEventName"`
	Permission       string `json:"permissionDecision,omitempty"`
	PermissionReason string `json:"permissionDecisionReason,omitempty"`
	Decision         string `json:"decision,omitempty"`
	Reason           string `json:"reason,omitempty"`
	Context          string `json:"additionalContext,omitempty"`
}

// Spell returns a hook's output, which is empty if there is nothing to say. It never allows a
// call in so many words, since that would pass over the host's own question to its user.
func (h Host) Spell(moment Moment, e Event, a Answer) string {
	if a.Text == "" {
		return ""
	}
	event, dialect := h.eventName(moment, e.Name), h.hooks.dialect
	var out hookOutput
	switch {
	case dialect == cursorDialect && !a.Block:
		out.Context = a.Text
	case dialect == cursorDialect && moment == Stop:
		out.Followup = a.Text
	case dialect == cursorDialect:
		out.Permission, out.AgentMessage, out.UserMessage = "deny", a.Text, a.Text
	case !a.Block:
		out.Specific = specificOutput{Event: event, Context: a.Text}
	case dialect == geminiDialect:
		out.Decision, out.Reason = "deny", a.Text
	case moment == Before:
		out.Specific = specificOutput{Event: event, Permission: "deny", PermissionReason: a.Text}
		if dialect == vscodeDialect { // It shows the reason to its user only.
			out.Specific.Context = a.Text
		}
	case dialect == vscodeDialect:
		out.Specific = specificOutput{Event: event, Decision: "block", Reason: a.Text}
	default:
		out.Decision, out.Reason = "block", a.Text
	}
	return compact(out)
}

// eventName returns the host's name for a moment. Where it has two, the answer must repeat the one that was sent.
func (h Host) eventName(moment Moment, sent string) (name string) {
	for _, e := range h.hooks.events {
		if e.moment == moment && (name == "" || e.name == sent) {
			name = e.name
		}
	}
	return name
}
