//go:build unix

package land

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"dispatchroom/internal/gittest"
	"dispatchroom/internal/proc"
	"dispatchroom/internal/testbin"
)

var (
	kills = flag.Int("kills", 12, "how many times to kill a lander")
	races = flag.Int("races", 12, "how many batches to land against a person")
	seed  = flag.Uint64("seed", 1, "the seed of the campaigns")
)

const landerEnv = "LAND_TEST_ROOM"

// With landerEnv set, the test binary is a lander over a room that is kept in that file.
func TestMain(m *testing.M) {
	if path := os.Getenv(landerEnv); path != "" {
		config := Config{Repo: os.Args[1], Folder: os.Args[2], Branch: "main", Room: "shop", Check: projectCheck, Push: os.Args[3] == "true"}
		l := must(Open(context.Background(), config, loadRoom(path)))
		must(l.Drain(context.Background()))
		must(0, l.Close())
		return
	}
	gittest.Isolate()
	settings := filepath.Join(must(os.MkdirTemp("", "land-test-")), "gitconfig")
	must(0, os.WriteFile(settings, []byte("[protocol \"file\"]\nallow = always\n"), 0o600)) // for submodules
	must(0, os.Setenv("GIT_CONFIG_GLOBAL", settings))
	code := m.Run()
	must(0, os.RemoveAll(filepath.Dir(settings)))
	os.Exit(code)
}

func loadRoom(path string) *fakeRoom {
	room := &fakeRoom{}
	must(0, json.Unmarshal(must(os.ReadFile(path)), room))
	return room
}

func run(t *testing.T, args ...string) {
	t.Helper()
	if out, err := exec.Command(args[0], args[1:]...).CombinedOutput(); err != nil {
		t.Fatalf("%v: %v\n%s", args, err, out)
	}
}

func isRunning(pid string) bool {
	_, running := proc.Identify(must(strconv.Atoi(pid)))
	return running
}

// wantAgreement checks that the needs which the room calls landed are those on the branch, each once.
func (s *scene) wantAgreement(good []int64) {
	s.Helper()
	var landed []int64
	for _, landing := range s.room.Landings {
		landed = append(landed, landing.Need)
	}
	slices.Sort(landed)
	s.equal("the landed needs", landed, good)
	files := s.files("main")
	for _, n := range good {
		if !slices.Contains(files, fmt.Sprint("needs/", n)) {
			s.Errorf("main lacks need %d", n)
		}
	}
	if slices.ContainsFunc(files, func(name string) bool { return strings.HasPrefix(name, "bad") }) {
		s.Errorf("main has a bad need: %v", files)
	}
}

// A quarter of the kills fall at any moment of a drain, and the rest while it publishes a commit, which is a small part of it.
func TestKills(t *testing.T) {
	testbin.Slow(t)
	t.Parallel()
	random := rand.New(rand.NewPCG(*seed, 1))
	s, remote, _ := newClones(t)
	s.room.Path = gittest.Folder(t, "room.json")
	temporary := t.TempDir() // a killed lander leaves its temporary files
	s.main.Write("README", "The person's edit\n", "staged", "The person's\n")
	s.main.Git("add", "staged")
	var good []int64
	var n int64
	states := map[string]int{}
	span, moving := 300*time.Millisecond, 30*time.Millisecond
	for killed := 0; killed < *kills && !t.Failed(); {
		start := s.tip()
		for i := range 1 + random.IntN(3) {
			n++
			switch {
			case random.IntN(8) == 0:
				s.workOn(n, start, fmt.Sprint("bad", n), "x\n")
				continue
			case i == 0:
				s.workOn(n, start, fmt.Sprint("needs/", n), "x\n", "shared", fmt.Sprintln(n))
			default:
				s.workOn(n, start, fmt.Sprint("needs/", n), "x\n")
			}
			good = append(good, n)
		}
		check(t, s.room.save())
		push := random.IntN(3) == 0
		lander := func() (*exec.Cmd, chan error) {
			cmd := exec.Command(must(os.Executable()), s.main.Dir, s.config.Folder, fmt.Sprint(push))
			cmd.Env, cmd.Stderr = append(os.Environ(), landerEnv+"="+s.room.Path, "TMPDIR="+temporary), os.Stderr
			check(t, cmd.Start())
			ended := make(chan error, 1)
			go func() { ended <- cmd.Wait() }()
			return cmd, ended
		}
		has := func(pattern string) bool { return must(filepath.Glob(s.main.Path(".git/"+pattern))) != nil }

		// The second kill may fall in the recovery from the first.
		for range 1 + random.IntN(2) {
			cmd, ended := lander()
			delay := time.Duration(random.Int64N(int64(span)))
			if sign := []string{"", "dispatch-land/passed-*", "dispatch-move", "dispatch-move/index"}[random.IntN(4)]; sign != "" {
				for !has(sign) && len(ended) == 0 {
					time.Sleep(200 * time.Microsecond)
				}
				delay = time.Duration(random.Int64N(int64(moving)))
			}
			time.Sleep(delay)
			_ = cmd.Process.Kill()
			err := <-ended
			if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.ExitCode() != -1 {
				check(t, err)
				break
			}
			killed++
			switch {
			case strings.Contains(s.main.Read(".git/dispatch-land/move.json"), `"begun"`):
				states["with files being moved"]++
			case has("dispatch-land/passed-*"):
				states["with a commit passed and not recorded"]++
			default:
				states["at another moment"]++
			}
		}
		began := time.Now()
		_, ended := lander()
		check(t, <-ended)
		span = (3*span + time.Since(began)) / 4
		moving = span / 8

		s.room = loadRoom(s.room.Path)
		s.equal("what waits", []any{s.room.State.Waiting, s.room.Waiting}, "[[] []]")
		s.wantAgreement(good)
		s.wantNoLeftovers()
		s.wantStatus(" M README", "A  staged")
		s.equal("the person's edit", s.main.Read("README"), "The person's edit\n")
		s.equal("the merges", strings.Count(s.main.Git("log", "main"), Trailer), len(good))
	}
	for _, landing := range s.room.Landings {
		if landing.Way != Merged || !landing.Check.OK() {
			t.Errorf("the check was lost: %+v", landing)
		}
		if landing.Pushed != "" {
			remote.Git("merge-base", "--is-ancestor", landing.Merged, "main")
		}
	}
	s.main.Git("fsck", "--no-dangling")
	t.Logf("%d needs; kills: %v", n, states)
}

