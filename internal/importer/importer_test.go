package importer

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"dispatchroom/internal/testbin"
	"dispatchroom/room"
	"dispatchroom/room/record"
)

// A project is a folder with a home of its own, in which the real binary runs.
type project struct {
	*testing.T
	home, dir string
}

func newProject(t *testing.T) project {
	t.Parallel()
	return project{t, t.TempDir(), t.TempDir()}
}

func (p project) try(args ...string) (string, error) {
	out, err := testbin.Command(p.T, p.home, p.dir, args...).CombinedOutput()
	return string(out), err
}

func (p project) run(args ...string) string {
	p.Helper()
	out, err := p.try(args...)
	if err != nil {
		p.Fatalf("dispatch %v: %v\n%s", args, err, out)
	}
	return out
}

func (p project) decode(into any, args ...string) {
	p.Helper()
	out, err := testbin.Command(p.T, p.home, p.dir, append(args, "--json")...).Output()
	if err == nil {
		err = json.Unmarshal(out, into)
	}
	if err != nil {
		p.Fatalf("dispatch %v: %v\n%s", args, err, out)
	}
}

func (p project) load(path string, flags ...string) (r Report) {
	p.Helper()
	p.decode(&r, append([]string{"import", path, "--as", "owner"}, flags...)...)
	return r
}

func (p project) write(name, text string) string {
	p.Helper()
	path := filepath.Join(p.dir, name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		p.Fatal(err)
	}
	return path
}

func (p project) needs() []room.Need {
	p.Helper()
	var ledger struct{ Needs []room.Need }
	p.decode(&ledger, "ledger", "--all")
	return ledger.Needs
}

func (p project) thread(item string) (th room.Thread) {
	p.Helper()
	for _, n := range p.needs() {
		if n.Item == item {
			p.decode(&th, "show", fmt.Sprint(n.N))
			return th
		}
	}
	p.Fatalf("no need has the item %s", item)
	return th
}

func (p project) want(what string, got any, want string) {
	p.Helper()
	if s := fmt.Sprint(got); s != want {
		p.Fatalf("%s:\n got %.2000s\nwant %.2000s", what, s, want)
	}
}

func fixture(t testing.TB, name string) string {
	return filepath.Join(testbin.Root(t), "internal", "importer", "testdata", name)
}

func counts(r Report) string {
	return fmt.Sprint(r.Tasks, r.Notes, r.Dependencies, r.Parents, r.Links, r.Artifacts, r.Memories)
}

func kinds(r Report) (all []string) {
	for _, f := range r.Findings {
		all = append(all, f.Kind+":"+f.Item)
	}
	return all
}

