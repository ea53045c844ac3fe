package redis

import (
	"context"
	"slices"
	"strconv"
	"strings"

	goredis "github.com/redis/go-redis/v9"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/store"
	"github.com/echo/echo/pkg/events"
)

// setText leaves a text as it is if that is nil.
func (e *edits) setText(key, record string, text *string) {
	switch {
	case text == nil:
	case *text == "":
		e.add("HDEL", key, record)
	default:
		e.add("HSET", key, record, *text)
	}
}

// lists keeps the lists of records, and the tenant's usage.
func (e *edits) lists(sh shard, record string, c core.Change) {
	l := c.Listing
	tenant, _ := events.SplitRecord(record)
	if c.Wipe {
		e.add("ZREM", sh.records(), record)
		l.Title, l.Topic = new(""), new("")
	} else if l.Enters {
		e.add("ZADD", sh.records(), 0, record)
	}
	for _, scope := range slices.Compact([]string{"", tenant}) {
		if c.Wipe {
			e.add("ZREM", sh.recent(scope), record)
		} else if !l.Updated.IsZero() {
			e.add("ZADD", sh.recent(scope), l.Updated.UnixMicro(), record)
		}
	}
	e.setText(sh.titles(), record, l.Title)
	e.setText(sh.topics(), record, l.Topic)
	if l.Disowned != "" {
		e.add("HDEL", sh.owned(l.Disowned), record)
	}
	if l.Owner != "" {
		e.add("HSET", sh.owned(l.Owner), record, store.EncodeHolding(l.Holding))
	}
	for name, count := range l.Usage {
		e.add("HINCRBY", sh.usage(tenant), name, count)
	}
	for name, count := range l.Proxied {
		e.add("HINCRBY", sh.usage(core.Everyone), name, count)
	}
}

// Records implements store.Store.
func (s *Store) Records(ctx context.Context, after string, limit int) (ids []string, err error) {
	page, _, err := s.List(ctx, store.Selection{After: store.Listed{Record: after}, Limit: limit})
	for _, l := range page {
		ids = append(ids, l.Record)
	}
	return ids, err
}

// A share returns one shard's part of a list, once the pipeline has run: its candidates for the
// page, and its total.
type share func() ([]store.Listed, int)

// List implements store.Store. Only a selection by text reads more than a page of each shard, or
// than one user's records.
func (s *Store) List(ctx context.Context, sel store.Selection) (page []store.Listed, total int, err error) {
	atOnce := shards
	if sel.Text != "" && sel.Owner == "" {
		atOnce = 1 // Redis serves nobody else within a pipeline
	}
	for numbers := range slices.Chunk(core.Range(0, shards-1), atOnce) {
		pipe, shares := s.client.Pipeline(), []share{}
		for _, number := range numbers {
			shares = append(shares, shareOf(ctx, pipe, s.shards[number], sel))
		}
		if _, err := pipe.Exec(ctx); err != nil {
			return nil, 0, err
		}
		for _, share := range shares {
			some, count := share()
			page, total = sel.Page(append(page, some...)), total+count
		}
	}
	return page, total, nil
}

func shareOf(ctx context.Context, pipe goredis.Pipeliner, sh shard, sel store.Selection) share {
	switch {
	case sel.Text != "" || sel.Owner != "":
		return matching(ctx, pipe, sh, sel)
	case sel.Recent:
		return byRecency(ctx, pipe, sh, sel)
	}
	return byID(ctx, pipe, sh, sel)
}

func byID(ctx context.Context, pipe goredis.Pipeliner, sh shard, sel store.Selection) share {
	before, end := "", "+"
	if sel.Tenant != "" {
		before, end = sel.Tenant+":", "("+sel.Tenant+";" // the byte after the colon
	}
	total := pipe.ZLexCount(ctx, sh.records(), "("+before, end)
	ids := pipe.ZRangeArgs(ctx, goredis.ZRangeArgs{
		Key: sh.records(), Start: "(" + max(before, sel.After.Record), Stop: end, ByLex: true, Count: int64(sel.Limit),
	})
	return func() (some []store.Listed, _ int) {
		for _, id := range ids.Val() {
			some = append(some, store.Listed{Record: id})
		}
		return some, int(total.Val())
	}
}

