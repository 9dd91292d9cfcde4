"""A real Valkey or Redis cluster on free ports."""

import re
from contextlib import ExitStack, contextmanager

from redis.crc import REDIS_CLUSTER_HASH_SLOTS as SLOTS
from redis.crc import key_slot

from tests.support.redis_server import RedisServer
from tests.support.server_process import free_port
from tests.support.sidecar import eventually


def slot_of(namespace):
    return key_slot(namespace.encode())


class Node(RedisServer):
    bus_port = None

    def cluster(self, *words):
        with self.client() as client:
            return client.execute_command("CLUSTER", *words)

    @property
    def id(self):
        return self.cluster("MYID").decode()

    @property
    def epoch(self):
        return int(re.search(rb"cluster_my_epoch:(\d+)", self.cluster("INFO"))[1])

    def is_primary(self):
        return self.client().role()[0] == b"master"

    def is_up(self):
        return b"cluster_state:ok" in self.cluster("INFO")

    def _command(self):
        if self.process is None or not (self.folder / "appendonlydir").exists():
            self.bus_port = free_port()
        return [
            *super()._command(),
            *("--cluster-enabled", "yes", "--cluster-port", str(self.bus_port)),
            *("--cluster-node-timeout", "500", "--cluster-replica-no-failover", "yes"),
            *("--cluster-allow-replica-migration", "no", "--repl-diskless-sync-delay", "0"),
            *(("--tls-cluster", "yes") if self.tls else ()),
        ]


class Cluster:
    """Three shards. No replica takes over by itself until `allow_failover`."""

    def __init__(self, nodes):
        self.nodes, self.primaries = nodes, nodes[:3]
        self.replica_of = dict(zip(self.primaries, nodes[3:], strict=False))
        for epoch, node in enumerate(nodes, 1):
            node.cluster("SET-CONFIG-EPOCH", epoch)
        for number, node in enumerate(self.primaries):
            node.cluster("ADDSLOTSRANGE", SLOTS * number // 3, SLOTS * (number + 1) // 3 - 1)
        for number, node in enumerate(nodes):
            for other in nodes[:number]:
                node.cluster("MEET", "127.0.0.1", other.port, other.bus_port)
        for primary, replica in self.replica_of.items():
            eventually(lambda p=primary, r=replica: p.id.encode() in r.cluster("NODES"))
            replica.cluster("REPLICATE", primary.id)
        eventually(self._is_settled)
        self._set("cluster-node-timeout", 60_000)  # a busy machine must not look like a failure
        eventually(self._is_settled)

    def owner(self, namespace="default"):
        """By what the primaries that it began with say of themselves."""
        slot = slot_of(namespace)
        [owner] = (
            node
            for node in self.primaries
            for first, last, primary, *_ in node.cluster("SLOTS")
            if first <= slot <= last and primary[1] == node.port
        )
        return owner

    def other_than(self, primary):
        return self.primaries[self.primaries.index(primary) - 1]

    def allow_failover(self, primary):
        self.replica_of[primary].client().config_set("cluster-replica-no-failover", "no")
        self._set("cluster-node-timeout", 1000)

    @contextmanager
    def moving(self, namespace):
        """Moves its slot as `--cluster reshard` does. Gives a way to move some keys first."""
        slot, source = slot_of(namespace), self.owner(namespace)
        target = self.other_than(source)

        def move(*keys):
            source.client().migrate("127.0.0.1", target.port, keys, 0, 60_000)

        target.cluster("SETSLOT", slot, "IMPORTING", source.id)
        source.cluster("SETSLOT", slot, "MIGRATING", target.id)
        try:
            yield move
        finally:
            while keys := source.cluster("GETKEYSINSLOT", slot, 10):
                move(*keys)
            for node in (target, source, self.other_than(target)):
                node.cluster("SETSLOT", slot, "NODE", target.id)

    def _is_settled(self):
        listings = [node.cluster("NODES") for node in self.nodes]
        return (
            all(text.count(b"slave") == len(self.replica_of) for text in listings)
            and all(text.count(b" connected") == len(self.nodes) for text in listings)
            and not any(b",fail" in text for text in listings)
            and all(map(Node.is_up, self.nodes))
            and all(primary.is_replicated() for primary in self.replica_of)
        )

    def _set(self, setting, value):
        for node in self.nodes:
            node.client().config_set(setting, value)


@contextmanager
def running_cluster(*settings, replicas=True, **options):
    with ExitStack() as running:
        count = 6 if replicas else 3
        yield Cluster([running.enter_context(Node(*settings, **options)) for _ in range(count)])
