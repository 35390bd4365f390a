package tracker

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
)

const (
	beadsFile      = "../testdata/beads/.beads/issues.jsonl"
	boardFile      = "../testdata/board/board.json"
	taskMasterFile = "../testdata/taskmaster/.taskmaster/tasks/tasks.json"
	gitHubFile     = "../testdata/github/issues.json"
	backlogFile    = "../testdata/backlog/backlog/tasks/map-2 - Draw-tiles.md"
)

func mustRead(t testing.TB, path string) (*Source, []Task) {
	t.Helper()
	s, err := Read(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	return s, tasksOf(t, s)
}

// tasksOf returns the tasks, and checks the promise that parents and prerequisites come first.
func tasksOf(t testing.TB, s *Source) []Task {
	t.Helper()
	var tasks []Task
	for i := range s.Len() {
		task, err := s.Task(i)
		if err != nil {
			t.Fatal(err)
		}
		for _, ref := range task.Refs {
			if ref.To >= s.Len() || ref.Gates && (ref.To < 0 || ref.To >= i && !s.Exported) {
				t.Fatalf("%s at %d has the reference %+v", task.ID, i, ref)
			}
		}
		tasks = append(tasks, task)
	}
	return tasks
}

// outline gives each task as "id state priority ^parent <prerequisite ~link", and then each finding as "kind:item".
func outline(s *Source, tasks []Task) string {
	var lines []string
	for _, task := range tasks {
		line := fmt.Sprintf("%s %s %d", task.ID, task.State, task.Priority)
		for _, ref := range task.Refs {
			switch {
			case ref.Gates && ref.Kind == ChildOf:
				line += " ^" + tasks[ref.To].ID
			case ref.Gates:
				line += " <" + tasks[ref.To].ID
			case ref.To >= 0:
				line += " ~" + tasks[ref.To].ID
			default:
				line += " ?" + ref.ID
			}
		}
		lines = append(lines, line)
	}
	for _, f := range s.Findings {
		lines = append(lines, f.Kind+":"+f.Item)
	}
	return strings.Join(lines, "; ")
}

// write makes files from pairs of name and text, and returns their folder.
func write(t testing.TB, pairs ...string) string {
	t.Helper()
	dir := t.TempDir()
	for pair := range slices.Chunk(pairs, 2) {
		path := filepath.Join(dir, pair[0])
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(pair[1]), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func contents(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}

func at(text string) time.Time {
	t, _ := time.Parse(time.RFC3339, text)
	return t
}

func TestEachFormatFromEachOfItsPaths(t *testing.T) {
	for _, c := range []struct {
		format Format
		paths  []string
		want   string
	}{
		{Beads, []string{"beads", "beads/.beads", "beads/.beads/issues.jsonl"},
			"shop-e1 parked 2; shop-p9 done 0; shop-c3 open 1 <shop-p9 ^shop-e1; shop-r2 open 3 <shop-c3 ?shop-x0; " +
				"shop-s5 in_progress 2; left_out:shop-x0; dangling:shop-r2"},
		{Board, []string{"board", "board/board.json"},
			"legacy-7 done 2; 01JQ8Z3V5W6X7Y8Z9A0B1C2D3E in_review 2 <legacy-7 ?never-was; legacy-8 open 2 <legacy-7; " +
				"dangling:01JQ8Z3V5W6X7Y8Z9A0B1C2D3E"},
		{TaskMaster, []string{"taskmaster", "taskmaster/.taskmaster", "taskmaster/.taskmaster/tasks", "taskmaster/.taskmaster/tasks/tasks.json"},
			"1 done 1; 2 open 2 <1; 3 open 3 <2; 3.1 open 3 ^3; 3.2 open 3 <3.1 ^3; 4 cancelled 3; " +
				"mobile:1 in_progress 1; mobile:2 in_review 2 <mobile:1 ?9; dangling:mobile:2"},
		{Backlog, []string{"backlog", "backlog/backlog", "backlog/backlog/tasks", "backlog/backlog/config.yml"},
			"MAP-1 cancelled 2; MAP-1 done 2; MAP-2 open 1 <MAP-1; MAP-10 open 2 <MAP-1 ^MAP-2; DRAFT-1 parked 2; " +
				"left_out:docs/layers.md; guessed:In Arbeit; guessed:Offen; guessed:Fertig; duplicate_id:MAP-1"},
		{GitHub, []string{"github/issues.json"}, "GH-2 done 2; GH-9 cancelled 2; GH-12 open 2"},
	} {
		for _, path := range c.paths {
			s, tasks := mustRead(t, filepath.Join("../testdata", path))
			if got := outline(s, tasks); s.Format != c.format || got != c.want {
				t.Errorf("%s read as %s:\n got %s\nwant %s", path, s.Format, got, c.want)
			}
		}
	}
}

func TestWholeTasks(t *testing.T) {
	for _, c := range []struct {
		path     string
		position int
		want     Task
	}{
		{beadsFile, 1, Task{ID: "shop-p9", Title: "Payment client", State: Done, Status: "closed", Outcome: "Merged as 4f2a91c",
			Author: "chair", Assignee: "crew/api one",
			Created: at("2026-03-03T08:00:00Z"), Started: at("2026-03-03T09:00:00Z"), Ended: at("2026-03-03T17:30:00Z"),
			Notes: []Note{{"7", "crew/api one", "update", "The sandbox rejects zloty amounts", at("2026-03-03T11:00:00Z")}}}},
		{beadsFile, 2, Task{ID: "shop-c3", Title: "Checkout page", Description: "One page, no account needed.",
			Sections: "## Design\n\nServer-rendered form\n\n## Acceptance Criteria\n\nA guest can pay\n\n## Notes\n\nMind the VAT",
			State:    Open, Status: "open", Priority: 1, Tags: []string{"web", "payments"}, Author: "chair",
			Created: at("2026-03-02T15:00:00.123Z"), Updated: at("2026-03-04T09:00:00Z"),
			Fields: []Field{{"external_ref", "gh-41"}, {"issue_type", "feature"}}}},
		{boardFile, 1, Task{ID: "01JQ8Z3V5W6X7Y8Z9A0B1C2D3E", Title: "Rotate the certificates", Description: "They expire in May",
			State: InReview, Status: "in_review", Priority: 2, Tags: []string{"infra"}, Author: "chair", Assignee: "ops", Score: 3,
			Created: at("2026-03-26T10:00:00.25Z"), Updated: at("2026-03-27T15:30:00.5Z"),
			Notes:     []Note{{"01JQ8Z3V5W6X7Y8Z9A0B1C2D4F", "ops", "finding", "The staging chain is incomplete", at("2026-03-26T11:00:00Z")}},
			Artifacts: []Artifact{{"branch", "certs/rotate", "Work branch", "ops", at("2026-03-27T15:30:00.5Z")}}}},
		{taskMasterFile, 1, Task{ID: "2", Title: "Parse feeds", Description: "RSS and Atom", State: Open, Status: "pending", Priority: 2,
			Sections: "## Details\n\nStream the XML\n\n## Test Strategy\n\nGolden files",
			Updated:  at("2026-05-01T12:00:00Z"), Fields: []Field{{"complexity", "4"}}, Ready: true}},
		{gitHubFile, 2, Task{ID: "GH-12", Title: "The total is a cent off", Description: "Steps:\n1. Open the cart", State: Open, Status: "OPEN",
			Priority: 2, Tags: []string{"bug", "v1"}, Author: "chair", Assignee: "web", Created: at("2026-07-03T08:00:00Z"), Ready: true,
			Notes:  []Note{{"", "api", "update", "Only with coupons", at("2026-07-04T09:00:00Z")}},
			Fields: []Field{{"url", "https://example.com/shop/issues/12"}}}},
		{backlogFile, 0, Task{ID: "MAP-2", Title: "Draw tiles: zoom 0 to 12", Description: "Raster first.\n\n## Later\nVectors.",
			Sections: "## Acceptance Criteria\n- [ ] #1 No seams", State: InProgress, Status: "In Arbeit", Priority: 1,
			Tags: []string{"render"}, Author: "chair", Assignee: "web", Created: at("2026-06-02T09:30:00Z"), Updated: at("2026-06-03T14:00:00Z"),
			Notes: []Note{
				{"", "web", "update", "Seams at zoom 9\n---\nand at 10", at("2026-06-03T14:00:00Z")},
				{"", "", "update", "Fixed at 9", at("2026-06-03T14:05:00Z")},
			}}},
	} {
		_, tasks := mustRead(t, c.path)
		got := tasks[c.position]
		if got.Refs, got.Kept = nil, nil; !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s:\n got %+v\nwant %+v", c.path, got, c.want)
		}
	}
}

func TestAReusedIDRefersToTheTaskThatIsNotArchived(t *testing.T) {
	_, tasks := mustRead(t, "../testdata/backlog")
	if got := tasks[tasks[2].Refs[0].To].Title; got != "Load the survey data" {
		t.Errorf("MAP-2 waits for %q", got)
	}
}

func TestVariantsGiveTheSameTasks(t *testing.T) {
	utf16 := func(text string) string {
		out, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
		return out
	}
	variants := map[string]func(string) string{
		"BOM":           func(text string) string { return "\ufeff" + text },
		"CRLF":          strings.NewReplacer("\n", "\r\n").Replace,
		"UTF-16":        utf16,
		"blank lines":   func(text string) string { return "\n\n" + text + "\n \n" },
		"no last break": strings.TrimSpace,
		"key spelling":  strings.NewReplacer(`"title"`, `"Title"`, "updated_at", "updatedAt", "testStrategy", "test_strategy", "labels:", "Labels:").Replace,
		"value types":   strings.NewReplacer(`"priority":1`, `"priority":"P1"`, `"id": 3`, `"id": 3.0`, `["infra"]`, `"infra"`, `"score": 3`, `"score": "3"`, ": high", ": HIGH").Replace,
		"dates":         strings.NewReplacer("2026-03-03T08:00:00Z", "2026-03-03 09:00:00 +0100", "2026-06-02 09:30", "2 Jun 2026 9:30 am", `"2026-03-20T09:00:00.000Z"`, "1773997200000").Replace,
		"bare YAML":     strings.NewReplacer("'@web'", "@web", "'@chair'", "@chair", "'Draw tiles: zoom 0 to 12'", "Draw tiles: zoom 0 to 12").Replace,
	}
	for _, path := range []string{beadsFile, boardFile, taskMasterFile, gitHubFile, backlogFile} {
		name, text := filepath.Base(path), contents(t, path)
		_, want := mustRead(t, filepath.Join(write(t, name, text), name))
		for kind, change := range variants {
			if _, got := mustRead(t, filepath.Join(write(t, name, change(text)), name)); !reflect.DeepEqual(got, want) {
				t.Errorf("%s with %s:\n got %+v\nwant %+v", name, kind, got, want)
			}
		}
	}
}

func TestUntidyProjects(t *testing.T) {
	for name, c := range map[string]struct {
		files []string
		want  string
	}{
		"a cycle is cut once": {[]string{"tasks.json", `{"tasks":[{"id":1,"title":"a","dependencies":[2]},{"id":2,"title":"b","dependencies":[3]},{"id":3,"title":"c","dependencies":[1]}]}`},
			"3 open 2 ~1; 2 open 2 <3; 1 open 2 <2; cycle:3; differs:3"},
		"a task that waits for itself": {[]string{"tasks.json", `{"tasks":[{"id":1,"title":"a","dependencies":"1"}]}`},
			"1 open 2 ~1; cycle:1; differs:1"},
		"a written dependency outranks nesting": {[]string{"tasks.json", `{"tasks":[{"id":5,"title":"a","subtasks":[{"id":1,"title":"b","dependencies":[5]}]}]}`},
			"5 open 2; 5.1 open 2 <5 ~5; not_gating:5.1"},
		"subtask ids spelled in full, and 1.10 is not 1.1": {[]string{"tasks.json", `{"tasks":[{"id":2,"title":"c","dependencies":[1.10]},{"id":1,"title":"a","status":"done","subtasks":[{"id":"1.1","title":"b","status":"done"},{"id":10,"title":"b"}]}]}`},
			"1 done 2; 1.1 done 2 ^1; 1.10 parked 2 ^1; 2 open 2 <1.10; guessed:1.10"},
		"an untagged list beside a tag": {[]string{"tasks.json", `{"meta":{"v":1},"tasks":[{"id":1,"title":"a"}],"next":{"tasks":[{"id":1,"title":"b"}]},"todo":"x"}`},
			"1 open 2; next:1 open 2; left_out:todo"},
		"a union merge": {[]string{"issues.jsonl", `{"id":"a","title":"t","status":"closed","updated_at":"2026-01-02T00:00:00Z"}` + "\n" + `{"id":"a","title":"t","status":"open","updated_at":"2026-01-01T00:00:00Z"}`},
			"a done 2; duplicate_id:a"},
		"the output of bd list": {[]string{"issues.jsonl", `[{"id":"a","title":"t","issue_type":"task","priority":7,"status":"marinating"},{"id":"b","title":"t","pinned":true},{"id":"c","title":"t","defer_until":"2001-01-01T00:00:00Z","dependencies":[{"id":"A","dependency_type":"waits-for"}]}]`},
			"a parked 4; b parked 2; c open 2 ~a; guessed:a; guessed:a"},
		"tasks in an issue's metadata": {[]string{"issues.jsonl", `{"id":"a","title":"half \ud83d","metadata":{"tasks":[1]}}` + "\n" + `{"_type":"event","id":"e"}`},
			"a open 2; left_out:e"},
		"an archived prerequisite": {[]string{".backlog/tasks/task-2 - B.md", "---\nid: task-2\ndependencies: 1\n---\n", ".backlog/archive/task-1 - A.md", "Only prose.", ".backlog/tasks/readme.md", "Hello"},
			"task-1 cancelled 2; task-2 open 2 <task-1; left_out:tasks/readme.md; guessed:task-1"},
		"a folder named in the settings": {[]string{"backlog.config.yml", "backlog_directory: work\nstatuses: [Todo, Done, Graveyard]", "work/tasks/task-1 - A.md", "---\nid: task-1\nstatus: graveyard\nassignee: [@a, @b]\ncreated_date: 01/02/2026\n---\n"},
			"task-1 done 2; guessed:task-1; guessed:graveyard"},
		"ids sort as numbers": {[]string{"tasks.json", `{"tasks":[{"id":10,"title":"a"},{"id":9,"title":"a","subtasks":[{"id":10,"title":"b"},{"id":2,"title":"b"}]}]}`},
			"9 open 2; 9.2 open 2 ^9; 9.10 open 2 ^9; 10 open 2"},
		"two tasks with one id keep their own subtasks": {[]string{"tasks.json", `{"tasks":[{"id":1,"title":"a","status":"deferred"},{"id":1,"title":"b","status":"in-progress","subtasks":[{"id":1,"title":"c"}]}]}`},
			"1 parked 2; 1 open 2; 1.1 open 2 ^1; duplicate_id:1"},
		"configured priorities": {[]string{"backlog/config.yml", "project_name: x\npriorities: [Now, High, Soon, Never]", "backlog/tasks/task-1 - A.md", "---\nid: task-1\npriority: now\n---", "backlog/tasks/task-2 - B.md", "---\nid: task-2\npriority: Never\n---"},
			"task-1 open 0; task-2 open 3"},
		"an unreadable file and a nested one": {[]string{"backlog/tasks/task-1 - A.md", "---\nid: [\n---\n", "backlog/tasks/task-2 - B.md", "---\nid: task-2\n---\n", "backlog/tasks/old/task-3 - C.md", "---\nid: task-3\n---\n"},
			"task-2 open 2; left_out:tasks/old/task-3 - C.md; left_out:tasks/task-1 - A.md"},
		"issues of GitHub, one a line and with few fields": {[]string{"issues.jsonl", `{"number":10,"title":"a"}` + "\n" + `{"number":9,"title":"b","state":"closed"}`},
			"GH-9 done 2; GH-10 open 2"},
	} {
		if got := outline(mustRead(t, write(t, c.files...))); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, c.want)
		}
	}
}

