package importer

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"dispatchroom/internal/importer/export"
	"dispatchroom/internal/roomtest"
	"dispatchroom/room"
	"dispatchroom/room/rules"
)

// workAtRandom has seats make random calls, of which the room refuses many.
func workAtRandom(t *testing.T, r *roomtest.Room, rng *rand.Rand) {
	ctx, agents := t.Context(), []*room.Caller{r.Agent("api"), r.Agent("web")}
	needs := []room.Ref{r.Need(strings.Repeat("語", 300))}
	some := func() room.Ref { return needs[rng.IntN(len(needs))] }
	pick := func(all ...string) *string { return &all[rng.IntN(len(all))] }
	for step := range 200 {
		agent, said := agents[rng.IntN(2)], fmt.Sprintf("Step %d says \"so\"\nand <more>", step)
		r.Pass(time.Duration(rng.IntN(2)) * time.Second)
		switch rng.IntN(14) {
		case 0, 1, 2, 3:
			req := room.NeedRequest{
				Title: new(fmt.Sprint("Need ", step)), Text: pick("", said), Detail: pick("", "## Design\n\n"+said), Priority: new(rng.IntN(5)),
				Tags: new(strings.Fields(*pick("", "a", "b a"))), Files: new(strings.Fields(*pick("", "", fmt.Sprint("src/", step)))), Item: pick("", "", "GH-1", "7"),
				For: pick("", "", "", "", "backend"), To: pick("", "", "", "", "web"), Review: new(rng.IntN(4) == 0), Epic: new(rng.IntN(6) == 0),
				Defer: pick("", "", "", "", "", "", "someday", "2999-01-01"),
			}
			if rng.IntN(2) == 0 {
				req.Parent = new(some())
			}
			if rng.IntN(4) == 0 {
				req.After = &[]room.Ref{some()}
			}
			if posted, err := r.Owner.Need(ctx, req); err == nil {
				needs = append(needs, room.N(posted.Need.N))
			}
		case 4:
			_, _ = r.Owner.Need(ctx, room.NeedRequest{Edit: some(), Parent: new(some())})
		case 5:
			_, _ = r.Owner.Need(ctx, room.NeedRequest{Edit: some(), AddAfter: []room.Ref{some()}})
		case 6:
			_, _ = agent.Claim(ctx, room.ClaimRequest{Need: some()})
		case 7, 8, 9:
			if claim, err := agent.Claim(ctx, room.ClaimRequest{Need: some()}); err == nil {
				_, _ = agent.Done(ctx, room.DoneRequest{Need: room.N(claim.Need.N), Shipped: "the work", Where: "main", Reviewed: true})
			}
		case 10:
			_, _ = agent.Status(ctx, room.StatusRequest{Doing: fmt.Sprint("Step ", step), Note: *pick("finding", "blocker")})
		case 11:
			ruling := *pick(rules.Invalidated, rules.Complete, rules.Approve, rules.Dispute, rules.Reopen)
			_, _ = r.Owner.Rule(ctx, room.RuleRequest{Ruling: ruling, Need: some(), Text: said})
		default:
			_, _ = agent.Post(ctx, room.PostRequest{Re: some(), Text: said})
		}
	}
}

// picture describes a room's needs in their order, and names other needs by their places in it.
func picture(t *testing.T, r *roomtest.Room) (lines []string) {
	needs, place := allNeeds(t, r), map[int64]int{}
	for i, n := range needs {
		place[n.N] = i + 1
	}
	for _, n := range needs {
		work := roomtest.Must(r.Thread(t.Context(), room.ThreadRequest{Need: room.N(n.N)}))(t).Work
		var after []int
		for _, before := range n.After {
			after = append(after, place[before])
		}
		slices.Sort(after)
		line := fmt.Sprintln(n.Title, n.Stage(), n.Ruling, n.Priority, n.Tags, n.Files, n.For, n.Epic, n.Defer, n.Created, place[n.Parent], after, work.Text, work.Detail)
		if n.Live() {
			line += fmt.Sprintln(n.Assigned(), n.Review)
		}
		lines = append(lines, line)
	}
	return lines
}

