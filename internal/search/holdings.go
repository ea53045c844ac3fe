package search

import (
	"strings"

	"github.com/echo/echo/internal/core"
)

// A record is what an index knows of one.
type record struct {
	name, epoch string
	// loaded is the position of its last message in the index, and last is that doc.
	loaded int
	last   int32
	// shown is the position of the last message that the present search may see.
	// It is less than loaded if another search had a later view of the record.
	shown int
}

// show prepares the index for a search of these holdings, and returns the names of
// the records that are new to it. If it has a record that they lack, or have in
// another epoch, then it does not fit, and must not be used again.
func (x *index) show(holdings []core.Holding) (added []string, fits bool) {
	const absent = -1
	for i := range x.records {
		x.records[i].shown = absent
	}
	for i, h := range holdings {
		place, known := x.placeOf(h.Record, i)
		if !known {
			place = x.addRecord(h)
			added = append(added, x.records[place].name)
		}
		r := &x.records[place]
		if r.epoch != h.Epoch && r.shown == absent {
			return nil, false
		}
		r.shown = max(r.shown, h.Count, 0)
	}
	for i := range x.records {
		if x.records[i].shown == absent {
			return nil, false
		}
	}
	return added, true
}

// placeOf tries a guess first, which is right if holdings keep their order.
func (x *index) placeOf(name string, guess int) (place int32, known bool) {
	if guess < len(x.records) && x.records[guess].name == name {
		return int32(guess), true
	}
	place, known = x.places[name]
	return place, known
}

func (x *index) addRecord(h core.Holding) int32 {
	// The caller's strings may be parts of a larger one.
	r := record{name: strings.Clone(h.Record), epoch: strings.Clone(h.Epoch), last: none}
	place := int32(len(x.records))
	x.records, x.places[r.name] = append(x.records, r), place
	x.bytes += recordBytes + len(r.name) + len(r.epoch)
	return place
}
