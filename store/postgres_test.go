//go:build unix

package store

import (
	"strings"
	"sync"
	"testing"
	"time"

	"dispatchroom/internal/pgtest"
)

func openPostgres(t *testing.T, address string) *DB {
	t.Helper()
	server, err := ParsePostgres(address)
	must(t, err)
	db, err := server.Open(t.Context(), true)
	must(t, err)
	t.Cleanup(func() { must(t, db.Close()) })
	return db
}

// awaitSeq returns once the log is this long. It looks only when it is woken, and gives up before a listener would expire.
func awaitSeq(t *testing.T, db *DB, want int64) {
	for {
		changed := db.Changed()
		var seq int64
		err := db.View(t.Context(), func(tx *Tx) error {
			seq = tx.Head.Seq
			return nil
		})
		if err != nil {
			t.Error(err)
		}
		if err != nil || seq >= want {
			return
		}
		select {
		case <-changed:
		case <-time.After(listenFor - time.Second):
			t.Errorf("at entry %d, nothing woke the wait for entry %d", seq, want)
			return
		}
	}
}

// Each side answers the other's entry, so one lost wake stops both. Onlookers borrow the listeners meanwhile.
func TestNoWakeIsLostWhileTheListenerIsBorrowed(t *testing.T) {
	const entries = 120
	address := pgtest.Room(t)
	var all sync.WaitGroup
	for side, db := range []*DB{openPostgres(t, address), openPostgres(t, address)} {
		all.Go(func() {
			for seq := int64(side); seq < entries && !t.Failed(); seq += 2 {
				awaitSeq(t, db, seq)
				if err := db.Run(t.Context(), Unsynced, add("api")); err != nil {
					t.Error(err)
				}
			}
		})
		for range 3 {
			all.Go(func() { awaitSeq(t, db, entries) })
		}
	}
	all.Wait()
}

func TestAWaitOutlivesItsConnection(t *testing.T) {
	address := pgtest.Room(t)
	waiter, writer, byHand := openPostgres(t, address+"&application_name=waiter"), openPostgres(t, address), pgtest.Connect(t, address)
	var waiting sync.WaitGroup
	waiting.Go(func() { awaitSeq(t, waiter, 1) })
	defer waiting.Wait()
	until(t, "its idle connection has been ended", func() bool {
		ended, err := byHand.Exec(t.Context(), `SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity
			WHERE application_name = 'waiter' AND state = 'idle' AND state_change < now() - interval '500 ms'`)
		must(t, err)
		return ended.RowsAffected() > 0
	})
	must(t, writer.Run(t.Context(), Synced, add("api")))
}

func TestAURLMayNameSeveralHostsAndNoErrorRepeatsIt(t *testing.T) {
	for address, choosesAmongHosts := range map[string]bool{
		"postgres://h1:5432,h2/db?room=Shop":               true,
		"POSTGRESQL://me:pass%40word@h1,h2:6432?room=shop": true,
		"postgres://h1/db?room=shop&sslmode=prefer":        false,
	} {
		p, err := ParsePostgres(address)
		must(t, err)
		if p.Room != "shop" || (p.config.ValidateConnect != nil) != choosesAmongHosts {
			t.Errorf("%s gives the room %s, and the hosts %+v", address, p.Room, p.config.Fallbacks)
		}
	}
	for _, address := range []string{"mysql://me:hunter2@h1/db", "postgres://me:hunter2@h1:port/db", "postgres://me:hunter2/x@h1/db"} {
		if _, err := ParsePostgres(address); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s gives %v", address, err)
		}
	}
}