type exportedIssue struct {
	ID, Title, Status string
	ClosedAt          string `json:"closed_at"`
	CloseReason       string `json:"close_reason"`
	Comments          []struct {
		Author, Text, Type string
		CreatedAt          time.Time `json:"created_at"`
	}
}

func beadsOf(t *testing.T, r *roomtest.Room) string {
	var out bytes.Buffer
	roomtest.Must(export.Beads(t.Context(), r.Room, &out, nil))(t)
	return out.String()
}

func exportOf(t *testing.T, r *roomtest.Room) (text string, issues []exportedIssue) {
	text = beadsOf(t, r)
	for line := range bytes.Lines([]byte(text)) {
		var is exportedIssue
		roomtest.Check(t, json.Unmarshal(line, &is))
		if len(is.Title) > 500 || (is.Status == "closed") != (is.ClosedAt != "") {
			t.Errorf("beads would refuse %s", line)
		}
		issues = append(issues, is)
	}
	return text, issues
}

func TestAnExportImportsIntoAnEmptyRoomAsItWas(t *testing.T) {
	seeded(t, func(t *testing.T, rng *rand.Rand) {
		from, to := roomtest.New(t), roomtest.New(t)
		workAtRandom(t, from, rng)
		text, issues := exportOf(t, from)
		opts := func() Options { return Options{Path: "-", Input: strings.NewReader(text)} }
		roomtest.Must(Run(t.Context(), to.Owner, opts()))(t)
		want, got := picture(t, from), picture(t, to)
		_, again := exportOf(t, to)
		roomtest.Equal(t, "the number of needs", len(got), len(want))
		for i := range want {
			roomtest.Equal(t, "a need", got[i], want[i])
			roomtest.Equal(t, "its id, ending and comments", fmt.Sprint(again[i]), fmt.Sprint(issues[i]))
		}
		for _, r := range []*roomtest.Room{from, to} {
			roomtest.Equal(t, "the entries of another import", roomtest.Must(Run(t.Context(), r.Owner, opts()))(t).Entries, 0)
		}
		roomtest.Must(to.Verify(t.Context()))(t)
	})
}

func TestAnExportHasWhatWasSaidAndNothingThatWasTakenBack(t *testing.T) {
	r, ctx := roomtest.New(t), t.Context()
	api, need := r.Agent("api"), r.Need("Mend the cart")
	roomtest.Must(api.Claim(ctx, room.ClaimRequest{Need: need}))(t)
	roomtest.Must(api.Status(ctx, room.StatusRequest{Doing: "It is the coupons", Note: "finding"}))(t)
	roomtest.Must(api.Post(ctx, room.PostRequest{Re: need, Text: "A whisper", Kind: "whisper", To: room.Owner}))(t)
	roomtest.Must(api.Post(ctx, room.PostRequest{Re: need, Text: "A mistake"}))(t)
	roomtest.Must(api.Post(ctx, room.PostRequest{Re: room.N(r.Posts()), Verb: "strike", Text: "Not so"}))(t)
	roomtest.Must(r.Owner.Post(ctx, room.PostRequest{Re: need, Text: "Mind the VAT"}))(t)
	roomtest.Must(api.Done(ctx, room.DoneRequest{Shipped: "Rounding", Where: "main", Reviewed: true}))(t)
	_, issues := exportOf(t, r)
	said := issues[0].CloseReason
	for _, c := range issues[0].Comments {
		said += fmt.Sprintf("; %s %s: %s", c.Author, c.Type, c.Text)
	}
	roomtest.Equal(t, "the reason and the comments", said, "Done: Rounding (main); api finding: It is the coupons; owner : Mind the VAT")
}