func TestEachFormatImportsOnceVerifiesAndCanBeWorked(t *testing.T) {
	testbin.Slow(t)
	for format, c := range map[string]struct{ counts, states, worked string }{
		"beads":              {"{5 5} {1 1} {2 2} {1 1} {1 1} {0 0} {1 1}", "map[done:1 in_progress:1 open:2 parked:1]", "[]"},
		"board":              {"{3 3} {1 1} {2 2} {0 0} {1 1} {1 1} {0 0}", "map[done:1 in_review:1 open:1]", "[legacy-8]"},
		"backlog":            {"{5 5} {2 2} {2 2} {1 1} {0 0} {0 0} {0 0}", "map[cancelled:1 done:1 open:2 parked:1]", "[MAP-10 MAP-2]"},
		"taskmaster":         {"{8 8} {0 0} {4 4} {2 2} {1 1} {0 0} {0 0}", "map[cancelled:1 done:1 in_progress:1 in_review:1 open:4]", "[2 3.1 3.2 3]"},
		"github/issues.json": {"{3 3} {1 1} {0 0} {0 0} {0 0} {0 0} {0 0}", "map[cancelled:1 done:1 open:1]", "[GH-12]"},
	} {
		t.Run(format, func(t *testing.T) {
			p, path := newProject(t), fixture(t, format)
			var dry Report
			p.decode(&dry, "import", path, "--dry-run")
			if _, err := os.Stat(filepath.Join(p.home, ".dispatch")); !os.IsNotExist(err) {
				t.Fatalf("a dry run made the home folder: %v", err)
			}
			first := p.load(path)
			p.want("the counts", counts(first), c.counts)
			p.want("the states", first.States, c.states)
			p.want("the dry run", fmt.Sprint(counts(dry), dry.Entries, dry.Findings), fmt.Sprint(counts(first), first.Entries, first.Findings))
			p.want("the needs", len(p.needs()), fmt.Sprint(first.Tasks.Read))
			log := p.run("log", "--json")
			p.want("the entries by the importer", strings.Count(log, `"seat":"owner","via":"import"`), fmt.Sprint(first.Entries))

			again := p.load(path)
			p.want("a second run", fmt.Sprint(again.Entries, again.Tasks.New, again.Findings), fmt.Sprint(0, 0, first.Findings))
			p.want("the log after it", p.run("log", "--json"), log)

			var worked []string
			for {
				out, err := p.try("claim", "--as", "owner", "--json")
				var claim room.Receipt
				if err != nil || json.Unmarshal([]byte(out), &claim) != nil {
					break
				}
				worked = append(worked, claim.Need.Item)
				p.run("done", string(room.N(claim.Need.N)), "--shipped", "the work", "--where", "main", "--as", "owner")
			}
			p.want("what could be claimed", worked, c.worked)
			p.want("a run after the work", p.load(path).Entries, "0")
			p.run("verify")
		})
	}
}

func TestANeedKeepsWhatItsTaskSaid(t *testing.T) {
	p := newProject(t)
	p.load(fixture(t, "beads"))
	done, open := p.thread("shop-p9"), p.thread("shop-c3").Work
	n, posted := open.Need, p.thread("shop-c3").Posts[0].Post.Args
	p.want("the need", fmt.Sprintln(n.Title, n.Priority, n.Tags, n.Author, posted.By, n.Created, posted.Updated, n.After),
		fmt.Sprintf("Checkout page 1 [web payments] owner chair 2026-03-02T15:00:00.123Z 2026-03-04T09:00:00.000Z [%d]\n", done.Work.Need.N))
	p.want("its words", open.Text+"|"+open.Detail, "One page, no account needed.|## Design\n\nServer-rendered form\n\n## Acceptance Criteria\n\n"+
		"A guest can pay\n\n## Notes\n\nMind the VAT\n\nFrom beads:\n- external_ref: gh-41\n- issue_type: feature\n"+
		"- dependency on shop-p9 (blocks)\n- dependency on shop-e1 (parent-child)")
	var history []string
	for _, post := range done.Posts[1:] {
		history = append(history, fmt.Sprintln(post.Byline(), post.Act(), post.Post.Args.When, post.Words.Text))
	}
	p.want("the thread", strings.Join(history, ""), `"crew/api one" (via import) update on #4 2026-03-03T11:00:00.000Z The sandbox rejects zloty amounts
owner moved #4 to done 2026-03-03T17:30:00.000Z Merged as 4f2a91c
`)
	if out := p.run("search", "ZLOTY") + p.run("search", "cents"); !strings.Contains(out, "Payment client") || !strings.Contains(out, "prices: Prices") {
		t.Errorf("search finds:\n%s", out)
	}

	held := fmt.Sprint(p.thread("shop-s5").Work.Need.N)
	if out, err := p.try("claim", held, "--as", "owner"); err == nil || !strings.Contains(out, "web (via import)") {
		t.Errorf("claiming work in progress: %v, %s", err, out)
	}
	p.run("rule", "release", held, "--as", "owner")
	p.run("claim", held, "--as", "owner")
	p.run("verify")
}

