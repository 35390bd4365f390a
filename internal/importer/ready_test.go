package importer

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"dispatchroom/internal/importer/tracker"
	"dispatchroom/internal/roomtest"
	"dispatchroom/room"
)

var seeds = flag.Int("seeds", 12, "run each property test with this many seeds")

func seeded(t *testing.T, test func(*testing.T, *rand.Rand)) {
	n := *seeds
	if testing.Short() {
		n = 3
	}
	for seed := range uint64(n) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { test(t, rand.New(rand.NewPCG(seed, 0))) })
	}
}

// bead returns an issue's line from words such as "b open epic parent-child:a". Others than those are further members.
func bead(words string) string {
	all := strings.Fields(words)
	var deps []string
	line := fmt.Sprintf(`{"id":%q,"title":"Issue %[1]s","status":%q`, all[0], all[1])
	for _, word := range all[2:] {
		switch kind, id, isDep := strings.Cut(word, ":"); {
		case word[0] == '"':
			line += "," + word
		case kind == "any":
			deps = append(deps, fmt.Sprintf(`{"depends_on_id":%q,"type":"waits-for","metadata":"{\"gate\":\"any-children\"}"}`, id))
		case isDep:
			deps = append(deps, fmt.Sprintf(`{"depends_on_id":%q,"type":%q}`, id, strings.Replace(kind, "under", "parent-child", 1)))
		default:
			line += fmt.Sprintf(`,"issue_type":%q`, word)
		}
	}
	return line + `,"dependencies":[` + strings.Join(deps, ",") + "]}\n"
}

// beads returns the files of a project with the issues, which semicolons separate.
func beads(issues string) map[string]string {
	var text string
	for words := range strings.SplitSeq(issues, ";") {
		text += bead(words)
	}
	return map[string]string{".beads/issues.jsonl": text, ".beads/config.yaml": "status.custom: triage:active,soak:wip,gone:done,ice:frozen"}
}

// backlog returns the files of a Backlog.md project. Each task is its folder, its id and more front matter, with bars between.
func backlog(statuses string, tasks ...string) map[string]string {
	files := map[string]string{"backlog/config.yml": "project_name: shop\nstatuses: [" + statuses + "]"}
	for _, task := range tasks {
		parts := strings.Split(task, "|")
		files[fmt.Sprintf("backlog/%s/%s - Task.md", parts[0], parts[1])] = "---\nid: " + strings.Join(parts[1:], "\n") + "\n---\n"
	}
	return files
}

