package released_test

import (
	"fmt"
	"reflect"
	"slices"
	"testing"
)

// These types pick, from the JSON that a released version printed and from today's, what must stay the same.

type need struct {
	N                        int64
	ID, Title, State, Author string
	Holder, Item, For, To    string
	Priority                 int
	Review                   bool
	After                    []int64
	Files, Tags              []string
	Created, Branch, Commit  string
}

type seat struct {
	Handle, Key, Steward, Parent string
	Custody, Ends, Ended         string
	Doing, At                    string
	Roles                        []string
	Holds                        []int64
	Chair, Paused                bool
	Dials                        struct{ Autonomy, Cadence string }
}

type post struct {
	Seq  int64
	Seat string
	Said struct{ Title, Text, Shipped string }
}

type waiting struct {
	Pauses, Blockers, Reviews []struct{ Post post }
	Questions                 []post
	Stuck                     []struct{ N int64 }
	Drafts                    []struct{ Entry post }
	Returns                   []struct{ ID, Handle string }
}

type ledger struct {
	Needs   []need
	Seats   []seat
	Waiting waiting
	Tally   struct{ Open, Ready, Stuck, Claimed, Blocked, Paused, Done, Closed int }
}

func (s *site) ledger() ledger {
	s.t.Helper()
	return decode[ledger](s.t, s.run("ledger", "--all", "--json"))
}

func (s *site) releasedLedger() ledger {
	s.t.Helper()
	return decode[ledger](s.t, s.Read("ledger.json"))
}

func (s *site) need(name string) need {
	s.t.Helper()
	needs := s.ledger().Needs
	return needs[slices.IndexFunc(needs, func(n need) bool { return n.N == s.Needs[name] })]
}

func (s *site) ref(name string) string { return fmt.Sprint("#", s.Needs[name]) }

// sameItems compares two lists in any order. An empty list within an item equals an absent one.
func sameItems[T any](t *testing.T, what string, got, want []T) {
	t.Helper()
	gotLines, wantLines := lines(got), lines(want)
	for _, line := range wantLines {
		if !slices.Contains(gotLines, line) {
			t.Errorf("%s lost %s", what, line)
		}
	}
	for _, line := range gotLines {
		if !slices.Contains(wantLines, line) {
			t.Errorf("%s gained %s", what, line)
		}
	}
}

func lines[T any](items []T) (all []string) {
	for _, item := range items {
		all = append(all, fmt.Sprintf("%+v", item))
	}
	return all
}

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

func sameWaiting(t *testing.T, got, want waiting) {
	t.Helper()
	sameItems(t, "the pauses", got.Pauses, want.Pauses)
	sameItems(t, "the questions", got.Questions, want.Questions)
	sameItems(t, "the blockers", got.Blockers, want.Blockers)
	sameItems(t, "the reviews", got.Reviews, want.Reviews)
	sameItems(t, "the stuck needs", got.Stuck, want.Stuck)
	sameItems(t, "the drafts", got.Drafts, want.Drafts)
	sameItems(t, "the returns", got.Returns, want.Returns)
}