func TestSourcesWithTheSameIDsStayApart(t *testing.T) {
	p := newProject(t)
	tasks := func(name string, tasks ...string) string {
		return p.write(name, `{"master":{"tasks":[`+strings.Join(tasks, ",")+`]}}`)
	}
	const setUp, api, web = `{"id":1,"title":"Set up","description":"A Go module"}`, `{"id":2,"title":"API","dependencies":[1]}`, `{"id":3,"title":"Web"}`
	p.load(tasks("a.json", setUp, api, web))
	other := p.load(tasks("b.json", `{"id":1,"title":"Set up","description":"A Rust crate"}`, `{"id":2,"title":"CLI","dependencies":[1]}`))
	p.want("another project", fmt.Sprint(other.Tasks, kinds(other)), "{2 2} [same_id:1 same_id:2]")

	later := p.load(tasks("moved.json", `{"id":1,"title":"Set up","description":"A Go workspace"}`, api, web, `{"id":4,"title":"Docs","dependencies":[1]}`))
	p.want("the first project, later", fmt.Sprint(later.Tasks, kinds(later)), "{4 1} [changed:1]")
	var graph []string
	for _, n := range p.needs() {
		graph = append(graph, fmt.Sprint(n.N, " ", n.Title, n.After))
	}
	p.want("the needs", graph, "[3 Set up[] 5 Web[] 6 Set up[] 4 API[3] 7 CLI[6] 8 Docs[3]]")
	p.want("both again", p.load("a.json").Entries+p.load("b.json").Entries, "0")
}

func TestABrokenFileWritesNothing(t *testing.T) {
	p := newProject(t)
	p.run("need", "Already here", "--as", "owner")
	before := p.run("log", "--json")
	p.write("issues.jsonl", `{"id":"a","title":"Fine"}`+"\n"+`{"id":"b","title":"Cut}`+"\n")
	if out, err := p.try("import", "issues.jsonl", "--as", "owner"); err == nil || !strings.Contains(out, "issues.jsonl, line 2: not valid JSON") {
		t.Errorf("got %v, %s", err, out)
	}
	p.want("the log", p.run("log", "--json"), before)
}

func TestAPipeIsReadLikeAFile(t *testing.T) {
	p := newProject(t)
	pipe := func(text string, args ...string) string {
		cmd := testbin.Command(t, p.home, p.dir, append([]string{"import", "-", "--as", "owner"}, args...)...)
		cmd.Stdin = strings.NewReader(text)
		out, _ := cmd.CombinedOutput()
		return string(out)
	}
	for _, c := range [][2]string{
		{"", "standard input: it is empty"},
		{"[{\"number\":1,\"title\":\"a\"},\n{", "standard input, line 2: the file ends in the middle"},
		{`[{"number":7,"title":"Mend the cart"}]`, "Imported 1 task from standard input (GitHub)"},
		{`[{"number":7,"title":"Mend the cart"}]`, "Nothing new in standard input"},
	} {
		if out := pipe(c[0]); !strings.Contains(out, c[1]) {
			t.Errorf("%q: got %s, want %s", c[0], out, c[1])
		}
	}
	exported := p.run("export", "--format", "beads")
	if out := pipe(exported) + pipe(exported, "--room", "other"); !strings.Contains(out, "Nothing new") || !strings.Contains(out, "Imported 1 task") {
		t.Errorf("the room's own export, into it and into another: %s", out)
	}
	if out := p.run("show", "gh-7", "--room", "other"); !strings.Contains(out, "Mend the cart") {
		t.Errorf("the other room has: %s", out)
	}
	if out, err := p.try("export", "--format", "csv"); err == nil || !strings.Contains(out, "use log or beads") {
		t.Errorf("an unknown format: %v, %s", err, out)
	}
}

