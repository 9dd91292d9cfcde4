"""What runs on the server. Each script declares every key that it touches."""

import hashlib
from typing import Final

from toollatch.store.base import FORMAT_VERSION

_SHARED: Final = """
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
# KEYS: the expiring toolsets; the subject of each condition; then for each section its toolset,
#       turn, four indexes and subjects.
# ARGV: the milliseconds to keep a conversation, or 0 for ever; since when the writer has waited;
#       the milliseconds of turn to claim if it loses; the number of conditions, and each one's
#       toolset and digest; then for each section its toolset's name, the revision that decided or
#       '', its `Kind`, and how many changes. A change is its number, the id, the digest that was
#       read, flags (1 erase, 2 together), the entry, the time and `open_since`.
# Gives a `Race`, and the numbers of the changes that were left out.
COMMIT: Final = _in_format("""
local CONVERSATION, COUNT = '0', '1'
local retain, waiting_since, claim = tonumber(ARGV[1]), ARGV[2], ARGV[3]
local sections, stale, turns, race, left_out = {}, {}, {}, 0, {}

local k, a = 2, 5
for _ = 1, tonumber(ARGV[4]) do
    if digest_of(KEYS[k]) ~= ARGV[a + 1] then stale[ARGV[a]] = true end
    k, a = k + 1, a + 2
end
while a <= #ARGV do
    local section = {k = k, name = ARGV[a], kind = ARGV[a + 2]}
    local rules_hold = ARGV[a + 1] == '' or revision_of(KEYS[k]) == ARGV[a + 1]
    local may_write, takes_turns = rules_hold and not stale[section.name], false
    local size = tonumber(ARGV[a + 3])
    k, a = k + 6, a + 4
    for i = 1, size do
        local replaces_any = section.kind > COUNT and ARGV[a + 2] == ''
        local current = may_write and (replaces_any or digest_of(KEYS[k]) == ARGV[a + 2])
        local together = ARGV[a + 3] >= '2'
        section[i] = {k, a, current, together}
        if together and not current then race = 1 end
        takes_turns = takes_turns or together and section.kind == COUNT
        k, a = k + 1, a + 7
    end
    if takes_turns then turns[KEYS[section.k + 1]] = redis.call('GET', KEYS[section.k + 1]) end
    sections[#sections + 1] = section
end

for _, holder in pairs(turns) do
    if holder and tonumber(holder) < tonumber(waiting_since) then race = 2 end
end
for key, holder in pairs(turns) do
    if race == 1 and claim ~= '0' then
        redis.call('SET', key, waiting_since, 'PX', claim)
    elseif race == 0 and holder == waiting_since then
        redis.call('DEL', key)
    end
end

-- Indexes are updated last, and in bulk: a call costs more than a member does.
local ID, TIME, OPEN, EXPIRY = 1, 2, 3, 4
local updates, now = {}, math.floor(microseconds() / 1000)
local function bulk(command, key)
    updates[#updates + 1] = {command = command, key = key}
    return updates[#updates]
end
for _, section in ipairs(sections) do
    local adding, removing = {}, {}
    for order = ID, EXPIRY do
        adding[order] = bulk('ZADD', KEYS[section.k + 1 + order])
        removing[order] = bulk('ZREM', KEYS[section.k + 1 + order])
    end
    local function index(order, id, score)
        local members = score and adding[order] or removing[order]
        if score then members[#members + 1] = score end
        members[#members + 1] = id
    end
    local expires = retain > 0 and section.kind == CONVERSATION
    local deadline = expires and string.format('%.0f', now + retain)
    for _, change in ipairs(section) do
        local k, a, current, together = unpack(change)
        local number, id, digest, flags, entry, time, open_since = unpack(ARGV, a, a + 6)
        local erase = flags == '1' or flags == '3'
        if not current or together and race ~= 0 then
            left_out[#left_out + 1] = tonumber(number)
        elseif entry ~= '' then
            if erase then redis.call('DEL', KEYS[k]) end
            redis.call('RPUSH', KEYS[k], entry)
            if digest == '' then index(ID, id, '0') end
            index(TIME, id, time)
            index(OPEN, id, open_since ~= '0' and open_since)
            index(EXPIRY, id, deadline)
        elseif erase then
            redis.call('DEL', KEYS[k])
            for order = ID, EXPIRY do index(order, id, false) end
        end
    end
    if #adding[EXPIRY] > 0 then table.insert(bulk('SADD', KEYS[1]), section.name) end
end
for _, members in ipairs(updates) do
    for first = 1, #members, 1000 do
        local last = math.min(first + 999, #members)
        redis.call(members.command, members.key, unpack(members, first, last))
    end
end
return {race, left_out}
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
