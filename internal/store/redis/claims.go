package redis

import (
	"context"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/echo/echo/internal/store"
)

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

// Claim implements store.Store.
func (s *Store) Claim(ctx context.Context, record string, c store.Claim, ttl time.Duration) (bool, error) {
	return s.runClaim(ctx, claimScript, record, c, ttl)
}

// Renew implements store.Store.
func (s *Store) Renew(ctx context.Context, record string, c store.Claim, ttl time.Duration) (bool, error) {
	return s.runClaim(ctx, renewScript, record, c, ttl)
}

// Release implements store.Store.
func (s *Store) Release(ctx context.Context, record string, c store.Claim) (bool, error) {
	return s.runClaim(ctx, releaseScript, record, c, 0)
}

func (s *Store) runClaim(ctx context.Context, script *goredis.Script, record string, c store.Claim, ttl time.Duration) (bool, error) {
	sh := s.shardOf(record)
	return script.Run(ctx, s.client, []string{sh.fields(record), sh.due(c.Part)}, record, string(c.Part), c.Token, ttl.Milliseconds()).Bool()
}
