package core

import "strconv"

// Key is a position or an id.
type Key interface{ int | string }

// A Table reads one family of a record's fields, with the changes made so far.
//
// A field that is not at hand costs a call to the store, so a rule that will need many
// passes their Keys to Prefetch first. That is for speed alone. After a failed call
// every read gives a zero value, and the State's Err has the cause.
type Table[K Key, V any] struct {
	state  *State
	family family[K, V]
}

// A Writable is a Table that can be changed.
type Writable[K Key, V any] struct{ Table[K, V] }

func (f family[K, V]) table(s *State) Table[K, V]       { return Table[K, V]{s, f} }
func (f family[K, V]) writable(s *State) Writable[K, V] { return Writable[K, V]{f.table(s)} }

func (f family[K, V]) key(k K) string {
	if n, ok := any(k).(int); ok {
		return string(f) + strconv.Itoa(n)
	}
	return string(f) + any(k).(string)
}

// Keys returns the names of fields.
func (t Table[K, V]) Keys(all ...K) []string {
	keys := make([]string, len(all))
	for i, k := range all {
		keys[i] = t.family.key(k)
	}
	return keys
}

// Get returns a field, and whether it exists.
func (t Table[K, V]) Get(k K) (V, bool) { return read[V](t.state, t.family.key(k)) }

// Need returns a field whose absence is an error of the State.
func (t Table[K, V]) Need(k K) V { return need[V](t.state, t.family.key(k)) }

// Put writes a field.
func (w Writable[K, V]) Put(k K, value V) { w.state.write(w.family.key(k), value) }

// Drop deletes a field.
func (w Writable[K, V]) Drop(k K) { w.state.change.Set[w.family.key(k)] = nil }

// Range returns the numbers from first to last.
func Range(first, last int) []int {
	var all []int
	for n := first; n <= last; n++ {
		all = append(all, n)
	}
	return all
}
