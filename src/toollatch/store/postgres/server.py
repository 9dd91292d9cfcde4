"""The connection to a PostgreSQL primary, and what is asked of its settings."""

import math
import re
from typing import Any, Final
from urllib.parse import unquote

import psycopg
from psycopg import pq
from psycopg.conninfo import conninfo_to_dict

from toollatch.errors import InvalidArgument, LatchError, Unavailable
from toollatch.store.base import FORMAT_VERSION
from toollatch.store.postgres import migrations
from toollatch.store.postgres.connection import Connection, Row, integer
from toollatch.store.shared.server import ACCEPT_LOSS, CRASH, Requirement, StoreServer, UnfitServer

_TIMEOUT: Final = 5.0  # seconds; longer than the functions wait for a lock
_URL_FORM: Final = (
    "the store's URL must look like postgresql://[user[:password]@]host[:port][,host[:port]]"
    "/database[?option=value], with libpq's options, socket_timeout, or a schema in lower case, "
    "and with any of @ / ? # % in the password percent-encoded"
)
_WAITING: Final = ("on", "remote_apply", "remote_write")
_ALONE: Final = (
    Requirement("fsync", ["on"], CRASH),
    Requirement("synchronous_commit", [*_WAITING, "local"], CRASH),
)
_WITH_STANDBYS: Final = (
    *_ALONE,
    Requirement("synchronous_commit", _WAITING, "does not wait for its synchronous standbys"),
)
_NAMES: Final = ("fsync", "synchronous_commit", "synchronous_standby_names", "full_page_writes")
_SETTINGS: Final = f"""
SELECT pg_is_in_recovery()::text, pg_postmaster_start_time()::text,
    {", ".join(f"current_setting('{name}')" for name in _NAMES)},
    current_setting('default_transaction_isolation')
"""
# False only for a promoted server that no standby streams from. A subscriber names a database.
_MAY_FAIL_OVER: Final = """
SELECT pg_walfile_name(pg_current_wal_lsn()) LIKE '00000001%' OR EXISTS (
    SELECT FROM pg_stat_replication r JOIN pg_stat_activity USING (pid)
    WHERE datid IS NULL AND r.application_name NOT IN ('pg_basebackup', 'pg_receivewal')
)
"""


class PostgresServer(StoreServer[Connection]):
    driver_errors = (psycopg.Error, OSError)

    def __init__(self, url: str, accept_loss: bool, trust_settings: bool) -> None:
        try:
            self._options, self.schema, self._timeout = _parse(url)
        except (ValueError, psycopg.Error):
            raise InvalidArgument(_URL_FORM) from None  # the cause may quote the password
        super().__init__(self._options.get("password"), accept_loss, trust_settings)
        host, port = self._options.get("host", "localhost"), self._options.get("port", 5432)
        self.name = f"the store at {host}:{port}"
        self._follows_failover = "," in str(host) and not (accept_loss or trust_settings)
        self._may_create = True
        self._started: str | None = None

    def query(self, statement: str, *parameters: bytes | str | int) -> list[Row]:
        """`SCHEMA` in the statement stands for ours."""
        statement = statement.replace("SCHEMA", f'"{self.schema}"')
        return self._use(lambda connection: connection.query(statement, *parameters))

    def call(self, function: str, *parameters: bytes | str | int) -> list[Row]:
        places = ",".join([f"${number + 1}" for number in range(len(parameters))])
        return self.query(f"SELECT * FROM SCHEMA.{function}({places})", *parameters)

    def check(self, unfit: type[LatchError] = Unavailable) -> None:
        self._started = None
        super().check(unfit)

    def _connect(self) -> Connection:
        self._started = None
        return Connection(self._options, self._timeout)

    def _describe(self, error: Exception) -> str:
        """Without the server's details, which may quote a row."""
        if isinstance(error, psycopg.errors.LockNotAvailable):
            return (
                "another session holds a lock: it may be waiting for a synchronous standby, or be "
                "a backup, which must end before the tables can be upgraded"
            )
        primary = error.diag.message_primary if isinstance(error, psycopg.Error) else None
        return " ".join((primary or str(error)).split())

    def _vet(self, connection: Connection) -> None:
        [row] = connection.query(_SETTINGS)
        standby, started, *values, isolation = (value.decode() for value in row)
        if standby == "true":
            raise UnfitServer("is a standby: name the primary, or every host that may become it")
        settings = dict(zip(_NAMES, values, strict=True))
        self._require(_WITH_STANDBYS if settings["synchronous_standby_names"] else _ALONE, settings)
        if settings["full_page_writes"] == "off" and not self.accept_loss:
            self._require_trust("has full_page_writes off, so its disk must never tear a page")
        unconfirmed = self._follows_failover and not settings["synchronous_standby_names"]
        if unconfirmed and integer(connection.query(_MAY_FAIL_OVER)[0][0]):
            self._require_trust(
                "waits for no standby, so a failover to another of its hosts could lose answered "
                f"writes. Set synchronous_standby_names, or {ACCEPT_LOSS}. Or else its storage "
                "must replicate each write"
            )
        if not connection.is_migrated:
            self._migrate(connection)
        connection.must_set_isolation = isolation != "read committed"
        if started != self._started:
            # After a restart or a broken commit, a write can be visible that no standby has yet.
            [[version]] = connection.query(f'SELECT "{self.schema}".touch()')
            if integer(version) != FORMAT_VERSION:
                raise UnfitServer(f"holds format {integer(version)}: upgrade toollatch")
            self._started = started

    def _migrate(self, connection: Connection) -> None:
        applied = migrations.applied(connection, self.schema)
        # Tables that vanish later are lost history, not a fresh start.
        if applied < len(migrations.MIGRATIONS) and (applied or self._may_create):
            try:
                migrations.migrate(connection, self.schema)
            except psycopg.errors.InsufficientPrivilege as error:
                way_out = (
                    "start once with the role that owns them"
                    if applied
                    else f"grant it CREATE on the database, or make it the owner of a schema "
                    f"{self.schema}"
                )
                raise UnfitServer(
                    f"does not let this role make or change its tables ({self._describe(error)}): "
                    f"{way_out}"
                ) from None
        self._may_create = False
        connection.is_migrated = True


def _parse(url: str) -> tuple[dict[str, Any], str, float]:
    """Gives libpq's options, the schema and the timeout."""
    base, _, query = url.partition("?")
    # libpq would take part of such a password for the host or the database, and errors name those.
    authority, _, database = base.partition("://")[2].partition("/")
    if authority.count("@") > 1 or "@" in database or ("@" in query and "@" not in authority):
        raise ValueError
    ours, theirs = {"schema": "toollatch", "socket_timeout": str(_TIMEOUT)}, []
    for option in filter(None, query.split("&")):
        name, _, value = option.partition("=")
        if name in ours:
            ours[name] = unquote(value)
        else:
            theirs.append(option)
    timeout = float(ours["socket_timeout"])
    if not re.fullmatch(r"[a-z_][a-z0-9_]{0,62}", ours["schema"]) or not 0 < timeout < 1e6:
        raise ValueError
    given = conninfo_to_dict(f"{base}?{'&'.join(theirs)}")
    defaults = {"connect_timeout": math.ceil(timeout), "fallback_application_name": "toollatch"}
    if "," in str(given.get("host")):
        defaults["target_session_attrs"] = "read-write"
        if pq.version() >= 160000:  # or a deposed primary that still listens is always tried first
            defaults["load_balance_hosts"] = "random"
    return defaults | given, ours["schema"], timeout
