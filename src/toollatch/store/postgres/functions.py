"""The functions that make a read and a commit one statement each.

Nothing rests on the state of a session, so a pooler may give each statement to another one. The
functions keep their own plans. A change here takes effect with the next of the `migrations`.
"""

from typing import Final

from toollatch.store.base import FORMAT_VERSION, Kind

LOCKS: Final = int.from_bytes(b"ltch")  # the class of our advisory locks
# Commits share this lock. A change to what they check takes it alone, and so waits for them.
COMMIT_LOCK: Final = f"{LOCKS}, hashtext(current_schema())"

# A plan made while the tables were small must still be right when they are large. A statement whose
# client has given up must not wait for ever, or such statements would use up the connections.
_SETTINGS: Final = """
LANGUAGE plpgsql SET search_path FROM CURRENT SET lock_timeout = '3s' SET jit = off
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off
SET enable_hashjoin = off SET enable_mergejoin = off
"""

# Only a warning tells of a cancelled wait for the standby, and a role may have turned those off.
_WARN: Final = "SET LOCAL client_min_messages = warning"

FUNCTIONS: Final = f"""
-- Gives a row for each changed toolset (a negative slot, the revision as `first`, the rules), for
-- each entry that a subject's reader lacks, and last for the time (slot 0). Slots count from 1.
CREATE OR REPLACE FUNCTION read_subjects(
    names bytea[], revisions bytea[], keys bytea[], counts int[], marks bytea[], most int
) RETURNS TABLE (slot bigint, size int, first bytea, data bytea) STABLE {_SETTINGS} AS $$
BEGIN
    RETURN QUERY
    SELECT -known.slot, 0, t.revision, t.rules
    FROM unnest(names, revisions) WITH ORDINALITY known (name, revision, slot)
    LEFT JOIN rules t USING (name)
    WHERE coalesce(t.revision, '') <> known.revision
    UNION ALL
    SELECT stale.slot, stale.total, int4send(stale.start), lacking.entry
    FROM (
        SELECT held.slot, key, coalesce(s.total, 0) total, coalesce((
            SELECT held.count FROM entries e
            WHERE held.count > 0 AND e.key = held.key AND e.number = held.count - 1
                AND substr(e.entry, 1, 8) = held.mark
        ), 0) AS start
        FROM unnest(keys, counts, marks) WITH ORDINALITY held (key, count, mark, slot)
        LEFT JOIN subjects s USING (key)
        WHERE coalesce(s.mark, '') <> held.mark
        OFFSET 0
    ) stale
    LEFT JOIN LATERAL (
        SELECT e.entry, sum(length(e.entry) + 128) OVER (ORDER BY e.number) - length(e.entry) bytes
        FROM entries e
        WHERE e.key = stale.key AND e.number >= stale.start
            AND e.number < least(stale.total, stale.start + most / 128)
        ORDER BY e.number
    ) lacking ON lacking.bytes < most;
    RETURN QUERY SELECT 0::bigint, 0, NULL::bytea,
        int8send((extract(epoch FROM clock_timestamp()) * 1000000)::bigint);
END $$;

-- Gives a `Race`, and then the slots of the changes that were left out.
CREATE OR REPLACE FUNCTION commit_changes(
    keys bytea[], names bytea[], marks bytea[], additions bytea[], totals int[], times bigint[],
    open_times bigint[], erasing int[], together int[], count_toolsets bytea[],
    revisions bytea[], retain_ms bigint, waiting bigint, claim_ms int,
    condition_names bytea[], condition_keys bytea[], condition_marks bytea[], watched boolean
) RETURNS SETOF int {_SETTINGS} AS $$
DECLARE
    race int := 0;
    left_out int[] := '{{}}';
    missed int[];
    erased bytea[];
    deadline timestamptz := now() + nullif(retain_ms, 0) * interval '1 ms';
BEGIN
    {_WARN};
    IF watched THEN
        PERFORM pg_advisory_xact_lock({COMMIT_LOCK});
    ELSE
        PERFORM pg_advisory_xact_lock_shared({COMMIT_LOCK});
    END IF;
    missed := ARRAY(
        SELECT slot FROM unnest(names, revisions) WITH ORDINALITY c (name, revision, slot)
        WHERE revision <> '' AND (name, revision) NOT IN (
            SELECT name, revision FROM rules WHERE name = ANY (names)
        )
    );
    IF condition_keys <> '{{}}' THEN
        missed := missed || ARRAY(
            SELECT slot::int FROM unnest(names) WITH ORDINALITY c (name, slot)
            WHERE name = ANY (ARRAY(
                SELECT held.name
                FROM unnest(condition_names, condition_keys, condition_marks) held (name, key, mark)
                LEFT JOIN subjects s USING (key)
                WHERE coalesce(s.mark, '') <> held.mark
            ))
        );
    END IF;
    IF count_toolsets <> '{{}}' THEN
        PERFORM FROM turns
        WHERE toolset = ANY (count_toolsets) AND waiting_since < waiting AND until > now();
        IF FOUND THEN
            race := 2;
            missed := missed || together;
        END IF;
    END IF;

    -- Every writer locks subjects in one order, conversations last, so there is no deadlock. If one
    -- turns out to be stale, all is undone and tried again without it.
    LOOP
        IF missed && together THEN
            race := greatest(race, 1);
            missed := missed || together;
        END IF;
        left_out := left_out || missed;
        BEGIN
            FOR kind IN REVERSE 1..0 LOOP
                WITH wanted AS (
                    SELECT * FROM unnest(keys, names, marks, additions, totals, times, open_times)
                    WITH ORDINALITY c (key, name, mark, entry, total, written, open_since, slot)
                    WHERE least(get_byte(key, 0), 1) = kind
                        AND slot NOT IN (SELECT unnest(left_out))
                ), put AS (
                    INSERT INTO subjects AS s
                    SELECT written, nullif(open_since, 0), CASE kind WHEN 0 THEN deadline END,
                        total, key, CASE kind WHEN 0 THEN name END,
                        coalesce(nullif(substr(entry, 1, 8), ''), mark), nullif(mark, '')
                    FROM wanted ORDER BY key
                    ON CONFLICT (key) DO UPDATE
                    SET (written, open_since, expires, total, mark) = (excluded.written,
                        excluded.open_since, excluded.expires, excluded.total, excluded.mark)
                    WHERE s.mark = excluded.expected
                        OR excluded.expected IS NULL AND get_byte(s.key, 0) > {Kind.COUNT}
                    RETURNING key, expected  -- not null if a row was expected and none was there
                )
                SELECT ARRAY(
                    SELECT slot FROM wanted
                    WHERE key NOT IN (SELECT key FROM put WHERE expected IS NULL)
                ) INTO missed;
                IF missed <> '{{}}' THEN
                    RAISE SQLSTATE 'TL001';
                END IF;
            END LOOP;
            EXIT;
        EXCEPTION WHEN SQLSTATE 'TL001' THEN
            CONTINUE;
        END;
    END LOOP;

    IF erasing <> '{{}}' THEN
        erased := ARRAY(
            SELECT key FROM unnest(keys) WITH ORDINALITY c (key, slot)
            WHERE slot IN (SELECT unnest(erasing) EXCEPT SELECT unnest(left_out)) IS TRUE
        );
        DELETE FROM entries WHERE key = ANY (erased);
        DELETE FROM subjects WHERE key = ANY (erased) AND total = 0;
    END IF;
    INSERT INTO entries SELECT total - 1, key, entry
    FROM unnest(keys, additions, totals) WITH ORDINALITY c (key, entry, total, slot)
    WHERE entry <> '' AND slot NOT IN (SELECT unnest(left_out));

    IF race = 1 AND claim_ms > 0 THEN
        INSERT INTO turns AS t
        SELECT name, waiting, clock_timestamp() + claim_ms * interval '1 ms'
        FROM unnest(count_toolsets) name ORDER BY name
        ON CONFLICT (toolset) DO UPDATE
        SET (waiting_since, until) = (excluded.waiting_since, excluded.until)
        WHERE t.waiting_since >= waiting OR t.until < now();
    ELSIF race = 0 AND claim_ms > 0 THEN
        DELETE FROM turns WHERE toolset = ANY (ARRAY(
            SELECT toolset FROM turns
            WHERE toolset = ANY (count_toolsets) AND waiting_since = waiting FOR UPDATE SKIP LOCKED
        ));
    END IF;
    RETURN QUERY SELECT unnest(race || left_out);
END $$;

CREATE OR REPLACE FUNCTION save_rules(bytea, bytea, bytea) RETURNS void {_SETTINGS} AS $$
BEGIN
    {_WARN};
    PERFORM pg_advisory_xact_lock({COMMIT_LOCK});
    INSERT INTO rules VALUES ($1, $2, $3)
    ON CONFLICT (name) DO UPDATE SET (revision, rules) = ($2, $3);
END $$;

CREATE OR REPLACE FUNCTION expire_subjects(most int) RETURNS SETOF bytea {_SETTINGS} AS $$
DECLARE
    due bytea[] := ARRAY(
        SELECT key FROM subjects WHERE expires <= now() ORDER BY expires LIMIT most
        FOR UPDATE SKIP LOCKED
    );
BEGIN
    DELETE FROM entries WHERE key = ANY (due);
    RETURN QUERY DELETE FROM subjects WHERE key = ANY (due) RETURNING key;
END $$;

-- `way` is an `Order`. Gives the subjects that follow (rank, edge); by id, those below `bound`.
CREATE OR REPLACE FUNCTION list_subjects(
    way int, name bytea, rank bigint, edge bytea, bound bytea, most int
) RETURNS TABLE (subject bytea, ranked bigint, changed bigint) STABLE {_SETTINGS}
SET enable_sort = off AS $$
BEGIN
    IF way = 0 THEN
        RETURN QUERY SELECT key, written, written FROM subjects
        WHERE toolset = name AND (written, key) < (rank, edge)
        ORDER BY written DESC, key DESC LIMIT most;
    ELSIF way = 1 THEN
        RETURN QUERY SELECT key, 0::bigint, written FROM subjects
        WHERE key >= edge AND key < bound ORDER BY key LIMIT most;
    ELSE
        RETURN QUERY SELECT key, open_since, written FROM subjects
        WHERE toolset = name AND open_since IS NOT NULL AND (open_since, key) > (rank, edge)
        ORDER BY open_since, key LIMIT most;
    END IF;
END $$;

-- A write of no consequence. Once it is committed, a synchronous standby has all that came before.
CREATE OR REPLACE FUNCTION touch() RETURNS SETOF int {_SETTINGS} AS $$
BEGIN
    {_WARN};
    RETURN QUERY UPDATE format SET version = version RETURNING version;
    IF NOT FOUND THEN  -- every table has been emptied
        RETURN QUERY INSERT INTO format VALUES ({FORMAT_VERSION})
        ON CONFLICT (version) DO UPDATE SET version = excluded.version RETURNING version;
    END IF;
END $$;
"""
