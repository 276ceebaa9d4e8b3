-- Each as it was signed. No `seq` is ever used twice.
CREATE TABLE manifests (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    stored_at INTEGER NOT NULL,
    published_by TEXT NOT NULL,
    text TEXT NOT NULL,
    signature TEXT NOT NULL
) STRICT;

-- One row for each upload, whose systems share most of their paths.
CREATE TABLE closures (seq INTEGER PRIMARY KEY AUTOINCREMENT, record TEXT NOT NULL) STRICT;

-- The latest upload that lists each system.
CREATE TABLE closure_systems (
    system TEXT PRIMARY KEY,
    upload INTEGER NOT NULL REFERENCES closures (seq),
    stored_at INTEGER NOT NULL
) STRICT;
CREATE INDEX closure_systems_by_upload ON closure_systems (upload);
