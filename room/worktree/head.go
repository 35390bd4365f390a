package worktree

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"
	"unicode"
	"unicode/utf8"

	"dispatchroom/internal/git"
)

const (
	// reftableStub is what HEAD names in a repository that keeps its refs in reftables.
	reftableStub = "refs/heads/.invalid"
	// maxSymrefs is how many symbolic refs git itself follows.
	maxSymrefs = 5
)

// Head returns the branch and commit that are checked out now. The branch is
// empty on a detached HEAD, the commit on a branch with no commit yet, and both
// outside git or when git's files cannot be read.
func (t *Tree) Head() (branch, commit string) {
	if t.gitDir == "" {
		return "", ""
	}
	value, err := readLine(filepath.Join(t.gitDir, "HEAD"))
	if err != nil {
		return "", ""
	}
	for range maxSymrefs {
		ref, symbolic := parseSymref(value)
		if ref == reftableStub {
			return t.reftable.read(t)
		}
		if !symbolic {
			break
		}
		branch = strings.TrimPrefix(ref, git.BranchPrefix)
		// Git packs a ref before it deletes the loose file, so this order never misses it.
		if value, err = readLine(filepath.Join(t.commonDir, ref)); err != nil {
			value = t.packed.lookup(filepath.Join(t.commonDir, "packed-refs"), ref)
		}
	}
	if !git.IsID(value) {
		return branch, ""
	}
	return branch, value
}

// parseSymref returns the ref that a line such as "ref: refs/heads/main" names,
// if that is printable and stays inside the repository.
func parseSymref(line string) (ref string, ok bool) {
	ref, ok = strings.CutPrefix(line, "ref:")
	ref = strings.TrimSpace(ref)
	if !ok || !strings.HasPrefix(ref, "refs/") || strings.Contains(ref, "..") ||
		!utf8.ValidString(ref) || strings.ContainsFunc(ref, unicode.IsControl) {
		return "", false
	}
	return ref, true
}

// packedRefs remembers the last ref that was looked up in the packed-refs file,
// which can be megabytes long.
type packedRefs struct {
	mu      sync.Mutex
	file    fs.FileInfo // the file that the answer came from; nil if not to be trusted
	ref, id string
}

// settled is the age at which a file's time tells it apart from any later
// version: the coarsest file systems count in steps of two seconds.
const settled = 2 * time.Second

func (p *packedRefs) lookup(path, ref string) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	info, err := os.Stat(path)
	if err != nil {
		return ""
	}
	if p.file != nil && p.ref == ref && os.SameFile(p.file, info) &&
		p.file.ModTime().Equal(info.ModTime()) && p.file.Size() == info.Size() {
		return p.id
	}
	f, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer func() { _ = f.Close() }()
	p.file, p.ref, p.id = nil, ref, findPackedRef(f, ref)
	if p.id != "" && now.Sub(info.ModTime()) > settled {
		p.file = info
	}
	return p.id
}

// findPackedRef scans lines of the form "<id> <ref>".
func findPackedRef(r io.Reader, ref string) string {
	suffix := []byte(" " + ref)
	for lines := bufio.NewScanner(r); lines.Scan(); {
		if id, ok := bytes.CutSuffix(lines.Bytes(), suffix); ok && git.IsID(string(id)) {
			return string(id)
		}
	}
	return ""
}

// reftableHead reads HEAD where refs are kept in git's binary reftable format.
// It asks git, but only when a ref has changed: every change lists a newly
// named table in tables.list.
type reftableHead struct {
	mu             sync.Mutex
	tables         string
	branch, commit string
}

func (r *reftableHead) read(t *Tree) (branch, commit string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	var tables string
	for _, dir := range []string{t.gitDir, t.commonDir} {
		list, err := os.ReadFile(filepath.Join(dir, "reftable", "tables.list"))
		if err != nil {
			return "", ""
		}
		tables += string(list) + "\n"
	}
	if tables != r.tables {
		ctx, cancel := context.WithTimeout(context.Background(), askLimit)
		defer cancel()
		branch, errBranch := t.Repo().Branch(ctx)
		commit, errCommit := t.Repo().Resolve(ctx, "HEAD")
		if errBranch != nil || errCommit != nil {
			return "", ""
		}
		r.tables, r.branch, r.commit = tables, branch, commit
	}
	return r.branch, r.commit
}
