"""Puts in a server what an earlier release stored there.

Each dump is of the history that `test_format.write` makes, run by that release. The one for
PostgreSQL is from `pg_dump --inserts --no-owner`, and those for Valkey are from `dump_redis`.
"""

import json
from pathlib import Path

import psycopg
import redis

HERE = Path(__file__).parent


def dump_redis(url):
    """A line for each key: the command that makes it, with bytes as Latin-1."""
    client, lines = redis.Redis.from_url(url, protocol=2), []
    for key in sorted(client.keys()):
        write, *read = {
            b"string": (b"SET", "GET", key),
            b"list": (b"RPUSH", "LRANGE", key, 0, -1),
            b"set": (b"SADD", "SMEMBERS", key),
            b"hash": (b"HSET", "HGETALL", key),
            b"zset": (b"ZADD", "ZRANGE", key, 0, -1, "WITHSCORES"),
        }[client.type(key)]
        values = client.eval("return redis.call(unpack(ARGV))", 0, *read)
        values = [values] if write == b"SET" else values[::-1] if write == b"ZADD" else values
        lines.append(json.dumps([word.decode("latin-1") for word in (write, key, *values)]) + "\n")
    return "".join(lines)


def load_redis(url, version):
    with redis.Redis.from_url(url, protocol=2) as client:
        client.flushall()
        for line in (HERE / f"format-{version}.redis").read_text().splitlines():
            client.execute_command(*(word.encode("latin-1") for word in json.loads(line)))
    return url


def load_postgres(url):
    base, _, schema = url.partition("?schema=")
    with psycopg.connect(base, autocommit=True) as connection:
        connection.execute((HERE / "format-2.sql").read_text().replace("toollatch", schema))
    return url
