package host

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"

	"dispatchroom/internal/secret"
)

const (
	maxLine   = 4 << 20 // a longer line is passed over
	maxStderr = 8 << 10 // of its end
	maxCause  = 400     // characters
)

// A Result is what a host has reported of one run. A figure that it has not reported is nil.
type Result struct {
	// TokensIn includes those read from a cache or written to one, and TokensOut includes reasoning.
	TokensIn, TokensOut, MicroUSD *int64
	// RateLimited says that the host gave up on a rate limit or an overloaded model.
	RateLimited bool
	RetryAt     time.Time // zero if the host did not say
	// CannotStart says that every job will fail until the person mends something, such as a sign-in.
	CannotStart bool
	// Cause is the host's own error as one short line, or empty if it reported none.
	Cause string
}

// A report is what a host's records have said so far.
type report struct {
	usage
	began    bool // a conversation
	mayGoOn  bool // after a result
	finished bool
	failure  failure
	cause    string
	retryAt  time.Time
	unusable string // why the run is of no use, whatever follows
}

type usage struct {
	in, out            int64
	usd                float64
	hasTokens, hasCost bool
}

func (u *usage) addTokens(in, out int64) {
	u.in, u.out, u.hasTokens = u.in+max(in, 0), u.out+max(out, 0), true
}

func (u *usage) addCost(usd float64) { u.usd, u.hasCost = u.usd+max(usd, 0), true }

func (r *report) fail(f failure, cause string) { r.failure, r.cause = f, cause }

// recover notes that the host has got past an earlier error.
func (r *report) recover() { r.fail(ordinary, "") }

// decode reads a line as a record. A field of another type is left out, since records of
// different kinds share names.
func decode(line []byte, record any) bool {
	err := json.Unmarshal(line, record)
	_, mismatch := errors.AsType[*json.UnmarshalTypeError](err)
	return err == nil || mismatch
}

// A Reader takes in a host's standard output, in bounded memory. It is safe for concurrent use.
type Reader struct {
	adapter  adapter
	finished chan struct{}

	mu       sync.Mutex
	line     []byte
	skipping bool // the line is too long
	started  bool // the host has written a record
	stderr   []byte
	report   report
}

// NewReader returns a reader for one run.
func (h *Host) NewReader() *Reader { return &Reader{adapter: h.adapter, finished: make(chan struct{})} }

// Finished is closed at the host's own result record, after which it has only to exit.
// OpenCode and plain commands write none, and Claude Code's does not count after a background task.
func (r *Reader) Finished() <-chan struct{} { return r.finished }

// Write never fails.
func (r *Reader) Write(p []byte) (int, error) {
	if r.adapter.read == nil {
		return len(p), nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for part := range bytes.Lines(p) {
		if r.skipping = r.skipping || len(r.line)+len(part) > maxLine; r.skipping {
			r.line = nil
		} else {
			r.line = append(r.line, part...)
		}
		if part[len(part)-1] == '\n' {
			r.endLine()
		}
	}
	return len(p), nil
}

func (r *Reader) endLine() {
	wasFinished := r.report.finished
	if len(r.line) > 0 && r.adapter.read(&r.report, r.line) {
		r.started = true
	}
	if r.report.finished && !wasFinished {
		close(r.finished)
	}
	r.line, r.skipping = r.line[:0], false
}

// Stderr returns the writer for the host's standard error.
func (r *Reader) Stderr() io.Writer { return stderrWriter{r} }

type stderrWriter struct{ r *Reader }

func (w stderrWriter) Write(p []byte) (int, error) {
	w.r.mu.Lock()
	defer w.r.mu.Unlock()
	tail := append(w.r.stderr, p[max(len(p)-maxStderr, 0):]...)
	w.r.stderr = slices.Delete(tail, 0, max(len(tail)-maxStderr, 0))
	return len(p), nil
}

// Result returns the report of a host that has ended. Give a negative code for one that was killed.
func (r *Reader) Result(exitCode int) Result {
	if r.adapter.read == nil { // A plain command's output is the agent's own, and says nothing.
		if exitCode == ExitRateLimited {
			return Result{RateLimited: true, Cause: fmt.Sprintf("it exited with %d, which asks for a later try", exitCode)}
		}
		return Result{}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.endLine()
	report := r.report
	const firstSignal = 128 // a launcher's exit code for a program that was killed
	gaveUp := exitCode > 0 && exitCode < firstSignal
	if gaveUp && report.cause == "" {
		report.cause = cmp.Or(complaint(string(r.stderr), r.started), fmt.Sprintf("it exited with %d", exitCode))
	}
	if r.adapter.exit != nil {
		report.failure = cmp.Or(r.adapter.exit(exitCode), report.failure)
	}
	if gaveUp && !r.started {
		report.failure = notSetUp
	}
	if report.unusable != "" {
		report.fail(notSetUp, report.unusable)
	}
	result := Result{RateLimited: report.failure == rateLimited, CannotStart: report.failure == notSetUp, Cause: oneLine(report.cause)}
	if result.RateLimited {
		result.RetryAt = report.retryAt
	}
	if report.hasTokens {
		result.TokensIn, result.TokensOut = &report.in, &report.out
	}
	if report.hasCost {
		result.MicroUSD = new(int64(math.Round(report.usd * 1e6)))
	}
	return result
}

// complaint returns a host's standard error without stack traces and warnings. Of a host that
// had started, only the last lines can be about its end.
func complaint(text string, started bool) string {
	var lines []string
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if line != "" && !strings.HasPrefix(line, "at ") && !strings.HasPrefix(strings.ToLower(line), "warning") {
			lines = append(lines, line)
		}
	}
	if started {
		lines = lines[max(len(lines)-3, 0):]
	}
	return strings.Join(lines, " ")
}

// oneLine makes a cause fit to be posted: short, without control characters, and without a
// credential, which a model's refusal may repeat.
func oneLine(cause string) string {
	cause = secret.Hide(cause) // before a cut can halve one
	words := strings.FieldsFunc(colours().ReplaceAllString(cause, ""), func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
	line := []rune(strings.Join(words, " "))
	if len(line) > maxCause {
		return string(line[:maxCause]) + "..."
	}
	return string(line)
}

var colours = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("\x1b\\[[0-9;]*m") })
