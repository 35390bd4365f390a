package engine

import (
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

func parseRef(ref string) (seq int64, id string, err error) {
	seq, id, ok := record.ParseRef(ref)
	if !ok {
		return 0, "", rules.Refuse(rules.Invalid, "%.60q names no post.", ref).Then("Give its number, like 12 or #12, or its id.")
	}
	return seq, id, nil
}

// ResolveNeed returns the need that ref names.
func (t *Tx) ResolveNeed(ref string) (*rules.Need, error) {
	seq, id, err := parseRef(ref)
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

// ResolvePost returns the seq and id of the post that ref names.
func (t *Tx) ResolvePost(ref string) (seq int64, id string, err error) {
	if seq, id, err = parseRef(ref); err != nil {
		return 0, "", err
	}
	if fact := t.Fact(seq); fact != nil && (id == "" || id == fact.ID) {
		return seq, fact.ID, nil
	}
	return 0, "", rules.Refuse(rules.NotFound, "There is no post %.60q; the newest is #%d.", ref, t.Seq).Then("Check the number.")
}

// ResolveCursor is ResolvePost that also takes 0, the start.
func (t *Tx) ResolveCursor(ref string) (int64, error) {
	if seq, id, err := parseRef(ref); err != nil || id == "" && seq <= t.Seq {
		return seq, err
	}
	seq, _, err := t.ResolvePost(ref)
	return seq, err
}
