-- Every operation of RedisStore, each run as one transaction. Times are Unix milliseconds.
--
-- KEYS: the format version; a hash from names to digests; one key's record; that key's holds.
-- In cluster mode they share one slot.
-- ARGV: the operation; the newest readable format; the time, or "" for the server's; its arguments.
-- The reply is {status, ...}, with status 1 for yes, 0 for no, and -1 for a newer format.

local format, names, record, holds = KEYS[1], KEYS[2], KEYS[3], KEYS[4]
local operation, readable, now = ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3])
local MINUTE, DAY, DRIFT = 60000, 86400000, 5000

local version = tonumber(redis.call('GET', format) or readable)
if version > readable then return {-1, version} end
if not now then
  local time = redis.call('TIME')
  now = time[1] * 1000 + math.floor(time[2] / 1000)
end

if operation == 'check' then
  redis.call('SET', format, version)  -- a write, so that a full or read-only server fails
  return {1}
elseif operation == 'add' then
  local digest, name = ARGV[4], ARGV[5]
  if redis.call('HSETNX', names, name, digest) == 0 then return {0} end
  redis.call('SET', format, version)
  redis.call('HSET', record, 'name', name, 'created', now, 'per_minute', ARGV[6], 'per_day', ARGV[7])
  return {1}
elseif operation == 'remove' then
  local digest, name = ARGV[4], ARGV[5]
  if redis.call('HGET', names, name) ~= digest then return {0} end
  redis.call('HDEL', names, name)
  redis.call('DEL', record, holds)
  return {1}
end

local row = redis.call('HMGET', record, 'name', 'created', 'per_minute', 'per_day',
  'minute_ends', 'minute_used', 'day_ends', 'day_used')
if not row[1] then return {0} end
local minute = {limit = tonumber(row[3]), ends = tonumber(row[5] or 0), used = tonumber(row[6] or 0)}
local day = {limit = tonumber(row[4]), ends = tonumber(row[7] or 0), used = tonumber(row[8] or 0)}

-- A hold's window ends later than the key's only if that has been shortened since.
local function give_back(held, units)
  if held.minute_ends >= minute.ends then minute.used = math.max(minute.used - units, 0) end
  if held.day_ends >= day.ends then day.used = math.max(day.used - units, 0) end
end

local live, lapsed = {}, {}
local stored = redis.call('HGETALL', holds)
for i = 1, #stored, 2 do
  local held = cjson.decode(stored[i + 1])
  if held.expires > now then
    live[stored[i]] = held
  else
    give_back(held, held.units)
    table.insert(lapsed, stored[i])
  end
end
local midnight, shortened = (math.floor(now / DAY) + 1) * DAY, false
if now >= minute.ends then
  minute.ends, minute.used = 0, 0
elseif minute.ends > now + MINUTE + DRIFT then
  minute.ends, shortened = now + MINUTE, true
end
if now >= day.ends then
  day.ends, day.used = midnight, 0
elseif day.ends > now + DAY + DRIFT then
  day.ends, shortened = midnight, true
end

local function save()
  redis.call('HSET', record, 'minute_ends', minute.ends, 'minute_used', minute.used,
    'day_ends', day.ends, 'day_used', day.used)
  for _, hold in ipairs(lapsed) do redis.call('HDEL', holds, hold) end
end

local status, hold = 1, ARGV[4]
if operation == 'reserve' and not live[hold] then
  local units = tonumber(ARGV[5])
  if minute.used + units > minute.limit or day.used + units > day.limit then
    status = 0
    if shortened then save() end
  else
    if minute.ends == 0 then minute.ends = now + MINUTE end
    minute.used, day.used = minute.used + units, day.used + units
    save()
    redis.call('HSET', holds, hold, cjson.encode({
      units = units, minute_ends = minute.ends, day_ends = day.ends, expires = now + ARGV[6]}))
  end
elseif operation == 'settle' and live[hold] then
  local unused = live[hold].units - tonumber(ARGV[5])
  if unused > 0 then
    give_back(live[hold], unused)
    save()
  end
  redis.call('HDEL', holds, hold)
end

return {status, row[1], tonumber(row[2]),
  minute.limit, minute.used, math.max(minute.ends - now, 0), day.limit, day.used, day.ends - now}
