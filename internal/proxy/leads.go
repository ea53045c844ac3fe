package proxy

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/store"
)

// A record lags behind the calls, by as much as its stages do. So the proxy finds it by leads,
// which it writes to the store itself before a reply ends. They hold no text. If they are lost,
// a conversation goes on in a new record.
//
//	under a link           the leads of the requests or replies that ended there
//	under a reply's digest the same, for a client that has since changed what came before
//	under a record         its tip
const (
	leadLife = 30 * 24 * time.Hour
	// mostLeads are kept under one link, as of an opening that many users share.
	mostLeads = 16
	swapTries = 4
)

// A lead says that a request or a reply was part of a record.
type lead struct {
	Record string `json:"r"`
	// Branch tells apart the histories that an edit has made of one conversation.
	Branch int64 `json:"b,omitempty"`
	// Waits says that no request has gone on from here: it is a reply, or a request that got none.
	Waits bool `json:"w,omitempty"`
	// First marks the request that made its record.
	First bool `json:"f,omitempty"`
	// Aside says that the request was not written to the record, and Kin that it shared its start.
	Aside bool `json:"a,omitempty"`
	Kin   bool `json:"k,omitempty"`
	// Rounds says that the reply has rounds or memories to put back.
	Rounds bool `json:"n,omitempty"`

	// Time, in Unix milliseconds, and the rest are those of the request, for the next to know
	// what the provider's cache has. Input is as reported; Sent and Whole are Echo's own counts.
	Time  int64  `json:"t"`
	Setup string `json:"s,omitempty"`
	Input int    `json:"i,omitempty"`
	Sent  int    `json:"o,omitempty"`
	Whole int    `json:"h,omitempty"`
	binding
}

// A binding says which bound thinking a request could send.
type binding struct {
	// Edits is a hash of what the proxy changed in the history, "" if nothing.
	Edits string `json:"e,omitempty"`
	// Stale counts the first messages whose thinking was written under other edits.
	Stale int `json:"x,omitempty"`
	// Dropped says that the provider once refused some thinking all the same, and is since told to drop it.
	Dropped bool `json:"d,omitempty"`
}

// A tip is where a record's conversation stands. The zero value is that of no conversation.
type tip struct {
	Branch int64 `json:"b,omitempty"`
	// Contested says that this branch has taken the record back from another.
	Contested bool `json:"c,omitempty"`
	// Base is the record's, by which a tip from before a delete is known.
	Base  int    `json:"z,omitempty"`
	Setup string `json:"s,omitempty"`
	// Opening is the first link, and Reply the key of the latest reply's digest.
	Opening string `json:"o,omitempty"`
	Reply   string `json:"r,omitempty"`
	// Length counts the messages of the latest request. Continued says that there was one before it.
	Length    int  `json:"l,omitempty"`
	Continued bool `json:"m,omitempty"`
	// Rests says that the request has its reply, and that this has no calls.
	Rests bool `json:"q,omitempty"`
}

func tipKey(record string) string { return hashed("tip", record) }

// A book is the leads that one request has read. One goroutine uses it at a time.
type book struct {
	store Leads
	known map[string][]byte
}

// fetch reads those of keys that the book lacks.
func (b *book) fetch(ctx context.Context, keys ...string) error {
	keys = slices.DeleteFunc(keys, func(key string) bool {
		_, known := b.known[key]
		return known
	})
	if len(keys) == 0 {
		return nil
	}
	values, err := b.store.Leads(ctx, keys)
	for i, value := range values {
		b.known[keys[i]] = value
	}
	return err
}

func (b *book) leads(key string) []lead { return decoded[[]lead](b.known[key]) }

func (b *book) tip(record string) tip { return decoded[tip](b.known[tipKey(record)]) }

// decoded takes what it cannot read for absent.
func decoded[T any](data []byte) (value T) {
	if data != nil {
		_ = json.Unmarshal(data, &value)
	}
	return value
}

// changes are by key. Each may be applied several times, to later and later values.
type changes map[string]func(old []byte) []byte

func change[T any](edit func(T) T) func([]byte) []byte {
	return func(old []byte) []byte { return core.Encode(edit(decoded[T](old))) }
}

// apply writes changes, each again if another request came between. It gives up on a key that
// stays contended.
func (b *book) apply(ctx context.Context, pending changes) error {
	for try := 0; try < swapTries && len(pending) > 0; try++ {
		var swaps []store.LeadSwap
		for _, key := range slices.Sorted(maps.Keys(pending)) {
			swaps = append(swaps, store.LeadSwap{Key: key, Old: b.known[key], New: pending[key](b.known[key])})
		}
		results, err := b.store.SwapLeads(ctx, swaps, leadLife)
		if err != nil {
			return err
		}
		for i, result := range results {
			b.known[swaps[i].Key] = result.Now
			if result.Done {
				b.known[swaps[i].Key] = swaps[i].New
				delete(pending, swaps[i].Key)
			}
		}
	}
	return nil
}

// adding puts a lead last, in place of an earlier one of its record.
func adding(l lead) func([]byte) []byte {
	return change(func(leads []lead) []lead {
		leads = slices.DeleteFunc(leads, func(other lead) bool { return other.Record == l.Record && other.Aside == l.Aside })
		return append(leads[max(0, len(leads)+1-mostLeads):], l)
	})
}

// patience is how long a user is taken to go on in their turn, of several who got the same reply.
const patience = 5 * time.Minute

// waiting returns the place of the lead that a request is likeliest to go on from, or -1: the one
// that has waited longest, unless that seems abandoned.
func waiting(leads []lead, now time.Time) int {
	at := -1
	for i, l := range leads {
		if l.Waits {
			at = i
		}
		if l.Waits && now.Sub(time.UnixMilli(l.Time)) < patience {
			break
		}
	}
	return at
}

// sole returns the latest of leads, if all are of one record.
func sole(leads []lead) (lead, bool) {
	if len(leads) == 0 || slices.ContainsFunc(leads, func(l lead) bool { return l.Record != leads[0].Record }) {
		return lead{}, false
	}
	return leads[len(leads)-1], true
}
