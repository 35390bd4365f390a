package store

import (
	"maps"
	"slices"

	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

// A long transaction keeps about this many needs in memory.
const cachedNeeds = 16384

// Apply takes what an entry changes into the tables. The entry's own row goes to [Tx.Append].
func (tx *Tx) Apply(e *record.Entry, c *rules.Change) {
	tx.writes++
	tx.Head.Head = c.Head
	if tx.oldNeeds == nil {
		tx.oldNeeds, tx.oldSeats = map[int64]*rules.Need{}, map[string]*rules.Seat{}
	}
	if tx.unawaited == nil {
		tx.unawaited = map[int64]bool{}
	}
	for _, need := range c.Needs {
		if _, changed := tx.oldNeeds[need.New.N]; !changed {
			tx.oldNeeds[need.New.N] = need.Old
		}
		tx.cacheNeed(need.New)
		if need.Old == nil {
			tx.unawaited[need.New.N] = true
		}
		if old, n := need.Old, need.New; old == nil || !slices.Equal(old.After, n.After) || !slices.Equal(old.Tags, n.Tags) || !slices.Equal(old.Paths(), n.Paths()) {
			tx.replace(needRelations(old), needRelations(n))
		}
	}
	for _, need := range c.Needs {
		for _, before := range need.New.After {
			delete(tx.unawaited, before)
		}
	}
	for _, seat := range c.Seats {
		if _, changed := tx.oldSeats[seat.New.Handle]; !changed {
			tx.oldSeats[seat.New.Handle] = seat.Old
		}
		tx.cacheSeat(seat.New.Handle, seat.New)
		if old, s := seat.Old, seat.New; old == nil || old.Ended != s.Ended || !slices.Equal(old.AllRoles(), s.AllRoles()) {
			tx.replace(seatRelations(old), seatRelations(s))
		}
	}
	for _, r := range entryRelations(e, c) {
		tx.insert(r)
	}
	if c.Asked != nil {
		tx.insert(questionRow(*c.Asked))
	}
	for _, seq := range c.Settled {
		tx.exec(`DELETE FROM questions WHERE seq = $1`, seq)
	}
	if len(tx.needs) > cachedNeeds {
		tx.Flush()
		clear(tx.needs)
	}
}

func (tx *Tx) replace(old, current []row) {
	for _, r := range old {
		tx.exec(r.table.delete, r.values...)
	}
	for _, r := range current {
		tx.insert(r)
	}
}

// Flush writes the needs, the seats and the room's row that have changed.
func (tx *Tx) Flush() {
	writes := tx.writes
	if len(tx.oldNeeds) > 0 {
		for _, n := range slices.Sorted(maps.Keys(tx.oldNeeds)) { // a B-tree is quickest to add to at its end
			save(tx, needRow, tx.oldNeeds[n], tx.needs[n])
		}
		clear(tx.oldNeeds)
	}
	for handle, old := range tx.oldSeats {
		save(tx, seatRow, old, tx.seats[handle])
	}
	clear(tx.oldSeats)
	tx.saveHead()
	tx.writes = writes // they were counted when they were applied
}

func (tx *Tx) insert(r row) { tx.exec(r.table.insert, r.values...) }

// save adds or updates a row whose first column is its key. It sets only
// what has changed, since SQLite rewrites the indexes of every column that is set.
func save[T any](tx *Tx, rowOf func(*T) row, old, current *T) {
	r := rowOf(current)
	if old == nil {
		tx.insert(r)
		return
	}
	var columns []string
	var values arguments
	for i, was := range rowOf(old).values {
		if was != r.values[i] {
			columns, values = append(columns, r.table.columns[i]), append(values, r.values[i])
		}
	}
	if len(columns) > 0 {
		key := r.table.columns[0] + " = " + values.add(r.values[0])
		tx.exec("UPDATE "+r.table.name+" SET "+equalities(columns, ", ")+" WHERE "+key, values...)
	}
}
