package desk

import (
	"database/sql"
	"fmt"
	"html"
	"net/http"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"dispatchroom/internal/desk/views"
	"dispatchroom/room"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

func TestFormsWorkWithoutAScript(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	api, first, c := s.agent("api", "backend"), s.need("First"), s.signIn(room.Owner)
	c.submit("/needs", "title", " Second ", "text", "one\r\ntwo", "for", "Backend", "priority", "0", "after", " #"+string(first)+", ",
		"files", "api/, my docs/a.md", "tags", "launch, two words", "item", "SHOP-1", "review", "1").is(t, http.StatusOK, "<title>#5 Second")
	w := s.get("5")
	n := w.Need
	equal(t, "the need", fmt.Sprintf("%q %s %d %v %q %q %s %t", w.Text, n.For, n.Priority, n.After, n.Files, n.Tags, n.Item, n.Review),
		`"one\ntwo" backend 0 [4] ["api" "my docs/a.md"] ["launch" "two words"] SHOP-1 true`)
	c.submit("/needs", "title", "Long", "text", strings.Repeat("word ", 2000)).is(t, http.StatusOK, strings.Repeat("word ", 1999))

	s.claim(api, first)
	s.status(api, "question", "Which port?")
	asked := string(room.N(s.last().Seq))
	c.get("/").is(t, http.StatusOK, "<title>(1) ", `id="question-`+asked)
	c.do(http.MethodPost, "/answer", "csrf="+c.csrf+"&text=8080&re="+asked, "Referer", s.url+"/waiting").is(t, http.StatusOK, "<title>Waiting on you", "Nothing waits on you")

	before := s.last().Seq
	c.submit("/needs", "title", " ").is(t, http.StatusBadRequest, "Give the need a title")
	c.submit("/needs", "title", "x", "after", "soon").is(t, http.StatusNotFound, "No need is called")
	c.submit("/needs", "title", "x", "priority", "high").is(t, http.StatusBadRequest, "no priority")
	c.submit("/needs", "title", "\xff").is(t, http.StatusBadRequest)
	c.submit("/post", "text", strings.Repeat("x", 2<<20)).is(t, http.StatusRequestEntityTooLarge, "1 MiB")
	c.submit("/invite", "handle", "API").is(t, http.StatusConflict, "is taken")
	c.submit("/seats/api/consent", "ends", "1h").is(t, http.StatusBadRequest, "which grant you saw")
	c.submit("/seats/api/consent", "version", s.version("api"), "ends", "date", "date", "2001-01-01T10:00").is(t, http.StatusBadRequest, "has passed")
	c.submit("/seats/api/consent", "version", s.version("api"), "ends", "1h", "custody", "checked-in", "cadence", "scheduler").is(t, http.StatusBadRequest, "can only be human")
	c.submit("/seats/api/consent", "version", s.version("api"), "ends", "1h", "request", "stale").is(t, http.StatusConflict, "no longer waits")
	c.submit("/seats/api/consent", "version", s.version("api"), "custody", "unattended", "autonomy", "run").is(t, http.StatusOK)
	equal(t, "the newest post", s.last().Seq, before)
	must(s.Verify(t.Context()))(t)
}

func TestARoleOfSeveralWordsIsOneRole(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	c := s.signIn(room.Owner)
	page := c.submit("/invite", "handle", "judge", "roles", "Code Review, tests").is(t, http.StatusOK)
	code := regexp.MustCompile(`\b[0-9A-Z]{4}(-[0-9A-Z]{4}){2}\b`).FindString(page.body)
	seat := must(s.connect().Join(t.Context(), room.JoinRequest{Code: code}))(t).Me
	c.submit("/needs", "title", "Read the patch", "for", "code review").is(t, http.StatusOK)
	equal(t, "the seat's roles", strings.Join(seat.Roles, " "), "code-review tests")
	equal(t, "the need's role", s.last().Post.For, "code-review")
}

func TestEachKindOfMatterWaits(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	s.returning("back")
	s.everyMatter(strings.Repeat("word ", 10))
	c := s.signIn(room.Owner)
	kinds := c.follow("/waiting", `matter \w+"`)
	equal(t, "the first", kinds[0], `matter panic"`)
	equal(t, "the kinds", strings.NewReplacer("matter ", "", `"`, "").Replace(strings.Join(slices.Sorted(slices.Values(kinds)), " ")),
		"blocker closing draft message panic pause question return review stuck")
	c.submit("/seats/brief/extend").is(t, http.StatusOK, "<title>(9) ", "3 more")
}

func TestEveryQuestionComesUpAsOthersAreSettled(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	api, c := s.agent("api"), s.signIn(room.Owner)
	for i := range room.MaxWaiting + 3 {
		s.status(api, "question", fmt.Sprint("Question ", i))
		must(api.Post(t.Context(), room.PostRequest{To: room.Owner, Text: fmt.Sprint("Message ", i)}))(t)
	}
	c.get("/waiting").is(t, http.StatusOK, `id="unlisted"`)
	answered := 0
	for range 3 {
		for _, id := range c.follow("/waiting", `id="(question|message)-\d+`) {
			_, seq, _ := strings.Cut(id, "-")
			c.submit("/answer", "re", seq, "text", "Yes").is(t, http.StatusOK)
			equal(t, "what was answered", fmt.Sprint(s.last().Answers), seq)
			answered++
		}
	}
	equal(t, "the number of answers", answered, 2*(room.MaxWaiting+3))
	c.get("/waiting").is(t, http.StatusOK, "Nothing waits on you").lacks(t, `id="unlisted"`)
}

func TestAFormOfAGrantThatHasChangedIsRefused(t *testing.T) {
	t.Parallel()
	s, ctx := newStage(t), t.Context()
	c, conn := s.signIn(room.Owner), s.connect()
	must(conn.Join(ctx, room.JoinRequest{Handle: "api", Roles: []string{"backend"}}))(t)
	for words, change := range map[string]func(){
		"autonomy review": func() { must(s.owner.Grant(ctx, room.GrantRequest{Handle: "api", Autonomy: rules.AutonomyReview}))(t) },
		"roles tests":     func() { must(conn.Join(ctx, room.JoinRequest{Roles: []string{"tests"}}))(t) },
		"extended api":    func() { must(s.owner.Extend(ctx, room.ExtendRequest{Handle: "api"}))(t) },
	} {
		seen := s.version("api")
		change()
		before := s.last().Seq
		c.submit("/seats/api/consent", "version", seen, "roles", "backend", "autonomy", "run", "ends", "30d").is(t, http.StatusConflict, "has changed since", words)
		equal(t, "the newest post", s.last().Seq, before)
	}
}

func TestLongPostsDoNotHideTheNewest(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	for i := range 20 {
		s.post(room.NeedRequest{Title: new(fmt.Sprint("Specification ", i)), Detail: new(strings.Repeat("x", 250<<10))})
	}
	page := s.signIn(room.Owner).get("/").is(t, http.StatusOK, `id="post-22"`, `id="post-1"`)
	equal(t, "whether the page is small", len(page.body) < 50<<10, true)
}

func TestEveryRulingThatAPageOffersGoesThrough(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	c, tried := s.signIn(room.Owner), map[string]bool{}
	s.agent("spare")
	for _, state := range []rules.NeedState{rules.Open, rules.Claimed, rules.Paused, rules.InReview, rules.Done, rules.Closed} {
		for _, r := range rulingsOn(&room.Need{State: state}) {
			handle := string(state) + "-" + r.Name
			agent, need := s.agent(handle), s.post(room.NeedRequest{Title: &handle, Review: new(state == rules.InReview)})
			if state != rules.Open {
				s.claim(agent, need)
			}
			switch state {
			case rules.Paused:
				c.submit("/pause", "seat", handle, "text", "stop").is(t, http.StatusOK)
			case rules.Closed:
				s.rule(rules.Invalidated, need)
			case rules.InReview, rules.Done:
				s.done(agent, "it", "main")
			}
			c.get("/n/"+string(need)).is(t, http.StatusOK, `name="ruling" value="`+r.Name+`"`)
			form := []string{"ruling", r.Name, "need", string(need), "text", "why"}
			switch r.Name {
			case rules.Assign:
				form = append(form, "seat", "spare")
			case rules.Redirected:
				form = append(form, "next", string(s.need("After "+handle)))
			}
			c.submit("/rule", form...).is(t, http.StatusOK)
			equal(t, "the ruling on "+handle, s.last().Post.Args.Ruling, r.Name)
			tried[r.Name] = true
		}
	}
	s.status(s.agent("asker"), "question", "Which port?")
	c.get("/waiting").is(t, http.StatusOK, `name="dismiss"`)
	c.submit("/answer", "re", string(room.N(s.last().Seq)), "dismiss", "1").is(t, http.StatusOK)
	tried[s.last().Post.Args.Ruling] = true
	equal(t, "the number of rulings offered", len(tried), len(room.Rulings))
}

func TestAThreadShowsTampering(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	api, need, c := s.agent("api"), s.need("Ship it"), s.signIn(room.Owner)
	s.claim(api, need)
	s.status(api, "", "the password is hunter2")
	must(s.owner.Redact(t.Context(), "6"))(t)
	s.done(api, "half of it", "main")
	seals := func() string {
		return strings.Join(regexp.MustCompile(`seal \w+`).FindAllString(c.get("/n/4").lacks(t, "hunter2").body, -1), ", ")
	}
	equal(t, "the seals", seals(), "seal good, seal good, seal redacted, seal good, seal good")

	db := must(sql.Open("sqlite", filepath.Join(s.Home(), "rooms", s.Name(), "room.db")))(t)
	must(db.Exec(`UPDATE entries SET sig = zeroblob(64) WHERE seq = 5;
		UPDATE entries SET words = CAST(replace(CAST(words AS TEXT), 'half', 'all') AS BLOB) WHERE seq = 8`))(t)
	check(t, db.Close())
	equal(t, "the seals", seals(), "seal good, seal broken, seal redacted, seal good, seal altered")
	c.get("/n/8").is(t, http.StatusOK, "words altered", "dispatch verify")
}

// follow returns what a pattern finds on a page and all that its pager leads on to.
func (c *client) follow(path, pattern string) (found []string) {
	c.t.Helper()
	for path != "" {
		page := c.get(path).is(c.t, http.StatusOK).body
		found, path = append(found, regexp.MustCompile(pattern).FindAllString(page, -1)...), ""
		if on := regexp.MustCompile(`id="on" class="button" href="([^"]*)"`).FindStringSubmatch(page); on != nil {
			path = html.UnescapeString(on[1])
		}
	}
	return found
}

func TestPagersReachEverythingOnce(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	s.fill(size{needs: 120, thread: 120, seats: 110, ended: 60})
	c := s.signIn(room.Owner)
	for _, list := range []struct {
		path, pattern string
		want          int
	}{
		{"/stream", `id="post-\d+`, int(s.last().Seq)}, {"/needs", `id="row-\d+`, 121}, {"/n/3", `id="post-\d+`, 121},
		{"/search?q=remark", `id="hit-\d+`, 120}, {"/seats", `id="seat-[\w-]+`, 111}, {"/seats?ended", `id="seat-[\w-]+`, 60},
	} {
		found := c.follow(list.path, list.pattern)
		equal(t, "the number shown by "+list.path, len(found), list.want)
		equal(t, "the number of different ones", len(slices.Compact(slices.Sorted(slices.Values(found)))), list.want)
	}
	for _, odd := range []string{"page=-1", "page=x", "page=2147483647", "page=99999999999", "before=1", "before=2147483647", "q=%22%2A%00", "span=0", "at=2147483647", "priority=9", "since=x", "from=-1", "plan=%ff", "view=tree&sort=x", "ended=%ff", "tag=%ff"} {
		for _, path := range []string{"/waiting", "/needs", "/n/3", "/stream", "/search", "/timeline", "/seats", "/graph", "/team", "/n/3/log", "/n/3/review"} {
			if page := c.get(path + "?" + odd); page.status != http.StatusBadRequest {
				page.is(t, http.StatusOK)
			}
		}
	}
	c.get("/search?q=%233").is(t, http.StatusOK, "Go to", `href="/n/3"`)
	c.get("/n/99999").is(t, http.StatusNotFound, "There is no need #99999")
	c.get("/assets/nothing.js").is(t, http.StatusNotFound)
}

func TestGraphLayout(t *testing.T) {
	g := &views.Graph{Links: map[int64][]views.Link{}}
	for n, after := range [][]int64{1: {}, 2: {1}, 3: {2, 1}, 4: {1}, 5: {3, 4}, 6: {}, 7: {6}, 8: {9}, 9: {}}[1:] {
		g.Needs = append(g.Needs, &room.Need{N: int64(n + 1), After: after})
		for _, first := range after {
			g.Links[int64(n+1)] = append(g.Links[int64(n+1)], views.Link{From: first, State: views.Unmet})
		}
	}
	d, places := layOutGraph(g), map[[2]int]bool{}
	for _, n := range d.Nodes {
		places[[2]int{n.X, n.Y}] = true
		for _, first := range n.After {
			if d.Nodes[first-1].X+nodeWidth >= n.X {
				t.Errorf("#%d is not to the left of #%d", first, n.N)
			}
		}
		if n.X+nodeWidth > d.Width || n.Y+nodeHeight > d.Height {
			t.Errorf("#%d is outside the drawing", n.N)
		}
	}
	equal(t, "the number of places", len(places), 9)
	equal(t, "the number of edges, without the implied one", len(d.Edges), 7)
}

func TestTimelineLayout(t *testing.T) {
	now := record.TimeOf(time.Date(2027, 1, 4, 12, 20, 0, 0, time.UTC))
	stint := func(holder string, n int64, from, to int) views.Stint {
		s := views.Stint{Holder: holder, State: rules.Claimed, Need: &room.Need{N: n}, From: now.Add(-time.Duration(from) * time.Minute)}
		if to > 0 {
			s.To = now.Add(-time.Duration(to) * time.Minute)
		}
		return s
	}
	c := layOutTimeline(&views.Timeline{Notices: room.Notices{Now: now}, Stints: []views.Stint{
		stint("api", 1, 200, 150), stint("api", 2, 180, 100), stint("api", 2, 100, 0), stint("api", 3, 50, 0), stint("web", 4, 0, 0),
	}})
	var got []string
	for _, track := range c.Tracks {
		for _, b := range track.Bars {
			got = append(got, fmt.Sprintf("%s %s+%s lane %d", track.Holder, b.X, b.Width, b.Y/laneHeight))
		}
	}
	equal(t, "the bars", strings.Join(got, "; "),
		"api 0.00%+25.00% lane 0; api 10.00%+40.00% lane 1; api 50.00%+50.00% lane 1; api 75.00%+25.00% lane 0; web 99.60%+0.40% lane 0")
	equal(t, "some lengths", lasted(88*time.Minute)+", "+lasted(50*time.Hour)+", "+lasted(2*time.Hour+time.Second), "1h 28m, 2d 2h, 2h")
	equal(t, "the third tick", c.Ticks[2], tick{"60.00%", now.Add(-80 * time.Minute)})
}

func TestTheInvitationsFormSeatsAProgramWithAToken(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	c := s.signIn(room.Owner)
	c.get("/invite").is(t, http.StatusOK, "Make a bearer token instead")
	c.submit("/invite", "handle", "ci", "token", "1", "ends", "7d", "custody", "checked-in").is(t, http.StatusBadRequest, "starts unattended")
	page := c.submit("/invite", "handle", "ci", "token", "1", "ends", "7d", "custody", "unattended", "roles", "tests").is(t, http.StatusOK)
	c.submit("/invite", "handle", "ci", "token", "1", "ends", "7d", "custody", "unattended").is(t, http.StatusBadRequest, "exists")
	seat := must(s.Authenticate(t.Context(), regexp.MustCompile(`dr_ci_[\w-]+`).FindString(page.body)))(t)
	equal(t, "the seat's roles", strings.Join(seat.Roles, " "), "tests")
}
