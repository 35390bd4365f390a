// Embed takes part in a room from Go, with no server in between: one seat posts
// a plan, and another works through it with one call a need. It uses the room of
// the project that it is run in, so the dispatch command shows the same work.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"

	"dispatchroom/room"
)

const plan = `
name: embed
needs:
  - {key: schema, title: Design the schema, to: builder}
  - {key: api, title: Build the API, to: builder, after: [schema]}
`

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) (err error) {
	r, err := room.Open(room.Options{})
	if err != nil {
		return err
	}
	// Each agent has a connection of its own.
	plans, builds := r.Connect(), r.Connect()
	defer func() { err = errors.Join(err, plans.Close(), builds.Close(), r.Close()) }()

	planner, err := sit(ctx, plans, "planner")
	if err != nil {
		return err
	}
	builder, err := sit(ctx, builds, "builder")
	if err != nil {
		return err
	}

	if _, err := planner.Plan(ctx, room.PlanRequest{Plan: plan}); err != nil {
		return err
	}

	// A claim that found nothing ready has no post.
	claimed, err := builder.Claim(ctx, room.ClaimRequest{})
	for err == nil && claimed != nil && claimed.Post != nil {
		var done *room.Receipt
		if done, err = builder.Done(ctx, room.DoneRequest{Shipped: claimed.Need.Title, Where: "main", Claim: true}); err == nil {
			fmt.Println("builder finished:", done.Need.Title)
			claimed = done.Next
		}
	}
	return err
}

// sit takes a seat, as dispatch mcp --seat does.
func sit(ctx context.Context, conn *room.Conn, handle string) (*room.Caller, error) {
	if err := conn.Launch(ctx, room.Launch{Seat: handle, Autonomy: "run"}); err != nil {
		return nil, err
	}
	return conn.As(ctx, handle)
}
