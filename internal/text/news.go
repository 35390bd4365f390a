package text

import (
	"fmt"
	"slices"

	"dispatchroom/room"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

// newsWords is how much of a need's text the news shows. A claim shows it all.
var newsWords = Budget{Bytes: 400, Lines: 6}

const workFinished = "The work is finished: no need is live."

// News renders as many of a page's posts as fit, then the status table, and
// returns how many it showed. The caller passes the cursor over only those.
func (v View) News(n *room.News, req room.ReadRequest) (result string, shown int) {
	tail := lines(when(n.Finished, workFinished), v.Table(n.Now, n.Table))
	posts := v.newsPosts(n, v.limit(bodyLimit).Less(Size(tail)), true)
	shown = len(posts)
	quiet := when(shown == 0 && !n.More && !n.Finished, "No news. Silence is normal: do not poll.")
	again := join(", ", when(req.Cursor != "", fmt.Sprint("cursor=", n.Cursor(shown))), when(req.All, "all=true"))
	last := when(shown < len(n.Posts) || n.More, "More unread: call read_since("+again+").")
	return v.frameWith(besides(n.Notices, n.Posts[:shown]), last, lines(posts...), quiet, tail), shown
}

// besides returns notices without a ruling that is among the posts shown.
func besides(n room.Notices, shown []*room.Post) room.Notices {
	if n.Ruling != nil && hasPost(shown, n.Ruling) {
		n.Ruling = nil
	}
	return n
}

func hasPost(posts []*room.Post, p *room.Post) bool {
	return slices.ContainsFunc(posts, func(other *room.Post) bool { return other.Seq == p.Seq })
}

// newsPosts renders the first posts of a page that fit. With atLeastOne the very first is cut to fit.
func (v View) newsPosts(n *room.News, space Budget, atLeastOne bool) (out []string) {
	for i, p := range n.Posts {
		k, next := v.post(n.Now, p), v.answer(p, n.Seat)
		s := k.String()
		switch {
		case p.Post.Verb != record.Need:
		case p.State != rules.Open && p.State != "":
			// Nobody can claim it any more, so its words would only cost tokens.
			s = lines(k.head, "(now "+string(p.State)+when(k.words != "", "; its words: "+v.show(p.Seq))+")")
		default:
			s = k.within(Budget{len(k.head) + newsWords.Bytes, newsWords.Lines})
		}
		forced := atLeastOne && i == 0
		if forced && !space.Holds(lines(s, next)) {
			s = k.within(space.Less(Size(next)))
		}
		s = lines(s, next)
		if !space.Holds(s) && !forced {
			break
		}
		space = space.Less(Size(s))
		out = append(out, s)
	}
	return out
}
