package stdio_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"dispatchroom/internal/mcptest"
	"dispatchroom/mcp/stdio"
)

// rig is a server whose tools are: note, which records its word; stall, which does so once it is
// released; look, which only reads those words; wait, which parks until it is released;
// read, which asks to hear of a lost answer; and boom, which panics.
type rig struct {
	*mcptest.Client
	srv     *server.MCPServer
	release chan struct{}
	lost    chan string
	served  chan error
	stop    context.CancelFunc

	mu    sync.Mutex
	notes []string
}

func newRig() *rig {
	r := &rig{srv: server.NewMCPServer("rig", "1"), release: make(chan struct{}), lost: make(chan string, 100)}
	add := func(name string, run func(ctx context.Context, word string) string) {
		r.srv.AddTool(mcp.NewTool(name), func(ctx context.Context, req mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			if err := stdio.AwaitTurn(ctx, name == "look"); err != nil {
				return nil, err
			}
			return mcp.NewToolResultText(run(ctx, req.GetString("word", ""))), nil
		})
	}
	note := func(_ context.Context, word string) string {
		runtime.Gosched()
		r.mu.Lock()
		defer r.mu.Unlock()
		r.notes = append(r.notes, word)
		return fmt.Sprint(len(word))
	}
	add("note", note)
	add("stall", func(ctx context.Context, word string) string {
		select {
		case <-r.release:
			return note(ctx, word)
		case <-ctx.Done():
			return ""
		}
	})
	add("look", func(context.Context, string) string {
		r.mu.Lock()
		defer r.mu.Unlock()
		return strings.Join(r.notes, " ")
	})
	add("read", func(ctx context.Context, word string) string {
		stdio.OnLost(ctx, func() { r.lost <- word })
		return word
	})
	add("wait", func(ctx context.Context, word string) string {
		stdio.OnLost(ctx, func() { r.lost <- word })
		ctx = stdio.Park(ctx)
		select {
		case <-r.release:
			return "released"
		case <-ctx.Done():
			return context.Cause(ctx).Error()
		}
	})
	add("boom", func(_ context.Context, word string) string { panic(word) })
	return r
}

func start(t *testing.T) *rig {
	t.Helper()
	r := newRig()
	inR, inW := io.Pipe()
	outR, outW := io.Pipe()
	ctx, stop := context.WithCancel(t.Context())
	r.Client, r.served, r.stop = mcptest.Over(inW, outR), make(chan error, 1), stop
	go func() {
		r.served <- stdio.Serve(ctx, r.srv, inR, outW)
		_ = outW.Close()
	}()
	t.Cleanup(func() { _ = r.Close() })
	return r
}

// pipe serves input to its end and returns the lines written.
func (r *rig) pipe(t *testing.T, input io.Reader) []string {
	t.Helper()
	var out bytes.Buffer
	if err := stdio.Serve(t.Context(), r.srv, input, &out); err != nil {
		t.Fatal(err)
	}
	return slices.Collect(strings.Lines(out.String()))
}

func (r *rig) must(t *testing.T, tool, word string) string {
	t.Helper()
	got, err := r.Call(tool, mcptest.Args{"word": word})
	if err != nil {
		t.Fatal(err)
	}
	return got.Text
}

func receive[T any](t *testing.T, from <-chan T) T {
	t.Helper()
	select {
	case v := <-from:
		return v
	case <-time.After(mcptest.Patience):
		t.Fatal("nothing came")
		panic("unreachable")
	}
}

