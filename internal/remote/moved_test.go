package remote_test

import (
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"dispatchroom/internal/gittest"
	"dispatchroom/internal/ops"
	"dispatchroom/internal/remote"
	"dispatchroom/internal/testbin"
	"dispatchroom/room"
	"dispatchroom/room/worktree"
)

func TestStampsAndFilesFollowTheAgent(t *testing.T) {
	testbin.Slow(t)
	s := newSite(t, "shop")
	url := s.serve().url
	repo := gittest.New(t)
	repo.Commit("readme", "1")
	linked := repo.Worktree("feature")
	commit := linked.Commit("v2/page", "1")
	must(0, os.Symlink("v2", linked.Path("latest")))(t)
	tree := must(worktree.Find(linked.Dir))(t)

	var gone atomic.Value // the handle of the one agent that has moved
	moved := func(_ *worktree.Tree, handle string) *worktree.Tree {
		if handle == gone.Load() {
			return tree
		}
		return nil
	}
	here := must(room.Open(room.Options{Home: filepath.Join(s.home, ".dispatch"), Room: "shop", Dir: repo.Dir, Moved: moved}))(t)
	defer func() { must(0, here.Close())(t) }()
	local := here.Connect()
	defer func() { must(0, local.Close())(t) }()
	must(0, local.Launch(t.Context(), room.Launch{Seat: "local", Autonomy: "run"}))(t)
	seats := map[string]ops.Seat{"local": ops.Local{Caller: must(local.As(t.Context(), ""))(t)}}
	for handle, req := range map[string]room.JoinRequest{"coded": {Code: s.code("coded", "unattended")}, "bearer": {Handle: "bearer"}} {
		options := remote.Options{URL: url, Home: t.TempDir(), Dir: repo.Dir, Moved: moved}
		if req.Code == "" {
			options.Token = s.token(handle)
		}
		conn := must(remote.New(options))(t).Connect("")
		t.Cleanup(func() { must(0, conn.Close())(t) })
		must(conn.Join(t.Context(), req))(t)
		seats[handle] = must(conn.As(t.Context(), ""))(t)
	}

	for handle, seat := range seats {
		first := must(ops.Claim.On(t.Context(), seat, room.ClaimRequest{Need: room.Ref(s.need("Before " + handle))}))(t)
		has(t, first.Post.Post.Args.Branch, "main")
		must(ops.Done.On(t.Context(), seat, room.DoneRequest{Shipped: "Nothing"}))(t)

		gone.Store(handle)
		claim := room.ClaimRequest{Need: room.Ref(s.need("After " + handle)), Files: []string{"latest/page"}}
		files := must(ops.Claim.On(t.Context(), seat, claim))(t).Post.Post.Args.Files
		done := must(ops.Done.On(t.Context(), seat, room.DoneRequest{Shipped: "The page"}))(t).Post
		has(t, fmt.Sprint(handle, " ", files, " ", done.Post.Args.Commit), "[v2/page] "+commit)
		has(t, done.Words.Where, "feature")
	}
}
