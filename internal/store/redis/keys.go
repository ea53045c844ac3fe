package redis

import (
	"hash/fnv"
	"strconv"

	"github.com/echo/echo/internal/core"
)

// shards is how many hash tags the records are spread over. A record's keys and
// its shard's indexes have one tag, so one script can write them on a cluster.
// It is part of the stored format.
const shards = 32

// A shard is the start of its keys: <prefix>:{<prefix>.<number>}:
type shard string

func shardsOf(prefix string) (all [shards]shard) {
	for number := range all {
		all[number] = shard(prefix + ":{" + prefix + "." + strconv.Itoa(number) + "}:")
	}
	return all
}

func shardNumber(record string) uint32 {
	hash := fnv.New32a()
	hash.Write([]byte(record))
	return hash.Sum32() % shards
}

func (s *Store) shardOf(record string) shard { return s.shards[shardNumber(record)] }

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
