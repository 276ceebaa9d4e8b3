PRAGMA journal_mode = OFF; -- The dashboard turns its journal on again when it starts.
PRAGMA cache_size = -500000;
BEGIN;

CREATE TEMP TABLE rounds AS
SELECT printf('%04x', value) AS suffix, (103 - value) * 84 * 3600000 AS age
FROM generate_series(0, 103);

CREATE TEMP TABLE real_commands AS SELECT * FROM commands;
CREATE TEMP TABLE real_log AS SELECT * FROM log WHERE command IS NOT NULL;
CREATE TEMP TABLE real_output AS SELECT * FROM output;
DELETE FROM commands;
DELETE FROM log;
DELETE FROM output;

INSERT INTO commands (id, host, state, finished_at, record, diff)
SELECT substr(id, 1, 16) || suffix, host, state, finished_at - age,
    replace(record, id, substr(id, 1, 16) || suffix), diff
FROM rounds CROSS JOIN real_commands;

INSERT INTO log (stored_at, host, command, record)
SELECT stored_at - age, host, substr(command, 1, 16) || suffix,
    replace(record, command, substr(command, 1, 16) || suffix)
FROM rounds CROSS JOIN real_log;

INSERT INTO output (command, stored_at, first_line, end_line, first_byte, end_byte, text)
SELECT substr(command, 1, 16) || suffix, stored_at - age,
    first_line, end_line, first_byte, end_byte, text
FROM rounds CROSS JOIN real_output
WHERE age < 89 * 86400000;

COMMIT;
