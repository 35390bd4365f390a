package tracker

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/go-json-experiment/json"

	"dispatchroom/internal/importer/kept"
)

// fuzzReader holds a reader to its two outcomes: a refusal with a line, or ordered tasks that are whole text.
func fuzzReader(f *testing.F, seed string, read func(*Source, string) error) {
	f.Add(contents(f, seed))
	f.Fuzz(func(t *testing.T, text string) {
		s := newSource()
		if err := read(s, text); err != nil {
			if e, ok := errors.AsType[*Error](err); !ok || e.Line < 1 || e.Cause == "" {
				t.Fatalf("a refusal without line or cause: %v", err)
			}
			return
		}
		if err := s.settle(); err != nil && len(s.unreadable) > 0 {
			return
		} else if err != nil {
			t.Fatal(err)
		}
		for _, task := range tasksOf(t, s) {
			if _, err := json.Marshal(task); err != nil || task.ID == "" || task.Title == "" || task.Priority < 0 || task.Priority > 4 {
				t.Fatalf("%+v: %v", task, err)
			}
			if task.Kept != nil {
				if read := kept.Read(task.Kept.String()); fmt.Sprintf("%q", read) != fmt.Sprintf("%q", *task.Kept) {
					t.Fatalf("%q is read back as %q", *task.Kept, read)
				}
			}
		}
		if s.Len() < len(s.nodes) && len(s.Findings) < len(s.nodes)-s.Len() {
			t.Fatalf("%d of %d tasks are left, with the findings %v", s.Len(), len(s.nodes), s.Findings)
		}
	})
}

func fuzzJSON(f *testing.F, seed string) {
	fuzzReader(f, seed, func(s *Source, text string) error { return s.readJSON("file", strings.NewReader(text)) })
}

func FuzzBoard(f *testing.F)      { fuzzJSON(f, boardFile) }
func FuzzTaskMaster(f *testing.F) { fuzzJSON(f, taskMasterFile) }
func FuzzGitHub(f *testing.F)     { fuzzJSON(f, gitHubFile) }

func FuzzBeads(f *testing.F) {
	f.Add(`{"id":"a","title":"t","issue_type":"epic","dependencies":[{"depends_on_id":"b","type":"waits-for"}],"metadata":{"dispatch":{"n":4}}}
{"id":"b","title":"t","status":"closed","parent":"a","dependencies":["a"],"metadata":{"dispatch":{"n":3,"state":"closed"}}}`)
	fuzzJSON(f, beadsFile)
}

// FuzzSettings tries the YAML in which Backlog.md and beads keep theirs.
func FuzzSettings(f *testing.F) {
	f.Add("statuses: [To Do, Done]\npriorities: [a, b]\nstatus:\n  custom: triage:active")
	f.Add("a: &a [*a]")
	f.Fuzz(func(t *testing.T, text string) {
		v, err := parseYAML(text, 0)
		if e, ok := errors.AsType[*Error](err); err != nil && (!ok || e.Line < 1) || err == nil && v.shape != object {
			t.Fatalf("got %+v, %v", v, err)
		}
	})
}

func FuzzTime(f *testing.F) {
	for _, seed := range []string{"2026-03-04T05:06:07.5+02:00", "4 Mar 2026 9:30 am", "04/03/2026", "1772600767"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if got, err := parseTime(text); err == nil {
			if again, err := parseTime(got.Format(time.RFC3339Nano)); err != nil || !again.Equal(got) {
				t.Fatalf("%v is read back as %v, %v", got, again, err)
			}
		}
	})
}

func FuzzBacklog(f *testing.F) {
	fuzzReader(f, backlogFile, func(s *Source, text string) error {
		return s.readBacklog("backlog", fstest.MapFS{
			"tasks/task-2 - B.md":   {Data: []byte(text)},
			"archive/task-1 - A.md": {Data: []byte("---\nid: task-1\ndependencies: [MAP-2]\n---\n")},
		}, "")
	})
}
