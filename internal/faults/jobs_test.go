package faults

import (
	"context"
	"strings"
	"sync"
	"testing"

	"dispatchroom/internal/importer/load"
	"dispatchroom/room"
	"dispatchroom/room/record"
)

// A longJob holds the write lock, and calls progress while it does.
type longJob func(ctx context.Context, r *room.Room, progress func(done, total int64)) error

var longJobs = map[string]longJob{
	"a rebuild": func(ctx context.Context, r *room.Room, progress func(done, total int64)) error {
		_, err := r.Rebuild(ctx, progress)
		return err
	},
	"an import": func(ctx context.Context, r *room.Room, progress func(done, total int64)) error {
		task := func(int) (*load.Task, error) {
			return &load.Task{ID: "old-1", Title: "An old task", State: "done"}, nil
		}
		_, err := load.Import(ctx, r.As(room.Owner, record.ViaCLI), load.Request{Tracker: "beads", Len: 1, Task: task, Progress: progress})
		return err
	},
}

// hold starts a job and stops it half way, until finish is called.
func (s *site) hold(job longJob) (finish func()) {
	r, holding, over := s.open(), make(chan struct{}), make(chan error, 1)
	held, release := context.WithCancel(s.t.Context())
	pause := sync.OnceFunc(func() {
		close(holding)
		<-held.Done()
	})
	go func() { over <- job(s.t.Context(), r, func(int64, int64) { pause() }) }()
	select {
	case <-holding:
	case err := <-over:
		s.t.Errorf("the job reported no progress: %v", err)
	}
	return func() {
		release()
		check(s.t, <-over)
	}
}

func TestWritersBehindALongJobAreToldWhatItIs(t *testing.T) {
	t.Parallel()
	for name, job := range longJobs {
		t.Run(name, func(t *testing.T) {
			onBoth(t, func(t *testing.T, s *site) {
				s.ok("need", "Add the limiter", "--as", "owner")
				api, web := s.agent("api"), s.agent("web")
				api.OK("join", nil)
				web.OK("join", nil)

				finish := s.hold(job)
				claim := api.Go("claim", args{"wait": 45})
				cancelled := web.Go("post", args{"text": "cancelled"})
				web.OK("ledger", nil, "Add the limiter")
				check(t, cancelled.Cancel())
				post := web.Go("post", args{"text": "after"})
				report, _ := s.command("doctor").CombinedOutput() // its words are what counts
				refusedWith(t, post, "at work on "+name)
				if claim.Answered() {
					t.Error("the claim did not wait the job out")
				}
				finish()

				contains(t, string(report), "at work on "+name)
				if strings.Contains(string(report), "stopped process") {
					t.Errorf("doctor says:\n%s", report)
				}
				result, err := claim.Result()
				check(t, err)
				contains(t, result.Text, "claimed #3")
				web.OK("post", args{"text": "after"})
				s.holds("after")
			})
		})
	}
}
