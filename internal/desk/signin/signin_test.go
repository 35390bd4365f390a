package signin

import (
	"bytes"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"dispatchroom/internal/pgtest"
	"dispatchroom/internal/roomtest"
	"dispatchroom/room"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
	"dispatchroom/seats"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

func newLink(t *testing.T, r *roomtest.Room, person string) string {
	t.Helper()
	return roomtest.Must(NewLink(t.Context(), r.Owner, Request{Person: person}))(t).Secret
}

func TestALinkStartsOneVisitThatEveryReplicaHonours(t *testing.T) {
	roomtest.OnBoth(t, func(t *testing.T, r *roomtest.Room) {
		ctx, link := t.Context(), newLink(t, r, "")
		replicas := []*roomtest.Room{r, r.Reopen(), r.Reopen()}
		for _, replica := range replicas {
			roomtest.Equal(t, "whose link it is", roomtest.Must(PeekLink(ctx, replica.Room, link))(t).Handle, room.Owner)
		}
		roomtest.Refused(Visitor(ctx, r.Room, link))(t, rules.Unseated)

		var winners atomic.Int64
		var visit string
		var racers sync.WaitGroup
		for i := range 12 {
			racers.Go(func() {
				if secret, err := StartVisit(ctx, replicas[i%3].Room, link); err == nil && winners.Add(1) == 1 {
					visit = secret
				}
			})
		}
		racers.Wait()
		roomtest.Equal(t, "the number of visits", winners.Load(), 1)
		for _, replica := range replicas {
			roomtest.Equal(t, "the visitor", roomtest.Must(Visitor(ctx, replica.Room, visit))(t).Handle, room.Owner)
		}
		roomtest.Refused(StartVisit(ctx, r.Room, visit))(t, rules.Unseated)
		roomtest.Equal(t, "the number of posts", r.Posts(), 2)

		roomtest.Equal(t, "signing out", EndVisit(ctx, replicas[1].Room, visit), nil)
		roomtest.Refused(Visitor(ctx, r.Room, visit))(t, rules.Unseated)
	})
}

func TestLinksAndVisitsEnd(t *testing.T) {
	r, ctx := roomtest.New(t), t.Context()
	late := newLink(t, r, "")
	visit := roomtest.Must(StartVisit(ctx, r.Room, newLink(t, r, "")))(t)
	r.Pass(LinkLife)
	roomtest.Refused(StartVisit(ctx, r.Room, late))(t, rules.Unseated, "works once")
	r.Pass(VisitLife - LinkLife - time.Second)
	roomtest.Must(Visitor(ctx, r.Room, visit))(t)
	r.Pass(time.Second)
	roomtest.Refused(Visitor(ctx, r.Room, visit))(t, rules.Unseated)

	roomtest.Must(r.Owner.Invite(ctx, room.InviteRequest{Handle: "ops", Person: true}))(t)
	owners, theirs, unused := roomtest.Must(StartVisit(ctx, r.Room, newLink(t, r, "")))(t), roomtest.Must(StartVisit(ctx, r.Room, newLink(t, r, "ops")))(t), newLink(t, r, "ops")
	roomtest.Refused(SignOutEverywhere(ctx, r.As("ops", record.ViaWeb), room.Owner))(t, rules.Forbidden)
	roomtest.Equal(t, "the visits ended", roomtest.Must(SignOutEverywhere(ctx, r.Owner, "ops"))(t), 1)
	roomtest.Refused(Visitor(ctx, r.Room, theirs))(t, rules.Unseated)
	roomtest.Refused(StartVisit(ctx, r.Room, unused))(t, rules.Unseated)
	roomtest.Must(Visitor(ctx, r.Room, owners))(t)

	theirs, unused = roomtest.Must(StartVisit(ctx, r.Room, newLink(t, r, "ops")))(t), newLink(t, r, "ops")
	roomtest.Must(r.Owner.Revoke(ctx, "ops"))(t)
	roomtest.Refused(Visitor(ctx, r.Room, theirs))(t, rules.Unseated)
	roomtest.Refused(StartVisit(ctx, r.Room, unused))(t, rules.Unseated)
}

func TestNoFileHoldsALinkOrAVisit(t *testing.T) {
	r := roomtest.New(t)
	unused, visit := newLink(t, r, ""), roomtest.Must(StartVisit(t.Context(), r.Room, newLink(t, r, "")))(t)
	var stored []byte
	for _, file := range roomtest.Must(filepath.Glob(r.Address() + "*"))(t) {
		stored = append(stored, roomtest.Must(os.ReadFile(file))(t)...)
	}
	for _, secret := range []string{unused, visit} {
		roomtest.Equal(t, "whether the hash is stored", bytes.Contains(stored, []byte(seats.Hash(secret))), true)
		roomtest.Equal(t, "whether the secret is stored", bytes.Contains(stored, []byte(secret)), false)
	}
}
