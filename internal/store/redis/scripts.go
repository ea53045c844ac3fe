package redis

import goredis "github.com/redis/go-redis/v9"

// The scripts treat values as opaque. They take the time from Redis and only
// durations from the workers, so that no two clocks are compared. Each may run twice,
// because go-redis sends a command again when its reply is lost. Beside core's fields, a
// record's hash has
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
// write. commitArgs makes its arguments from a store.Commit.
//
//	KEYS:  fields, outbox, secrets, commit, the due index of each of dueParts,
//	       and the key of each of the edits
//	ARGV:  1  record
//	       2  remember     milliseconds to keep the commit's id; '' if it has none
//	       3  claimPart    the part whose claim the commit needs
//	       4  claimToken   that claim's token; '' if it needs none
//	       5  overdraw     '1' to write although Redis is full
//	       6  wipe         '1' to drop all but the counters first
//	       7  secretTTL    milliseconds that the secrets live, if any is set
//	       8  restPart     the part whose stage has caught up; '' for none
//	       9  restWakes    that part's wakes, as the stage read them
//	       10 restFor      milliseconds until it is due again; '' for until it is woken
//	       then eight lists, each as its length and its items:
//	          expect         field, value, …; '' stands for an absent field
//	          setFields      field, value, …
//	          dropFields     field, …
//	          setSecrets     name, value, …
//	          dropSecrets    name, …
//	          payloads       the events for the outbox
//	          wake           the parts whose stages have new work
//	          edits          command, argument, argument or '', …: what keeps the lists
//	Reply: status, the latest event, the latest published and its offset. The status is
//	       'ok'; 'woken' if all was done but the rest; or 'repeat' if all was done before.
//	       'lost' (the claim) and 'conflict' (expect) come alone, and nothing was written.
var commitScript = goredis.NewScript(clock + `
local fields, outbox, secrets, commit = KEYS[1], KEYS[2], KEYS[3], KEYS[4]
local due = {outbox = KEYS[5], topic = KEYS[6], window = KEYS[7], agent = KEYS[8]}
local firstEdited = 9

local record = ARGV[1]
local remember = ARGV[2]
local claimPart = ARGV[3]
local claimToken = ARGV[4]
local overdraw = ARGV[5] == '1'
local wipe = ARGV[6] == '1'
local secretTTL = ARGV[7]
local restPart = ARGV[8]
local restWakes = ARGV[9]
local restFor = ARGV[10]

local function listAfter(index)
  local count = tonumber(ARGV[index + 1])
  return {count = count, first = index + 2, last = index + 1 + count}
end
local expect = listAfter(10)
local setFields = listAfter(expect.last)
local dropFields = listAfter(setFields.last)
local setSecrets = listAfter(dropFields.last)
local dropSecrets = listAfter(setSecrets.last)
local payloads = listAfter(dropSecrets.last)
local wake = listAfter(payloads.last)
local edits = listAfter(wake.last)

-- unpack has a limit. A chunk's size is even, so that no pair is split.
local function callWith(command, key, list)
  for first = list.first, list.last, 1000 do
    redis.call(command, key, unpack(ARGV, first, math.min(first + 999, list.last)))
  end
end

local marks = redis.call('HMGET', fields, 'seq', 'published', 'offset', 'claim:' .. claimPart)
local seq, published, offset = tonumber(marks[1]) or 0, tonumber(marks[2]) or 0, tonumber(marks[3]) or 0
local heldToken = marks[4]
if remember ~= '' and redis.call('EXISTS', commit) == 1 then return {'repeat', seq, published, offset} end
if claimToken ~= '' and heldToken ~= claimToken then return {'lost'} end
for at = expect.first, expect.last, 2 do
  if (redis.call('HGET', fields, ARGV[at]) or '') ~= ARGV[at + 1] then return {'conflict'} end
end

if overdraw then redis.call('HDEL', fields, '') end
if wipe then
  redis.call('UNLINK', fields, secrets)
  redis.call('HSET', fields, 'seq', ms(seq), 'published', ms(published), 'offset', ms(offset))
end
if remember ~= '' then redis.call('SET', commit, '', 'PX', remember) end
callWith('HSET', fields, setFields)
callWith('HDEL', fields, dropFields)
for at = edits.first, edits.last, 3 do
  local last = ARGV[at + 2] == '' and at + 1 or at + 2
  redis.call(ARGV[at], KEYS[firstEdited + (at - edits.first) / 3], unpack(ARGV, at + 1, last))
end
if setSecrets.count > 0 then
  callWith('HSET', secrets, setSecrets)
  redis.call('PEXPIRE', secrets, secretTTL)
end
callWith('HDEL', secrets, dropSecrets)
if payloads.count > 0 then
  callWith('RPUSH', outbox, payloads)
  seq = redis.call('HINCRBY', fields, 'seq', payloads.count)
  redis.call('ZADD', due.outbox, 'LT', ms(now), record)
end
for at = wake.first, wake.last do
  local part = ARGV[at]
  redis.call('HINCRBY', fields, 'wakes:' .. part, 1)
  redis.call('ZADD', due[part], 'LT', ms(now), record)
end

if restPart ~= '' then
  local wakes = redis.call('HGET', fields, 'wakes:' .. restPart) or ''
  if wakes ~= restWakes then return {'woken', seq, published, offset} end
  if restFor == '' then
    redis.call('ZREM', due[restPart], record)
  else
    redis.call('ZADD', due[restPart], ms(now + restFor), record)
  end
  if wakes ~= '' then redis.call('HSET', fields, 'rested:' .. restPart, wakes) end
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
local fields, outbox, due = KEYS[1], KEYS[2], KEYS[3]
local record, limit = ARGV[1], ARGV[2]
local from, count, commit = tonumber(ARGV[3]), tonumber(ARGV[4]), ARGV[5]
local toSeq, toOffset, first = ARGV[6], ARGV[7], ARGV[8]
local marks = redis.call('HMGET', fields, 'published', 'offset')
local published, offset = tonumber(marks[1]) or 0, tonumber(marks[2]) or 0

local trims = tonumber(toSeq) > 0 and from == published
if trims and count > 0 then
  trims = string.sub(redis.call('LINDEX', outbox, count - 1) or '', 1, #commit) == commit
end
if trims then
  redis.call('LTRIM', outbox, count, -1)
  if first ~= '' then redis.call('LPUSH', outbox, first) end
  published, offset = tonumber(toSeq), tonumber(toOffset)
  redis.call('HSET', fields, 'published', toSeq, 'offset', toOffset, 'seq', ms(published + redis.call('LLEN', outbox)))
  for at = 9, #ARGV, 2 do
    redis.call('HSET', fields, ARGV[at], (redis.call('HGET', fields, ARGV[at]) or '') .. ARGV[at + 1])
  end
end

local payloads = redis.call('LRANGE', outbox, 0, ms(limit - 1))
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
