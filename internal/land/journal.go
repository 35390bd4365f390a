package land

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/moby/sys/atomicwriter"

	"dispatchroom/internal/git"
	"dispatchroom/internal/land/move"
)

// A journal says that a commit has passed, and what to record if the branch gets there. It is
// on disk from before the push or the move until the room knows, and the local branch has the commit.
type journal struct {
	Branch string `json:"branch"`
	Commit string `json:"commit"`
	// Upstream is set if it is the push that lands the commit.
	Upstream *git.Upstream `json:"upstream,omitempty"`
	Landings []Landing     `json:"landings,omitempty"`
}

func (b *batch) newJournal(commit string, landings []Landing) *journal {
	j := &journal{Branch: b.Branch, Commit: commit, Landings: landings}
	if b.Push || b.Follow {
		j.Upstream = b.upstream
		for i := range landings {
			landings[i].Pushed = b.upstream.String()
		}
	}
	return j
}

// A room's two journals.
const (
	passed = "passed"
	landed = "landed"
)

func (b *batch) journalPath(name string) string {
	return filepath.Join(b.state, fmt.Sprintf("%s-%.8x.json", name, sha256.Sum256([]byte(b.Room))))
}

func (b *batch) writeJournal(name string, j *journal) error {
	content, err := json.Marshal(j)
	if err != nil {
		return err
	}
	return atomicwriter.WriteFile(b.journalPath(name), content, 0o600)
}

// readJournal returns nil if there is none.
func (b *batch) readJournal(name string) (*journal, error) {
	content, err := os.ReadFile(b.journalPath(name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	j := &journal{}
	if err == nil {
		err = json.Unmarshal(content, j)
	}
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", b.journalPath(name), err)
	}
	return j, nil
}

// publish brings the branch to a journal's commit, and then records its needs. The
// remote's goes first, since it decides between clones, and a refusal there leaves nothing to undo here.
func (b *batch) publish(ctx context.Context, j *journal) error {
	if err := b.writeJournal(passed, j); err != nil {
		return err
	}
	var err error
	switch {
	case j.Upstream != nil && j.Commit != b.tips.remote:
		err = b.repo.Push(ctx, *j.Upstream, j.Commit)
	case j.Upstream == nil && j.Commit != b.tips.local:
		err = b.mover.Move(ctx, b.stepTo(j.Commit))
	}
	if err != nil {
		return err // it may have arrived all the same, which the next batch asks git
	}
	return b.conclude(context.WithoutCancel(ctx), j)
}

// recoverJournal concludes a batch that was cut short, if git shows that its commit has landed.
func (b *batch) recoverJournal(ctx context.Context) error {
	j, err := b.readJournal(passed)
	if j == nil {
		return err
	}
	var tip string
	if j.Upstream != nil {
		tip, err = b.repo.Fetch(ctx, *j.Upstream)
	} else {
		tip, err = b.repo.Resolve(ctx, git.BranchPrefix+j.Branch)
	}
	if err != nil {
		return err
	}
	arrived, err := b.repo.Contains(ctx, tip, j.Commit)
	if err != nil {
		return err
	}
	if !arrived {
		return os.Remove(b.journalPath(passed))
	}
	return b.conclude(ctx, j)
}

// conclude records a commit that has landed. After a push the local branch follows first,
// so that dependents start from it. If it cannot, the needs are done even so, and each batch tries again.
func (b *batch) conclude(ctx context.Context, j *journal) error {
	var behind error
	if j.Upstream != nil {
		behind = b.followPush(ctx, j)
	}
	if err := b.record(ctx, j.Landings); err != nil {
		return err
	}
	if err := b.noteLanded(j); err != nil {
		return err
	}
	if behind == nil {
		return os.Remove(b.journalPath(passed))
	}
	j.Landings = nil
	if err := b.writeJournal(passed, j); err != nil {
		return err
	}
	return behind
}

// followPush moves the local branch forward to a pushed commit. One that has commits of its own is the person's to merge.
func (b *batch) followPush(ctx context.Context, j *journal) error {
	local, err := b.repo.Resolve(ctx, git.BranchPrefix+j.Branch)
	if err != nil || local == j.Commit {
		return err
	}
	behind, err := b.repo.Contains(ctx, j.Commit, local)
	if err != nil {
		return err
	}
	if behind {
		return b.mover.Move(ctx, move.Step{Branch: j.Branch, From: local, To: j.Commit})
	}
	ahead, err := b.repo.Contains(ctx, local, j.Commit)
	if err != nil || ahead {
		return err
	}
	return b.room.Tell(ctx, fmt.Sprintf("Work has landed on %s, and %s has gained other commits meanwhile. Merge or rebase it.", j.Upstream, j.Branch))
}

func (b *batch) record(ctx context.Context, landings []Landing) error {
	if len(landings) == 0 {
		return nil
	}
	if err := b.room.Landed(ctx, landings); err != nil {
		return err
	}
	b.result.Landed = append(b.result.Landed, landings...)
	return nil
}
