// Bench measures the dispatch binary against its speed goals, and prints
// Markdown tables. Each figure is a ratio between things that were measured in
// turns within the one run, so run it on an otherwise idle machine.
//
//	go run ./cmd/bench [-only calls,writers] [-posts 1000000] [-peers DIR]
package main

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// A section is a group of measurements that can run by itself.
type section struct {
	name, title string
	run         func(*bench)
}

var sections = []section{
	{"calls", "Tool calls", (*bench).calls},
	{"writers", "Sixteen writing processes", (*bench).writers},
	{"waking", "Waking", (*bench).waking},
	{"hooks", "Hooks", (*bench).hooks},
	{"tokens", "Token cost", (*bench).tokens},
	{"board", "The board API", (*bench).board},
	{"verify", "Verify", (*bench).verify},
	{"upkeep", "Export, backup, restore, redact and rebuild", (*bench).upkeep},
	{"import", "Import", (*bench).imports},
	{"scale", "A large room against a small one, on SQLite", (*bench).scaleSQLite},
	{"shapes", "Awkward rooms against a small one", (*bench).shapes},
	{"postgres", "PostgreSQL", (*bench).postgres},
	{"scale-postgres", "A large room against a small one, on PostgreSQL", (*bench).scalePostgres},
	{"remote", "A full room of waiting remote seats", (*bench).remote},
	{"peers", "Task Master and Backlog.md", (*bench).againstPeers},
}

// A bench is one run.
type bench struct {
	dir      string // scratch space
	dispatch string // the binaries
	floor    string
	rounds   int
	posts    int
	peers    string
	keep     string
	folders  int
	missed   int
	cleanups []func()
}

func main() {
	var names []string
	for _, s := range sections {
		names = append(names, s.name)
	}
	b := &bench{}
	only := flag.String("only", strings.Join(names, ","), "the sections to run")
	flag.IntVar(&b.rounds, "rounds", 1000, "how often each quick call is timed")
	flag.IntVar(&b.posts, "posts", 1_000_000, "the size of the large room")
	flag.StringVar(&b.peers, "peers", "", "install Task Master and Backlog.md in this `folder` (1.5 GB) unless they are there, and run them too")
	flag.StringVar(&b.keep, "keep", "", "keep the filled SQLite rooms in this `folder`, and use them again")
	flag.Parse()
	chosen := strings.Split(*only, ",")
	for _, name := range chosen {
		if !slices.Contains(names, name) {
			fmt.Fprintf(os.Stderr, "bench: there is no section %q; choose among %s\n", name, strings.Join(names, ", "))
			os.Exit(2)
		}
	}
	b.run(chosen)
}

func (b *bench) run(chosen []string) {
	b.dir = must(os.MkdirTemp("", "dispatch-bench-"))
	defer func() { check(os.RemoveAll(b.dir)) }()
	defer b.cleanUp(0)
	b.dispatch, b.floor = b.build("dispatchroom/cmd/dispatch"), b.build("dispatchroom/cmd/bench/floor")
	fmt.Printf("%s, %s/%s, %d cores\n", runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
	for _, s := range sections {
		if slices.Contains(chosen, s.name) && (s.name != "peers" || b.peers != "") {
			fmt.Printf("\n### %s\n\n| What | Measured | Against | Ratio | Goal |\n|---|---|---|---|---|\n", s.title)
			mark := len(b.cleanups)
			s.run(b)
			b.cleanUp(mark)
		}
	}
	fmt.Printf("\nGoals missed: %d\n", b.missed)
}

func (b *bench) build(pkg string) string {
	path := filepath.Join(b.dir, filepath.Base(pkg)+".exe")
	cmd := exec.Command("go", "build", "-o", path, pkg)
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	output(cmd)
	return path
}

// later runs fn at the end of the section.
func (b *bench) later(fn func()) { b.cleanups = append(b.cleanups, fn) }

func (b *bench) cleanUp(mark int) {
	for len(b.cleanups) > mark {
		last := len(b.cleanups) - 1
		fn := b.cleanups[last]
		b.cleanups = b.cleanups[:last]
		fn()
	}
}

// folder makes an empty one in the scratch space.
func (b *bench) folder() string {
	b.folders++
	dir := filepath.Join(b.dir, fmt.Sprint(b.folders))
	check(os.Mkdir(dir, 0o700))
	return dir
}

// A failed call makes every figure worthless, so any error ends the run.
func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

func output(cmd *exec.Cmd) string {
	out, err := cmd.CombinedOutput()
	if err != nil {
		panic(fmt.Errorf("%s: %w\n%s", filepath.Base(cmd.Path), err, out))
	}
	return string(out)
}

func progress(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }
