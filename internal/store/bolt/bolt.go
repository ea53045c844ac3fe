// Package bolt is the store of a single process, in one bbolt file.
package bolt

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"go.etcd.io/bbolt"
	bberrors "go.etcd.io/bbolt/errors"

	"github.com/echo/echo/internal/batch"
	"github.com/echo/echo/internal/store/kv"
)

// Open opens the store at path, and creates it if it is missing.
func Open(path string) (*kv.Store, error) {
	file, err := bbolt.Open(path, 0o600, &bbolt.Options{Timeout: time.Second, NoFreelistSync: true, FreelistType: bbolt.FreelistMapType})
	if errors.Is(err, bberrors.ErrTimeout) {
		return nil, fmt.Errorf("open %s: another process is using it", path)
	} else if err != nil {
		return nil, fmt.Errorf("open %s: %w", path, err)
	}
	return kv.New(newDB(file)), nil
}

// mostWrites share a transaction.
const mostWrites = 64

// A db lets the writes that wait for the disk share one transaction, and so one flush.
type db struct {
	file   *bbolt.DB
	writes *batch.Queue[*write]
}

// A write is a call of Update, and its result.
type write struct {
	do  func(kv.Tx) error
	err error
}

func newDB(file *bbolt.DB) db {
	d := db{file: file}
	d.writes = &batch.Queue[*write]{Run: d.commit, Most: mostWrites}
	return d
}

func (d db) View(read func(kv.Tx) error) error {
	return d.file.View(func(t *bbolt.Tx) error { return read(&tx{Tx: t}) })
}

func (d db) Update(do func(kv.Tx) error) error {
	w := &write{do: do}
	_ = d.writes.Do(context.Background(), w) // only a context can fail it
	return w.err
}

var errUnchanged = errors.New("nothing to flush")

// commit goes on after a write that is refused, since that has written nothing. If one
// cannot write, each is tried by itself, so that it fails no other.
func (d db) commit(ctx context.Context, all []*write) {
	err := d.file.Update(func(t *bbolt.Tx) error {
		writing := &tx{Tx: t}
		for _, w := range all {
			w.err = w.do(writing)
		}
		if writing.err == nil && !writing.changed {
			return errUnchanged
		}
		return writing.err
	})
	switch {
	case err == nil || errors.Is(err, errUnchanged):
	case len(all) == 1:
		all[0].err = err
	default:
		for _, w := range all {
			d.commit(ctx, []*write{w})
		}
	}
}

func (d db) Close() error { return d.file.Close() }

// tx keeps a table in a bucket.
type tx struct {
	*bbolt.Tx
	changed bool
	err     error
}

func (t *tx) Get(table, key string) []byte {
	if bucket := t.Bucket([]byte(table)); bucket != nil {
		return bytes.Clone(bucket.Get([]byte(key)))
	}
	return nil
}

func (t *tx) Put(table, key string, value []byte) {
	if value == nil && t.Get(table, key) == nil {
		return
	}
	t.changed = true
	bucket, err := t.CreateBucketIfNotExists([]byte(table))
	switch {
	case err != nil:
	case value == nil:
		err = bucket.Delete([]byte(key))
	default:
		err = bucket.Put([]byte(key), value)
	}
	t.err = errors.Join(t.err, err)
}

func (t *tx) Drop(table string) {
	if t.Bucket([]byte(table)) != nil {
		t.changed = true
		t.err = errors.Join(t.err, t.DeleteBucket([]byte(table)))
	}
}

func (t *tx) Scan(table, after string, visit func(key string, value []byte) bool) {
	bucket := t.Bucket([]byte(table))
	if bucket == nil {
		return
	}
	cursor := bucket.Cursor()
	for key, value := cursor.Seek([]byte(after)); key != nil; key, value = cursor.Next() {
		if string(key) != after && !visit(string(key), value) {
			return
		}
	}
}
