package stage

import "sync"

// memoryBytes bounds each of a Memory's two generations.
const memoryBytes = 8 << 20

// A Memory has what a worker's last commit to each record left behind, which spares the next a
// trip to the store. It is never trusted: a commit checks what it was made from. The zero value is
// ready to use, and a nil one keeps nothing.
type Memory struct {
	mu           sync.Mutex
	newer, older map[string]memo
	newerBytes   int
	// erasures counts the calls of Forget.
	erasures int
}

// A memo is what is remembered of one record.
type memo struct {
	// heads are ingest's, with their versions and the epoch. They may hold text.
	heads map[string][]byte
	// ahead names the fields that a stage's next pass is likely to read.
	ahead []string
	// erasures is the Memory's count from before any of this was read.
	erasures int
}

func (m memo) bytes() int {
	total := 256 + 32*len(m.ahead)
	for _, value := range m.heads {
		total += 64 + len(value)
	}
	return total
}

// take returns a record's memo, which may be empty, and no longer has it.
func (m *Memory) take(record string) memo {
	if m == nil {
		return memo{}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	found, ok := m.newer[record]
	if ok {
		m.newerBytes -= found.bytes()
		delete(m.newer, record)
	} else {
		found = m.older[record]
	}
	delete(m.older, record)
	found.erasures = m.erasures
	return found
}

// keep drops a memo that an erasure may have overtaken since it was taken.
func (m *Memory) keep(record string, kept memo) {
	if m == nil {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if kept.erasures != m.erasures && kept.heads != nil {
		return
	}
	if m.newer == nil || m.newerBytes > memoryBytes {
		m.age()
	}
	m.newer[record], m.newerBytes = kept, m.newerBytes+kept.bytes()
}

// Forget drops what is kept of a record that has lost text.
func (m *Memory) Forget(record string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.erasures++
	delete(m.newer, record)
	delete(m.older, record)
}

// Age drops all that has not been used since the call before, in case a Forget was missed.
func (m *Memory) Age() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.age()
}

func (m *Memory) age() { m.older, m.newer, m.newerBytes = m.newer, map[string]memo{}, 0 }
