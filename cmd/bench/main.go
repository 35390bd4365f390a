// Bench measures the dispatch binary against its speed goals, and prints
// Markdown tables. Each figure is a ratio between things that were measured in
// turns within the one run, so run it on an otherwise idle machine.
//
//	go run ./cmd/bench -released BINARY -peers DIR   every goal, in about twelve minutes
//	go run ./cmd/bench -only calls,writers           some of them; -help lists the sections
//	go run ./cmd/bench -all                          also what has no goal
package main

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"
)

// A section is a group of measurements that can run by itself.
type section struct {
	name, title string
	run         func(*bench)
}

// sections has those with goals, which run by default. The first few are what users wait and pay for.
var sections = []section{
	{"turns", "An agent's calls and bytes", (*bench).turns},
	{"landing", "Landing", (*bench).landing},
	{"team", "Running a team", (*bench).team},
	{"hooks", "Hooks", (*bench).hooks},
	{"calls", "Tool calls", (*bench).calls},
	{"filters", "Filters of the ledger and of claims", (*bench).filters},
	{"peers", "Task Master and Backlog.md", (*bench).againstPeers},
	{"scale", "A large room against a small one, on SQLite", (*bench).scaleSQLite},
	{"plan", "Plans", (*bench).plans},
	{"import", "Import", (*bench).imports},
	{"migration", "Migration from schema 1", (*bench).migration},
	{"writers", "Sixteen writing processes", (*bench).writers},
	{"waking", "Waking", (*bench).waking},
	{"verify", "Verify", (*bench).verify},
	{"board", "The board API", (*bench).board},
	{"postgres", "PostgreSQL", (*bench).postgres},
}

// extras run only on request.
var extras = []section{
	{"upkeep", "Export, backup, restore, redact and rebuild", (*bench).upkeep},
	{"shapes", "Awkward rooms against a small one", (*bench).shapes},
	{"postgres-spread", "PostgreSQL, from several processes", (*bench).postgresSpread},
	{"scale-postgres", "A large room against a small one, on PostgreSQL", (*bench).scalePostgres},
	{"remote", "A full room of waiting remote seats", (*bench).remote},
}

// A bench is one run.
type bench struct {
	dir      string // scratch space
	dispatch string // the binaries
	floor    string
	rounds   int
	posts    int
	peers    string
	released string
	keep     string
	folders  int
	missed   int
	cleanups []func()
}

func main() {
	b := &bench{}
	only := flag.String("only", "", "run only these `sections`: "+names(sections)+"; and of the extras, "+names(extras))
	all := flag.Bool("all", false, "run the extras too")
	flag.IntVar(&b.rounds, "rounds", 1000, "how often each quick call is timed")
	flag.IntVar(&b.posts, "posts", 1_000_000, "the size of the large room, of which a tenth are needs")
	flag.StringVar(&b.peers, "peers", "", "install Task Master and Backlog.md in this `folder` (1.5 GB) unless they are there, and run them too")
	flag.StringVar(&b.released, "released", "", "a dispatch `binary` of schema 1, to make the room that is migrated")
	flag.StringVar(&b.keep, "keep", "", "keep the filled SQLite rooms in this `folder`, and use them again")
	flag.Parse()
	if b.rounds < block || b.posts < 10*smallRoom || flag.NArg() > 0 {
		usage("it takes no arguments, at least %d -rounds and at least %d -posts", block, 10*smallRoom)
	}
	every, chosen := slices.Concat(sections, extras), sections
	if *all {
		chosen = every
	}
	if *only != "" {
		chosen = nil
		for name := range strings.SplitSeq(*only, ",") {
			i := slices.IndexFunc(every, func(s section) bool { return s.name == name })
			if i < 0 {
				usage("there is no section %q; choose among %s", name, names(every))
			}
			chosen = append(chosen, every[i])
		}
	}
	if b.released != "" {
		b.released = must(filepath.Abs(must(exec.LookPath(b.released))))
	}
	if failed := b.run(chosen); failed {
		os.Exit(1)
	}
}

func usage(format string, args ...any) {
	progress("bench: "+format, args...)
	os.Exit(2)
}

func names(sections []section) string {
	all := make([]string, len(sections))
	for i, s := range sections {
		all[i] = s.name
	}
	return strings.Join(all, ", ")
}

func (b *bench) run(chosen []section) (failed bool) {
	b.dir = must(os.MkdirTemp("", "dispatch-bench-"))
	defer func() { check(os.RemoveAll(b.dir)) }()
	defer b.cleanUp(0)
	b.dispatch, b.floor = b.build("dispatchroom/cmd/dispatch"), b.build("dispatchroom/cmd/bench/floor")
	fmt.Printf("%s, %s/%s, %d cores\n", runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
	var unmeasured []section
	for _, s := range chosen {
		fmt.Printf("\n### %s\n\n| What | Measured | Against | Ratio | Goal |\n|---|---|---|---|---|\n", s.title)
		began := time.Now()
		if why := b.try(s); why != nil {
			fmt.Printf("\nNot measured to its end: %v\n", why)
			_, lacked := why.(lack)
			unmeasured, failed = append(unmeasured, s), failed || !lacked
		}
		progress("%s took %s", s.name, time.Since(began).Round(time.Second))
	}
	fmt.Printf("\nGoals missed: %d. Sections not measured: %s.\n", b.missed, cmp.Or(names(unmeasured), "none"))
	return failed
}

// A lack ends a section that cannot run without a flag.
type lack string

// try runs a section, and returns what ended it early, if anything did.
func (b *bench) try(s section) (why any) {
	defer func() { why = recover() }()
	defer b.cleanUp(len(b.cleanups))
	s.run(b)
	return nil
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

// A failed call makes every figure worthless, so any error ends its section.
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
