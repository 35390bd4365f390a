package engine

import (
	"errors"
	"runtime"
	"testing"
	"time"

	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

// A write that arrives while a batch runs shares its commit, and sees what the batch has not yet flushed.
func TestALateWriteJoinsTheBatch(t *testing.T) {
	now := time.Now()
	e, err := Open(Config{Home: t.TempDir(), Dir: t.TempDir(), Room: "test", Now: func() time.Time { return now }, Sweep: func(*Tx) error { return nil }})
	if err != nil {
		t.Fatal(err)
	}
	var first, second *Tx
	var seen *rules.Seat
	late := make(chan error)
	err = e.Create(t.Context(), func(tx *Tx) error {
		first = tx
		go func() {
			late <- e.Write(t.Context(), func(tx *Tx) error {
				second, seen = tx, tx.Seat("ops")
				return nil
			})
		}()
		for waiting := 0; waiting == 0; runtime.Gosched() {
			e.synced.mu.Lock()
			waiting = len(e.synced.waiting)
			e.synced.mu.Unlock()
		}
		return tx.NewSeat(record.Args{Handle: "ops", Way: rules.WayPerson})
	})
	if err := errors.Join(err, <-late, e.Close()); err != nil {
		t.Fatal(err)
	}
	if second != first || seen == nil {
		t.Errorf("the late write shared the transaction: %t; it saw the seat: %t", second == first, seen != nil)
	}
}
