// Package kv is a store.Store on any transactional set of tables. The memory and
// the bbolt store are both this one.
package kv

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"time"

	"github.com/echo/echo/internal/store"
)

// A DB runs transactions. Update need not roll back: this package writes nothing
// before it has checked all that can refuse a commit.
type DB interface {
	View(func(Tx) error) error
	Update(func(Tx) error) error
	Close() error
}

// A Tx reads and writes tables, which exist once they are written. A failure to
// write ends the transaction with that error.
type Tx interface {
	// Get returns a value that the caller may keep, or nil.
	Get(table, key string) []byte
	// Put deletes the key if value is nil.
	Put(table, key string, value []byte)
	Drop(table string)
	// Scan visits the keys after the given one in order, until visit says false.
	// The table must not change meanwhile.
	Scan(table, after string, visit func(key string, value []byte) bool)
}

// The tables. Those of one record end in its id.
const (
	fieldsOf   = "fields/"   // what store.Store.Fields reads
	outboxOf   = "outbox/"   // seq to payload
	dueOf      = "due/"      // of a part: record to time
	marks      = "marks"     // record to the latest event published
	records    = "records"   // the list: record to card
	ownedOf    = "owned/"    // of an owner: record to holding
	registerOf = "register/" // of a name
	usage      = "usage"     // tenant to its counters
	secrets    = "secrets"   // record to expiring[map]
	committed  = "commits"   // commit id to expiring[bool]
	about      = "echo"      // the format, the checkpoint, and the registers' versions
	leads      = "leads"     // key to its end and its value
	leadEnds   = "ends"      // a lead's end and its key, so in the order of expiry
)

// Store implements store.Store.
type Store struct {
	db DB
	// life differs each time that the database is opened, since it may have been
	// replaced by a copy.
	life   string
	recent recentLeads
}

// New returns a store on db.
func New(db DB) *Store { return &Store{db: db, life: rand.Text()} }

// Close writes the recent leads, and closes the database.
func (s *Store) Close() error { return errors.Join(s.writeLeads(), s.db.Close()) }

type expiring[T any] struct {
	Value   T         `json:"value"`
	Expires time.Time `json:"expires"`
}

func get[T any](tx Tx, table, key string) (value T) {
	_ = json.Unmarshal(tx.Get(table, key), &value) // absent is zero
	return value
}

func put(tx Tx, table, key string, value any) {
	data, _ := json.Marshal(value) // numbers, times and bytes cannot fail
	tx.Put(table, key, data)
}

// Fields implements store.Store.
func (s *Store) Fields(_ context.Context, record string, keys []string) ([][]byte, error) {
	values := make([][]byte, len(keys))
	return values, s.db.View(func(tx Tx) error {
		table := fieldsOf + record
		for i, key := range keys {
			values[i] = tx.Get(table, key)
		}
		return nil
	})
}

// Load implements store.Store.
func (s *Store) Load(ctx context.Context, record string, keys []string) ([][]byte, error) {
	return s.Fields(ctx, record, keys)
}

// FieldsOfEach implements store.Store.
func (s *Store) FieldsOfEach(ctx context.Context, keys map[string][]string) (_ map[string][][]byte, err error) {
	values := make(map[string][][]byte, len(keys))
	for record, some := range keys {
		if values[record], err = s.Fields(ctx, record, some); err != nil {
			return nil, err
		}
	}
	return values, nil
}

// Secrets implements store.Store.
func (s *Store) Secrets(_ context.Context, record string) (held map[string][]byte, err error) {
	err = s.db.View(func(tx Tx) error {
		held = liveSecrets(tx, record).Value
		return nil
	})
	return held, err
}

func liveSecrets(tx Tx, record string) expiring[map[string][]byte] {
	held := get[expiring[map[string][]byte]](tx, secrets, record)
	if !time.Now().Before(held.Expires) {
		held.Value = map[string][]byte{}
	}
	return held
}

// Commit implements store.Store.
func (s *Store) Commit(_ context.Context, record string, c store.Commit) (receipt store.Receipt, err error) {
	err = s.db.Update(func(tx Tx) error {
		fields := fieldsOf + record
		receipt = store.Receipt{Seq: get[uint64](tx, fields, store.SeqKey), Published: published(tx, record)}
		receipt.Repeat = c.ID != "" && tx.Get(committed, c.ID) != nil
		if receipt.Repeat {
			return nil
		}
		if c.Claim.Token != "" && claimOf(tx, record, c.Claim.Part).Value != c.Claim.Token {
			return store.ErrClaimLost
		}
		for key, want := range c.Expect {
			if string(tx.Get(fields, key)) != want {
				return store.ErrConflict
			}
		}
		write(tx, record, c)
		for _, payload := range c.Payloads {
			receipt.Seq++
			putPayload(tx, record, receipt.Seq, payload)
		}
		put(tx, fields, store.SeqKey, receipt.Seq)
		receipt.Woken = schedule(tx, record, c)
		return nil
	})
	return receipt, err
}

func write(tx Tx, record string, c store.Commit) {
	if c.Wipe {
		offset := tx.Get(fieldsOf+record, store.OffsetKey)
		tx.Drop(fieldsOf + record)
		tx.Put(fieldsOf+record, store.OffsetKey, offset)
		tx.Put(secrets, record, nil)
	}
	list(tx, record, c.Change)
	for key, value := range c.Set {
		tx.Put(fieldsOf+record, key, value)
	}
	if c.ID != "" {
		put(tx, committed, c.ID, expiring[bool]{Expires: time.Now().Add(store.RememberFor)})
	}
	if len(c.Secrets) == 0 {
		return
	}
	held := liveSecrets(tx, record)
	for name, value := range c.Secrets {
		delete(held.Value, name)
		if value != nil {
			held.Value[name] = value
			held.Expires = time.Now().Add(c.SecretTTL)
		}
	}
	tx.Put(secrets, record, nil)
	if len(held.Value) > 0 {
		put(tx, secrets, record, held)
	}
}
