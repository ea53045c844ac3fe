package proxy

import (
	"hash/maphash"
	"sync"
)

// memoSize is how many results a memo keeps at least. It keeps twice that at most.
const memoSize = 50_000

// A memo keeps what was worked out from texts, since a client sends them again with every
// request. It holds none of the texts. The zero value is empty.
type memo[V any] struct {
	mu         sync.Mutex
	young, old map[memoKey]V
}

// A memoKey has two hashes under seeds that no caller knows, so no two texts share one.
type memoKey [2]uint64

var memoSeeds = [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}

func memoKeyOf(texts ...string) (key memoKey) {
	for i, seed := range memoSeeds {
		for _, text := range texts {
			key[i] = maphash.Comparable(seed, [2]uint64{key[i], maphash.String(seed, text)})
		}
	}
	return key
}

func (m *memo[V]) get(key memoKey, compute func() V) V {
	m.mu.Lock()
	value, young := m.young[key]
	older, old := m.old[key]
	m.mu.Unlock()
	switch {
	case young:
		return value
	case old:
		value = older
	default:
		value = compute()
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.young == nil || len(m.young) >= memoSize {
		m.young, m.old = map[memoKey]V{}, m.young
	}
	m.young[key] = value
	return value
}
