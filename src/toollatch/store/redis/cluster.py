"""Finds the shard of a cluster that has a namespace's keys.

redis-py's `RedisCluster` is not used. It sends a command again after a lost reply, which could
count a run twice, and `WAIT` must follow a write on that write's own connection.
"""

import socket
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from redis.crc import key_slot
from redis.exceptions import MovedError, RedisError, TryAgainError

from toollatch.store.redis.address import Address, Node, Primary, first_answer
from toollatch.store.redis.keys import DEFAULT_NAMESPACE, Keys
from toollatch.store.shared.server import UnfitServer


class Cluster:
    def __init__(self, address: Address, keys: Keys) -> None:
        self._address, self._keys = address, keys
        self._shards: list[list[Node]] = []  # each has its primary first
        self._may_hide_keys = address.namespace == DEFAULT_NAMESPACE
        self._may_be_split = True  # a failover, or meeting a move, leads to a new connection

    def primary(self) -> Primary:
        self._may_be_split = True
        nodes = [self._address.named, *(node for shard in self._shards for node in shard)]
        return first_answer(list(dict.fromkeys(nodes)), self._ask)

    def survey(self, ask: Callable[..., Any], primary: Primary) -> Primary:
        """Notes whom to ask should this primary fail, and gives it with its replicas and epoch."""
        slots = ask("CLUSTER", "SLOTS") or ()
        self._shards = [list(map(_node, shard[2:])) for shard in slots]
        # Id, address, flags, its primary's id, two times, epoch, link, and then its slots.
        nodes = [line.split() for line in (ask("CLUSTER", "NODES") or b"").splitlines()]
        if not (own := next((node for node in nodes if b"myself" in node[2]), None)):
            return primary
        if self._may_be_split:
            owners = {_node(shard[2]) for shard in slots if own[0] not in shard[2]}
            empty = [node[1] for node in nodes if node[2] == b"master" and not node[8:]]
            self._check_whole(owners | set(map(_parsed_node, empty)))
        # A replica that was away during a failover is still listed under the deposed primary.
        deposed = {node[0] for node in nodes if b"fail" in node[2] and not node[8:]}
        replicas = sum(node[3] == own[0] or node[3] in deposed for node in nodes)
        return Primary(primary.node, replicas, int(own[6]), own[0].decode())

    def check(self, call: Callable[..., Any]) -> None:
        """A node that lacks any of the slot refuses this. A new store must not hide an old one."""
        if call("EXISTS", self._keys.format, self._keys.absent) or not self._may_hide_keys:
            return
        for node in {shard[0] for shard in self._shards} or [self._address.named]:
            with self._address.client(self._reachable(*node)) as server:
                if any(server.scan_iter(Keys().root + "[12f]*", 10_000)):
                    raise UnfitServer(
                        "holds history under the keys of a single server: rename them, as "
                        "docs/reference/valkey.md shows"
                    )
        self._may_hide_keys = False

    def _check_whole(self, other_primaries: set[Node]) -> None:
        """A replica promoted during a move serves the slot without the keys that have left it."""
        slot, strays = key_slot(self._keys.format.encode()), 0
        for node in other_primaries:
            with suppress(RedisError), self._address.client(self._reachable(*node)) as server:
                strays += server.execute_command("CLUSTER", "COUNTKEYSINSLOT", slot)
        if strays:
            raise TryAgainError("another shard has some of the slot's keys")
        self._may_be_split = False

    def _ask(self, node: Node) -> Primary:
        node = self._reachable(*node)
        with self._address.client(node) as server:
            try:
                server.exists(self._keys.format)
            except MovedError as moved:
                node = self._reachable(*moved.node_addr)
        return Primary(node)

    def _reachable(self, host: str, port: int) -> Node:
        """A managed cluster may give the address of the URL's host, and certify only its name."""
        name = self._address.named[0]
        with suppress(OSError):
            host = name if socket.gethostbyname_ex(name)[2] == [host] else host
        return host or name, port


def _node(listed: list[Any]) -> Node:
    return (listed[0] or b"").decode(), listed[1]


def _parsed_node(listed: bytes) -> Node:
    """From HOST:PORT@BUS_PORT."""
    host, _, port = listed.decode().partition("@")[0].rpartition(":")
    return host, int(port)
