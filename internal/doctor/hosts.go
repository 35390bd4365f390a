package doctor

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"dispatchroom/internal/hosts"
	"dispatchroom/room"
	"dispatchroom/room/rules"
)

const startTimeout = 30 * time.Second

func (e *exam) hosts() {
	before := len(e.findings)
	for _, h := range hosts.All() {
		if e.Project != "" || !h.InProject() {
			e.host(h)
		}
	}
	if len(e.findings) == before {
		e.find(Warn, "hosts", "no host's config for this project starts dispatch",
			"Run `dispatch setup HOST` with one of: "+strings.Join(hosts.Names(), ", ")+".")
	}
}

func (e *exam) host(h hosts.Host) {
	in, err := h.Installed(e.Project)
	again := "Run `dispatch setup " + h.Name + "`."
	switch _, inConfig := errors.AsType[*hosts.ConfigError](err); {
	case errors.Is(err, hosts.ErrForeign):
		e.find(Warn, h.Name, err.Error(), "If that entry works, ignore this: doctor cannot check it.")
		return
	case inConfig:
		e.find(Fail, h.Name, err.Error(), "Mend that file.")
		return
	case in.Server == nil && in.Hooked:
		e.find(Warn, h.Name, "the hooks are set up, but the server is not in "+in.Config, again)
		return
	case in.Server == nil:
		return
	}
	before := len(e.findings)
	for _, file := range in.Lenient {
		e.find(Fail, h.Name, file+" has comments or trailing commas, which "+h.Title+" does not read", "Take them out.")
	}
	if err := e.CheckArgs(in.Server[1:]); err != nil {
		e.find(Fail, h.Name, "the server's arguments are wrong: "+err.Error(), "Mend them in "+in.Config+"; see `dispatch mcp --help`.")
	}
	e.program(h, in.Server[0], again)
	e.serversRoom(h, in)
	if in.StaleHooks {
		e.find(Warn, h.Name, "the hooks run another program than the server", again)
	}
	if in.OldHooks {
		e.find(Warn, h.Name, "the hooks are old or incomplete, so a pause may not stop an agent's edits", again)
	}
	if in.Lacks != nil {
		e.find(Warn, h.Name, "the server's entry lacks "+strings.Join(in.Lacks, " and "), again)
	}
	if seat := in.Flag("--seat"); seat != "" && h.InProject() {
		e.find(Warn, h.Name, "the config names the seat "+seat+", so every agent that shares the file signs as it",
			"Unless only one agent uses "+in.Config+", take --seat out and let each join with a handle.")
	}
	if len(e.findings) == before {
		text := in.Config + " starts dispatch"
		switch {
		case in.Hooked:
			text += ", with hooks"
		case h.HasHooks():
			text += ", without hooks, so a pause does not stop an agent's edits"
		}
		e.find(OK, h.Name, text, "")
	}
}

// program checks that the config's command starts with only HOME and PATH set, and is this version.
func (e *exam) program(h hosts.Host, command, again string) {
	path, err := exec.LookPath(command)
	if err != nil {
		e.find(Fail, h.Name, "the config starts "+command+", which is not there, not on PATH or not executable", again)
		return
	}
	if !h.InProject() && !filepath.IsAbs(command) {
		e.find(Warn, h.Name, h.Title+" does not get your shell's PATH, and may not find "+command, again)
	}
	// A config may have come with a clone, so only a program that the person installed is run.
	onPath, _ := exec.LookPath("dispatch") // empty if there is none
	self, _ := os.Executable()             // likewise
	if !slices.Contains([]string{onPath, self, hosts.KeptProgram(e.Home)}, path) {
		e.find(Warn, h.Name, "the config starts "+command+", which is not the dispatch that you installed, so doctor did not run it", again)
		return
	}
	ctx, cancel := context.WithTimeout(e.ctx, startTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, path, "version", "--json")
	home, _ := os.UserHomeDir() // the home check reports its absence
	cmd.Env, cmd.WaitDelay = []string{"HOME=" + home, "PATH=" + os.Getenv("PATH")}, time.Second
	var started struct{ Version string }
	out, err := cmd.Output()
	if err == nil {
		err = json.Unmarshal(out, &started)
	}
	switch {
	case err != nil:
		e.find(Fail, h.Name, fmt.Sprintf("%s does not start as dispatch with only HOME and PATH set: %v", path, err), again)
	case started.Version != e.Version:
		e.find(Warn, h.Name, fmt.Sprintf("the config starts version %s, and this is %s", started.Version, e.Version), "With the version that you want, run `dispatch setup "+h.Name+"`.")
	}
}

// serversRoom checks that the host's server finds the room that commands typed here do, and its seat.
func (e *exam) serversRoom(h hosts.Host, in hosts.Installed) {
	opts := room.Options{Home: in.Flag("--home"), Room: in.Flag("--room"), SealKey: in.Flag("--seal-key"), Dir: e.Project}
	if strings.Contains(opts.Room, "://") {
		return // Doctor contacts no address that only a config names.
	}
	if !h.InProject() {
		opts.Dir = string(filepath.Separator)
	}
	again := "If that is not what you want, run `dispatch setup " + h.Name + "` with the --room and --home that you use."
	r, err := e.Open(opts)
	if refusal, ok := errors.AsType[*room.Error](err); ok {
		err = errors.New(refusal.Cause)
	}
	if err != nil {
		e.find(Fail, h.Name, "its server finds no room: "+err.Error(), "Run `dispatch setup "+h.Name+" --room .` in the project.")
		return
	}
	defer r.Close() //nolint:errcheck // nothing was written
	roster, err := r.Roster(e.ctx)
	switch {
	case r.Home() != e.Home:
		e.find(Warn, h.Name, fmt.Sprintf("its agents use the home folder %s, and you use %s", r.Home(), e.Home), again)
	case e.Project != "" && (r.Name() != e.roomName || r.Name() == "" && r.Worktree() != e.Project):
		e.find(Warn, h.Name, "its agents sit in another room than you: "+cmp.Or(r.Name(), r.Worktree()), again)
	}
	if err != nil {
		return // There is no room yet, or the room check has said why.
	}
	for _, seat := range roster.Seats {
		if seat.Handle == rules.Name(in.Flag("--seat")) {
			if err := rules.CheckAlive(seat.Seat, seat.Handle, roster.Now); err != nil {
				e.refused(Fail, h.Name, err, "")
			}
		}
	}
}
