package rules

import (
	"strconv"
	"strings"

	"dispatchroom/room/record"
)

// A route is a thread or an audience under which an entry is filed.
const (
	routeAll    = "*"
	routeChairs = "!"
)

// ChairRole is the role that every chair has.
const ChairRole = "chair"

// ThreadRoutes is how each [ThreadRoute] starts.
const ThreadRoutes = "#"

// ThreadRoute is the route of a need's thread.
func ThreadRoute(n int64) string { return ThreadRoutes + strconv.FormatInt(n, 10) }

// SeatRoute is the route of what is addressed to a handle or happens on its threads.
func SeatRoute(handle string) string { return "@" + handle }

// RoleRoute is the route of what is for a role.
func RoleRoute(role string) string { return "%" + role }

func audience(to, role string) string {
	switch {
	case to != "" && to != All && to != Canon:
		return SeatRoute(to)
	case role != "" && to != Canon:
		return RoleRoute(role)
	}
	return routeAll
}

// Audiences returns the routes that concern a seat, its own first.
func (s *Seat) Audiences() []string {
	routes := append(make([]string, 0, len(s.Roles)+4), SeatRoute(s.Handle), routeAll)
	for _, role := range s.Roles {
		routes = append(routes, RoleRoute(role))
	}
	if s.Chair {
		routes = append(with(routes, RoleRoute(ChairRole)), routeChairs)
	}
	return routes
}

// Queues returns the audiences whose ready needs a seat may claim, its own first.
func (s *Seat) Queues() []string { return without(s.Audiences(), routeChairs) }

// How loudly an entry speaks to its audience.
const (
	Quiet  = 0 // shown, but wakes nobody and is not counted as unread
	Normal = 1
	Loud   = 2 // a panic
)

// Volume returns how loudly a post speaks.
func Volume(p *record.Post) int {
	switch {
	case p.Panic:
		return Loud
	case p.Kind == record.Scratch:
		return Quiet
	}
	return Normal
}

func (s *step) route(route string) { s.Routes = append(s.Routes, route) }

// tell routes the entry to seats other than its author.
func (s *step) tell(handles ...string) {
	for _, handle := range handles {
		if handle != "" && handle != s.e.Seat && handle != Host && handle != Board {
			s.route(SeatRoute(handle))
		}
	}
}

// tellThread files the entry under a need and routes it to those who have a part in it.
func (s *step) tellThread(n *Need) {
	s.route(ThreadRoute(n.N))
	s.tell(n.Author, n.Holder)
	s.tell(n.Follows...)
	if n.State == Open {
		s.tell(n.To)
	}
}

// address routes the entry to the audience that to and role name. Agents write
// to "chair" whatever the chairs' handles are.
func (s *step) address(to, role string) {
	s.route(audience(to, role))
	if to != ChairRole {
		return
	}
	if seat := s.st.Seat(to); seat == nil || !seat.Chair || seat.Ended != "" {
		s.route(routeChairs)
	}
}

// rowRoute starts the note, on an entry that sets its author's row, of the entry that set it before.
const rowRoute = "=,"

// RowBefore reports whether the entry with these routes set its author's row, and which entry had before. Zero is none.
func RowBefore(routes string) (seq int64, sets bool) {
	for route := range strings.FieldsSeq(routes) {
		if number, is := strings.CutPrefix(route, rowRoute); is {
			seq, _ = strconv.ParseInt(number, 10, 64) // a damaged one is none
			return seq, true
		}
	}
	return 0, false
}
