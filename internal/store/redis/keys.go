package redis

import (
	"hash/fnv"
	"strconv"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/store"
)

// shards is how many hash tags the records are spread over. A record's keys and
// its shard's indexes have one tag, so one script can write them on a cluster.
// It is part of the stored format.
const shards = 32

// dueParts have a due index each.
var dueParts = []core.Part{store.Outbox, core.PartTopic, core.PartWindow, core.PartAgent}

// A shard is the start of its keys: <prefix>:{<prefix>.<number>}:
type shard string

func (s *Store) shard(number int) shard {
	return shard(s.prefix + ":{" + s.prefix + "." + strconv.Itoa(number) + "}:")
}

func (s *Store) shardOf(record string) shard {
	hash := fnv.New32a()
	hash.Write([]byte(record))
	return s.shard(int(hash.Sum32() % shards))
}

func (s *Store) formatKey() string { return s.prefix + ":format" }

func (s *Store) registerKey(name string) string { return s.prefix + ":register:" + name } // hash

// leadKey has no hash tag, so a cluster spreads the leads over its slots.
func (s *Store) leadKey(key string) string { return s.prefix + ":lead:" + key } // string, expiring

func (s shard) fields(record string) string  { return string(s) + "record:" + record }  // hash
func (s shard) outbox(record string) string  { return string(s) + "outbox:" + record }  // list
func (s shard) secrets(record string) string { return string(s) + "secrets:" + record } // hash, expiring
func (s shard) commit(id string) string      { return string(s) + "commit:" + id }      // string, expiring
func (s shard) due(p core.Part) string       { return string(s) + "due:" + string(p) }  // sorted set, by Unix milliseconds
func (s shard) checkpoint() string           { return string(s) + "checkpoint" }        // hash
func (s shard) probe() string                { return string(s) + "probe" }             // never exists
func (s shard) records() string              { return string(s) + "records" }           // sorted set, by name
func (s shard) titles() string               { return string(s) + "titles" }            // hash, by record
func (s shard) topics() string               { return string(s) + "topics" }            // hash, by record
func (s shard) owned(owner string) string    { return string(s) + "owned:" + owner }    // hash, by record
func (s shard) usage(tenant string) string   { return string(s) + "usage:" + tenant }   // hash of counters

// recent has a tenant's records, or with "" all.
func (s shard) recent(tenant string) string { return string(s) + "recent:" + tenant } // sorted set, by Unix microseconds
