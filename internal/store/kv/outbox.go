package kv

import (
	"bytes"
	"context"
	"strconv"
	"time"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/store"
)

func published(tx Tx, record string) core.Place {
	return core.Place{Seq: get[uint64](tx, marks, record), Offset: get[uint64](tx, fieldsOf+record, store.OffsetKey)}
}

func payload(tx Tx, record string, seq uint64) []byte {
	return tx.Get(outboxOf+record, strconv.FormatUint(seq, 10))
}

func putPayload(tx Tx, record string, seq uint64, payload []byte) {
	tx.Put(outboxOf+record, strconv.FormatUint(seq, 10), payload)
}

// Outbox implements store.Store.
func (s *Store) Outbox(_ context.Context, record string, trim store.Trim, limit int) (front store.Front, err error) {
	err = s.db.Update(func(tx Tx) error {
		trimmed := applies(tx, record, trim)
		if trimmed {
			applyTrim(tx, record, trim)
		}
		front = store.Front{Published: published(tx, record)}
		latest := get[uint64](tx, fieldsOf+record, store.SeqKey)
		for seq := front.Published.Seq + 1; seq <= latest && len(front.Payloads) < limit; seq++ {
			front.Payloads = append(front.Payloads, payload(tx, record, seq))
		}
		if len(front.Payloads) == 0 {
			tx.Drop(outboxOf + record)
			tx.Put(dueOf+string(store.Outbox), record, nil)
		} else if trimmed {
			put(tx, dueOf+string(store.Outbox), record, time.Now())
		}
		return nil
	})
	return front, err
}

func applies(tx Tx, record string, trim store.Trim) bool {
	if trim.To.Seq == 0 || trim.From != published(tx, record).Seq {
		return false
	}
	return trim.Count == 0 || bytes.HasPrefix(payload(tx, record, trim.From+uint64(trim.Count)), []byte(trim.Commit+" "))
}

func applyTrim(tx Tx, record string, trim store.Trim) {
	fields, through := fieldsOf+record, trim.From+uint64(trim.Count)
	for seq := trim.From + 1; seq <= through; seq++ {
		putPayload(tx, record, seq, nil)
	}
	put(tx, marks, record, trim.To.Seq)
	put(tx, fields, store.OffsetKey, trim.To.Offset)
	for key, text := range trim.Trails {
		tx.Put(fields, key, []byte(string(tx.Get(fields, key))+text))
	}
	if trim.To.Seq == through && trim.First == nil {
		return
	}
	var left [][]byte
	if trim.First != nil {
		left = append(left, trim.First)
	}
	for seq := through + 1; seq <= get[uint64](tx, fields, store.SeqKey); seq++ {
		left = append(left, payload(tx, record, seq))
	}
	tx.Drop(outboxOf + record)
	for i, one := range left {
		putPayload(tx, record, trim.To.Seq+uint64(i)+1, one)
	}
	put(tx, fields, store.SeqKey, trim.To.Seq+uint64(len(left)))
}
