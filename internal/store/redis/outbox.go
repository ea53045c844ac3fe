package redis

import (
	"context"

	goredis "github.com/redis/go-redis/v9"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/store"
)

// outboxScript applies a store.Trim, and reads on. While trims succeed, the outbox stays
// too young for the sweep.
//
//	KEYS:  fields, outbox, due
//	ARGV:  record, limit; the trim's From, Count, Commit, To.Seq, To.Offset and First;
//	       then the fields of the trails, and then their texts
//	Reply: the latest event published, its offset, the payloads
var outboxScript = goredis.NewScript(`
local fields, outbox, due = KEYS[1], KEYS[2], KEYS[3]
local record, limit = ARGV[1], ARGV[2]
local from, count, commit = tonumber(ARGV[3]), tonumber(ARGV[4]), ARGV[5]
local toSeq, toOffset, first = tonumber(ARGV[6]), ARGV[7], ARGV[8]
local marks = redis.call('HMGET', fields, 'published', 'offset')
local published, offset = tonumber(marks[1]) or 0, tonumber(marks[2]) or 0

local trims = toSeq > 0 and from == published
if trims and count > 0 then
  trims = string.sub(redis.call('LINDEX', outbox, count - 1) or '', 1, #commit) == commit
end
local left = redis.call('LLEN', outbox)
if trims then
  redis.call('LTRIM', outbox, ARGV[4], -1)
  left = left - count
  if first ~= '' then left = redis.call('LPUSH', outbox, first) end
  published, offset = toSeq, tonumber(toOffset)
  local writes = {'published', ARGV[6], 'offset', toOffset, 'seq', string.format('%d', published + left)}
  local trails = (#ARGV - 8) / 2
  -- unpack has a limit.
  for start = 9, 8 + trails, 500 do
    local stop = math.min(start + 499, 8 + trails)
    for i, was in ipairs(redis.call('HMGET', fields, unpack(ARGV, start, stop))) do
      local at = start + i - 1
      writes[#writes + 1] = ARGV[at]
      writes[#writes + 1] = (was or '') .. ARGV[at + trails]
    end
  end
  for start = 1, #writes, 1000 do
    redis.call('HSET', fields, unpack(writes, start, math.min(start + 999, #writes)))
  end
end

if left == 0 then
  redis.call('ZREM', due, record)
  return {published, offset, {}}
end
if trims then
` + clock + `
  redis.call('ZADD', due, ms(now), record)
end
return {published, offset, redis.call('LRANGE', outbox, 0, string.format('%d', limit - 1))}
`)

// Outbox implements store.Store.
func (s *Store) Outbox(ctx context.Context, record string, trim store.Trim, limit int) (front store.Front, err error) {
	sh := s.shardOf(record)
	keys := []string{sh.fields(record), sh.outbox(record), sh.due(store.Outbox)}
	args := []any{record, limit, trim.From, trim.Count, trim.Commit + " ", trim.To.Seq, trim.To.Offset, trim.First}
	var texts []any
	for key, text := range trim.Trails {
		args, texts = append(args, key), append(texts, text)
	}
	reply, err := s.run(ctx, record, outboxScript, keys, append(args, texts...))
	if err != nil {
		return front, err
	}
	front.Published = core.Place{Seq: uint64(reply[0].(int64)), Offset: uint64(reply[1].(int64))}
	for _, payload := range reply[2].([]any) {
		front.Payloads = append(front.Payloads, []byte(payload.(string)))
	}
	return front, nil
}
