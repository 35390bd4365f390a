package room

import (
	"slices"
	"strconv"
	"strings"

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

// paths returns files as the record keeps them.
func (c *Caller) paths(files []string) ([]string, error) {
	return c.session().Client().Origin.Paths(files)
}
