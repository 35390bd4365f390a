package stdio_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"dispatchroom/internal/mcptest"
	"dispatchroom/mcp/stdio"
)

func (r *rig) ping(t *testing.T) {
	t.Helper()
	if _, err := r.Request("ping", nil).Raw(); err != nil {
		t.Fatal(err)
	}
}

func cancelOf(id any) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":%v}}`, id)
}

func TestStalledCallHoldsUpOnlyLaterWrites(t *testing.T) {
	r := start(t)
	r.must(t, "note", "before")
	writes := []*mcptest.Pending{r.Go("stall", mcptest.Args{"word": "0"})}
	for i := 1; i < 5; i++ {
		writes = append(writes, r.Go("note", mcptest.Args{"word": fmt.Sprint(i)}))
	}
	r.ping(t)
	if got := r.must(t, "look", ""); got != "before" || slices.ContainsFunc(writes, (*mcptest.Pending).Answered) {
		t.Fatalf("a write went ahead of the stalled one: %q", got)
	}
	close(r.release)
	if _, err := writes[4].Result(); err != nil {
		t.Fatal(err)
	}
	if got := r.must(t, "look", ""); got != "before 0 1 2 3 4" {
		t.Errorf("ran in the order %q", got)
	}
}

func TestCancelReachesAStalledCallAndAQueuedOne(t *testing.T) {
	r := start(t)
	stalled, queued, last := r.Go("stall", mcptest.Args{"word": "stalled"}), r.Go("note", mcptest.Args{"word": "queued"}), r.Go("note", mcptest.Args{"word": "last"})
	if err := errors.Join(queued.Cancel(), stalled.Cancel()); err != nil {
		t.Fatal(err)
	}
	if _, err := last.Result(); err != nil {
		t.Fatal(err)
	}
	if err := r.Close(); err != nil {
		t.Fatal(err)
	}
	if !slices.Equal(r.notes, []string{"last"}) || stalled.Answered() || queued.Answered() {
		t.Errorf("ran %v; answered the cancelled calls: %v, %v", r.notes, stalled.Answered(), queued.Answered())
	}
}

// Each write is slow enough for the next line to be read, and together they take longer than a stall.
func TestReadSeesTheSlowWritesBeforeIt(t *testing.T) {
	if testing.Short() {
		t.Skip("the writes take two seconds")
	}
	r := newRig()
	const writes = 40
	r.srv.AddTool(mcp.NewTool("sync"), func(ctx context.Context, _ mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		err := stdio.AwaitTurn(ctx, false)
		time.Sleep(50 * time.Millisecond)
		r.mu.Lock()
		defer r.mu.Unlock()
		r.notes = append(r.notes, "w")
		return mcp.NewToolResultText(""), err
	})
	var input []string
	for i := range writes {
		input = append(input, request(i, "sync", ""))
	}
	answers := r.pipe(t, strings.NewReader(strings.Join(append(input, request(writes, "look", "")), "\n")))
	if len(answers) != writes+1 || !strings.Contains(answers[writes], strings.TrimSpace(strings.Repeat("w ", writes))) {
		t.Errorf("%d answers, the last %s", len(answers), answers[len(answers)-1])
	}
}

func TestLateCancelsCountOnlyWhileTheyAreAtMostHalf(t *testing.T) {
	// Each letter is a call: n and r are note and read, and a capital one is cancelled after its answer.
	for calls, want := range map[string]int{"R": 0, "nR": 1, "NRRRR": 0, "nRR": 1, "nRnR": 2, "NNNnnR": 0, "NNnnnR": 1, strings.Repeat("R", 90): 0} {
		var input []string
		for i, letter := range calls {
			tool := map[string]string{"n": "note", "r": "read"}[strings.ToLower(string(letter))]
			input = append(input, request(i, tool, "page"), `{"jsonrpc":"2.0","id":"ping","method":"ping"}`)
			if letter < 'a' {
				input = append(input, cancelOf(i), cancelOf(i))
			}
		}
		r := start(t)
		for _, line := range input {
			if _, err := fmt.Fprintln(r, line); err != nil {
				t.Fatal(err)
			}
			if !strings.Contains(line, "cancelled") {
				receive(t, r.Stray)
			}
		}
		if err := r.Close(); err != nil || len(r.lost) != want {
			t.Errorf("%.10s: %d pages were taken back, want %d (%v)", calls, len(r.lost), want, err)
		}
	}
}

func TestBatches(t *testing.T) {
	const notice = `{"jsonrpc":"2.0","method":"notifications/initialized"}`
	for name, c := range map[string]struct {
		messages []string
		answers  []string // ids, or nil for no line at all
		notes    []string
	}{
		"in order":       {[]string{request(1, "note", "a"), notice, request(`"b"`, "note", "b")}, []string{`"b"`, "1"}, []string{"a", "b"}},
		"with a wait":    {[]string{request(1, "wait", ""), request(2, "note", "a")}, []string{"1", "2"}, []string{"a"}},
		"with a cancel":  {[]string{request(1, "wait", ""), cancelOf(1), request(2, "note", "a")}, []string{"2"}, []string{"a"}},
		"with nonsense":  {[]string{"7", "[]", request(2, "note", "a")}, []string{"2", "null", "null"}, []string{"a"}},
		"only a message": {[]string{notice}, nil, nil},
	} {
		r := newRig()
		lines := r.pipe(t, strings.NewReader("["+strings.Join(c.messages, ", ")+"]"))
		var answers []mcptest.Message
		if len(lines) > 0 {
			if err := json.Unmarshal([]byte(strings.Join(lines, "")), &answers); err != nil || len(answers) == 0 {
				t.Fatalf("%s: %q", name, lines)
			}
		}
		var ids []string
		for _, answer := range answers {
			ids = append(ids, string(answer.ID))
		}
		slices.Sort(ids)
		if !slices.Equal(ids, c.answers) || !slices.Equal(r.notes, c.notes) {
			t.Errorf("%s: ran %v, and answered %q", name, r.notes, lines)
		}
	}
}

func TestEmptyAndOverlongBatchesAreRefusedWhole(t *testing.T) {
	for _, size := range []int{0, 101} {
		r := newRig()
		lines := r.pipe(t, strings.NewReader("["+strings.Join(slices.Repeat([]string{request(1, "note", "a")}, size), ",")+"]\n"+request(2, "note", "next")))
		if len(lines) != 2 || !strings.Contains(lines[0], "-32600") || !slices.Equal(r.notes, []string{"next"}) {
			t.Errorf("%d messages: ran %v, and answered %q", size, r.notes, lines)
		}
	}
}

func TestUnwritableBatchLosesEachAnswer(t *testing.T) {
	r := newRig()
	err := stdio.Serve(t.Context(), r.srv, strings.NewReader("["+request(1, "read", "a")+","+request(2, "read", "b")+"]"), brokenPipe{})
	if err == nil || len(r.lost) != 2 {
		t.Errorf("err %v, %d lost", err, len(r.lost))
	}
}
