package store

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/bits"

	"modernc.org/libc"
	lib "modernc.org/sqlite/lib"
)

// A handle calls SQLite's own interface. The database/sql driver would allocate for each argument and
// describe each column at every query, all while other writers wait for the lock.
type handle struct {
	tls *libc.TLS
	db  uintptr
}

// A sqliteError is a result code with SQLite's words for it.
type sqliteError struct {
	code    int32
	message string
}

func (e *sqliteError) Error() string { return fmt.Sprintf("%s (%d)", e.message, e.code) }

func (h handle) check(code int32) error {
	if code == lib.SQLITE_OK {
		return nil
	}
	return &sqliteError{code, libc.GoString(lib.Xsqlite3_errmsg(h.tls, h.db))}
}

// withText calls fn with a text in SQLite's memory and a place for one pointer, which it returns.
func (h handle) withText(text string, fn func(text, out uintptr) int32) (out uintptr, code int32) {
	const word = bits.UintSize / 8
	size := 8 + len(text) + 1
	at := h.tls.Alloc(size)
	defer h.tls.Free(size)
	memory := libc.GoBytes(at, size)
	clear(memory)
	copy(memory[8:], text)
	if code = fn(at+8, at); word == 4 {
		return uintptr(binary.NativeEndian.Uint32(memory)), code
	}
	return uintptr(binary.NativeEndian.Uint64(memory)), code
}

func openHandle(path string, flags int32) (h handle, err error) {
	var code int32
	h.tls = libc.NewTLS()
	h.db, code = h.withText(path, func(path, out uintptr) int32 {
		return lib.Xsqlite3_open_v2(h.tls, path, out, flags|lib.SQLITE_OPEN_NOMUTEX|lib.SQLITE_OPEN_EXRESCODE, 0)
	})
	if code == lib.SQLITE_OK {
		// Otherwise a statement is compiled anew whenever an argument such as its limit changes.
		const twoArguments = 16
		code = lib.Xsqlite3_db_config(h.tls, h.db, lib.SQLITE_DBCONFIG_ENABLE_QPSG, libc.VaList(h.tls.Alloc(twoArguments), int32(1), uintptr(0)))
		h.tls.Free(twoArguments)
	}
	if err = h.check(code); err != nil {
		h.close()
	}
	return h, err
}

// close needs every statement to have been finalized.
func (h handle) close() {
	lib.Xsqlite3_close_v2(h.tls, h.db)
	h.tls.Close()
}

// script runs statements that are not kept.
func (h handle) script(statements string) error {
	_, code := h.withText(statements, func(text, _ uintptr) int32 { return lib.Xsqlite3_exec(h.tls, h.db, text, 0, 0, 0) })
	return h.check(code)
}

func (h handle) prepare(query string) (stmt uintptr, err error) {
	stmt, code := h.withText(query, func(text, out uintptr) int32 {
		return lib.Xsqlite3_prepare_v3(h.tls, h.db, text, -1, lib.SQLITE_PREPARE_PERSISTENT, out, 0)
	})
	return stmt, h.check(code)
}

func (h handle) finalize(stmt uintptr) { lib.Xsqlite3_finalize(h.tls, stmt) }

// run binds every argument of a statement, scans each row into dest, and then calls fn until it returns false.
func (h handle) run(stmt uintptr, args, dest []any, fn func() bool) error {
	if want := lib.Xsqlite3_bind_parameter_count(h.tls, stmt); int(want) != len(args) {
		return fmt.Errorf("a statement takes %d arguments, not %d", want, len(args))
	}
	size := 1
	for _, arg := range args {
		text, _ := arg.(string)
		blob, _ := arg.([]byte)
		size += len(text) + len(blob)
	}
	at := h.tls.Alloc(size)
	defer h.tls.Free(size)
	defer lib.Xsqlite3_clear_bindings(h.tls, stmt)
	defer lib.Xsqlite3_reset(h.tls, stmt)
	for i, arg := range args {
		code, place := int32(lib.SQLITE_MISUSE), int32(i+1)
		switch v := arg.(type) {
		case int:
			code = lib.Xsqlite3_bind_int64(h.tls, stmt, place, int64(v))
		case int64:
			code = lib.Xsqlite3_bind_int64(h.tls, stmt, place, v)
		case string:
			copy(libc.GoBytes(at, len(v)), v)
			code, at = lib.Xsqlite3_bind_text(h.tls, stmt, place, at, int32(len(v)), 0), at+uintptr(len(v))
		case []byte:
			if copy(libc.GoBytes(at, len(v)), v); v == nil {
				code = lib.Xsqlite3_bind_null(h.tls, stmt, place)
			} else {
				code, at = lib.Xsqlite3_bind_blob(h.tls, stmt, place, at, int32(len(v)), 0), at+uintptr(len(v))
			}
		}
		if code != lib.SQLITE_OK {
			return h.check(code)
		}
	}
	for {
		switch code := lib.Xsqlite3_step(h.tls, stmt); code {
		case lib.SQLITE_DONE:
			return nil
		case lib.SQLITE_ROW:
		default:
			return h.check(code)
		}
		for i, to := range dest {
			h.scan(stmt, int32(i), to)
		}
		if !fn() {
			return nil
		}
	}
}

func (h handle) scan(stmt uintptr, column int32, to any) {
	view := func() []byte {
		at := lib.Xsqlite3_column_blob(h.tls, stmt, column)
		return libc.GoBytes(at, int(lib.Xsqlite3_column_bytes(h.tls, stmt, column)))
	}
	switch to := to.(type) {
	case *int64:
		*to = lib.Xsqlite3_column_int64(h.tls, stmt, column)
	case *int:
		*to = int(lib.Xsqlite3_column_int64(h.tls, stmt, column))
	case *bool:
		*to = lib.Xsqlite3_column_int64(h.tls, stmt, column) != 0
	case *borrowed:
		*to = view()
	case *string:
		*to = string(view())
	case *[]byte:
		if *to = bytes.Clone(view()); *to == nil && lib.Xsqlite3_column_type(h.tls, stmt, column) != lib.SQLITE_NULL {
			*to = []byte{}
		}
	}
}
