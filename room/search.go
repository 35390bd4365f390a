package room

import (
	"context"

	"dispatchroom/internal/engine"
	"dispatchroom/internal/search"
)

// A SearchRequest finds posts by their words. Package [terms] says what matches.
type SearchRequest struct {
	Query  string `json:"query"`
	Before int64  `json:"before,omitzero"` // only posts before this one; 0 is all
	Limit  int    `json:"limit,omitzero"`  // 0 is [LedgerPage]
	// Struck also finds what was struck, without its words, so that the owner can redact it.
	Struck bool `json:"struck,omitzero"`
}

// Found is a page of the posts that match a search, newest first.
type Found struct {
	Notices
	Hits []Hit `json:"hits"`
	More bool  `json:"more,omitzero"`
	// Behind says that the index lags enough for [Room.Index] to be worth its time.
	Behind bool `json:"-"`
}

// A Hit is a post that matches.
type Hit struct {
	Post    *Post  `json:"post"`
	Need    *Need  `json:"need,omitzero"` // in whose thread it stands
	Excerpt string `json:"excerpt"`       // the stretch of its words where the match begins
}

// Search finds posts. It never finds the words of one that was redacted.
func (r *Room) Search(ctx context.Context, req SearchRequest) (*Found, error) {
	query, err := search.Parse(req.Query)
	if err != nil {
		return nil, err
	}
	if req.Limit <= 0 {
		req.Limit = LedgerPage
	}
	f := &Found{Hits: []Hit{}}
	return result(f, r.look(ctx, &f.Notices, func(t *engine.Tx) error {
		f.Behind = search.Lags(t)
		if req.Before <= 0 || req.Before > t.Seq {
			req.Before = t.Seq + 1
		}
		for row := range search.Posts(t, query, req.Before) {
			if row.Struck && !req.Struck {
				continue
			}
			if len(f.Hits) == req.Limit {
				f.More = true
				break
			}
			hit := Hit{Post: show(t, t.Decode(row.Signed), row), Need: t.Need(row.Thread)}
			if !row.Struck {
				hit.Excerpt = search.Excerpt(t, &row, query)
			}
			f.Hits = append(f.Hits, hit)
		}
		return nil
	}))
}
