package git

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// A trial applies the change between two trees to a third, by a three-way merge.
type trial struct{ from, to, onto string }

type outcome int

const (
	unchanged outcome = iota // the third tree has the change already
	changed
	conflicted
)

// A sandbox is a temporary repository that borrows another's objects. Trials run
// there, so they write nothing into the real one and meet none of its merge
// drivers: under merge=ours, any change would seem to be there already.
type sandbox struct{ dir string }

func (r Repo) newSandbox(ctx context.Context, head string) (*sandbox, error) {
	objects, err := r.path(ctx, "--git-path", "objects")
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "dispatch-git-")
	if err != nil {
		return nil, err
	}
	s := &sandbox{dir}
	format := "sha1"
	if len(head) == 64 {
		format = "sha256"
	}
	err = s.command("init", "--quiet", "--bare", "--template=", "--object-format="+format).Run(ctx)
	if err == nil {
		err = os.WriteFile(filepath.Join(dir, "objects", "info", "alternates"), []byte(filepath.ToSlash(objects)+"\n"), 0o600)
	}
	if err != nil {
		s.remove()
		return nil, err
	}
	return s, nil
}

func (s *sandbox) remove() { _ = os.RemoveAll(s.dir) }

func (s *sandbox) command(args ...string) *Command {
	return Repo{Dir: s.dir}.Command(args...).Config("core.fsync=none", "core.attributesFile="+os.DevNull).
		Env("GIT_DIR="+s.dir, "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1", "GIT_ATTR_NOSYSTEM=1")
}

// try runs any number of trials in two commands. It needs git 2.39.
func (s *sandbox) try(ctx context.Context, trials []trial) (map[trial]outcome, error) {
	outcomes := map[trial]outcome{}
	if len(trials) == 0 {
		return outcomes, nil
	}
	// That git takes no merge base as an argument, so each trial gets a history of three commits.
	var script strings.Builder
	commit := func(mark int, tree, parent string) {
		fmt.Fprintf(&script, "reset refs/trial\ncommit refs/trial\nmark :%d\ncommitter t <t> 0 +0000\ndata 0\n%sM 040000 %s \"\"\n\n", mark, parent, tree)
	}
	for _, t := range trials {
		commit(1, t.from, "")
		commit(2, t.onto, "from :1\n")
		commit(3, t.to, "from :1\n")
		script.WriteString("get-mark :2\nget-mark :3\n")
	}
	sides, err := s.command("fast-import", "--quiet", "--force").Config("fastimport.unpackLimit=0").Input(script.String()).Lines(ctx)
	if err != nil {
		return nil, err
	}
	var merges []string
	for i := 0; i+1 < len(sides); i += 2 {
		merges = append(merges, sides[i]+" "+sides[i+1])
	}
	out, err := s.command("merge-tree", "--stdin", "--name-only", "--no-messages").Input(lines(merges)).Output(ctx)
	if err != nil {
		return nil, err
	}
	// Each result is 1 if clean, the tree, any conflicted paths, and an empty record.
	results := split(out, "\x00\x00")
	if len(results) != len(trials) {
		return nil, &Error{Kind: Failed, Command: "merge-tree", Detail: "some merges have no result"}
	}
	for i, t := range trials {
		switch {
		case results[i] == "1\x00"+t.onto:
			outcomes[t] = unchanged
		case strings.HasPrefix(results[i], "1"):
			outcomes[t] = changed
		default:
			outcomes[t] = conflicted
		}
	}
	return outcomes, nil
}