func byRecency(ctx context.Context, pipe goredis.Pipeliner, sh shard, sel store.Selection) share {
	key, latest := sh.recent(sel.Tenant), "+inf"
	var ranges []*goredis.ZSliceCmd
	if sel.After.Record != "" {
		tie := strconv.FormatInt(sel.After.Updated, 10)
		latest = "(" + tie
		ranges = append(ranges, pipe.ZRangeByScoreWithScores(ctx, key, &goredis.ZRangeBy{Min: tie, Max: tie}))
	}
	ranges = append(ranges, pipe.ZRevRangeByScoreWithScores(ctx, key, &goredis.ZRangeBy{Min: "-inf", Max: latest, Count: int64(sel.Limit)}))
	total := pipe.ZCard(ctx, key)
	return func() (some []store.Listed, _ int) {
		for _, found := range ranges {
			for _, z := range found.Val() {
				some = append(some, store.Listed{Record: z.Member.(string), Updated: int64(z.Score)})
			}
		}
		return some, int(total.Val())
	}
}

// matchScript returns the records of one shard that have a text.
//
//	KEYS:  recent, titles, topics, and perhaps owned, which then has the candidates
//	ARGV:  the text, the byte of an id from which it counts, '1' if the times are wanted
//	Reply: one string of "<record> <updated> " for each, where updated may be 0
var matchScript = goredis.NewScript(`
local recent, titles, topics, owned = KEYS[1], KEYS[2], KEYS[3], KEYS[4]
local text, from, timed = ARGV[1], tonumber(ARGV[2]), ARGV[3] == '1'
local records = owned and redis.call('HKEYS', owned) or redis.call('ZRANGE', recent, 0, -1)
local function has(field, at) return field and string.find(field, text, at, true) end
local found = {}
for first = 1, #records, 1000 do
  local last = math.min(first + 999, #records)
  local title = redis.call('HMGET', titles, unpack(records, first, last))
  local topic = redis.call('HMGET', topics, unpack(records, first, last))
  for i = 1, #title do
    local record = records[first + i - 1]
    if has(title[i], 1) or has(topic[i], 1) or has(string.lower(record), from) then
      found[#found + 1] = record
      found[#found + 1] = timed and redis.call('ZSCORE', recent, record) or '0'
    end
  end
end
return table.concat(found, ' ')
`)

func matching(ctx context.Context, pipe goredis.Pipeliner, sh shard, sel store.Selection) share {
	keys := []string{sh.recent(sel.Tenant), sh.titles(), sh.topics()}
	if sel.Owner != "" {
		keys = append(keys, sh.owned(sel.Owner))
	}
	// Eval, because a pipeline cannot fall back to it from EvalSha.
	reply := matchScript.Eval(ctx, pipe, keys, sel.Text, len(events.JoinRecord(sel.Tenant, ""))+1, sel.Recent)
	return func() (all []store.Listed, _ int) {
		text, _ := reply.Text() // the pipeline has not failed
		for pair := range slices.Chunk(strings.Fields(text), 2) {
			updated, _ := strconv.ParseFloat(pair[1], 64) // a score
			all = append(all, store.Listed{Record: pair[0], Updated: int64(updated)})
		}
		return all, len(all)
	}
}

// Holdings implements store.Store.
func (s *Store) Holdings(ctx context.Context, owner string) ([]core.Holding, error) {
	return promptly(ctx, func() (all []core.Holding, err error) {
		commands, err := eachShard(ctx, s, func(pipe goredis.Pipeliner, sh shard) *goredis.MapStringStringCmd {
			return pipe.HGetAll(ctx, sh.owned(owner))
		})
		for _, command := range commands {
			for record, value := range command.Val() {
				all = append(all, store.DecodeHolding(record, value))
			}
		}
		return all, err
	})
}
