package store

import (
	"fmt"
	"strings"
)

// A put adds or replaces one row of a table. An engine may gather several into one statement.
type put struct {
	table, columns string
	keys           int    // how many of the first columns name the row that it replaces; 0 if it only adds
	onConflict     string // the rest of the statement
	one            string // the statement for one row
}

// newPut returns a put that, where there is a row with the same keys, sets the columns in replaced.
func newPut(table, columns string, keys int, replaced string) *put {
	p := &put{table: table, columns: columns, keys: keys}
	if keys > 0 {
		var sets []string
		for column := range strings.SplitSeq(replaced, ", ") {
			sets = append(sets, column+" = excluded."+column)
		}
		p.onConflict = fmt.Sprintf(" ON CONFLICT (%s) DO UPDATE SET %s", strings.Join(strings.Split(columns, ", ")[:keys], ", "), strings.Join(sets, ", "))
	}
	p.one = p.statement(1)
	return p
}

func (p *put) statement(rows int) string {
	width := strings.Count(p.columns, ",") + 1
	var values []byte
	for i := range rows * width {
		separator := ", "
		if i%width == 0 {
			separator = "), ("
		}
		values = fmt.Appendf(values, "%s$%d", separator, i+1)
	}
	return "INSERT INTO " + p.table + " (" + p.columns + ") VALUES " + string(values[len("), "):]) + ")" + p.onConflict
}

// put must not be given bytes that change before the transaction ends.
func (tx *Tx) put(p *put, row ...any) {
	if tx.usable() {
		tx.writes++
		tx.err = tx.conn.put(p, row)
	}
}
