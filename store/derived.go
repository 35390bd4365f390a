package store

import (
	"hash/crc32"
	"slices"
	"strconv"
	"strings"

	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

// A derived table follows from the log. Its rows come from the functions here,
// whether they are written, compared or rebuilt.
type derived struct {
	name    string
	columns []string
	insert  string
	delete  string // of one row, by all its columns
}

var derivedTables []*derived

func newDerived(name, columns string) *derived {
	d := &derived{name: name, columns: strings.Fields(columns)}
	d.insert = insertInto(name, d.columns)
	d.delete = "DELETE FROM " + name + " WHERE " + equalities(d.columns, " AND ")
	derivedTables = append(derivedTables, d)
	return d
}

func insertInto(table string, columns []string) string {
	var values arguments
	places := make([]string, len(columns))
	for i := range places {
		places[i] = values.add(nil)
	}
	return "INSERT INTO " + table + " (" + strings.Join(columns, ", ") + ") VALUES (" + strings.Join(places, ", ") + ")"
}

// equalities writes "a = $1, b = $2".
func equalities(columns []string, separator string) string {
	all := make([]string, len(columns))
	for i, column := range columns {
		all[i] = column + " = $" + strconv.Itoa(i+1)
	}
	return strings.Join(all, separator)
}

var (
	needsTable         = newDerived("needs", "n stage live ages priority parent deferred item plan_key title_sum unlanded addressee role holder byline reserves origin touched listed finished doc")
	prerequisitesTable = newDerived("need_prerequisites", "prerequisite need")
	tagsTable          = newDerived("need_tags", "tag need")
	filesTable         = newDerived("need_files", "need path")
	seatsTable         = newDerived("seats", "handle live holding last_post joined warned children doc")
	rolesTable         = newDerived("seat_roles", "role handle")
	threadsTable       = newDerived("threads", "need seq")
	deliveriesTable    = newDerived("deliveries", "audience name volume seq author")
	questionsTable     = newDerived("questions", "seq need asker kind")
	strikesTable       = newDerived("strikes", "seq by_entry")
	redactionsTable    = newDerived("redactions", "seq by_entry")
	stintsTable        = newDerived("stints", "ended_by need holder state began ended")
)

// A row holds only int64, bool and string values.
type row struct {
	table  *derived
	values []any
}

func (d *derived) row(values ...any) row { return row{d, values} }

func needRow(n *rules.Need) row {
	var reserves string
	if r := n.Reservation(); len(r.Paths) > 0 {
		reserves = r.Holder + r.Byline
	}
	var sum int64
	if n.Live() {
		sum = titleSum(n.Title)
	}
	return needsTable.row(n.N, string(n.Stage()), n.Live(), n.Ages(), int64(n.Priority), n.Parent, int64(n.Defer), strings.ToLower(n.Item), n.Key, sum,
		n.Unlanded() && !n.Satisfies() || n.SentBack > 0, n.To, n.For, n.Holder, rules.Name(n.Assignee), reserves,
		n.Origin, int64(n.Touched), int64(n.Listed), n.Finished, encode(n))
}

// needRelations returns a need's rows in the other tables. A nil need has none.
func needRelations(n *rules.Need) (rows []row) {
	if n == nil {
		return nil
	}
	for _, before := range n.After {
		rows = append(rows, prerequisitesTable.row(before, n.N))
	}
	tags := make([]string, len(n.Tags))
	for i, tag := range n.Tags {
		tags[i] = strings.ToLower(tag)
	}
	for _, tag := range distinct(tags) {
		rows = append(rows, tagsTable.row(tag, n.N))
	}
	for _, path := range distinct(n.Paths()) {
		rows = append(rows, filesTable.row(n.N, path))
	}
	return rows
}

func distinct(list []string) []string { return slices.Compact(slices.Sorted(slices.Values(list))) }

func seatRow(s *rules.Seat) row {
	return seatsTable.row(s.Handle, s.Ended == "", len(s.Holds) > 0, s.Row, s.Joined, s.Warned, len(s.Children) > 0, encode(s))
}

// seatRelations returns a seat's rows in the other tables. A nil seat has none.
func seatRelations(s *rules.Seat) (rows []row) {
	if s == nil || s.Ended != "" {
		return nil
	}
	for _, role := range distinct(s.AllRoles()) {
		rows = append(rows, rolesTable.row(role, s.Handle))
	}
	return rows
}

func titleSum(title string) int64 { return int64(crc32.ChecksumIEEE([]byte(plainTitle(title)))) }

func plainTitle(title string) string {
	return strings.ToLower(strings.Join(strings.Fields(title), " "))
}

func questionRow(q rules.Question) row { return questionsTable.row(q.Seq, q.Need, q.Asker, q.Kind) }

// entryRelations returns the rows that an entry adds for good.
func entryRelations(e *record.Entry, c *rules.Change) (rows []row) {
	for _, need := range c.Threads {
		rows = append(rows, threadsTable.row(need, e.Seq))
	}
	for _, d := range c.Deliveries {
		rows = append(rows, deliveriesTable.row(d.Kind, d.Name, int64(d.Volume), e.Seq, e.Seat))
	}
	for _, need := range c.Needs {
		if over := need.Old.Stint(); over.Holder != "" && need.EndsStint() {
			rows = append(rows, stintsTable.row(e.Seq, over.Need, over.Holder, string(over.State), int64(over.From), int64(e.At)))
		}
	}
	if c.Struck != 0 {
		rows = append(rows, strikesTable.row(c.Struck, e.Seq))
	}
	if c.Redacted != 0 {
		rows = append(rows, redactionsTable.row(c.Redacted, e.Seq))
	}
	return rows
}
