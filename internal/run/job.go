package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"dispatchroom/internal/engine"
	"dispatchroom/internal/proc"
	"dispatchroom/internal/run/host"
	"dispatchroom/internal/run/logs"
	"dispatchroom/internal/run/roster"
	"dispatchroom/internal/text"
	"dispatchroom/internal/workspace"
	"dispatchroom/room"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

// resultGrace is the longest that a host may take to exit after its own result.
const resultGrace = 10 * time.Second

// A job is one run of an agent on one need. It has the need's lock throughout.
type job struct {
	*Run
	seat       *seat
	need       *rules.Need // as it was before the claim
	tip        string      // of the landing branch
	share      int64
	lease      room.Span
	lastReview bool
	lock       *lock
	began      time.Time

	claim    roster.Claim
	messages []*record.Entry
	ctx      context.Context // ends when the agent is to be stopped, with a [stopped] as its cause
	cancel   context.CancelCauseFunc
	finished chan struct{} // closed once the agent has finished its need
	finish   func()

	// The loop reads these once the job has ended.
	started bool
	retryAt time.Time
	ending  roster.Ending
	outcome roster.Outcome
}

// stopped is why an agent was stopped: one of the ways in which a run ends.
type stopped string

func (s stopped) Error() string { return string(s) }

func (j *job) stop(way string) { j.cancel(stopped(way)) }

func (j *job) state() string {
	select {
	case <-j.ctx.Done():
		return "stopping"
	case <-j.finished:
		return "finishing"
	default:
	}
	if j.claim.Review {
		return "reviewing"
	}
	return "working"
}

// take claims the need. The note comes first, so that no claim is ever without one.
func (j *job) take(ctx context.Context, c roster.Candidate) (err error) {
	if err := j.folder.setNote(c.N, note{Seat: j.seat.handle, Host: j.hostName()}, false); err != nil {
		return err
	}
	terms := roster.Terms{Seat: j.seat.handle, Land: j.Land.Branch, Attempts: j.Attempts, Branch: j.branchOf(c.N), Tip: j.tip}
	if j.claim, j.messages, err = j.roster.Claim(ctx, c, terms); err != nil {
		if errors.Is(err, roster.ErrChanged) { // after any other error the claim may have been made
			_ = j.folder.setNote(c.N, note{}, false) // or else the next look at the note finds no claim
		}
		return err
	}
	j.ctx, j.cancel = context.WithCancelCause(context.Background())
	j.finished = make(chan struct{})
	j.finish = sync.OnceFunc(func() { close(j.finished) })
	return nil
}

// hostName is the host's name in the record, which a plain command's program need not fit.
func (r *Run) hostName() string {
	if name := rules.Name(r.Host.Name); rules.CheckName("host", name) == nil {
		return name
	}
	return "command"
}

// run takes the job from its claim to its record.
func (j *job) run() {
	defer j.cancel(nil)
	ctx, n := context.Background(), j.need
	what := "starts"
	switch {
	case j.claim.Review:
		what = "reviews"
	case n.Held() || n.Prior.Seat != "":
		what = "goes on with"
	}
	j.tell(Event{Kind: Started, Need: n.N, Seat: j.seat.handle}, "%s %s #%d %s", j.seat.handle, what, n.N, text.Short(n.Title, 200))

	j.ending = roster.Ending{LastReview: j.lastReview, Run: record.Run{Host: j.hostName(), MicroUSD: new(int64(0))}}
	j.ending.Way, j.ending.Cause = j.attempt(ctx)
	// In doubt the work is saved. After a done, though, the branch stays at the commit that is to land.
	if peek, _ := j.roster.Outcome(ctx, j.claim, j.ending); peek.Way != rules.RanDone && !j.claim.Review && j.started {
		j.save(ctx, n.N, j.lock, &j.ending)
	}
	j.record(ctx)
}