func TestMilestonesFilesAndTextStraightAfterTheFrontMatter(t *testing.T) {
	_, tasks := mustRead(t, write(t, "backlog/milestones/m-3 - Spring.md", "---\nid: m-3\ntitle: Spring release\n---\n",
		"backlog/tasks/task-1 - A.md", "---\nid: task-1\nmilestone: M-3\nmodified_files: [src/a.go]\n---## Description\n\nNote: half goes up.\n\n---\nmore"))
	if got := fmt.Sprintf("%q %q %q", tasks[0].Tags, tasks[0].Files, tasks[0].Description); got != `["Spring release"] ["src/a.go"] "Note: half goes up.\n\n---\nmore"` {
		t.Errorf("got %s", got)
	}
}

func TestCopiesOfAnIssueKeepAllNotes(t *testing.T) {
	_, tasks := mustRead(t, write(t, "issues.jsonl", `{"id":"a","title":"t","comments":["x","y"]}
{"id":"a","title":"t","comments":["x","z"]}`))
	if got := fmt.Sprint(len(tasks), len(tasks[0].Notes), tasks[0].Notes[2].Text); got != "1 3y" {
		t.Errorf("got %+v", tasks)
	}
}

func TestRefusalsNameTheLineAndTheCause(t *testing.T) {
	const issue = `{"id":"a","title":"t"}` + "\n"
	const task = "backlog/tasks/task-1 - A.md"
	for _, c := range []struct{ name, text, want string }{
		{"issues.jsonl", issue + "\n" + `{"id":"b","title":}` + "\n", "line 3: not valid JSON"},
		{"issues.jsonl", issue + `{"id":"b","title":"t"` + "\n" + issue, "starts on line 2"},
		{"issues.jsonl", issue + `{"id":"b","tit`, "line 2: the file ends in the middle"},
		{"issues.jsonl", issue + "<<<<<<< HEAD\n" + issue, "line 2: a merge conflict"},
		{"issues.jsonl", issue + `{"title":"t"}`, `line 2: the task has no "id"`},
		{"issues.jsonl", issue + "17\n", "line 2: a task must be an object"},
		{"issues.jsonl", issue + issue + "{\"id\":\"b\",\"title\":\"caf\xe9\"}\n" + issue, "line 3: the text is not UTF-8"},
		{"issues.jsonl", issue + `{"id":"b","x":` + strings.Repeat("[", 40), "line 2: values are nested over the limit of 32"},
		{"issues.jsonl", "", "the file is empty"},
		{"tasks.json", "{\"master\":{\"tasks\":[\n{\"id\":1},\n{\"title\":\"t\"}]}}", `line 3: the task has no "id"`},
		{"tasks.json", `{"name":"a package"}`, `line 1: found neither a "tasks" list`},
		{"tasks.json", `{"master":{"tasks":{"1":{}}}}`, `line 1: found neither a "tasks" list`},
		{task, "---\nid: task-1\nstatus: Done: yes\n---\n", "line 3: not valid YAML"},
		{task, "\n---\nid: task-1\n", "line 2: the front matter that starts here has no closing"},
		{task, "---\nid: task-1\n<<<<<<< HEAD\n---\n", "line 3: a merge conflict"},
		{task, "---\nid: task-1\n---\ncaf\xe9", "line 4: the text is not UTF-8"},
		{task, "---\na: &a [*a]\n---\n", "line 2: values are nested"},
		{"issues.jsonl", `[{"number":1,"title":"t"},` + "\n" + `{"number":2}]`, `line 2: a GitHub issue needs a "number" and a "title"`},
		{".beads/config.yaml", "", "bd export"},
		{"README.md", "", "found no tracker"},
	} {
		_, err := Read(write(t, c.name, c.text))
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s with %q: got %v, want %q", c.name, c.text, err, c.want)
		}
	}
	_, err := Read(write(t, ".beads/issues.jsonl", issue, task, "x"))
	if err == nil || !strings.Contains(err.Error(), "several trackers") {
		t.Errorf("two trackers in one project: %v", err)
	}
	_, err = Read(write(t, task, "---\nid: [\n---\n", "backlog/tasks/task-2 - B.md", "---\nid: task-2\ndependencies: [TASK-01]\n---\n"))
	if err == nil || !strings.Contains(err.Error(), "task-1 - A.md, line 2: not valid YAML") || !strings.Contains(err.Error(), "task-2 depends on this task") {
		t.Errorf("an unreadable prerequisite: %v", err)
	}
}

