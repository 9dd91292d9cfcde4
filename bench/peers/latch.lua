-- CMND's rules as Valkey functions. lua.py puts the compiled rules above this text:
--   NAMES[i], NEEDS[i] (tool numbers, or false), ONCE[i], DIFFERENT[i], NUMBERS[name], NOTHING_RAN
--   BUDGETS[i], the most that the amounts of one account may add up to, in all conversations
--
-- A conversation is one hash:
--   state      a byte a tool: NONE, COUNTS or GRANTS. It is all that a query reads.
--   runs       how many were admitted
--   p<tool>    how many runs of the tool are pending
--   a<sha1>    a run with these arguments counts
--   r<run>     the run's outcome (or 'P', pending), then the SHA-1 of its tool and arguments,
--              then with a budget its amount, a colon and its account
--   q<id>      the run that this request id was given
-- The hash `budget` has what each account has used.
-- Each answer is one string, which Valkey sends faster than an array.

local NONE, COUNTS, GRANTS = 0, 1, 2

local scratch = {} -- kept between calls, since growing a table is slow

local function listing(packed)
  local state = { string.byte(packed, 1, -1) }
  local names, needs, once = NAMES, NEEDS, ONCE
  local available, count = scratch, 0
  for tool = 1, #names do
    local listed = state[tool] == NONE or not once[tool]
    local prerequisites = needs[tool]
    if listed and prerequisites then
      for i = 1, #prerequisites do
        if state[prerequisites[i]] ~= GRANTS then
          listed = false
          break
        end
      end
    end
    if listed then
      count = count + 1
      available[count] = names[tool]
    end
  end
  return table.concat(available, ',', 1, count)
end

local function query(keys)
  return listing(redis.call('HGET', keys[1], 'state') or NOTHING_RAN)
end

-- The most that Lua can do: it decides nothing once it has seen a state, and it never forgets one.
local listings = {}

local function cached_query(keys)
  local state = redis.call('HGET', keys[1], 'state') or NOTHING_RAN
  local found = listings[state]
  if not found then
    found = listing(state)
    listings[state] = found
  end
  return found
end

