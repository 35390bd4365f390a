-- Schema 2. Each database has its own types for ROWKEY (an integer primary key), BYTES,
-- NAME (text that sorts by its bytes) and CLUSTERED (a table that is stored as its primary key).
-- Times are milliseconds since 1970. Zero and '' stand for "none". A doc is JSON.

-- Version 0.1.0 starts each transaction with one query of room and entries, and says "upgrade" only if that works.
-- So the columns marked "for 0.1.0" stay though nothing else reads them, and room.charter keeps its type.

-- One row.
CREATE TABLE room (
	version INTEGER NOT NULL,
	frozen  BOOLEAN NOT NULL DEFAULT FALSE,
	charter BYTES,                      -- JSON: the settings, pauses and orientation
	tally   TEXT,                       -- JSON: how many needs are in each state
	indexed BIGINT NOT NULL DEFAULT 0,  -- the search index holds the entries through here
	swept   BIGINT NOT NULL DEFAULT 0,
	due     BIGINT NOT NULL DEFAULT 0,  -- when the next sweep is
	aged    BIGINT NOT NULL DEFAULT 0   -- for 0.1.0
);
INSERT INTO room (version) VALUES (2);

-- The log is the columns sig, record and words. They come last, so that reading the others loads no long text.
CREATE TABLE entries (
	seq          ROWKEY,
	at           BIGINT NOT NULL,
	seat         NAME NOT NULL,
	verb         NAME NOT NULL,
	thread       BIGINT NOT NULL,   -- the need that it posts or is about
	panic        BOOLEAN NOT NULL,
	asks         BOOLEAN NOT NULL,  -- it was posted as a question
	answers      BIGINT NOT NULL,   -- the question that it answered
	previous_row BIGINT NOT NULL,   -- the post that it replaced in the status table
	hashes       BYTES NOT NULL,    -- of the Merkle subtrees that it completes, its own first
	tally        BYTES,             -- for 0.1.0
	sig          BYTES NOT NULL,
	record       BYTES NOT NULL,
	words        BYTES              -- NULL once redacted
);
CREATE INDEX entries_panics ON entries (seq) WHERE panic;
CREATE INDEX entries_landings ON entries (seq) WHERE verb = 'r:land';
CREATE INDEX entries_acks ON entries (seat, seq) WHERE verb = 'fp:ack';

-- These tables follow from the log, and `dispatch rebuild` fills them again.

CREATE TABLE needs (
	n         ROWKEY,
	stage     NAME NOT NULL,     -- the state or, if that is open: ready, waiting, deferred or stuck; landing for one in review that awaits only that
	live      BOOLEAN NOT NULL,  -- neither done nor closed
	ages      BOOLEAN NOT NULL,  -- it is live, not deferred, and has no live child
	priority  BIGINT NOT NULL,
	parent    BIGINT NOT NULL,
	deferred  BIGINT NOT NULL,   -- until when
	item      NAME NOT NULL,     -- in lower case
	plan_key  NAME NOT NULL,
	title_sum BIGINT NOT NULL,   -- a checksum of a live need's title
	unlanded  BOOLEAN NOT NULL,  -- it has commits that no other need may carry onto the landing branch
	addressee NAME NOT NULL,
	role      NAME NOT NULL,
	holder    NAME NOT NULL,
	byline    NAME NOT NULL,     -- the board's or an import's assignee, spelled as a handle
	reserves  NAME NOT NULL,     -- who keeps its files from others
	origin    NAME NOT NULL,     -- what an import knows it by
	touched   BIGINT NOT NULL,   -- a seat's last post on its thread
	listed    BIGINT NOT NULL,   -- the last digest that named it
	finished  BIGINT NOT NULL,   -- the entry that made it done or closed
	doc       TEXT NOT NULL
);
CREATE INDEX needs_live      ON needs (stage, priority, n) WHERE live;
CREATE INDEX needs_finished  ON needs (stage, finished, priority) WHERE NOT live;
CREATE INDEX needs_ready     ON needs (addressee, role, priority, n) WHERE stage = 'ready';
CREATE INDEX needs_touched   ON needs (touched) WHERE ages;
CREATE INDEX needs_children  ON needs (parent) WHERE parent <> 0;
CREATE INDEX needs_deferred  ON needs (deferred) WHERE deferred <> 0;
CREATE INDEX needs_items     ON needs (item) WHERE item <> '';
CREATE INDEX needs_planned   ON needs (plan_key) WHERE plan_key <> '';
CREATE INDEX needs_unlanded  ON needs (n) WHERE unlanded;
CREATE INDEX needs_titled    ON needs (title_sum) WHERE title_sum <> 0;
CREATE INDEX needs_addressed ON needs (addressee) WHERE live AND addressee <> '';
CREATE INDEX needs_held      ON needs (holder, stage) WHERE holder <> '';
CREATE INDEX needs_bylined   ON needs (byline, stage) WHERE byline <> '';
CREATE INDEX needs_reserving ON needs (n) WHERE reserves <> '';
CREATE INDEX needs_imported  ON needs (origin) WHERE origin <> '';

CREATE TABLE need_prerequisites (prerequisite BIGINT, need BIGINT, PRIMARY KEY (prerequisite, need)) CLUSTERED;
CREATE TABLE need_tags (tag NAME, need BIGINT, PRIMARY KEY (tag, need)) CLUSTERED;  -- in lower case
CREATE TABLE need_files (need BIGINT, path NAME, PRIMARY KEY (need, path)) CLUSTERED;

