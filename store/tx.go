package store

import (
	"fmt"
	"math"
	"regexp"
	"runtime"
	"runtime/debug"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

// A Tx is a transaction, and the [rules.State] of the room in it. Its first failure sticks:
// later statements do nothing and return zero values, and [DB.Run] rolls back and returns that failure.
//
// Needs, seats and the room's row are written when a query or the commit needs them, so
// one that several entries change is written once. The values that it returns are shared.
type Tx struct {
	// Head is kept current through the transaction.
	Head Head
	// Now is the time by which rows expire. Whoever runs the transaction sets it.
	Now record.Time

	conn      conn
	backend   backend
	committed bool
	err       error
	writes    int

	needs     map[int64]*rules.Need
	seats     map[string]*rules.Seat
	oldNeeds  map[int64]*rules.Need // as stored, for each that has changed since
	unawaited map[int64]bool        // needs that this transaction has posted, and after which none comes
	oldSeats  map[string]*rules.Seat
	savedHead Head
}

// Unlimited is a limit that no query reaches.
const Unlimited = math.MaxInt32

// Err returns the transaction's failure, if it has one.
func (tx *Tx) Err() error { return tx.err }

// Fail makes err, unless it is nil, the transaction's failure, and returns the first one.
func (tx *Tx) Fail(err error) error {
	if tx.err == nil {
		tx.err = err
	}
	return tx.err
}

// Damaged fails the transaction, unless err is nil, over something stored that makes no sense.
func (tx *Tx) Damaged(err error) {
	if err != nil {
		_ = tx.Fail(fmt.Errorf("its tables are damaged (%w); run `dispatch verify`", err))
	}
}

// check is Fail for an error of the driver.
func (tx *Tx) check(err error) error {
	if err != nil && tx.err == nil {
		tx.err = tx.backend.explain(err)
	}
	return tx.err
}

// A PanicError is a fault of the program's that ended a transaction.
type PanicError struct {
	Value any
	Stack []byte
}

func (e *PanicError) Error() string { return fmt.Sprint(e.Value) }

// Guard calls fn, and returns the transaction's failure, fn's error or its panic.
func (tx *Tx) Guard(fn func() error) (err error) {
	defer func() {
		p := recover()
		// After a failure, lookups return nothing, also for what must be there.
		_, tripped := p.(runtime.Error)
		if p != nil && (tx.err == nil || !tripped) {
			err = &PanicError{p, debug.Stack()}
		} else if tx.err != nil {
			err = tx.err
		}
	}()
	return fn()
}

// Long says that the transaction does a job that may take long, such as "an import".
// Writers who give up waiting for it are told so.
func (tx *Tx) Long(job string) {
	if tx.err == nil {
		_ = tx.check(tx.conn.long(job))
	}
}

// Writes counts what may have changed so far.
func (tx *Tx) Writes() int { return tx.writes }

func (tx *Tx) exec(query string, args ...any) {
	if tx.err == nil {
		tx.writes++
		_ = tx.check(tx.conn.exec(query, args...))
	}
}

func (tx *Tx) script(statements string) {
	if tx.err == nil {
		_ = tx.check(tx.conn.script(statements))
	}
}

// each scans every row of a query into dest and then calls fn, until fn returns false.
// fn must run no statement of its own.
func (tx *Tx) each(query string, args, dest []any, fn func() bool) {
	if tx.err == nil {
		_ = tx.check(tx.conn.each(query, args, dest, fn))
	}
}

// one scans a query's first row into dest, and reports whether there was one.
func (tx *Tx) one(query string, args []any, dest ...any) (found bool) {
	tx.each(query, args, dest, func() bool {
		found = true
		return false
	})
	return found
}

// column returns a query's only column.
func column[T any](tx *Tx, query string, args ...any) []T {
	var all []T
	var v T
	tx.each(query, args, []any{&v}, func() bool {
		all = append(all, v)
		return true
	})
	return all
}

// numbers returns the argument of NUMBERS, whose one column is called value.
func numbers(all []int64) string { return encode(all) }

var numbersTable = regexp.MustCompile(`NUMBERS\((\$\d+)\)`)

// arguments collects those of a query that is put together.
type arguments []any

// add returns the placeholder of one more.
func (a *arguments) add(value any) string {
	*a = append(*a, value)
	return "$" + strconv.Itoa(len(*a))
}

// encode returns a doc.
func encode(v any) string {
	doc, err := json.Marshal(v, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		panic(err) // a type that cannot be encoded is a fault in the program
	}
	return string(doc)
}

func decode[T any](tx *Tx, doc []byte) *T {
	v := new(T)
	tx.Damaged(json.Unmarshal(doc, v))
	return v
}

// docs returns a query's only column, decoded.
func docs[T any](tx *Tx, query string, args ...any) (all []*T) {
	for _, doc := range column[[]byte](tx, query, args...) {
		all = append(all, decode[T](tx, doc))
	}
	return all
}
