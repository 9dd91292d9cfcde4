"""The schema in PostgreSQL, poolers, damage, and the servers that are refused."""

import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg
import pytest

from tests.contract.stores.driver import append, change, listed, read
from tests.contract.stores.dumps import load_postgres
from tests.support.postgres_server import PgBouncer, PostgresServer
from tests.support.sidecar import eventually
from toollatch import Latch
from toollatch.errors import DataLoss, FailedPrecondition, InvalidArgument, Unavailable
from toollatch.store import open_store
from toollatch.store.base import Cursor, Order
from toollatch.store.postgres import migrations


@pytest.fixture
def store(postgres_url):
    with closing(open_store(postgres_url)) as store:
        yield store


@pytest.fixture
def schema(postgres_url):
    return postgres_url.rpartition("=")[2]


@pytest.fixture(scope="module")
def own_server():
    with PostgresServer() as server:
        yield server


def pay_at_once(url):
    """Gives how often each of some run-once payments was allowed."""

    def pay(_):
        with Latch([{"name": "pay", "rerun": "disabled"}], state=url) as latch:
            return [bool(latch.conversation(str(number)).admit("pay")) for number in range(30)]

    with ThreadPoolExecutor(4) as pool:
        return set(map(sum, zip(*pool.map(pay, range(4)), strict=True)))


def test_it_works_through_pgbouncer_in_transaction_mode(postgres_server, schema):
    with PgBouncer(postgres_server) as pooler:
        assert pay_at_once(f"{pooler.url}?schema={schema}") == {1}


def test_a_stricter_default_isolation_changes_nothing(postgres_url):
    assert pay_at_once(
        f"{postgres_url}&options=-cdefault_transaction_isolation%3Dserializable"
    ) == {1}


def test_all_that_it_makes_is_in_its_own_schema(postgres_server):
    open_store(postgres_server.url).close()
    made = postgres_server.sql(
        "SELECT relnamespace::regnamespace::text FROM pg_class WHERE relowner = 'agent'::regrole "
        "UNION "
        "SELECT pronamespace::regnamespace::text FROM pg_proc WHERE proowner = 'agent'::regrole"
    )
    assert {name for (name,) in made if not name.startswith(("test_", "pg_toast"))} == {"toollatch"}


def test_a_role_that_cannot_make_a_schema_can_be_given_one(postgres_server, postgres_url, schema):
    postgres_server.sql(f"CREATE ROLE {schema} LOGIN")
    url = postgres_url.replace("//agent", f"//{schema}")
    with pytest.raises(FailedPrecondition, match=f"owner of a schema {schema}"):
        open_store(url)
    postgres_server.sql(f"CREATE SCHEMA {schema} AUTHORIZATION {schema}")
    with closing(open_store(url)) as store:
        assert append(store, "c", b"a") == read(store, "c").position


def test_tables_that_vanish_are_not_made_again(store, postgres_server, schema):
    append(store, "c", b"a")
    postgres_server.sql(f"DROP SCHEMA {schema} CASCADE")
    for _ in range(2):
        with pytest.raises(Unavailable, match="does not exist"):
            read(store, "c")


def test_a_newer_format_is_refused(store, postgres_server, postgres_url, schema):
    postgres_server.sql(f"UPDATE {schema}.format SET version = 4")
    with pytest.raises(FailedPrecondition, match="format 4"):
        open_store(postgres_url)


def test_several_may_migrate_at_once_and_release_0_2_is_left_no_function(
    postgres_server, postgres_url, schema
):
    load_postgres(postgres_url)
    functions = f"SELECT proname FROM pg_proc WHERE pronamespace = '{schema}'::regnamespace"
    before = set(postgres_server.sql(functions))
    assert pay_at_once(postgres_url) == {1}
    assert before & set(postgres_server.sql(functions)) == {("touch",)}  # which gives the format
    assert postgres_server.sql(f"SELECT {schema}.touch()") == [(3,)]


def test_a_later_migration_replaces_functions_and_lets_this_release_go_on(
    store, postgres_server, postgres_url, schema, monkeypatch
):
    postgres_server.sql(f"ALTER FUNCTION {schema}.touch RESET ALL")  # which breaks it
    with monkeypatch.context() as later:
        later.setattr(migrations, "MIGRATIONS", (*migrations.MIGRATIONS, ""))
        open_store(postgres_url).close()
    store.check()
    open_store(postgres_url).close()
    assert postgres_server.sql(f"SELECT {schema}.migration()") == [
        (len(migrations.MIGRATIONS) + 1,)
    ]


def test_every_table_can_be_published(own_server):
    url = load_postgres(own_server.new_url())
    own_server.sql("CREATE PUBLICATION everything FOR ALL TABLES")
    assert pay_at_once(url) == pay_at_once(own_server.new_url()) == {1}
    assert not own_server.sql(
        "SELECT tablename FROM pg_publication_tables WHERE NOT EXISTS (SELECT FROM pg_index "
        "WHERE indisprimary AND indrelid = (schemaname || '.' || tablename)::regclass)"
    )


def test_a_key_that_was_added_by_hand_does_not_stop_the_migration(
    postgres_server, postgres_url, schema
):
    load_postgres(postgres_url)
    postgres_server.sql(f"ALTER TABLE {schema}.format ADD PRIMARY KEY (version)")
    assert pay_at_once(postgres_url) == {1}


