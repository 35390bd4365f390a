package text

import (
	"fmt"
	"slices"
	"strings"

	"dispatchroom/internal/plan"
	"dispatchroom/room"
	"dispatchroom/room/rules"
)

// PlanReceipt tells what posting a plan did or would do. unnamed says that the host chose the plan's name.
func (v View) PlanReceipt(r *room.PlanResult, unnamed bool) string {
	by := map[string][]room.Planned{}
	for _, p := range r.Needs {
		by[p.Outcome] = append(by[p.Outcome], p)
	}
	var counts []string
	for _, outcome := range []string{room.PlannedNew, room.PlannedChanged, room.PlannedKept, room.PlannedUnchanged} {
		counts = append(counts, counted(int64(len(by[outcome])), outcome))
	}
	ready := slices.DeleteFunc(slices.Clone(r.Needs), func(p room.Planned) bool { return p.Stage != rules.StageReady })
	head := "Plan " + r.Name + when(r.DryRun, ", a dry run that posted nothing") + ": " + join(", ", counts...) + "."

	// A retry gets the numbers too, as those of unchanged needs.
	blocks := []block{
		{head: label("New: ", keys(by[room.PlannedNew]))},
		{head: label("Changed: ", keys(by[room.PlannedChanged]))},
		{head: label("Kept as they were, since they are no longer open (change them with "+v.say("need(edit)", "`dispatch need --edit`")+"): ", keys(by[room.PlannedKept]))},
		{head: label("Unchanged: ", keys(by[room.PlannedUnchanged]))},
		{head: label("No longer in the plan, and still live (rule invalidated closes them): ", keys(r.Absent))},
		{head: fmt.Sprint(len(ready), " ready", label(": ", onlyKeys(ready)))},
	}
	blocks = append(blocks, shapeBlocks(r.Shape)...)
	for _, caution := range r.Cautions {
		blocks = append(blocks, block{head: "Note on " + Line(caution)})
	}
	tail := v.say("Call again without dry_run to post it.", "Run it without --dry-run to post it.")
	if !r.DryRun {
		tail = "Wherever a need is named, " + r.Name + "/KEY works too." + when(unnamed, " To change the plan, post it again with that name.")
	}
	return v.frame(r.Notices, head, share(v.limit(bodyLimit).Less(Size(head)).Less(Size(tail)), blocks), tail)
}

// keys lists needs by key, each with its number and the fields that changed.
func keys(needs []room.Planned) string {
	all := make([]string, len(needs))
	for i, p := range needs {
		all[i] = join(" ", p.Key, num(p.N), when(len(p.Fields) > 0, "("+strings.Join(p.Fields, " ")+")"))
	}
	return strings.Join(all, ", ")
}

func onlyKeys(needs []room.Planned) string {
	all := make([]string, len(needs))
	for i, p := range needs {
		all[i] = p.Key
	}
	return strings.Join(all, ", ")
}

// shapeBlocks says how a plan's work can be spread over seats.
func shapeBlocks(s *plan.Shape) []block {
	if s == nil {
		return nil
	}
	widest := 0
	rounds := make([]string, len(s.Rounds))
	for i, round := range s.Rounds {
		rounds[i], widest = strings.Join(round, ", "), max(widest, len(round))
	}
	overlaps := make([]string, len(s.Overlaps))
	for i, o := range s.Overlaps {
		overlaps[i] = o.First + " and " + o.Second + " (" + token(o.Path, 80) + ")"
	}
	return []block{
		{head: fmt.Sprintf("Side by side, at most %d in each of %s: %s", widest, Count(len(rounds), "round"), strings.Join(rounds, "; then "))},
		{head: fmt.Sprintf("Longest chain, of %d: %s", len(s.Chain), strings.Join(s.Chain, ", "))},
		{head: label("Files will keep apart: ", strings.Join(overlaps, ", "))},
	}
}
