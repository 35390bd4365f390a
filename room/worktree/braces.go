package worktree

import (
	"regexp"
	"slices"
	"strings"
)

var (
	characterClass = regexp.MustCompile(`\[.+\]`)
	sequence       = regexp.MustCompile(`\{\w+\.\.\w+\}`)
	// innermostChoice is a pair of braces that holds a comma and no other braces.
	innermostChoice = regexp.MustCompile(`\{[^{}]*,[^{}]*\}`)
)

// rejoin mends the items that a list's commas have cut inside braces or brackets.
func rejoin(items []string) []string {
	var whole []string
	for i := 0; i < len(items); i++ {
		end, open := i, unclosed(items[i])
		for open > 0 && end+1 < len(items) {
			end++
			open += unclosed(items[end])
		}
		if open > 0 { // never closed, so part of a name
			end = i
		}
		whole = append(whole, strings.Join(items[i:end+1], ","))
		i = end
	}
	return whole
}

func unclosed(item string) int {
	return strings.Count(item, "{") - strings.Count(item, "}") + strings.Count(item, "[") - strings.Count(item, "]")
}

// expandBraces spells out choices such as src/{api,web}, and stops once it has so many.
func expandBraces(item string, most int) []string {
	items := []string{item}
	for i := 0; i < len(items) && len(items) < most; {
		at := innermostChoice.FindStringIndex(items[i])
		if at == nil {
			i++
			continue
		}
		var spelled []string
		for choice := range strings.SplitSeq(items[i][at[0]+1:at[1]-1], ",") {
			next := items[i][:at[0]] + strings.TrimSpace(choice) + items[i][at[1]:]
			if !slices.Contains(items, next) && !slices.Contains(spelled, next) {
				spelled = append(spelled, next)
			}
		}
		items = slices.Replace(items, i, i+1, spelled...)
	}
	return items
}
