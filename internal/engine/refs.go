package engine

import (
	"fmt"
	"strings"

	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

func parseRef(ref string) (seq int64, id string, err error) {
	seq, id, ok := record.ParseRef(ref)
	if !ok {
		return 0, "", rules.Refuse(rules.Invalid, "%.60q names no post.", ref).Then("Give its number, like 12 or #12, its id, or a need's item or plan/key.")
	}
	return seq, id, nil
}

// ItemPrefix marks a reference as an item, which a number would otherwise never be.
const ItemPrefix = "item:"

// ResolveName returns the need that has a reference as its item or as its key in a plan, or nil. A number is always the room's own.
func (t *Tx) ResolveName(ref string) (*rules.Need, error) {
	const candidates = 6
	ref = strings.TrimSpace(ref)
	if seq, id, ok := record.ParseRef(ref); ok && (id == "" || t.Fact(seq) != nil && t.Fact(seq).ID == id) {
		return nil, nil
	}
	found := t.Named(ref, rules.Name(ref), candidates)
	if item, marked := strings.CutPrefix(strings.ToLower(ref), ItemPrefix); marked && len(found) == 0 {
		found = t.Named(strings.TrimSpace(item), "", candidates)
	}
	if bare, marked := strings.CutPrefix(ref, "#"); marked && len(found) == 0 {
		return t.ResolveName(bare)
	}
	needs := t.Needs(found)
	switch len(needs) {
	case 0:
		return nil, nil
	case 1:
		return needs[0], nil
	}
	described := make([]string, len(needs))
	for i, n := range needs {
		described[i] = fmt.Sprintf("#%d (%s) %q", n.N, n.State, record.Line(n.Title, 40))
	}
	return nil, rules.Refuse(rules.Invalid, "%.60q names several needs: %s.", ref, strings.Join(described, ", ")).Then("Give the number of the one you mean.")
}

// ResolveNeed returns the need that ref names: by its number, id, item, or plan and key.
func (t *Tx) ResolveNeed(ref string) (*rules.Need, error) {
	if n, err := t.ResolveName(ref); n != nil || err != nil {
		return n, err
	}
	seq, id, err := parseRef(ref)
	if err != nil {
		return nil, rules.Refuse(rules.NotFound, "No need is called %.60q.", ref).Then("Give its number, like 12 or #12, its item, or its plan/key.")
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

// ResolvePost returns the seq and id of the post that ref names.
func (t *Tx) ResolvePost(ref string) (seq int64, id string, err error) {
	n, err := t.ResolveName(ref)
	if n != nil {
		return n.N, n.ID, nil
	}
	if err == nil {
		seq, id, err = parseRef(ref)
	}
	if err != nil {
		return 0, "", err
	}
	if fact := t.Fact(seq); fact != nil && (id == "" || id == fact.ID) {
		return seq, fact.ID, nil
	}
	return 0, "", rules.Refuse(rules.NotFound, "There is no post %.60q; the newest is #%d.", ref, t.Seq).Then("Check the number.")
}

// ResolveCursor is ResolvePost that also takes 0, the start.
func (t *Tx) ResolveCursor(ref string) (int64, error) {
	if seq, id, err := parseRef(ref); err == nil && id == "" && seq <= t.Seq {
		return seq, nil
	}
	seq, _, err := t.ResolvePost(ref)
	return seq, err
}
