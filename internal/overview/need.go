package overview

import (
	"context"
	"io"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"dispatchroom/internal/ops"
	"dispatchroom/room"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

// A need is the one shape that a need has in every command's JSON. docs/needs.md lists its keys.
type need struct {
	N        int64           `json:"n"`
	ID       string          `json:"id"`
	Title    string          `json:"title"`
	Text     *string         `json:"text"`
	State    rules.NeedState `json:"state"`
	Ready    bool            `json:"ready"`
	Stuck    bool            `json:"stuck"`
	Awaits   *string         `json:"awaits"`
	Holder   *string         `json:"holder"`
	Item     *string         `json:"item"`
	Key      *string         `json:"key"`
	Parent   *int64          `json:"parent"`
	After    []int64         `json:"after"`
	Waits    []int64         `json:"waits"`
	Priority int             `json:"priority"`
	Tags     []string        `json:"tags"`
	Files    []string        `json:"files"`
	For      *string         `json:"for"`
	To       *string         `json:"to"`
	Review   bool            `json:"review"`
	Epic     bool            `json:"epic"`
	Defer    *rules.Deferral `json:"defer"`
	Shipped  *string         `json:"shipped"`
	Author   string          `json:"author"`
	Created  room.Time       `json:"created"`
	Changed  room.Time       `json:"changed"`

	Children    rules.Children `json:"children,omitzero"`
	Branch      string         `json:"branch,omitzero"`
	Commit      string         `json:"commit,omitzero"`
	Uncommitted int            `json:"uncommitted,omitzero"`
	Land        string         `json:"land,omitzero"`
	Landed      rules.Landed   `json:"landed,omitzero"`
	Ruling      string         `json:"ruling,omitzero"`
	Next        int64          `json:"next,omitzero"`
	Disputes    int64          `json:"disputes,omitzero"`
	By          string         `json:"by,omitzero"`
	Assignee    string         `json:"assignee,omitzero"`
	Score       int64          `json:"score,omitzero"`
	Updated     room.Time      `json:"updated,omitzero"`
}

// Words holds, by entry, what needs' texts and their dones said.
type Words map[int64]record.Words

func (words Words) need(n *room.Need) need {
	return need{
		N: n.N, ID: n.ID, Title: n.Title, Text: orNull(room.TextOf(n, words)),
		State: n.State, Ready: n.Ready(), Stuck: n.Stuck(), Awaits: orNull(n.Awaits()), Holder: orNull(n.Holder),
		Item: orNull(n.Item), Key: orNull(n.Key), Parent: orNull(n.Parent), After: OrEmpty(n.After), Waits: OrEmpty(n.Waits),
		Priority: n.Priority, Tags: OrEmpty(n.Tags), Files: OrEmpty(n.Paths()), For: orNull(n.For), To: orNull(n.To),
		Review: n.Review, Epic: n.Epic, Defer: orNull(n.Defer), Shipped: orNull(words[n.Source.Done].Shipped),
		Author: n.Author, Created: n.Created, Changed: n.Changed,
		Children: n.Children, Branch: n.Branch, Commit: n.Commit, Uncommitted: n.Uncommitted, Land: n.Land, Landed: n.Landed,
		Ruling: n.Ruling, Next: n.Next, Disputes: n.Disputes, By: n.By, Assignee: n.Assignee, Score: n.Score, Updated: n.Updated,
	}
}

// Encode returns a result as JSON, with each need in it, however deep, in its documented shape.
func (words Words) Encode(result any) (jsontext.Value, error) {
	return json.Marshal(result, withNeeds(func(enc *jsontext.Encoder, n *room.Need) error {
		return json.MarshalEncode(enc, words.need(n))
	}))
}

// Sources returns the entries that hold the words of the needs in a result.
func Sources(result any) (entries []int64, err error) {
	err = json.MarshalWrite(io.Discard, result, withNeeds(func(enc *jsontext.Encoder, n *room.Need) error {
		entries = append(entries, n.Source.Text, n.Source.Disputed, n.Source.Done)
		return enc.WriteToken(jsontext.Null)
	}))
	entries = slices.DeleteFunc(entries, func(seq int64) bool { return seq == 0 })
	slices.Sort(entries)
	return slices.Compact(entries), err
}

// ReadWords reads the words of some entries.
func ReadWords(ctx context.Context, s ops.Seat, entries []int64) (Words, error) {
	const perCall = 2000
	words := Words{}
	for some := range slices.Chunk(entries, perCall) {
		read, err := ops.Texts.On(ctx, s, some)
		if err != nil {
			return nil, err
		}
		maps.Copy(words, read)
	}
	return words, nil
}

// withNeeds encodes as encoding/json does, and has write encode each need.
func withNeeds(write func(*jsontext.Encoder, *room.Need) error) json.Options {
	return json.JoinOptions(jsonv1.DefaultOptionsV1(), jsontext.EscapeForHTML(false), json.WithMarshalers(json.MarshalToFunc(write)))
}
