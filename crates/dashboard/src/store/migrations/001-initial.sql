-- A record that the state machine owns is one JSON column. Other columns exist to be searched.
-- Times are milliseconds since 1970. Secrets are stored as SHA-256 or argon2 hashes.

CREATE TABLE meta (
    key TEXT PRIMARY KEY,
    value ANY NOT NULL
) STRICT;

-- The oldest schema version whose program can use this database. A migration raises it only when
-- it does more than add.
INSERT INTO meta VALUES ('oldest_reader', 1);

CREATE TABLE hosts (
    name TEXT PRIMARY KEY,
    offline_since INTEGER,
    absence_reported INTEGER NOT NULL,
    record TEXT NOT NULL
) STRICT;

CREATE TABLE host_credentials (
    name TEXT PRIMARY KEY,
    kind TEXT NOT NULL,
    hash TEXT
) STRICT;

CREATE TABLE commands (
    seq INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    host TEXT NOT NULL,
    state TEXT NOT NULL,
    finished_at INTEGER,
    record TEXT NOT NULL,
    diff TEXT
) STRICT;
CREATE INDEX commands_by_host ON commands (host, seq);
CREATE INDEX commands_by_age ON commands (finished_at) WHERE finished_at IS NOT NULL;

CREATE TABLE output (
    seq INTEGER PRIMARY KEY,
    command TEXT NOT NULL,
    stored_at INTEGER NOT NULL,
    first_line INTEGER NOT NULL,
    end_line INTEGER NOT NULL,
    first_byte INTEGER NOT NULL,
    end_byte INTEGER NOT NULL,
    text TEXT NOT NULL
) STRICT;
CREATE UNIQUE INDEX output_by_line ON output (command, end_line);
CREATE UNIQUE INDEX output_by_byte ON output (command, end_byte);

CREATE TABLE log (
    seq INTEGER PRIMARY KEY,
    stored_at INTEGER NOT NULL,
    host TEXT,
    command TEXT,
    record TEXT NOT NULL
) STRICT;
CREATE INDEX log_by_host ON log (host, seq);
CREATE INDEX log_by_command ON log (command, seq);

CREATE TABLE rollouts (
    seq INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    -- Set once it can no longer act.
    settled_at INTEGER,
    record TEXT NOT NULL
) STRICT;

CREATE TABLE rollout_members (
    rollout TEXT NOT NULL REFERENCES rollouts (id) ON DELETE CASCADE,
    host TEXT NOT NULL,
    record TEXT NOT NULL,
    UNIQUE (rollout, host)
) STRICT;

CREATE TABLE users (
    name TEXT PRIMARY KEY,
    role TEXT NOT NULL,
    password_hash TEXT,
    totp_secret TEXT,
    totp_offer TEXT,
    -- The newest time step whose code has been used.
    totp_step INTEGER NOT NULL DEFAULT 0,
    created_at INTEGER NOT NULL
) STRICT;

CREATE TABLE sessions (
    hash TEXT PRIMARY KEY,
    user TEXT NOT NULL REFERENCES users (name) ON DELETE CASCADE,
    expires_at INTEGER NOT NULL
) STRICT;

-- One-time links. One with no user makes the first account.
CREATE TABLE links (
    hash TEXT PRIMARY KEY,
    user TEXT REFERENCES users (name) ON DELETE CASCADE,
    expires_at INTEGER NOT NULL
) STRICT;

CREATE TABLE tokens (
    name TEXT PRIMARY KEY,
    hash TEXT NOT NULL UNIQUE,
    role TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    expires_at INTEGER
) STRICT;

CREATE TABLE audit (
    seq INTEGER PRIMARY KEY,
    stored_at INTEGER NOT NULL,
    record TEXT NOT NULL
) STRICT;
