package store

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// Each post changes its seat's rank, and an index by that would keep every earlier one until the next vacuum.
var postgresTypes = strings.NewReplacer("ROWKEY", "BIGINT PRIMARY KEY", "BYTES", "BYTEA", "NAME", `TEXT COLLATE "C"`, "CLUSTERED", "", "SEATKEY", "handle")

var postgresSchema = []string{
	turnsSchema,
	// A long list of the search index would take longer to decompress than to use.
	`ALTER TABLE search ALTER lists SET STORAGE EXTERNAL`,
	// With room in its page, a seat's row is replaced there, and leaves nothing dead in the indexes.
	`ALTER TABLE seats SET (fillfactor = 20)`,
}

// Postgres names a room on a PostgreSQL server. Each room has a schema of its
// own, so rooms share no row, index or lock, and the queries are SQLite's.
type Postgres struct {
	// Room is the URL's parameter room in lower case, or "main".
	Room   string
	config *pgx.ConnConfig
}

// ParsePostgres reads a postgres:// URL. Its errors repeat no part of the URL.
func ParsePostgres(address string) (*Postgres, error) {
	u, err := url.Parse(address)
	if err != nil {
		return nil, errors.New("it is malformed; write special characters of a password with percent signs")
	}
	if u.Scheme != "postgres" && u.Scheme != "postgresql" {
		return nil, errors.New("only a postgres:// URL names a database")
	}
	if u.User == nil && strings.Contains(address, "@") {
		return nil, errors.New("it has an @ outside the user's name and password; write special characters with percent signs")
	}
	query := u.Query()
	p := &Postgres{Room: cmp.Or(strings.ToLower(query.Get("room")), "main")}
	query.Del("room")
	u.RawQuery = strings.ReplaceAll(query.Encode(), "+", "%20")
	if p.config, err = pgx.ParseConfig(u.String()); err != nil {
		return nil, errors.New("its port or one of its parameters is not valid, or a file that it names cannot be read")
	}
	p.config.ConnectTimeout = cmp.Or(p.config.ConnectTimeout, LockTimeout)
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

// Open opens the room. If there is none it returns [ErrNoRoom] or, with create, makes one that has no entries.
func (p *Postgres) Open(ctx context.Context, create bool) (*DB, error) {
	e := &postgresEngine{config: p.config, name: p.schemaName(), schema: pgx.Identifier{p.schemaName()}.Sanitize()}
	c, err := e.connect(ctx)
	if err != nil {
		return nil, e.explain(err)
	}
	exists, err := e.exists(c)
	if err == nil && !exists {
		if err = ErrNoRoom; create {
			err = e.make(c)
		}
	}
	if err != nil {
		_ = c.close() // the first error is the one to report
		return nil, e.explain(err)
	}
	e.life, e.stop = context.WithCancel(context.Background())
	db := newDB(e)
	db.idle, db.mirror = append(db.idle, c), &mirror{}
	return db, nil
}

type postgresEngine struct {
	config       *pgx.ConnConfig
	name, schema string // the latter quoted

	life      context.Context
	stop      context.CancelFunc
	listening sync.Once
	workers   sync.WaitGroup
}

func (e *postgresEngine) exists(c conn) (exists bool, err error) {
	const query = `SELECT EXISTS (SELECT FROM pg_catalog.pg_namespace WHERE nspname = $1)`
	err = c.each(query, []any{e.name}, []any{&exists}, func() bool { return false })
	return exists, err
}

// make creates the room's schema, unless another process does so first.
func (e *postgresEngine) make(c conn) error {
	err := errors.Join(c.exec("BEGIN ISOLATION LEVEL READ COMMITTED"), c.exec(`SELECT pg_advisory_xact_lock(hashtext($1))`, e.name))
	exists, existsErr := e.exists(c)
	if err = errors.Join(err, existsErr); err != nil {
		return err
	}
	if !exists {
		ddl := "CREATE SCHEMA " + e.schema + ";\n" + postgresTypes.Replace(strings.Join(slices.Concat(schema, postgresSchema), ";\n"))
		if _, err := c.(*postgresConn).Exec(context.Background(), ddl); err != nil {
			return err
		}
	}
	return c.commit(false)
}

// sessionSettings make each query take its index from the first call, before
// the server has statistics, and bound the wait for the room's lock.
const sessionSettings = `SET enable_seqscan = off; SET enable_bitmapscan = off; SET enable_hashjoin = off; SET enable_mergejoin = off;
	SET jit = off; SET plan_cache_mode = force_generic_plan; SET lock_timeout = '10s'; SET search_path = `

func (e *postgresEngine) connect(ctx context.Context) (conn, error) {
	c, err := pgx.ConnectConfig(ctx, e.config)
	if err != nil {
		return nil, err
	}
	if _, err := c.Exec(ctx, sessionSettings+e.schema); err != nil {
		return nil, errors.Join(err, c.Close(ctx))
	}
	return &postgresConn{Conn: c, engine: e, texts: map[wording]string{}}, nil
}

const reconnectDelay = 250 * time.Millisecond

// watch keeps a connection that listens from the first wait on, through restarts of the server.
func (e *postgresEngine) watch(b *bell) {
	e.listening.Do(func() {
		e.workers.Go(func() {
			for e.life.Err() == nil {
				e.listen(b)
				select {
				case <-time.After(reconnectDelay):
				case <-e.life.Done():
				}
			}
		})
	})
}

// listen rings for each announcement until its connection fails.
func (e *postgresEngine) listen(b *bell) {
	c, err := pgx.ConnectConfig(e.life, e.config)
	if err != nil {
		return
	}
	defer func() { _ = c.Close(context.Background()) }() // it has failed already
	// The first ring is for whatever was posted while nobody listened.
	for _, err = c.Exec(e.life, "LISTEN "+e.schema); err == nil; _, err = c.WaitForNotification(e.life) {
		b.ring()
	}
}

func (e *postgresEngine) close() error {
	e.stop()
	e.workers.Wait()
	return nil
}

func (e *postgresEngine) explain(err error) error {
	const lockNotAvailable, diskFull = "55P03", "53100"
	refusal, refused := errors.AsType[*pgconn.PgError](err)
	switch {
	case errors.Is(err, ErrNoRoom):
		return err
	case refused && refusal.Code == lockNotAvailable:
		return ErrBusy
	case refused && refusal.Code == diskFull:
		return fmt.Errorf("the disk of PostgreSQL at %s is full; free some space", e.config.Host)
	case refused:
		return fmt.Errorf("PostgreSQL at %s refused: %w", e.config.Host, refusal)
	}
	return fmt.Errorf("PostgreSQL at %s did not answer; check that it runs (%w)", e.config.Host, err)
}
