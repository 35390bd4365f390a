package git

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"
)

// RefPrefix begins the refs under which the product keeps commits.
const RefPrefix = "refs/dispatch/"

// IsBranchName reports whether git takes a name for a branch's, as it stands.
func (r Repo) IsBranchName(ctx context.Context, name string) bool {
	normal, err := r.Command("check-ref-format", "--branch").Names(name).Line(ctx)
	return err == nil && normal == name
}

// SetRef points a ref at a commit.
func (r Repo) SetRef(ctx context.Context, ref, commit string) error {
	return r.Command("update-ref").Config("core.filesRefLockTimeout=5000").Names(ref, commit).Slow().Run(ctx)
}

// ErrRefMoved is returned for a ref that is no longer where it was expected.
var ErrRefMoved = errors.New("the branch has moved")

// MoveRef locks a ref that is at one commit, calls locked, and unless that fails moves the ref
// to another. If this worktree's HEAD names the ref, it is locked too. Should this process
// die meanwhile, git lets the locks go and leaves the ref as it was.
func (r Repo) MoveRef(ctx context.Context, ref, from, to, reason string, locked func() error) error {
	var refusal error
	err := r.Command("update-ref", "-m", reason, "--stdin", "-z").Slow().run(ctx, func(cmd *exec.Cmd) error {
		orders, errOrders := cmd.StdinPipe()
		output, errOutput := cmd.StdoutPipe()
		if err := errors.Join(errOrders, errOutput, cmd.Start()); err != nil {
			return err
		}
		// A write fails only if git has ended, and then its exit says why.
		_, _ = fmt.Fprintf(orders, "start\x00update %s\x00%s\x00%s\x00prepare\x00", ref, to, from)
		prepared := false
		for answers := bufio.NewScanner(output); !prepared && answers.Scan(); {
			prepared = answers.Text() == "prepare: ok"
		}
		if prepared {
			refusal = locked()
		}
		if prepared && refusal == nil {
			_, _ = io.WriteString(orders, "commit\x00")
		}
		_ = orders.Close()
		return cmd.Wait()
	})
	if refusal != nil || KindOf(err) != Failed {
		return errors.Join(refusal, err)
	}
	if now, errNow := r.Resolve(ctx, ref); errNow == nil && now != from {
		return ErrRefMoved
	}
	return err
}

// AbortedAfter reports whether a branch last left a commit because a rebase was aborted, as far as its reflog tells.
func (r Repo) AbortedAfter(ctx context.Context, branch, commit string) (bool, error) {
	entries, err := r.Command("log", "--walk-reflogs", "--no-show-signature", "--format=%H %gs").Names(BranchPrefix + branch).Lines(ctx)
	i := slices.IndexFunc(entries, func(entry string) bool { return strings.HasPrefix(entry, commit) })
	return i > 0 && strings.HasPrefix(entries[i-1][len(commit):], " rebase (abort)"), err
}
