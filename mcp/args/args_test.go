package args_test

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"unicode"

	"dispatchroom/mcp/args"
)

type Caller struct {
	As string `arg:"as" json:"as"`
}

type link struct {
	URL string `arg:"url,required" json:"url"`
}

type sample struct {
	Title    string   `arg:"title,required" help:"One \"line\"." json:"title"`
	Ruling   string   `arg:"ruling" enum:"back_to_work,stand_down" json:"ruling"`
	Priority *int     `arg:"priority" json:"priority"`
	Review   bool     `arg:"review" json:"review"`
	Files    []string `arg:"files" json:"files"`
	Links    []link   `arg:"links" json:"links"`
	Query    string   `arg:"query,literal" json:"query"`
	Tag      string   `arg:"tag,literal,single" json:"tag"`
	Tags     []string `arg:"tags,literal" json:"tags"`
	Caller
}

var spec = args.Of[sample]()

func TestSchema(t *testing.T) {
	want := `{"type":"object","properties":{"title":{"type":"string","description":"One \"line\"."},` +
		`"ruling":{"type":"string","enum":["back_to_work","stand_down"]},"priority":{"type":"integer"},"review":{"type":"boolean"},` +
		`"files":{"type":"array","items":{"type":"string"}},` +
		`"links":{"type":"array","items":{"type":"object","properties":{"url":{"type":"string"}},"required":["url"]}},` +
		`"query":{"type":"string"},"tag":{"type":"string"},"tags":{"type":"array","items":{"type":"string"}},` +
		`"as":{"type":"string"}},"required":["title"]}`
	if got := string(spec.Schema()); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

var forgiven = map[string]sample{
	`"query":"null"`:                          {Query: "null"},
	`"query":"null","tag":"null","as":null`:   {Query: "null", Tag: "null"},
	`"query":null,"tag":[null]`:               {},
	`"query":"null","priority":"null"`:        {},
	`"query":"null","tags":"null"`:            {},
	`"tags":["null",null],"files":["null"]`:   {Tags: []string{"null"}, Files: []string{}},
	`"tags":"null, undefined"`:                {Tags: []string{"null", "undefined"}},
	`"tag":["a"],"query":["a","null"]`:        {Tag: "a", Query: "a, null"},
	`"tag":"a","tag":"a","Tag":null`:          {Tag: "a"},
	`"priority":0`:                            {Priority: new(0)},
	`"priority":" 3 "`:                        {Priority: new(3)},
	`"priority":"p1"`:                         {Priority: new(1)},
	`"priority":2.0`:                          {Priority: new(2)},
	`"priority":"#12"`:                        {Priority: new(12)},
	`"priority":"","review":"null"`:           {},
	`"files":null,"links":"","as":" "`:        {},
	`"review":"True"`:                         {Review: true},
	`"review":"false"`:                        {},
	`"review":1`:                              {Review: true},
	`"as":12345678901234567890`:               {Caller: Caller{"12345678901234567890"}},
	`"as":1.10`:                               {Caller: Caller{"1.10"}},
	`"as":["a.go","b.go"]`:                    {Caller: Caller{"a.go, b.go"}},
	`"as":"[\"kept\"]"`:                       {Caller: Caller{`["kept"]`}},
	`"AS":"api","Ruling":"Back to-work"`:      {Ruling: "back_to_work", Caller: Caller{"api"}},
	`"ruling":"for the room to refuse"`:       {Ruling: "for the room to refuse"},
	`"files":[]`:                              {Files: []string{}},
	`"files":"[]"`:                            {Files: []string{}},
	`"files":["a,b",12,null,""]`:              {Files: []string{"a,b", "12"}},
	`"files":"[\"a\", 12]"`:                   {Files: []string{"a", "12"}},
	`"files":"a b, c\r\nd"`:                   {Files: []string{"a b", "c", "d"}},
	`"files":"['a', 'b']"`:                    {Files: []string{"a", "b"}},
	`"files":"[#1]"`:                          {Files: []string{"#1"}},
	`"files":"[slug]"`:                        {Files: []string{"[slug]"}},
	`"files":"[slug], [id]"`:                  {Files: []string{"[slug]", "[id]"}},
	`"files":12`:                              {Files: []string{"12"}},
	`"links":{"url":"u"}`:                     {Links: []link{{"u"}}},
	`"links":"[{\"url\":1},{\"URL\":\"v\"}]"`: {Links: []link{{"1"}, {"v"}}},
}

func TestDecodeAcceptsWhatHostsSend(t *testing.T) {
	for members, want := range forgiven {
		want.Title = " t\n"
		object := `{"title":" t\n",` + members + `}`
		asString, _ := json.Marshal(object)
		for _, raw := range [][]byte{[]byte(object), asString} {
			if got, err := spec.Decode(raw); err != nil || !reflect.DeepEqual(got, want) {
				t.Errorf("%s: got %+v, %v", raw, got, err)
			}
		}
	}
}

var refused = map[string]string{
	``:                                  "`title` is required. Call again with it. One",
	`null`:                              "`title` is required",
	`{"title":"null"}`:                  "`title` is required, and \"null\" leaves it out",
	`{"title":"t","tag":"a","tag":"b"}`: "`tag` is given twice",
	`{"title":"t","tag":["a","b"]}`:     "`tag` takes one value, not 2",
	`"{\"title\":\"t\"} more"`:          "expected an object",
	`{"title":[""]}`:                    "`title` is required",
	`{"title":[1]}`:                     "`title` must be a string",
	`[1]`:                               "expected an object with title, ruling",
	`{"titel":"t"}`:                     "unknown argument \"titel\". Did you mean `title`?",
	`{"title":"t","file":"a"}`:          "Did you mean `files`?",
	`{"title":"t","paths":"a"}`:         "Did you mean `files`?",
	`{"title":"t","task_priority":1}`:   "Did you mean `priority`?",
	`{"title":"t","zzz\u001b":1}`:       `unknown argument "zzz\x1b". The arguments are: title, ruling, priority, review, files, links, query, tag, tags, as`,
	`{"title":"t","Title":"u"}`:         "`title` is given twice",
	`{"title":{"a":1}}`:                 "`title` must be a string",
	`{"title":"t","priority":"high"}`:   "`priority` must be a whole number, not \"high\"",
	`{"title":"t","priority":1.5}`:      "whole number",
	`{"title":"t","priority":"NaN"}`:    "whole number",
	`{"title":"t","priority":1e99}`:     "whole number",
	`{"title":"t","review":"maybe"}`:    "true or false",
	`{"title":"t","files":[["a"]]}`:     "a list of strings",
	`{"title":"t","files":{"a":1}}`:     "a list of strings",
	`{"title":"t","links":[{"uri":1}]}`: "in `links`: unknown argument \"uri\". Did you mean `url`?",
}

func TestDecodeRefusesWithTheFix(t *testing.T) {
	for raw, want := range refused {
		if _, err := spec.Decode([]byte(raw)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", raw, err, want)
		}
	}
}

// FuzzDecode checks that a refusal is short and safe to show, and that what is
// accepted means the same when it is sent again in its clean form.
func FuzzDecode(f *testing.F) {
	for members := range forgiven {
		f.Add([]byte(`{"title":"t",` + members + `}`))
	}
	for raw := range refused {
		f.Add([]byte(raw))
	}
	f.Fuzz(func(t *testing.T, raw []byte) {
		first, err := spec.Decode(raw)
		if err != nil {
			if len(err.Error()) > 1000 || strings.ContainsFunc(err.Error(), unicode.IsControl) {
				t.Fatalf("%q", err)
			}
			return
		}
		clean, _ := json.Marshal(first)
		second, err := spec.Decode(clean)
		again, _ := json.Marshal(second)
		if err != nil || string(again) != string(clean) {
			t.Fatalf("%s became %s, then %s, %v", raw, clean, again, err)
		}
	})
}
