package store

import "strconv"

// schema makes an empty room. Each engine puts its own types for ROWKEY (an
// integer primary key), BYTES, NAME (text that sorts by its bytes),
// CLUSTERED (a table that is stored as its primary key) and SEATKEY (the order of live seats).
//
// Only the columns record, sig and words of entries are the log. The rest of
// that table, the charter, and needs, seats, links and routes are derived from
// it. The table aside holds what is no part of the record, such as sealed keys.
var schema = []string{
	`CREATE TABLE room (version INTEGER NOT NULL, frozen BOOLEAN NOT NULL, charter BYTES,
		swept BIGINT NOT NULL, due BIGINT NOT NULL, aged BIGINT NOT NULL)`,
	`INSERT INTO room VALUES (` + strconv.Itoa(SchemaVersion) + `, FALSE, NULL, 0, 0, 0)`,

	// The words come last, so that reading the other columns never loads a long text.
	`CREATE TABLE entries (seq ROWKEY, seat NAME NOT NULL, volume INTEGER NOT NULL, routes NAME NOT NULL, thread BIGINT NOT NULL,
		tally BYTES NOT NULL, hashes BYTES NOT NULL, sig BYTES NOT NULL, record BYTES NOT NULL, words BYTES)`,
	`CREATE TABLE routes (route NAME, seq BIGINT, seat NAME NOT NULL, volume INTEGER NOT NULL, PRIMARY KEY (route, seq)) CLUSTERED`,

	`CREATE TABLE needs (n ROWKEY, lane NAME NOT NULL, touched BIGINT NOT NULL, stale BIGINT NOT NULL, doc BYTES NOT NULL)`,
	`CREATE INDEX needs_by_lane ON needs (lane, n)`,
	`CREATE TABLE links (name NAME, n BIGINT, PRIMARY KEY (name, n)) CLUSTERED`,

	`CREATE TABLE seats (handle NAME PRIMARY KEY, rank BIGINT NOT NULL, doc BYTES NOT NULL,
		live BOOLEAN GENERATED ALWAYS AS (rank > 0) STORED) CLUSTERED`,
	`CREATE INDEX live_seats ON seats (SEATKEY) WHERE live`,

	`CREATE TABLE search (id ROWKEY, lists BYTES NOT NULL)`,
	`CREATE TABLE searched (blocks BIGINT NOT NULL)`,
	`INSERT INTO searched VALUES (0)`,

	`CREATE TABLE aside (kind NAME, name NAME, expires BIGINT NOT NULL, doc BYTES NOT NULL, PRIMARY KEY (kind, name))`,
	// Every seat that there ever was keeps a key and a cursor, which a sweep must not have to pass.
	`CREATE INDEX aside_by_expiry ON aside (expires) WHERE expires <> 0`,
}
