// Package spelling gives what a caller typed the one spelling that the rules compare.
package spelling

import (
	"slices"
	"strings"

	"dispatchroom/room/rules"
)

// Word returns a word from a fixed set as it is compared.
func Word(s string) string { return strings.ToLower(strings.TrimSpace(s)) }

// Snake is [Word] for the words that are written with underscores.
func Snake(s string) string { return strings.NewReplacer("-", "_", " ", "_").Replace(Word(s)) }

// Custody is [Word] for a custody, one of which is written in many ways.
func Custody(s string) string {
	if strings.ReplaceAll(Snake(s), "_", "") == "checkedin" {
		return rules.CustodyCheckedIn
	}
	return Word(s)
}

// List maps a list, and drops what is empty or repeated.
func List(list []string, clean func(string) string) []string {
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
