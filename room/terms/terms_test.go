package terms

import (
	"slices"
	"testing"

	"github.com/go-json-experiment/json"
)

var cases = []struct {
	text, query string
	want        bool
}{
	{"Add a rate limiter", "LIMIT rate", true},
	{"Add a rate limiter", "rate-limit", true},
	{"Add a rate limiter", "limiter-rate", false},
	{"Add a rate limiter", "rate missing", false},
	{"Add a rate limiter", "imiter", false},
	{"Fix the login", "log", false},
	{"Fix the log", "log", true},
	{"authentication", "authent", true},
	{"authentication", "authenx", false},
	{"see db/schema.sql", "schema.sql", true},
	{"Café in der Straße", "cafe STRASSE", true},
	{"ΟΔΟΣ", "οδος", true},
	{"ログイン画面を修正する", "画面", true},
	{"ログイン画面を修正する", "面画", false},
	{"this or that", `"this" OR (that*`, true},
	{"this", "this OR that", false},
	{"this", "NOT that", false},
	{"anything", `* " -`, false},
}

func TestMatches(t *testing.T) {
	for _, c := range cases {
		if got := Parse(c.query).Matches(Fold([]byte(" "), c.text)); got != c.want {
			t.Errorf("%q in %q: got %v", c.query, c.text, got)
		}
	}
}

// FuzzQuery holds the two short cuts, the index and RulesOut, to losing no match.
func FuzzQuery(f *testing.F) {
	for _, c := range cases {
		f.Add(c.text, c.query)
	}
	f.Fuzz(func(t *testing.T, text, query string) {
		for _, q := range []Query{Parse(query), Parse(text)} {
			folded := Fold([]byte(" "), text)
			if !q.Matches(folded) {
				continue
			}
			indexed := AppendKeys(nil, folded)
			for _, key := range q.Keys() {
				if !slices.Contains(indexed, key) {
					t.Fatalf("the index would not find %q in %q", query, text)
				}
			}
			if doc, err := json.Marshal(text); err == nil && q.RulesOut(doc) {
				t.Fatalf("%q was ruled out in %q", query, text)
			}
		}
	})
}
