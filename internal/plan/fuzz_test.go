package plan

import (
	"errors"
	"testing"

	"dispatchroom/room/rules"
)

// FuzzParse holds Parse to its two outcomes: a refusal, or items that each follow their parent and prerequisites.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		"name: tally\nneeds:\n  - {key: csv, title: CSV, after: [store], needs: [{key: out, title: Export, review: true}]}\n  - key: store\n    title: Store\n    files: [src/store.js]\n",
		`[{"key":"a","title":"A","after":["b",12],"priority":"1"},{"key":"b","title":"B","defer":"someday"}]`,
		"- {key: a, title: A, after: [b]}\n- {key: b, title: B, parent: a}",
		"needs: &all [{key: a, title: A, needs: *all}]",
		"",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, source string) {
		p, err := Parse(source, "fuzz")
		if err != nil {
			if refusal, ok := errors.AsType[*rules.Error](err); !ok || refusal.Cause == "" || refusal.Next == "" {
				t.Fatalf("a refusal without a cause and a next step: %v", err)
			}
			return
		}
		placed, keys := map[*Item]bool{nil: true}, map[string]bool{}
		for _, it := range p.Items {
			if keys[it.Key] || it.Line < 1 || it.Parent != nil && !placed[it.Parent.Item] {
				t.Fatalf("%+v is there twice, has no line, or comes before its parent", it)
			}
			for _, link := range it.After {
				if !placed[link.Item] {
					t.Fatalf("%s comes before %s", it.Key, link.Name)
				}
			}
			placed[it], keys[it.Key] = true, true
		}
		p.Shape()
	})
}
