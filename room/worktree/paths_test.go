package worktree

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"dispatchroom/internal/gittest"
)

func TestPaths(t *testing.T) {
	r := gittest.New(t)
	r.Commit("README.md", "", "LICENSE", "", "src/api/x.go", "", "src/api/README.md", "", "src/api/docs/a.md", "", "src/web/x.go", "", "docs/b.md", "",
		"app/[id]/page.tsx", "", "db/v1.sql", "", "db/a.sql", "", "notes/{a,b}.txt", "", "notes/plan [old].txt", "")
	r.Git("worktree", "add", "-q", ".claude/worktrees/api")
	r.Git("init", "-q", "vendor/lib")
	sibling, other, link := r.Worktree("sibling"), gittest.New(t), gittest.Folder(t, "link")
	check(t, os.Symlink(r.Dir, link))
	check(t, os.Symlink("src/api", r.Path("api")))
	check(t, os.Symlink(other.Dir, r.Path("away")))
	setHome(t, filepath.Dir(r.Dir))
	tree := must(Find(r.Dir))
	root, api := Origin{Tree: tree}, Origin{Tree: tree, Dir: r.Path("src/api")}
	other.Write("lib/y.go", "")
	foreign := Origin{Tree: tree, Dir: api.Dir, Project: must(Find(other.Dir))}

	for _, c := range []struct {
		from        Origin
		typed, want string // lists, with commas, as a flag would split them
	}{
		{root, " src/api/x.go ,./src//api/x.go,, src/web/ ", "src/api/x.go,src/web"},
		{root, `src\api\x.go,.\docs`, "src/api/x.go,docs"},
		{root, "src/**/*.go,db/v?.sql,docs/...", "src,db,docs"},
		{root, "./src/...", "src"},
		{root, "*.md", "."},
		{root, "db/v[12].sql", "db"},
		{root, "db/[ab].sql", "db"},
		{root, "db/[!b].sql", "db"},
		{root, "db/v[1,2].sql", "db"},
		{root, "db/v{1..3}.sql", "db"},
		{root, "src/{api,web}/x.go,LICENSE", "src/api/x.go,src/web/x.go,LICENSE"},
		{root, "src/{api/{x,y}.go, web/*.go}", "src/api/x.go,src/web,src/api/y.go"},
		{root, "a{b,{{name}}/c", "a{b,{{name}}/c"},
		{root, "notes/{a,b}.txt,notes/plan [old].txt", "notes/{a,b}.txt,notes/plan [old].txt"},
		{root, `app/[id]/page.tsx,app\[id]\new.tsx,app/\[id\]/also.tsx`, "app/[id]/page.tsx,app/[id]/new.tsx,app/[id]/also.tsx"},
		{root, "app/[[...slug]]/page.tsx,app/[user-id].tsx,app/[id]/*.css", "app/[[...slug]]/page.tsx,app/[user-id].tsx,app/[id]"},

		{root, r.Path("src/api/x.go") + "," + r.Path("new/*.go") + "," + r.Dir, "src/api/x.go,new,."},
		{root, r.Path(".claude/worktrees/api/src/api/x.go") + ",.claude/worktrees/api/src/new.go", "src/api/x.go,src/new.go"},
		{root, sibling.Path("src/api/new/x.go"), "src/api/new/x.go"},
		{root, filepath.Join(link, "src", "api", "x.go") + ",api/new.go,~/shop/docs", "src/api/x.go,src/api/new.go,docs"},
		{root, r.Path("vendor/lib/y.go"), "vendor/lib/y.go"},
		{root, "away/lib/y.go", "away/lib/y.go"},
		{root, "../outside," + other.Dir, "../outside," + other.Dir},
		{Origin{Tree: must(Find(sibling.Dir))}, r.Path("src/api/x.go"), "src/api/x.go"},

		{api, "x.go,new.go,new/deep.go", "src/api/x.go,src/api/new.go,src/api/new/deep.go"},
		{api, "*.go,.,./...", "src/api"},
		{api, "../web/x.go,../../LICENSE", "src/web/x.go,LICENSE"},
		{api, "src/api/x.go,src/new/y.go,LICENSE,src/{api,web}/*.go", "src/api/x.go,src/new/y.go,LICENSE,src/api,src/web"},
		{api, "docs/a.md,docs/b.md", "src/api/docs/a.md,docs/b.md"},
		{api, "./README.md,:/README.md,:/NEWS.md", "src/api/README.md,README.md,NEWS.md"},
		{api, `../../../outside,C:\shop\x.go`, "../../../outside,C:/shop/x.go"},
		{foreign, "x.go,lib/y.go,new.go," + other.Path("lib/z.go"), "src/api/x.go,lib/y.go,new.go,lib/z.go"},

		{Origin{}, `.\src\{api,web}\*.go,app/[id]/page.tsx,` + r.Dir, "src/api,src/web,app/[id]/page.tsx," + r.Dir},
	} {
		got, err := c.from.Paths(strings.Split(c.typed, ","))
		if strings.Join(got, ",") != c.want || err != nil {
			t.Errorf("%s in %q:\n got %q (%v)\nwant %s", c.typed, c.from.Dir, got, err, c.want)
		}
	}

	for typed, cause := range map[string]string{
		"README.md":                 `both have "README.md". Write "./README.md" for the one here, or ":/README.md"`,
		"docs/new.md":               `both have "docs"`,
		strings.Repeat("{a,b}", 99): "more than 200 paths",
	} {
		if got, err := api.Paths([]string{typed}); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%.20s: got %q, %v", typed, got, err)
		}
	}
}

func FuzzPaths(f *testing.F) {
	for _, seed := range []string{"src/{a,b}/*.go", `app\[id]\x`, "{,}{,}{,}{,}{,}{,}{,}{,}{,}{,}{,}{,}", "./a/../b/..."} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, typed string) {
		paths, _ := Origin{}.Paths([]string{typed})
		if len(typed) <= maxTyped && slices.ContainsFunc(paths, func(path string) bool { return path == "" || strings.ContainsAny(path, `*?\`) }) {
			t.Errorf("%q gives %q", typed, paths)
		}
	})
}
