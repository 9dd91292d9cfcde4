"""The connection to a Valkey or Redis primary, and what is asked of its settings and replicas."""

import re
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any, Final

import redis
from redis.exceptions import NoScriptError

from toollatch.store.redis.address import Address, Primary, describe
from toollatch.store.redis.keys import PROBE, REPLICATION
from toollatch.store.redis.scripts import Script
from toollatch.store.shared.server import ACCEPT_LOSS, CRASH, Requirement, StoreServer, UnfitServer

# A volatile-* policy evicts only keys that have an expiry, and no key that holds history has one.
_POLICIES: Final = (
    "noeviction",
    *(f"volatile-{choice}" for choice in ("lru", "lfu", "lrm", "random", "ttl")),
)
_REQUIREMENTS: Final = (
    Requirement("maxmemory-policy", _POLICIES, "may evict keys", waived_by_accept_loss=False),
    Requirement("appendonly", ["yes"], "has no append-only file"),
    Requirement("appendfsync", ["always"], CRASH),
    Requirement("no-appendfsync-on-rewrite", ["no"], CRASH),
)
_ALONE: Final = "alone"  # in place of a replication id: it was promoted, and has had no replica


class RedisServer(StoreServer[Any]):
    driver_errors = (redis.RedisError, OSError)

    def __init__(self, url: str, accept_loss: bool, trust_settings: bool) -> None:
        self._address = Address(url)
        super().__init__(self._address.password, accept_loss, trust_settings)
        self.name = self._address.name
        self.connections_made = 0
        self._primary = Primary(self._address.named)
        self._shows_role = True
        self._waits_for_replica = False

    def call(self, *command: Any) -> Any:
        return self._use(lambda connection: _call(connection, *command))

    def run(self, script: Script, keys: Sequence[str], arguments: Sequence[Any]) -> Any:
        """Runs a script. Where a replica is needed, gives the result only once one has its writes.

        The script's last argument says whether that is so.
        """

        def run(connection: Any) -> Any:
            tail = (len(keys), *keys, *arguments, int(self._waits_for_replica))
            commands = [("EVALSHA", script.sha, *tail)]
            watching = self._shows_role and not (self._waits_for_replica or self.accept_loss)
            connection.send_packed_command(
                connection.pack_commands([("ROLE",)] * watching + commands)
            )
            if watching:  # a replica counts from the moment that it is in step
                role = _reply_if_allowed(connection)
                self._shows_role = role is not None
                self._waits_for_replica = bool(role and role[0] == b"master" and role[2])
            try:
                result = connection.read_response()
            except NoScriptError:
                result = _call(connection, "EVAL", script.source, *tail)
            if self._waits_for_replica:
                if watching:
                    _call(connection, "SET", PROBE, "")  # the script did not know to
                self._wait_for_replica(connection)
            return result

        return self._use(run)

    def _wait_for_replica(self, connection: Any) -> None:
        if not _ask(connection, "WAIT", 1, max(1, int(self._address.timeout * 1000 * 0.75))):
            raise UnfitServer(
                "has no replica that confirms its writes, so a failover could lose them: bring "
                f"one back, or {ACCEPT_LOSS}. If it is meant to have none, run CONFIG RESETSTAT "
                f"and then DEL {REPLICATION} on it, after SENTINEL RESET on any "
                "sentinels"
            )

    def _connect(self) -> Any:
        self._primary = self._address.primary()
        self.connections_made += 1
        return self._address.pool(self._primary.node).make_connection()

    def _describe(self, error: Exception) -> str:
        return describe(error)

    def _vet(self, connection: Any) -> None:
        connection.connect()  # so that a refused login is not taken for a forbidden command
        lines = (_ask(connection, "INFO", "all") or b"").decode(errors="replace").splitlines()
        info = dict(line.split(":", 1) for line in lines if ":" in line)
        if "sentinel_masters" in info:
            raise UnfitServer("is a sentinel: name it in a redis+sentinel:// URL")
        if info.get("cluster_enabled") == "1":
            raise UnfitServer("is in cluster mode, which is not supported: use a single primary")
        if info.get("role") == "slave":
            raise UnfitServer("is a replica: name the primary")
        settings = {
            "maxmemory-policy": info.get("maxmemory_policy"),
            "appendonly": {"0": "no", "1": "yes"}.get(info.get("aof_enabled", "")),
        }
        for setting, *_ in _REQUIREMENTS:
            if not settings.get(setting) and (found := _ask(connection, "CONFIG", "GET", setting)):
                settings[setting] = found[1].decode()
        self._require(_REQUIREMENTS, settings)
        if not self.accept_loss:
            self._waits_for_replica = self._needs_replica(connection, info)

    def _needs_replica(self, connection: Any, info: Mapping[str, str]) -> bool:
        """Whether answers must wait for a replica. `info` is empty where the server forbids INFO.

        One that is out of sight may yet be promoted. So once a primary has had one it needs one,
        and that is noted in the store itself, for the sidecars that start during its outage.
        """
        # One that is still syncing counts. A backup is listed like one, but with no port.
        listed = any(re.match(r"ip=[^,]*,port=[1-9]", value) for value in info.values())
        has_replica = listed if info else bool(_ask(connection, "WAIT", 0, 1))
        fields = map(bytes.decode, _call(connection, "HGETALL", REPLICATION))
        noted = dict(zip(fields, fields, strict=True))

        def note(**values: object) -> None:
            if any(noted.get(name) != str(value) for name, value in values.items()):
                _call(connection, "HSET", REPLICATION, *chain.from_iterable(values.items()))

        if self._primary.epoch > int(noted.get("epoch", -1)):
            # If the note still names this server, it never synced with the primary in between.
            if noted.get("primary") == (name := "{}:{}".format(*self._primary.node)):
                raise UnfitServer(
                    "has failed back to an earlier primary, which may lack what was answered in "
                    f"between: promote the other server, or accept that with DEL {REPLICATION}"
                )
            note(epoch=self._primary.epoch, primary=name)

        # Each replica sends PSYNC as it connects, and a backup does not.
        found = re.match(r"calls=(\d+)", info.get("cmdstat_psync", ""))
        syncs, history = found[1] if found else "0", noted.get("history")
        promoted = history is not None and history == info.get("master_replid2")
        if promoted and not has_replica:
            note(history=_ALONE, syncs=syncs)
        elif history == _ALONE:
            has_replica |= syncs not in ("0", noted["syncs"])
        else:
            has_replica |= history is not None or syncs != "0" or self._primary.replicas > 0
        # After a promotion, the sentinels list the deposed primary as a replica.
        needed = has_replica or self._primary.replicas > 1
        if needed:
            note(history=info.get("master_replid", "hidden"))
        return needed


def _call(connection: Any, *command: Any) -> Any:
    connection.send_command(*command)
    return connection.read_response()


def _ask(connection: Any, *command: Any) -> Any:
    connection.send_command(*command)
    return _reply_if_allowed(connection)


def _reply_if_allowed(connection: Any) -> Any:
    """None if the server forbids the command, as managed ones often do."""
    try:
        return connection.read_response()
    except redis.ResponseError as error:
        if str(error).startswith("BUSY"):
            raise
        return None