func TestNothingPastALimitIsLost(t *testing.T) {
	p := newProject(t)
	title, description, note := strings.Repeat("é", 600), strings.Repeat("語", 200_000), strings.Repeat("n", 300_000)
	var lines, all []string
	for i := range 201 {
		lines, all = append(lines, fmt.Sprintf(`{"id":"p%d","title":"Part"}`, i)), append(all, fmt.Sprint("p", i))
	}
	list, _ := json.Marshal(all)
	lines = append(lines, fmt.Sprintf(`{"id":"big","title":%q,"description":%q,"labels":%s,"dependencies":%[3]s,"comments":[{"author":"a\u0000b","text":%q}]}`,
		title, description, list, note))
	r := p.load(p.write("issues.jsonl", strings.Join(lines, "\n")))
	p.want("the findings", len(r.Findings), "7")
	th := p.thread("big")
	var said, noted string
	for _, post := range th.Posts {
		if post.Post.Verb == record.Note || noted != "" {
			noted += post.Words.Detail
		} else {
			said += post.Words.Text + post.Words.Detail
		}
	}
	for what, whole := range map[string]string{"title": title, "description": description, "tags": strings.Join(all, ", "), "last prerequisite": " #203", "author": "a\x00b"} {
		if !strings.Contains(said, whole) {
			t.Errorf("the thread lacks the whole %s", what)
		}
	}
	p.want("the note", noted, note)
	p.want("the state of a need with too many prerequisites", th.Work.Need.State, "blocked")
	p.want("a second run", p.load("issues.jsonl").Entries, "0")
	p.run("verify")
}

// writeBacklog writes n beads issues. Every third waits for another, every fourth has a comment, and half are closed.
func writeBacklog(t testing.TB, n int) string {
	t.Helper()
	file, err := os.Create(filepath.Join(t.TempDir(), "issues.jsonl"))
	if err != nil {
		t.Fatal(err)
	}
	w := bufio.NewWriter(file)
	for i := range n {
		at := time.Unix(1_770_000_000+int64(i), 0).UTC().Format(time.RFC3339)
		_, _ = fmt.Fprintf(w, `{"id":"big-%d","title":"Mend part %[1]d","description":"It squeaks when the load is high, and nobody knows why.","status":%q,"priority":%d,"created_at":%q`,
			i, [...]string{"open", "closed"}[i%2], i%5, at)
		if i%3 == 2 {
			_, _ = fmt.Fprintf(w, `,"dependencies":[{"depends_on_id":"big-%d","type":"blocks"}]`, int64(i)*2654435761%1000003%int64(i))
		}
		if i%4 == 0 {
			_, _ = fmt.Fprintf(w, `,"comments":[{"author":"api","text":"Seen again today","created_at":%q}]`, at)
		}
		_, _ = w.WriteString("}\n")
	}
	if err := w.Flush(); err != nil {
		t.Fatal(err)
	}
	if err := file.Close(); err != nil {
		t.Fatal(err)
	}
	return file.Name()
}

func TestRacingImportsOfALargeBacklogAddItOnce(t *testing.T) {
	if testing.Short() {
		t.Skip("imports a large backlog")
	}
	p := newProject(t)
	path := writeBacklog(t, 5000)
	first := testbin.Command(t, p.home, p.dir, "import", path, "--as", "owner")
	if err := first.Start(); err != nil {
		t.Fatal(err)
	}
	// On a slow machine one may give up on the write lock; the run after both then finds it all there.
	_, secondErr := p.try("import", path, "--as", "owner")
	if err := first.Wait(); err != nil && secondErr != nil {
		t.Fatal(err, secondErr)
	}
	p.want("a third run", p.load(path).Tasks, "{5000 0}")
	p.want("the needs", len(p.needs()), "5000")
	for range 2 { // before the index is filled, and after
		var found room.Found
		p.decode(&found, "search", "big-2345")
		p.want("the search", fmt.Sprint(len(found.Hits), " ", found.Hits[0].Need.Title), "1 Mend part 2345")
	}
	p.run("verify")
}