// attempt prepares the worktree and runs the agent. It returns how that ended, for an agent that has not finished.
func (j *job) attempt(ctx context.Context) (way, cause string) {
	log, err := logs.Of(j.Home, j.roster.Room, j.need.N).Append()
	if err != nil {
		return rules.RanCannotStart, "its log cannot be written: " + err.Error()
	}
	defer func() {
		_, _ = fmt.Fprintf(log, "\n=== %s the run of %s has ended\n", time.Now().Format(time.DateTime), j.seat.handle) // a log's writes never fail
		if err := log.Close(); err != nil {
			j.tell(Event{Kind: Notice, Need: j.need.N}, "The log of #%d is not whole: %v", j.need.N, err)
		}
	}()
	_, _ = fmt.Fprintf(log, "=== %s %s runs %s on #%d\n", time.Now().Format(time.DateTime), j.seat.handle, j.Host.Title, j.need.N)

	place, err := j.prepare(ctx, log)
	var prompt string
	if err == nil {
		err = patiently(j.ctx, func() (err error) {
			prompt, err = j.prompt(ctx, place)
			return err
		})
	}
	if why, ok := errors.AsType[stopped](context.Cause(j.ctx)); ok {
		return string(why), ""
	}
	switch {
	case err != nil && place.first: // nothing of this need's can be the cause
		return rules.RanCannotStart, "its worktree could not be made: " + err.Error()
	case err != nil:
		return rules.RanFailed, "Its worktree could not be prepared: " + err.Error()
	}
	return j.launch(place.Dir, prompt, log)
}

// launch starts the host, and returns once all of its processes are gone.
func (j *job) launch(dir, prompt string, log io.Writer) (way, cause string) {
	scratch := j.folder.scratch(j.need.N)
	defer func() { _ = os.RemoveAll(scratch) }() // what stays goes with the need's note
	launch, err := j.Host.Launch(host.Job{
		Worktree: dir, Scratch: scratch, Dispatch: j.Dispatch, Seat: j.seat.handle, Prompt: prompt, Check: j.Land.Check,
		Need: j.need.N, Allow: j.Allow, MaxUSD: float64(j.share) / 1e6, Env: j.environment(),
	})
	if err != nil {
		return rules.RanCannotStart, err.Error()
	}
	reader, began := j.Host.NewReader(), time.Now()
	process, err := proc.Start(j.ctx, proc.Command{
		Args: launch.Argv, Dir: dir, Env: launch.Env, Keep: j.lock.file,
		Stdin: strings.NewReader(launch.Stdin), Stdout: io.MultiWriter(log, reader), Stderr: io.MultiWriter(log, reader.Stderr()),
	})
	if why, ok := errors.AsType[stopped](context.Cause(j.ctx)); ok && err != nil {
		return string(why), ""
	}
	if err != nil {
		return rules.RanCannotStart, err.Error()
	}
	go j.limit(reader.Finished())
	exit, err := process.Wait()
	why, _ := errors.AsType[stopped](context.Cause(j.ctx))
	result := reader.Result(exit.Code)
	j.started, j.retryAt = true, result.RetryAt
	j.ending.Run = record.Run{Host: j.hostName(), Millis: time.Since(began).Milliseconds(), TokensIn: result.TokensIn, TokensOut: result.TokensOut, MicroUSD: result.MicroUSD}

	finishing := "done, release or a question"
	if j.claim.Review {
		finishing = "a ruling"
	}
	switch {
	case why == rules.RanTimedOut:
		return rules.RanTimedOut, fmt.Sprintf("It ran out of time after %s.", Clock(j.Timeout))
	case why != "" && why != rules.RanFailed:
		return string(why), ""
	case result.CannotStart:
		return rules.RanCannotStart, result.Cause
	case result.RateLimited:
		return rules.RanRateLimited, result.Cause
	case result.Cause != "":
		return rules.RanFailed, j.Host.Title + " reported: " + result.Cause
	case err != nil:
		return rules.RanFailed, "It ended badly: " + err.Error()
	case why != "":
		return rules.RanFailed, "It ended its turn without " + finishing + "."
	case exit.Signal != "":
		return rules.RanFailed, fmt.Sprintf("It was ended by a signal (%s).", exit.Signal)
	}
	return rules.RanFailed, fmt.Sprintf("It exited with %d, without %s.", exit.Code, finishing)
}

