package locate

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"dispatchroom/internal/gittest"
	"dispatchroom/store"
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

// makeRoom makes a place's room as the core does, and returns its name.
func makeRoom(t *testing.T, p *Place) string {
	t.Helper()
	name, release, err := p.Hold(true)
	check(t, err)
	defer release()
	check(t, must(store.OpenSQLite(t.Context(), p.Folder(name), true)).Close())
	return name
}

func TestWhereTheCallerWorks(t *testing.T) {
	shop, other := gittest.New(t), gittest.New(t)
	shop.Commit("src/x.go", "")
	linked := shop.Worktree("linked")
	user, plain, notes := gittest.Folder(t, ""), gittest.Folder(t, ""), gittest.Folder(t, "")
	check(t, os.Mkdir(filepath.Join(notes, "sub"), 0o777))
	t.Setenv("HOME", user)
	t.Setenv("USERPROFILE", user)
	t.Chdir(plain)
	for _, c := range []struct{ room, dir, want string }{
		{"", shop.Path("src"), shop.Dir},
		{shop.Dir, linked.Dir, linked.Dir},
		{shop.Dir, other.Dir, other.Dir},
		{shop.Dir, plain, plain},
		{shop.Dir, string(filepath.Separator), shop.Dir},
		{shop.Dir, user, shop.Dir},
		{shop.Dir, "", shop.Dir},
		{must(filepath.Rel(plain, shop.Dir)), "", plain},
		{"./shop", filepath.Dir(shop.Dir), shop.Dir},
		{notes, filepath.Join(notes, "sub"), notes},
		{"team", shop.Path("src"), shop.Dir},
		{"postgres://db/rooms", other.Dir, other.Dir},
	} {
		if got := must(Find(Options{Room: c.room, Dir: c.dir})).Origin.Tree.Root; got != c.want {
			t.Errorf("--room %q in %s: works in %s, want %s", c.room, c.dir, got, c.want)
		}
	}
}

// Each state is what a crash leaves after one more step of making a repository's first room.
func TestACrashWhileMakingARoomLeavesNothingStuck(t *testing.T) {
	for steps := range 3 {
		p := must(Find(Options{Home: t.TempDir(), Dir: gittest.New(t).Dir}))
		name := p.project.NewRoomName()
		check(t, makeDurably(p.Folder(name)))
		if steps > 0 {
			must(p.project.KeepRoomName(name))
		}
		if steps > 1 {
			check(t, os.WriteFile(filepath.Join(p.Folder(name), "room.db"), nil, 0o600))
		}
		made := makeRoom(t, p)
		if rooms := must(List(p.Home)); len(rooms) != 1 || rooms[0] != made || steps > 0 && made != name {
			t.Errorf("after %d steps: made %s, and the home has %v", steps+1, made, rooms)
		}
	}
}

func TestANameThatWasRecordedWithoutAFolderIsRefused(t *testing.T) {
	r := gittest.New(t)
	r.Write(".git/dispatch-room/name", "shop-t66yuih2\n") // all that 0.1.0 wrote
	p := must(Find(Options{Home: t.TempDir(), Dir: r.Dir}))
	for _, create := range []bool{false, true} {
		if _, _, err := p.Hold(create); !errors.As(err, new(Absent)) {
			t.Errorf("with create %v: %v", create, err)
		}
	}
	undo := must(p.Reserve())
	makeRoom(t, p)
	undo()
	if _, _, err := p.Hold(true); !errors.As(err, new(Absent)) {
		t.Errorf("after a restore that failed: %v", err)
	}
}

func TestANetworkHomeIsRefused(t *testing.T) {
	home, r := gittest.Folder(t, ""), gittest.New(t)
	t.Cleanup(func() { networkType = systemNetworkType })
	networkType = func(path string) (string, error) {
		if kind, err := systemNetworkType(path); path != home {
			return kind, err
		}
		return "NFS", nil
	}
	_, _, err := must(Find(Options{Home: filepath.Join(home, ".dispatch"), Dir: r.Dir})).Hold(true)
	if err == nil || !strings.Contains(err.Error(), "network file system (NFS)") {
		t.Errorf("got %v", err)
	}
	if len(must(os.ReadDir(home))) > 0 || r.Read(".git/dispatch-room/name") != "" {
		t.Error("the refusal left something behind")
	}
}

func TestARoomIsNeverDeletedUnderItsHolder(t *testing.T) {
	p := must(Find(Options{Home: t.TempDir(), Room: "team"}))
	var stop atomic.Bool
	var holds atomic.Int64
	var holders sync.WaitGroup
	for range 2 {
		holders.Go(func() {
			for !stop.Load() {
				_, release, err := p.Hold(true)
				if err != nil {
					t.Error(err)
					return
				}
				file := filepath.Join(p.Folder("team"), "file")
				errWrite := os.WriteFile(file, nil, 0o600)
				_, errStat := os.Stat(file)
				release()
				if err := errors.Join(errWrite, errStat); err != nil {
					t.Errorf("it was deleted while held: %v", err)
				}
				holds.Add(1)
			}
		})
	}
	for deleted, refused := 0, 0; (deleted < 20 || refused < 20 || holds.Load() < 200) && !t.Failed(); {
		switch err := removeFolder(p.Folder("team")); {
		case err == nil:
			deleted++
		case errors.Is(err, errInUse):
			refused++
		case !errors.Is(err, os.ErrNotExist):
			t.Error(err)
		}
	}
	stop.Store(true)
	holders.Wait()
}
