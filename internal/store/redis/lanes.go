package redis

import (
	"context"

	goredis "github.com/redis/go-redis/v9"

	"github.com/echo/echo/internal/batch"
)

// longestPipeline bounds how long Redis serves nobody else.
const longestPipeline = 256

// A lane carries the stages' loads, commits and trims. Those of all records that come while
// one pipeline is under way make the next.
type lane = batch.Queue[goredis.Cmder]

// newLanes returns each shard's lane. In a cluster each has its own, so that a node that is
// down holds up no other's records.
func newLanes(client goredis.UniversalClient) (lanes [shards]*lane) {
	send := func(ctx context.Context, commands []goredis.Cmder) {
		if len(commands) == 1 {
			_ = client.Process(ctx, commands[0]) // the command has its error
			return
		}
		pipe := client.Pipeline()
		_ = pipe.BatchProcess(ctx, commands...) // it only queues
		_, _ = pipe.Exec(ctx)                   // each command has its own error, as a test holds
	}
	for i := range lanes {
		lanes[i] = lanes[0]
		if i == 0 || isCluster(client) {
			lanes[i] = &lane{Run: send, Most: longestPipeline}
		}
	}
	return lanes
}

// send runs a command in the lane of a record.
func (s *Store) send(ctx context.Context, record string, command goredis.Cmder) error {
	if err := s.lanes[shardNumber(record)].Do(ctx, command); err != nil {
		return err
	}
	return command.Err()
}

// run is send for a script.
func (s *Store) run(ctx context.Context, record string, script *goredis.Script, keys []string, args []any) ([]any, error) {
	words := append(make([]any, 0, 3+len(keys)+len(args)), "evalsha", script.Hash(), len(keys))
	for _, key := range keys {
		words = append(words, key)
	}
	command := goredis.NewCmd(ctx, append(words, args...)...)
	command.SetFirstKeyPos(3)
	err := s.send(ctx, record, command)
	if goredis.HasErrorPrefix(err, "NOSCRIPT") {
		return script.Eval(ctx, s.client, keys, args...).Slice()
	} else if err != nil {
		return nil, err
	}
	return command.Slice()
}
