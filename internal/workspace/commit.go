package workspace

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/moby/sys/atomicwriter"

	"dispatchroom/internal/git"
)

// What is committed for an agent may have so many new files, of so many bytes in all.
// More is most likely build output or a downloaded dependency that no ignore file covers.
const (
	MaxNewFiles = 500
	MaxNewBytes = 20 << 20
)

// A Refusal is work that cannot be committed or kept as it is. Nothing was changed.
type Refusal struct {
	Cause string // with what to do about it
	Paths []string
}

func (r *Refusal) Error() string {
	if len(r.Paths) == 0 {
		return r.Cause
	}
	return r.Cause + ": " + git.List(r.Paths)
}

// CommitAll commits what is left in the worktree, but for ignored files, and returns HEAD.
// It concludes a merge. It refuses while conflict markers remain, during a
// rebase, past [MaxNewFiles] or [MaxNewBytes], and for a repository inside this one.
func (w *Workspace) CommitAll(ctx context.Context, message string) (string, error) {
	gitDir, err := w.GitDir(ctx)
	if err != nil {
		return "", err
	}
	operation := git.Operation(gitDir)
	if operation != "" && operation != "merge" {
		return "", &Refusal{Cause: "a " + operation + " is unfinished; finish or abort it"}
	}
	marked, err := w.Marked(ctx)
	if err != nil {
		return "", err
	}
	if marked != nil {
		return "", &Refusal{"conflict markers remain; resolve them in", marked}
	}
	if err := w.checkNewFiles(ctx); err != nil {
		return "", err
	}
	if err := w.Command("add", "--all").Slow().Run(ctx); err != nil {
		return "", err
	}
	staged, err := w.Staged(ctx, "HEAD")
	if err == nil && (staged != nil || operation == "merge") {
		err = w.Commit(ctx, message)
	}
	if err != nil {
		return "", err
	}
	return w.Resolve(ctx, "HEAD")
}

// checkNewFiles applies the limits to the files that are neither tracked nor ignored.
func (w *Workspace) checkNewFiles(ctx context.Context) error {
	paths, err := w.Command("ls-files", "-z", "--others", "--exclude-standard").Records(ctx)
	if err != nil {
		return err
	}
	var repositories []string
	var total int64
	files, bytes := map[string]int64{}, map[string]int64{} // by the first part of the path
	for _, path := range paths {
		if folder, ok := strings.CutSuffix(path, "/"); ok {
			repositories = append(repositories, folder)
		}
		top, _, _ := strings.Cut(path, "/")
		files[top]++
		if info, err := os.Lstat(filepath.Join(w.Dir, path)); err == nil {
			bytes[top] += info.Size()
			total += info.Size()
		}
	}
	const advice = "; commit those that belong to the work, and ignore or remove the rest. Most are in"
	switch {
	case repositories != nil:
		return &Refusal{"a commit would lack the files of a repository inside this one; ignore, remove or add as a submodule", repositories}
	case len(paths) > MaxNewFiles:
		return &Refusal{fmt.Sprintf("%d files are new, and the limit is %d", len(paths), MaxNewFiles) + advice, largestFirst(files)}
	case total > MaxNewBytes:
		return &Refusal{fmt.Sprintf("the new files have %d MiB, and the limit is %d", total>>20, MaxNewBytes>>20) + advice, largestFirst(bytes)}
	}
	return nil
}

func largestFirst(sizes map[string]int64) []string {
	return slices.SortedFunc(maps.Keys(sizes), func(a, b string) int { return cmp.Or(cmp.Compare(sizes[b], sizes[a]), cmp.Compare(a, b)) })
}

// conflicts is what [Workspace.MergeIn] notes in the worktree's git directory,
// since git forgets a conflict once its file is staged, resolved or not.
type conflicts struct {
	Sides []string `json:"sides"`
	Paths []string `json:"paths"`
}

func (w *Workspace) conflictsFile(ctx context.Context) (string, error) {
	gitDir, err := w.GitDir(ctx)
	return filepath.Join(gitDir, "dispatch-conflicts"), err
}

// MergeIn merges a commit, such as the landing branch's, after committing what is left. It returns the paths
// that have conflicts, and leaves that merge for the agent to resolve and [Workspace.CommitAll] to conclude.
// If markers of an earlier merge remain, it merges nothing and returns their paths.
func (w *Workspace) MergeIn(ctx context.Context, commit, message string) ([]string, error) {
	marked, err := w.Marked(ctx)
	if marked != nil || err != nil {
		return marked, err
	}
	head, err := w.CommitAll(ctx, "Save unfinished work")
	if err != nil {
		return nil, err
	}
	base, err := w.MergeBase(ctx, head, commit)
	switch {
	case err != nil || base == commit:
		return nil, err
	case base == head: // a merge commit would pass for work
		err = w.Command("merge", "--quiet", "--ff-only", "--no-autostash", "--no-overwrite-ignore").Names(commit).Slow().Run(ctx)
	default:
		err = w.Merge(ctx, commit, message)
	}
	failure, ok := errors.AsType[*git.Error](err)
	switch {
	case err == nil:
		return nil, w.fillSubmodules(ctx)
	case !ok || failure.Kind != git.Conflict:
		_ = w.Command("merge", "--abort").Slow().Run(ctx) // it may not have begun
		return nil, err
	}
	file, err := w.conflictsFile(ctx)
	if err != nil {
		return nil, err
	}
	note, err := json.Marshal(conflicts{[]string{head, commit}, failure.Paths})
	if err != nil {
		return nil, err
	}
	return failure.Paths, atomicwriter.WriteFile(file, note, 0o600)
}

var marker = regexp.MustCompile(`(?m)^(<{7,}|>{7,}) `)

// Marked returns the paths that had conflicts and still have markers, even if they were staged or committed
// since. Lines that only look like markers, and that one side of the merge had already, do not count.
func (w *Workspace) Marked(ctx context.Context) ([]string, error) {
	file, err := w.conflictsFile(ctx)
	if err != nil {
		return nil, err
	}
	noted := conflicts{Sides: []string{"HEAD", "MERGE_HEAD"}}
	note, err := os.ReadFile(file)
	if err == nil {
		err = json.Unmarshal(note, &noted)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	unmerged, err := w.Unmerged(ctx)
	if err != nil {
		return nil, err
	}
	var marked []string
	for _, path := range slices.Compact(slices.Sorted(slices.Values(append(unmerged, noted.Paths...)))) {
		content, _ := os.ReadFile(filepath.Join(w.Dir, path)) // a path that is gone, or is a folder, has none
		if count := len(marker.FindAllIndex(content, -1)); count > 0 && count > w.markersIn(ctx, noted.Sides, path) {
			marked = append(marked, path)
		}
	}
	return marked, nil
}

// markersIn returns the most markers that a path has in any of some commits.
func (w *Workspace) markersIn(ctx context.Context, commits []string, path string) (most int) {
	for _, commit := range commits {
		content, _ := w.Command("cat-file", "blob").Names(commit + ":" + path).Output(ctx) // a side may lack the path
		most = max(most, len(marker.FindAllStringIndex(content, -1)))
	}
	return most
}
