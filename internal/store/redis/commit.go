package redis

import (
	"context"
	"strconv"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/store"
)

// commitScript applies a change at most once. It checks all before its first write. Each
// argument and each call costs Redis about as much as the write itself, so a commit sends
// only what it needs, and the fields are read and written in one call each.
//
//	KEYS:  fields, outbox, the outbox's due index; the due index of each part that is woken,
//	       and of the one that rests; the key of each of the edits; and the commit's, if it has an id
//	ARGV:  1  record
//	       2  mode         'overdraw' to write although Redis is full, 'wipe' to drop all but the
//	                       counters first, or ''
//	       3  claim        the field of the claim that the commit needs, or ''
//	       4  restPart     the part whose stage has caught up, or ''
//	       5  restWakes    that part's wakes, as the stage read them
//	       6  restFor      milliseconds until it is due again; '' for until it is woken
//	       then five lists, each as the number of its items and then those:
//	          expect       field, …, and then their values; '' stands for an absent field
//	          wake         the parts whose stages have new work
//	          set          field, value, …
//	          payloads     the events for the outbox
//	          edits        for each its length, a command, and the arguments after its key
//	Reply: status, the latest event, the latest published and its offset. The status is
//	       'ok'; 'woken' if all was done but the rest; or 'repeat' if all was done before.
//	       'lost' (the claim) and 'conflict' (expect) come alone, and nothing was written.
var commitScript = goredis.NewScript(clock + `
local fields, record, mode, claim = KEYS[1], ARGV[1], ARGV[2], ARGV[3]
local restPart, restWakes, restFor = ARGV[4], ARGV[5], ARGV[6]
-- Each list lies after the index that has its name, up to the next one's.
local expect = 7
local wake = expect + ARGV[expect] + 1
local set = wake + ARGV[wake] + 1
local payloads = set + ARGV[set] + 1
local edits = payloads + ARGV[payloads] + 1
local expected, woken = (wake - expect - 1) / 2, set - wake - 1
local restDue = 4 + woken
local firstEdited = restPart == '' and restDue or restDue + 1

local asked = {'seq', 'published', 'offset', 'wakes:' .. restPart, unpack(ARGV, expect + 1, expect + expected)}
for i = 1, woken do asked[4 + expected + i] = 'wakes:' .. ARGV[wake + i] end
local has = redis.call('HMGET', fields, unpack(asked))
local seq, published, offset = tonumber(has[1]) or 0, tonumber(has[2]) or 0, tonumber(has[3]) or 0
local wakes = has[4] or ''
local remembered = KEYS[firstEdited + ARGV[edits]]
if remembered and redis.call('EXISTS', remembered) == 1 then return {'repeat', seq, published, offset} end
for i = 1, expected do
  if (has[4 + i] or '') ~= ARGV[expect + expected + i] then return {ARGV[expect + i] == claim and 'lost' or 'conflict'} end
end

if mode == 'overdraw' then redis.call('HDEL', fields, '') end
if mode == 'wipe' then
  redis.call('UNLINK', fields)
  redis.call('HSET', fields, 'seq', ms(seq), 'published', ms(published), 'offset', ms(offset))
  has, wakes = {}, ''
end

local writes, count = {}, payloads - set - 1
for i = 1, count do writes[i] = ARGV[set + i] end
local function write(field, value)
  writes[count + 1], writes[count + 2], count = field, value, count + 2
end
local emitted = edits - payloads - 1
if emitted > 0 then
  seq = seq + emitted
  write('seq', ms(seq))
end
for i = 1, woken do
  local times = ms((has[4 + expected + i] or 0) + 1)
  write(asked[4 + expected + i], times)
  if ARGV[wake + i] == restPart then wakes = times end
end
local rests = restPart ~= '' and wakes == restWakes
if rests and wakes ~= '' then write('rested:' .. restPart, wakes) end

-- unpack has a limit. A chunk's size is even, so that no pair is split.
local function callWith(command, key, list, first, last)
  for start = first, last, 1000 do redis.call(command, key, unpack(list, start, math.min(start + 999, last))) end
end
callWith('HSET', fields, writes, 1, count)
local at = edits + 1
for i = 0, ARGV[edits] - 1 do
  local last = at + ARGV[at]
  callWith(ARGV[at + 1], KEYS[firstEdited + i], ARGV, at + 2, last)
  at = last + 1
end
if remembered then redis.call('SET', remembered, '', 'PX', ` + strconv.FormatInt(store.RememberFor.Milliseconds(), 10) + `) end

local stamp = ms(now)
if emitted > 0 then
  callWith('RPUSH', KEYS[2], ARGV, payloads + 1, edits - 1)
  redis.call('ZADD', KEYS[3], 'LT', stamp, record)
end
for i = 1, woken do redis.call('ZADD', KEYS[3 + i], 'LT', stamp, record) end
if rests and restFor == '' then
  redis.call('ZREM', KEYS[restDue], record)
elseif rests then
  redis.call('ZADD', KEYS[restDue], ms(now + restFor), record)
end
return {(rests or restPart == '') and 'ok' or 'woken', seq, published, offset}
`)

