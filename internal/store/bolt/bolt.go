// Package bolt is the store of a single process, in one bbolt file.
package bolt

import (
	"bytes"
	"errors"
	"fmt"
	"time"

	"go.etcd.io/bbolt"
	bberrors "go.etcd.io/bbolt/errors"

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
	return kv.New(db{file}), nil
}

type db struct{ file *bbolt.DB }

func (d db) View(read func(kv.Tx) error) error {
	return d.file.View(func(t *bbolt.Tx) error { return read(&tx{Tx: t}) })
}

func (d db) Update(write func(kv.Tx) error) error {
	return d.file.Update(func(t *bbolt.Tx) error {
		writing := &tx{Tx: t}
		if err := write(writing); err != nil {
			return err
		}
		return writing.err
	})
}

func (d db) Close() error { return d.file.Close() }

// tx keeps a table in a bucket.
type tx struct {
	*bbolt.Tx
	err error
}

func (t *tx) Get(table, key string) []byte {
	if bucket := t.Bucket([]byte(table)); bucket != nil {
		return bytes.Clone(bucket.Get([]byte(key)))
	}
	return nil
}

func (t *tx) Put(table, key string, value []byte) {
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
