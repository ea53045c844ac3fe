// Package store says what Echo asks of the place that holds its records. The three
// kinds are in its folders, and all pass the one suite of tests here.
package store

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/echo/echo/internal/core"
)

// Errors of a commit that was refused. Any other error is an outage, and the
// commit may or may not have been applied.
var (
	ErrConflict  = errors.New("the record changed since it was loaded")
	ErrClaimLost = errors.New("another worker has claimed the record")
)

// ErrFull is an outage that lasts until the store has room again.
var ErrFull = errors.New("the store is full")

// Outbox stands in the due index for the work of publishing events.
const Outbox core.Part = "outbox"

// In these fields a store keeps the number of the latest event, and the offset of
// Front.Published. A wipe leaves them.
const (
	SeqKey    = "seq"
	OffsetKey = "offset"
)

// Seq returns the number of the latest event, from a view that has the SeqKey.
func Seq(s *core.State) uint64 {
	seq, _ := strconv.ParseUint(s.Stored(SeqKey), 10, 64) // absent is 0
	return seq
}

// Offset returns that of the latest event published, from a view that has the OffsetKey.
func Offset(s *core.State) uint64 {
	offset, _ := strconv.ParseUint(s.Stored(OffsetKey), 10, 64) // absent is 0
	return offset
}

// WakesKey is the field in which a store counts the times that a stage was woken.
func WakesKey(p core.Part) string { return "wakes:" + string(p) }

// RememberFor is how long a store knows a commit that asks for it.
const RememberFor = 10 * time.Minute

// A Store holds records. It knows nothing of what their fields mean.
type Store interface {
	// Fields returns a record's fields from one moment, nil for absent ones. It
	// returns when ctx ends, whatever the server does.
	Fields(ctx context.Context, record string, keys []string) ([][]byte, error)
	// Load is Fields for a stage. Like Commit and Outbox, it may share a round trip with
	// those of other records, and may outlast ctx by as long as that takes.
	Load(ctx context.Context, record string, keys []string) ([][]byte, error)
	// FieldsOfEach is Fields for the keys of several records, in one round trip.
	FieldsOfEach(ctx context.Context, keys map[string][]string) (map[string][][]byte, error)
	// Secrets returns a record's secrets, unless they have expired.
	Secrets(ctx context.Context, record string) (map[string][]byte, error)
	Commit(ctx context.Context, record string, c Commit) (Receipt, error)

	// Claim takes a stage's claim on a record if it is free, has expired, or has
	// this token already. Either way, the stage is next due when the claim expires.
	Claim(ctx context.Context, record string, c Claim, ttl time.Duration) (bool, error)
	// Renew extends a claim, unless another token has taken it since.
	Renew(ctx context.Context, record string, c Claim, ttl time.Duration) (bool, error)
	// Release frees a claim, and says whether the stage was woken since it rested.
	Release(ctx context.Context, record string, c Claim) (woken bool, err error)

	// Outbox applies a trim, and returns the front with at most limit events. It works
	// on a full store too.
	Outbox(ctx context.Context, record string, trim Trim, limit int) (Front, error)

	// Due returns about limit records that have been due for age or longer, and
	// makes them due again after lease, so that other workers get other records.
	Due(ctx context.Context, p core.Part, age, lease time.Duration, limit int) ([]string, error)
	// Backlog counts the records for which a stage has work, or that wait for less
	// than within.
	Backlog(ctx context.Context, p core.Part, within time.Duration) (int, error)
	// Records returns up to limit ids after the given one, in order.
	Records(ctx context.Context, after string, limit int) ([]string, error)
	// List returns a page of the records that a selection has, and how many it has in all.
	List(ctx context.Context, s Selection) (page []Listed, total int, err error)
	// Holdings returns an owner's records, in one round trip.
	Holdings(ctx context.Context, owner string) ([]core.Holding, error)

	// Usage returns a tenant's counters. Commits add to them, and so does AddUsage.
	Usage(ctx context.Context, tenant string) (map[string]int, error)
	AddUsage(ctx context.Context, tenant string, counts map[string]int) error
	DropUsage(ctx context.Context, tenant string) error

	// Register returns a small table that belongs to no record. It leaves the entries out if
	// their version is the known one.
	Register(ctx context.Context, name, known string) (Register, error)
	// Entry returns one of a register, or nil.
	Entry(ctx context.Context, register, key string) ([]byte, error)
	// SwapEntry sets an entry to next if it has old, and says whether it has next then. Nil stands
	// for an absent one, and no key is empty. It works on a full store too.
	SwapEntry(ctx context.Context, register, key string, old, next []byte) (bool, error)

	// Leads returns the lead of each key, nil for absent ones, in one round trip. Leads are
	// the proxy's way from a hash to a record. They belong to no record, expire, and may be
	// lost or go back to an earlier value. Their keys are hex, and no value is empty.
	//
	// Leads and SwapLeads are on the path of every proxied request. They wait for no disk,
	// and return when ctx ends, whatever the server does.
	Leads(ctx context.Context, keys []string) ([][]byte, error)
	// SwapLeads applies the swaps in one round trip, each atomically by itself. A lead that
	// is set lives for ttl from now. After an error, any of them may have been applied.
	SwapLeads(ctx context.Context, swaps []LeadSwap, ttl time.Duration) ([]LeadResult, error)

	// SwapFormat changes the store's format to another if it is from, and returns what
	// it is then. A new store has "".
	SwapFormat(ctx context.Context, from, to string) (string, error)
	// Checkpoint notes that the store has the commits of all events up to an offset of
	// the stream. If it may have gone back in time since the last call, it notes nothing
	// and returns a doubt, until that doubt is passed to it as settled.
	Checkpoint(ctx context.Context, offset uint64, settled *Doubt) (*Doubt, error)
	// Check returns an error if the store cannot take commits, and warnings of settings
	// under which it may lose them.
	Check(ctx context.Context) (warnings []string, err error)

	Close() error
}

