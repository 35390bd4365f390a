package worktree

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// folder makes a folder under a new temporary one, and returns its real path.
func folder(t testing.TB, name string) string {
	t.Helper()
	dir := filepath.Join(must(filepath.EvalSymlinks(t.TempDir())), name)
	check(t, os.MkdirAll(dir, 0o777))
	return dir
}

func gitCommand(dir string, args ...string) *exec.Cmd {
	cmd := exec.Command("git", append([]string{"-c", "user.name=api", "-c", "user.email=api@example.com", "-c", "protocol.file.allow=always"}, args...)...)
	cmd.Dir = dir
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull}
	return cmd
}

func runGit(t testing.TB, dir string, args ...string) string {
	t.Helper()
	out, err := gitCommand(dir, args...).CombinedOutput()
	if err != nil {
		t.Fatalf("git %v: %v\n%s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}

func repository(t testing.TB, name string, flags ...string) string {
	t.Helper()
	dir := folder(t, name)
	runGit(t, dir, append([]string{"init", "-q", "-b", "main"}, flags...)...)
	return dir
}

func commit(t testing.TB, dir, message string) string {
	t.Helper()
	runGit(t, dir, "commit", "-q", "--allow-empty", "-m", message)
	return runGit(t, dir, "rev-parse", "HEAD")
}

func nameOf(dir string, create bool) string {
	tree := must(Find(dir))
	name := must(tree.RoomName())
	if name == "" && create {
		return must(tree.KeepRoomName(tree.NewRoomName()))
	}
	return name
}

func setHome(t *testing.T, dir string) {
	t.Setenv("HOME", dir)
	t.Setenv("USERPROFILE", dir)
}

func TestWorktreesShareOneRoom(t *testing.T) {
	main := repository(t, "My Shop.v2")
	commit(t, main, "one")
	linked := filepath.Join(filepath.Dir(main), "feature")
	runGit(t, main, "worktree", "add", "-q", linked)
	deep := filepath.Join(linked, "src", "api")
	check(t, os.MkdirAll(deep, 0o777))

	for dir, root := range map[string]string{main: main, deep: linked, filepath.Join(main, ".git", "refs"): main} {
		if got := must(Find(dir)).Root; got != root {
			t.Errorf("Find(%s).Root = %s, want %s", dir, got, root)
		}
	}
	if name := nameOf(deep, false); name != "" {
		t.Fatalf("looking made the room %q", name)
	}
	name := nameOf(deep, true)
	if !strings.HasPrefix(name, "my-shop-v2-") || nameOf(main, false) != name {
		t.Errorf("linked worktree has %q, main has %q", name, nameOf(main, false))
	}
	if status := runGit(t, main, "status", "--porcelain", "--ignored"); status != "" {
		t.Errorf("the work tree changed: %s", status)
	}

	check(t, os.Rename(main, main+"-moved"))
	if got := nameOf(main+"-moved", false); got != name {
		t.Errorf("after a move the room is %q, want %q", got, name)
	}
	if _, err := Find(linked); err == nil || !strings.Contains(err.Error(), "git worktree repair") {
		t.Errorf("a worktree cut off from its repository: %v", err)
	}
}

func TestBareRepositoryAndSubmodule(t *testing.T) {
	origin := repository(t, "lib")
	head := commit(t, origin, "one")
	parent := filepath.Dir(origin)
	runGit(t, parent, "clone", "-q", "--bare", origin, "shop.git")
	bare, work := filepath.Join(parent, "shop.git"), filepath.Join(parent, "work")
	runGit(t, bare, "worktree", "add", "-q", work, "main")
	name := nameOf(work, true)
	if !strings.HasPrefix(name, "shop-") || nameOf(bare, false) != name {
		t.Errorf("worktree has %q, bare repository has %q", name, nameOf(bare, false))
	}

	runGit(t, work, "submodule", "-q", "add", origin, "vendored")
	sub := must(Find(filepath.Join(work, "vendored")))
	if got := sub.Superproject(); got == nil || got.Root != work || got.Superproject() != nil {
		t.Errorf("the submodule's superproject is %v", got)
	}
	runGit(t, work, "clone", "-q", origin, "cloned")
	if got := must(Find(filepath.Join(work, "cloned"))).Superproject(); got != nil {
		t.Errorf("a clone that is no submodule has the superproject %s", got.Root)
	}
	wantHead(t, sub, "main", head)
}

func TestPlainFolder(t *testing.T) {
	dir, twin := folder(t, "notes"), folder(t, "notes")
	name := nameOf(dir, true)
	if !strings.HasPrefix(name, "notes-") || name != nameOf(dir, false) || name == nameOf(twin, false) {
		t.Errorf("names: %q, again %q, twin %q", name, nameOf(dir, false), nameOf(twin, false))
	}
	if entries := must(os.ReadDir(dir)); len(entries) != 0 {
		t.Errorf("written into the folder: %v", entries)
	}
	link := filepath.Join(twin, "link")
	if os.Symlink(dir, link) == nil && nameOf(link, false) != name {
		t.Error("a symbolic link to the folder has another room")
	}
	wantHead(t, must(Find(dir)), "", "")

	runGit(t, dir, "init", "-q")
	tree := must(Find(dir))
	if kept := must(tree.KeepRoomName(tree.FolderRoomName())); kept != name || nameOf(dir, true) != name {
		t.Errorf("after git init the room is %q, want %q", kept, name)
	}
	if kept := must(tree.KeepRoomName("other")); kept != name {
		t.Errorf("the name was replaced by %q", kept)
	}
}

func TestHomeAndRootAreNoProject(t *testing.T) {
	home := repository(t, "home")
	setHome(t, home)
	for _, dir := range []string{home, string(filepath.Separator)} {
		if _, err := Find(dir); !errors.Is(err, ErrNoProject) {
			t.Errorf("Find(%s): %v", dir, err)
		}
	}
	project := filepath.Join(home, "code", "shop")
	check(t, os.MkdirAll(project, 0o777))
	if got := must(Find(project)).Root; got != project {
		t.Errorf("under a dotfiles repository the root is %s", got)
	}
	if _, err := Find(filepath.Join(home, "absent")); err == nil || errors.Is(err, ErrNoProject) {
		t.Errorf("a missing folder: %v", err)
	}
}

func TestEditedName(t *testing.T) {
	dir := repository(t, "shop")
	first := nameOf(dir, true)
	path := filepath.Join(dir, ".git", nameDir, nameFile)
	check(t, os.WriteFile(path, []byte("\ufeffTeam.One\r\n\r\n"), 0o666))
	if got := nameOf(dir, false); got != "team.one" {
		t.Errorf("an edited name reads %q", got)
	}
	for _, bad := range []string{"", "../other", "a/b", ".hidden", "-flag", "two\nlines", strings.Repeat("a", 65)} {
		check(t, os.WriteFile(path, []byte(bad), 0o666))
		if name, err := must(Find(dir)).RoomName(); err == nil || !strings.Contains(err.Error(), path) {
			t.Errorf("name %q: got %q, %v", bad, name, err)
		}
	}
	check(t, os.Remove(path))
	if got := nameOf(dir, true); got == first || !validName(got) {
		t.Errorf("after deleting the name: %q", got)
	}
}

const childEnv = "WORKTREE_TEST_CREATE_IN"

func TestMain(m *testing.M) {
	if dir := os.Getenv(childEnv); dir != "" {
		_, _ = os.Stdin.Read(make([]byte, 1)) // all children start when the pipe closes
		fmt.Print(nameOf(dir, true))
		return
	}
	os.Exit(m.Run())
}

func TestSixteenProcessesCreateOneName(t *testing.T) {
	dir := repository(t, "shop")
	gate, opener, err := os.Pipe()
	check(t, err)
	var children [16]*exec.Cmd
	var names [16]strings.Builder
	for i := range children {
		children[i] = exec.Command(must(os.Executable()))
		children[i].Env = append(os.Environ(), childEnv+"="+dir)
		children[i].Stdin, children[i].Stdout, children[i].Stderr = gate, &names[i], os.Stderr
		check(t, children[i].Start())
	}
	check(t, errors.Join(opener.Close(), gate.Close()))
	for i, child := range children {
		check(t, child.Wait())
		if got, want := names[i].String(), nameOf(dir, false); got != want || got == "" {
			t.Errorf("process %d got %q, the repository has %q", i, got, want)
		}
	}
	if left := must(filepath.Glob(filepath.Join(dir, ".git", nameDir+"*"))); len(left) != 1 {
		t.Errorf("left behind: %v", left)
	}
}

func FuzzRoomName(f *testing.F) {
	for _, seed := range []string{"shop", "", "...", "日本語", "CON.txt", strings.Repeat("ab ", 40)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, folder string) {
		if name := roomName(folder, "ABCDEFGH"); !validName(name) || !filepath.IsLocal(name) || strings.Contains(name, ".") {
			t.Errorf("folder %q gives %q", folder, name)
		}
	})
}
