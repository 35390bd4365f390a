package store

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"

	"dispatchroom/internal/pgtest"
)

func replica(t *testing.T, address string) *DB {
	t.Helper()
	server, err := ParsePostgres(address)
	must(t, err)
	db, err := server.Open(t.Context(), true)
	must(t, err)
	t.Cleanup(func() { must(t, db.Close()) })
	return db
}

const mirroredKeys = 6

// documents reads a little of everything that a mirror keeps.
func documents(tx *Tx) (all string) {
	for i := range int64(mirroredKeys) {
		name := fmt.Sprint("name-", i)
		all += fmt.Sprintf("%q %q %q; ", tx.Need(i), tx.Seat(name), tx.Aside("kind", name, 50))
	}
	return all
}

func everything(tx *Tx) string {
	all := documents(tx)
	for i := range min(mirroredKeys, tx.Head.Seq) {
		seq := tx.Head.Seq - i*i
		all += fmt.Sprintf("%q %v %v; ", tx.Words(max(seq, 1)), tx.Linked(fmt.Sprint("after ", seq), 0, 9), tx.Routed([]Feed{{"*", seq - 9*i}}, "", 0, 99))
	}
	return all
}

// agrees holds what a transaction reads through its mirror to what it reads without.
func agrees(tx *Tx) error {
	m, mirrored := tx.mirror, everything(tx)
	tx.mirror = nil
	stored := everything(tx)
	if tx.mirror = m; mirrored != stored {
		return fmt.Errorf("the mirror has\n%s\nand the database\n%s", mirrored, stored)
	}
	return nil
}

func change(tx *Tx, rng *rand.Rand) {
	i, doc := rng.Int64N(mirroredKeys), fmt.Append(nil, rng.Int())
	name := fmt.Sprint("name-", i)
	switch choice := rng.IntN(100); {
	case choice < 30:
		seq := tx.Head.Seq + 1
		tx.Append([]Entry{{Seq: seq, Thread: seq, Routes: []string{"*", "", "@a"}[i%3], Tally: doc, Hashes: doc, Sig: doc, Record: doc, Words: doc}})
		tx.NewName(fmt.Sprint("after ", seq))
	case choice < 45:
		tx.PutNeed(Need{N: i, Doc: doc}, choice%2 == 0)
	case choice < 60:
		tx.PutSeat(name, 1, doc)
	case choice < 75:
		tx.PutAside("kind", name, doc, rng.Int64N(3)*40)
	case choice < 85:
		tx.DropAside("kind", name)
	case choice < 97:
		tx.Link(fmt.Sprint("after ", max(tx.Head.Seq-i, 0)), rng.Int64())
	case choice == 97:
		tx.EraseWords(tx.Head.Seq - i)
	case choice == 98:
		tx.DropExpired(90)
	default:
		tx.DropAsides("kind")
	}
}

func TestMirrorsAgreeWithTheDatabaseWhoeverWrites(t *testing.T) {
	address := pgtest.Room(t)
	replicas := []*DB{replica(t, address), replica(t, address)}
	errUndone := errors.New("rolled back")
	var callers sync.WaitGroup
	for caller := range uint64(4) {
		callers.Go(func() {
			db, rng := replicas[caller%2], rand.New(rand.NewPCG(caller, 1))
			for range 120 {
				err := db.Run(t.Context(), Unsynced, func(tx *Tx) error {
					for range rng.IntN(6) {
						change(tx, rng)
					}
					if rng.IntN(8) == 0 {
						return cmp.Or(agrees(tx), errUndone)
					}
					return nil
				})
				if errors.Is(err, errUndone) {
					err = nil
				}
				if err = cmp.Or(err, db.View(t.Context(), agrees)); err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	callers.Wait()
}

func TestAPeekSeesEveryEarlierWriteAndMostlyNeedsNoTransaction(t *testing.T) {
	address := pgtest.Room(t)
	writer, peeker := replica(t, address), replica(t, address)
	rng, spared := rand.New(rand.NewPCG(1, 1)), 0
	for round := range 40 {
		var want string
		// Sometimes so much is written that the list of changes no longer reaches back.
		for range 1 + round/38*2*keptTurns {
			must(t, writer.Run(t.Context(), Unsynced, func(tx *Tx) error {
				change(tx, rng)
				want = documents(tx)
				return nil
			}))
		}
		for range 2 {
			var got string
			var alone bool
			must(t, peeker.Peek(t.Context(), func(tx *Tx) error {
				got, alone = documents(tx), tx.conn == nil
				return nil
			}))
			if got != want {
				t.Fatalf("a peek saw\n%s\nafter a write of\n%s", got, want)
			}
			if alone {
				spared++
			}
		}
	}
	if spared < 40 {
		t.Errorf("only %d peeks of 80 were answered from the mirror", spared)
	}
}

func TestAMirrorForgetsARoomThatWasPutBack(t *testing.T) {
	address := pgtest.Room(t)
	put := func(db *DB, doc string) {
		must(t, db.Run(t.Context(), Synced, func(tx *Tx) error {
			tx.PutSeat(doc, 1, []byte(doc))
			return nil
		}))
	}
	old := replica(t, address)
	put(old, "before")
	// The same number of turns, by another hand.
	must(t, old.Run(t.Context(), Synced, func(tx *Tx) error {
		tx.mirror = nil
		tx.exec(`DELETE FROM seats`)
		tx.exec(`DELETE FROM turns WHERE n > 0`)
		return nil
	}))
	put(replica(t, address), "after")
	must(t, old.Peek(t.Context(), func(tx *Tx) error {
		if doc := tx.Seat("before"); doc != nil {
			t.Errorf("it still has the seat %s", doc)
		}
		return nil
	}))
}

func TestErasingWordsLeavesNoNameInTheListOfChanges(t *testing.T) {
	db := replica(t, pgtest.Room(t))
	listed := func() (n int) {
		must(t, db.View(t.Context(), func(tx *Tx) error {
			tx.one(`SELECT count(*) FROM turns WHERE position('secret'::bytea IN changed) > 0`, nil, &n)
			return nil
		}))
		return n
	}
	must(t, db.Run(t.Context(), Synced, func(tx *Tx) error {
		tx.Link("tag secret", 1)
		return nil
	}))
	before := listed()
	must(t, db.Run(t.Context(), Synced, func(tx *Tx) error {
		tx.EraseWords(1)
		return nil
	}))
	if after := listed(); before != 1 || after != 0 {
		t.Errorf("%d lists named the tag before, and %d after", before, after)
	}
}
