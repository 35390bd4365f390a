package views

import (
	"context"
	"slices"
	"time"

	"dispatchroom/internal/engine"
	"dispatchroom/room"
	"dispatchroom/store"
)

// The desk moves no cursor, so there a panic stands until its person has acknowledged it, or for a day.
const panicLife = 24 * time.Hour

// Panics returns, oldest first, those of the newest [room.MaxWaiting] panics
// that others raised during the last day and that a person has not acknowledged.
func Panics(ctx context.Context, r *room.Room, person string) (panics []*room.Post, err error) {
	err = (*engine.Engine)(r).View(ctx, func(t *engine.Tx) error {
		for _, row := range slices.Backward(t.Panics(room.MaxWaiting)) {
			if row.Struck || row.Seat == person || t.Now.Sub(row.At) > panicLife {
				continue
			}
			acknowledges := func(ack store.Entry) bool { return t.Decode(ack.Signed).About() == row.Seq }
			if !slices.ContainsFunc(t.Acknowledgements(person, row.Seq), acknowledges) {
				panics = append(panics, &room.Post{Entry: *t.Decode(row.Signed)})
			}
		}
		return nil
	})
	return panics, err
}
