//go:build unix

package land

import (
	"errors"
	"testing"

	"dispatchroom/internal/testbin"
)

func TestWhy(t *testing.T) {
	testbin.Slow(t)
	t.Parallel()
	s := newScene(t)
	start := s.tip()
	s.workOn(2, s.work(1, "shared", "one\nfirst\n"), "shared", "one\nfirst\nsecond\n")
	s.drain("1 merged, 2 merged")

	twoCommits := func(n int64, file string) string {
		s.room.stamp(n, s.tip(), true)
		commit := s.commit(s.commit(s.tip(), file, "early\n"), file+"2", "late\n")
		s.room.done(n, commit)
		return commit
	}
	s.main.Git("merge", "-q", "--ff-only", twoCommits(3, "forward"))
	squashed, picked := twoCommits(4, "squashed"), twoCommits(5, "picked")
	stacked := s.workOn(7, s.work(6, "lower", "x\n"), "upper", "x\n")
	s.main.Commit("mine", "x\n")
	s.main.Git("merge", "-q", "--squash", squashed)
	s.main.Commit()
	s.main.Git("cherry-pick", picked+"^", picked)
	s.main.Git("merge", "-q", stacked)
	s.drain("3 found, 4 found, 5 found, 6 found, 7 found")

	needs := func(commit string) (numbers []int64) {
		for _, landing := range must(Why(t.Context(), s.repo(), s.room.Landings, commit))[commit] {
			numbers = append(numbers, landing.Need)
		}
		return numbers
	}
	lines := func() {
		t.Helper()
		for _, c := range []struct {
			path string
			line int
			want string
		}{
			{"shared", 1, "[]"}, {"shared", 2, "[1]"}, {"shared", 3, "[2]"}, {"forward", 1, "[3]"}, {"forward2", 1, "[3]"}, {"squashed", 1, "[4]"},
			{"picked", 1, "[5]"}, {"picked2", 1, "[5]"}, {"lower", 1, "[6]"}, {"upper", 1, "[7]"}, {"mine", 1, "[]"},
		} {
			s.equal(c.path, needs(must(Blame(t.Context(), s.repo(), c.path, c.line))), c.want)
		}
	}
	lines()
	s.equal("a merge", needs(s.room.Landings[1].Merged), "[2]")
	changes := must(Changes(t.Context(), s.repo(), "shared", 10))
	s.equal("a file", [][]int64{needs(changes[0]), needs(changes[1]), needs(changes[2])}, "[[2] [1] []]")

	s.main.Git("rebase", "-q", "--onto", s.commit(start, "below", "x\n"), start)
	lines()

	s.main.Write("shared", "new\none\nfirst\nsecond\n")
	s.equal("a line that an edit has moved", needs(must(Blame(t.Context(), s.repo(), "shared", 3))), "[1]")
	if _, err := Blame(t.Context(), s.repo(), "shared", 1); !errors.Is(err, ErrUncommitted) {
		t.Errorf("an uncommitted line: %v", err)
	}
	if _, err := Blame(t.Context(), s.repo(), "shared", 99); err == nil {
		t.Error("a line past the end has a commit")
	}
}
