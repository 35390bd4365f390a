package rules

// A Question is a post that waits until it is answered, struck, or dismissed by a chair.
type Question struct {
	Seq   int64
	Need  int64 // on whose thread it stands, or 0
	Asker string
	Kind  string
}

// The kinds of question: the two notes, and an agent's message to a person or to the chairs.
const (
	NoteQuestion = "question"
	NoteBlocker  = "blocker"
	ToPerson     = "message"
)

// Asks reports whether a note is a question or a blocker.
func Asks(note string) bool { return note == NoteQuestion || note == NoteBlocker }