// limit stops an agent that outstays its time. Silence is no reason: a model can think for many minutes.
func (j *job) limit(result <-chan struct{}) {
	timeout, finished := time.After(j.Timeout), (<-chan struct{})(j.finished)
	var afterFinish, afterResult <-chan time.Time
	for {
		select {
		case <-j.ctx.Done():
			return
		case <-finished:
			finished, afterFinish = nil, time.After(j.Grace)
		case <-result:
			result, afterResult = nil, time.After(min(j.Grace, resultGrace))
		case <-afterFinish:
			j.stop(rules.RanFailed) // the room knows that it has finished
		case <-afterResult:
			j.stop(rules.RanFailed)
		case <-timeout:
			j.stop(rules.RanTimedOut)
		}
	}
}

// environment is the person's, without what would lead the agent to another repository or seat.
func (r *Run) environment() []string {
	path := os.Getenv("PATH") + string(os.PathListSeparator) + filepath.Dir(r.Dispatch[0])
	return slices.Concat(workspace.Environ(), r.Env, []string{"PATH=" + path})
}

// record posts the end of the run. If it cannot, the note stays, and whoever next has the need's lock does.
func (j *job) record(ctx context.Context) {
	n := j.need.N
	err := patiently(j.ctx, func() (err error) {
		j.outcome, err = j.roster.Record(ctx, j.claim, j.ending)
		return err
	})
	if err == nil {
		err = j.folder.setNote(n, note{}, false)
	}
	if err != nil {
		j.outcome = roster.Outcome{Way: cmp.Or(j.outcome.Way, j.ending.Way), Cause: j.ending.Cause}
		j.tell(Event{Kind: Notice, Need: n}, "The end of the run on #%d could not be recorded: %v", n, err)
	}
	j.tellEnd(j.claim, j.outcome, j.ending.Run)
}

// patiently tries a call on the room again while that is away, until the context ends.
func patiently(ctx context.Context, call func() error) error {
	for began := time.Now(); ; {
		err := call()
		if !engine.Transient(err) || time.Since(began) > outageLimit {
			return err
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(time.Second):
		}
	}
}

// How a run's end reads, with the seat and the need.
var endings = map[string]string{
	rules.RanDone:        "%s finished #%d",
	rules.RanReleased:    "%s gave #%d back",
	rules.RanRuled:       "%s ruled on #%d",
	rules.RanAsked:       "%s asked about #%d",
	rules.RanFailed:      "%s failed on #%d",
	rules.RanTimedOut:    "%s failed on #%d",
	rules.RanRateLimited: "%s met a rate limit on #%d",
	rules.RanPaused:      "%s was paused on #%d",
	rules.RanLostClaim:   "%s no longer holds #%d, and was stopped",
	rules.RanStopped:     "%s was stopped on #%d",
	rules.RanCannotStart: "%s could not start on #%d",
	rules.RanInterrupted: "%s was cut off on #%d",
}

func (r *Run) tellEnd(c roster.Claim, o roster.Outcome, run record.Run) {
	line := fmt.Sprintf(endings[o.Way], c.Seat, c.Need) + " (" + Clock(time.Duration(run.Millis)*time.Millisecond)
	if run.MicroUSD != nil && *run.MicroUSD > 0 {
		line += ", " + text.Dollars(*run.MicroUSD)
	}
	line += "). " + o.Cause
	switch n := o.Need; {
	case n == nil || !n.Live():
	case n.Stalled != 0:
		line += " That was its last attempt, so it waits on you."
	case n.Asked != 0:
		line += fmt.Sprintf(" The question #%d waits on you.", n.Asked)
	}
	r.tell(Event{Kind: Ended, Need: c.Need, Seat: c.Seat, Outcome: o.Way, Run: &run}, "%s", line)
}