func TestAFileOverTheLimitIsRefusedUnread(t *testing.T) {
	for _, name := range []string{"issues.jsonl", "backlog/tasks/task-1 - A.md"} {
		dir := write(t, name, "not even text \xff")
		if err := os.Truncate(filepath.Join(dir, name), MaxSize+1); err != nil {
			t.Fatal(err)
		}
		if _, err := Read(dir); err == nil || !strings.Contains(err.Error(), "limit of 1 GiB") {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestTasksPastTheMemoryBudgetReadTheSame(t *testing.T) {
	for _, path := range []string{beadsFile, boardFile, taskMasterFile, "../testdata/backlog"} {
		_, want := mustRead(t, path)
		s := newSource()
		s.budget = 600
		if err := s.read(path); err != nil {
			t.Fatal(err)
		}
		if got := tasksOf(t, s); !reflect.DeepEqual(got, want) {
			t.Errorf("%s:\n got %+v\nwant %+v", path, got, want)
		}
		if err := s.Close(); err != nil {
			t.Fatal(err)
		}
		if _, err := os.Stat(s.spool.Name()); !errors.Is(err, os.ErrNotExist) {
			t.Errorf("the temporary file is still there: %v", err)
		}
	}
}

func TestTimes(t *testing.T) {
	for text, want := range map[string]string{
		"2026-03-04":                "2026-03-04T00:00:00Z",
		"2026-03-04t05:06:07z":      "2026-03-04T05:06:07Z",
		"2026-03-04 05:06:07.5+02":  "2026-03-04T03:06:07.5Z",
		"March 4, 2026":             "2026-03-04T00:00:00Z",
		"04.03.2026":                "2026-03-04T00:00:00Z",
		"25/03/2026":                "2026-03-25T00:00:00Z",
		"03/25/2026 17:00":          "2026-03-25T17:00:00Z",
		"1772600767":                "2026-03-04T05:06:07Z",
		"04/03/2026":                "could be in March or April",
		"2026-02-30":                "is not a time",
		"9999-12-31T23:59:59-05:00": "is out of range",
	} {
		got, err := parseTime(text)
		if err == nil && got.Format(time.RFC3339Nano) != want || err != nil && !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%s: got %v, %v; want %s", text, got, err, want)
		}
	}
}
