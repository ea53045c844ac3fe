package store_test

import (
	"path/filepath"
	"testing"
	"time"

	"go.etcd.io/bbolt"

	"github.com/echo/echo/internal/store"
	"github.com/echo/echo/internal/store/bolt"
	"github.com/echo/echo/internal/store/kv"
)

func leadSwap(key string, from, to []byte) store.LeadSwap {
	return store.LeadSwap{Key: key, Old: from, New: to}
}

func (p probe) leads(keys ...string) [][]byte { return must(p.Leads(p.Context(), keys)) }

func (p probe) swap(ttl time.Duration, swaps ...store.LeadSwap) []store.LeadResult {
	return must(p.SwapLeads(p.Context(), swaps, ttl))
}

func TestBoltKeepsLeadsUntilTheyExpire(t *testing.T) {
	t.Parallel()
	path, one, two := filepath.Join(t.TempDir(), "echo.db"), []byte("1"), []byte("2")
	life := func(use func(probe)) {
		p := probe{t, must(bolt.Open(path))}
		use(p)
		p.is("closing", p.Close(), nil)
	}
	life(func(p probe) {
		p.swap(time.Hour, leadSwap("aa", nil, one), leadSwap("bb", nil, one), leadSwap("cc", nil, one))
	})
	life(func(p probe) {
		p.swap(2*time.Hour, leadSwap("aa", one, two), leadSwap("bb", one, nil))
		p.swap(-time.Second, leadSwap("cc", one, one))
	})
	life(func(p probe) {
		p.due(topic)
		p.is("leads", p.leads("aa", "bb", "cc"), [][]byte{two, nil, nil})
	})

	file := must(bbolt.Open(path, 0, nil))
	defer file.Close()
	_ = file.View(func(tx *bbolt.Tx) error {
		return tx.ForEach(func(name []byte, table *bbolt.Bucket) error {
			probe{T: t}.is("keys in "+string(name), table.Stats().KeyN, 1)
			return nil
		})
	})
}

// slowDisk is an empty database whose writes wait.
type slowDisk struct {
	kv.Tx
	begun, finish chan struct{}
}

func (d slowDisk) Get(string, string) []byte         { return nil }
func (d slowDisk) View(read func(kv.Tx) error) error { return read(d) }
func (d slowDisk) Close() error                      { return nil }

func (d slowDisk) Update(func(kv.Tx) error) error {
	d.begun <- struct{}{}
	<-d.finish
	return nil
}

func TestLeadsAreWrittenBehind(t *testing.T) {
	t.Parallel()
	disk, one, two := slowDisk{begun: make(chan struct{}), finish: make(chan struct{})}, []byte("1"), []byte("2")
	p := probe{t, kv.New(disk)}
	p.swap(time.Hour, leadSwap("aa", nil, one))
	<-disk.begun
	p.is("a swap during a write", p.swap(time.Hour, leadSwap("aa", one, two))[0].Done, true)
	disk.finish <- struct{}{}
	<-disk.begun
	p.is("the lead during the next", p.leads("aa"), [][]byte{two})
	disk.finish <- struct{}{}
}