func BenchmarkImport(b *testing.B) {
	path := writeBacklog(b, 100_000)
	var entries int64
	for b.Loop() {
		r, err := room.Open(room.Options{Home: b.TempDir(), Room: "big"})
		if err != nil {
			b.Fatal(err)
		}
		report, err := Run(b.Context(), r.As(room.Owner, record.ViaCLI), Options{Path: path})
		if err != nil {
			b.Fatal(err)
		}
		if entries += report.Entries; r.Close() != nil {
			b.Fatal("the room did not close")
		}
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(entries), "ns/entry")
}

func TestAnImportARebuildAndARestoreLeaveTheSearchIndexFilled(t *testing.T) {
	if testing.Short() {
		t.Skip("imports a large backlog")
	}
	p := newProject(t)
	passphrase, backup := p.write("passphrase", "five quiet tables"), filepath.Join(p.dir, "room.age")
	for _, command := range [][]string{
		{"import", writeBacklog(t, 4000), "--as", "owner", "--room", "first"},
		{"rebuild", "--room", "first"},
		{"backup", backup, "--passphrase-file", passphrase, "--room", "first"},
		{"restore", backup, "--passphrase-file", passphrase, "--room", "second"},
	} {
		p.run(command...)
		name := command[len(command)-1]
		r, err := room.Open(room.Options{Home: filepath.Join(p.home, ".dispatch"), Room: name})
		if err != nil {
			t.Fatal(err)
		}
		found, err := r.Search(t.Context(), room.SearchRequest{Query: "big-3997"})
		if err = errors.Join(err, r.Close()); err != nil {
			t.Fatal(err)
		}
		p.want("after "+command[0]+", the hits and whether the index is behind", fmt.Sprint(len(found.Hits), found.Behind), "1 false")
		p.run("verify", "--deep", "--room", name)
	}
}

func TestARedactedTaskIsNeitherFoundNorImportedAgain(t *testing.T) {
	p := newProject(t)
	path := writeBacklog(t, 200) // enough for the index to be filled
	p.load(path)
	var found room.Found
	p.decode(&found, "search", "big-197") // which no other issue names
	p.run("redact", fmt.Sprint(found.Hits[0].Post.Seq), "--as", "owner")
	p.want("a search", p.run("search", "big-197"), "No post matches.\n")
	again := p.load(path)
	p.want("a second run", fmt.Sprint(again.Entries, again.Findings), "0 []")
	p.run("verify")
}

func TestTheBoardAPIGivesAnImportedBoardBack(t *testing.T) {
	p := newProject(t)
	path := filepath.Join(fixture(t, "board"), "board.json")
	p.load(path)
	serve := testbin.Command(t, p.home, p.dir, "serve", "--listen", "127.0.0.1:0")
	stdout, err := serve.StdoutPipe()
	if err = cmp.Or(err, serve.Start()); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = serve.Wait() }) // the test's end kills it
	var base string
	for lines := bufio.NewScanner(stdout); base == "" && lines.Scan(); {
		_, base, _ = strings.Cut(lines.Text(), "VERS_INFRA_URL=")
	}
	var file struct{ Tasks []map[string]any }
	data, err := os.ReadFile(path)
	if err = cmp.Or(err, json.Unmarshal(data, &file)); err != nil {
		t.Fatal(err)
	}
	for _, want := range file.Tasks {
		for key, unset := range map[string]any{"tags": []any{}, "dependencies": []any{}, "notes": []any{}, "artifacts": []any{}, "score": 0} {
			if want[key] == nil {
				want[key] = unset
			}
		}
		resp, err := http.Get(fmt.Sprint(base, "/board/tasks/", want["id"]))
		if err != nil {
			t.Fatal(err)
		}
		var got map[string]any
		if err := errors.Join(json.NewDecoder(resp.Body).Decode(&got), resp.Body.Close()); err != nil {
			t.Fatal(err)
		}
		p.want("the task", got, fmt.Sprint(want))
	}
}
