package redis

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	goredis "github.com/redis/go-redis/v9"

	"github.com/echo/echo/internal/store"
)

// ErrUnfit is the error of a server that Echo cannot work on.
var ErrUnfit = errors.New("this Redis cannot hold Echo's records")

// formatScript changes the format if it is the expected one, and returns it.
//
//	KEYS:  format
//	ARGV:  from, to
var formatScript = goredis.NewScript(`
local format = redis.call('GET', KEYS[1]) or ''
if format ~= ARGV[1] then return format end
redis.call('SET', KEYS[1], ARGV[2])
return ARGV[2]
`)

// SwapFormat implements store.Store.
func (s *Store) SwapFormat(ctx context.Context, from, to string) (string, error) {
	format, err := formatScript.Run(ctx, s.client, []string{s.formatKey()}, from, to).Text()
	return format, explained(err)
}

// checkpointScript moves a checkpoint unless the server has another life than the
// checkpoint has, and that life is not settled. A life is the id of replication, which
// a restart and a promotion both change. It is read here, so that no failover can come
// between that and the write.
//
//	KEYS:  checkpoint
//	ARGV:  offset, then the lives that are settled
//	Reply: nothing; or the checkpoint's offset and the server's life
var checkpointScript = goredis.NewScript(`
local told, info = pcall(redis.call, 'INFO', 'replication')
local life = told and string.match(info, 'master_replid:(%w+)') or 'unknown'
local last = redis.call('HMGET', KEYS[1], 'offset', 'life')
local sound = last[2] == life
for at = 2, #ARGV do sound = sound or ARGV[at] == life end
if not sound then return {tonumber(last[1]) or 0, life} end
if last[1] ~= ARGV[1] or last[2] ~= life then
  redis.call('DEL', KEYS[1])
  redis.call('HSET', KEYS[1], 'offset', ARGV[1], 'life', life)
end
return {}
`)

// spread returns shards among which each server has one, if it has any.
func (s *Store) spread() []shard {
	if isCluster(s.client) {
		return s.shards[:]
	}
	return s.shards[:1]
}

// Checkpoint implements store.Store.
func (s *Store) Checkpoint(ctx context.Context, offset uint64, settled *store.Doubt) (doubt *store.Doubt, err error) {
	args := []any{offset}
	if settled != nil {
		for _, life := range settled.Lives {
			args = append(args, life)
		}
	}
	for _, sh := range s.spread() {
		reply, err := checkpointScript.Run(ctx, s.client, []string{sh.checkpoint()}, args...).Slice()
		if err != nil {
			return nil, err
		}
		if len(reply) == 0 {
			continue
		}
		after := uint64(reply[0].(int64))
		if doubt == nil {
			doubt = &store.Doubt{After: after}
		}
		doubt.After = min(doubt.After, after)
		doubt.Lives = append(doubt.Lives, reply[1].(string))
	}
	return doubt, nil
}

// Check implements store.Store. It refuses a server that is too old with ErrUnfit.
func (s *Store) Check(ctx context.Context) (warnings []string, err error) {
	var mu sync.Mutex
	visit := func(ctx context.Context, server *goredis.Client) error {
		found, err := inspect(ctx, server)
		mu.Lock()
		defer mu.Unlock()
		warnings = append(warnings, found...)
		return err
	}
	if cluster, ok := s.client.(*goredis.ClusterClient); ok {
		err = cluster.ForEachMaster(ctx, visit)
	} else {
		err = visit(ctx, s.client.(*goredis.Client))
	}
	if err == nil {
		err = s.probe(ctx)
	}
	slices.Sort(warnings)
	return slices.Compact(warnings), err
}

// probe sends a write that changes nothing, and that a server refuses whenever it
// would refuse a commit.
func (s *Store) probe(ctx context.Context) error {
	_, err := s.client.Pipelined(ctx, func(pipe goredis.Pipeliner) error {
		for _, sh := range s.spread() {
			pipe.SetXX(ctx, sh.probe(), "", 0)
		}
		return nil
	})
	return explained(err)
}

// inspect goes by INFO, since hosted servers often refuse CONFIG.
func inspect(ctx context.Context, server *goredis.Client) (warnings []string, err error) {
	info := server.InfoMap(ctx)
	if goredis.IsPermissionError(info.Err()) {
		return []string{"Redis refuses INFO, so Echo can neither check its settings nor notice a failover at once; allow the command"}, nil
	} else if info.Err() != nil {
		return nil, info.Err()
	}
	var major, minor int
	version := info.Item("Server", "redis_version")
	_, err = fmt.Sscanf(version, "%d.%d", &major, &minor)
	tooOld := err == nil && (major < 6 || major == 6 && minor < 2)
	if tooOld {
		return nil, fmt.Errorf("%w: it has version %s; use 6.2 or later", ErrUnfit, version)
	}
	if policy := info.Item("Memory", "maxmemory_policy"); policy != "" && policy != "noeviction" {
		warnings = append(warnings, "Redis has maxmemory-policy "+policy+", under which it silently drops Echo's data when it is full; set maxmemory-policy noeviction")
	}
	return warnings, nil
}

// explained marks the error of a full server, and adds the way out.
func explained(err error) error {
	if err != nil && strings.Contains(err.Error(), "OOM command not allowed") {
		return fmt.Errorf("%w: Redis answers \"OOM command not allowed\"; delete or prune records, or raise its maxmemory", store.ErrFull)
	}
	return err
}
