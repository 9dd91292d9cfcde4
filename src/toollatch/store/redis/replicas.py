"""Whether a primary's answers must wait for a replica.

A replica that is out of sight may yet be promoted. So once a primary has had one it needs one, and
that is noted in the store itself, for the sidecars that start during the replica's outage.
"""

import re
from collections.abc import Callable, Mapping
from typing import Any, Final

from toollatch.store.redis.address import Primary
from toollatch.store.redis.keys import REPLICATION
from toollatch.store.shared.server import UnfitServer

_ALONE: Final = "alone"  # in place of a replication id: it was promoted, and has had no replica


def needs_replica(
    call: Callable[..., Any], info: Mapping[str, str], primary: Primary, has_replica: bool
) -> bool:
    """`info` is empty where the server forbids INFO."""
    fields = map(bytes.decode, call("HGETALL", REPLICATION))
    noted = dict(zip(fields, fields, strict=True))

    def note(**values: object) -> None:
        if any(noted.get(name) != str(value) for name, value in values.items()):
            call("HSET", REPLICATION, *(word for pair in values.items() for word in pair))

    if primary.epoch > int(noted.get("epoch", -1)):
        # If the note still names this server, it never synced with the primary in between.
        if noted.get("primary") == (name := "{}:{}".format(*primary.node)):
            raise UnfitServer(
                "has failed back to an earlier primary, which may lack what was answered in "
                f"between: promote the other server, or accept that with DEL {REPLICATION}"
            )
        note(epoch=primary.epoch, primary=name)

    # Each replica sends PSYNC as it connects, and a backup does not.
    found = re.match(r"calls=(\d+)", info.get("cmdstat_psync", ""))
    syncs, history = found[1] if found else "0", noted.get("history")
    promoted = history is not None and history == info.get("master_replid2")
    if promoted and not has_replica:
        note(history=_ALONE, syncs=syncs)
    elif history == _ALONE:
        has_replica |= syncs not in ("0", noted["syncs"])
    else:
        has_replica |= history is not None or syncs != "0" or primary.replicas > 0
    # After a promotion, the sentinels list the deposed primary as a replica.
    needed = has_replica or primary.replicas > 1
    if needed:
        note(history=info.get("master_replid", "hidden"))
    return needed
