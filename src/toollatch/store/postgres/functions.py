"""The functions that make a read and a commit one statement each.

Nothing rests on the state of a session, so a pooler may give each statement to another one. The
functions keep their own plans. A change here takes effect with the next of the `migrations`.
"""

from typing import Final

from toollatch.store.base import FORMAT_VERSION
from toollatch.store.shared.turns import LONGEST_WAIT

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
_NOW: Final = "(extract(epoch FROM clock_timestamp()) * 1000000)::bigint"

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
    RETURN QUERY SELECT 0::bigint, 0, NULL::bytea, int8send({_NOW});
END $$;

-- Each subject has a slot in the first eight arrays, and the next three hold slots. A negative
-- total only compares the mark. Gives the time, a `Race`, and the slots that were left out.
CREATE OR REPLACE FUNCTION commit_changes(
    keys bytea[], names bytea[], revisions bytea[], marks bytea[], additions bytea[], totals int[],
    times bigint[], open_times bigint[], erasing int[], together int[], conditions int[],
    count_toolsets bytea[], retain_ms bigint, waiting bigint, claim_ms int, watched boolean
) RETURNS text {_SETTINGS} AS $$
DECLARE
    race int := 0;
    left_out int[] := '{{}}';
    missed int[];
    erased bytea[];
    locked text;  -- an assignment takes less time than PERFORM
    writes boolean := 0 <= ANY (totals);
    deadline timestamptz := now() + nullif(retain_ms, 0) * interval '1 ms';
BEGIN
    IF writes THEN
        {_WARN};
        locked := CASE WHEN watched THEN pg_advisory_xact_lock({COMMIT_LOCK})
            ELSE pg_advisory_xact_lock_shared({COMMIT_LOCK}) END;
    END IF;
    missed := ARRAY(
        SELECT i FROM generate_series(1, cardinality(keys)) i
        WHERE revisions[i] <> '' AND (names[i], revisions[i]) NOT IN (
            SELECT name, revision FROM rules WHERE name = ANY (names)
        ) OR totals[i] < 0
            AND marks[i] <> coalesce((SELECT mark FROM subjects WHERE key = keys[i]), '')
    );
    IF missed && conditions THEN
        missed := missed || ARRAY(
            SELECT i FROM generate_subscripts(keys, 1) i
            WHERE names[i] IN (SELECT names[j] FROM unnest(conditions) j WHERE j = ANY (missed))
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
        EXIT WHEN NOT writes;
        BEGIN
            WITH wanted AS (
                SELECT i FROM generate_series(1, cardinality(keys)) i
                WHERE totals[i] >= 0 AND i NOT IN (SELECT unnest(left_out))
            ), put AS (
                INSERT INTO subjects AS s
                SELECT times[i], nullif(open_times[i], 0),
                    CASE get_byte(keys[i], 0) WHEN 0 THEN deadline END, totals[i], keys[i],
                    CASE get_byte(keys[i], 0) WHEN 0 THEN names[i] END,
                    coalesce(nullif(substr(additions[i], 1, 8), ''), marks[i]), nullif(marks[i], '')
                FROM wanted ORDER BY keys[i] DESC
                ON CONFLICT (key) DO UPDATE
                SET (written, open_since, expires, total, mark) = (excluded.written,
                    excluded.open_since, excluded.expires, excluded.total, excluded.mark)
                WHERE s.mark = excluded.expected
                RETURNING key, expected  -- not null if a row was expected and none was there
            )
            SELECT ARRAY(
                SELECT i FROM wanted
                WHERE keys[i] NOT IN (SELECT key FROM put WHERE expected IS NULL)
            ) INTO missed;
            EXIT WHEN missed = '{{}}';
            RAISE SQLSTATE 'TL001';
        EXCEPTION WHEN SQLSTATE 'TL001' THEN
            CONTINUE;
        END;
    END LOOP;

    IF erasing <> '{{}}' THEN
        erased := ARRAY(
            SELECT keys[i] FROM unnest(erasing) i WHERE i NOT IN (SELECT unnest(left_out))
        );
        DELETE FROM entries WHERE key = ANY (erased);
        DELETE FROM subjects WHERE key = ANY (erased) AND total = 0;
    END IF;
    IF writes THEN
        INSERT INTO entries SELECT totals[i] - 1, keys[i], additions[i]
        FROM generate_series(1, cardinality(keys)) i
        WHERE totals[i] > 0 AND i NOT IN (SELECT unnest(left_out));
    END IF;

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
    RETURN concat_ws(' ', {_NOW}, race, array_to_string(left_out, ' '));
END $$;

CREATE OR REPLACE FUNCTION queue_for(name bytea) RETURNS void {_SETTINGS}
SET lock_timeout = '{LONGEST_WAIT}s' AS $$
BEGIN
    SET LOCAL idle_in_transaction_session_timeout = '3s';
    PERFORM pg_advisory_xact_lock({LOCKS + 1}, hashtext(current_schema() || name::text));
EXCEPTION WHEN lock_not_available THEN
    RETURN;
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
    RETURN QUERY SELECT version FROM format FOR KEY SHARE;  -- which holds up no other sidecar's
    IF NOT FOUND THEN  -- every table has been emptied
        RETURN QUERY INSERT INTO format VALUES ({FORMAT_VERSION})
        ON CONFLICT (version) DO UPDATE SET version = excluded.version RETURNING version;
    END IF;
END $$;
"""
