package desk

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"dispatchroom/internal/engine"
	"dispatchroom/internal/gittest"
	"dispatchroom/internal/importer"
	"dispatchroom/internal/land"
	"dispatchroom/internal/land/queue"
	"dispatchroom/internal/run/logs"
	"dispatchroom/internal/run/roster"
	"dispatchroom/internal/submit"
	"dispatchroom/room"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

// A team is a stage in a repository, on which a test plays the agents and the lander of `dispatch run`.
type team struct {
	*stage
	repo   gittest.Repo
	roster *roster.Roster
}

func newTeam(t testing.TB) *team {
	repo := gittest.New(t)
	repo.Commit("README.md", "# Shop\n", "api/checkout.js", checkoutBefore)
	s := stageAt(t, repo.Dir, "storefront")
	return &team{s, repo, must(roster.Open(t.Context(), s.owner, roster.Selection{}))(t)}
}

// as posts about a need in a seat's name.
func (m *team) as(seat string, verb record.Verb, need room.Ref, args record.Args, words record.Words) {
	m.t.Helper()
	post := record.Post{Kind: record.Message, Verb: verb, Re: m.get(need).Need.ID, Args: args}
	check(m.t, (*engine.Engine)(m.Room).Write(m.t.Context(), func(t *engine.Tx) error {
		if dials := t.Seat(seat).DialsToState(); verb == record.Status {
			post.Args.Autonomy, post.Args.Cadence = dials.Autonomy, dials.Cadence
		}
		_, err := t.Append(&record.Entry{Record: record.Record{Seat: seat, Via: record.ViaCLI, Post: post}, Words: words})
		return err
	}))
}

func branchOf(need room.Ref) string {
	return "dispatch/" + strings.TrimPrefix(string(need), "checkout/")
}

func (m *team) start(seat string, need room.Ref) {
	m.t.Helper()
	must(m.roster.Enlist(m.t.Context(), seat, false, true))(m.t)
	m.as(seat, record.Claim, need, record.Args{Land: "main", Branch: branchOf(need), Commit: m.repo.Git("rev-parse", "main")}, record.Words{})
}

// finish commits files on a need's branch, and hands that in.
func (m *team) finish(need room.Ref, shipped string, files ...string) {
	m.t.Helper()
	m.repo.Git("checkout", "-q", "-B", branchOf(need), m.get(need).Need.Commit)
	commit := m.repo.Commit(files...)
	m.repo.Git("checkout", "-q", "main")
	stamp := record.Args{Branch: branchOf(need), Commit: commit}
	m.as(m.get(need).Need.Holder, record.Done, need, stamp, record.Words{Shipped: shipped, Where: submit.DefaultWhere(&stamp)})
}

// ran records a run that cost so many cents, or whose host did not say if they are negative.
func (m *team) ran(seat string, need room.Ref, minutes, cents int64) {
	run := &record.Run{Host: "claude-code", Millis: minutes * 60_000}
	if cents >= 0 {
		run.TokensIn, run.TokensOut, run.MicroUSD = new(cents*2113), new(cents*187), new(cents*10_000)
	}
	m.as(seat, record.Ran, need, record.Args{Way: rules.RanDone, Run: run}, record.Words{})
}

func (m *team) land(need room.Ref) {
	m.t.Helper()
	n, before := m.get(need).Need, m.repo.Git("rev-parse", "main")
	m.repo.Git("merge", "-q", "--no-ff", "-m", n.Title, n.Pinned.Commit)
	merged := m.repo.Git("rev-parse", "main")
	passed := &land.Check{Command: "npm test", Commit: merged}
	passed.Millis = 41_000
	landing := land.Landing{Need: n.N, Commit: n.Pinned.Commit, Branch: "main", Way: land.Merged, Merged: merged, Before: before, Check: passed}
	must(queue.Record(m.owner, m.t.Context(), queue.Outcome{Branch: "main", Landed: []land.Landing{landing}}))(m.t)
}

func (m *team) sendBack(need room.Ref, output string) {
	m.t.Helper()
	n := m.get(need).Need
	failed := &land.Check{Command: "npm test", Commit: n.Pinned.Commit}
	failed.Code, failed.Millis, failed.Output = 1, 38_000, output
	back := &land.Return{Need: n.N, Commit: n.Pinned.Commit, Cause: land.CheckFailed, Attempt: true, Text: "The check fails with this work on main.", Check: failed}
	must(queue.Record(m.owner, m.t.Context(), queue.Outcome{Branch: "main", SentBack: back}))(m.t)
}

