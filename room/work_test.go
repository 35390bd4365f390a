package room_test

import (
	"fmt"
	"testing"

	. "dispatchroom/room"

	"dispatchroom/room/rules"
)

func TestMainJob(t *testing.T) { suite(t, mainJob) }

func mainJob(t *testing.T, d *desk) {
	ctx := t.Context()
	refused(d.Ledger(ctx, LedgerRequest{}))(t, rules.NotFound)
	api, web := d.seat("api"), d.seat("web")
	first := d.need("Add a rate limiter")
	second := d.need("Document it", after(first))
	equal(t, "posts for web", len(d.read(web)), 2)

	equal(t, "the claimed need", N(d.claim(api, "").Need.N), first)
	refused(web.Claim(ctx, ClaimRequest{Need: first}))(t, rules.Conflict, "held by api")
	refused(web.Claim(ctx, ClaimRequest{Need: second}))(t, rules.Conflict, "waits on #"+string(first))
	must(api.Status(ctx, StatusRequest{Doing: "writing tests"}))(t)
	equal(t, "the freed needs", fmt.Sprint(d.done(api, "").Freed), "["+string(second)+"]")
	equal(t, "the next need", N(d.claim(web, "").Need.N), second)

	ledger := must(api.Ledger(ctx, LedgerRequest{}))(t)
	equal(t, "the tally", ledger.Tally, Tally{Claimed: 1, Done: 1, Seats: 3})
	equal(t, "the first row", ledger.Table.Rows[0].Handle, "web")
	equal(t, "posts on the thread", len(must(d.Thread(ctx, ThreadRequest{Need: first}))(t).Posts), 4)

	for i := range 100 {
		d.need(fmt.Sprint("Need ", i))
	}
	got := 0
	for page := d.read(web); len(page) > 0; page = d.read(web) {
		got += len(page)
	}
	equal(t, "posts read", got, 100)
}
