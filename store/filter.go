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
	// Untouched is the time by which it was last touched. Only needs that age have one.
	Untouched record.Time
	Priority  *int
	// Plan is the name of the plan that posted it.
	Plan string
	// Below is a need that it is a child of, or a child's child, and so on.
	Below int64
	// ChildOf lists needs of which one is its parent, unless it is nil.
	ChildOf []int64
	// Since is the first entry of those of which one must have posted, been about, or finished it.
	Since int64
	// SinceLong says that the entries from Since on outnumber the needs, so that it is quicker to ask of each need.
	SinceLong bool
	// Roles lists those of which it must be for one, unless it is empty.
	Roles []string
	// Among lists the only needs that count, unless it is nil.
	Among []int64
}

// Empty reports whether the filter picks all.
func (f *Filter) Empty() bool { return len(f.where(new(arguments))) == 0 }

// where returns the filter's conditions. Each but those on roles and SinceLong finds its needs by an index of its own.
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
	if len(f.Roles) > 0 {
		var roles []string
		for _, role := range f.Roles {
			roles = append(roles, args.add(role))
		}
		conditions = append(conditions, `role IN (`+strings.Join(roles, ", ")+`)`)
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
		in(`SELECT n FROM needs WHERE ages AND touched <= ` + args.add(int64(f.Untouched)))
	}
	if f.Priority != nil {
		priority := ` AND priority = ` + args.add(int64(*f.Priority))
		in(`SELECT n FROM needs WHERE live AND `+stageIn(rules.LiveStages)+priority, `SELECT n FROM needs WHERE NOT live AND `+stageIn(rules.FinishedStages)+priority)
	}
	if f.Plan != "" {
		in(`SELECT n FROM needs WHERE plan_key <> '' AND plan_key > ` + args.add(f.Plan+"/") + ` AND plan_key < ` + args.add(f.Plan+"0"))
	}
	if f.Below != 0 {
		in(below(args.add(f.Below)))
	}
	if f.ChildOf != nil {
		in(`SELECT n FROM NUMBERS(` + args.add(numbers(f.ChildOf)) + `) CROSS JOIN needs WHERE needs.parent <> 0 AND needs.parent = value`)
	}
	if f.SinceLong {
		since := args.add(f.Since)
		conditions = append(conditions, `(n >= `+since+` OR NOT live AND finished >= `+since+` OR EXISTS (SELECT 1 FROM threads CROSS JOIN entries
			WHERE need = n AND threads.seq >= `+since+` AND entries.seq = threads.seq AND entries.thread = n))`)
	} else if f.Since != 0 {
		since := args.add(f.Since)
		in(`SELECT thread FROM entries WHERE seq >= `+since, `SELECT n FROM needs WHERE NOT live AND `+stageIn(rules.FinishedStages)+` AND finished >= `+since)
	}
	return conditions
}

// tests is where for a query that walks an index of its own and stops early. It has only the tags and the parent.
func (f *Filter) tests(args *arguments) (conditions []string) {
	for _, tag := range f.Tags {
		conditions = append(conditions, `EXISTS (SELECT 1 FROM need_tags WHERE tag = `+args.add(strings.ToLower(tag))+` AND need = n)`)
	}
	if f.Below != 0 {
		conditions = append(conditions, `n IN (`+below(args.add(f.Below))+`)`)
	}
	return conditions
}

func below(parent string) string {
	return `WITH RECURSIVE below (child) AS (SELECT n FROM needs WHERE parent <> 0 AND parent = ` + parent + `
		UNION ALL SELECT n FROM below CROSS JOIN needs WHERE parent <> 0 AND parent = child) SELECT child FROM below`
}

func stageIn(stages []rules.Stage) string {
	quoted := make([]string, len(stages))
	for i, stage := range stages {
		quoted[i] = "'" + string(stage) + "'"
	}
	return `stage IN (` + strings.Join(quoted, ", ") + `)`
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
	return tx.needNumbers(f.selection(`n`, stages, &args), args...)
}

// selection returns a query for some columns of those needs.
func (f *Filter) selection(columns string, stages []rules.Stage, args *arguments) string {
	query := `SELECT ` + columns + ` FROM needs WHERE ` + stageIn(stages) + ` AND `
	if conditions := f.where(args); len(conditions) > 0 {
		return query + strings.Join(conditions, " AND ")
	}
	return query + `live UNION ALL ` + query + `NOT live`
}

// Orders has, by name, the orders in which needs can be listed across their stages.
var Orders = map[string]string{"priority": "priority, n", "number": "n", "created": "n DESC", "updated": "touched DESC, n DESC"}

// Sorted returns a stretch of the needs that a filter picks at some stages, in one of the [Orders].
func (tx *Tx) Sorted(f Filter, stages []rules.Stage, order string, skip, limit int) []*rules.Need {
	args := arguments{limit, skip}
	columns := `n, priority` // which the stages' indexes have
	if order == "updated" {
		columns = `n, touched`
	}
	return tx.Needs(tx.needNumbers(`SELECT n FROM (`+f.selection(columns, stages, &args)+`) AS picked ORDER BY `+Orders[order]+` LIMIT $1 OFFSET $2`, args...))
}

// Parentage returns the parent, or 0, of each need that a filter picks at some stages.
func (tx *Tx) Parentage(f Filter, stages []rules.Stage) map[int64]int64 {
	tx.Flush()
	var args arguments
	var n, parent int64
	parents := map[int64]int64{}
	tx.each(f.selection(`n, parent`, stages, &args), args, []any{&n, &parent}, func() bool {
		parents[n] = parent
		return true
	})
	return parents
}
