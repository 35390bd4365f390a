// Package secret keeps credentials out of what a child has printed, before that is posted or shown.
package secret

import (
	"cmp"
	"os"
	"regexp"
	"slices"
	"strings"
)

// shortest is the length below which a value is more likely a switch than a secret.
const shortest = 8

var (
	secretName  = regexp.MustCompile(`(?i)(KEY|TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|CREDENTIALS?)(_|$)`)
	urlPassword = regexp.MustCompile(`(://[^/\s:@]*:)[^/\s@]+@`)
)

// Hide replaces the values of this process's variables that are named like credentials by those names, and
// drops the passwords of URLs. It cannot know a secret that a child has read from a file.
func Hide(text string) string {
	var found [][2]string
	for _, variable := range os.Environ() {
		if name, value, _ := strings.Cut(variable, "="); len(value) >= shortest && strings.Contains(text, value) && secretName.MatchString(name) {
			found = append(found, [2]string{value, "[$" + name + "]"})
		}
	}
	slices.SortFunc(found, func(a, b [2]string) int { return cmp.Compare(len(b[0]), len(a[0])) }) // one may contain another
	for _, pair := range found {
		text = strings.ReplaceAll(text, pair[0], pair[1])
	}
	return urlPassword.ReplaceAllString(text, "${1}…@")
}
