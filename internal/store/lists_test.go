package store_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/store"
	"github.com/echo/echo/internal/store/bolt"
	"github.com/echo/echo/internal/store/redis"
	"github.com/echo/echo/internal/testenv/servers"
)

func init() {
	suite["lists"], suite["holdings"], suite["registers"], suite["usage"] = testLists, testHoldings, testRegisters, testUsage
}

func (p probe) list(record string, l core.Listing) {
	must(p.Commit(p.Context(), record, store.Commit{Change: core.Change{Listing: l}}))
}

// listed returns a whole selection, read two at a time, and its total.
func (p probe) listed(sel store.Selection) string {
	var ids []string
	for sel.Limit = 2; ; {
		page, total, err := p.List(p.Context(), sel)
		if must(0, err); len(page) == 0 {
			return fmt.Sprint(ids, total)
		}
		for _, sel.After = range page {
			ids = append(ids, sel.After.Record)
		}
	}
}

func testLists(p probe) {
	at := func(micros int64) time.Time { return time.UnixMicro(1_800_000_000_000_000 + micros) }
	for i, record := range []string{"a", "a0:x", "a:Xy", "a:b", "a:c", "a:d", "aa:x", "b"} {
		p.list(record, core.Listing{Enters: true, Updated: at(int64(min(i, 3)))})
	}
	p.list("a:b", core.Listing{Title: new("50% (off)"), Topic: new("größe"), Owner: "ann"})
	p.list("a:Xy", core.Listing{Updated: at(4), Owner: "ann"})
	for want, sel := range map[string]store.Selection{
		"[a a0:x a:Xy a:b a:c a:d aa:x b] 8": {},
		"[a:Xy b aa:x a:d a:c a:b a0:x a] 8": {Recent: true},
		"[a:Xy a:b a:c a:d] 4":               {Tenant: "a"},
		"[a:Xy a:d a:c a:b] 4":               {Tenant: "a", Recent: true},
		"[a:Xy aa:x a0:x] 3":                 {Text: "x", Recent: true},
		"[] 0":                               {Tenant: "a", Text: "a"},
		"[a:Xy a:b] 2":                       {Tenant: "a", Owner: "ann"},
		"[a:Xy] 1":                           {Tenant: "a", Owner: "ann", Text: "xy"},
		"[a:b] 1":                            {Text: "% (o"},
	} {
		p.is(fmt.Sprintf("%+v", sel), p.listed(sel), want)
	}
	p.list("a:b", core.Listing{Title: new("")})
	p.is("by a title that is gone, and by the topic", p.listed(store.Selection{Text: "off"})+p.listed(store.Selection{Text: "öß"}), "[] 0[a:b] 1")
	must(p.Commit(p.Context(), "a:b", store.Commit{Change: core.Change{Wipe: true, Listing: core.Listing{Disowned: "ann"}}}))
	p.is("after a wipe", p.listed(store.Selection{Tenant: "a", Recent: true}), "[a:Xy a:d a:c] 3")
	p.list("a:b", core.Listing{Enters: true, Updated: at(9)})
	p.is("by a wiped topic", p.listed(store.Selection{Text: "öß"}), "[] 0")
}

func testHoldings(p probe) {
	p.list("a", core.Listing{Owner: "ann", Holding: core.Holding{Count: 3}})
	p.list("b", core.Listing{Owner: "ann"})
	p.list("c", core.Listing{Owner: "ann"})
	p.list("b", core.Listing{Owner: "ann", Holding: core.Holding{Epoch: "2", Count: 7}})
	p.list("c", core.Listing{Disowned: "ann", Owner: "bob"})
	held := must(p.Holdings(p.Context(), "ann"))
	slices.SortFunc(held, func(a, b core.Holding) int { return strings.Compare(a.Record, b.Record) })
	p.is("holdings", held, []core.Holding{{Record: "a", Count: 3}, {Record: "b", Epoch: "2", Count: 7}})

	p.change(core.Change{Set: fields{"a": []byte("1")}})
	p.is("fields of each", must(p.FieldsOfEach(p.Context(), map[string][]string{"r": {"b", "a"}, "absent": {"a"}})),
		map[string][][]byte{"r": {nil, []byte("1")}, "absent": {nil}})
	p.is("fields of none", len(must(p.FieldsOfEach(p.Context(), nil))), 0)
}