-- Adds the value's canonical form to `parts` after index n, and gives the new end.
local function canonical(value, parts, n)
  local kind = type(value)
  if kind == 'string' then
    parts[n + 1], parts[n + 2] = struct.pack('BI4', 1, #value), value
    return n + 2
  elseif kind == 'number' then
    parts[n + 1] = struct.pack('Bd', 2, value == 0 and 0 or value)
  elseif kind ~= 'table' then
    parts[n + 1] = value == true and 't' or value == false and 'f' or 'n'
  elseif value[1] ~= nil then
    n = n + 1
    parts[n] = '['
    for i = 1, #value do
      n = canonical(value[i], parts, n)
    end
    parts[n + 1] = ']'
  else
    local names, count = {}, 0
    for name in pairs(value) do
      count = count + 1
      names[count] = name
    end
    table.sort(names)
    n = n + 1
    parts[n] = '{'
    for i = 1, count do
      n = canonical(value[names[i]], parts, canonical(names[i], parts, n))
    end
    parts[n + 1] = '}'
  end
  return n + 1
end

local function fingerprint(name, text)
  local parsed, value = pcall(cjson.decode, text)
  if value == cjson.null or not (parsed or string.find(text, '%S')) then
    value = {}
  elseif not string.find(text, '^%s*{') or not parsed then
    return nil
  end
  local parts = { name }
  canonical(value, parts, 1)
  return redis.sha1hex(table.concat(parts)), value
end

local function with_state(state, tool, value)
  return string.sub(state, 1, tool - 1) .. string.char(value) .. string.sub(state, tool + 1)
end

local function unmet(key, state, prerequisites)
  local reason
  for i = 1, #prerequisites do
    if string.byte(state, prerequisites[i]) ~= GRANTS then
      if (redis.call('HGET', key, 'p' .. NAMES[prerequisites[i]]) or '0') == '0' then
        return '-PREREQUISITES_MISSING'
      end
      reason = '-PREREQUISITES_RUNNING'
    end
  end
  return reason
end

-- Takes a tool, its arguments and a request id. Gives '+run', '=run' for a replay, or '-REASON'.
local function admit(keys, args)
  local key, name = keys[1], args[1]
  local tool = NUMBERS[name]
  if not tool then return '-UNKNOWN_TOOL' end
  local sha, arguments = fingerprint(name, args[2])
  if not sha then return '-BAD_ARGUMENTS' end

  local pending, seen, request = 'p' .. name, 'a' .. sha, 'q' .. args[3]
  local held = redis.call('HMGET', key, 'state', 'runs', pending, seen, request)
  if held[5] and string.sub(redis.call('HGET', key, 'r' .. held[5]), 1, 41) == 'P' .. sha then
    return '=' .. held[5]
  end
  local state = held[1] or NOTHING_RAN
  local before = string.byte(state, tool)
  if ONCE[tool] and before ~= NONE then return '-RUN_LIMIT' end
  if DIFFERENT[tool] and held[4] then return '-SAME_PARAMETERS' end
  local refusal = NEEDS[tool] and unmet(key, state, NEEDS[tool])
  if refusal then return refusal end

  local runs = string.format('%d', (held[2] or 0) + 1)
  local run = runs .. ':' .. name
  local taken = '' -- what a failure must give back
  if BUDGETS[tool] then
    local account, amount = arguments.account, arguments.amount
    if type(account) ~= 'string' or type(amount) ~= 'number' or amount < 0 then
      return '-CONDITION_FAILED'
    end
    amount = string.format('%d', amount)
    if redis.call('HINCRBY', 'budget', account, amount) > BUDGETS[tool] then
      redis.call('HINCRBY', 'budget', account, '-' .. amount)
      return '-LIMIT_REACHED'
    end
    taken = amount .. ':' .. account
  end
  redis.call(
    'HSET', key, 'state', before == NONE and with_state(state, tool, COUNTS) or state,
    'runs', runs, pending, string.format('%d', (held[3] or 0) + 1),
    seen, '', 'r' .. run, 'P' .. sha .. taken, request, run
  )
  return '+' .. run
end

-- Takes an outcome ('S', 'F' or 'U') and a run. Gives the run.
local function record(keys, args)
  local key, outcome, run = keys[1], args[1], args[2]
  local name = string.match(run, ':(.*)') or ''
  local pending, field = 'p' .. name, 'r' .. run
  local held = redis.call('HMGET', key, 'state', pending, field)
  if not held[3] then return redis.error_reply('NOT_FOUND no such run') end
  local before, rest = string.sub(held[3], 1, 1), string.sub(held[3], 2)
  if before == outcome then return run end
  if before ~= 'P' and before ~= 'U' then
    return redis.error_reply('FAILED_PRECONDITION the run has ended')
  end

  local state, tool = held[1], NUMBERS[name]
  local granted = string.byte(state, tool) == GRANTS
  if outcome == 'S' and not granted then
    state = with_state(state, tool, GRANTS)
  elseif outcome == 'F' then
    if not granted then state = with_state(state, tool, NONE) end
    redis.call('HDEL', key, 'a' .. string.sub(rest, 1, 40))
    if #rest > 40 then
      local amount, account = string.match(rest, '(%d+):(.*)', 41)
      redis.call('HINCRBY', 'budget', account, '-' .. amount)
    end
  end
  redis.call(
    'HSET', key, 'state', state, field, outcome .. rest,
    pending, before == 'P' and string.format('%d', held[2] - 1) or held[2]
  )
  return run
end

local READS = { 'no-writes' }
redis.register_function({ function_name = 'query', callback = query, flags = READS })
redis.register_function({ function_name = 'cached_query', callback = cached_query, flags = READS })
redis.register_function('admit', admit)
redis.register_function('record', record)
