package importer

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"dispatchroom/internal/roomtest"
	"dispatchroom/internal/testbin"
	"dispatchroom/room"
	"dispatchroom/room/rules"
)

type object = map[string]any

// imitation returns text that looks like what an import keeps in a detail.
func imitation(rng *rand.Rand) string {
	pieces := []string{"\n", "\n", "\n\n", "\r\n", "\r", " ", `\`, "## Notes", "## Design", "## Description", "## Acceptance Criteria", "From beads:",
		"\nFrom beads:\n- issue_type: bug", "\n\n## Notes\n\n", "- dependency on a-1 (blocks)", ": ", `"`, "12", "true", `{"a":1}`, "語", "@", "\x1b"}
	text := make([]string, 1+rng.IntN(8))
	for i := range text {
		text[i] = pieces[rng.IntN(len(pieces))]
	}
	return strings.Join(slices.Insert(text, rng.IntN(len(text)+1), "7"), "")
}

func issuesAtRandom(rng *rand.Rand) string {
	const count = 40
	pick := func(all ...any) any { return all[rng.IntN(len(all))] }
	at := func() string {
		return time.UnixMilli(1_770_000_000_000 + rng.Int64N(1e9)).UTC().Format(time.RFC3339Nano)
	}
	text := func() string {
		long := map[int]int{0: rules.MaxText, 1: rules.MaxText, 2: rules.MaxText, 3: 2 * rules.MaxDetail}[rng.IntN(150)]
		return imitation(rng) + strings.Repeat("語", long/3) + imitation(rng)
	}
	var lines bytes.Buffer
	for i := range count {
		id := fmt.Sprint("a-", i)
		var dependencies, comments []object
		for k := range 1 + rng.IntN(3) {
			dependencies = append(dependencies, object{"issue_id": id, "depends_on_id": fmt.Sprint("a-", rng.IntN(count+2)), "created_at": at(), "created_by": imitation(rng),
				"type": pick("blocks", "parent-child", "parent-child", "waits-for", "conditional-blocks", "related", imitation(rng))})
			comments = append(comments, object{"id": pick(k+1, fmt.Sprint(k)), "issue_id": id, "author": imitation(rng), "text": text(), "created_at": at()})
		}
		is := object{
			"description": text(), "design": text(), "acceptance_criteria": text(), "notes": pick(text(), " "), "close_reason": text(),
			"assignee": imitation(rng), "created_by": imitation(rng), "owner": imitation(rng), "external_ref": imitation(rng), imitation(rng): imitation(rng),
			"labels": []any{pick("parked", "web"), imitation(rng)}, "estimated_minutes": rng.IntN(90), "pinned": rng.IntN(4) == 0, "started_at": at(),
			"defer_until": pick(at(), "2999-01-01T00:00:00Z"), "metadata": object{"a": []any{1.5, nil, imitation(rng)}}, "comments": comments,
		}
		for _, name := range slices.Sorted(maps.Keys(is)) {
			if rng.IntN(3) > 0 {
				delete(is, name)
			}
		}
		maps.Copy(is, object{
			"id": id, "title": pick("Plain", imitation(rng), strings.Repeat("é", 400), strings.Repeat("é", 600)), "priority": rng.IntN(5), "created_at": at(), "updated_at": at(),
			"status":     pick("open", "open", "closed", "closed", "in_progress", "hooked", "blocked", "deferred", "pinned", "review", "wontfix", "done", "odd"),
			"issue_type": pick("task", "bug", "epic", "molecule", imitation(rng)),
		})
		if is["status"] == "closed" {
			is["closed_at"] = at()
		}
		if rng.IntN(3) > 0 {
			is["dependencies"] = dependencies
		}
		_ = json.NewEncoder(&lines).Encode(is)
	}
	return lines.String()
}

// differences lists the members of issues that are not the same in two files.
func differences(t *testing.T, before, after string) (all []string) {
	var sides [2]map[string]string
	for i, text := range [...]string{before, after} {
		sides[i] = map[string]string{}
		for line := range strings.Lines(text) {
			var is object
			roomtest.Check(t, json.Unmarshal([]byte(line), &is))
			for name, value := range is {
				sides[i][fmt.Sprint(is["id"], " ", name)] = string(roomtest.Must(json.Marshal(value))(t))
			}
		}
	}
	for key := range sides[0] {
		sides[1][key] += ""
	}
	for key, value := range sides[1] {
		if value != sides[0][key] {
			all = append(all, strings.TrimSpace(fmt.Sprintf("%s %.300s", key, value)))
		}
	}
	slices.Sort(all)
	return all
}

func importText(t *testing.T, r *roomtest.Room, text string) *Report {
	return roomtest.Must(Run(t.Context(), r.Owner, Options{Path: "-", Input: strings.NewReader(text)}))(t)
}

func TestIssuesOfBeadsGoBackAsTheyCame(t *testing.T) {
	seeded(t, func(t *testing.T, rng *rand.Rand) {
		source, first, second := issuesAtRandom(rng), roomtest.New(t), roomtest.New(t)
		importText(t, first, source)
		text := beadsOf(t, first)
		roomtest.Equal(t, "what differs", strings.Join(differences(t, source, text), "\n"), "")
		roomtest.Equal(t, "the entries of importing the export", importText(t, first, text).Entries, 0)
		importText(t, second, text)
		got := picture(t, second)
		for i, want := range picture(t, first) {
			roomtest.Equal(t, "a need of the second room", got[i], want)
		}
	})
}

func TestAChangedIssueDiffersOnlyInWhatWasChanged(t *testing.T) {
	const times = `"priority":2,"created_at":"2026-03-01T08:00:00Z","updated_at":"2026-03-02T08:00:00Z"`
	const source = `{"id":"a-1","title":" Cart ","status":"deferred","issue_type":"bug","notes":"Mind the VAT","owner":"ana","labels":["web"],"metadata":{"k":1},` + times +
		`,"dependencies":[{"issue_id":"a-1","depends_on_id":"a-2","type":"blocks"},{"issue_id":"a-1","depends_on_id":"a-2","type":"related"}]}
{"id":"a-2","title":"Tax","status":"hooked","issue_type":"chore","assignee":"@bo",` + times + `}
{"id":"a-4","title":"Stock","status":"open","issue_type":"task",` + times + `}
{"id":"a-3","title":"Mail","status":"wontfix","issue_type":"feature","close_reason":"No use","closed_at":"2026-03-02T08:00:00Z",` + times + "}\n"
	const related = `{"depends_on_id":"a-2","issue_id":"a-1","type":"related"}`
	for _, c := range []struct {
		edit room.NeedRequest
		rule room.RuleRequest
		want string
	}{
		{edit: room.NeedRequest{Title: new("Basket")}, want: `a-1 title "Basket"`},
		{edit: room.NeedRequest{Text: new("Anew"), Priority: new(0)}, want: `a-1 description "Anew"; a-1 priority 0`},
		{edit: room.NeedRequest{Detail: new("A plan")}, want: `a-1 design "A plan"; a-1 notes`},
		{edit: room.NeedRequest{Tags: &[]string{"api", "parked"}}, want: `a-1 labels ["api"]`},
		{edit: room.NeedRequest{Defer: new("now")}, want: `a-1 status "open"`},
		{edit: room.NeedRequest{Epic: new(true)}, want: `a-1 issue_type "epic"`},
		{edit: room.NeedRequest{After: &[]room.Ref{}}, want: `a-1 dependencies [` + related + `]`},
		{edit: room.NeedRequest{After: &[]room.Ref{"a-4"}},
			want: `a-1 dependencies [` + related + `,{"created_at":"2026-03-01T08:00:00Z","depends_on_id":"a-4","issue_id":"a-1","type":"blocks"}]`},
		{rule: room.RuleRequest{Ruling: "release", Need: "a-2"}, want: `a-2 assignee; a-2 status "open"`},
		{rule: room.RuleRequest{Ruling: rules.Reopen, Need: "a-3"}, want: `a-3 close_reason; a-3 closed_at; a-3 status "open"`},
	} {
		r := roomtest.New(t)
		importText(t, r, source)
		if c.edit.Edit = "a-1"; c.rule.Ruling == "" {
			roomtest.Must(r.Owner.Need(t.Context(), c.edit))(t)
		} else {
			roomtest.Must(r.Owner.Rule(t.Context(), c.rule))(t)
		}
		text := beadsOf(t, r)
		all := differences(t, source, text)
		roomtest.Equal(t, "what differs, before the time of the change", strings.Join(all[:len(all)-1], "; "), c.want)
		roomtest.Equal(t, "the last difference", strings.Fields(all[len(all)-1])[1], "updated_at")
		roomtest.Equal(t, "the entries of importing the export", importText(t, r, text).Entries, 0)
	}
}

func TestAnImportAndAnExportSayWhatDoesNotFit(t *testing.T) {
	p := newProject(t)
	p.write("issues.jsonl", `{"id":"a-1","title":"Long","issue_type":"bug","description":"`+strings.Repeat("x", 5080)+`"}
{"_type":"memory","key":"prices","value":"In cents"}`)
	p.want("the findings", kinds(p.load("issues.jsonl")), "[over_limit:a-1]")
	p.run("need", strings.Repeat("語", 300), "--as", "owner")
	var said bytes.Buffer
	cmd := testbin.Command(t, p.home, p.dir, "export", "--format", "beads")
	cmd.Stderr = &said
	p.want("the issues", bytes.Count(roomtest.Must(cmd.Output())(t), []byte("\n")), "2")
	p.want("standard error", said.String(), `Not in this export:
  Deleted issues, empty fields, and beads' own hashes and counts were never imported.
  Memories stay in the room, which has 1.
  a-5: its title is cut to the 500 bytes that beads allows
`)
}
