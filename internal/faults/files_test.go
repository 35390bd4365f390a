package faults

import (
	"bytes"
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"hash/fnv"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"dispatchroom/internal/mcptest"
	"dispatchroom/room/terms"
	"dispatchroom/store/postings"
)

// traces lists the files of the home folder that hold a text.
func (s *site) traces(text string) (files []string) {
	check(s.t, filepath.WalkDir(s.home, func(path string, entry fs.DirEntry, err error) error {
		// Windows locks a part of some files, and the locks' own files are empty.
		if err != nil || entry.IsDir() || strings.HasSuffix(path, "lock") || strings.HasSuffix(path, "-shm") {
			return err
		}
		content, err := os.ReadFile(path)
		if bytes.Contains(content, []byte(text)) {
			files = append(files, filepath.Base(path))
		}
		return err
	}))
	return files
}

func TestRedactedWordsAreInNoFile(t *testing.T) {
	t.Parallel()
	s, secret := newSite(t), strings.ToLower(rand.Text())
	api, chair := s.agent("api"), s.agent("chair", "--chair")
	need := mcptest.Seq(chair.OK("need", args{"title": "use " + secret, "tags": []string{secret}, "detail": strings.Repeat("padding "+secret+"\n", 3000)}))
	api.OK("claim", args{"need": need})
	leaks := []string{need, mcptest.Seq(api.OK("status", args{"doing": secret, "text": secret}))}

	// Enough follows to split and rewrite pages, fill the search index and wrap the write-ahead log.
	for i := range 400 {
		chair.OK("need", args{"title": fmt.Sprint("filler ", i), "tags": []string{fmt.Sprint("tag", i)}})
	}
	s.ok("custody", "api", "--autonomy", "review", "--as", "owner")
	api.OK("post", args{"text": secret + " again"}, "NOT POSTED")
	leaks = append(leaks, mcptest.Seq(s.ok("approve", "api", "--as", "owner")))
	// The index holds a key in place of each word, from which a guess could be confirmed. Its list's length and width follow it.
	keyTraces := func() (files []string) {
		key := fnv.New32a()
		_, _ = key.Write([]byte(terms.Parse(secret).Keys()[0])) // a hash takes any bytes
		for _, head := range []byte{4*1 + 1, 4*2 + 1} {
			files = append(files, s.traces(string(append(binary.BigEndian.AppendUint32(nil, key.Sum32()&^(postings.KeyStep-1)), head)))...)
		}
		return files
	}
	if found := s.ok("search", secret); !strings.Contains(found, need) || len(s.traces(secret)) == 0 || len(keyTraces()) == 0 {
		t.Fatalf("the words are not there to begin with:\n%s", found)
	}
	waiting := chair.Go("claim", args{"need": need, "wait": 45}) // two servers keep the database open, and one is in a wait

	for _, leak := range leaks {
		s.ok("redact", leak, "--as", "owner")
	}
	if files := append(s.traces(secret), keyTraces()...); len(files) > 0 {
		t.Errorf("the words or their keys are still in %v", files)
	}
	check(t, waiting.Cancel())
	for _, view := range []string{s.ok("log", "--json"), s.ok("show", need), s.ok("ledger", "--all"), s.ok("roster"), api.OK("join", nil), chair.OK("ledger", args{"need": need})} {
		if strings.Contains(view, secret) {
			t.Errorf("a view still shows the words:\n%.2000s", view)
		}
	}
	chair.OK("post", args{"text": "on we go"})
	s.verified()
}

func TestAMissingOrWrongSealingKeyStopsWritesUntilItIsBack(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.ok("post", "before", "--as", "owner")
	file := s.path("seal.key")
	key, err := os.ReadFile(file)
	check(t, err)
	var api *mcptest.Agent
	for _, fault := range []struct{ content, words string }{
		{"", "is missing"}, {strings.Repeat("ab", 32), "does not open"}, {"not hex", "32 bytes in hex"},
	} {
		if check(t, os.RemoveAll(file)); fault.content != "" {
			check(t, os.WriteFile(file, []byte(fault.content), 0o600))
		}
		if api == nil {
			api = s.agent("api")
		}
		api.Refused("post", args{"text": "during"}, fault.words, file)
		s.fails(fault.words, "post", "during", "--as", "owner")
		s.fails(fault.words, "checkpoint")
		s.fails(fault.words, "backup", filepath.Join(s.home, "room.age"))
		s.holds("before")
		if now, _ := os.ReadFile(file); string(now) != fault.content {
			t.Fatal("a new sealing key took the place of the real one")
		}
	}
	check(t, os.WriteFile(file, key, 0o600))
	api.OK("post", args{"text": "after"})
	s.holds("before", "after")
}

func TestADamagedDatabaseIsNamedAndNeverReplaced(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	api, texts := s.agent("api"), []string{}
	for i := range 60 {
		texts = append(texts, fmt.Sprint("post ", i))
		api.OK("post", args{"text": texts[i]})
	}
	check(t, api.Close())
	backup := filepath.Join(t.TempDir(), "room.age")
	s.ok("backup", backup)
	sound, err := os.ReadFile(s.database())
	check(t, err)

	const page = 4096
	noise := func(from, to int) []byte {
		damaged := bytes.Clone(sound)
		copy(damaged[from:to], bytes.Repeat([]byte("noise"), len(sound)))
		return damaged
	}
	for name, damaged := range map[string][]byte{
		"missing": nil, "emptied": {}, "its header": noise(0, 100), "cut in half": sound[:len(sound)/2], "all but a page": noise(page, len(sound)),
	} {
		if check(t, os.RemoveAll(s.database())); damaged != nil {
			check(t, os.WriteFile(s.database(), damaged, 0o600))
		}
		s.fails("dispatch restore", "post", "lost?", "--as", "owner")
		s.fails("dispatch restore", "ledger")
		s.fails("dispatch restore", "verify")
		newcomer := s.agent("web")
		newcomer.Refused("post", args{"text": "lost?"}, "dispatch restore")
		newcomer.Kill()
		s.fails("out of the home folder", "restore", backup)
		if now, _ := os.ReadFile(s.database()); !bytes.Equal(now, damaged) {
			t.Fatalf("%s: the database was written to", name)
		}
	}

	// Whichever page goes, a deep verify tells.
	for at := page; at < len(sound); at += 3 * page {
		check(t, os.WriteFile(s.database(), noise(at, at+page), 0o600))
		s.fails("damaged", "verify", "--deep")
	}

	check(t, os.Rename(filepath.Dir(s.database()), filepath.Join(t.TempDir(), "damaged")))
	s.ok("restore", backup)
	s.ok("post", "after", "--as", "owner")
	s.holds(append(texts, "after")...)
}
