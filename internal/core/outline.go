package core

import (
	"slices"

	"github.com/echo/echo/pkg/events"
)

// Events expire, so a record keeps its own lists of its topics and its compactions. Each is one
// field, which only a change of topic, a compaction, an erasure or a read of the outline loads.

// outlined is how many each list keeps.
const outlined = 256

// A Band is a stretch of the talk on one topic. It lasts until the next.
type Band struct {
	N int `json:"n"`
	// Since is that of its Topic, and 0 for none. Sources are those of the label.
	Since   int    `json:"s,omitempty"`
	Label   string `json:"l,omitempty"`
	Sources []int  `json:"f,omitempty"`
}

// BandOf returns the band of a topic, which may be nil, from a position on.
func BandOf(t *Topic, n int) Band {
	if t == nil {
		return Band{N: n}
	}
	return Band{N: n, Since: t.Since, Label: t.Label, Sources: slices.Clone(t.Sources())}
}

// bands falls back on the head's own topics, which are all that format 1 kept.
func (s *State) bands(t *TopicHead) (bands []Band) {
	if t.Banded {
		return need[[]Band](s, bandsKey)
	}
	for _, topic := range t.Topics() {
		bands = append(bands, BandOf(topic, topic.Since))
	}
	return bands
}

// Bands returns the record's, oldest first.
func (s *Snapshot) Bands() []Band { return s.state.bands(&s.Topic) }

// Bands returns the record's, oldest first.
func (tx *TopicTx) Bands() []Band { return tx.state.bands(tx.Topic) }

// SetBands replaces them.
func (tx *TopicTx) SetBands(bands []Band) {
	tx.Topic.Banded = true
	tx.state.write(bandsKey, last(bands, outlined))
}

// ForgetLabels drops each label that was made from a message, of the present topics and of past ones.
func (tx *EraseTx) ForgetLabels(n int) {
	tx.Topic.Forget(n)
	if !tx.Topic.Banded {
		return
	}
	bands := tx.state.bands(tx.Topic)
	for i, band := range bands {
		if slices.Contains(band.Sources, n) {
			bands[i].Label, bands[i].Sources = "", nil
			tx.state.write(bandsKey, bands)
		}
	}
}

func (s *State) compactions(w *WindowHead) []events.Compacted {
	if !w.Compacted {
		return []events.Compacted{}
	}
	return need[[]events.Compacted](s, compactionsKey)
}

// Compactions returns the record's, oldest first.
func (s *Snapshot) Compactions() []events.Compacted { return s.state.compactions(&s.Window) }

// AddCompaction notes one.
func (tx *WindowTx) AddCompaction(c events.Compacted) {
	tx.state.write(compactionsKey, last(append(tx.state.compactions(tx.Window), c), outlined))
	tx.Window.Compacted = true
}
