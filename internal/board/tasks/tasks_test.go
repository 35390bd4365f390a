package tasks

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"dispatchroom/internal/pgtest"
	"dispatchroom/internal/roomtest"
	"dispatchroom/room"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

func encode(t *testing.T, v any) string {
	t.Helper()
	return string(roomtest.Must(json.Marshal(v))(t))
}

func TestTheBoardOfNoRoomIsEmpty(t *testing.T) {
	r := roomtest.New(t)
	roomtest.Equal(t, "the number of tasks", len(roomtest.Must(List(t.Context(), r.Room, Filter{}))(t)), 0)
	roomtest.Refused(Get(t.Context(), r.Room, "1"))(t, rules.NotFound, "task not found")
}

func TestStrikeAndRedactReachTheBoard(t *testing.T) {
	r, ctx := roomtest.New(t), t.Context()
	other, board := r.Reopen(), r.As(Board, record.ViaBoard)
	create := Request{Op: CreateTask, By: "lead", Key: "k", Fields: Fields{Title: new("secret"), Description: new("secret"), Tags: &[]string{"secret"}}}
	id := room.N(roomtest.Must(Change(ctx, board, create))(t).N)
	note := Request{Op: AddNote, ID: string(id), By: "api", Type: "update", Text: "secret", Key: "n"}
	noted := room.N(roomtest.Must(Change(ctx, board, note))(t).Post)
	attached := room.N(roomtest.Must(Change(ctx, board, Request{Op: AddArtifacts, ID: string(id), Artifacts: []Artifact{{Type: "url", URL: "secret", Label: "l"}}}))(t).Post)
	shown := func() int {
		listed := encode(t, roomtest.Must(List(ctx, r.Room, Filter{}))(t)[0])
		roomtest.Equal(t, "the task alone", encode(t, roomtest.Must(Get(ctx, r.Room, string(id)))(t)), listed)
		roomtest.Equal(t, "a retry's answer", encode(t, roomtest.Must(Change(ctx, board, create))(t).Task), listed)
		return strings.Count(listed, "secret")
	}
	roomtest.Equal(t, "at first", shown(), 5)
	roomtest.Must(other.Owner.Post(ctx, room.PostRequest{Re: noted, Verb: "strike"}))(t)
	roomtest.Equal(t, "after the strike", shown(), 4)
	roomtest.Equal(t, "the struck note in a retry", strings.Contains(encode(t, roomtest.Must(Change(ctx, board, note))(t).Note), "secret"), false)
	roomtest.Must(other.Owner.Redact(ctx, attached))(t)
	roomtest.Equal(t, "after one redaction", shown(), 3)
	roomtest.Must(other.Owner.Redact(ctx, id))(t)
	roomtest.Equal(t, "after both", shown(), 0)
}

func TestAKeyIsKeptForADay(t *testing.T) {
	r := roomtest.New(t)
	req := Request{Op: CreateTask, By: "lead", Key: "k", Fields: Fields{Title: new("Work")}}
	repeats := func(after time.Duration) bool {
		r.Pass(after)
		return roomtest.Must(Change(t.Context(), r.Reopen().As(Board, record.ViaBoard), req))(t).Repeat
	}
	roomtest.Equal(t, "repeats", fmt.Sprint(repeats(0), repeats(23*time.Hour), repeats(2*time.Hour)), "false true false")
}

func TestAFilteredListIsThatPartOfTheWholeList(t *testing.T) {
	roomtest.OnBoth(t, func(t *testing.T, r *roomtest.Room) {
		ctx, rng, board, api := t.Context(), rand.New(rand.NewPCG(7, 8)), r.As(Board, record.ViaBoard), r.Agent("api")
		names, tags := []string{"", "api", "Ann Lee", "ann lee", "bob"}, []string{"web", "Web", "db"}
		for i := range 90 {
			fields := Fields{Title: new(fmt.Sprint("task ", i)), Assignee: &names[rng.IntN(len(names))], Tags: &[]string{tags[rng.IntN(len(tags))]}}
			n := room.N(roomtest.Must(Change(ctx, board, Request{Op: CreateTask, By: "planner", Fields: fields}))(t).N)
			for range rng.IntN(4) { // some of these are refused
				switch status := &Statuses[min(rng.IntN(8), 4)]; rng.IntN(9) {
				case 0:
					_, _ = r.Owner.Rule(ctx, room.RuleRequest{Ruling: rules.Complete, Need: n})
				case 1:
					_, _ = api.Claim(ctx, room.ClaimRequest{Need: n})
					_, _ = api.Done(ctx, room.DoneRequest{Need: n, Shipped: "it", Where: "here"})
				case 2:
					_, _ = Change(ctx, board, Request{Op: []Op{DeleteTask, ApproveTask}[i%2], ID: string(n)})
				case 3, 4:
					_, _ = Change(ctx, board, Request{Op: UpdateTask, ID: string(n), Fields: Fields{Assignee: &names[rng.IntN(len(names))]}})
				default:
					_, _ = Change(ctx, board, Request{Op: UpdateTask, ID: string(n), Fields: Fields{Status: status}})
				}
			}
		}
		whole, sameTask := roomtest.Must(List(ctx, r.Room, Filter{}))(t), func(a, b *Task) bool { return reflect.DeepEqual(a, b) }
		for _, name := range append(names, "nobody\x00") {
			for _, tag := range append(tags, "", "\xff") {
				f := Filter{Assignee: name, Tag: tag}
				want := slices.DeleteFunc(slices.Clone(whole), func(task *Task) bool {
					return name != "" && task.Assignee != name || tag != "" && !slices.Contains(task.Tags, tag)
				})
				roomtest.Equal(t, fmt.Sprintf("whether %+v has its %d tasks", f, len(want)), slices.EqualFunc(roomtest.Must(List(ctx, r.Room, f))(t), want, sameTask), true)
			}
		}
	})
}
