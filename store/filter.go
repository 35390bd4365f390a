package store

import (
	"slices"
	"strings"

	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

// A Filter picks needs. Its fields combine, and an empty one picks all.
type Filter struct {
	Tags []string // it has all of them, in any letter case
	// Holder holds or finished it, as a seat or as a byline.
	Holder string
	// Assigned is like Holder, or is whom it waits for.
	Assigned string
	// Untouched is the time by which it was last touched. Only live needs have one.
	Untouched record.Time
	// Among lists the only needs that count, unless it is nil.
	Among []int64
}

// where returns the filter's conditions. Each finds its needs by an index of its own.
func (f *Filter) where(args *arguments) (conditions []string) {
	in := func(queries ...string) {
		conditions = append(conditions, `n IN (`+strings.Join(queries, " UNION ALL ")+`)`)
	}
	if f.Among != nil {
		in(`SELECT value FROM NUMBERS(` + args.add(numbers(f.Among)) + `)`)
	}
	for _, tag := range f.Tags {
		in(`SELECT need FROM need_tags WHERE tag = ` + args.add(strings.ToLower(tag)))
	}
	const held, bylined = `SELECT n FROM needs WHERE holder <> '' AND holder = `, `SELECT n FROM needs WHERE byline <> '' AND byline = `
	if f.Holder != "" {
		name := args.add(f.Holder)
		in(held+name, bylined+name+` AND holder <> ''`)
	}
	if f.Assigned != "" {
		name := args.add(f.Assigned)
		in(held+name, bylined+name, `SELECT n FROM needs WHERE live AND addressee <> '' AND addressee = `+name)
	}
	if f.Untouched != 0 {
		in(`SELECT n FROM needs WHERE live AND touched <= ` + args.add(int64(f.Untouched)))
	}
	return conditions
}

// Tally counts the needs that a filter picks.
func (tx *Tx) Tally(f Filter) rules.Tally {
	var args arguments
	conditions := f.where(&args)
	if len(conditions) == 0 {
		return tx.Head.Tally
	}
	tx.Flush()
	tally := rules.Tally{Seats: tx.Head.Tally.Seats}
	var stage string
	var count int64
	tx.each(`SELECT stage, count(*) FROM needs WHERE `+strings.Join(conditions, " AND ")+` GROUP BY stage`, args, []any{&stage, &count}, func() bool {
		tally.Add(rules.Stage(stage), count)
		return true
	})
	return tally
}

// List returns a stretch of the needs that a filter picks at some stages, given its tally.
// Within a stage, live needs come by priority and age, and of finished ones the last comes first.
func (tx *Tx) List(f Filter, tally rules.Tally, stages []rules.Stage, skip, limit int) (all []*rules.Need) {
	tx.Flush()
	for _, stage := range stages {
		count := int(tally.At(stage))
		if skip < count && len(all) < limit {
			all = append(all, tx.listStage(f, stage, skip, limit-len(all))...)
		}
		skip = max(0, skip-count)
	}
	return all
}

// First is [Tx.List] without a filter, from the start.
func (tx *Tx) First(limit int, stages ...rules.Stage) []*rules.Need {
	return tx.List(Filter{}, tx.Head.Tally, stages, 0, limit)
}

func (tx *Tx) listStage(f Filter, stage rules.Stage, skip, limit int) []*rules.Need {
	args := arguments{string(stage), limit, skip}
	conditions, order := f.where(&args), `priority, n`
	indexed := `live`
	if slices.Contains(rules.FinishedStages, stage) {
		indexed, order = `NOT live`, `finished DESC, n DESC`
	}
	// Without that word the stage's index cannot be used, and the filter's are.
	if len(conditions) == 0 {
		conditions = []string{indexed}
	}
	return tx.Needs(column[int64](tx, `SELECT n FROM needs WHERE stage = $1 AND `+strings.Join(conditions, " AND ")+` ORDER BY `+order+` LIMIT $2 OFFSET $3`, args...))
}

// Picks returns, in any order, the needs that a filter picks at some stages.
func (tx *Tx) Picks(f Filter, stages []rules.Stage) []int64 {
	var args arguments
	conditions := f.where(&args)
	places := make([]string, len(stages))
	for i, stage := range stages {
		places[i] = args.add(string(stage))
	}
	query := `SELECT n FROM needs WHERE stage IN (` + strings.Join(places, ", ") + `) AND `
	if len(conditions) == 0 {
		return tx.needNumbers(query+`live UNION ALL `+query+`NOT live`, args...)
	}
	return tx.needNumbers(query+strings.Join(conditions, " AND "), args...)
}
