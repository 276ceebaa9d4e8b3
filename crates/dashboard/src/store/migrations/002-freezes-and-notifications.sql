CREATE TABLE freezes (id TEXT PRIMARY KEY, record TEXT NOT NULL) STRICT;

-- One row for each receiver that has yet to get a notification. No `seq` is ever used twice.
CREATE TABLE notifications (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    receiver TEXT NOT NULL,
    stored_at INTEGER NOT NULL,
    record TEXT NOT NULL
) STRICT;
CREATE INDEX notifications_by_receiver ON notifications (receiver, seq);
CREATE INDEX notifications_by_age ON notifications (stored_at);

-- Hosts that were announced as unhealthy, and not yet as recovered.
CREATE TABLE unhealthy_hosts (
    name TEXT PRIMARY KEY REFERENCES hosts (name) ON DELETE CASCADE
) STRICT;
