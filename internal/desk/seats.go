package desk

import (
	"net/url"
	"slices"

	"dispatchroom/room"
	"dispatchroom/room/rules"
)

func seatsPage(v *visit, p *page) error {
	query := v.URL.Query()
	req := room.MembersRequest{Limit: pageSize + 1, Skip: min(v.number("page"), rules.MaxSeats) * pageSize, Ended: query.Has("ended"), After: query.Get("ended")}
	seats, err := v.room.Members(v.Context(), req)
	pages := v.pages(len(seats) > pageSize, "Previous", "Next")
	if req.Ended && pages.On != "" {
		pages.On = "/seats?ended=" + url.QueryEscape(seats[pageSize-1].Handle)
	}
	p.Title, p.Tab, p.template, p.Data = "Seats", "seats", "seats", struct {
		Seats []room.Member
		Ended bool
		Views []choice
		Pager pager
	}{seats[:min(len(seats), pageSize)], req.Ended, []choice{
		{Label: "live", Link: "/seats", Current: !req.Ended}, {Label: "ended", Link: "/seats?ended", Current: req.Ended},
	}, pages}
	return err
}

func seatPage(v *visit, p *page) error {
	seat, err := v.room.Profile(v.Context(), v.PathValue("handle"))
	if err != nil {
		return err
	}
	mine := slices.DeleteFunc(slices.Clone(p.Waiting), func(m matter) bool { return m.Who != seat.Handle })
	p.Title, p.Tab, p.template, p.Data = seat.Handle, "seats", "seat", struct {
		*room.Profile
		Matters []matter
		Governs bool
	}{seat, mine[:min(len(mine), pageSize)], rules.CheckGoverns(v.me, seat.Seat) == nil && seat.Ended != rules.EndedByRevocation}
	return nil
}
