package store

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"dispatchroom/room/record"
)

// A Table holds rows that are no part of the record. One that has a column expires hides a row from that time on.
type Table[Row any] struct {
	name    string
	columns []string
	keys    int // how many of the first columns are its primary key
	// fields returns, for each column, a *string, *int64, *bool, *[]byte or *record.Time, or a doc.
	fields func(*Row) []any
	upsert string
}

// A Transaction is a [*Tx], or a type that embeds one.
type Transaction interface{ transaction() *Tx }

func (tx *Tx) transaction() *Tx { return tx }

// A doc is a value that is stored as JSON.
type doc struct{ value any }

var expiring []string

func newTable[Row any](name, columns string, keys int, fields func(*Row) []any) *Table[Row] {
	t := &Table[Row]{name: name, columns: strings.Fields(columns), keys: keys, fields: fields}
	var sets []string
	for _, column := range t.columns[keys:] {
		sets = append(sets, column+" = excluded."+column)
	}
	t.upsert = insertInto(name, t.columns) + " ON CONFLICT (" + strings.Join(t.columns[:keys], ", ") + ") DO UPDATE SET " + strings.Join(sets, ", ")
	if t.expires() {
		expiring = append(expiring, name)
	}
	return t
}

func (t *Table[Row]) expires() bool { return slices.Contains(t.columns, "expires") }

// Put adds or replaces a row.
func (t *Table[Row]) Put(in Transaction, row Row) {
	values := t.fields(&row)
	for i, field := range values {
		switch f := field.(type) {
		case *string:
			values[i] = *f
		case *int64:
			values[i] = *f
		case *bool:
			values[i] = *f
		case *[]byte:
			values[i] = *f
		case *record.Time:
			values[i] = int64(*f)
		case doc:
			values[i] = encode(f.value)
		}
	}
	in.transaction().exec(t.upsert, values...)
}

// Get returns the row with a key, or nil.
func (t *Table[Row]) Get(in Transaction, key ...any) *Row {
	if found := t.List(in, key...); len(found) > 0 {
		return &found[0]
	}
	return nil
}

// List returns, by key, the rows whose keys start with these values.
func (t *Table[Row]) List(in Transaction, key ...any) (all []Row) {
	tx := in.transaction()
	where, args := t.where(key), arguments(key)
	if t.expires() {
		where += " AND expires > " + args.add(int64(tx.Now))
	}
	var row, blank Row
	fields := t.fields(&row)
	dest, text := slices.Clone(fields), []byte(nil)
	var into any
	for i, field := range fields {
		switch f := field.(type) {
		case *record.Time:
			dest[i] = (*int64)(f)
		case doc:
			dest[i], into = &text, f.value
		}
	}
	query := "SELECT " + strings.Join(t.columns, ", ") + " FROM " + t.name + where + " ORDER BY " + strings.Join(t.columns[:t.keys], ", ")
	tx.each(query, args, dest, func() bool {
		if into != nil {
			tx.Damaged(json.Unmarshal(text, into))
		}
		all, row = append(all, row), blank
		return true
	})
	return all
}

// Delete removes the rows whose keys start with these values.
func (t *Table[Row]) Delete(in Transaction, key ...any) {
	in.transaction().exec("DELETE FROM "+t.name+t.where(key), key...)
}

func (t *Table[Row]) where(key []any) string {
	if len(key) == 0 {
		return " WHERE TRUE"
	}
	return " WHERE " + equalities(t.columns[:len(key)], " AND ")
}

// DropExpired removes the rows that have expired.
func (tx *Tx) DropExpired() {
	for _, table := range expiring {
		tx.exec("DELETE FROM "+table+" WHERE expires <= $1", int64(tx.Now))
	}
}
