package store

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"dispatchroom/store/wake"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

var postgresDialect = dialect{
	types: strings.NewReplacer("ROWKEY", "BIGINT PRIMARY KEY", "BYTES", "BYTEA", "NAME", `TEXT COLLATE "C"`, "CLUSTERED", ""),
	time:  `to_char(to_timestamp($1 / 1000.0) AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.MS"Z"')`,
	doc:   fmt.Sprintf(postgresJSON, "$1") + ` ->> '$2'`,
	word:  fmt.Sprintf(postgresJSON, "convert_from($1, 'UTF8')") + ` ->> '$2'`,
	json:  postgresJSON,
	more: `
		CREATE TABLE search (seq BIGINT PRIMARY KEY, keys TEXT[] COLLATE "C" NOT NULL);
		CREATE INDEX search_keys ON search USING gin (keys) WITH (gin_pending_list_limit = 256);

		-- Statistics would keep samples of words after their redaction.
		ALTER TABLE entries ALTER words SET STATISTICS 0;
		ALTER TABLE needs ALTER doc SET STATISTICS 0;
		ALTER TABLE need_tags ALTER tag SET STATISTICS 0;
		ALTER TABLE seats ALTER doc SET STATISTICS 0;
		ALTER TABLE drafts ALTER doc SET STATISTICS 0;
		ALTER TABLE search ALTER keys SET STATISTICS 0;

		-- With room in its page, a seat's row is replaced there, and leaves nothing dead in the indexes.
		ALTER TABLE seats SET (fillfactor = 20);

		-- For 0.1.0, like room.aged.
		CREATE TABLE IF NOT EXISTS turns (n BIGINT PRIMARY KEY, id BIGINT NOT NULL, changed BYTEA);
		DELETE FROM turns;
		INSERT INTO turns VALUES (0, 0, NULL);`,
	search: postgresSearch,
}

// postgresJSON reads a text as JSON. PostgreSQL refuses any that has a NUL character.
const postgresJSON = `regexp_replace(%s, '(?<!\\)((?:\\\\)*)\\u0000', '\1\\ufffd', 'g')::json`

// Postgres names a room on a PostgreSQL server. Each room has a schema of its
// own, so rooms share no row, index or lock, and the queries are SQLite's.
type Postgres struct {
	// Room is the URL's parameter room in lower case, or "main".
	Room string
	// NoWait has a read refused at once while the room is being migrated.
	NoWait bool
	config *pgx.ConnConfig
}

// ParsePostgres reads a postgres:// URL, which may name several hosts. Its errors repeat no part of the URL.
func ParsePostgres(address string) (*Postgres, error) {
	scheme, rest, _ := strings.Cut(address, "://")
	if scheme = strings.ToLower(scheme); scheme != "postgres" && scheme != "postgresql" {
		return nil, errors.New("only a postgres:// URL names a database")
	}
	authority, _, _ := strings.Cut(strings.NewReplacer("?", "/", "#", "/").Replace(rest), "/")
	if strings.Contains(rest, "@") && !strings.Contains(authority, "@") {
		return nil, errors.New("it has an @ outside the user's name and password; write special characters with percent signs")
	}
	config, err := pgx.ParseConfig(scheme + "://" + rest)
	if err != nil {
		return nil, errors.New("it is malformed, its port or one of its parameters is not valid, or a file that it names cannot be read; " +
			"write special characters of a password with percent signs")
	}
	p := &Postgres{Room: cmp.Or(strings.ToLower(config.RuntimeParams["room"]), "main"), config: config}
	delete(config.RuntimeParams, "room")
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, LockTimeout)
	isOther := func(f *pgconn.FallbackConfig) bool { return f.Host != config.Host || f.Port != config.Port }
	if config.ValidateConnect == nil && slices.ContainsFunc(config.Fallbacks, isOther) {
		// A standby among the hosts would refuse posts, and seem to have lost some.
		config.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsPrimary
	}
	return p, nil
}

// schemaName is also the channel on which the room's entries are announced.
func (p *Postgres) schemaName() string {
	const longest = 63
	name := "dispatch_" + p.Room
	if len(name) > longest {
		name = fmt.Sprintf("%.46s_%.8x", name, sha256.Sum256([]byte(name)))
	}
	return name
}

// idleTimeout keeps agents that connect straight to the server from using up its connections between their calls.
const idleTimeout = 2 * time.Second

