package room_test

import (
	"testing"
	"time"

	. "dispatchroom/room"

	"dispatchroom/room/rules"
)

func TestAClockThatJumpsLosesNothing(t *testing.T) {
	const year = 365 * 24 * time.Hour
	suite(t, func(t *testing.T, d *desk) {
		api, n := d.seat("api"), d.need("through time")
		d.claim(api, n)
		say := func(text string) int64 { return must(api.Post(t.Context(), PostRequest{Text: text}))(t).Post.Seq }

		// Order is that of seq, so a reader misses nothing that is dated before its cursor.
		web := d.seat("web")
		d.read(web)
		d.pass(-20 * year)
		backdated := say("from the past")
		equal(t, "the post that a reader gets next", d.read(web)[0].Seq, backdated)
		d.pass(20 * year)
		say("home again")
		equal(t, "the holder", d.get(n).Holder, "api")

		// A leap past a seat's end date ends it, and one command brings it back.
		d.pass(year)
		refused(api.Post(t.Context(), PostRequest{Text: "from the future"}))(t, rules.Unseated, "dispatch extend api")
		d.pass(-year)
		must(d.owner.Extend(t.Context(), ExtendRequest{All: true}))(t)
		api = d.seat("api")
		d.claim(api, n)

		// What falls due is not put off by the year that never came.
		d.pass(8 * 24 * time.Hour)
		equal(t, "the number of aging needs", must(d.Ledger(t.Context(), LedgerRequest{}))(t).Aging, 1)

		for _, absurd := range []int{1969, 12000} {
			now := d.now.Swap(time.Date(absurd, 1, 1, 0, 0, 0, 0, time.UTC).UnixMilli())
			refused(d.owner.Post(t.Context(), PostRequest{Text: "when?"}))(t, rules.Unavailable, "clock")
			d.now.Store(now)
		}
		d.done(api, n)
		must(d.Verify(t.Context()))(t)
	})
}
