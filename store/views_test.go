package store_test

import (
	"bytes"
	"database/sql"
	"errors"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"dispatchroom/internal/roomtest"
	"dispatchroom/room"
	"dispatchroom/room/rules"
)

// query asks a room's database as an SQL client would, and returns the names of the columns and a line for each row.
func query(t *testing.T, r *roomtest.Room, text string) (columns []string, lines string) {
	t.Helper()
	if strings.HasPrefix(r.Address(), "postgres://") {
		return queryPostgres(t, r.Address(), text)
	}
	db := roomtest.Must(sql.Open("sqlite", "file:"+r.Address()+"?mode=ro"))(t)
	rows := roomtest.Must(db.Query(text))(t)
	columns = roomtest.Must(rows.Columns())(t)
	for rows.Next() {
		cells, into := make([]string, len(columns)), make([]any, len(columns))
		for i := range cells {
			into[i] = &cells[i]
		}
		roomtest.Check(t, rows.Scan(into...))
		lines += strings.Join(cells, " | ") + "\n"
	}
	roomtest.Check(t, errors.Join(rows.Err(), db.Close()))
	return columns, lines
}

func queryPostgres(t *testing.T, address, text string) (columns []string, lines string) {
	t.Helper()
	config := roomtest.Must(pgconn.ParseConfig(address))(t)
	config.RuntimeParams = map[string]string{"search_path": `"dispatch_` + config.RuntimeParams["room"] + `"`}
	conn := roomtest.Must(pgconn.ConnectConfig(t.Context(), config))(t)
	rows := conn.ExecParams(t.Context(), text, nil, nil, nil, nil)
	for _, field := range rows.FieldDescriptions() {
		columns = append(columns, field.Name)
	}
	for rows.NextRow() {
		lines += string(bytes.Join(rows.Values(), []byte(" | "))) + "\n"
	}
	roomtest.Must(rows.Close())(t)
	roomtest.Check(t, conn.Close(t.Context()))
	return columns, lines
}

// twoDays plays 4 and 5 January. Its needs are #5 to #10.
func twoDays(t *testing.T, r *roomtest.Room) {
	ctx, api, web := t.Context(), r.Agent("api"), r.Agent("web")
	post := func(_ *room.Receipt, err error) {
		t.Helper()
		roomtest.Check(t, err)
		r.Pass(time.Minute)
	}
	early, form, flaky, docs := r.Need("Add the tables"), r.Need("Build the form"), r.Need("Fix the flaky test"), r.Need("Write the guide")
	post(r.Owner.Need(ctx, room.NeedRequest{Title: new("Add a limiter"), Review: new(true)}))
	limiter := room.N(r.Posts())
	r.Need("Release", limiter)

	post(api.Claim(ctx, room.ClaimRequest{Need: early}))
	post(api.Done(ctx, room.DoneRequest{Need: early, Shipped: "Two tables", Where: "main"}))
	r.Pass(7 * time.Hour) // so that no session ends idle
	post(web.Claim(ctx, room.ClaimRequest{Need: docs}))
	post(web.Release(ctx, room.ReleaseRequest{Need: docs, Why: "Not mine"}))
	for _, agent := range []*room.Caller{api, web, api} {
		post(agent.Claim(ctx, room.ClaimRequest{Need: flaky}))
		post(agent.Release(ctx, room.ReleaseRequest{Need: flaky, Why: "It passes here"}))
		r.Pass(3 * time.Hour)
	}

	post(api.Claim(ctx, room.ClaimRequest{Need: limiter}))
	post(api.Done(ctx, room.DoneRequest{Need: limiter, Shipped: "A counter", Where: "main"}))
	post(r.Owner.Rule(ctx, room.RuleRequest{Ruling: rules.Reject, Need: limiter}))
	post(api.Done(ctx, room.DoneRequest{Need: limiter, Shipped: "A token bucket", Where: "main"}))
	post(r.Owner.Rule(ctx, room.RuleRequest{Ruling: rules.Approve, Need: limiter}))
	post(api.Claim(ctx, room.ClaimRequest{Need: docs}))
	post(api.Status(ctx, room.StatusRequest{Need: docs, Doing: "No examples", Note: rules.NoteBlocker}))
	post(web.Claim(ctx, room.ClaimRequest{Need: form}))
	post(web.Status(ctx, room.StatusRequest{Need: form, Doing: "Styling"}))
}

func TestTheViewsAreAsTheManualSays(t *testing.T) {
	manual := string(roomtest.Must(os.ReadFile("../docs/sql.md"))(t))
	queries := regexp.MustCompile("(?s)```sql\n(.*?)```").FindAllStringSubmatch(manual, -1)
	want := []string{
		"8 | Write the guide | blocked | api | No examples\n6 | Build the form | claimed | web | Styling\n",
		"9 | Add a limiter | api | A token bucket\n",
		"7 | Fix the flaky test | 3 | 2\n",
	}
	roomtest.Equal(t, "the number of queries", len(queries), len(want))

	roomtest.OnBoth(t, func(t *testing.T, r *roomtest.Room) {
		twoDays(t, r)
		for i, block := range queries {
			_, rows := query(t, r, block[1])
			roomtest.Equal(t, "the result of "+block[1], rows, want[i])
		}
		for _, view := range []string{"need_view", "post_view", "seat_view"} {
			_, described, _ := strings.Cut(manual, "| `"+view+"` |")
			described, _, _ = strings.Cut(described, "\n\n")
			columns, _ := query(t, r, "SELECT * FROM "+view+" LIMIT 0")
			for _, column := range columns {
				roomtest.Equal(t, "whether the manual has "+view+"."+column, strings.Contains(described, "`"+column+"`"), true)
			}
		}
	})
}
