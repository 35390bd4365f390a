// Package diff reads the change that a need's holder has made, for a person to review.
// Both of its ends come from the need's record, never from a request, and all of it is bounded.
package diff

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"dispatchroom/internal/git"
)

// Work is what the record says of a need's commits.
type Work struct {
	Commit string // the one to review
	Start  string // at which the work began, if that is known
	Branch string // on which it is to land, or "" for the main branch
	Before string // once it has landed, a commit of that branch which lacked it
}

// A Request says which part of the work to show.
type Request struct {
	Work
	Whole bool   // from where it left the branch, even if the need was claimed later
	File  string // this one of its files alone, and more of it
}

// A Change is the difference that a need's work makes.
type Change struct {
	// Missing says why there is none to show.
	Missing string

	From, To       string
	Earlier        int // commits before From that the branch lacks too
	Files          []File
	Count          int  // of all its files
	Uncounted      bool // there are more still
	Added, Removed int
}

// A File is one file's part of a change.
type File struct {
	git.FileStat
	Notes   []string // such as "new file"
	Lines   []Line
	Cut     bool // there are more lines
	Skipped bool // the page was full before it
}

// The bounds of a change.
const (
	MaxFiles   = 300 // that are listed
	maxPatches = 60
	listBytes  = 1 << 20
	pageBytes  = 384 << 10
	pageLines  = 4000
	fileBytes  = 64 << 10
	fileLines  = 800
	aloneBytes = 1 << 20
	aloneLines = 10_000
)

// A Reader reads the changes in one repository. It keeps the last few, since a live page asks again with each post.
type Reader struct {
	Repo git.Repo

	mu     sync.Mutex
	recent []remembered
}

type remembered struct {
	from, to, file string
	change         Change
}

// Read returns a need's change.
func (r *Reader) Read(ctx context.Context, req Request) (*Change, error) {
	known, err := r.Repo.LookUp(ctx, []string{req.Commit, req.Start, req.Before})
	if err != nil || known[req.Commit].ID == "" {
		return &Change{Missing: "The server's repository does not have this commit. Fetch it there, or have its author push it."}, err
	}
	req.Start, req.Before = known[req.Start].ID, known[req.Before].ID
	from, earlier, err := r.base(ctx, req)
	if err != nil || from == "" {
		return &Change{Missing: "No commit of this need's own is known: it was last reported at the commit where it began."}, err
	}
	change, err := r.compare(ctx, from, req.Commit, req.File)
	change.Earlier = earlier
	return &change, err
}

// base returns what to compare the work with, or "" if nothing tells it from what was there.
func (r *Reader) base(ctx context.Context, req Request) (from string, earlier int, err error) {
	tip, err := r.tip(ctx, req.Work)
	if err != nil {
		return "", 0, err
	}
	own, err := r.Repo.Since(ctx, cmp.Or(tip, req.Start), req.Commit)
	switch {
	case err != nil, len(own) == 0 && req.Start == req.Commit:
		return "", 0, err
	case len(own) == 0: // it was made on the branch, or merged by hand
		return req.Start, 0, nil
	case tip == "" && req.Start != "":
		return req.Start, 0, nil
	}
	if tip != "" {
		if from, err = r.Repo.MergeBase(ctx, tip, req.Commit); err != nil {
			return "", 0, err
		}
	}
	if from == "" {
		from, err = r.Repo.Command("hash-object", "-t", "tree", "--stdin").Line(ctx) // the empty tree
	}
	graph := git.GraphOf(own)
	if err != nil || req.Whole || req.Start == req.Commit || graph[req.Start].ID == "" {
		return from, 0, err
	}
	// If the branch was merged in since the claim, a comparison with the start would show all of that too.
	if since, err := r.Repo.Since(ctx, req.Start, req.Commit); err != nil || slices.ContainsFunc(since, func(n git.Node) bool { return graph[n.ID].ID == "" }) {
		return from, 0, err
	} else if earlier = len(own) - len(since); earlier > 0 {
		from = req.Start
	}
	return from, earlier, nil
}

// tip returns the commit of the branch to which the work is new, or "" if there is no such branch.
func (r *Reader) tip(ctx context.Context, w Work) (string, error) {
	switch {
	case w.Before != "":
		return w.Before, nil
	case w.Branch != "":
		return r.Repo.Resolve(ctx, git.BranchPrefix+w.Branch)
	}
	main, err := r.Repo.MainBranch(ctx)
	if errors.Is(err, git.ErrNoMainBranch) {
		err = nil
	}
	return main.Commit, err
}

func (r *Reader) compare(ctx context.Context, from, to, file string) (Change, error) {
	const kept = 8
	r.mu.Lock() // which also keeps many open pages from starting git many times
	defer r.mu.Unlock()
	if at := slices.IndexFunc(r.recent, func(m remembered) bool { return m.from == from && m.to == to && m.file == file }); at >= 0 {
		return r.recent[at].change, nil
	}
	c := Change{From: from, To: to}
	stats, cut, err := r.Repo.Stats(ctx, from, to, listBytes)
	c.Count, c.Uncounted = len(stats), cut
	for _, stat := range stats {
		c.Added, c.Removed = c.Added+stat.Added, c.Removed+stat.Removed
		if len(c.Files) < MaxFiles && (file == "" || file == stat.Path) {
			c.Files = append(c.Files, File{FileStat: stat})
		}
	}
	if err == nil {
		err = r.fill(ctx, &c, file != "")
	}
	if err == nil {
		r.recent = append(r.recent[max(0, len(r.recent)+1-kept):], remembered{from, to, file, c})
	}
	return c, err
}

// fill reads the files' lines until the page is full. Each has a share, so that a huge one does not hide the rest.
func (r *Reader) fill(ctx context.Context, c *Change, alone bool) error {
	mostBytes, mostLines := fileBytes, fileLines
	if alone {
		mostBytes, mostLines = aloneBytes, aloneLines
	}
	bytes, lines := 0, 0
	for i := range c.Files {
		f := &c.Files[i]
		if f.Skipped = i >= maxPatches || bytes > pageBytes || lines > pageLines; f.Skipped {
			continue
		}
		patch, cut, err := r.Repo.Patch(ctx, c.From, c.To, f.FileStat, mostBytes)
		if err != nil {
			return err
		}
		f.parse(patch, mostLines)
		f.Cut, bytes, lines = f.Cut || cut, bytes+len(patch), lines+len(f.Lines)
	}
	return nil
}
