package redis

import (
	"context"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/echo/echo/internal/store"
)

// swapLeadScript sets a lead if it has the expected value. An empty value stands for an
// absent lead.
//
//	KEYS:  lead
//	ARGV:  old, new, milliseconds to live
//	Reply: 1 if it was set, or else its value
var swapLeadScript = goredis.NewScript(`
local now = redis.call('GET', KEYS[1]) or ''
if now ~= ARGV[1] then return now end
if ARGV[2] == '' or tonumber(ARGV[3]) <= 0 then
  redis.call('DEL', KEYS[1])
else
  redis.call('SET', KEYS[1], ARGV[2], 'PX', ARGV[3])
end
return 1
`)

// Leads implements store.Store.
func (s *Store) Leads(ctx context.Context, keys []string) ([][]byte, error) {
	if len(keys) == 0 {
		return nil, nil
	}
	names := make([]string, len(keys))
	for i, key := range keys {
		names[i] = s.leadKey(key)
	}
	reply, err := promptly(ctx, func() ([]any, error) { return s.getAll(ctx, names) })
	return valuesOf(reply, len(keys)), err
}

// getAll is MGET, which a cluster refuses for keys of several slots.
func (s *Store) getAll(ctx context.Context, names []string) ([]any, error) {
	if !s.slotted.Load() {
		values, err := s.client.MGet(ctx, names...).Result()
		if !goredis.HasErrorPrefix(err, "CROSSSLOT") {
			return values, err
		}
		s.slotted.Store(true) // a cluster behind one address
	}
	pipe := s.client.Pipeline()
	commands := make([]*goredis.SliceCmd, len(names))
	for i, name := range names {
		commands[i] = pipe.MGet(ctx, name) // unlike GET, it has no error for an absent key
	}
	if _, err := pipe.Exec(ctx); err != nil {
		return nil, err
	}
	var values []any
	for _, command := range commands {
		values = append(values, command.Val()...)
	}
	return values, nil
}

// SwapLeads implements store.Store.
func (s *Store) SwapLeads(ctx context.Context, swaps []store.LeadSwap, ttl time.Duration) ([]store.LeadResult, error) {
	pipe := s.client.Pipeline()
	for _, swap := range swaps {
		// Eval, because a pipeline cannot fall back to it from EvalSha.
		swapLeadScript.Eval(ctx, pipe, []string{s.leadKey(swap.Key)}, string(swap.Old), string(swap.New), ttl.Milliseconds())
	}
	commands, err := promptly(ctx, func() ([]goredis.Cmder, error) { return pipe.Exec(ctx) })
	if err != nil {
		return nil, explained(err)
	}
	results := make([]store.LeadResult, len(swaps))
	for i, command := range commands {
		now, refused := command.(*goredis.Cmd).Val().(string)
		results[i].Done = !refused
		if now != "" {
			results[i].Now = []byte(now)
		}
	}
	return results, nil
}
