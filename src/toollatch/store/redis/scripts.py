"""What runs on the server. Each script declares every key that it touches."""

import hashlib
from typing import Final

from toollatch.store.base import FORMAT_VERSION

_SHARED: Final = """
table.remove(KEYS)  -- `Keys.absent`
local replicated = table.remove(ARGV) == '1'
local function microseconds()
    local time = redis.call('TIME')
    return time[1] * 1000000 + time[2]
end
local function revision_of(key) return redis.call('HGET', key, 'revision') or '' end
-- A subject's last digest, '' if it has none, or nil if it is damaged.
local function digest_of(key)
    local last = redis.pcall('LINDEX', key, -1)
    if not last then return '' end
    return type(last) == 'string' and #last >= 8 and string.sub(last, 1, 8) or nil
end
"""

OTHER_FORMAT: Final = b"other format"


class Script:
    def __init__(self, source: str) -> None:
        self.source = _SHARED + source
        self.sha = hashlib.sha1(self.source.encode(), usedforsecurity=False).hexdigest()


def _in_format(source: str) -> Script:
    """It takes the format's key last. Unless that holds ours, it only gives `OTHER_FORMAT`."""
    check = f"redis.call('GET', table.remove(KEYS)) ~= '{FORMAT_VERSION}'"
    return Script(f"if {check} then return '{OTHER_FORMAT.decode()}' end {source}")


# KEYS: the probe, the toolsets, the subjects.
# ARGV: the number of toolsets, about how many bytes to give of a subject, each toolset's known
#       revision, each subject's position.
# Gives the time, {number, revision, rules} for each changed toolset, and {number, total, start,
# entries} for each changed subject, or {number} if its key holds something else.
READ: Final = _in_format("""
redis.call('DEL', KEYS[1])  -- fails on a server that has become a replica, and so may be behind
local count, most, toolsets, subjects = tonumber(ARGV[1]), tonumber(ARGV[2]), {}, {}
local function excerpt(number, key, start, digest)
    local total, entries, bytes = redis.call('LLEN', key), {}, 0
    local held = start > 0 and redis.call('LINDEX', key, start - 1)
    if not held or string.sub(held, 1, 8) ~= digest then start = 0 end
    while start + #entries < total and bytes < most do
        local first = start + #entries
        for _, entry in ipairs(redis.call('LRANGE', key, first, first + 15)) do
            entries[#entries + 1], bytes = entry, bytes + #entry + 128
        end
    end
    return {number, total, start, entries}
end
for i = 1, count do
    local revision = revision_of(KEYS[1 + i])
    if revision ~= ARGV[2 + i] then
        local rules = revision ~= '' and redis.call('HGET', KEYS[1 + i], 'rules')
        toolsets[#toolsets + 1] = {i - 1, revision, rules}
    end
end
for number = 0, #KEYS - count - 2 do
    local key, a = KEYS[2 + count + number], 3 + count + 2 * number
    local digest = digest_of(key)
    if digest ~= ARGV[a + 1] then
        subjects[#subjects + 1] = digest and excerpt(number, key, tonumber(ARGV[a]), ARGV[a + 1])
            or {number}
    end
end
-- WAIT covers only what precedes this connection's last write, and these are others' writes.
if replicated and #toolsets + #subjects > 0 then redis.call('SET', KEYS[1], '') end
return {microseconds(), toolsets, subjects}
""")

