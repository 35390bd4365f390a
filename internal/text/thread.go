package text

import (
	"fmt"

	"dispatchroom/room"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

// ThreadPosts is how many posts of a thread an agent gets on one page.
const ThreadPosts = 10

// wordPages returns the pages that come before a thread's posts, and whether the
// newest posts fit on the only one.
func (v View) wordPages(t *room.Thread) (pages []string, shared bool) {
	if t.Work == nil {
		var whole []string
		for _, p := range t.Posts {
			whole = append(whole, v.Post(t.Now, p), label("Files: ", tokens(p.Post.Args.Files)))
		}
		return v.limit(laterWords).Pages(lines(whole...)), true
	}
	first, rest := v.limit(firstWords).Cut(lines(spec(t.Work), parentLine(t.Work), lines(prerequisites(t.Work)...), v.children(t), heldDrafts(t.Work.Drafts)))
	if rest != "" {
		return append([]string{first}, laterWords.Pages(rest)...), false
	}
	return []string{first}, v.limit(Budget{Bytes: 2400, Lines: 80}).Holds(first)
}

// ThreadSkip returns how many of the newest posts come before a page of the
// thread. The pages hold the need's words first, then its posts from the newest back.
func (v View) ThreadSkip(t *room.Thread, page int) int {
	if page <= 1 || t.Work == nil {
		return 0
	}
	pages, shared := v.wordPages(t)
	if !shared {
		page -= len(pages)
	}
	return min(max(page-1, 0), 1<<24) * ThreadPosts
}

// Thread renders a page, from 1, of a need or a single post. For an agent t
// holds [ThreadPosts] posts after [View.ThreadSkip]. A person gets all of t at once.
func (v View) Thread(t *room.Thread, page int) string {
	page = max(page, 1)
	pages, shared := v.wordPages(t)
	var seq int64
	var head, said, posts, next string
	if page <= len(pages) {
		said = pages[page-1]
	}
	switch {
	case t.Work != nil && page == 1:
		seq, head = t.Work.Need.N, v.needHead(t)
	case t.Work != nil:
		seq = t.Work.Need.N
		head = fmt.Sprintf("#%d, page %d: %s", seq, page, clip(title(t.Work.Need), titleBytes))
	case len(t.Posts) > 0:
		seq = t.Posts[0].Seq
	}
	turn := fmt.Sprintf("ledger(need=%d, page=%d).", seq, page+1)
	switch {
	case page < len(pages):
		next = fmt.Sprintf("Its words go on to page %d: %s", len(pages), turn)
	case t.Work == nil:
	case page == len(pages) && !shared:
		next = when(t.Older || len(t.Posts) > 1, "Its thread: "+turn)
	default:
		next = when(t.Older, "Older posts: "+v.say(turn, "`dispatch log`."))
		posts = v.threadPosts(t, v.limit(bodyLimit).Less(Size(lines(head, said, next))))
	}
	if page > 1 && said == "" && posts == "" {
		next = "There is nothing more."
	}
	return v.frame(t.Notices, head, said, posts, next)
}

func (v View) needHead(t *room.Thread) string {
	n := *t.Work.Need
	n.Title = clip(title(&n), titleBytes)
	by := n.Author + when(n.By != "", " (byline "+Inline(clip(n.By, 64))+")")
	if n.By != "" && n.Author == rules.Board {
		by = Line(rules.Byline(clip(n.By, 64), record.ViaBoard))
	}
	origin := join(", ", "Posted by "+by+" "+age(t.Now, n.Created),
		when(n.State != rules.Open, label("for ", n.For)), when(n.Review, "to be reviewed"), label("key ", n.Key), when(!finished(&n), label("on ", stamp(n.Branch, n.Commit))),
		label("disputes ", num(n.Disputes)), label("referred in ", num(n.Referred)), label("comes before ", rules.Numbers(t.Dependents)))
	return share(v.limit(bodyLimit.Less(firstWords).Less(Budget{Bytes: 100, Lines: 1})),
		[]block{{head: v.needLine(t.Now, &n, 0)}, {head: origin + "."}, {head: when(n.Live(), handover(&n))}})
}

// threadPosts renders a thread's posts, without the need itself and its title.
func (v View) threadPosts(t *room.Thread, space Budget) string {
	n := t.Work.Need
	blocks := make([]block, 0, len(t.Posts))
	for _, p := range t.Posts {
		if p.Seq == n.N {
			continue
		}
		post := *p
		if post.Title == n.Title {
			post.Title = ""
		}
		blocks = append(blocks, v.post(t.Now, &post))
	}
	return share(space, blocks)
}

// children lists the needs directly below one. Its lines do not change with time, so that pages start where they did.
func (v View) children(t *room.Thread) string {
	var out []string
	for _, child := range t.Children {
		out = append(out, fmt.Sprintf("Child #%d, %s: %s", child.N, join(", ", state(child), progress(child)), Short(title(child), 60)))
	}
	if n := t.Work.Need; n.Children.All > len(t.Children) {
		all := v.say(fmt.Sprintf("ledger(parent=%d, state=all)", n.N), fmt.Sprintf("`dispatch ledger --parent %d --state all`", n.N))
		out = append(out, fmt.Sprintf("%d more are below it: see %s.", n.Children.All-len(t.Children), all))
	}
	return lines(out...)
}