// A person works in the checkout, and does again whatever git refuses, as people do.
type person struct {
	*scene
	random *rand.Rand
	notes  int // lines added to their own file
	lines  int // lines added to the file that needs change too
	made   int // files that they have committed
}

func (p *person) try(args ...string) bool { return p.main.Command(args...).Run() == nil }

func (p *person) insist(args ...string) {
	for began := time.Now(); !p.try(args...); time.Sleep(5 * time.Millisecond) {
		if time.Since(began) > time.Minute {
			p.Errorf("git %v keeps failing", args)
			return
		}
	}
}

func (p *person) appendTo(name, line string) bool {
	file, err := os.OpenFile(p.main.Path(name), os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return false
	}
	_, err = file.WriteString(line)
	return errors.Join(err, file.Close()) == nil
}

func (p *person) act() string {
	switch p.random.IntN(5) {
	case 0:
		p.notes++
		p.appendTo("notes", fmt.Sprintf("note %d\n", p.notes))
		return "edit"
	case 1:
		if p.appendTo("shared", fmt.Sprintf("line %d\n", p.lines+1)) {
			p.lines++
		}
		return "edit in the way"
	case 2:
		p.made++
		p.main.Write(fmt.Sprint("own/", p.made), "x\n")
		p.insist("add", "own")
		p.insist("commit", "-q", "--allow-empty", "-m", "Add a file")
		return "commit"
	case 3:
		p.insist("commit", "-q", "--allow-empty", "-a", "-m", "Commit everything")
		return "commit -a"
	}
	// The last commit is made again, if it is the person's own.
	head := p.main.Git("log", "-1", "--format=%H %P")
	if fields := strings.Fields(head); len(fields) == 2 && !p.try("rebase", "-q", "--force-rebase", "--rebase-merges", "--keep-empty", fields[1]) {
		for range 200 {
			if _, err := os.Stat(p.main.Path(".git/rebase-merge")); err != nil {
				break
			}
			if !p.try("rebase", "--abort") {
				time.Sleep(5 * time.Millisecond)
			}
		}
		return "rebase, refused"
	}
	return "rebase"
}

func TestRacesWithAPerson(t *testing.T) {
	testbin.Slow(t)
	t.Parallel()
	random := rand.New(rand.NewPCG(*seed, 2))
	s := newScene(t)
	const padding = "\n\n\n\n\n"
	s.main.Commit("notes", "", "shared", "need 0"+padding)
	p := &person{scene: s, random: rand.New(rand.NewPCG(*seed, 3))}
	var good []int64
	outcomes := map[string]int{}
	for n := int64(1); n <= int64(*races) && !t.Failed(); n++ {
		_, rest, _ := strings.Cut(s.main.Read("shared"), "\n")
		s.work(n, fmt.Sprint("needs/", n), "x\n", "shared", fmt.Sprintf("need %d\n%s", n, rest))
		good = append(good, n)

		// The person starts with the check, or as the move begins, so that some step of theirs meets some step of it.
		var acting sync.WaitGroup
		var acts []string
		drained := make(chan struct{})
		late, delay := random.IntN(4) > 0, time.Duration(random.IntN(60_000))*time.Microsecond
		s.duringCheck(func() {
			acting.Go(func() {
				for waiting := late; waiting; time.Sleep(200 * time.Microsecond) {
					select {
					case <-drained:
						waiting = false
					default:
						waiting = must(filepath.Glob(s.main.Path(".git/dispatch-land/passed-*"))) == nil
					}
				}
				time.Sleep(delay)
				for range 1 + p.random.IntN(3) {
					acts = append(acts, p.act())
				}
			})
		})
		result, err := s.tryDrain()
		close(drained)
		acting.Wait()
		check(t, err)
		outcomes[fmt.Sprintf("landed %d with %d checks", len(result.Landed), result.Checks)]++

		// Nothing is staged or changed but what the person did.
		s.equal(fmt.Sprint("what is staged after ", acts), s.main.Git("diff", "--cached", "--name-only"), "")
		for line := range strings.Lines(s.main.Git("diff", "--unified=0")) {
			if strings.HasPrefix(line, "-") && !strings.HasPrefix(line, "---") || strings.HasPrefix(line, "+need") {
				t.Errorf("after %v the checkout differs by %q", acts, line)
			}
		}
		s.main.Commit()
		_, err = s.tryDrain()
		check(t, err)
		s.wantAgreement(good)
		s.wantNoLeftovers()
		s.wantStatus()
		s.equal("the person's work", []int{strings.Count(s.main.Read("notes"), "note"), strings.Count(s.main.Read("shared"), "line"), len(s.files("main")) - len(good) - 1},
			[]int{p.notes, p.lines, p.made})
		s.contains("the need's edit", s.main.Read("shared"), fmt.Sprintf("need %d\n", n))
		if t.Failed() {
			t.Logf("race %d: %v\n%+v\n%s", n, acts, s.room.Waiting, s.main.Git("reflog", "-12"))
		}
	}
	t.Log(outcomes)
}