def test_no_commit_lands_after_a_change_to_its_condition(
    store, postgres_url, postgres_server, schema
):
    """The commit has checked its condition, and is held up by a row that another session has."""
    held, condition = append(store, "c", b"a"), Cursor("shop", "watched", None)
    waiting = "SELECT pid FROM pg_stat_activity WHERE wait_event_type = 'Lock'"
    with (
        closing(open_store(postgres_url)) as other,
        psycopg.connect(postgres_server.url) as holder,
        ThreadPoolExecutor() as pool,
    ):
        holder.execute(f"SELECT FROM {schema}.subjects FOR UPDATE")
        commit = pool.submit(store.commit, [change("c", b"b", held)], True, [condition])
        eventually(lambda: postgres_server.sql(waiting))
        watched = pool.submit(other.commit, [change("watched", b"x", watched=True)], True)
        eventually(lambda: len(postgres_server.sql(waiting)) == 2 or watched.done())
        assert not watched.done()
        holder.rollback()
        assert commit.result() and watched.result()


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE {}.entries SET entry = entry || 'x' WHERE number = 1",
        "DELETE FROM {}.entries WHERE number = 1",
        "DELETE FROM {}.entries WHERE number = 2",
    ],
)
def test_damage_fails_one_conversation(store, postgres_server, schema, damage):
    append(store, "c", b"a", b"b", b"c")
    append(store, "other", b"y")
    postgres_server.sql(damage.format(schema))
    error = read(store, "c")
    assert isinstance(error, DataLoss)
    assert read(store, "other").facts == b"y"
    for table in ("subjects", "entries"):  # as the error says
        where = str(error).partition(" have ")[2].partition(",")[0]
        postgres_server.sql(f"DELETE FROM {schema}.{table} {where}")
    assert [head.id for head in listed(store, Order.ID)] == ["other"]


def test_a_connection_that_was_closed_while_idle_costs_no_error(store, postgres_server):
    append(store, "c", b"a")
    ours = "FROM pg_stat_activity WHERE application_name = 'toollatch'"
    assert postgres_server.sql(f"SELECT pg_terminate_backend(pid) {ours}")
    eventually(lambda: not postgres_server.sql(f"SELECT pid {ours}"))
    assert read(store, "c").facts == b"a"


@pytest.mark.parametrize("setting", ["fsync", "synchronous_commit"])
def test_a_server_that_a_crash_could_set_back_needs_the_loss_accepted(own_server, setting):
    with closing(open_store(own_server.url)) as running:
        own_server.set(setting, "off")
        with pytest.raises(Unavailable, match=f"{setting} is off"):
            eventually(running.check)
        with pytest.raises(FailedPrecondition, match=f"{setting} is off.*--accept-loss"):
            open_store(own_server.url, trust_server_settings=True)
        open_store(own_server.url, accept_loss=True).close()
        own_server.set(setting, "on")
        running.check()


def test_a_disk_that_tears_no_page_must_be_vouched_for(own_server):
    own_server.set("full_page_writes", "off")
    with pytest.raises(FailedPrecondition, match=r"full_page_writes.*--trust-server-settings"):
        open_store(own_server.url)
    open_store(own_server.url, trust_server_settings=True).close()
    own_server.set("full_page_writes", "on")


def test_a_commit_that_no_standby_confirmed_is_neither_answered_nor_read():
    options = "socket_timeout=2&options=-cclient_min_messages%3Derror"  # a role may hide warnings
    with (
        PostgresServer() as server,
        closing(open_store(f"{server.url}?{options}")) as store,
        ThreadPoolExecutor() as pool,
    ):
        server.set("synchronous_standby_names", "absent")
        waiting = "FROM pg_stat_activity WHERE wait_event = 'SyncRep'"
        for attempt in range(100):  # the setting takes a moment to reach every process
            commit = pool.submit(store.commit, [change(str(attempt), b"a")], True)
            while not commit.done():
                server.sql(f"SELECT pg_cancel_backend(pid) {waiting}")
            if commit.exception():
                break
        with pytest.raises(Unavailable, match="wait for synchronous replication"):
            commit.result()
        with pytest.raises(Unavailable, match="synchronous standby"):
            read(store, str(attempt))
        with pytest.raises(FailedPrecondition, match="does not wait for its synchronous standbys"):
            open_store(f"{server.url}?options=-csynchronous_commit%3Dlocal")


@pytest.mark.parametrize(
    ("url", "error"),
    [
        ("postgresql://nobody:PLANTED@{}/agent", Unavailable),
        ("postgres://nobody@{}/agent?password=PLANTED", Unavailable),
        ("postgresql://agent:PLANTED/x@{}/agent", InvalidArgument),
        ("postgresql://agent:x@PLANTED@{}/agent", InvalidArgument),
        ("postgresql://agent:PLANTED?x@{}/agent", InvalidArgument),
        ("postgresql://agent:PLANTED%zz@{}/agent", InvalidArgument),
        ("postgresql://agent@{}/agent?PLANTED=1", InvalidArgument),
        ("postgresql://agent@{}/agent?schema=PLANTED'", InvalidArgument),
        ("postgresql://agent@{}/agent?socket_timeout=PLANTED", InvalidArgument),
    ],
)
def test_no_error_holds_the_password(postgres_server, url, error):
    url = url.format(f"127.0.0.1:{postgres_server.port}")
    with pytest.raises(error) as raised:
        open_store(url)
    assert "planted" not in "".join(traceback.format_exception(raised.value)).lower()
