package faults

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"dispatchroom/internal/mcptest"
	"dispatchroom/internal/pgtest"
)

// The search index holds the starts of words, each without what it shares with the one before. No
// other word here starts with this letter, so the secret's first key is stored whole.
const (
	secret    = "ǂqzvkxjwpfmbgyhd"
	secretKey = "ǂqzv"
)

// traces lists the files under a folder that hold the start of the secret.
func traces(t *testing.T, folder string) (files []string) {
	check(t, filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		// Windows locks a part of some files, and the locks' own files are empty.
		if err != nil || entry.IsDir() || strings.HasSuffix(path, "lock") || strings.HasSuffix(path, "-shm") {
			return err
		}
		content, err := os.ReadFile(path)
		if bytes.Contains(content, []byte(secretKey)) {
			files = append(files, filepath.Base(path))
		}
		return err
	}))
	return files
}

// leakAndRedact puts the secret into every kind of place, checks with indexed that the index has it, and erases it.
func (s *site) leakAndRedact(indexed func() bool) {
	t := s.t
	api, chair := s.agent("api"), s.agent("chair", "--chair")
	need := mcptest.Seq(chair.OK("need", args{"title": "use " + secret, "tags": []string{secret}, "detail": strings.Repeat("padding "+secret+"\n", 3000)}))
	chair.OK("need", args{"edit": need, "text": "an edit, which the index files under the title too"})
	api.OK("claim", args{"need": need})
	leaks := []string{need, mcptest.Seq(api.OK("status", args{"doing": secret, "text": secret}))}

	// Enough follows to split and rewrite pages, fill the search index and wrap the write-ahead log.
	for i := range 400 {
		chair.OK("need", args{"title": fmt.Sprint("filler ", i), "tags": []string{fmt.Sprint("tag", i)}})
	}
	s.ok("custody", "api", "--autonomy", "review", "--as", "owner")
	api.OK("post", args{"text": secret + " again"}, "NOT POSTED")
	leaks = append(leaks, mcptest.Seq(s.ok("approve", "api", "--as", "owner")))
	contains(t, s.ok("search", secret), need)
	until(t, "the index has the secret's keys", indexed)
	waiting := chair.Go("claim", args{"need": need, "wait": 45}) // two servers keep the database open, and one is in a wait

	for _, leak := range leaks {
		s.ok("redact", leak, "--as", "owner")
	}
	if indexed() {
		t.Error("the index still has the secret's keys")
	}
	check(t, waiting.Cancel())
	for _, view := range []string{s.ok("log", "--json"), s.ok("show", need), s.ok("ledger", "--all"), s.ok("roster"), api.OK("join", nil), chair.OK("ledger", args{"need": need})} {
		if strings.Contains(view, secret) {
			t.Errorf("a view still shows the words:\n%.2000s", view)
		}
	}
}

func TestRedactedWordsAreInNoFile(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.leakAndRedact(func() (has bool) {
		db := s.sqlite()
		check(t, db.QueryRow(`SELECT EXISTS (SELECT 1 FROM search_data WHERE instr(block, ?))`, []byte(secretKey)).Scan(&has))
		check(t, db.Close())
		return has
	})
	if files := traces(t, s.home); len(files) > 0 {
		t.Errorf("the words or their keys are still in %v", files)
	}
	s.ok("post", secretKey, "--as", "owner")
	if len(traces(t, s.home)) == 0 {
		t.Error("the search of the files misses a post")
	}
	s.verified()
}

func TestRedactedWordsAreInNoTableOfPostgreSQL(t *testing.T) {
	t.Parallel()
	server := pgtest.Own(t)
	s := newSiteAt(t, server.Room("trial"))
	conn := pgtest.Connect(t, s.room)
	onDisk := func() []string {
		s.byHand("CHECKPOINT")
		return traces(t, server.Folder())
	}
	s.leakAndRedact(func() (has bool) {
		check(t, conn.QueryRow(t.Context(), `SELECT EXISTS (SELECT FROM search WHERE $1 = ANY (keys))`, secretKey).Scan(&has))
		s.byHand("ANALYZE") // as the server does by itself, keeping samples of the columns
		if has && len(onDisk()) == 0 {
			t.Fatal("the search of the files misses the secret")
		}
		return has
	})
	if files := onDisk(); len(files) > 0 {
		t.Errorf("the words or their keys are still in the files %v", files)
	}
	s.verified()
}
