package kept

import (
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"
)

func FuzzForm(f *testing.F) {
	f.Add("## Notes\n\n\\## Design\r\n", "From beads:\n- a: 1\n\n")
	f.Add("a\r", "\r\n")
	f.Add("\r\n\r\n", `"12"`)
	f.Add("dependency on a (b)", "true")
	f.Fuzz(func(t *testing.T, a, b string) {
		if !utf8.ValidString(a) || !utf8.ValidString(b) {
			t.Skip()
		}
		for _, form := range []Form{
			{Design: a, Notes: b},
			{Description: b, Acceptance: a, Fields: []Field{{a, Quote(b)}}, Dependencies: []Dependency{{a, b, `{"a":` + Quote(a) + "}"}}},
		} {
			if got := Read(form.String()); !reflect.DeepEqual(got, form) {
				t.Fatalf("%q is read as %q, want %q", form.String(), got, form)
			}
		}
		edited := Read(a + b)
		for _, field := range edited.Fields {
			if !isJSON(field.JSON) {
				t.Fatalf("%q has a value that is no JSON: %q", a+b, field)
			}
		}
	})
}

func TestAnEditedDetailLosesNoWords(t *testing.T) {
	const detail = "First this.\n\n## Notes\nOld\n\nFrom beads:\n- issue_type: bug\n- estimated_minutes: 30\n\n- later: a thought\n\n## Notes\n\nNew"
	want := Form{Design: "First this.\n\n- later: a thought", Notes: "Old\n\nNew", Fields: []Field{{"issue_type", `"bug"`}, {"estimated_minutes", "30"}}}
	for _, text := range []string{detail, strings.ReplaceAll(detail, "\n", "\r\n")} {
		got := Read(text)
		if got.Design = strings.ReplaceAll(got.Design, "\r", ""); !reflect.DeepEqual(got, want) {
			t.Errorf("%q is read as %q", text, got)
		}
	}
}
