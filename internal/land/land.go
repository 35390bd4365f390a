// Package land merges finished needs into a branch, checks the result, and moves
// the branch to it. It is git's half of landing. The room's half is behind [Room].
//
// # What the caller does
//
//   - At a done, call [git.Repo.Pin], so that a deleted branch loses nothing.
//   - Implement [Room] for the lander's seat.
//   - Give the room's lock on landing as [Config.Lock], which keeps out the landers of
//     other clones. Those of one repository take turns by themselves.
//   - Call [Lander.Drain], which runs batches until nothing more can land.
//   - To watch, drain again when the room changes, and every few seconds in any case: the
//     person's checkout, a remote's branch and a hook can change without a post. A batch
//     that could not push has run its check in vain, so back off after [GitFailed].
//   - For "why", give [Why] the landings that were recorded.
//
// # A batch
//
//  1. Finish or take back whatever a killed lander left. Tested, landed and pushed are
//     three facts: a journal says what passed, and git says how far it got.
//  2. Record the waiting needs that the branch has already, by any kind of merge.
//  3. Order the rest, and hold back those that carry work which may not land (plan.go).
//  4. Merge them all in a scratch worktree (merge.go), and run the check once. If that fails
//     twice and the bare branch passes, bisect by prefixes and keep the longest good one (judge.go).
//  5. Look at the room again, push if asked, and move the branch from the commit that the
//     batch began on (package move). If anything has changed, build again and blame nobody.
//
// No command line comes from the room: only [Config.Check] and [Config.Setup] reach a
// shell. Merges run the hooks of the person's checkout, never those in an agent's commit.
package land

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"dispatchroom/internal/git"
	"dispatchroom/internal/workspace"
)

// DefaultTimeout bounds one run of the check, and one of the set-up.
const DefaultTimeout = 30 * time.Minute

// Config says what to land on, and how.
type Config struct {
	// Repo is the top of the person's checkout, or of any worktree of the repository.
	Repo   string
	Branch string
	// Room is the room's id. It keeps apart the journals of rooms that share a repository.
	Room string
	// Folder holds the scratch worktree. It must lie outside the checkout, where tools would find that one's files.
	Folder string
	// Check is the command line that a commit must pass. Without one, NoCheck or Follow must be set.
	Check   string
	NoCheck bool
	// Setup is run before each run of the check, since ignored files are not kept between them.
	Setup   string
	Timeout time.Duration
	// Push makes a need done only once the remote's branch has it.
	Push bool
	// Follow merges nothing: it fetches, and records the needs that the remote's branch has.
	Follow bool
	// Lock, if set, is held during each batch.
	Lock func(context.Context) (unlock func(), err error)
	// Checking, if set, is called before each run of the check, with the needs that the commit has.
	Checking func(needs []int64)
	// Batched, if set, is called by [Lander.Drain] with the result of each batch.
	Batched func(Result)
}

// A Lander lands one room's needs on one branch. It is not for concurrent use.
type Lander struct {
	Config
	room     Room
	repo     git.Repo
	upstream *git.Upstream // nil if the branch has no remote
	state    string        // the folder of locks and journals
}

// Open checks the configuration. It changes nothing in git.
func Open(ctx context.Context, config Config, room Room) (*Lander, error) {
	switch {
	case config.Follow && (config.Push || config.Check != ""):
		return nil, errors.New("following a remote merges nothing, so there is nothing to check or push")
	case !config.Follow && (config.Check == "") == !config.NoCheck:
		return nil, errors.New("give either a check or no check")
	case config.Folder == "":
		return nil, errors.New("there is no folder for the scratch worktree")
	}
	if err := git.CheckVersion(ctx); err != nil {
		return nil, err
	}
	config.Timeout = cmp.Or(config.Timeout, DefaultTimeout)
	l := &Lander{Config: config, room: room, repo: git.Repo{Dir: config.Repo}}
	common, err := l.repo.CommonDir(ctx)
	if err != nil {
		return nil, err
	}
	if !l.repo.IsBranchName(ctx, config.Branch) {
		return nil, fmt.Errorf("%.80q is no name for a branch", config.Branch)
	}
	if l.repo.Hooks, err = l.repo.HooksDir(ctx); err != nil {
		return nil, err
	}
	if l.upstream, err = l.repo.UpstreamOf(ctx, config.Branch); err != nil {
		return nil, err
	}
	if l.upstream == nil && (config.Push || config.Follow) {
		return nil, fmt.Errorf("%s tracks no remote, and there is none called origin; add one with `git remote add`", config.Branch)
	}
	l.state = filepath.Join(common, "dispatch-land")
	return l, os.MkdirAll(l.state, 0o777)
}

// A Result is what one or more batches did.
type Result struct {
	Landed   []Landing `json:"landed"`
	SentBack []Return  `json:"sentBack"`
	// Waits are those of the last batch.
	Waits []Wait `json:"waits"`
	// Checks counts the runs of the check.
	Checks int `json:"checks"`
	// Stale is set if the last batch was dropped, because the branch or the room changed under it.
	Stale bool `json:"-"`
}

// Batch lands what it can in one go. More may be able
// to land if it landed or sent back anything, or is stale. What must wait is no error.
func (l *Lander) Batch(ctx context.Context) (Result, error) {
	turn, err := l.takeTurn(ctx)
	if err != nil {
		return Result{}, err
	}
	defer turn.end()
	if l.Lock != nil {
		unlock, err := l.Lock(ctx)
		if err != nil {
			return Result{}, err
		}
		defer unlock()
	}
	b, err := l.newBatch(turn)
	if err != nil {
		return Result{}, err
	}
	err = b.run(ctx)
	if errors.Is(err, errStale) {
		b.result.Stale = true
		return b.result, nil
	}
	if err := b.noteWait(err); err != nil {
		return b.result, err
	}
	return b.result, l.room.Waits(ctx, b.result.Waits)
}

// maxStale is how many batches in a row may be stale before a drain gives up.
const maxStale = 10

// Drain runs batches until nothing more can land.
func (l *Lander) Drain(ctx context.Context) (Result, error) {
	var all Result
	for stale := 0; stale < maxStale; stale++ {
		last, err := l.Batch(ctx)
		if l.Batched != nil {
			l.Batched(last)
		}
		all = Result{append(all.Landed, last.Landed...), append(all.SentBack, last.SentBack...), last.Waits, all.Checks + last.Checks, last.Stale}
		progress := len(last.Landed)+len(last.SentBack) > 0
		if err != nil || !progress && !last.Stale {
			return all, err
		}
		if progress {
			stale = -1
		}
	}
	all.Waits = []Wait{{Cause: KeepsMoving, Text: fmt.Sprintf("%s or the queue changed during each of %d batches, so none could land.", l.Branch, maxStale)}}
	return all, l.room.Waits(ctx, all.Waits)
}

// Close removes the scratch worktree, unless another lander is using it.
func (l *Lander) Close() error {
	lock := l.turnLock()
	if free, err := lock.TryLock(); !free {
		return err
	}
	defer func() { _ = lock.Close() }()
	scratch, err := workspace.ScratchIn(l.repo, l.Folder)
	if err != nil {
		return err
	}
	return scratch.Discard(context.Background())
}
