package board

import (
	"fmt"
	"net/url"
	"testing"

	"dispatchroom/room"
)

func TestEachRouteTakesANeedsKeyAndItem(t *testing.T) {
	s := newSite(t)
	must(s.owner.Plan(t.Context(), room.PlanRequest{
		Plan: "name: p\nneeds: [{key: a, title: Alpha}, {key: b, title: Beta, item: SHOP-1}, {key: c, title: Gamma, item: 1}, {title: One, item: X}, {title: Two, item: X}]",
	}))(t)
	for name, title := range map[string]string{"p/a": "Alpha", "SHOP-1": "Beta", "item:1": "Gamma"} {
		path := "/tasks/" + url.PathEscape(name)
		equal(t, name, s.get(path).Title, title)
		later := s.need(s.create(`"dependencies":["` + name + `"]`))
		equal(t, "what depends on it", fmt.Sprint(later.After), fmt.Sprint([]int64{s.need("/tasks/" + name).N}))
		s.want(201, "POST", path+"/notes", `{"author":"api","content":"A note","type":"update"}`)
		equal(t, "its score", s.task(200, "POST", path+"/bump", "").Score, 1)
		s.patch(path, `{"status":"in_progress","assignee":"api"}`, "in_progress", "api")
		s.is(s.task(200, "POST", path+"/review", `{"summary":"Made","reviewedBy":"api"}`), "in_review", "api")
		equal(t, "what is approved", s.task(200, "POST", path+"/approve", `{"approvedBy":"lead"}`).Title, title)
	}
	s.want(404, "GET", "/tasks/p%2Fnone", "")
	s.refused(400, "GET", "/tasks/X", "", "Two")
	s.refused(400, "POST", "/tasks", `{"title":"Later","createdBy":"lead","dependencies":["X"]}`, "Two")
}
