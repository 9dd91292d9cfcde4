"""The tables, as numbered migrations. A new store goes through all of them.

Names are `bytea`, as `text` cannot hold NUL and would sort by the database's locale. A subject's
key is its kind, its toolset and its id. Every table has a primary key, for logical replication.
The column `mark` holds the digest of a subject's last entry (see `shared.history`).

The functions are replaced after the last migration, so a change to them alone needs an empty one.
Earlier releases go on beside a later migration unless it raises `format.version`. One that does
must also drop the functions that they call, since a running sidecar does not look at the version.
"""

from typing import Final

from toollatch.store.postgres.connection import Connection, integer
from toollatch.store.postgres.functions import COMMIT_LOCK, FUNCTIONS, LOCKS

_RELEASE_0_2: Final = """
CREATE TABLE format (version int NOT NULL);
INSERT INTO format VALUES (2);

CREATE TABLE toolsets (name bytea PRIMARY KEY, revision bytea NOT NULL, rules bytea NOT NULL);

CREATE TABLE subjects (
    written bigint NOT NULL,
    open_since bigint,
    expires timestamptz,
    total int NOT NULL,  -- entries
    key bytea PRIMARY KEY,
    toolset bytea,  -- only of a conversation: the other kinds are listed by key alone
    mark bytea NOT NULL,
    expected bytea  -- how a commit passes the mark that was read to its ON CONFLICT clause
) WITH (autovacuum_vacuum_scale_factor = 0.02);
CREATE INDEX subjects_by_time ON subjects (toolset, written, key) WHERE toolset IS NOT NULL;
CREATE INDEX subjects_by_open ON subjects (toolset, open_since, key) WHERE open_since IS NOT NULL;
CREATE INDEX subjects_by_expiry ON subjects (expires) WHERE expires IS NOT NULL;

CREATE TABLE entries (
    number int NOT NULL,
    key bytea NOT NULL,
    entry bytea NOT NULL,
    PRIMARY KEY (key, number)
);

CREATE TABLE turns (toolset bytea PRIMARY KEY, waiting_since bigint NOT NULL, until timestamptz);
"""

_FORMAT_3: Final = """
DROP FUNCTION IF EXISTS load, store, save_toolset, expire, list;
ALTER TABLE toolsets RENAME TO rules;  -- which also stops the calls of 0.2 that have begun
ALTER TABLE format DROP CONSTRAINT IF EXISTS format_pkey;  -- one added by hand, to publish it
ALTER TABLE format ADD PRIMARY KEY (version), ADD has_tombstones boolean NOT NULL DEFAULT false;
UPDATE format SET version = 3, has_tombstones = EXISTS (SELECT FROM subjects);
"""

MIGRATIONS: Final = (_RELEASE_0_2, _FORMAT_3)


def applied(connection: Connection, schema: str) -> int:
    """How many of the migrations the schema has had. Release 0.2 kept no number."""
    [[has_tables, has_number]] = connection.query(
        "SELECT EXISTS (SELECT FROM pg_tables WHERE schemaname = $1 AND tablename = 'format'), "
        "EXISTS (SELECT FROM pg_proc JOIN pg_namespace n ON n.oid = pronamespace "
        "WHERE nspname = $1 AND proname = 'migration')",
        schema,
    )
    if not integer(has_number):
        return integer(has_tables)
    [[number]] = connection.query(f'SELECT "{schema}".migration()')
    return integer(number)


def migrate(connection: Connection, schema: str) -> None:
    """In one transaction. Of several sidecars that start at once, one does the work."""
    connection.script(f"""
    BEGIN ISOLATION LEVEL READ COMMITTED;
    SET LOCAL lock_timeout = '3s';
    SET LOCAL idle_in_transaction_session_timeout = '3s';
    SELECT pg_advisory_xact_lock({LOCKS}, 0);
    """)
    # An administrator may have made the schema, for a role that cannot.
    if not connection.query("SELECT FROM pg_namespace WHERE nspname = $1", schema):
        connection.script(f'CREATE SCHEMA "{schema}"')
    if due := MIGRATIONS[applied(connection, schema) :]:
        connection.script(f"""
        SET LOCAL search_path = "{schema}", pg_temp;
        SELECT pg_advisory_xact_lock({COMMIT_LOCK});
        {"".join(due)}
        {FUNCTIONS}
        CREATE OR REPLACE FUNCTION migration() RETURNS int
        LANGUAGE sql AS 'SELECT {len(MIGRATIONS)}';
        """)
    connection.script("COMMIT")
