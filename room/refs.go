package room

import (
	"slices"
	"strconv"
	"strings"

	"dispatchroom/room/record"
	"dispatchroom/room/rules"
	"dispatchroom/room/worktree"
)

// N returns the Ref of a post's number.
func N(seq int64) Ref { return Ref(strconv.FormatInt(seq, 10)) }

func (ref Ref) parse() (seq int64, id string, err error) {
	seq, id, ok := record.ParseRef(string(ref))
	if !ok {
		return 0, "", rules.Refuse(rules.Invalid, "%.60q names no post.", string(ref)).Then("Give its number, like 12 or #12, or its id.")
	}
	return seq, id, nil
}

// resolveNeed returns the need that ref names.
func (t *tx) resolveNeed(ref Ref) (*Need, error) {
	seq, id, err := ref.parse()
	if err != nil {
		return nil, err
	}
	if n := t.Need(seq); n != nil && (id == "" || id == n.ID) {
		return n, nil
	}
	fact := t.Fact(seq)
	if id != "" && (fact == nil || fact.ID != id) {
		return nil, rules.Refuse(rules.NotFound, "There is no need with the id %s.", id).Then("Call ledger to list the needs.").OrRun("ledger")
	}
	return nil, rules.RefuseNoNeed(seq, fact)
}

// resolveNeeds returns the numbers of the needs that refs name.
func (t *tx) resolveNeeds(refs []Ref) ([]int64, error) {
	if err := rules.CheckCount("after", len(refs)); err != nil {
		return nil, err
	}
	var numbers []int64
	for _, ref := range refs {
		n, err := t.resolveNeed(ref)
		if err != nil {
			return nil, err
		}
		numbers = append(numbers, n.N)
	}
	return numbers, nil
}

// resolvePost returns the seq and id of the post that ref names.
func (t *tx) resolvePost(ref Ref) (seq int64, id string, err error) {
	if seq, id, err = ref.parse(); err != nil {
		return 0, "", err
	}
	if fact := t.Fact(seq); fact != nil && (id == "" || id == fact.ID) {
		return seq, fact.ID, nil
	}
	return 0, "", rules.Refuse(rules.NotFound, "There is no post %.60q; the newest is #%d.", string(ref), t.seq).Then("Check the number.")
}

// resolveCursor is resolvePost that also takes 0, the start.
func (t *tx) resolveCursor(ref Ref) (int64, error) {
	if seq, id, err := ref.parse(); err != nil || id == "" && seq <= t.seq {
		return seq, err
	}
	seq, _, err := t.resolvePost(ref)
	return seq, err
}

// token returns a word from a fixed set as it is compared.
func token(s string) string { return strings.ToLower(strings.TrimSpace(s)) }

// snake is token for the words that are written with underscores.
func snake(s string) string { return strings.NewReplacer("-", "_", " ", "_").Replace(token(s)) }

// custody is token for a custody, one of which is written in many ways.
func custody(s string) string {
	if strings.ReplaceAll(snake(s), "_", "") == "checkedin" {
		return rules.CustodyCheckedIn
	}
	return token(s)
}

// tidy maps a list, and drops what is empty or repeated.
func tidy(list []string, clean func(string) string) []string {
	if len(list) > rules.MaxList {
		return list // for the rules to refuse
	}
	var all []string
	for _, item := range list {
		if item = clean(item); item != "" && !slices.Contains(all, item) {
			all = append(all, item)
		}
	}
	return all
}

// paths returns files as the record keeps them. Only a command is typed in a
// folder, and a caller on another machine has looked at its own files.
func (c *Caller) paths(files []string) ([]string, error) {
	origin := c.room.place.Origin
	switch {
	case c.guest != nil:
		origin = worktree.Origin{}
	case c.via != record.ViaCLI:
		origin.Dir = ""
	}
	return origin.Paths(files)
}
