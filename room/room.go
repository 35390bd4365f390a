// Package room is the core of Dispatch Room and its public Go API.
//
// A [Room] is a log of signed posts and the views that are derived from it.
// Whoever acts in it is a [Caller]: an agent's session, which a [Conn] gets by
// joining, or a seat that [Room.As] names for a single command. Every write
// takes one path, which checks it against the rules, signs it with the seat's
// key and commits it to disk. A refusal is an [*Error], and writes nothing.
package room

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"dispatchroom/room/record"
	"dispatchroom/room/rules"
	"dispatchroom/room/worktree"
	"dispatchroom/seats"
	"dispatchroom/store"
)

// Options say which room to open.
type Options struct {
	// Home holds rooms and keys. It is ~/.dispatch by default.
	Home string
	// Room is a room's name, a project's directory, or a postgres:// URL, whose
	// parameter room names one of the database's. By default it is the project that holds Dir.
	Room string
	// Dir is where the caller works. It is the current directory by default.
	Dir string
	// SealKey is the file with the sealing key. It is seal.key in Home by default.
	SealKey string
	// Now replaces the clock.
	Now func() time.Time
}

// A Room is safe for concurrent use, and any number of processes may have it open.
type Room struct {
	home    string
	sealKey string
	clock   func() time.Time
	tree    *worktree.Tree  // where the caller works; nil outside any project
	server  *store.Postgres // nil for a room in the home folder
	project bool            // the room is the tree's, whose name may be yet to make

	mu      sync.Mutex
	name    string
	db      *store.DB
	sealer  *seats.Sealer
	keys    map[string]ed25519.PrivateKey // by public key
	charter cachedCharter
	inboxes map[string]*inbox // by handle

	decoded struct {
		needs memo[int64, Need]
		seats memo[string, Seat]
	}
	writers writeQueue
	jots    jotQueue
	watch   watch
	board   boardCache
	indexer indexer
}

// ErrNoRoom is the refusal of a look at a room that nobody has written to.
var ErrNoRoom = rules.Refuse(rules.NotFound, "There is no room here yet.").
	Then("Call join with a handle, which makes it.").OrRun("need TITLE")

// DefaultHome returns the home folder that [Options] has by default.
func DefaultHome() (string, error) {
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".dispatch"), err
}

// ExpandHome reads a leading ~ as a shell would. Hosts pass a configuration's
// arguments as they stand, and a shell leaves --home=~/rooms alone.
func ExpandHome(path string) string {
	rest, tilde := strings.CutPrefix(path, "~")
	home, err := os.UserHomeDir()
	if !tilde || err != nil || rest != "" && !os.IsPathSeparator(rest[0]) {
		return path
	}
	return home + rest
}

// Open finds a room. It makes nothing: a room is made by its first seating or
// write, and until then looks return [ErrNoRoom].
func Open(opts Options) (r *Room, err error) {
	r = &Room{home: ExpandHome(opts.Home), clock: opts.Now, keys: map[string]ed25519.PrivateKey{}, inboxes: map[string]*inbox{}}
	if r.clock == nil {
		r.clock = time.Now
	}
	if r.home == "" {
		if r.home, err = DefaultHome(); err != nil {
			return nil, rules.Refuse(rules.Invalid, "There is no home folder: %v.", err).Then("Set HOME, or pass --home.")
		}
	}
	if r.home, err = filepath.Abs(r.home); err != nil {
		return nil, err
	}
	r.sealKey = cmp.Or(ExpandHome(opts.SealKey), filepath.Join(r.home, sealKeyName))
	return r, r.locate(ExpandHome(strings.TrimSpace(opts.Room)), cmp.Or(opts.Dir, "."))
}

