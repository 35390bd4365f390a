//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"dispatchroom/internal/mcptest"
	"dispatchroom/internal/testbin"
)

// A user has an empty home folder, a project outside the checkout, and one way to run dispatch.
type user struct {
	*testing.T
	home, project string
	env           []string
	dispatch      []string
}

// newUser's PATH holds only a shell, git, what git's scripts call, and the given programs.
// Neither npm nor Go may use the network.
func newUser(t *testing.T, programs ...string) *user {
	if testing.Short() {
		t.Skip("installs the program")
	}
	u := &user{T: t, home: t.TempDir(), project: t.TempDir()}
	bin := t.TempDir()
	for _, name := range append(programs, "sh", "git", "basename", "sed", "uname") {
		check(t, os.Symlink(testbin.Program(t, name), filepath.Join(bin, name)))
	}
	u.env = []string{"HOME=" + u.home, "PATH=" + bin, "npm_config_offline=true", "npm_config_update_notifier=false"}
	if slices.Contains(programs, "go") {
		u.env = append(u.env, goEnv()...)
	}
	return u
}

// goEnv shares this machine's caches, so that nothing is downloaded and little is compiled.
var goEnv = sync.OnceValue(func() []string {
	caches := strings.Split(string(must(exec.Command("go", "env", "GOMODCACHE", "GOCACHE").Output())), "\n")
	return []string{"GOMODCACHE=" + caches[0], "GOCACHE=" + caches[1], "GOPROXY=off", "CGO_ENABLED=0"}
})

func (u *user) exec(argv ...string) *exec.Cmd {
	cmd := exec.CommandContext(u.Context(), argv[0], argv[1:]...)
	cmd.Dir, cmd.Env = u.project, u.env
	return cmd
}

func (u *user) command(args ...string) *exec.Cmd { return u.exec(slices.Concat(u.dispatch, args)...) }

func output(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, out, &stderr)
	}
	return string(out)
}

// teamJob takes a plan to main in a project of its own, with a script for an agent.
func (u user) teamJob() {
	u.project = u.TempDir()
	output(u.T, u.exec(testbin.Program(u.T, "sh"), "-c", `git init -q -b main && git config user.name user && git config user.email user@example.com &&
		echo '[{key: a, title: First}, {title: Second, after: [a]}]' >plan.yaml && git add . && git commit -qm Plan`))
	output(u.T, u.command("plan", "plan.yaml", "--as", "owner"))
	output(u.T, u.command("run", "--as", "owner", "--yes", "--check", "test -f plan.yaml", "--",
		"sh", "-c", `echo work >"need-$DISPATCH_NEED" && dispatch done --shipped work --as "$DISPATCH_SEAT"`))
	landed := must(filepath.Glob(filepath.Join(u.project, "need-*")))
	if report := output(u.T, u.command("report")); len(landed) != 2 || !strings.Contains(report, "2 landed") {
		u.Errorf("main has %v, and the report is:\n%s", landed, report)
	}
}

// mainJob has a team run, and then two agents share one need. One is started as the user starts dispatch. The other
// comes from the config that setup wrote, after npx's cache has been cleared.
func (u *user) mainJob() {
	u.teamJob()
	output(u.T, u.command("setup", "claude-code", "--yes"))
	api := mcptest.Start(u, u.command("mcp", "--seat", "api"))
	api.OK("need", mcptest.Args{"title": "Add a rate limiter"})
	check(u.T, api.Close())
	check(u.T, os.RemoveAll(filepath.Join(u.home, ".npm")))

	var config struct {
		MCPServers map[string]struct {
			Command string
			Args    []string
		}
	}
	check(u.T, json.Unmarshal(must(os.ReadFile(filepath.Join(u.project, ".mcp.json"))), &config))
	server := config.MCPServers["dispatch"]
	u.dispatch, u.env = []string{server.Command}, u.env[:2]
	web := mcptest.Start(u, u.command(server.Args...))
	web.OK("join", mcptest.Args{"handle": "web", "autonomy": "run"})
	web.OK("claim", nil, "Add a rate limiter")
	web.OK("done", mcptest.Args{"shipped": "the limiter", "where": "limit.go"})
	if ledger := output(u.T, u.command("ledger", "--all", "--json")); !strings.Contains(ledger, `"state":"done"`) {
		u.Errorf("the need is not done: %s", ledger)
	}
	output(u.T, u.command("verify"))
}

func fromTarballs(t *testing.T) *user {
	r, u := released(t), newUser(t, "node")
	u.dispatch = []string{testbin.Program(t, "npx"), "--yes"}
	for _, tarball := range must(filepath.Glob(filepath.Join(r.out, "*.tgz"))) {
		u.dispatch = append(u.dispatch, "--package", tarball)
	}
	u.dispatch = append(u.dispatch, "dispatch")
	return u
}

func TestNpxFromTarballsWithoutGo(t *testing.T) {
	u := fromTarballs(t)
	if got := output(t, u.command("version")); !strings.HasPrefix(got, "dispatch "+released(t).root.Version+" ") {
		t.Errorf("version: %q", got)
	}
	u.mainJob()
}

