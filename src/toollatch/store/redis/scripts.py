"""What runs on the server: comparing positions and appending bytes. No rule is judged there.

A conversation is a list. Each entry is an 8-byte mark and then facts; a position is the number of
entries and the mark of the last one.
"""

from typing import Final

# KEYS: the toolsets, then the conversations.
# ARGV: the number of toolsets, about how many bytes to give of a conversation, each toolset's
#       known revision, then each conversation's position.
# Gives 0 for a key that has not changed. Otherwise {revision, rules} for a toolset, and {length,
# index of the first entry given, entries} for a conversation, or 1 if its key holds something else.
READ: Final = """
-- Changes nothing, but fails on a server that has become a replica and so may be behind.
redis.call('DEL', 'toollatch:1:probe')
local toolsets, most, replies = tonumber(ARGV[1]), tonumber(ARGV[2]), {}
local function page(key, from, length)
    local entries, bytes = {}, 0
    while from + #entries < length and bytes < most do
        local first = from + #entries
        for _, entry in ipairs(redis.call('LRANGE', key, first, first + 15)) do
            entries[#entries + 1], bytes = entry, bytes + #entry + 128
        end
    end
    return {length, from, entries}
end
for i = 1, toolsets do
    local revision = redis.call('HGET', KEYS[i], 'revision') or ''
    replies[i] = revision == ARGV[2 + i] and 0 or redis.call('HMGET', KEYS[i], 'revision', 'rules')
end
for i = toolsets + 1, #KEYS do
    local key, at = KEYS[i], 2 * i - toolsets + 1
    local from, length = tonumber(ARGV[at]), redis.pcall('LLEN', key)
    if type(length) ~= 'number' then
        replies[i] = 1
    else
        local held = from == 0 or from <= length
            and string.sub(redis.call('LINDEX', key, from - 1), 1, 8) == ARGV[at + 1]
        if held and from == length then
            replies[i] = 0
        else
            replies[i] = page(key, held and from or 0, length)
        end
    end
end
return replies
"""

# KEYS: the toolsets, then the conversations.
# ARGV: the number of toolsets, the milliseconds to keep a conversation or 0 for ever, then for each
#       conversation: its position, its toolset's index in KEYS or 0, the revision that decided,
#       whether to erase, and the entry to add, if any.
# Gives the numbers, from 0, of the changes that were left out.
COMMIT: Final = """
local toolsets, retain, revisions, conflicts = tonumber(ARGV[1]), ARGV[2], {[0] = ''}, {}
for i = 1, toolsets do
    revisions[i] = redis.call('HGET', KEYS[i], 'revision')
end
for change = 0, #KEYS - toolsets - 1 do
    local key, at = KEYS[toolsets + change + 1], 3 + 6 * change
    local count, mark, toolset, revision, erase, entry = unpack(ARGV, at, at + 5)
    local length = redis.pcall('LLEN', key)
    if revisions[tonumber(toolset)] == revision and length == tonumber(count)
        and (length == 0 or string.sub(redis.call('LINDEX', key, -1), 1, 8) == mark)
    then
        if erase == '1' then
            redis.call('DEL', key)
        end
        if entry ~= '' then
            redis.call('RPUSH', key, entry)
            if retain == '0' then
                redis.call('PERSIST', key)
            else
                redis.call('PEXPIRE', key, retain)
            end
        end
    else
        conflicts[#conflicts + 1] = change
    end
end
return conflicts
"""
