package released_test

import (
	"testing"
	"time"

	"dispatchroom/internal/desk/views"
	"dispatchroom/room"
)

// eachAfter opens each live fixture through the Go API, untouched, some time after it was made.
func eachAfter(t *testing.T, passed time.Duration, test func(*testing.T, *site, *room.Room)) {
	t.Parallel()
	for _, name := range liveRooms {
		t.Run(name, func(t *testing.T) {
			s := unpack(t, name)
			r, err := room.Open(room.Options{Home: s.home, Room: s.room, Dir: t.TempDir(), Now: func() time.Time { return s.FrozenAt.Add(passed) }})
			check(t, err)
			_, err = r.Migrate(t.Context())
			check(t, err)
			test(t, s, r)
			_, err = r.Verify(t.Context())
			check(t, err)
			check(t, r.Close())
		})
	}
}

func joinByCode(t *testing.T, r *room.Room, code string) error {
	t.Helper()
	conn := r.Connect()
	_, err := conn.Join(t.Context(), room.JoinRequest{Code: code})
	check(t, conn.Close())
	return err
}

func TestJustAfterTheFixtureWasMade(t *testing.T) {
	eachAfter(t, time.Minute, func(t *testing.T, s *site, r *room.Room) {
		panics, err := views.Panics(t.Context(), r, room.Owner)
		check(t, err)
		if len(panics) != 1 || panics[0].Seq != s.OpenPanic {
			t.Errorf("the owner has %d panics to heed, want #%d alone", len(panics), s.OpenPanic)
		}
		check(t, joinByCode(t, r, s.Code))
	})
}

// An upgrade must not give what was about to expire a new life. This also shows that the fixtures will serve for decades.
func TestFortyYearsLater(t *testing.T) {
	eachAfter(t, 40*365*24*time.Hour, func(t *testing.T, s *site, r *room.Room) {
		if joinByCode(t, r, s.Code) == nil {
			t.Error("the pairing code has not expired")
		}
		waiting, err := r.Waiting(t.Context(), room.Owner)
		check(t, err)
		same(t, "drafts and returns", len(waiting.Drafts)+len(waiting.Returns), 0)

		check(t, r.Sweep(t.Context()))
		info, err := r.Info(t.Context())
		check(t, err)
		same(t, "entries", int(info.Posts), s.releasedVerdict().Entries)
	})
}
