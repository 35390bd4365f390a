package wording

import (
	"regexp"
	"testing"

	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

func TestRefusalsNameNoFieldToolOrCommand(t *testing.T) {
	refuse := func(cause string) rules.Reason { return rules.Refuse(rules.Conflict, "%s", cause) }
	for want, refusal := range map[string]*rules.Error{
		"There is no need #7.": refuse("There is no need #7.").Then("Call ledger to list the needs.").OrRun("ledger"),
		"Only its author api, its holder or a chair may edit #7.":                      refuse("Only its author api, its holder or a chair may edit #7.").Then("Suggest the change with post(re=7)."),
		"api already holds #7. Name another seat.":                                     refuse("api already holds #7.").Then("Name another seat."),
		"#7 is in review, not paused.":                                                 refuse("#7 is in_review, not paused.").Then("Name the paused seat instead; to rescope a need rule redirected."),
		"The title has 600 characters; the limit is 500. Shorten it.":                  refuse("title has 600 characters; the limit is 500.").Then("Shorten it."),
		"The seat api ended at 1 Mar 2027, 09:00 UTC. Reinstate it on its page first.": refuse("The seat api ended at 2027-03-01T09:00:00.000Z.").AskHuman("extend api"),
	} {
		if got := Refusal(refusal); got != want {
			t.Errorf("%q is worded %q, want %q", refusal, got, want)
		}
	}
}

func TestEveryRulingReadsAsASentence(t *testing.T) {
	for _, ruling := range rules.Rulings {
		for _, args := range []record.Args{{}, {Handle: "api"}, {Handle: "api", Next: 9}, {All: true}} {
			onPause := rules.EndsPause(ruling)
			if (args.All || args.Next != 0) && !onPause || args.Next != 0 && ruling != rules.Redirect || !args.All && (args.Handle != "") != (onPause || ruling == rules.Assign) {
				continue
			}
			args.Ruling = ruling
			e := &record.Entry{Record: record.Record{Post: record.Post{Verb: rules.RulingVerb(ruling), Args: args}}}
			if !onPause {
				e.Post.Re = record.NewID(7, 1)
			}
			if act := Act(e); regexp.MustCompile(`ruled|_`).MatchString(act) {
				t.Errorf("%s reads %q", ruling, act)
			}
		}
	}
}
