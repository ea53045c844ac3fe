// Package redis is the store of a deployment: Redis or Valkey, alone, behind
// Sentinel or as a cluster.
package redis

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"sync/atomic"
	"time"

	goredis "github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"

	"github.com/echo/echo/internal/store"
)

// go-redis would write to stderr what it also returns as errors.
func init() { logging.Disable() }

// Store implements store.Store.
type Store struct {
	client goredis.UniversalClient
	prefix string
	shards [shards]shard
	lanes  [shards]*lane
	// slotted says that no command may have the keys of two shards, or two leads.
	slotted atomic.Bool
}

// New returns a store whose keys begin with prefix. It does not connect.
//
// The URL is redis://[user:password@]host:port[/db], or rediss:// for TLS. With
// ?cluster=true it names a node of a cluster, with ?master_name=NAME a sentinel, and
// with &addr=host:port more of them.
//
// It returns the interface, because a package that sees the type compiles go-redis's
// generic types once more, which takes seconds.
func New(rawURL, prefix string) (store.Store, error) {
	client, err := newClient(rawURL)
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err // the rest quotes the URL, with its password
	}
	if err != nil {
		return nil, fmt.Errorf("the Redis URL: %w; want one such as redis://127.0.0.1:6379", err)
	}
	s := &Store{client: client, prefix: prefix, shards: shardsOf(prefix), lanes: newLanes(client)}
	s.slotted.Store(isCluster(client))
	return s, nil
}

func newClient(rawURL string) (goredis.UniversalClient, error) {
	parsed, err := url.Parse(rawURL)
	if err != nil {
		return nil, errors.New("it cannot be parsed")
	}
	query := parsed.Query()
	cluster := query.Get("cluster") == "true"
	query.Del("cluster")
	if !query.Has("protocol") {
		query.Set("protocol", "2") // under 3, go-redis looks for pushed messages before each command
	}
	parsed.RawQuery = query.Encode()
	if cluster {
		options, err := goredis.ParseClusterURL(parsed.String())
		if err != nil {
			return nil, err
		}
		options.ContextTimeoutEnabled = true
		return goredis.NewClusterClient(options), nil
	}
	if query.Has("master_name") {
		return newFailoverClient(parsed)
	}
	options, err := goredis.ParseURL(parsed.String())
	if err != nil {
		return nil, err
	}
	options.ContextTimeoutEnabled = true
	return goredis.NewClient(options), nil
}

// newFailoverClient takes the URL's user for the sentinels, and for the primary too
// unless the parameters username and password name another.
func newFailoverClient(parsed *url.URL) (goredis.UniversalClient, error) {
	options, err := goredis.ParseFailoverURL(parsed.String())
	if err != nil {
		return nil, err
	}
	if !parsed.Query().Has("password") {
		options.Username, options.Password = options.SentinelUsername, options.SentinelPassword
	}
	if options.TLSConfig != nil {
		options.TLSConfig.ServerName = "" // each server is checked under its own name
	}
	options.ContextTimeoutEnabled = true
	return goredis.NewFailoverClient(options), nil
}

// isCluster says whether the URL has named one.
func isCluster(client goredis.UniversalClient) bool {
	_, cluster := client.(*goredis.ClusterClient)
	return cluster
}

// Close closes the connections.
func (s *Store) Close() error { return s.client.Close() }

// Fields implements store.Store.
func (s *Store) Fields(ctx context.Context, record string, keys []string) ([][]byte, error) {
	command := s.readCommand(ctx, record, keys)
	reply, err := promptly(ctx, func() ([]any, error) {
		err := s.client.Process(ctx, command)
		return command.Val(), err
	})
	return valuesOf(reply, len(keys)), err
}

// Load implements store.Store.
func (s *Store) Load(ctx context.Context, record string, keys []string) ([][]byte, error) {
	command := s.readCommand(ctx, record, keys)
	if err := s.send(ctx, record, command); err != nil {
		return nil, err
	}
	return valuesOf(command.Val(), len(keys)), nil
}

func (s *Store) readCommand(ctx context.Context, record string, keys []string) *goredis.SliceCmd {
	words := append(make([]any, 0, 2+len(keys)), "hmget", s.shardOf(record).fields(record))
	for _, key := range keys {
		words = append(words, key)
	}
	return goredis.NewSliceCmd(ctx, words...)
}

// FieldsOfEach implements store.Store.
func (s *Store) FieldsOfEach(ctx context.Context, keys map[string][]string) (map[string][][]byte, error) {
	pipe, commands := s.client.Pipeline(), make(map[string]*goredis.SliceCmd, len(keys))
	for record, some := range keys {
		commands[record] = pipe.HMGet(ctx, s.shardOf(record).fields(record), some...)
	}
	if _, err := promptly(ctx, func() ([]goredis.Cmder, error) { return pipe.Exec(ctx) }); err != nil {
		return nil, err
	}
	values := make(map[string][][]byte, len(keys))
	for record, command := range commands {
		values[record] = valuesOf(command.Val(), len(keys[record]))
	}
	return values, nil
}

// valuesOf returns count values, nil for those that the reply lacks.
func valuesOf(reply []any, count int) [][]byte {
	values := make([][]byte, count)
	for i, value := range reply {
		if text, ok := value.(string); ok {
			values[i] = []byte(text)
		}
	}
	return values
}

// promptly returns when call does or ctx ends. go-redis takes no notice of a cancellation
// while it waits for a reply. An abandoned call goes on until the client's read timeout,
// so it must use nothing that the caller may change. go-redis does keep a deadline, so a call
// that has a near one is spared the goroutine.
func promptly[T any](ctx context.Context, call func() ([]T, error)) ([]T, error) {
	if deadline, has := ctx.Deadline(); has && time.Until(deadline) <= time.Second {
		return call()
	}
	type outcome struct {
		reply []T
		err   error
	}
	done := make(chan outcome, 1)
	go func() {
		reply, err := call()
		done <- outcome{reply, err}
	}()
	select {
	case o := <-done:
		return o.reply, o.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// Secrets implements store.Store.
func (s *Store) Secrets(ctx context.Context, record string) (map[string][]byte, error) {
	reply, err := s.client.HGetAll(ctx, s.shardOf(record).secrets(record)).Result()
	secrets := make(map[string][]byte, len(reply))
	for name, value := range reply {
		secrets[name] = []byte(value)
	}
	return secrets, err
}

// eachShard sends one command to each shard, in one pipeline.
func eachShard[C any](ctx context.Context, s *Store, send func(goredis.Pipeliner, shard) C) ([]C, error) {
	commands := make([]C, shards)
	_, err := s.client.Pipelined(ctx, func(pipe goredis.Pipeliner) error {
		for i := range commands {
			commands[i] = send(pipe, s.shards[i])
		}
		return nil
	})
	return commands, err
}
