package store_test

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/store"
	"github.com/echo/echo/internal/store/bolt"
	"github.com/echo/echo/internal/store/memory"
	"github.com/echo/echo/internal/store/redis"
	"github.com/echo/echo/internal/testenv/servers"
)

func TestConformance(t *testing.T) {
	t.Parallel()
	url := servers.Redis(t)
	stores := map[string]func(t *testing.T, name string) (store.Store, error){
		"memory": func(*testing.T, string) (store.Store, error) { return memory.New(), nil },
		"bolt": func(t *testing.T, _ string) (store.Store, error) {
			return bolt.Open(filepath.Join(t.TempDir(), "echo.db"))
		},
		"redis": func(_ *testing.T, name string) (store.Store, error) { return redis.New(url, name) },
	}
	for kind, open := range stores {
		for name, test := range suite {
			t.Run(kind+"/"+name, func(t *testing.T) {
				t.Parallel()
				db := must(open(t, name))
				defer db.Close()
				test(probe{t, db})
			})
		}
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// probe works on the record "r".
type probe struct {
	*testing.T
	store.Store
}

type fields = map[string][]byte

const topic = core.PartTopic

func (p probe) commit(c store.Commit) store.Receipt {
	p.Helper()
	receipt, err := p.Commit(p.Context(), "r", c)
	if err != nil {
		p.Fatal(err)
	}
	return receipt
}

func (p probe) change(c core.Change) store.Receipt { return p.commit(store.Commit{Change: c}) }

func (p probe) refuse(c store.Commit, want error) {
	p.Helper()
	c.Set, c.Payloads = fields{"refused": []byte("1")}, [][]byte{[]byte("e")}
	before := p.field(store.SeqKey)
	if _, err := p.Commit(p.Context(), "r", c); !errors.Is(err, want) {
		p.Errorf("commit: %v, want %v", err, want)
	}
	p.is("what a refused commit wrote", p.field("refused")+p.field(store.SeqKey), before)
}

func (p probe) field(key string) string {
	return string(must(p.Fields(p.Context(), "r", []string{key}))[0])
}

// due looks without leasing.
func (p probe) due(part core.Part) bool { return len(must(p.Due(p.Context(), part, 0, 0, 100))) > 0 }

func (p probe) claim(token string, ttl time.Duration) bool {
	return must(p.Claim(p.Context(), "r", store.Claim{Part: topic, Token: token}, ttl))
}

func (p probe) rest(wakes string, until time.Time) store.Receipt {
	return p.commit(store.Commit{Rest: &store.Rest{Part: topic, Wakes: wakes, Until: until}})
}

func (p probe) is(what string, got, want any) {
	p.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		p.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func payloads(texts ...string) (all [][]byte) {
	for _, text := range texts {
		all = append(all, []byte(text))
	}
	return all
}

var wake = core.Change{Wake: []core.Part{topic}}

var suite = map[string]func(probe){
	"fields": func(p probe) {
		odd := []byte("[] \x00\xff 1234567890123456789")
		p.change(core.Change{Set: fields{"a": odd, "b": []byte("2")}})
		p.change(core.Change{Set: fields{"b": nil}})
		p.is("fields", must(p.Fields(p.Context(), "r", []string{"a", "b", "c"})), [][]byte{odd, nil, nil})
		p.is("another record's", must(p.Fields(p.Context(), "other", []string{"a"})), [][]byte{nil})
	},
	"large-commit": func(p probe) {
		c := store.Commit{Change: core.Change{Set: fields{}}}
		for i := range 9001 {
			c.Set[strconv.Itoa(i)], c.Payloads = []byte("v"+strconv.Itoa(i)), append(c.Payloads, []byte("e"))
		}
		p.is("seq", p.commit(c).Seq, uint64(9001))
		p.is("first and last", p.field("0")+p.field("9000"), "v0v9000")
	},
	"expect": func(p probe) {
		p.change(core.Change{Expect: map[string]string{"v": ""}, Set: fields{"v": []byte("1")}})
		p.refuse(store.Commit{Change: core.Change{Expect: map[string]string{"v": ""}}}, store.ErrConflict)
		p.refuse(store.Commit{Change: core.Change{Expect: map[string]string{"v": "1", "w": "1"}}}, store.ErrConflict)
		p.change(core.Change{Expect: map[string]string{"v": "1", "w": ""}, Set: fields{"v": []byte("2")}})
		p.is("v", p.field("v"), "2")
	},
	"one-writer-wins": func(p probe) {
		var writers sync.WaitGroup
		for range 8 {
			writers.Go(func() {
				for done := 0; done < 5; {
					old := p.field("count")
					n, _ := strconv.Atoi(old)
					change := core.Change{Expect: map[string]string{"count": old}, Set: fields{"count": []byte(strconv.Itoa(n + 1))}}
					if _, err := p.Commit(p.Context(), "r", store.Commit{Change: change}); err == nil {
						done++
					} else if !errors.Is(err, store.ErrConflict) {
						p.Error(err)
						return
					}
				}
			})
		}
		writers.Wait()
		p.is("count", p.field("count"), "40")
	},
	"repeat": func(p probe) {
		first := store.Commit{ID: "one", Payloads: payloads("a"), Change: core.Change{Expect: map[string]string{"v": ""}, Set: fields{"v": []byte("1")}}}
		p.commit(first)
		p.commit(store.Commit{Payloads: payloads("b"), Change: core.Change{Set: fields{"v": []byte("2")}}})
		p.is("receipt", p.commit(first), store.Receipt{Seq: 2, Repeat: true})
		p.is("v", p.field("v"), "2")
	},
	"outbox": func(p probe) {
		p.commit(store.Commit{Payloads: payloads("x a", "x b")})
		p.is("receipt", p.commit(store.Commit{Payloads: payloads("y c")}), store.Receipt{Seq: 3})
		two := store.Trim{Count: 2, Commit: "x", To: core.Place{Seq: 2, Offset: 20}, Trails: core.Trails{"t": "1 "}}
		three := store.Trim{From: 2, Count: 1, Commit: "y", To: core.Place{Seq: 3, Offset: 30}, Trails: core.Trails{"t": "2 "}}
		foreign := two
		foreign.Commit = "z"
		for i, step := range []struct {
			trim store.Trim
			want string
		}{
			{store.Trim{}, `{0 0} ["x a" "x b"] true `}, {foreign, `{0 0} ["x a" "x b"] true `}, {three, `{0 0} ["x a" "x b"] true `},
			{two, `{2 20} ["y c"] true 1 `}, {two, `{2 20} ["y c"] true 1 `}, {three, `{3 30} [] false 1 2 `},
		} {
			front := must(p.Outbox(p.Context(), "r", step.trim, 2))
			p.is(fmt.Sprint("after trim ", i), fmt.Sprintf("%v %q %v %s", front.Published, front.Payloads, p.due(store.Outbox), p.field("t")), step.want)
		}
		p.is("receipt", p.commit(store.Commit{Payloads: payloads("d")}), store.Receipt{Seq: 4, Published: core.Place{Seq: 3, Offset: 30}})
		p.change(core.Change{Wipe: true})
		p.is("after a wipe", must(p.Outbox(p.Context(), "r", store.Trim{}, 2)), store.Front{Published: three.To, Payloads: payloads("d")})
	},
	"renumber": func(p probe) {
		p.commit(store.Commit{Payloads: payloads("x a", "x b")})
		skip := store.Trim{To: core.Place{Seq: 7, Offset: 1 << 50}, First: []byte("y reset")}
		for range 2 {
			p.is("front", must(p.Outbox(p.Context(), "r", skip, 9)), store.Front{Published: skip.To, Payloads: payloads("y reset", "x a", "x b")})
		}
		p.is("the next event", p.commit(store.Commit{Payloads: payloads("c")}), store.Receipt{Seq: 11, Published: skip.To})
	},
	"format": func(p probe) {
		swap := func(from, to string) string { return must(p.SwapFormat(p.Context(), from, to)) }
		p.is("formats", []string{swap("", "1"), swap("", "2"), swap("1", "2"), swap("1", "3")}, []string{"1", "1", "2", "2"})
	},
	"checkpoint": func(p probe) {
		doubt := must(p.Checkpoint(p.Context(), 5, nil))
		p.is("a new store is in doubt from the start", doubt != nil && doubt.After == 0, true)
		p.is("and stays so", must(p.Checkpoint(p.Context(), 5, &store.Doubt{Lives: []string{"another"}})), doubt)
		p.is("until that is settled", must(p.Checkpoint(p.Context(), 5, doubt)) == nil && must(p.Checkpoint(p.Context(), 6, nil)) == nil, true)
	},
	"wake-and-rest": func(p probe) {
		p.change(wake)
		seen := p.field(store.WakesKey(topic))
		p.change(wake)
		p.is("a rest that missed a wake", []bool{p.rest(seen, time.Time{}).Woken, p.due(topic)}, []bool{true, true})
		seen = p.field(store.WakesKey(topic))
		p.is("a rest", []bool{p.rest(seen, time.Time{}).Woken, p.due(topic), p.due(core.PartWindow)}, []bool{false, false, false})
		p.rest(seen, time.Now().Add(time.Hour))
		p.is("a timer", []any{p.due(topic), must(p.Backlog(p.Context(), topic, 0)), must(p.Backlog(p.Context(), topic, 2*time.Hour))}, []any{false, 0, 1})
		p.change(wake)
		p.is("a wake before the timer", p.due(topic), true)
		p.rest(p.field(store.WakesKey(topic)), time.Now().Add(-time.Hour))
		p.is("a timer that is past", p.due(topic), true)
	},
	"lease": func(p probe) {
		p.change(wake)
		p.is("too young", len(must(p.Due(p.Context(), topic, time.Hour, time.Hour, 10))), 0)
		p.is("due", must(p.Due(p.Context(), topic, 0, time.Hour, 10)), []string{"r"})
		p.is("leased", p.due(topic), false)
	},
	"claim": func(p probe) {
		a, b := store.Claim{Part: topic, Token: "a"}, store.Claim{Part: topic, Token: "b"}
		p.change(wake)
		p.is("take, retake, contest", []bool{p.claim("a", time.Hour), p.claim("a", time.Hour), p.claim("b", time.Hour)}, []bool{true, true, false})
		p.is("due while claimed", p.due(topic), false)
		p.is("another part", must(p.Claim(p.Context(), "r", store.Claim{Part: core.PartWindow, Token: "b"}, time.Hour)), true)
		p.refuse(store.Commit{Claim: b}, store.ErrClaimLost)
		p.is("a stranger's release", must(p.Release(p.Context(), "r", b)) || p.claim("b", time.Hour), false)
		p.is("release with work left", []bool{must(p.Release(p.Context(), "r", a)), p.due(topic)}, []bool{true, true})
		p.is("renew after release", must(p.Renew(p.Context(), "r", a, time.Hour)), false)

		p.claim("b", time.Hour)
		p.rest(p.field(store.WakesKey(topic)), time.Time{})
		p.is("release after a rest", []bool{must(p.Release(p.Context(), "r", b)), p.due(topic)}, []bool{false, false})
	},
	"expired-claim": func(p probe) {
		a := store.Claim{Part: topic, Token: "a"}
		p.claim("a", -time.Second)
		p.is("due", p.due(topic), true)
		p.commit(store.Commit{Claim: a}) // nobody else has taken it
		p.is("renewed", []bool{must(p.Renew(p.Context(), "r", a, time.Hour)), p.due(topic), p.claim("b", time.Hour)}, []bool{true, false, false})
		must(p.Renew(p.Context(), "r", a, -time.Second))
		p.is("taken over", []bool{p.claim("b", time.Hour), must(p.Renew(p.Context(), "r", a, time.Hour))}, []bool{true, false})
		p.refuse(store.Commit{Claim: a}, store.ErrClaimLost)
	},
	"secrets": func(p probe) {
		p.change(core.Change{Secrets: fields{"a": []byte("1"), "b": []byte("2")}, SecretTTL: time.Hour})
		p.change(core.Change{Secrets: fields{"a": nil}})
		p.is("secrets", must(p.Secrets(p.Context(), "r")), fields{"b": []byte("2")})
		p.change(core.Change{Secrets: fields{"c": []byte("3")}, SecretTTL: -time.Second})
		p.is("expired", must(p.Secrets(p.Context(), "r")), fields{})
	},
	"wipe": func(p probe) {
		p.commit(store.Commit{Payloads: payloads("a"), Change: core.Change{
			Listing: core.Listing{Enters: true, Updated: time.Now()}, Set: fields{"text": []byte("1")}, Secrets: fields{"otp": []byte("1")}, SecretTTL: time.Hour,
		}})
		p.claim("a", time.Hour)
		receipt := p.commit(store.Commit{Payloads: payloads("b"), Change: core.Change{Wipe: true, Set: fields{"tomb": []byte("2")}}})
		left := must(p.Outbox(p.Context(), "r", store.Trim{}, 10)).Payloads
		p.is("the outbox and its count", []any{receipt.Seq, left}, []any{uint64(2), payloads("a", "b")})
		p.is("fields", p.field("text")+p.field("tomb"), "2")
		p.is("secrets and records", len(must(p.Secrets(p.Context(), "r")))+len(must(p.Records(p.Context(), "", 10))), 0)
		p.refuse(store.Commit{Claim: store.Claim{Part: topic, Token: "a"}}, store.ErrClaimLost)
	},
	"leads": func(p probe) {
		odd, one, two := []byte("\x00\xff 1"), []byte("1"), []byte("2")
		done := store.LeadResult{Done: true}
		p.is("no keys", len(p.leads())+len(p.swap(time.Hour)), 0)
		p.is("new leads", p.swap(time.Hour, leadSwap("aa", nil, odd), leadSwap("bb", nil, one), leadSwap("cc", one, two)), []store.LeadResult{done, done, {}})
		p.is("leads", p.leads("aa", "bb", "cc"), [][]byte{odd, one, nil})
		p.is("swaps", p.swap(time.Hour, leadSwap("aa", nil, two), leadSwap("bb", one, two), leadSwap("bb", one, odd)), []store.LeadResult{{Now: odd}, done, {Now: two}})
		p.change(core.Change{Wipe: true})
		p.is("a removal", p.swap(time.Hour, leadSwap("aa", odd, nil)), []store.LeadResult{done})
		p.is("leads", p.leads("aa", "bb"), [][]byte{nil, two})
		p.swap(-time.Second, leadSwap("bb", two, two))
		p.is("an expired lead", p.leads("bb"), [][]byte{nil})
		p.is("and its place", p.swap(time.Hour, leadSwap("bb", nil, one)), []store.LeadResult{done})
	},
	"many-leads": func(p probe) {
		var swaps []store.LeadSwap
		var keys []string
		for i := range 1000 {
			keys = append(keys, fmt.Sprintf("%04x", i))
			swaps = append(swaps, leadSwap(keys[i], nil, []byte(keys[i])))
		}
		p.swap(time.Hour, swaps...)
		p.is("leads", p.leads(keys...), payloads(keys...))
	},
	"one-swap-wins": func(p probe) {
		var writers sync.WaitGroup
		for range 8 {
			writers.Go(func() {
				for done := 0; done < 20; {
					old := p.leads("aa")[0]
					n, _ := strconv.Atoi(string(old))
					if p.swap(time.Hour, leadSwap("aa", old, []byte(strconv.Itoa(n+1))))[0].Done {
						done++
					}
				}
			})
		}
		writers.Wait()
		p.is("count", p.leads("aa"), payloads("160"))
	},
	"records": func(p probe) {
		var want, got []string
		for i := range 70 {
			want = append(want, fmt.Sprintf("r%02d", i))
			must(p.Commit(p.Context(), want[i], store.Commit{Change: core.Change{Listing: core.Listing{Enters: true, Updated: time.Now()}}}))
		}
		for page := []string{""}; len(page) > 0; got = slices.Concat(got, page) {
			page = must(p.Records(p.Context(), page[len(page)-1], 9))
		}
		p.is("records", got, want)
	},
}
