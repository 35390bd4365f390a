// Package run works through a room's ready needs with a team of agents, and lands their work.
//
// One goroutine decides (loop.go). It looks at the room after each new entry, claims needs for idle seats, and
// stops the agents whose claims are gone. Each run of an agent is a job with a goroutine of its own (job.go), and
// the lander has another (landing.go).
//
// What must outlast a crash is in the room and in git: who holds what, the attempts, and the work. This machine
// adds only a lock and a note for each need (folder.go). An agent's supervisor inherits that lock, so a need's next
// agent cannot start before its last has gone, whichever process started it.
package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"dispatchroom/internal/git"
	"dispatchroom/internal/land"
	"dispatchroom/internal/run/host"
	"dispatchroom/internal/run/roster"
	"dispatchroom/room"
	"dispatchroom/room/rules"
	"dispatchroom/room/worktree"
)

// Config says what to run.
type Config struct {
	Host  *host.Host
	Allow []string
	// Dispatch is the binary with the flags by which it finds this room from any folder, and Env says the same in variables.
	Dispatch []string
	Env      []string
	Home     string
	// Land says how work is checked and published. Its Repo is the person's checkout.
	Land   land.Config
	Select roster.Selection

	Agents, Reviewers int
	Attempts, MaxRuns int
	// Budget is in millionths of a dollar. Zero is none.
	Budget int64
	// Timeout bounds a run, and Grace how long an agent may go on after it has finished.
	// Backoff is the wait after a need's first failure.
	Timeout, Grace, Backoff time.Duration
	Watch                   bool
}

// An Observer is told what happens, by one goroutine, for which the run does not wait.
type Observer interface {
	Event(Event)
	Status(Status)
}

// A Run is one `dispatch run`.
type Run struct {
	Config
	person *room.Caller
	roster *roster.Roster
	repo   git.Repo
	folder folder
	news   news
}

// A Plan is what a run would begin with.
type Plan struct {
	Branch string
	// Unborn says that the branch has no commit, and will be given an empty one to start from.
	Unborn bool
	Tally  room.Tally
	// Credentials names the variables through which the host would bill someone.
	Credentials []string
	// Uncommitted counts the paths in the person's checkout that no agent will see.
	Uncommitted int
}

// Open checks that a run can work, and changes nothing.
func Open(ctx context.Context, person *room.Caller, config Config) (*Run, Plan, error) {
	r := &Run{Config: config, person: person, repo: git.Repo{Dir: config.Land.Repo}}
	var err error
	if r.roster, err = roster.Open(ctx, person, config.Select); err != nil {
		return nil, Plan{}, err
	}
	if err := cmp.Or(r.Host.Check(), git.CheckVersion(ctx), r.findFolder(ctx)); err != nil {
		return nil, Plan{}, err
	}
	unborn, err := r.findBranch(ctx)
	if err != nil {
		return nil, Plan{}, err
	}
	if err := r.repo.Command("var", "GIT_COMMITTER_IDENT").Run(ctx); err != nil {
		return nil, Plan{}, errors.New("git does not know who you are, so it cannot commit the agents' work; set user.name and user.email with `git config`")
	}
	if r.repo.Hooks, err = r.repo.HooksDir(ctx); err != nil {
		return nil, Plan{}, err
	}
	uncommitted, _ := r.repo.Uncommitted(ctx) // it is only a remark
	look, err := r.roster.Look(ctx, roster.Question{})
	return r, Plan{r.Land.Branch, unborn, look.Tally, r.Host.Credentials(os.Environ()), len(uncommitted)}, err
}

func (r *Run) findFolder(ctx context.Context) error {
	common, err := r.repo.CommonDir(ctx)
	if err != nil {
		return err
	}
	home, err := worktree.Resolve(r.Home)
	if err != nil {
		return err
	}
	if inside, err := filepath.Rel(r.repo.Dir, home); err == nil && filepath.IsLocal(inside) {
		return fmt.Errorf("the home folder %s is inside the checkout, where the agents' tools would find the checkout's files; choose another with --home", r.Home)
	}
	r.folder = folderOf(home, r.roster.Room, common)
	return nil
}

