package remote

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"dispatchroom/room"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

func TestATokenHoldsUntilAnotherProcessEndsIt(t *testing.T) {
	suite(t, func(t *testing.T, d *desk) {
		ctx, replica := t.Context(), d.replica()
		refused(replica.Authenticate(ctx, "dr_api_00"))(t, rules.Unseated, "not valid")
		first := d.bearer(d.owner, room.TokenRequest{Handle: "My_API", Roles: []string{"backend"}, For: room.Span(time.Hour)})
		seat := must(replica.Authenticate(ctx, first))(t)
		equal(t, "the seat", seat.Handle+" "+seat.Roles[0]+" "+seat.Steward, "my_api backend owner")
		for _, wrong := range []string{"", "dr_", "dr__", first + "0", strings.Replace(first, "my_api", "owner", 1), "dr_\x00_0"} {
			refused(replica.Authenticate(ctx, wrong))(t, rules.Unseated, "not valid")
		}

		second := d.bearer(d.owner, room.TokenRequest{Handle: "my_api"})
		refused(replica.Authenticate(ctx, first))(t, rules.Unseated, "not valid")
		d.pass(2 * time.Hour)
		refused(replica.Authenticate(ctx, second))(t, rules.Unseated, "ended")
		must(d.owner.Extend(ctx, room.ExtendRequest{Handle: "my_api"}))(t)
		must(replica.Authenticate(ctx, second))(t)
		d.bearer(d.owner, room.TokenRequest{Handle: "my_api", Void: true})
		refused(replica.Authenticate(ctx, second))(t, rules.Unseated, "not valid")

		third := d.bearer(d.owner, room.TokenRequest{Handle: "my_api"})
		must(d.owner.Grant(ctx, room.GrantRequest{Handle: "my_api", Custody: rules.CustodyCheckedIn}))(t)
		refused(replica.Authenticate(ctx, third))(t, rules.Unseated, "not valid")
		refused(d.owner.Token(ctx, room.TokenRequest{Handle: "my_api"}))(t, rules.Conflict, "checked in")

		last := d.bearer(d.owner, room.TokenRequest{Handle: "web"})
		must(d.owner.Revoke(ctx, "web"))(t)
		refused(replica.Authenticate(ctx, last))(t, rules.Unseated, "revoked")
		refused(d.owner.Token(ctx, room.TokenRequest{Handle: "web"}))(t, rules.Unseated, "revoked")
		must(d.Verify(ctx))(t)
	})
}

func TestWhoMayMakeAToken(t *testing.T) {
	d, ctx := newDesk(t, "test"), t.Context()
	agent := d.seat(room.Launch{Seat: "chair", Chair: true})
	must(d.owner.Invite(ctx, room.InviteRequest{Handle: "steward", Person: true}))(t)
	steward := d.As("steward", record.ViaCLI)

	for _, handle := range []string{"chair", "fresh", room.Owner} {
		refused(agent.Token(ctx, room.TokenRequest{Handle: handle}))(t, rules.Forbidden, "Only a person")
	}
	for _, req := range []room.TokenRequest{{Handle: "chair"}, {Handle: "chair", Void: true}, {Handle: room.Owner}, {Handle: "fresh", Chair: true}, {Handle: rules.Host}} {
		refused(steward.Token(ctx, req))(t, rules.Forbidden)
	}
	refused(d.owner.Token(ctx, room.TokenRequest{Handle: rules.Board}))(t, rules.Invalid, "VERS_AUTH_TOKEN")
	refused(d.owner.Token(ctx, room.TokenRequest{Handle: "steward", Chair: true}))(t, rules.Invalid, "does not change its grant")

	var secrets []string
	for _, c := range []struct {
		by     *room.Caller
		handle string
	}{{steward, "steward"}, {steward, "api"}, {steward, "api"}, {d.owner, "api"}, {d.owner, "steward"}, {d.owner, "chair"}, {d.owner, room.Owner}} {
		bearer := d.bearer(c.by, room.TokenRequest{Handle: c.handle})
		equal(t, "the seat", must(d.Authenticate(ctx, bearer))(t).Handle, c.handle)
		secrets = append(secrets, bearer[len(bearer)-64:])
	}
	home := os.DirFS(d.opts.Home)
	for _, file := range must(fs.Glob(home, "rooms/test/room.db*"))(t) {
		if filepath.Ext(file) == ".db-shm" {
			continue // opening it would drop the database's locks
		}
		for _, secret := range secrets {
			equal(t, "a token in "+file, bytes.Contains(must(fs.ReadFile(home, file))(t), []byte(secret)), false)
		}
	}
}