// checks says, for a lander's lease, that a need's check is running.
func (m *team) checks(need room.Ref) {
	must(queue.Announce(m.owner, m.t.Context(), queue.Presence{Branch: "main", Clone: "here", Lock: true, Checking: []int64{m.get(need).Need.N}}))(m.t)
}

func (m *team) prints(need room.Ref, output string) {
	m.t.Helper()
	w := must(logs.Of(m.Home(), m.roster.Room, m.get(need).Need.N).Append())(m.t)
	must(w.Write([]byte(output)))(m.t)
	check(m.t, w.Close())
}

const checkoutPlan = `name: checkout
needs:
  - {key: schema, title: Add the orders and payments tables}
  - key: cart
    title: The cart
    needs:
      - {key: guest, title: Keep the cart across sign-in, tags: [web]}
      - {key: address, title: Build the address form, after: [guest], tags: [web]}
      - {key: coupons, title: Apply coupons in the cart, after: [guest], tags: [web]}
  - key: pay
    title: Payments
    after: [schema]
    needs:
      - key: limit
        title: Rate-limit the checkout endpoint
        review: true
        tags: [api]
        text: |
          A retry storm from one client must not starve the others.

          ## Done when
          - Each account gets **10 requests a minute**
          - The eleventh is answered ` + "`429`, with `Retry-After`" + `
      - {key: hooks, title: Verify payment webhooks, priority: 1, tags: [api]}
      - {key: refunds, title: Refund part of an order, tags: [api]}
      - {key: receipts, title: Email a receipt after payment, after: [hooks], tags: [api]}
  - {key: e2e, title: End-to-end test of a purchase, after: [cart, pay]}
  - {key: images, title: Compress product images, priority: 3, tags: [web]}
  - {key: wishlist, title: Share a wishlist, defer: someday, priority: 4}
`

const checkoutBefore = `import { charge } from "./payments.js";

export async function checkout(request, response) {
  const order = await readOrder(request);
  if (!order.items.length) {
    return response.status(400).send("The cart is empty");
  }
  response.json(await charge(order));
}
`

const limiter = `const WINDOW = 60_000;
const recent = new Map();

// Returns the seconds that an account has to wait, or 0.
export function throttle(account, limit = 10, now = Date.now()) {
  const times = (recent.get(account) ?? []).filter((at) => now - at < WINDOW);
  if (times.length >= limit) return Math.ceil((times[0] + WINDOW - now) / 1000);
  recent.set(account, [...times, now]);
  return 0;
}
`

const failingTest = `✔ checkout charges the order (12 ms)
✖ the eleventh request is refused (3 ms)
  AssertionError: expected 200 to equal 429
      at test/limit.test.js:18:10
ℹ tests 48, pass 47, fail 1`