# The changes come in sections, one for each toolset, kind and revision.
# KEYS: the expiring toolsets; the probe; the subject of each condition; then for each section its
#       toolset, turn, queue, four indexes and subjects.
# ARGV: the milliseconds to keep a conversation, or 0 for ever; since when the writer has waited;
#       the milliseconds of turn to claim if it loses; the number of conditions, and each one's
#       toolset and digest; then for each section its toolset's name, the revision that decided or
#       '', its `Kind`, what precedes the id in a subject's key, and how many changes. A change is
#       the digest that was read, flags (1 erase, 2 together), the entry, the time and `open_since`.
# Gives the time, a `Race`, and the places of the changes that were left out, from 0.
COMMIT: Final = _in_format("""
local CONVERSATION, COUNT = '0', '1'
local KEYS, ARGV, call = KEYS, ARGV, redis.call
local retain, waiting_since, claim = tonumber(ARGV[1]), ARGV[2], ARGV[3]
local sections, turns, queues, race = {}, {}, {}, 0
local stale = {}  -- by toolset, and by place in KEYS

local k, a = 3, 5
for _ = 1, tonumber(ARGV[4]) do
    if digest_of(KEYS[k]) ~= ARGV[a + 1] then stale[ARGV[a]] = true end
    k, a = k + 1, a + 2
end
while ARGV[a] do
    local name, revision, kind, _, size = unpack(ARGV, a, a + 4)
    local may_write = not stale[name] and (revision == '' or revision_of(KEYS[k]) == revision)
    local turn, queue, takes_turns = KEYS[k + 1], KEYS[k + 2], false
    sections[#sections + 1] = {k, a}
    k, a = k + 7, a + 5
    for _ = 1, tonumber(size) do
        local together = ARGV[a + 1] == '2' or ARGV[a + 1] == '3'
        if not may_write or digest_of(KEYS[k]) ~= ARGV[a] then
            stale[k] = true
            if together then race = 1 end
        end
        takes_turns = takes_turns or together and kind == COUNT
        k, a = k + 1, a + 5
    end
    if takes_turns then turns[turn], queues[queue] = call('GET', turn), true end
end

for _, holder in pairs(turns) do
    if holder and tonumber(holder) < tonumber(waiting_since) then race = 2 end
end
for key, holder in pairs(turns) do
    if race == 1 and claim ~= '0' then
        call('SET', key, waiting_since, 'PX', claim)
    elseif race == 0 and holder == waiting_since then
        call('DEL', key)
    end
end

-- Indexes are updated in bulk: a call costs more than a member does.
local function update(command, key, members)
    for first = 1, #members, 1000 do
        call(command, key, unpack(members, first, math.min(first + 999, #members)))
    end
end
local now = microseconds()
local result, place, has_written = {now, race}, 0, false
for _, section in ipairs(sections) do
    local k, a = unpack(section)
    local name, _, kind, prefix, size = unpack(ARGV, a, a + 4)
    local by_id, by_time, by_open, by_expiry = unpack(KEYS, k + 3, k + 6)
    local new, timed, opened, closed, written, gone = {}, {}, {}, {}, {}, {}
    k, a = k + 7, a + 5
    for _ = 1, tonumber(size) do
        local key, flags, entry = KEYS[k], ARGV[a + 1], ARGV[a + 2]
        local erase = flags == '1' or flags == '3'
        if stale[k] or race ~= 0 and flags >= '2' then
            result[#result + 1] = place
        elseif entry ~= '' then
            local id, n = key:sub(#prefix + 1), #written
            if erase then call('DEL', key) end
            call('RPUSH', key, entry)
            written[n + 1], timed[2 * n + 1], timed[2 * n + 2] = id, ARGV[a + 3], id
            if ARGV[a] == '' then new[#new + 1], new[#new + 2] = '0', id end
            if ARGV[a + 4] == '0' then
                closed[#closed + 1] = id
            else
                opened[#opened + 1], opened[#opened + 2] = ARGV[a + 4], id
            end
        elseif erase then
            call('DEL', key)
            gone[#gone + 1] = key:sub(#prefix + 1)
        end
        k, a, place = k + 1, a + 5, place + 1
    end
    if gone[1] then
        for _, index in ipairs({by_id, by_time, by_open, by_expiry}) do
            update('ZREM', index, gone)
        end
    end
    if written[1] then
        has_written = true
        update('ZADD', by_id, new)
        update('ZADD', by_time, timed)
        update('ZADD', by_open, opened)
        update('ZREM', by_open, closed)
        if retain > 0 and kind == CONVERSATION then
            local deadline = string.format('%.0f', math.floor(now / 1000) + retain)
            for i = 1, #timed, 2 do timed[i] = deadline end
            update('ZADD', by_expiry, timed)
            call('SADD', KEYS[1], name)
        else
            update('ZREM', by_expiry, written)
        end
    end
end
-- As in READ. It comes last, since a full server allows all that follows a script's first write.
if not has_written then call('DEL', KEYS[2]) end
for queue in pairs(queues) do  -- only a winner wakes the next, so that two never go on side by side
    if race == 0 and call('EXISTS', queue) == 0 then call('RPUSH', queue, '') end
end
return result
""")

# KEYS: the registered toolsets, the toolset. ARGV: its name, revision and rules.
SAVE_TOOLSET: Final = _in_format("""
redis.call('SADD', KEYS[1], ARGV[1])
redis.call('HSET', KEYS[2], 'revision', ARGV[2], 'rules', ARGV[3])
""")

# KEYS: the expiring toolsets, four indexes, the conversations. ARGV: the toolset's name, their ids.
# Gives the ids of those that were still due, and are now gone.
EXPIRE: Final = _in_format("""
local now, gone = microseconds() / 1000, {}
for i = 2, #ARGV do
    local deadline = redis.call('ZSCORE', KEYS[5], ARGV[i])
    if deadline and tonumber(deadline) < now then
        redis.call('DEL', KEYS[4 + i])
        for index = 2, 5 do redis.call('ZREM', KEYS[index], ARGV[i]) end
        gone[#gone + 1] = ARGV[i]
    end
end
if redis.call('EXISTS', KEYS[5]) == 0 then redis.call('SREM', KEYS[1], ARGV[1]) end
return gone
""")

# KEYS: the index to follow, the index by time.
# ARGV: how many to give; 'down', 'up' or 'from', which is up and inclusive; the score and the id
#       to go on from.
# Gives {id, score, time} for each.
LIST: Final = _in_format("""
local index, limit, way, score, edge = KEYS[1], tonumber(ARGV[1]), ARGV[2], ARGV[3], ARGV[4]
local function precedes(id)  -- Lua's own < follows the server's locale
    for i = 1, math.min(#id, #edge) do
        if id:byte(i) ~= edge:byte(i) then return id:byte(i) < edge:byte(i) end
    end
    return #id < #edge or #id == #edge and way == 'up'
end
-- Any number of ids may have that score, so they are bisected.
local low = redis.call('ZCOUNT', index, '-inf', '(' .. score)
local high = redis.call('ZCOUNT', index, '-inf', score)
while low < high do
    local middle = math.floor((low + high) / 2)
    if precedes(redis.call('ZRANGE', index, middle, middle)[1]) then
        low = middle + 1
    else
        high = middle
    end
end
local range, first, heads = 'ZRANGE', low, {}
if way == 'down' then range, first = 'ZREVRANGE', redis.call('ZCARD', index) - low end
local found = redis.call(range, index, first, first + limit - 1, 'WITHSCORES')
for i = 1, #found, 2 do
    local time = redis.call('ZSCORE', KEYS[2], found[i]) or 0
    heads[#heads + 1] = {found[i], tonumber(found[i + 1]), tonumber(time)}
end
return heads
""")

# KEYS: the probe. It stores nothing new, but a server that is full refuses it.
TRY_WRITING: Final = _in_format("redis.call('SET', KEYS[1], '', 'XX')")
