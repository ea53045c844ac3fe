package redis

import (
	"context"
	"crypto/rand"
	"errors"
	"strconv"

	goredis "github.com/redis/go-redis/v9"

	"github.com/echo/echo/internal/store"
)

// versionField is the one of a register's hash that is no entry.
const versionField = ""

// swapEntryScript sets an entry if it has the expected value. An empty value stands for an
// absent entry. It begins by deleting the version, so a full Redis runs it.
//
//	KEYS:  register
//	ARGV:  key, old, next, version
//	Reply: 1 if the entry has next
var swapEntryScript = goredis.NewScript(`
local now = redis.call('HGET', KEYS[1], ARGV[1]) or ''
if now == ARGV[3] then return 1 end
if now ~= ARGV[2] then return 0 end
redis.call('HDEL', KEYS[1], '', ARGV[1])
redis.call('HSET', KEYS[1], '', ARGV[4])
if ARGV[3] ~= '' then redis.call('HSET', KEYS[1], ARGV[1], ARGV[3]) end
return 1
`)

// Register implements store.Store.
func (s *Store) Register(ctx context.Context, name, known string) (store.Register, error) {
	version, err := s.Entry(ctx, name, versionField)
	if err != nil || string(version) == known {
		return store.Register{Version: known}, err
	}
	fields, err := s.client.HGetAll(ctx, s.registerKey(name)).Result()
	r := store.Register{Version: fields[versionField], Entries: map[string][]byte{}}
	delete(fields, versionField)
	for key, value := range fields {
		r.Entries[key] = []byte(value)
	}
	return r, err
}

// Entry implements store.Store.
func (s *Store) Entry(ctx context.Context, register, key string) ([]byte, error) {
	value, err := s.client.HGet(ctx, s.registerKey(register), key).Bytes()
	if errors.Is(err, goredis.Nil) {
		return nil, nil
	}
	return value, err
}

// SwapEntry implements store.Store.
func (s *Store) SwapEntry(ctx context.Context, register, key string, old, next []byte) (bool, error) {
	return swapEntryScript.Run(ctx, s.client, []string{s.registerKey(register)}, key, string(old), string(next), rand.Text()).Bool()
}

// Usage implements store.Store.
func (s *Store) Usage(ctx context.Context, tenant string) (map[string]int, error) {
	commands, err := eachShard(ctx, s, func(pipe goredis.Pipeliner, sh shard) *goredis.MapStringStringCmd {
		return pipe.HGetAll(ctx, sh.usage(tenant))
	})
	counts := map[string]int{}
	for _, command := range commands {
		for name, digits := range command.Val() {
			count, _ := strconv.Atoi(digits) // HINCRBY wrote it
			counts[name] += count
		}
	}
	return counts, err
}

// AddUsage implements store.Store.
func (s *Store) AddUsage(ctx context.Context, tenant string, counts map[string]int) error {
	pipe := s.client.Pipeline()
	for name, count := range counts {
		pipe.HIncrBy(ctx, s.shardOf(tenant).usage(tenant), name, int64(count))
	}
	_, err := pipe.Exec(ctx)
	return explained(err)
}

// DropUsage implements store.Store.
func (s *Store) DropUsage(ctx context.Context, tenant string) error {
	_, err := eachShard(ctx, s, func(pipe goredis.Pipeliner, sh shard) *goredis.IntCmd { return pipe.Del(ctx, sh.usage(tenant)) })
	return err
}