func TestGlobalInstallGivesAConfigThatCanBeShared(t *testing.T) {
	u, prefix := newUser(t, "node"), t.TempDir()
	tarballs := must(filepath.Glob(filepath.Join(released(t).out, "*.tgz")))
	output(t, u.exec(append([]string{testbin.Program(t, "npm"), "install", "--global", "--prefix", prefix}, tarballs...)...))
	u.env[1] += ":" + filepath.Join(prefix, "bin")
	output(t, u.exec(filepath.Join(prefix, "bin", "dispatch"), "setup", "claude-code", "--yes"))
	if config := string(must(os.ReadFile(filepath.Join(u.project, ".mcp.json")))); !strings.Contains(config, `"command": "dispatch"`) {
		t.Errorf("setup wrote %s", config)
	}
	if findings := output(t, u.exec(filepath.Join(prefix, "bin", "dispatch"), "doctor")); strings.Contains(findings, "warn") {
		t.Errorf("doctor says %s", findings)
	}
}

// A registry on loopback serves a scoped release, from which npm must take this platform's binary alone.
func TestNpxFromARegistryFetchesOnePlatform(t *testing.T) {
	r := packedAround(t, []byte("#!/bin/sh\necho \"$@\"\n"), "-scope", "@example", "-namespace", "com.example")
	routes := http.NewServeMux()
	registry := httptest.NewServer(routes)
	defer registry.Close()
	fetched := make(chan string, 100)
	for _, tarball := range must(filepath.Glob(filepath.Join(r.out, "*.tgz"))) {
		file := filepath.Base(tarball)
		var m struct {
			manifest
			Dist map[string]string `json:"dist"`
		}
		check(t, json.Unmarshal(untar(r.read(file))["package/package.json"], &m))
		m.Dist = map[string]string{"tarball": registry.URL + "/" + file}
		routes.HandleFunc("/"+strings.ReplaceAll(m.Name, "/", "%2f"), func(w http.ResponseWriter, _ *http.Request) {
			_, _ = fmt.Fprintf(w, `{"name":%q,"dist-tags":{"latest":%[2]q},"versions":{%[2]q:%s}}`, m.Name, m.Version, must(json.Marshal(m))) // npm reports a short answer
		})
		routes.HandleFunc("/"+file, func(w http.ResponseWriter, request *http.Request) {
			fetched <- m.Name
			http.ServeFile(w, request, tarball)
		})
	}
	u := newUser(t, "node")
	u.env = append(u.env, "npm_config_offline=false", "npm_config_audit=false", "npm_config_registry="+registry.URL)
	if got := output(t, u.exec(testbin.Program(t, "npx"), "--yes", "@example/dispatch-room", "mcp")); got != "mcp\n" {
		t.Errorf("stdout is %q", got)
	}
	for len(fetched) > 0 {
		if name := <-fetched; name != r.launcherName() && name != r.platformManifest(target{runtime.GOOS, runtime.GOARCH}).Name {
			t.Errorf("npm fetched %s", name)
		}
	}
}

var cloneOnce sync.Once

// freshClone is a clone of a commit that holds the checkout's files as they are now.
func freshClone(t *testing.T) string {
	git, root := testbin.Program(t, "git"), testbin.Root(t)
	origin, clone := filepath.Join(scratch, "origin.git"), filepath.Join(scratch, "dispatch-room")
	cloneOnce.Do(func() {
		u := newUser(t)
		u.project = root
		output(t, u.exec(git, "init", "--quiet", "--bare", origin))
		repository := []string{git, "--git-dir", origin, "--work-tree", root, "-c", "user.name=test", "-c", "user.email=test@example.com"}
		output(t, u.exec(append(repository, "add", "--all")...))
		output(t, u.exec(append(repository, "commit", "--quiet", "--message", "Snapshot")...))
		output(t, u.exec(git, "clone", "--quiet", origin, clone))
	})
	return clone
}

func TestNpxFromAGitURL(t *testing.T) {
	url := "git+file://" + freshClone(t)
	npx := testbin.Program(t, "npx")

	noGo := newUser(t, "node")
	if out, err := noGo.exec(npx, "--yes", url, "version").CombinedOutput(); err == nil || !strings.Contains(string(out), "needs Go on PATH") {
		t.Errorf("without Go: %v\n%s", err, out)
	}
	u := newUser(t, "node", "go")
	u.dispatch = []string{npx, "--yes", url}
	if got := output(t, u.command("version")); !strings.HasPrefix(got, "dispatch ") || strings.Count(got, "\n") != 1 {
		t.Errorf("the first run, which builds, printed %q", got)
	}
	u.mainJob()
}

func TestGoInstallOfAFreshClone(t *testing.T) {
	u := newUser(t, "go")
	install := u.exec(testbin.Program(t, "go"), "install", "./cmd/dispatch")
	install.Dir = freshClone(t)
	output(t, install)
	u.dispatch = []string{filepath.Join(u.home, "go", "bin", "dispatch")}
	u.mainJob()
}