func request(id any, tool, word string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%v,"method":"tools/call","params":{"name":%q,"arguments":{"word":%q}}}`, id, tool, word)
}

func TestWaitingCallsDelayNoOther(t *testing.T) {
	r := start(t)
	var waits []*mcptest.Pending
	for range 200 {
		waits = append(waits, r.Go("wait", nil))
	}
	r.must(t, "note", "while they wait")
	if slices.ContainsFunc(waits, (*mcptest.Pending).Answered) {
		t.Fatal("a wait ended early")
	}
	close(r.release)
	for _, w := range waits {
		if got, err := w.Result(); err != nil || got.Text != "released" {
			t.Fatal(got, err)
		}
	}
}

func TestPipedCallsTakeEffectInOrderAndAreAnsweredAfterEOF(t *testing.T) {
	var input strings.Builder
	var want []string
	for i := range 300 {
		if i%10 == 0 {
			input.WriteString(request(i, "wait", "") + "\n")
			continue
		}
		want = append(want, fmt.Sprint(i))
		input.WriteString(request(i, "note", fmt.Sprint(i)) + "\n")
	}
	r := newRig()
	answers := r.pipe(t, strings.NewReader(input.String()))
	if !slices.Equal(r.notes, want) {
		t.Errorf("ran in the order %v", r.notes)
	}
	if ended := strings.Count(strings.Join(answers, ""), stdio.ErrInputEnded.Error()); len(answers) != 300 || ended != 30 {
		t.Errorf("%d answers, %d of them ended waits; want 300 and 30", len(answers), ended)
	}
	if len(r.lost) != 0 {
		t.Error("an answer that was written counts as lost")
	}
}

func TestCancelledCallGetsNoAnswer(t *testing.T) {
	r := start(t)
	kept, cancelled := r.Go("wait", mcptest.Args{"word": "kept"}), r.Go("wait", mcptest.Args{"word": "cancelled"})
	if err := cancelled.Cancel(); err != nil {
		t.Fatal(err)
	}
	if word := receive(t, r.lost); word != "cancelled" {
		t.Fatalf("lost %q", word)
	}
	if err := r.Close(); err != nil {
		t.Fatal(err)
	}
	if _, err := cancelled.Raw(); !errors.Is(err, mcptest.ErrClosed) {
		t.Errorf("the cancelled call was answered: %v", err)
	}
	if _, err := kept.Result(); err != nil || len(r.lost) != 0 {
		t.Errorf("the other call was hit: %v", err)
	}
}

func TestCancelJustAfterTheAnswerIsHeardOnceBeforeTheNextCall(t *testing.T) {
	for _, id := range []string{`7`, `"seven"`} {
		cancel := `{"jsonrpc":"2.0","method":"notifications\/cancelled","params":{"requestId":` + id + `}}`
		r := newRig()
		r.srv.AddTool(mcp.NewTool("count"), func(context.Context, mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return mcp.NewToolResultText(fmt.Sprint("lost ", len(r.lost))), nil
		})
		answers := r.pipe(t, strings.NewReader(strings.Join([]string{
			request(id, "read", "page"), request(`"7"`, "read", "other"), cancel, cancel, request(9, "count", ""),
		}, "\n")))
		if len(answers) != 3 || !strings.Contains(answers[2], "lost 1") || <-r.lost != "page" {
			t.Errorf("id %s: %q", id, answers)
		}
	}
}

func TestWordsAboutCancellingCancelNothing(t *testing.T) {
	if got := start(t).must(t, "read", "notifications/cancelled"); got != "notifications/cancelled" {
		t.Fatal(got)
	}
}

type brokenPipe struct{}

func (brokenPipe) Write([]byte) (int, error) { return 0, io.ErrClosedPipe }

func TestUnwritableAnswerIsLostAndStopsTheServer(t *testing.T) {
	r := newRig()
	err := stdio.Serve(t.Context(), r.srv, strings.NewReader(request(1, "read", "page")+"\n"+request(2, "note", "late")), brokenPipe{})
	if !errors.Is(err, io.ErrClosedPipe) || len(r.lost) != 1 || len(r.notes) != 0 {
		t.Fatalf("err %v, %d lost, ran %v", err, len(r.lost), r.notes)
	}
}

func TestStopEndsWaitsWithTheInputOpen(t *testing.T) {
	r := start(t)
	r.Go("wait", mcptest.Args{"word": "page"})
	r.must(t, "note", "parked by now")
	r.stop()
	if err := receive(t, r.served); !errors.Is(err, context.Canceled) || len(r.lost) != 1 {
		t.Fatalf("err %v, %d lost", err, len(r.lost))
	}
}

func TestPanicIsAnErrorThatRepeatsNothing(t *testing.T) {
	var log bytes.Buffer
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(slog.New(slog.NewTextHandler(&log, nil)))
	r := start(t)
	_, err := r.Call("boom", mcptest.Args{"word": "s3cret"})
	var rpc *mcptest.RPCError
	if !errors.As(err, &rpc) || rpc.Code != mcp.INTERNAL_ERROR || log.Len() == 0 || strings.Contains(rpc.Message+log.String(), "s3cret") {
		t.Fatalf("%v\n%s", err, &log)
	}
	r.must(t, "note", "still here")
}

func TestBothProtocolEras(t *testing.T) {
	for name, open := range map[string]func(*mcptest.Client) ([]byte, error){
		"2025-11-25": func(c *mcptest.Client) ([]byte, error) { return c.Initialize() },
		"2026-07-28": func(c *mcptest.Client) ([]byte, error) { return c.Discover() },
	} {
		r := start(t)
		if hello, err := open(r.Client); err != nil || !bytes.Contains(hello, []byte(name)) {
			t.Fatalf("%s: %s, %v", name, hello, err)
		}
		r.must(t, "note", name)
	}
}

func TestSubscriptionIsAcknowledged(t *testing.T) {
	r := start(t)
	if _, err := r.Discover(); err != nil {
		t.Fatal(err)
	}
	if _, err := r.Request("subscriptions/listen", mcptest.Args{"notifications": mcptest.Args{}}).Raw(); err != nil {
		t.Fatal(err)
	}
	if note := receive(t, r.Stray); note.Method != "notifications/subscriptions/acknowledged" {
		t.Fatal(note)
	}
}

func TestLinesAsTheyAreReallySent(t *testing.T) {
	r := newRig()
	answers := r.pipe(t, strings.NewReader("\uFEFF"+request(1, "note", "a")+"\r\n\r\n \t\n\nnot json\n  "+request(2, "note", "b")))
	if len(answers) != 3 || !strings.Contains(answers[1], "-32700") || !slices.Equal(r.notes, []string{"a", "b"}) {
		t.Fatalf("%q", answers)
	}
}

func TestLimits(t *testing.T) {
	fill := stdio.MaxMessage - len(request(1, "note", ""))
	nested := func(levels int) string { // the message, params and arguments are three
		return `{"method":"tools/call","params":{"name":"note","arguments":{"x":` +
			strings.Repeat("[", levels-3) + strings.Repeat("]", levels-3) + `}},"jsonrpc":"2.0","id":1}`
	}
	for name, c := range map[string]struct{ line, want string }{
		"1 MiB":            {request(1, "note", strings.Repeat("x", fill)) + "\r", `"id":1,"result"`},
		"a byte more":      {request(1, "note", strings.Repeat("x", fill+1)), `"id":1,"error"`},
		"id last":          {`{"params":{"id":5,"x":"` + strings.Repeat("x", 3<<20) + `"},"id":"a","jsonrpc":"2.0"}`, `"id":"a","error"`},
		"only an inner id": {`{"params":{"x":"` + strings.Repeat("x", 3<<20) + `","id":5}}`, `"id":null,"error"`},
		"32 levels":        {nested(32), `"id":1,"result"`},
		"33 levels":        {nested(33), `"id":1,"error"`},
		"100,000 levels":   {nested(100_000), `"id":1,"error"`},
		"brackets as text": {request(1, "note", strings.Repeat(`\"[{`, 100)), `"id":1,"result"`},
	} {
		answers := newRig().pipe(t, strings.NewReader(c.line+"\n"+request(2, "note", "next")))
		if len(answers) != 2 || !strings.Contains(answers[0], c.want) || !strings.Contains(answers[1], `"id":2,"result"`) {
			t.Errorf("%s: %q", name, answers)
		}
	}
}

// endless reads as a run of "x" without end.
type endless []byte

func (e endless) Read(p []byte) (int, error) { return copy(p, e), nil }

func TestGibibyteLineIsRefusedInConstantMemory(t *testing.T) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	answers := newRig().pipe(t, io.MultiReader(
		strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"ping","params":{"x":"`),
		io.LimitReader(endless(bytes.Repeat([]byte("x"), 64<<10)), 1<<30),
		strings.NewReader("\"}}\n"+request(2, "note", "next"))))
	runtime.ReadMemStats(&after)
	if len(answers) != 2 || !strings.Contains(answers[0], "1 MiB") || !strings.Contains(answers[1], `"id":2,"result"`) {
		t.Errorf("%q", answers)
	}
	if used := after.TotalAlloc - before.TotalAlloc; used > 32<<20 {
		t.Errorf("allocated %d bytes", used)
	}
}
