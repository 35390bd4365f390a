package faults

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"dispatchroom/internal/mcptest"
)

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