func testRegisters(p probe) {
	one, two := []byte("1"), []byte("2")
	swap := func(old, next []byte) bool { return must(p.SwapEntry(p.Context(), "t", "k", old, next)) }
	p.is("a new register", must(p.Register(p.Context(), "t", "")), store.Register{})
	p.is("a first swap, its repeat, and a late one", []bool{swap(nil, one), swap(nil, one), swap(nil, two)}, []bool{true, true, false})
	first := must(p.Register(p.Context(), "t", ""))
	p.is("entries", first.Entries, fields{"k": one})
	p.is("an unchanged register", must(p.Register(p.Context(), "t", first.Version)), store.Register{Version: first.Version})
	p.is("entry", must(p.Entry(p.Context(), "t", "k")), one)
	p.is("another register's", must(p.Entry(p.Context(), "u", "k")), []byte(nil))
	p.is("dropped", swap(one, nil), true)
	p.is("an emptied register", must(p.Register(p.Context(), "t", first.Version)).Entries, fields{})
}

func testUsage(p probe) {
	for _, record := range []string{"a:x", "a:y", "b:x"} {
		p.list(record, core.Listing{Usage: map[string]int{"messages": 2}, Proxied: map[string]int{"p.sent": 1}})
	}
	must(0, p.AddUsage(p.Context(), "a", map[string]int{"messages": 1, "requests": 9}))
	p.is("usage", must(p.Usage(p.Context(), "a")), map[string]int{"messages": 5, "requests": 9})
	p.is("everyone's", must(p.Usage(p.Context(), core.Everyone)), map[string]int{"p.sent": 3})
	must(0, p.DropUsage(p.Context(), "a"))
	p.is("dropped, and another's", fmt.Sprint(must(p.Usage(p.Context(), "a")), must(p.Usage(p.Context(), "b"))), "map[] map[messages:2]")
}

// BenchmarkList chooses a page of 50 among 100,000 records, of 10 tenants and 5,000 users.
func BenchmarkList(b *testing.B) {
	const records = 100_000
	commit := func(db store.Store, i int) error {
		_, err := db.Commit(b.Context(), fmt.Sprintf("t%d:chat-%08x", i%10, uint32(i*2654435761)), store.Commit{Change: core.Change{Listing: core.Listing{
			Enters: true, Updated: time.Now(), Owner: fmt.Sprint("u", i%5000),
			Title: new(fmt.Sprint("a question about order ", i)), Topic: new("refund, parcel, delivery"),
		}}})
		return err
	}
	remote := must(redis.New(servers.Redis(b), "echo"))
	var filling errgroup.Group
	filling.SetLimit(16)
	for i := range records {
		filling.Go(func() error { return commit(remote, i) })
	}
	must(0, filling.Wait())
	file := must(bolt.Open(filepath.Join(b.TempDir(), "echo.db")))
	defer file.Close()
	for i := range records {
		must(0, commit(file, i))
	}
	for name, db := range map[string]store.Store{"redis": remote, "bolt": file} {
		for _, list := range []struct {
			name string
			store.Selection
		}{
			{"id", store.Selection{}}, {"recent", store.Selection{Recent: true}}, {"user", store.Selection{Owner: "u7", Tenant: "t7", Recent: true}},
			{"text", store.Selection{Text: "order 4711", Recent: true}}, {"text-in-all", store.Selection{Text: "refund", Recent: true}},
			{"text-of-tenant", store.Selection{Text: "order 47", Tenant: "t1", Recent: true}},
		} {
			list.Limit = 50
			b.Run(name+"/"+list.name, func(b *testing.B) {
				for b.Loop() {
					if page, _, err := db.List(b.Context(), list.Selection); err != nil || len(page) == 0 {
						b.Fatal(page, err)
					}
				}
			})
		}
	}
}
