// Package redis is the store of a deployment: Redis or Valkey, alone, behind
// Sentinel or as a cluster.
package redis

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"time"

	goredis "github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/store"
)

// go-redis would write to stderr what it also returns as errors.
func init() { logging.Disable() }

// Store implements store.Store.
type Store struct {
	client goredis.UniversalClient
	prefix string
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
	return &Store{client: client, prefix: prefix}, nil
}

func newClient(rawURL string) (goredis.UniversalClient, error) {
	parsed, err := url.Parse(rawURL)
	if err != nil {
		return nil, errors.New("it cannot be parsed")
	}
	query := parsed.Query()
	cluster := query.Get("cluster") == "true"
	query.Del("cluster")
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

// Close closes the connections.
func (s *Store) Close() error { return s.client.Close() }

// Fields implements store.Store.
func (s *Store) Fields(ctx context.Context, record string, keys []string) ([][]byte, error) {
	keys = slices.Clone(keys) // the call may outlive this function
	reply, err := promptly(ctx, func() ([]any, error) {
		return s.client.HMGet(ctx, s.shardOf(record).fields(record), keys...).Result()
	})
	return valuesOf(reply, len(keys)), err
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

// Commit implements store.Store.
func (s *Store) Commit(ctx context.Context, record string, c store.Commit) (store.Receipt, error) {
	sh := s.shardOf(record)
	keys := []string{sh.fields(record), sh.outbox(record), sh.secrets(record), sh.commit(c.ID)}
	for _, p := range dueParts {
		keys = append(keys, sh.due(p))
	}
	edits := listEdits(sh, record, c.Change)
	reply, err := commitScript.Run(ctx, s.client, append(keys, edits.keys...), commitArgs(record, c, edits.args)...).Slice()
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

// commitArgs follows the contract of commitScript.
func commitArgs(record string, c store.Commit, edits []any) []any {
	var remember, restPart, restWakes, restFor any = "", "", "", ""
	if c.ID != "" {
		remember = store.RememberFor.Milliseconds()
	}
	if c.Rest != nil {
		restPart, restWakes = string(c.Rest.Part), c.Rest.Wakes
		if !c.Rest.Until.IsZero() {
			restFor = time.Until(c.Rest.Until).Milliseconds() + 1
		}
	}
	args := []any{
		record, remember, string(c.Claim.Part), c.Claim.Token,
		c.Overdraw, c.Wipe, c.SecretTTL.Milliseconds(),
		restPart, restWakes, restFor,
	}

	var expect, payloads, wake []any
	for key, want := range c.Expect {
		expect = append(expect, key, want)
	}
	setFields, dropFields := splitWrites(c.Set)
	setSecrets, dropSecrets := splitWrites(c.Secrets)
	for _, payload := range c.Payloads {
		payloads = append(payloads, payload)
	}
	for _, part := range c.Wake {
		wake = append(wake, string(part))
	}
	for _, list := range [][]any{expect, setFields, dropFields, setSecrets, dropSecrets, payloads, wake, edits} {
		args = append(args, len(list))
		args = append(args, list...)
	}
	return args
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

// Outbox implements store.Store.
func (s *Store) Outbox(ctx context.Context, record string, trim store.Trim, limit int) (front store.Front, err error) {
	sh := s.shardOf(record)
	keys := []string{sh.fields(record), sh.outbox(record), sh.due(store.Outbox)}
	args := []any{record, limit, trim.From, trim.Count, trim.Commit + " ", trim.To.Seq, trim.To.Offset, trim.First}
	for key, text := range trim.Trails {
		args = append(args, key, text)
	}
	reply, err := outboxScript.Run(ctx, s.client, keys, args...).Slice()
	if err != nil {
		return front, err
	}
	front.Published = core.Place{Seq: uint64(reply[0].(int64)), Offset: uint64(reply[1].(int64))}
	for _, payload := range reply[2].([]any) {
		front.Payloads = append(front.Payloads, []byte(payload.(string)))
	}
	return front, nil
}

// eachShard sends one command to each shard, in one pipeline.
func eachShard[C any](ctx context.Context, s *Store, send func(goredis.Pipeliner, shard) C) ([]C, error) {
	commands := make([]C, shards)
	_, err := s.client.Pipelined(ctx, func(pipe goredis.Pipeliner) error {
		for i := range commands {
			commands[i] = send(pipe, s.shard(i))
		}
		return nil
	})
	return commands, err
}

// Due implements store.Store. Every shard with due records gives at least one.
func (s *Store) Due(ctx context.Context, p core.Part, age, lease time.Duration, limit int) ([]string, error) {
	commands, err := eachShard(ctx, s, func(pipe goredis.Pipeliner, sh shard) *goredis.Cmd {
		// Eval, because a pipeline cannot fall back to it from EvalSha.
		return dueScript.Eval(ctx, pipe, []string{sh.due(p)}, age.Milliseconds(), lease.Milliseconds(), (limit+shards-1)/shards)
	})
	var due []string
	for _, command := range commands {
		records, _ := command.StringSlice() // err has the first failure; other shards still count
		due = append(due, records...)
	}
	return due, err
}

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
