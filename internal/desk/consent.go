package desk

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"dispatchroom/internal/serve"
	"dispatchroom/room"
	"dispatchroom/room/rules"
)

// A consentForm is the one form for a new seat's grant, an existing seat's, and a return.
type consentForm struct {
	Seat    *room.Profile // nil for an invitation
	Return  *room.Return
	Gone    bool // the return that the address names no longer waits
	Custody string
	Dials   rules.Dials // those that a person has set
}

func invitePage(_ *visit, p *page) error {
	p.Title, p.Tab, p.template, p.Data = "Invite an agent", "seats", "consent", consentForm{Custody: rules.CustodySession}
	return nil
}

// governed returns the seat in the address, if the visitor answers for it.
func (v *visit) governed() (*room.Profile, error) {
	seat, err := v.room.Profile(v.Context(), v.PathValue("handle"))
	if err != nil {
		return nil, err
	}
	return seat, rules.CheckGoverns(v.me, seat.Seat)
}

func consentPage(v *visit, p *page) error {
	seat, err := v.governed()
	if err != nil {
		return err
	}
	if seat.Ends == 0 || seat.Parent != "" {
		return rules.Refuse(rules.NotFound, "%s has no custody, end date or dials of its own.", seat.Handle).Then("Choose an agent's seat that is no child.")
	}
	form := consentForm{Seat: seat, Custody: seat.Custody, Dials: seat.Floor}
	if id := v.URL.Query().Get("return"); id != "" {
		at := slices.IndexFunc(p.Waiting, func(m matter) bool { return m.Return != nil && m.Key == id && m.Who == seat.Handle })
		if form.Gone = at < 0; !form.Gone {
			form.Return = p.Waiting[at].Return
		}
	}
	p.Title, p.Tab, p.template, p.Data = "Consent for "+seat.Handle, "seats", "consent", form
	return nil
}

// grantLength reads the end that was chosen as a time from now, which is zero if the end is to stay.
func (v *visit) grantLength() (now room.Time, length time.Duration, err error) {
	if now = v.room.Now(); !v.checked("ends") {
		return now, 0, nil
	}
	if v.field("ends") != "date" {
		span, err := rules.ParseSpan(v.field("ends"))
		return now, time.Duration(span), err
	}
	// The script sends the minutes by which the browser's zone is behind UTC on that date. Without it the page says UTC.
	behind, _ := strconv.ParseInt(v.field("zone"), 10, 16)
	date, err := time.ParseInLocation("2006-01-02T15:04", v.field("date"), time.FixedZone("", -60*int(behind)))
	if length = date.Sub(now.Time()); err != nil || length <= 0 || date.Year() > now.Time().Year()+100 {
		return 0, 0, rules.Refuse(rules.Invalid, "The end date is incomplete, has passed, or is over 100 years away.").Then("Pick a day and a time to come.")
	}
	return now, length, nil
}

func invite(v *visit) (outcome, error) {
	// The form has a new seat's defaults, which must not replace a grant that someone chose.
	if seat, err := v.room.Profile(v.Context(), v.field("handle")); err == nil {
		return outcome{}, rules.Refuse(rules.Conflict, "The handle %s is taken.", seat.Handle).Then("Choose another, or make a new code on that seat's page.")
	}
	_, length, err := v.grantLength()
	if err != nil {
		return outcome{}, err
	}
	inv, err := v.caller().Invite(v.Context(), room.InviteRequest{
		Handle: v.field("handle"), Roles: v.phrases("roles"), Chair: v.checked("chair"), Steward: v.field("steward"),
		Custody: v.field("custody"), For: room.Span(length), Autonomy: v.field("autonomy"), Cadence: v.field("cadence"),
	})
	return outcome{secret: &secret{Invitation: inv}}, err
}

func newCode(v *visit) (outcome, error) {
	seat, err := v.governed()
	if err != nil {
		return outcome{}, err
	}
	inv, err := v.caller().Invite(v.Context(), room.InviteRequest{Handle: seat.Handle})
	return outcome{secret: &secret{Invitation: inv}}, err
}

func seatPerson(v *visit) (outcome, error) {
	inv, err := v.caller().Invite(v.Context(), room.InviteRequest{Handle: v.field("handle"), Chair: v.checked("chair"), Person: true})
	if err != nil {
		return outcome{}, err
	}
	return v.linkFor(inv.Grant.Handle)
}

func newLink(v *visit) (outcome, error) { return v.linkFor(v.PathValue("handle")) }

func (v *visit) linkFor(person string) (outcome, error) {
	link, err := v.caller().SignInLink(v.Context(), room.SignInRequest{Person: person})
	if err != nil {
		return outcome{}, err
	}
	return outcome{secret: &secret{Person: link.Person, Link: LinkURL(serve.PrivateHost.ReplaceAllString(address(v.Request), "127.0.0.1"), link)}}, nil
}

// consent records what the steward changed and then, if the form is about a
// return, approves it. In that order the agent never works under the old grant.
func consent(v *visit) (outcome, error) {
	seat, err := v.governed()
	if err != nil {
		return outcome{}, err
	}
	now, length, err := v.grantLength()
	if err != nil {
		return outcome{}, err
	}
	changed := func(name, was string) string {
		if v.field(name) == was {
			return ""
		}
		return v.field(name)
	}
	grant := room.GrantRequest{
		Handle: seat.Handle, Custody: changed("custody", seat.Custody),
		Autonomy: changed("autonomy", seat.Floor.Autonomy), Cadence: changed("cadence", seat.Floor.Cadence),
	}
	if length > 0 {
		grant.Ends = now.Add(length)
	}
	returning := v.checked("request")
	if returning {
		if err := v.checkReturn(seat, cmp.Or(grant.Custody, seat.Custody)); err != nil {
			return outcome{}, err
		}
	}
	o := outcome{Said: "Nothing was changed.", Go: "/seats/" + seat.Handle}
	if grant != (room.GrantRequest{Handle: seat.Handle}) {
		if _, err := v.caller().Grant(v.Context(), grant); err != nil {
			return outcome{}, err
		}
		o.Said = "The grant of " + seat.Handle + " is saved."
	}
	if returning {
		_, err = approve(v)
		o = outcome{Said: seat.Handle + " may return. Its next join goes through.", Go: "/"}
	}
	return o, err
}

// checkReturn refuses, before the grant is changed, an approval that could not follow it.
func (v *visit) checkReturn(seat *room.Profile, custody string) error {
	waiting, err := v.room.Waiting(v.Context(), v.me.Handle)
	switch {
	case err != nil:
		return err
	case !slices.ContainsFunc(waiting.Returns, func(r room.Return) bool { return r.Handle == seat.Handle && r.ID == v.field("request") }):
		return rules.Refuse(rules.Conflict, "That request to return no longer waits.").Then("Go back to the desk to see what does.")
	case custody == rules.CustodySession:
		return rules.Refuse(rules.Invalid, "A seat in session custody returns by a new code, not by approval.").Then("Choose another custody.")
	}
	return nil
}