func (r *Run) findBranch(ctx context.Context) (unborn bool, err error) {
	current, err := r.repo.Branch(ctx)
	if err != nil {
		return false, err
	}
	if r.Land.Branch = cmp.Or(r.roster.Lands, current); r.Land.Branch == "" {
		return false, rules.Refuse(rules.Invalid, "HEAD is on no branch, so there is none to land on.").AskHuman("config land BRANCH")
	}
	tip, err := r.repo.Resolve(ctx, git.BranchPrefix+r.Land.Branch)
	if err == nil && tip == "" && r.Land.Branch != current {
		err = fmt.Errorf("the room lands on %s, and this repository has no such branch", r.Land.Branch)
	}
	return tip == "", err
}

// tip returns the commit at which the landing branch is.
func (r *Run) tip(ctx context.Context) (string, error) {
	tip, err := r.repo.Resolve(ctx, git.BranchPrefix+r.Land.Branch)
	if err == nil && tip == "" {
		err = fmt.Errorf("the branch %s is gone", r.Land.Branch)
	}
	return tip, err
}

// beginHistory gives an unborn branch an empty commit. What the person has staged stays staged.
func (r *Run) beginHistory(ctx context.Context) error {
	ref := git.BranchPrefix + r.Land.Branch
	if tip, err := r.repo.Resolve(ctx, ref); tip != "" || err != nil {
		return err
	}
	tree, err := r.repo.Command("mktree").Line(ctx)
	if err != nil {
		return err
	}
	commit, err := r.repo.Command("commit-tree").Names(tree).Input("Begin\n").Slow().Line(ctx)
	if err != nil {
		return err
	}
	err = r.repo.Command("update-ref", "--stdin").Input("create " + ref + " " + commit + "\n").Slow().Run(ctx)
	if tip, _ := r.repo.Resolve(ctx, ref); tip != "" { // perhaps another run's
		return nil
	}
	return err
}

// branchOf returns a need's own branch. Rooms that share a repository number their needs alike.
func (r *Run) branchOf(need int64) string {
	return fmt.Sprintf("dispatch/%d-%.6s", need, r.roster.Room)
}

// Work goes on until no need can move or, under Watch, until the context ends. Ending
// the context ends every agent and keeps its work. The summary also comes with an error.
func (r *Run) Work(ctx context.Context, observer Observer) (Summary, error) {
	defer r.news.deliverTo(observer)()
	if err := r.beginHistory(ctx); err != nil {
		return Summary{}, err
	}
	seats, err := r.enlist(ctx)
	defer func() {
		for _, s := range seats {
			s.lock.release()
		}
	}()
	if err != nil {
		return Summary{}, err
	}
	for _, s := range seats {
		if release, err := r.roster.Attend(s.handle); err == nil { // only a remark in the ledger depends on it
			defer func() { _ = release() }()
		}
	}
	return r.newLoop(seats).run(ctx)
}

// A seat is one place in the team.
type seat struct {
	handle   string
	reviewer bool
	lock     *lock
	job      *job // nil while it is idle
}

// enlist takes the first seats of this clone that no other run has, and makes more as needed.
func (r *Run) enlist(ctx context.Context) (seats []*seat, err error) {
	for _, kind := range []struct {
		stem  string
		count int
	}{{"agent", r.Agents}, {"reviewer", r.Reviewers}} {
		for number, wanted := 1, len(seats)+kind.count; len(seats) < wanted; number++ {
			s := &seat{handle: fmt.Sprint(kind.stem, "-", number), reviewer: kind.stem == "reviewer"}
			if s.lock, err = r.folder.lockSeat(s.handle); s.lock == nil {
				if err != nil {
					return seats, err
				}
				continue
			}
			ok, err := r.enlistOne(ctx, s)
			if ok {
				seats = append(seats, s)
				continue
			}
			if s.lock.release(); err != nil {
				return seats, err
			}
		}
	}
	return seats, nil
}

func (r *Run) enlistOne(ctx context.Context, s *seat) (bool, error) {
	returning := r.folder.hasSeat(s.handle)
	ok, err := r.roster.Enlist(ctx, s.handle, s.reviewer, returning)
	if ok && !returning { // after a crash here the seat is left unused, and it holds nothing
		err = r.folder.addSeat(s.handle)
	}
	return ok && err == nil, err
}