// Open opens the room. If there is none it returns [ErrNoRoom] or, with create, makes one that has no entries.
func (p *Postgres) Open(ctx context.Context, create bool) (*DB, error) {
	b := &postgresBackend{config: p.config.Copy(), name: p.schemaName(), schema: pgx.Identifier{p.schemaName()}.Sanitize()}
	b.idle.maxIdle = idleTimeout
	b.config.OnNotification = func(*pgconn.PgConn, *pgconn.Notification) { b.changed.Notify() }
	db := newDB(b, &b.changed)
	db.newest, db.noWait = new(highWater), p.NoWait

	var exists bool
	look := func(tx *Tx) {
		tx.one(`SELECT EXISTS (SELECT FROM pg_catalog.pg_namespace WHERE nspname = $1)`, []any{b.name}, &exists)
	}
	err := db.transact(ctx, ReadOnly, look, func(*Tx) error { return nil })
	switch {
	case err != nil || exists:
	case !create:
		err = ErrNoRoom
	default:
		err = db.transact(ctx, migrating, look, func(tx *Tx) error {
			if !exists {
				tx.script("CREATE SCHEMA " + b.schema + ";\n" + postgresDialect.schema())
			}
			return nil
		})
	}
	if err != nil {
		_ = db.Close() // the first error is the one to report
		return nil, err
	}
	return db, nil
}

type postgresBackend struct {
	config       *pgx.ConnConfig
	name, schema string // the latter quoted

	idle     pool
	listener listener
	changed  wake.Signal
}

// sessionSettings make each query take its index from the first call, before
// the server has statistics, and bound the wait for the room's lock.
const sessionSettings = `SET enable_seqscan = off; SET enable_bitmapscan = off; SET enable_hashjoin = off; SET enable_mergejoin = off;
	SET jit = off; SET plan_cache_mode = force_generic_plan; SET lock_timeout = '10s'; SET search_path = `

// The server's codes for its refusals.
const (
	readOnlyServer     = "25006"
	noPrivilege        = "42501"
	diskFull           = "53100"
	tooManyConnections = "53300"
	lockNotAvailable   = "55P03"
)

func postgresCode(err error) string {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return refusal.Code
	}
	return ""
}

func (b *postgresBackend) acquire(ctx context.Context) (conn, bool, error) {
	if c := b.listener.lend(); c != nil {
		return c, true, nil
	}
	if c := b.idle.take(); c != nil {
		return c, true, nil
	}
	c, err := b.connect(ctx)
	// Others give theirs back within moments.
	for start := time.Now(); postgresCode(err) == tooManyConnections && time.Since(start) < LockTimeout && ctx.Err() == nil; {
		time.Sleep(100*time.Millisecond + rand.N(200*time.Millisecond))
		c, err = b.connect(ctx)
	}
	if err != nil {
		return nil, false, err
	}
	return c, false, nil
}

func (b *postgresBackend) connect(ctx context.Context) (*postgresConn, error) {
	raw, err := pgx.ConnectConfig(ctx, b.config)
	if err != nil {
		return nil, err
	}
	c := &postgresConn{Conn: raw, backend: b, ctx: ctx, timeout: answerTimeout}
	if err := c.script(sessionSettings + b.schema); err != nil {
		return nil, errors.Join(err, c.close())
	}
	return c, nil
}

func (b *postgresBackend) dialect() dialect { return postgresDialect }

func (b *postgresBackend) close() error {
	b.listener.close()
	return b.idle.close()
}

var errSilent = errors.New("did not answer")

func (b *postgresBackend) explain(err error) error {
	refusal, refused := errors.AsType[*pgconn.PgError](err)
	_, unreadable := errors.AsType[pgx.ScanArgError](err)
	switch host := b.config.Host; {
	case errors.As(err, new(*BusyError)):
		return err
	case unreadable:
		return fmt.Errorf("its tables are damaged (%w); run `dispatch verify`", err)
	case !refused:
		return fmt.Errorf("PostgreSQL at %s %w; check that it runs (%w)", host, errSilent, err)
	case refusal.Code == lockNotAvailable:
		return &BusyError{}
	case refusal.Code == diskFull:
		return fmt.Errorf("the disk of PostgreSQL at %s is full; free some space", host)
	case refusal.Code == tooManyConnections:
		return fmt.Errorf("PostgreSQL at %s has no connection left; raise its max_connections, or have agents connect through `dispatch serve`", host)
	case refusal.Code == readOnlyServer, refusal.Code == noPrivilege:
		return fmt.Errorf("the room at %s %w (%w)", host, ErrReadOnly, refusal)
	}
	return fmt.Errorf("PostgreSQL at %s refused: %w", b.config.Host, refusal)
}

// jobKey starts the application_name of a transaction that does a long job. The server keeps 63 bytes of that.
func (b *postgresBackend) jobKey() string {
	return fmt.Sprintf("dispatch %.4x: ", sha256.Sum256([]byte(b.name)))
}