// Commit implements store.Store.
func (s *Store) Commit(ctx context.Context, record string, c store.Commit) (store.Receipt, error) {
	keys, args := commitCall(s.shardOf(record), record, c)
	reply, err := s.run(ctx, record, commitScript, keys, args)
	if err != nil {
		return store.Receipt{}, explained(err)
	}
	switch reply[0] {
	case "conflict":
		return store.Receipt{}, store.ErrConflict
	case "lost":
		return store.Receipt{}, store.ErrClaimLost
	}
	return store.Receipt{
		Seq: uint64(reply[1].(int64)), Published: core.Place{Seq: uint64(reply[2].(int64)), Offset: uint64(reply[3].(int64))},
		Woken: reply[0] == "woken", Repeat: reply[0] == "repeat",
	}, nil
}

// commitCall follows the contract of commitScript.
func commitCall(sh shard, record string, c store.Commit) (keys []string, args []any) {
	keys = append(make([]string, 0, 8), sh.fields(record), sh.outbox(record), sh.due(store.Outbox))
	var mode, claim, restPart, restWakes, restFor any = "", "", "", "", ""
	if c.Wipe {
		mode = "wipe"
	} else if c.Overdraw {
		mode = "overdraw"
	}
	var expected, values, wake, payloads []any
	if c.Claim.Token != "" { // first, since a lost claim outweighs a conflict
		claim = "claim:" + string(c.Claim.Part)
		expected, values = append(expected, claim), append(values, c.Claim.Token)
	}
	for key, want := range c.Expect {
		expected, values = append(expected, key), append(values, want)
	}
	for _, part := range c.Wake {
		keys, wake = append(keys, sh.due(part)), append(wake, string(part))
	}
	if c.Rest != nil {
		keys, restPart, restWakes = append(keys, sh.due(c.Rest.Part)), string(c.Rest.Part), c.Rest.Wakes
		if !c.Rest.Until.IsZero() {
			restFor = time.Until(c.Rest.Until).Milliseconds() + 1
		}
	}
	for _, payload := range c.Payloads {
		payloads = append(payloads, payload)
	}
	set, drop := splitWrites(c.Set)
	var e edits
	e.add("HDEL", sh.fields(record), drop...)
	e.secrets(sh.secrets(record), c.Change)
	e.lists(sh, record, c.Change)

	args = append(make([]any, 0, 48), record, mode, claim, restPart, restWakes, restFor)
	for _, list := range [][]any{append(expected, values...), wake, set, payloads} {
		args = append(append(args, len(list)), list...)
	}
	keys, args = append(keys, e.keys...), append(append(args, len(e.keys)), e.args...)
	if c.ID != "" {
		keys = append(keys, sh.commit(c.ID))
	}
	return keys, args
}

// edits are those of commitScript: all writes beside the fields, the outbox and the due indexes.
type edits struct {
	keys []string
	args []any
}

// add passes over a command with no arguments.
func (e *edits) add(command, key string, args ...any) {
	if len(args) > 0 {
		e.keys, e.args = append(e.keys, key), append(append(e.args, 1+len(args), command), args...)
	}
}

func (e *edits) secrets(key string, c core.Change) {
	if c.Wipe {
		e.add("PEXPIRE", key, 0) // which deletes it
	}
	set, drop := splitWrites(c.Secrets)
	if len(set) > 0 {
		e.add("HSET", key, set...)
		e.add("PEXPIRE", key, c.SecretTTL.Milliseconds())
	}
	e.add("HDEL", key, drop...)
}

// splitWrites returns the pairs to set, and the keys to delete.
func splitWrites(writes map[string][]byte) (set, drop []any) {
	for key, value := range writes {
		if value == nil {
			drop = append(drop, key)
		} else {
			set = append(set, key, value)
		}
	}
	return set, drop
}
