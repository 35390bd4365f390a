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
	"path/filepath"
	"sync"
	"time"

	"dispatchroom/internal/locate"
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
	place   *locate.Place
	home    string
	sealKey string
	clock   func() time.Time
	tree    *worktree.Tree  // where the caller works; nil outside any project
	server  *store.Postgres // nil for a room in the home folder

	mu      sync.Mutex
	name    string
	db      *store.DB
	release func() // lets the open room's folder be deleted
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

// Open finds a room. It makes nothing: a room is made by its first seating or
// write, and until then looks return [ErrNoRoom].
func Open(opts Options) (*Room, error) {
	place, err := locate.Find(locate.Options{Home: opts.Home, Room: opts.Room, Dir: opts.Dir})
	if err != nil {
		return nil, err
	}
	r := &Room{place: place, home: place.Home, tree: place.Origin.Tree, name: place.Named(), clock: opts.Now, keys: map[string]ed25519.PrivateKey{}, inboxes: map[string]*inbox{}}
	if r.clock == nil {
		r.clock = time.Now
	}
	r.sealKey = cmp.Or(locate.ExpandHome(opts.SealKey), filepath.Join(r.home, sealKeyName))
	if place.URL == "" {
		return r, nil
	}
	// The URL may hold a password, so no message repeats it.
	if r.server, err = store.ParsePostgres(place.URL); err != nil {
		return nil, rules.Refuse(rules.Invalid, "The room's URL cannot be used: %v.", err).Then("Write it as postgres://USER@HOST/DATABASE?room=NAME.")
	}
	r.name = r.server.Room
	return r, rules.CheckName("room name", r.name)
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
	if r.server != nil {
		r.db, err = r.server.Open(ctx, create)
	} else {
		r.db, err = r.openSQLite(ctx, create)
	}
	if errors.Is(err, store.ErrNoRoom) || errors.Is(err, locate.ErrNoRoom) {
		return nil, ErrNoRoom
	}
	return r.db, err
}

func (r *Room) openSQLite(ctx context.Context, create bool) (*store.DB, error) {
	name, release, err := r.place.Hold(create)
	r.name = name
	if err != nil {
		return nil, err
	}
	db, err := store.OpenSQLite(ctx, r.place.Folder(name), create)
	if err != nil {
		release()
		return nil, err
	}
	r.release = release
	return db, nil
}

// Close closes the room. Close each [Conn] first.
func (r *Room) Close() error {
	r.indexer.stop()
	r.watch.stop()
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.closeDatabase()
}

// closeDatabase needs r.mu held.
func (r *Room) closeDatabase() error {
	if r.db == nil {
		return nil
	}
	if r.release != nil {
		defer r.release()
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
