package redis

import goredis "github.com/redis/go-redis/v9"

// The scripts treat values as opaque. They take the time from Redis and only
// durations from the workers, so that no two clocks are compared. Each may run twice, because go-redis sends a
// command again when its reply is lost. Beside core's fields, a record's hash has
//
//	seq, published      the latest event, and the latest that is in the stream
//	offset              where in the stream that one is
//	wakes:<part>        how often the stage was woken
//	rested:<part>       that count when the stage last caught up
//	claim:<part>        the token of the latest claim
//	expires:<part>      its end, in Unix milliseconds
//
// A full Redis refuses only a script's first write, and only if that can add data. So
// a script that must run all the same begins by deleting something.

// clock defines now, in Unix milliseconds, and ms, which writes such a number
// without the exponent that Lua would use.
const clock = `
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local function ms(n) return string.format('%d', n) end
`

// commitScript applies a change at most once. It checks all before its first
// write.
//
//	KEYS:  fields, outbox, secrets, records, commit, then the due index of each
//	       of dueParts
//	ARGV:  see commitArgs; a list is its length and then its items
//	Reply: status, the latest event, the latest published and its offset
var commitScript = goredis.NewScript(clock + `
local fields, outbox, secrets = KEYS[1], KEYS[2], KEYS[3]
local due = {outbox = KEYS[6], topic = KEYS[7], window = KEYS[8], agent = KEYS[9]}
local at = 0
local function arg() at = at + 1 return ARGV[at] end
local function list(command, key)
  local last = at + 1 + ARGV[at + 1]
  for first = at + 2, last, 1000 do
    redis.call(command, key, unpack(ARGV, first, math.min(first + 999, last)))
  end
  local count = last - at - 1
  at = last
  return count
end

local record, remember, claimed, token = arg(), arg(), arg(), arg()
local marks = redis.call('HMGET', fields, 'seq', 'published', 'claim:' .. claimed, 'offset')
local seq, published, offset = tonumber(marks[1]) or 0, tonumber(marks[2]) or 0, tonumber(marks[4]) or 0
if remember ~= '' and redis.call('EXISTS', KEYS[5]) == 1 then return {'repeat', seq, published, offset} end
if token ~= '' and marks[3] ~= token then return {'lost'} end
for _ = 1, tonumber(arg()), 2 do
  local key, want = arg(), arg()
  if (redis.call('HGET', fields, key) or '') ~= want then return {'conflict'} end
end

local overdraw, wipe, listed = arg() == '1', arg() == '1', arg() == '1'
if overdraw then redis.call('HDEL', fields, '') end
if wipe then
  redis.call('UNLINK', fields, secrets)
  redis.call('ZREM', KEYS[4], record)
  redis.call('HSET', fields, 'seq', ms(seq), 'published', ms(published), 'offset', ms(offset))
end
if listed then redis.call('ZADD', KEYS[4], 0, record) end
if remember ~= '' then redis.call('SET', KEYS[5], '', 'PX', remember) end
list('HSET', fields)
list('HDEL', fields)
local ttl = arg()
if list('HSET', secrets) > 0 then redis.call('PEXPIRE', secrets, ttl) end
list('HDEL', secrets)
local count = list('RPUSH', outbox)
if count > 0 then
  seq = redis.call('HINCRBY', fields, 'seq', count)
  redis.call('ZADD', due.outbox, 'LT', ms(now), record)
end
for _ = 1, tonumber(arg()) do
  local part = arg()
  redis.call('HINCRBY', fields, 'wakes:' .. part, 1)
  redis.call('ZADD', due[part], 'LT', ms(now), record)
end

local part, wakes, rest = arg(), arg(), arg()
if part ~= '' then
  if (redis.call('HGET', fields, 'wakes:' .. part) or '') ~= wakes then return {'woken', seq, published, offset} end
  if rest == '' then redis.call('ZREM', due[part], record) else redis.call('ZADD', due[part], ms(now + rest), record) end
  if wakes ~= '' then redis.call('HSET', fields, 'rested:' .. part, wakes) end
end
return {'ok', seq, published, offset}
`)