func importFiles(t *testing.T, r *roomtest.Room, files map[string]string) *Report {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		roomtest.Check(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		roomtest.Check(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	return roomtest.Must(Run(t.Context(), r.Owner, Options{Path: dir}))(t)
}

func allNeeds(t *testing.T, r *roomtest.Room) []*room.Need {
	t.Helper()
	return roomtest.Must(r.Ledger(t.Context(), room.LedgerRequest{State: "all", Sort: "number", PageSize: -1}))(t).Needs
}

func differing(report *Report) (items []string) {
	for _, f := range report.Findings {
		if f.Kind == tracker.Differs {
			items = append(items, f.Item)
		}
	}
	return items
}

// stages gives each need as "item:stage", and after a bar the items whose readiness is reported to differ.
func stages(t *testing.T, r *roomtest.Room, report *Report) string {
	t.Helper()
	var all []string
	for _, n := range allNeeds(t, r) {
		all = append(all, n.Item+":"+string(n.Stage()))
	}
	slices.Sort(all)
	roomtest.Equal(t, "the ready needs in the report", report.Ready, strings.Count(strings.Join(all, " "), ":ready"))
	return strings.TrimSuffix(strings.Join(all, " ")+" | "+strings.Join(differing(report), " "), " | ")
}

func TestTheReadyNeedsAreThoseOfTheSource(t *testing.T) {
	const usual, future = "To Do, In Progress, Done", `"defer_until":"2999-01-01T00:00:00Z"`
	for name, c := range map[string]struct {
		files map[string]string
		want  string
	}{
		"an epic is left to its children": {beads("a open epic; b open under:a; c in_progress epic; d open under:c"), "a:waiting b:ready c:waiting d:ready"},
		"below work that waits":           {beads("a open; b in_progress blocks:a; c open under:b; d open under:c"), "a:ready b:waiting c:waiting d:waiting"},
		"below work that is put off": {beads("a open " + future + "; b open under:a; c deferred epic; d open under:c; e open \"defer_until\":\"2001-01-01\""),
			"a:deferred b:deferred c:deferred d:deferred e:ready"},
		"below the status blocked": {beads("a blocked; b open under:a; c blocked"), "a:deferred b:deferred c:blocked | b"},
		"what is no work": {beads(`a open gate; b open message; c open "ephemeral":true; d open blocks:a; e open molecule; f open under:e`),
			"a:deferred b:deferred c:deferred d:waiting e:waiting f:ready"},
		"pinned issues": {beads(`a pinned; b open blocks:a; c pinned; d open under:c`), "a:deferred b:ready c:waiting d:ready"},
		"waits for children": {beads("a open; b closed under:a; c open waits-for:a; d closed; e open under:d; f closed under:d; g open waits-for:d; h open any:d"),
			"a:ready b:done c:ready d:done e:ready f:done g:waiting h:ready"},
		"a closed epic with an open child": {beads("a closed epic; b open under:a; c open blocks:a"), "a:done b:ready c:ready"},
		"epics with nothing left":          {beads("a open epic; b closed under:a; c open blocks:a; d open epic"), "a:closed b:done c:ready d:stuck | a c d"},
		"a parent in progress, with its children finished": {beads("a in_progress; b closed under:a; c closed epic under:a; d closed under:c"),
			"a:claimed b:done c:done d:done"},
		"custom statuses": {beads("a triage; b soak; c gone; d ice; e open blocks:c"), "a:ready b:claimed c:done d:deferred e:blocked"},
		"a cycle through a parent is cut where it holds nothing": {beads("a open blocks:c; b open under:a; c closed blocks:b; d open blocks:b"),
			"a:waiting b:ready c:done d:waiting"},

		"missing and archived prerequisites": {backlog(usual, "tasks|t-1|dependencies: [t-9]", "tasks|t-2|dependencies: [t-3]", "archive/tasks|t-3",
			"tasks|t-4|dependencies: [t-5]", "archive/tasks|t-5|status: Done", "tasks|t-6|dependencies: [T-07]", "completed|t-7", "drafts|t-8"),
			"t-1:blocked t-2:stuck t-3:closed t-4:blocked t-5:done t-6:ready t-7:done t-8:deferred"},
		"only the last status is finished": {backlog(usual+", Live", "tasks|t-1|status: Done", "tasks|t-2|dependencies: [t-1]", "tasks|t-3|status: live", "tasks|t-4|dependencies: [t-3]"),
			"t-1:in_review t-2:waiting t-3:done t-4:ready"},
		"a last column for what was dropped": {backlog(usual+", Won't Do", "tasks|t-1|status: Done", "tasks|t-2|dependencies: [t-1]", "tasks|t-3|status: Won't Do", "tasks|t-4|dependencies: [t-3]"),
			"t-1:done t-2:blocked t-3:closed t-4:ready | t-1"},
		"subtasks of waiting and of started tasks": {backlog(usual, "tasks|t-1", "tasks|t-2|dependencies: [t-1]", "tasks|t-2.1|parent_task_id: t-2",
			"tasks|t-3|dependencies: [t-1]|status: In Progress", "tasks|t-3.1|parent_task_id: t-3"),
			"t-1:ready t-2.1:waiting t-2:waiting t-3.1:ready t-3:waiting | t-2.1"},
		"two people on one file": {backlog(usual, "tasks|t-1|status: In Progress|assignee: a|modified_files: [x.go, /etc/x]", "tasks|t-2|status: In Progress|assignee: b|modified_files: [./x.go]"),
			"t-1:claimed t-2:claimed"},

		"Task Master": {map[string]string{"tasks.json": `{"master":{"tasks":[{"id":1},{"id":2,"status":"in-progress","dependencies":[1],"subtasks":[{"id":1},{"id":2,"dependencies":[1]}]},
			{"id":3,"dependencies":[1],"subtasks":[{"id":1}]},{"id":4,"status":"review","subtasks":[{"id":1}]},{"id":5,"dependencies":[99]},{"id":6,"status":"cancelled"},{"id":7,"dependencies":[6]}]}}`},
			"1:ready 2.1:ready 2.2:waiting 2:waiting 3.1:waiting 3:waiting 4.1:deferred 4:deferred 5:blocked 6:closed 7:stuck"},
		"the board": {map[string]string{"board.json": `{"tasks":[{"id":"a","createdBy":"x","dependencies":["nowhere"]},{"id":"b","dependencies":["a"]}]}`}, "a:ready b:waiting"},
	} {
		t.Run(name, func(t *testing.T) {
			r := roomtest.New(t)
			roomtest.Equal(t, "the stages", stages(t, r, importFiles(t, r, c.files)), c.want)
			roomtest.Equal(t, "the entries of a second run", importFiles(t, r, c.files).Entries, 0)
			roomtest.Must(r.Verify(t.Context()))(t)
		})
	}
}

func TestALaterChildLeavesHeldAndFinishedParentsAlone(t *testing.T) {
	const first = "a open; b closed epic; c closed epic; d open; e open"
	r := roomtest.New(t)
	importFiles(t, r, beads(first))
	roomtest.Must(r.Agent("api").Claim(t.Context(), room.ClaimRequest{Need: "a"}))(t)
	roomtest.Must(r.Owner.Need(t.Context(), room.NeedRequest{Edit: "e", After: &[]room.Ref{"d"}}))(t)
	report := importFiles(t, r, beads(first+"; f open under:a; g closed under:b; h open under:c; i open under:d blocks:e"))
	var all []string
	for _, n := range allNeeds(t, r) {
		all = append(all, fmt.Sprint(n.Item, ":", n.State, "/", n.Children.All))
	}
	roomtest.Equal(t, "the needs", strings.Join(all, " "), "a:claimed/0 b:done/0 c:open/1 d:open/0 e:open/0 f:open/0 g:done/0 h:open/0 i:open/0")
	roomtest.Equal(t, "the findings", fmt.Sprint(kinds(*report)), "[not_gating:f not_gating:g not_gating:i]")
	roomtest.Must(r.Verify(t.Context()))(t)
}

// A randomBead has the indexes of the issues that it refers to.
type randomBead struct {
	status, kind             string
	parents, blocks, waitFor []int
}

// readyInBeads is a naive account of what beads offers.
func readyInBeads(all []randomBead) []bool {
	live := func(i int) bool { return all[i].status != "closed" && all[i].status != "pinned" }
	blocked, ready := make([]bool, len(all)), make([]bool, len(all))
	for range all {
		for i, b := range all {
			blocked[i] = live(i) && (slices.ContainsFunc(b.blocks, live) || slices.ContainsFunc(b.parents, func(p int) bool { return blocked[p] }))
			for child := range all {
				for _, p := range all[child].parents {
					blocked[i] = blocked[i] || live(i) && live(child) && slices.Contains(b.waitFor, p)
				}
			}
		}
	}
	for i, b := range all {
		ready[i] = b.status == "open" && b.kind != "gate" && !blocked[i] && !slices.ContainsFunc(b.parents, func(p int) bool { return all[p].status == "deferred" })
	}
	return ready
}

func TestAnyTangleOfIssuesImportsAndEachDifferenceIsReported(t *testing.T) {
	seeded(t, func(t *testing.T, rng *rand.Rand) {
		pick := func(all ...string) string { return all[rng.IntN(len(all))] }
		all, lines := make([]randomBead, 80), make([]string, 80)
		for i := range all {
			b := &all[i]
			b.status = pick("open", "open", "open", "open", "closed", "closed", "closed", "in_progress", "blocked", "deferred", "pinned")
			b.kind = pick("task", "task", "task", "task", "epic", "gate")
			lines[i] = fmt.Sprint("n", i, " ", b.status, " ", b.kind)
			refer := func(kind string, list *[]int, odds float64) {
				for ; rng.Float64() < odds; odds /= 4 {
					other := i/20*20 + rng.IntN(20)
					*list, lines[i] = append(*list, other), fmt.Sprint(lines[i], " ", kind, ":n", other)
				}
			}
			refer("under", &b.parents, 0.5)
			refer("blocks", &b.blocks, 0.35)
			refer("waits-for", &b.waitFor, 0.1)
		}
		r := roomtest.New(t)
		report := importFiles(t, r, beads(strings.Join(lines, ";")))
		stages(t, r, report)
		there, told := readyInBeads(all), differing(report)
		for _, n := range allNeeds(t, r) {
			var i int
			roomtest.Must(fmt.Sscanf(n.Item, "n%d", &i))(t)
			closedHere := n.Epic && n.Ruling != ""
			if differs := n.Ready() != there[i]; n.Children.Live == 0 && !n.InHand() && !closedHere && differs != slices.Contains(told, n.Item) {
				t.Errorf("%s is %s; ready in beads: %v; reported: %v", lines[i], n.Stage(), there[i], !differs)
			}
		}
		roomtest.Must(r.Verify(t.Context()))(t)
	})
}