CREATE TABLE seats (
	handle    NAME PRIMARY KEY,
	live      BOOLEAN NOT NULL,  -- it has not ended
	holding   BOOLEAN NOT NULL,  -- it holds a need
	last_post BIGINT NOT NULL,   -- the entry that set its row of the status table
	joined    BIGINT NOT NULL,   -- the entry that seated it
	warned    BOOLEAN NOT NULL,  -- its end is near
	children  BOOLEAN NOT NULL,  -- it has live ones
	doc       TEXT NOT NULL
);
CREATE INDEX seats_live ON seats (handle) WHERE live;
CREATE TABLE seat_roles (role NAME, handle NAME, PRIMARY KEY (role, handle)) CLUSTERED;  -- of live seats

-- The entries that each need's thread shows.
CREATE TABLE threads (need BIGINT, seq BIGINT, PRIMARY KEY (need, seq)) CLUSTERED;

-- Whom each entry concerns.
CREATE TABLE deliveries (
	audience NAME,    -- all, chairs, role or seat
	name     NAME,    -- of the role or the seat
	volume   BIGINT,  -- 0 is routine, 1 scratch, 2 unread news and 3 a panic
	seq      BIGINT,
	author   NAME NOT NULL,
	PRIMARY KEY (audience, name, volume, seq)
) CLUSTERED;

-- The questions and blockers that wait.
CREATE TABLE questions (seq ROWKEY, need BIGINT NOT NULL, asker NAME NOT NULL, kind NAME NOT NULL);
CREATE INDEX questions_of_need ON questions (need, seq);

CREATE TABLE strikes (seq ROWKEY, by_entry BIGINT NOT NULL);
CREATE TABLE redactions (seq BIGINT, by_entry BIGINT, PRIMARY KEY (seq, by_entry)) CLUSTERED;

-- Who had a need in which state, once that is over.
CREATE TABLE stints (
	ended_by BIGINT, need BIGINT, holder NAME NOT NULL, state NAME NOT NULL, began BIGINT NOT NULL, ended BIGINT NOT NULL,
	PRIMARY KEY (ended_by, need)
) CLUSTERED;

-- These tables are no part of the record. Of a secret they hold only the hash.

CREATE TABLE keys (handle NAME PRIMARY KEY, sealed BYTES NOT NULL);
CREATE TABLE standing_keys (handle NAME PRIMARY KEY, hash NAME NOT NULL);
CREATE TABLE tokens (handle NAME PRIMARY KEY, hash NAME NOT NULL, custody NAME NOT NULL);
CREATE TABLE cursors (handle NAME PRIMARY KEY, position BIGINT NOT NULL) CLUSTERED;
CREATE TABLE sessions (id NAME PRIMARY KEY, machine NAME NOT NULL, connection NAME NOT NULL, seen BIGINT NOT NULL);
CREATE TABLE workplaces (handle NAME PRIMARY KEY, machine NAME NOT NULL, worktree NAME NOT NULL);
CREATE INDEX workplaces_by_place ON workplaces (machine, worktree);

CREATE TABLE drafts (
	seat NAME, subject NAME, id NAME NOT NULL, request NAME NOT NULL, held_after BIGINT NOT NULL, discarded_by BIGINT NOT NULL,
	expires BIGINT NOT NULL, doc TEXT NOT NULL,
	PRIMARY KEY (seat, subject)
);

-- What each recent request led to, so that its retry gets the same answer.
CREATE TABLE requests (
	seat NAME, id NAME, post BIGINT NOT NULL, expires BIGINT NOT NULL, doc TEXT NOT NULL,
	PRIMARY KEY (seat, id)
) CLUSTERED;

CREATE TABLE invitations (
	handle NAME PRIMARY KEY, code NAME NOT NULL, code_ends BIGINT NOT NULL, inviter NAME NOT NULL,
	expires BIGINT NOT NULL, doc TEXT NOT NULL
);
CREATE TABLE wrong_codes (origin NAME PRIMARY KEY, tries BIGINT NOT NULL, expires BIGINT NOT NULL);
CREATE TABLE return_requests (
	handle NAME, place NAME, id NAME NOT NULL, origin NAME NOT NULL, asked BIGINT NOT NULL, denied_by BIGINT NOT NULL,
	waiting BOOLEAN NOT NULL, expires BIGINT NOT NULL,
	PRIMARY KEY (handle, place)
);

-- What lands work on each branch, and its lock.
CREATE TABLE landers (branch NAME PRIMARY KEY, doc TEXT NOT NULL);

-- The desk's.
CREATE TABLE sign_ins (kind NAME, hash NAME, person NAME NOT NULL, expires BIGINT NOT NULL, PRIMARY KEY (kind, hash));
CREATE TABLE addresses (front NAME PRIMARY KEY, address NAME NOT NULL);

-- What lets any server take a remote agent's next request.
CREATE TABLE connections (id NAME PRIMARY KEY, expires BIGINT NOT NULL, doc TEXT NOT NULL);
CREATE TABLE pages (
	host NAME, reader NAME, session NAME NOT NULL, call NAME NOT NULL, position BIGINT NOT NULL, kept BIGINT NOT NULL, sent BOOLEAN NOT NULL,
	PRIMARY KEY (host, reader)
);
CREATE TABLE cancelled_calls (host NAME, call NAME, at BIGINT NOT NULL, expires BIGINT NOT NULL, PRIMARY KEY (host, call));
