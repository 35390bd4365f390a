package faults

import (
	"bytes"
	"errors"
	"fmt"
	"log"
	"os"
	"strings"
	"sync"
	"testing"

	"dispatchroom/internal/engine"
	rt "dispatchroom/internal/roomtest"
	"dispatchroom/room"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
	"dispatchroom/store"
)

// postThenPanic is a transaction with a fault in it.
func postThenPanic(t *engine.Tx) error {
	_, err := t.Append(&record.Entry{Record: record.Record{Seat: room.Owner, Via: record.ViaCLI}, Words: record.Words{Text: "half done"}})
	if err == nil {
		err = errors.New(t.Need(999).Title)
	}
	return err
}

// panicInAQuery fails while a statement is under way.
func panicInAQuery(t *engine.Tx) error {
	t.Entries(0, 10, func(store.Entry) bool { panic("between two rows") })
	return nil
}

func TestAPanicInATransactionIsReportedAndHarmsNobodyElse(t *testing.T) {
	var logged bytes.Buffer
	log.SetOutput(&logged)
	defer log.SetOutput(os.Stderr)
	rt.OnBoth(t, func(t *testing.T, r *rt.Room) {
		ctx, e := t.Context(), r.Engine()
		r.Need("Add the limiter")
		before := r.Posts()
		for _, faulty := range []struct {
			name string
			run  func() error
		}{
			{"postThenPanic", func() error { return e.Write(ctx, postThenPanic) }},
			{"postThenPanic", func() error { return e.Job(ctx, "a job", store.Synced, false, postThenPanic) }},
			{"panicInAQuery", func() error { return e.Write(ctx, panicInAQuery) }},
			{"panicInAQuery", func() error { return e.View(ctx, panicInAQuery) }},
		} {
			logged.Reset()
			var err error
			var callers sync.WaitGroup
			callers.Go(func() { err = faulty.run() })
			for i := range 8 { // which may share its commit
				callers.Go(func() {
					if _, err := r.Owner.Post(ctx, room.PostRequest{Text: fmt.Sprint(before, " ", i)}); err != nil {
						t.Errorf("a post beside %s: %v", faulty.name, err)
					}
				})
			}
			callers.Wait()
			rt.Refused(0, err)(t, rules.Internal, "wrote nothing", "will not help")
			if !strings.Contains(logged.String(), faulty.name) {
				t.Errorf("no stack through %s was logged:\n%s", faulty.name, &logged)
			}
			before += 8
			rt.Equal(t, "the number of posts", r.Posts(), before)
		}
		rt.Must(r.Verify(ctx))(t)
	})
}
