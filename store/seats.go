package store

import "dispatchroom/room/rules"

func (tx *Tx) cacheSeat(handle string, seat *rules.Seat) {
	if tx.seats == nil {
		tx.seats = map[string]*rules.Seat{}
	}
	tx.seats[handle] = seat
}

// Seat implements [rules.State].
func (tx *Tx) Seat(handle string) *rules.Seat {
	if _, known := tx.seats[handle]; !known && handle != "" {
		tx.cacheSeat(handle, nil)
		for _, seat := range docs[rules.Seat](tx, `SELECT doc FROM seats WHERE handle = $1`, handle) {
			tx.cacheSeat(handle, seat)
		}
	}
	return tx.seats[handle]
}

func (tx *Tx) listSeats(clauses string, args ...any) []*rules.Seat {
	tx.Flush()
	return docs[rules.Seat](tx, `SELECT doc FROM seats `+clauses, args...)
}

// LiveSeats implements [rules.State].
func (tx *Tx) LiveSeats() []*rules.Seat { return tx.listSeats(`WHERE live ORDER BY handle`) }

// TopSeats returns a stretch of the live seats, in the order of [rules.CompareSeats].
func (tx *Tx) TopSeats(skip, limit int) []*rules.Seat {
	return tx.listSeats(`WHERE live ORDER BY holding DESC, last_post DESC, joined DESC LIMIT $1 OFFSET $2`, limit, skip)
}

// WarnedSeats returns the live seats whose end is near.
func (tx *Tx) WarnedSeats() []*rules.Seat {
	return tx.listSeats(`WHERE live AND warned ORDER BY handle`)
}

// Parents returns the live seats that have children.
func (tx *Tx) Parents() []*rules.Seat { return tx.listSeats(`WHERE live AND children ORDER BY handle`) }

// EndedSeats returns, by handle, up to limit seats that have ended and whose handles come after one.
func (tx *Tx) EndedSeats(after string, limit int) []*rules.Seat {
	return tx.listSeats(`WHERE handle > $1 AND NOT live ORDER BY handle LIMIT $2`, after, limit)
}

// AllSeats returns every seat, by handle.
func (tx *Tx) AllSeats() []*rules.Seat { return tx.listSeats(`ORDER BY handle`) }

// SeatsAt returns the live seats that last worked in a place.
func (tx *Tx) SeatsAt(p Place) []*rules.Seat {
	return tx.listSeats(`WHERE live AND handle IN (SELECT handle FROM workplaces WHERE machine = $1 AND worktree = $2) ORDER BY handle`, p.Machine, p.Worktree)
}

// HasRole reports whether a live seat has a role.
func (tx *Tx) HasRole(role string) bool {
	return len(column[string](tx, `SELECT handle FROM seat_roles WHERE role = $1 LIMIT 1`, role)) > 0
}
