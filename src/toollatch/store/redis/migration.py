"""Brings what releases 0.1 and 0.2 stored to format 3, in one pass over the keys.

Each step is atomic and can be repeated, so a kill loses nothing, and several sidecars may be at it
at once. Release 0.2 reads no format number, so the keys that it depends on are given another type.
"""

import re
import time
from collections.abc import Iterator
from typing import Any, Final

from toollatch.core._core import times_of
from toollatch.errors import DataLoss, FailedPrecondition
from toollatch.store import deletions
from toollatch.store.base import FORMAT_VERSION, LIMITS_ID, Cursor, Kind, Store, split_key
from toollatch.store.redis.keys import EXPIRING, FORMAT, REGISTERED, ROOT, keys_of
from toollatch.store.redis.scripts import Script
from toollatch.store.redis.server import RedisServer
from toollatch.store.shared.history import DIGEST_BYTES

# These names and patterns follow the root of the keys.
_OLD_REGISTERED: Final = "2:{server}:toolsets"
_OLD_HEALTH_CHECK: Final = "1:probe"  # 0.2 reads it each second
_OLD_PROBE: Final = "2:{server}:probe"  # 0.2 deletes it before every answer
_DONE: Final = b"migrated"

_FORMAT_1_KEY: Final = re.compile(r"1:(toolset|conversation(?=:[0-9]+:)):(.*)", re.DOTALL)
_FORMAT_2_KEY: Final = re.compile(r"2:\{([0-9]+:.*)", re.DOTALL)
_KEYS: Final = 500  # looked at in one step

# KEYS: those to make unusable for release 0.2.
_BLOCK: Final = Script("""
for _, key in ipairs(KEYS) do
    redis.call('DEL', key)
    redis.call('HSET', key, 'upgrade', 'toollatch')
end
""")

# KEYS: lists. ARGV: the index of the last entry to give of each. Another type of key gives none.
_ENTRIES: Final = Script("""
local lists = {}
for i, key in ipairs(KEYS) do
    local entries = redis.pcall('LRANGE', key, 0, ARGV[1])
    lists[i] = entries.err and {} or entries
end
return lists
""")

# KEYS: the registered toolsets, the old key of a toolset's rules, the new one. ARGV: its name.
_MOVE_RULES: Final = Script("""
if redis.call('TYPE', KEYS[2]).ok == 'hash' and redis.call('RENAMENX', KEYS[2], KEYS[3]) == 1 then
    redis.call('SADD', KEYS[1], ARGV[1])
end
""")

# KEYS: the expiring toolsets; for each conversation its old key, its new one, and four indexes.
# ARGV: for each its toolset, id, time and `open_since`.
_MOVE_CONVERSATIONS: Final = Script("""
for i = 0, #ARGV / 4 - 1 do
    local old, key, by_id, by_time, by_open, by_expiry = unpack(KEYS, 2 + 6 * i, 7 + 6 * i)
    local toolset, id, time, open_since = unpack(ARGV, 1 + 4 * i, 4 + 4 * i)
    local left = redis.call('PTTL', old)
    if left ~= -2 and redis.call('RENAMENX', old, key) == 1 then
        redis.call('PERSIST', key)
        redis.call('ZADD', by_id, 0, id)
        redis.call('ZADD', by_time, time, id)
        if open_since ~= '0' then redis.call('ZADD', by_open, open_since, id) end
        if left >= 0 then
            redis.call('ZADD', by_expiry, string.format('%.0f', microseconds() / 1000 + left), id)
            redis.call('SADD', KEYS[1], toolset)
        end
    end
end
""")


def upgrade(server: RedisServer, store: Store) -> None:
    """It is due again if release 0.2 has run since, as that leaves tombstones with ids in them."""
    old_probe, ours = ROOT + _OLD_PROBE, b"%d" % FORMAT_VERSION
    version = server.call("GET", FORMAT)
    if version not in (None, ours):
        held = version.decode(errors="replace")
        raise FailedPrecondition(f"{server.name} holds format {held}: upgrade toollatch")
    if version and server.call("GET", old_probe) == _DONE:
        return
    server.run(_BLOCK, [ROOT + key for key in (_OLD_REGISTERED, _OLD_HEALTH_CHECK)], [])
    server.call("SET", old_probe, "")
    tombstones: list[Cursor] = []
    for keys in _all_keys(server):
        _from_format_1(server, keys)
        tombstones += _from_format_2(server, keys)
    server.call("SET", FORMAT, ours, "NX")
    deletions.convert_tombstones(store, tombstones)
    server.call("SET", old_probe, _DONE, "XX")


def _all_keys(server: RedisServer) -> Iterator[list[str]]:
    cursor, connection, pattern = 0, server.connections_made, ROOT + "[12]:*"
    while True:
        cursor, keys = server.call("SCAN", cursor, "MATCH", pattern, "COUNT", _KEYS)
        yield [key.decode(errors="replace") for key in keys]
        if connection != server.connections_made:  # a restarted server orders its keys otherwise
            cursor, connection = 0, server.connections_made
        elif not int(cursor):
            return


def _from_format_1(server: RedisServer, keys: list[str]) -> None:
    start = len(ROOT)
    old = {key: match for key in keys if (match := _FORMAT_1_KEY.fullmatch(key, start))}
    if not old:
        return
    # Release 0.2 put a string under the old key of all that it stored.
    redirects = [key for key, value in zip(old, server.call("MGET", *old), strict=True) if value]
    if redirects:
        server.call("DEL", *redirects)
    moved, details = [EXPIRING], list[Any]()
    for (key, match), entries in zip(old.items(), server.run(_ENTRIES, [*old], [-1]), strict=True):
        if match[1] == "toolset":
            _move_rules(server, match[2], key)
        elif entries:
            toolset, id = split_key(match[2])
            new = keys_of(toolset, Kind.CONVERSATION)
            moved += (key, new.subject(id), *new.indexes)
            details += (toolset, id, *_times(entries))
    if details:
        server.run(_MOVE_CONVERSATIONS, moved, details)


def _times(entries: list[bytes]) -> tuple[int, int]:
    facts = b"".join([entry[DIGEST_BYTES:] for entry in entries])
    try:
        return times_of(facts)
    except DataLoss:  # it moves all the same, and is refused when it is read
        return time.time_ns() // 1000, 0


def _from_format_2(server: RedisServer, keys: list[str]) -> list[Cursor]:
    """Gives the conversations that may be tombstones."""
    conversations = {}
    for key in keys:
        if match := _FORMAT_2_KEY.fullmatch(key, len(ROOT)):
            toolset, rest = split_key(match[1])
            noun, _, id = rest.removeprefix(":").partition(":")
            if noun == "conversation":
                conversations[key] = Cursor(toolset, id, None)
            elif noun == "rules":
                _move_rules(server, toolset, key)
            elif (noun, id) == ("count", LIMITS_ID):  # 0.2 reads this key before it takes a count
                server.run(_BLOCK, [keys_of(toolset, Kind.COUNT).prefix + "turn"], [])
    firsts = server.run(_ENTRIES, [*conversations], [0]) if conversations else []
    return [
        cursor
        for cursor, first in zip(conversations.values(), firsts, strict=True)
        if first and deletions.is_tombstone(first[0][DIGEST_BYTES:])
    ]


def _move_rules(server: RedisServer, toolset: str, key: str) -> None:
    new = keys_of(toolset, Kind.CONVERSATION).rules
    server.run(_MOVE_RULES, [REGISTERED, key, new], [toolset])