// afternoon plays three agents at work on a plan, and returns the pages that show it, by name.
func (m *team) afternoon() map[string]string {
	t, ctx := m.t, m.t.Context()
	later := func(minutes int) { m.pass(time.Duration(minutes) * time.Minute) }
	says := func(seat string, need room.Ref, note, doing string) {
		m.as(seat, record.Status, need, record.Args{Note: note}, record.Words{Doing: doing})
	}
	const schema, guest, address, coupons = "checkout/schema", "checkout/guest", "checkout/address", "checkout/coupons"
	const limit, hooks, refunds = "checkout/limit", "checkout/hooks", "checkout/refunds"
	must(m.owner.Plan(ctx, room.PlanRequest{Plan: checkoutPlan}))(t)
	m.start("agent-1", schema)
	m.start("agent-2", guest)
	later(19)
	m.finish(schema, "Tables and a reversible migration", "db/001_orders.sql", "CREATE TABLE orders (id BIGINT);\n")
	m.ran("agent-1", schema, 19, 112)
	m.land(schema)
	m.start("agent-1", limit)
	m.start("agent-3", hooks)
	later(14)
	m.finish(guest, "The guest cart merges on sign-in", "web/cart.js", "export const merge = () => {};\n")
	m.ran("agent-2", guest, 33, 204)
	m.land(guest)
	m.start("agent-2", address)
	later(12)
	m.finish(limit, "A sliding window for each account", "api/limit.js", strings.Replace(limiter, ">=", ">", 1))
	m.ran("agent-1", limit, 26, 151)
	m.rule(rules.Approve, limit)
	later(2)
	m.sendBack(limit, failingTest)
	later(42)
	m.finish(limit, "A sliding window for each account, with Retry-After", "api/limit.js", limiter, "api/checkout.js", strings.NewReplacer(
		"payments.js\";\n", "payments.js\";\nimport { throttle } from \"./limit.js\";\n",
		"  const order", "  const wait = throttle(request.account.id);\n  if (wait) return response.status(429).set(\"Retry-After\", wait).end();\n  const order",
		"!order.items.length", "order.items.length === 0").Replace(checkoutBefore))
	m.ran("agent-1", limit, 9, 47)
	m.start("agent-1", refunds)
	later(21)
	says("agent-3", hooks, "", "Checking signatures against the sandbox's test events")
	m.finish(address, "The form, with postcode look-up", "web/address.js", "export const form = {};\n")
	m.ran("agent-2", address, 41, 238)
	m.start("agent-2", coupons)
	later(3)
	says("agent-1", refunds, "question", "Is shipping refunded when only part of an order comes back?")
	says("agent-2", coupons, "", "Writing the tests for stacked coupons")
	for need, steps := range map[room.Ref][3]string{
		refunds: {"api/refunds.js", "npm test -- refunds", "The spec is silent on shipping, so I will ask."},
		coupons: {"web/coupons.js", "npm test -- coupons", "Two coupons can make the total negative."},
		hooks:   {"api/webhooks.js", "node scripts/replay-events.js", "12 of 14 events verified."},
	} {
		const step = `{"type":"assistant","message":{"content":[{"type":"tool_use","name":%q,"input":{%q:%q}}]}}` + "\n"
		m.prints(need, fmt.Sprintf(step+step+step+`{"type":"assistant","message":{"content":[{"type":"text","text":%q}]}}`+"\n",
			"Read", "file_path", steps[0], "Edit", "file_path", steps[0], "Bash", "command", steps[1], steps[2]))
	}
	at := "/n/" + string(room.N(m.get(limit).Need.N))
	return map[string]string{
		"desk": "/", "team": "/team", "tree": "/needs?view=tree", "thread": at, "review": at + "/review", "graph": "/graph?plan=checkout",
		"log": "/n/" + string(room.N(m.get(hooks).Need.N)) + "/log", "epic": "/n/" + string(room.N(m.get("checkout/pay").Need.N)), "timeline": "/timeline",
	}
}

// backlog imports so many tasks from a beads file, and returns the pages that show them, by name.
func (s *stage) backlog(tasks int) map[string]string {
	verbs := []string{"Fix", "Speed up", "Document", "Test", "Simplify", "Translate", "Log errors in"}
	things := []string{"the invoice export", "password reset", "search by postcode", "the stock report", "gift cards", "the returns form", "tax rules", "order history", "the admin dashboard", "image upload", "webhook retries"}
	tags := []string{"api", "web", "billing", "ops", "mobile"}
	var file strings.Builder
	for i := 1; i <= tasks; i++ {
		kind, status, title, links := "task", "open", verbs[i%len(verbs)]+" "+things[i%len(things)], ""
		link := func(to int, kind string) string {
			return fmt.Sprintf(`{"issue_id":"bd-%d","depends_on_id":"bd-%d","type":%q}`, i, to, kind)
		}
		if epic := i - (i-1)%10; epic == i {
			kind, title = "epic", fmt.Sprint("Release 2.", i/10)
		} else if links = link(epic, "parent-child"); i%10 >= 8 {
			links += "," + link(i-2, "blocks")
		} else if i%10 <= 2+i/10%4 && i%10 > 0 {
			status = "closed"
		}
		fmt.Fprintf(&file, `{"id":"bd-%d","title":%q,"description":"Reported in #3 and #275.\n\n## Steps\n1. Open **Settings**\n2. Press `+"`Save`"+`","status":%q,"priority":%d,"issue_type":%q,"labels":[%q],"dependencies":[%s]}`+"\n",
			i, title, status, []int{2, 1, 2, 3, 2, 0, 4, 2, 3}[i%9], kind, tags[i/3%len(tags)], links)
	}
	path := filepath.Join(s.t.TempDir(), "issues.jsonl")
	check(s.t, os.WriteFile(path, []byte(file.String()), 0o600))
	must(importer.Run(s.t.Context(), s.owner, importer.Options{Path: path}))(s.t)
	return map[string]string{"desk": "/", "needs": "/needs", "tree": "/needs?view=tree", "graph": "/graph", "thread": "/n/" + string(room.N(s.get("bd-8").Need.N))}
}
