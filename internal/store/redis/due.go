package redis

import (
	"cmp"
	"context"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/echo/echo/internal/core"
)

// dueScript leases the records that have been due longest.
//
//	KEYS:  the due indexes of one shard or more
//	ARGV:  age and lease in milliseconds, the limit for each index
//	Reply: the records
var dueScript = goredis.NewScript(clock + `
local all = {}
for _, due in ipairs(KEYS) do
  for _, record in ipairs(redis.call('ZRANGEBYSCORE', due, '-inf', ms(now - ARGV[1]), 'LIMIT', 0, ARGV[3])) do
    redis.call('ZREM', due, record)
    redis.call('ZADD', due, ms(now + ARGV[2]), record)
    all[#all + 1] = record
  end
end
return all
`)

// Due implements store.Store. Every shard with due records gives at least one.
func (s *Store) Due(ctx context.Context, p core.Part, age, lease time.Duration, limit int) ([]string, error) {
	keys := make([]string, shards)
	for i, sh := range s.shards {
		keys[i] = sh.due(p)
	}
	args := []any{age.Milliseconds(), lease.Milliseconds(), (limit + shards - 1) / shards}
	if !s.slotted.Load() {
		due, err := s.dueTogether(ctx, keys, args)
		if !goredis.HasErrorPrefix(err, "CROSSSLOT") {
			return due, err
		}
		s.slotted.Store(true) // a cluster behind one address
	}
	return s.dueApart(ctx, p, args)
}

// dueTogether costs an idle server one command, since an empty index does not exist.
func (s *Store) dueTogether(ctx context.Context, keys []string, args []any) ([]string, error) {
	if count, err := s.client.Exists(ctx, keys...).Result(); count == 0 {
		return nil, err
	}
	return dueScript.Run(ctx, s.client, keys, args...).StringSlice()
}

// dueApart gives the records of the shards that answer, beside the error of any that do not.
func (s *Store) dueApart(ctx context.Context, p core.Part, args []any) (due []string, _ error) {
	exist, err := eachShard(ctx, s, func(pipe goredis.Pipeliner, sh shard) *goredis.IntCmd { return pipe.Exists(ctx, sh.due(p)) })
	pipe := s.client.Pipeline()
	for i, sh := range s.shards {
		if exist[i].Val() > 0 {
			dueScript.Eval(ctx, pipe, []string{sh.due(p)}, args...) // a pipeline cannot fall back to it from EvalSha
		}
	}
	commands, failure := pipe.Exec(ctx)
	for _, command := range commands {
		records, _ := command.(*goredis.Cmd).StringSlice()
		due = append(due, records...)
	}
	return due, cmp.Or(err, failure)
}

// backlogScript counts the records that are due within a time.
//
//	KEYS:  due
//	ARGV:  milliseconds
var backlogScript = goredis.NewScript(clock + `
return redis.call('ZCOUNT', KEYS[1], '-inf', ms(now + ARGV[1]))
`)

// Backlog implements store.Store.
func (s *Store) Backlog(ctx context.Context, p core.Part, within time.Duration) (int, error) {
	commands, err := eachShard(ctx, s, func(pipe goredis.Pipeliner, sh shard) *goredis.Cmd {
		return backlogScript.Eval(ctx, pipe, []string{sh.due(p)}, within.Milliseconds())
	})
	count := 0
	for _, command := range commands {
		some, _ := command.Int() // err has the first failure
		count += some
	}
	return count, err
}