// The three scripts of a claim share their contract.
//
//	KEYS:  fields, due
//	ARGV:  record, part, token, milliseconds to live
//	Reply: 1 for true
const claimHeader = clock + `
local record, part, token = ARGV[1], ARGV[2], ARGV[3]
local held = redis.call('HMGET', KEYS[1], 'claim:' .. part, 'expires:' .. part, 'wakes:' .. part, 'rested:' .. part)
local expires = ms(now + ARGV[4])
`

var claimScript = goredis.NewScript(claimHeader + `
if held[1] and held[1] ~= token and tonumber(held[2]) > now then
  redis.call('ZADD', KEYS[2], held[2], record)
  return 0
end
redis.call('HSET', KEYS[1], 'claim:' .. part, token, 'expires:' .. part, expires)
redis.call('ZADD', KEYS[2], expires, record)
return 1
`)

var renewScript = goredis.NewScript(claimHeader + `
if held[1] ~= token then return 0 end
redis.call('HSET', KEYS[1], 'expires:' .. part, expires)
redis.call('ZADD', KEYS[2], 'XX', 'GT', expires, record)
return 1
`)

var releaseScript = goredis.NewScript(claimHeader + `
if held[1] ~= token then return 0 end
redis.call('HDEL', KEYS[1], 'claim:' .. part, 'expires:' .. part)
if held[3] == held[4] then return 0 end
redis.call('ZADD', KEYS[2], 'LT', ms(now), record)
return 1
`)

// outboxScript applies a store.Trim, and reads on. While trims succeed, the outbox stays
// too young for the sweep.
//
//	KEYS:  fields, outbox, due
//	ARGV:  record, limit; the trim's From, Count, Commit, To.Seq, To.Offset and First;
//	       then the field and the text of each trail
//	Reply: the latest event published, its offset, the payloads
var outboxScript = goredis.NewScript(clock + `
local fields, outbox, due, record = KEYS[1], KEYS[2], KEYS[3], ARGV[1]
local from, count, commit, to, first = tonumber(ARGV[3]), tonumber(ARGV[4]), ARGV[5], tonumber(ARGV[6]), ARGV[8]
local marks = redis.call('HMGET', fields, 'published', 'offset')
local published, offset = tonumber(marks[1]) or 0, tonumber(marks[2]) or 0

local trims = to > 0 and from == published
if trims and count > 0 then
  trims = string.sub(redis.call('LINDEX', outbox, count - 1) or '', 1, #commit) == commit
end
if trims then
  redis.call('LTRIM', outbox, count, -1)
  if first ~= '' then redis.call('LPUSH', outbox, first) end
  published, offset = to, tonumber(ARGV[7])
  redis.call('HSET', fields, 'published', ARGV[6], 'offset', ARGV[7], 'seq', ms(to + redis.call('LLEN', outbox)))
  for at = 9, #ARGV, 2 do
    redis.call('HSET', fields, ARGV[at], (redis.call('HGET', fields, ARGV[at]) or '') .. ARGV[at + 1])
  end
end

local payloads = redis.call('LRANGE', outbox, 0, ms(ARGV[2] - 1))
if #payloads == 0 then
  redis.call('ZREM', due, record)
elseif trims then
  redis.call('ZADD', due, ms(now), record)
end
return {published, offset, payloads}
`)

// dueScript leases the records that have been due longest.
//
//	KEYS:  due
//	ARGV:  age and lease in milliseconds, limit
//	Reply: the records
var dueScript = goredis.NewScript(clock + `
local records = redis.call('ZRANGEBYSCORE', KEYS[1], '-inf', ms(now - ARGV[1]), 'LIMIT', 0, ARGV[3])
for _, record in ipairs(records) do
  redis.call('ZREM', KEYS[1], record)
  redis.call('ZADD', KEYS[1], ms(now + ARGV[2]), record)
end
return records
`)

// backlogScript counts the records that are due within a time.
//
//	KEYS:  due
//	ARGV:  milliseconds
var backlogScript = goredis.NewScript(clock + `
return redis.call('ZCOUNT', KEYS[1], '-inf', ms(now + ARGV[1]))
`)
