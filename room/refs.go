package room

import (
	"strconv"

	"dispatchroom/internal/engine"
	"dispatchroom/room/rules"
)

// N returns the Ref of a post's number.
func N(seq int64) Ref { return Ref(strconv.FormatInt(seq, 10)) }

func resolveNeed(t *engine.Tx, ref Ref) (int64, error) {
	n, err := t.ResolveNeed(string(ref))
	if err != nil {
		return 0, err
	}
	return n.N, nil
}

// resolveNeeds returns the numbers of the needs that refs name.
func resolveNeeds(t *engine.Tx, refs []Ref) ([]int64, error) {
	if err := rules.CheckCount("after", len(refs)); err != nil {
		return nil, err
	}
	var numbers []int64
	for _, ref := range refs {
		n, err := resolveNeed(t, ref)
		if err != nil {
			return nil, err
		}
		numbers = append(numbers, n)
	}
	return numbers, nil
}

// paths returns files as the record keeps them.
func (c *Caller) paths(files []string) ([]string, error) {
	return c.session().Client().Origin.Paths(files)
}
