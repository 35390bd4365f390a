package main

import (
	"bufio"
	"crypto/ed25519"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"
)

// bareRates returns how many 600-byte messages one core signs in a second, and all cores verify.
func bareRates() (signs, verifies float64) {
	const n = 20000
	public, key, err := ed25519.GenerateKey(nil)
	check(err)
	message := make([]byte, 600)
	var sig []byte
	signing := together(1, func(int) {
		for range n {
			sig = ed25519.Sign(key, message)
		}
	})
	verifying := together(runtime.NumCPU(), func(int) {
		for range n {
			if !ed25519.Verify(public, message, sig) {
				panic("a good signature did not verify")
			}
		}
	})
	return perSecond(n, signing), perSecond(n*runtime.NumCPU(), verifying)
}

// around runs fn between two takings of the bare rates, and returns their means.
func around(fn func()) (signs, verifies float64) {
	s1, v1 := bareRates()
	fn()
	s2, v2 := bareRates()
	return (s1 + s2) / 2, (v1 + v2) / 2
}

func (b *bench) verify() {
	medium := b.history(onSQLite, b.posts/10)
	export := filepath.Join(b.folder(), "room.jsonl")
	file := must(os.Create(export))
	cmd := medium.command("export")
	cmd.Stdout = file
	check(cmd.Run())
	check(file.Sync())
	check(file.Close())

	var took time.Duration
	var peak int64
	_, bare := around(func() { took, _ = medium.quietly("verify", export) })
	b.rates(fmt.Sprintf("An export of %d posts", b.posts/10), perSecond(b.posts/10, took), bare, "`ed25519.Verify` on all cores", atLeast(0.7))
	large := b.history(onSQLite, b.posts)
	_, bare = around(func() { took, peak = large.quietly("verify") })
	b.rates(fmt.Sprintf("A live room of %d posts, with its derived tables", b.posts), perSecond(b.posts, took), bare, "`ed25519.Verify` on all cores", atLeast(0.7))
	_, base := medium.quietly("verify")
	b.row("Peak memory", mib(peak), fmt.Sprintf("at %d posts %s", b.posts/10, mib(base)), float64(peak)/float64(base), atMost(flat))
}

// beadsFile writes n tasks, of which every third comes after the one before, half are closed and a fifth have a comment.
func (b *bench) beadsFile(n int) (path string) {
	path = filepath.Join(b.folder(), "issues.jsonl")
	file := must(os.Create(path))
	out := bufio.NewWriter(file)
	for i := range n {
		const when = `"2026-11-02T09:30:00Z"`
		line := fmt.Sprintf(`{"id":"app-%d","title":%q,"description":%q,"priority":%d,"labels":[%q],"created_by":"planner","created_at":%s,"status":%q`,
			i, title(i), needText, i%5, topic(i), when, []string{"closed", "open"}[2*i/n])
		if i%3 == 2 {
			line += fmt.Sprintf(`,"dependencies":[{"issue_id":"app-%d","depends_on_id":"app-%d","type":"blocks"}]`, i, i-1)
		}
		if i%5 == 0 {
			line += `,"comments":[{"author":"builder","text":"The refill is the hard part.","created_at":` + when + `}]`
		}
		must(out.WriteString(line + "}\n"))
	}
	check(out.Flush())
	check(file.Close())
	return path
}

func (b *bench) imports() {
	n := b.posts / postsPerNeed
	s, path := b.site(onSQLite), b.beadsFile(n)
	var took time.Duration
	bare, _ := around(func() { took, _ = s.quietly("import", path, "--as", "owner") })
	entries := int(s.info().Posts)
	b.rates(fmt.Sprintf("`import` of %d needs, in %d entries", n, entries), perSecond(entries, took), bare, "`ed25519.Sign` on one core", atLeast(0.3))
}

// migration has a released binary import a backlog, and its agent work through some more needs.
func (b *bench) migration() {
	if b.released == "" {
		panic(lack("it needs -released"))
	}
	s := b.site(onSQLite)
	released := func(arguments ...string) *exec.Cmd {
		cmd := s.command(arguments...)
		cmd.Path = b.released
		return cmd
	}
	output(released("import", b.beadsFile(b.posts/postsPerNeed/4), "--as", "owner"))
	worker := b.spawn(released("mcp", "--seat", "worker", "--autonomy", "run"))
	loop(worker, 0, b.posts/100)
	check(worker.Close())

	var took samples
	took.time(func() {
		if said := output(s.command("migrate")); !strings.Contains(said, "is upgraded") {
			panic(fmt.Errorf("-released made no room of schema 1: %s", said))
		}
	})
	verify, _ := s.quietly("verify")
	b.times(fmt.Sprintf("`migrate` of %d posts", s.info().Posts), took.median(), verify, "`verify`", atMost(2))
}
