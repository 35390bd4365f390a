package store

import (
	"cmp"
	"slices"

	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

// Thread returns, newest first, up to limit entries of a need's thread, leaving out the newest skip.
func (tx *Tx) Thread(need int64, skip, limit int) []int64 {
	return column[int64](tx, `SELECT seq FROM threads WHERE need = $1 ORDER BY seq DESC LIMIT $2 OFFSET $3`, need, limit, skip)
}

// Newer returns how many entries of a need's thread come after one.
func (tx *Tx) Newer(need, seq int64) (count int64) {
	tx.one(`SELECT count(*) FROM threads WHERE need = $1 AND seq > $2`, []any{need, seq}, &count)
	return count
}

// Verdicts returns, newest first, up to limit of a need's landings and send-backs.
func (tx *Tx) Verdicts(need int64, limit int) []int64 {
	return column[int64](tx, `SELECT e.seq FROM threads t CROSS JOIN entries e
		WHERE t.need = $1 AND e.seq = t.seq AND thread = $1 AND verb IN ('r:land', 'r:sendback') ORDER BY t.seq DESC LIMIT $2`, need, limit)
}

// A ThreadEntry is an entry as one need's thread has it.
type ThreadEntry struct {
	Need int64
	Entry
}

// Threads returns, by need and then in order, the entries on some needs' threads, but for those with some verbs.
func (tx *Tx) Threads(needs []int64, except ...record.Verb) (all []ThreadEntry) {
	args := arguments{numbers(needs)}
	query := `SELECT need, e.seq, seat, verb, thread, record, words, EXISTS (SELECT 1 FROM strikes WHERE strikes.seq = e.seq)
		FROM NUMBERS($1) CROSS JOIN threads t CROSS JOIN entries e WHERE t.need = value AND e.seq = t.seq`
	for _, verb := range except {
		query += ` AND verb <> ` + args.add(string(verb))
	}
	var e ThreadEntry
	tx.each(query, args, []any{&e.Need, &e.Seq, &e.Seat, (*string)(&e.Verb), &e.Thread, &e.Record, &e.Words, &e.Struck}, func() bool {
		all = append(all, e)
		return true
	})
	slices.SortFunc(all, func(a, b ThreadEntry) int { return cmp.Or(cmp.Compare(a.Need, b.Need), cmp.Compare(a.Seq, b.Seq)) })
	return all
}

// Discussion returns, newest first, up to limit of the messages and rulings of
// others than one seat among the newest within entries of a need's thread.
func (tx *Tx) Discussion(need int64, notBy string, within, limit int) []int64 {
	return column[int64](tx, `SELECT e.seq FROM (SELECT seq FROM threads WHERE need = $1 ORDER BY seq DESC LIMIT $2) AS t CROSS JOIN entries e
		WHERE e.seq = t.seq AND seat <> $3 AND verb IN ('', 'fp:ack', 'fp:refuse', 'r:rule', 'r:deny') ORDER BY t.seq DESC LIMIT $4`, need, within, notBy, limit)
}

// Questions implements [rules.State].
func (tx *Tx) Questions(need int64) []rules.Question {
	return tx.questions(`WHERE need = $1 ORDER BY seq`, need)
}

// FirstQuestions returns the oldest blockers that wait, or the oldest other questions.
func (tx *Tx) FirstQuestions(blockers bool, limit int) []rules.Question {
	return tx.questions(`WHERE (kind = $1) = $2 ORDER BY seq LIMIT $3`, rules.NoteBlocker, blockers, limit)
}

// CountQuestions returns how many questions and blockers wait.
func (tx *Tx) CountQuestions() (count int64) {
	tx.one(`SELECT count(*) FROM questions`, nil, &count)
	return count
}

func (tx *Tx) questions(clauses string, args ...any) (all []rules.Question) {
	var q rules.Question
	tx.each(`SELECT seq, need, asker, kind FROM questions `+clauses, args, []any{&q.Seq, &q.Need, &q.Asker, &q.Kind}, func() bool {
		all = append(all, q)
		return true
	})
	return all
}

// Stints returns the stints that ended last, the newest first.
func (tx *Tx) Stints(limit int) (all []rules.Stint) {
	var s rules.Stint
	tx.each(`SELECT need, holder, state, began, ended FROM stints ORDER BY ended_by DESC, need DESC LIMIT $1`, []any{limit},
		[]any{&s.Need, &s.Holder, (*string)(&s.State), (*int64)(&s.From), (*int64)(&s.To)}, func() bool {
			all = append(all, s)
			return true
		})
	return all
}