// locate tells a room's name from a directory, and finds the project.
func (r *Room) locate(room, dir string) (err error) {
	if strings.Contains(room, "://") {
		// The URL may hold a password, so no message repeats it.
		if r.server, err = store.ParsePostgres(room); err != nil {
			return rules.Refuse(rules.Invalid, "The room's URL cannot be used: %v.", err).Then("Write it as postgres://USER@HOST/DATABASE?room=NAME.")
		}
		room = r.server.Room
		if err := rules.CheckName("room name", room); err != nil {
			return err
		}
	}
	if room != "" && room != "." && room != ".." && !strings.ContainsAny(room, `/\`) {
		r.name = rules.Name(room)
		r.tree, _ = worktree.Find(dir) // a named room needs no project
		if r.server == nil && r.shadows(filepath.Join(dir, room)) {
			return rules.Refuse(rules.Invalid, "There is no room called %s, but the folder of that name has one.", r.name).
				Then("Write --room ./%s for that room, or choose another name for a new one.", room)
		}
		return rules.CheckName("room name", r.name)
	}
	if filepath.IsAbs(room) {
		dir = room
	} else {
		dir = filepath.Join(dir, room)
	}
	r.project = true
	r.tree, err = worktree.Find(dir)
	if errors.Is(err, worktree.ErrNoProject) {
		return rules.Refuse(rules.NotFound, "dispatch was started in / or the home folder, where there is no project and so no room.").
			Then("Ask your human to add --room with a project's directory or a room's name to this server's arguments.").OrRun("COMMAND --room NAME-OR-DIRECTORY")
	}
	if err != nil {
		return rules.Refuse(rules.NotFound, "The project cannot be read: %v.", err).Then("Give --room a directory that exists, or a room's name.")
	}
	return nil
}

// shadows reports whether a name that no room has is also a folder's, whose project has a room.
func (r *Room) shadows(folder string) bool {
	if store.ExistsIn(filepath.Join(roomsDir(r.home), r.name)) {
		return false
	}
	tree, err := worktree.Find(folder)
	if err != nil || r.tree != nil && r.tree.Root == tree.Root {
		return false
	}
	name, _ := tree.RoomName(false) // a project that cannot be read has none to mistake
	return name != "" && store.ExistsIn(filepath.Join(roomsDir(r.home), name))
}

func roomsDir(home string) string { return filepath.Join(home, "rooms") }

// List returns the names of the rooms in a home folder.
func List(home string) ([]string, error) {
	folders, err := os.ReadDir(roomsDir(home))
	if errors.Is(err, os.ErrNotExist) {
		return nil, nil
	}
	var names []string
	for _, folder := range folders {
		if store.ExistsIn(filepath.Join(roomsDir(home), folder.Name())) {
			names = append(names, folder.Name())
		}
	}
	return names, err
}

// Name returns the room's name, which is empty until a project's room has been found or made.
func (r *Room) Name() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.name
}

// Now returns the time by the room's clock.
func (r *Room) Now() Time { return record.TimeOf(r.clock()) }

// Home returns the folder that holds the rooms and keys.
func (r *Room) Home() string { return r.home }

// Worktree returns the root of the project in which the caller works, or "".
func (r *Room) Worktree() string {
	if r.tree == nil {
		return ""
	}
	return r.tree.Root
}

// database opens the store on first use.
func (r *Room) database(ctx context.Context, create bool) (*store.DB, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.db != nil {
		return r.db, nil
	}
	var err error
	if r.project {
		if r.name, err = r.projectRoom(create); err != nil {
			return nil, err
		}
	}
	if r.name == "" {
		return nil, ErrNoRoom
	}
	if r.server != nil {
		r.db, err = r.server.Open(ctx, create)
	} else {
		r.db, err = store.OpenSQLite(ctx, filepath.Join(roomsDir(r.home), r.name), create)
	}
	if errors.Is(err, store.ErrNoRoom) {
		return nil, ErrNoRoom
	}
	return r.db, err
}

// projectRoom returns the name of the tree's room. A folder that had a room before `git init` keeps it.
func (r *Room) projectRoom(create bool) (string, error) {
	name, err := r.tree.RoomName(false)
	if name != "" || err != nil {
		return name, err
	}
	earlier := r.tree.FolderRoomName()
	if store.ExistsIn(filepath.Join(roomsDir(r.home), earlier)) {
		return r.tree.KeepRoomName(earlier)
	}
	return r.tree.RoomName(create)
}

// Close closes the room. Close each [Conn] first.
func (r *Room) Close() error {
	r.indexer.stop()
	r.watch.stop()
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.db == nil {
		return nil
	}
	return r.db.Close()
}

// explain turns a failure below the rules into a refusal.
func explain(err error) error {
	if _, refusal := errors.AsType[*Error](err); refusal || err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	refusal := rules.Refuse(rules.Unavailable, "The room is unavailable: %v.", err).Then("Tell your human; once it is mended, the same call is safe to repeat.")
	refusal.Run = "Once that is mended, the same command is safe to repeat."
	return refusal
}

// CodeOf returns the kind of a refusal, or "" for any other error.
func CodeOf(err error) rules.Code {
	if refusal, ok := errors.AsType[*Error](err); ok {
		return refusal.Code
	}
	return ""
}
