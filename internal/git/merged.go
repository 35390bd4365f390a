package git

import (
	"context"
	"maps"
	"slices"
)

// A State says whether one commit, the head, has the work of another.
type State int

// The states.
const (
	// Unknown is for what cannot be told: beyond the end of a shallow clone, more than
	// [MaxSearch] commits back, in a damaged repository, or for a squash before git 2.39.
	Unknown State = iota
	// Ancestor is a commit in head's history. A later revert does not undo that, as it does not for git.
	Ancestor
	// Squashed work came in as other commits, by a squash, a rebase or cherry-picks, and was not reverted whole.
	Squashed
	// Empty commits, taken together, change nothing that head has.
	Empty
	// Lacking work is not in head.
	Lacking
	// Missing is a commit that the repository does not have: it was never fetched, or has been pruned.
	Missing
)

// MaxSearch is how many of head's newest commits are searched for a squash.
const MaxSearch = 5000

// A Presence is what is known of one commit's work.
type Presence struct {
	State State
	// In is, for Squashed work, a commit of head's history that has all of it.
	In string
}

// Lacks reports whether the commit is known not to be merged. An empty one is not taken for squashed, though it would add nothing.
func (p Presence) Lacks() bool { return p.State == Empty || p.State == Lacking || p.State == Missing }

// Has returns whether head has the work of each commit. All are full names, and anything else is [Unknown].
// The number of git commands hardly grows with the number of commits, and nothing is written to the
// repository. With an error come the answers that were found before it.
//
// A commit's work is its difference from where it left head's history. If the commit is not an ancestor,
// Has looks among head's later commits that touch those paths for one to which the work adds nothing.
// So it finds a squash whose lines were edited again, but not one that was amended or had conflicts.
func (r Repo) Has(ctx context.Context, head string, commits ...string) (map[string]Presence, error) {
	return (&search{repo: r, tryHead: true}).run(ctx, head, commits)
}

// HasSince is [Repo.Has], but the In of each answer is the commit that brought the work. That may take longer.
func (r Repo) HasSince(ctx context.Context, head string, commits ...string) (map[string]Presence, error) {
	return (&search{repo: r}).run(ctx, head, commits)
}

type search struct {
	repo    Repo
	tryHead bool
	head    Node
	answers map[string]Presence
}

func (s *search) run(ctx context.Context, head string, commits []string) (map[string]Presence, error) {
	s.answers, s.head.ID = map[string]Presence{}, head
	var asked []string
	for _, commit := range slices.Compact(slices.Sorted(slices.Values(commits))) {
		switch {
		case !IsID(commit) || !IsID(head):
		case commit == head:
			s.answers[commit] = Presence{State: Ancestor}
		case len(commit) != len(head): // of a repository with another hash function
			s.answers[commit] = Presence{State: Missing}
		default:
			asked = append(asked, commit)
		}
	}
	if err := s.judge(ctx, asked); err != nil {
		return s.answers, err
	}
	return s.answers, s.judgeByDescendants(ctx, asked)
}

// judge answers for each commit by itself.
func (s *search) judge(ctx context.Context, commits []string) error {
	if len(commits) == 0 {
		return nil
	}
	nodes, err := s.repo.LookUp(ctx, append([]string{s.head.ID}, commits...))
	if err != nil {
		return err
	}
	head, ok := nodes[s.head.ID]
	if !ok {
		return &Error{Kind: Failed, Command: "rev-list", Detail: "the commit " + s.head.ID + " cannot be read"}
	}
	s.head = head
	delete(nodes, head.ID)
	bases, err := s.repo.mergeBases(ctx, head.ID, slices.Collect(maps.Keys(nodes)))
	if err != nil {
		return err
	}
	var works []*work
	unrelated := map[string]State{}
	for _, commit := range commits {
		switch {
		case bases[commit] == commit:
			s.answers[commit] = Presence{State: Ancestor}
		case bases[commit] != "":
			works = append(works, &work{tip: nodes[commit], base: Node{ID: bases[commit]}})
		case nodes[commit].ID != "":
			unrelated[commit] = Lacking
		default:
			unrelated[commit] = Missing
		}
	}
	if err := s.judgeUnrelated(ctx, unrelated); err != nil {
		return err
	}
	return s.findSquashes(ctx, works)
}

// judgeUnrelated takes the given answers, unless the history that would link the commits to head may be cut off.
func (s *search) judgeUnrelated(ctx context.Context, states map[string]State) error {
	if len(states) == 0 {
		return nil
	}
	shallow, err := s.repo.Command("rev-parse", "--is-shallow-repository").Line(ctx)
	if shallow != "false" {
		return err
	}
	for commit, state := range states {
		s.answers[commit] = Presence{State: state}
	}
	return nil
}

// judgeByDescendants finds work that was built on before it was squashed, and so never came in as
// it was. It looks at the other commits that were asked about, and at the tips of local branches.
func (s *search) judgeByDescendants(ctx context.Context, asked []string) error {
	const perCommand = 200
	lacking := slices.DeleteFunc(slices.Clone(asked), func(commit string) bool { return s.answers[commit].State != Lacking })
	if len(lacking) == 0 {
		return nil
	}
	var tips []string
	for chunk := range slices.Chunk(lacking, perCommand) {
		args := []string{"for-each-ref", "--format=%(objectname)"}
		for _, commit := range chunk {
			args = append(args, "--contains="+commit)
		}
		found, err := s.repo.Command(append(args, BranchPrefix)...).Lines(ctx)
		if err != nil {
			return err
		}
		tips = append(tips, found...)
	}
	slices.Sort(tips)
	tips = slices.DeleteFunc(slices.Compact(tips), func(tip string) bool { return s.answers[tip].State != Unknown })
	defer func() {
		for _, tip := range tips {
			delete(s.answers, tip)
		}
	}()
	if err := s.judge(ctx, tips); err != nil {
		return err
	}

	squashed := slices.DeleteFunc(slices.Concat(asked, tips), func(commit string) bool { return s.answers[commit].State != Squashed })
	if len(squashed) == 0 {
		return nil
	}
	nodes, err := s.repo.Since(ctx, s.head.ID, squashed...)
	if err != nil {
		return err
	}
	inherited := map[string]Presence{}
	for _, node := range slices.Backward(nodes) { // children first
		presence := inherited[node.ID]
		switch s.answers[node.ID].State {
		case Squashed:
			presence = s.answers[node.ID]
		case Lacking:
			s.answers[node.ID] = presence
		}
		for _, parent := range node.Parents {
			inherited[parent] = presence
		}
	}
	return nil
}
