package lander

import (
	"context"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"dispatchroom/internal/land"
	"dispatchroom/internal/land/queue"
	"dispatchroom/internal/ops"
	"dispatchroom/room"
)

// A branch is the [land.Room] of one landing branch.
type branch struct {
	seat        ops.Seat
	name, clone string
	events      Events
	git         *land.Lander

	checking atomic.Pointer[[]int64]
	renew    chan struct{} // asks for a renewal of the lock now
	waits    []land.Wait   // as last told to Events

	// What a watch knows.
	promised time.Time
	tried    land.Queue
	next     time.Time
	backOff  time.Duration
}

const (
	renewInterval = queue.Lease / 4
	lockInterval  = 250 * time.Millisecond
	// lastWordLimit bounds what is said to the room after the context has ended.
	lastWordLimit = 10 * time.Second
)

func (b *branch) Queue(ctx context.Context) (land.Queue, error) {
	return ops.LandingQueue.On(ctx, b.seat, b.name)
}

// Landed records a batch in parts that a server takes. The branch has moved, so an interrupt does not stop it.
func (b *branch) Landed(ctx context.Context, landings []land.Landing) error {
	const part = 100
	for len(landings) > 0 {
		some := append([]land.Landing{}, landings[:min(len(landings), part)]...)
		for i, l := range some {
			if l.Check != nil {
				passed := *l.Check
				passed.Output, some[i].Check = "", &passed // the room keeps only a failure's
			}
		}
		if err := b.record(context.WithoutCancel(ctx), queue.Outcome{Landed: some}); err != nil {
			return err
		}
		if b.events.Landed != nil {
			b.events.Landed(some)
		}
		landings = landings[len(some):]
	}
	return nil
}

func (b *branch) SendBack(ctx context.Context, r land.Return) error {
	r.Paths, r.Commits = nil, nil // its text names the first
	return b.record(ctx, queue.Outcome{SentBack: &r})
}

func (b *branch) Tell(ctx context.Context, text string) error {
	return b.record(ctx, queue.Outcome{Alert: text})
}

func (b *branch) record(ctx context.Context, o queue.Outcome) error {
	o.Branch = b.name
	_, err := ops.LandingOutcome.On(ctx, b.seat, o)
	return err
}

func (b *branch) Waits(ctx context.Context, waits []land.Wait) error {
	said := []room.LandingWait{}
	for _, w := range waits {
		said = append(said, room.LandingWait{Need: w.Need, Text: w.Text})
	}
	_, err := b.announce(ctx, queue.Presence{Waits: &said})
	return err
}

func (b *branch) announce(ctx context.Context, p queue.Presence) (locked bool, err error) {
	p.Branch, p.Clone = b.name, b.clone
	return ops.LandingPresence.On(ctx, b.seat, p)
}

// lock waits for the room's lock, and renews it until it is given up. Should a renewal fail, the batch
// carries on: git moves a branch only from the commit that was tested, whoever else is at work.
func (b *branch) lock(ctx context.Context) (unlock func(), err error) {
	for {
		locked, err := b.announce(ctx, queue.Presence{Lock: true})
		if err != nil {
			return nil, err
		}
		if locked {
			break
		}
		sleep(ctx, lockInterval)
	}
	held, stop := context.WithCancel(ctx)
	b.renew = make(chan struct{}, 1)
	b.checking.Store(new([]int64))
	var renewing sync.WaitGroup
	renewing.Go(func() {
		for {
			select {
			case <-time.After(renewInterval):
			case <-b.renew:
			case <-held.Done():
				return
			}
			_, _ = b.announce(held, queue.Presence{Lock: true, Checking: *b.checking.Load()})
		}
	})
	return func() {
		stop()
		renewing.Wait()
		b.lastWord(queue.Presence{Unlock: true, Watching: !b.promised.IsZero()})
	}, nil
}

// lastWord may fail, since a lock and a promise run out by themselves.
func (b *branch) lastWord(p queue.Presence) {
	ctx, cancel := context.WithTimeout(context.Background(), lastWordLimit)
	defer cancel()
	_, _ = b.announce(ctx, p)
}

func (b *branch) noteCheck(needs []int64) {
	b.checking.Store(&needs)
	select {
	case b.renew <- struct{}{}:
	default:
	}
	if b.events.Checking != nil {
		b.events.Checking(needs)
	}
}

func (b *branch) noteBatch(r land.Result) {
	news := len(r.Landed)+len(r.SentBack) > 0 || !r.Stale && !reflect.DeepEqual(r.Waits, b.waits)
	if news && b.events.Result != nil {
		b.waits = r.Waits
		b.events.Result(r)
	}
}

// promise tells the room that the queue is being watched.
func (b *branch) promise(ctx context.Context) error {
	if time.Since(b.promised) < renewInterval {
		return nil
	}
	b.promised = time.Now()
	_, err := b.announce(ctx, queue.Presence{Watching: true})
	return err
}

func (b *branch) leave() {
	if !b.promised.IsZero() {
		b.lastWord(queue.Presence{Leaving: true})
	}
}
