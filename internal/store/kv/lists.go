package kv

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/store"
	"github.com/echo/echo/pkg/events"
)

// A card is what the list has of a record. It is no JSON, since a list reads every card.
type card struct {
	updated      int64
	title, topic string
}

// cardSeparator is in no UTF-8.
const cardSeparator = "\xff"

// cardOf takes format 1's "true" for an empty card.
func cardOf(value []byte) (c card) {
	digits, rest, _ := strings.Cut(string(value), cardSeparator)
	c.updated, _ = strconv.ParseInt(digits, 10, 64)
	c.title, c.topic, _ = strings.Cut(rest, cardSeparator)
	return c
}

func (c card) encode() []byte {
	return fmt.Append(nil, c.updated, cardSeparator, c.title, cardSeparator, c.topic)
}

// list keeps the lists and the usage for a change.
func list(tx Tx, record string, c core.Change) {
	l := c.Listing
	if c.Wipe {
		tx.Put(records, record, nil)
	} else {
		updateCard(tx, record, l)
	}
	if l.Disowned != "" {
		disown(tx, l.Disowned, record)
	}
	if l.Owner != "" {
		tx.Put(ownedOf+l.Owner, record, []byte(store.EncodeHolding(l.Holding)))
	}
	tenant, _ := events.SplitRecord(record)
	addUsage(tx, tenant, l.Usage)
	addUsage(tx, core.Everyone, l.Proxied)
}

func updateCard(tx Tx, record string, l core.Listing) {
	was := cardOf(tx.Get(records, record))
	is := was
	if !l.Updated.IsZero() {
		is.updated = l.Updated.UnixMicro()
	}
	if l.Title != nil {
		is.title = *l.Title
	}
	if l.Topic != nil {
		is.topic = *l.Topic
	}
	if is != was {
		tx.Put(records, record, is.encode())
	}
}

// disown drops the owner's table with its last record.
func disown(tx Tx, owner, record string) {
	tx.Put(ownedOf+owner, record, nil)
	empty := true
	tx.Scan(ownedOf+owner, "", func(string, []byte) bool {
		empty = false
		return false
	})
	if empty {
		tx.Drop(ownedOf + owner)
	}
}

// Records implements store.Store.
func (s *Store) Records(_ context.Context, after string, limit int) (ids []string, err error) {
	err = s.db.View(func(tx Tx) error {
		tx.Scan(records, after, func(id string, _ []byte) bool {
			ids = append(ids, id)
			return len(ids) < limit
		})
		return nil
	})
	return ids, err
}

// List implements store.Store. It reads the cards of all the tenant's or the user's records.
func (s *Store) List(_ context.Context, sel store.Selection) (page []store.Listed, total int, err error) {
	var all []store.Listed
	prefix := events.JoinRecord(sel.Tenant, "")
	consider := func(record string, value []byte) bool {
		name, within := strings.CutPrefix(record, prefix)
		c := cardOf(value)
		has := func(text string) bool { return strings.Contains(text, sel.Text) }
		if within && (has(c.title) || has(c.topic) || has(strings.ToLower(name))) {
			all = append(all, store.Listed{Record: record, Updated: c.updated})
		}
		return within
	}
	err = s.db.View(func(tx Tx) error {
		if sel.Owner == "" {
			tx.Scan(records, prefix, consider)
		} else {
			tx.Scan(ownedOf+sel.Owner, "", func(record string, _ []byte) bool { return consider(record, tx.Get(records, record)) })
		}
		return nil
	})
	return sel.Page(all), len(all), err
}

// Holdings implements store.Store.
func (s *Store) Holdings(_ context.Context, owner string) (all []core.Holding, err error) {
	err = s.db.View(func(tx Tx) error {
		tx.Scan(ownedOf+owner, "", func(record string, value []byte) bool {
			all = append(all, store.DecodeHolding(record, string(value)))
			return true
		})
		return nil
	})
	return all, err
}