// A Register is a table at one moment.
type Register struct {
	// Version changes with each swap, and is "" before the first.
	Version string
	Entries map[string][]byte
}

// A LeadSwap sets a lead to New if it still has Old. Nil stands for an absent lead.
type LeadSwap struct {
	Key      string
	Old, New []byte
}

// A LeadResult says that a swap was done, or else what the lead has now. That may be the
// swap's own New, if it was sent again because a reply was lost.
type LeadResult struct {
	Done bool
	Now  []byte
}

// A Doubt says that a store may lack the commits of events after an offset.
type Doubt struct {
	After uint64
	// Lives name the store's servers as they are now. A server that is started again or
	// replaced has another name.
	Lives []string
}

// A Claim is one worker's right to a stage's work on a record.
type Claim struct {
	Part  core.Part
	Token string
}

// A Commit is a change, and what the stage that made it has to add.
type Commit struct {
	core.Change
	// Payloads are Change.Events as the outbox holds them.
	Payloads [][]byte
	// Claim, if it has a token, must be the latest that was taken. It may have
	// expired: what a model returned during an outage is still good.
	Claim Claim
	// Rest says that the stage has caught up.
	Rest *Rest
	// ID, if set, is remembered, and a repeat of the commit succeeds without
	// effect. Without it a repeat is a conflict, which costs only a reload.
	ID string
}

// Rest takes a stage off the due index, or makes it due at Until, unless it was
// woken after it loaded the record.
type Rest struct {
	Part core.Part
	// Wakes is the WakesKey field as the stage loaded it.
	Wakes string
	Until time.Time
}

// A Receipt is the state of the record just after a commit.
type Receipt struct {
	// Seq is the latest event, and Published the latest known to be in the stream.
	Seq       uint64
	Published core.Place
	// Woken says that the commit's Rest came too late.
	Woken bool
	// Repeat says that the commit had been applied before.
	Repeat bool
}

// Front is the start of a record's outbox.
type Front struct {
	// Published is the latest event that has left the outbox.
	Published core.Place
	// Payloads are the events after it.
	Payloads [][]byte
}

// A Trim takes published events out of an outbox. It does nothing unless the outbox
// is as its maker saw it: it begins after event From, and of its first Count events
// the last is of Commit. The zero value does nothing.
type Trim struct {
	From   uint64
	Count  int
	Commit string
	// To becomes Front.Published. If that is more than Count past From, the events
	// that are left get higher numbers.
	To core.Place
	// First, if set, is a payload to put before them.
	First  []byte
	Trails core.Trails
}
