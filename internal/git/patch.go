package git

import (
	"context"
	"errors"
	"os/exec"
	"slices"
	"strconv"
	"strings"
)

// A FileStat is one file of the difference between two commits.
type FileStat struct {
	Path           string
	From           string // its earlier path, if it was renamed
	Added, Removed int    // lines
	Binary         bool   // or too large for git to compare
}

// compare starts a diff for people to read. It runs no program that the repository's settings or attributes name.
func (r Repo) compare(from, to string, options ...string) *Command {
	args := slices.Concat([]string{"diff-tree", "-r", "-M", "--no-ext-diff", "--no-textconv", "--no-color", "--ignore-submodules=none"}, options)
	return r.Command(args...).Config("core.bigFileThreshold=16m", "diff.suppressBlankEmpty=false").Env(offline...).Env("GIT_NO_REPLACE_OBJECTS=1").Names(from, to)
}

// Stats lists the files that differ between two commits or trees, as far as git can name them in so many bytes.
func (r Repo) Stats(ctx context.Context, from, to string, limit int) (all []FileStat, cut bool, err error) {
	out, cut, err := r.compare(from, to, "-z", "--numstat").Paths(wholeTree...).head(ctx, limit)
	records := split(out[:strings.LastIndexByte(out, 0)+1], "\x00")
	for len(records) > 0 { // "ADDED REMOVED PATH" with tabs; for a rename the path is empty, and two follow
		added, rest, _ := strings.Cut(records[0], "\t")
		removed, path, _ := strings.Cut(rest, "\t")
		stat := FileStat{Path: path, Binary: added == "-"}
		stat.Added, _ = strconv.Atoi(added) // a binary file has a hyphen for each
		stat.Removed, _ = strconv.Atoi(removed)
		if records = records[1:]; path == "" {
			if len(records) < 2 {
				break
			}
			stat.From, stat.Path, records = records[0], records[1], records[2:]
		}
		all = append(all, stat)
	}
	return all, cut, err
}

// Patch returns up to so many bytes of one file's unified diff.
func (r Repo) Patch(ctx context.Context, from, to string, file FileStat, limit int) (patch string, cut bool, err error) {
	command := r.compare(from, to, "-p").Paths(file.Path)
	if file.From != "" {
		command.Paths(file.From)
	}
	return command.head(ctx, limit)
}

// head returns the start of a command's output, and ends the command if there is more.
func (c *Command) head(ctx context.Context, limit int) (out string, cut bool, err error) {
	w := &headWriter{limit: limit}
	err = c.run(ctx, func(cmd *exec.Cmd) error {
		cmd.Stdout = w
		if err := cmd.Run(); !w.cut {
			return err
		}
		return nil
	})
	return string(w.kept), w.cut, err
}

type headWriter struct {
	kept  []byte
	limit int
	cut   bool
}

func (w *headWriter) Write(p []byte) (int, error) {
	n := min(len(p), w.limit-len(w.kept))
	if w.kept, w.cut = append(w.kept, p[:n]...), n < len(p); w.cut {
		return n, errors.New("enough")
	}
	return n, nil
}
