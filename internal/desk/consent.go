package desk

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"dispatchroom/internal/desk/signin"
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

// A secret is a pairing code, a token or a sign-in link. It is in the one answer to its form, and at no address.
type secret struct {
	Invitation *room.Invitation
	Token      *room.Token
	Person     string
	Link       string
}

func (s secret) outcome() outcome {
	return outcome{page: func(p *page) { p.Title, p.Tab, p.template, p.Data = "Access", "seats", "secret", s }}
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
	date, err := time.ParseInLocation("2006-01-02T15:04", v.field("date"), v.zone())
	if length = date.Sub(now.Time()); err != nil || length <= 0 || date.Year() > now.Time().Year()+100 {
		return 0, 0, rules.Refuse(rules.Invalid, "The end date is incomplete, has passed, or is over 100 years away.").Then("Pick a day and a time to come.")
	}
	return now, length, nil
}

func invite(v *visit) (outcome, error) {
	_, length, err := v.grantLength()
	if err != nil {
		return outcome{}, err
	}
	req := room.InviteRequest{
		Handle: v.field("handle"), Roles: v.phrases("roles"), Chair: v.checked("chair"), Reviewer: v.checked("reviewer"), Steward: v.field("steward"),
		Custody: v.field("custody"), For: room.Span(length), Autonomy: v.field("autonomy"), Cadence: v.field("cadence"), New: true,
	}
	if v.checked("token") {
		return seatWithToken(v, req)
	}
	inv, err := v.caller().Invite(v.Context(), req)
	return secret{Invitation: inv}.outcome(), err
}

// seatWithToken refuses a choice on the form that a token's seat would not have. With an end date, the room refuses a handle that is taken.
func seatWithToken(v *visit, req room.InviteRequest) (outcome, error) {
	if req.Custody != rules.CustodyUnattended || req.Cadence != "" || req.For == 0 || cmp.Or(rules.Name(req.Steward), v.me.Handle) != v.me.Handle {
		return outcome{}, rules.Refuse(rules.Invalid, "A seat with a token starts unattended, with an end date, no cadence, and you as its steward.").Then("Choose that, and change its grant afterwards.")
	}
	token, err := v.caller().Token(v.Context(), room.TokenRequest{Handle: req.Handle, Roles: req.Roles, Chair: req.Chair, Reviewer: req.Reviewer, For: req.For, Autonomy: req.Autonomy})
	return secret{Token: token}.outcome(), err
}

func newCode(v *visit) (outcome, error) {
	seat, err := v.governed()
	if err != nil {
		return outcome{}, err
	}
	inv, err := v.caller().Invite(v.Context(), room.InviteRequest{Handle: seat.Handle})
	return secret{Invitation: inv}.outcome(), err
}

func newToken(v *visit) (outcome, error) {
	seat, err := v.room.Profile(v.Context(), v.PathValue("handle")) // a token for an unknown handle would seat it
	if err != nil {
		return outcome{}, err
	}
	token, err := v.caller().Token(v.Context(), room.TokenRequest{Handle: seat.Handle, Void: v.checked("void")})
	if v.checked("void") {
		return outcome{Said: seat.Handle + " has no token now."}, err
	}
	return secret{Token: token}.outcome(), err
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
	link, err := signin.NewLink(v.Context(), v.caller(), signin.Request{Person: person})
	if err != nil {
		return outcome{}, err
	}
	return secret{Person: link.Person, Link: LinkURL(serve.PrivateHost.ReplaceAllString(address(v.Request), "127.0.0.1"), link)}.outcome(), nil
}

// consent records what the steward changed and, if the form is about a return, approves that.
func consent(v *visit) (outcome, error) {
	if v.checked("deny") || strings.TrimSpace(v.field("reason")) != "" { // the room refuses an approval with a reason
		o, err := approve(v)
		o.Go = "/"
		return o, err
	}
	now, length, err := v.grantLength()
	if err != nil {
		return outcome{}, err
	}
	grant := room.GrantRequest{
		Handle: v.PathValue("handle"), Custody: v.field("custody"), Autonomy: v.field("autonomy"), Cadence: v.field("cadence"),
		Steward: v.field("steward"), Return: v.field("request"),
	}
	if v.PostForm.Has("roles") {
		grant.Roles = new(v.phrases("roles"))
	}
	if v.PostForm.Has("chair") {
		grant.Chair = new(v.checked("chair"))
	}
	if v.PostForm.Has("reviewer") {
		grant.Reviewer = new(v.checked("reviewer"))
	}
	if grant.Version, err = strconv.ParseInt(v.field("version"), 10, 64); err != nil || grant.Version <= 0 {
		return outcome{}, rules.Refuse(rules.Invalid, "The form does not say which grant you saw.").Then("Reload the page.")
	}
	if length > 0 {
		grant.Ends = now.Add(length)
	}
	r, err := v.caller().Grant(v.Context(), grant)
	handle := rules.Name(grant.Handle)
	switch {
	case err != nil:
		return outcome{}, err
	case grant.Return != "":
		return outcome{Said: handle + " may return. Its next join goes through.", Go: "/"}, nil
	case r.Post == nil:
		return outcome{Said: "Nothing was changed.", Go: "/seats/" + handle}, nil
	}
	return outcome{Said: "The grant of " + handle + " is saved.", Go: "/seats/" + handle}, nil
}
