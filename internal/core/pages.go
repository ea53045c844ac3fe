package core

import (
	"fmt"
	"slices"
)

const (
	// pageSize is how many positions a page covers.
	pageSize = 64
	// The head keeps about so many of the oldest slots, and up to so many of the newest.
	leastOldest, mostNewest = 16, 2 * pageSize
)

// Paged says which part of the window is in pages: that from one position up to another, both
// multiples of pageSize. Each page between exists, even if it is empty.
type Paged struct {
	From   int `json:"from,omitempty"`
	Before int `json:"before,omitempty"`
	Load
	// Version counts the writes of pages.
	Version int `json:"version,omitempty"`
}

func (p Paged) has(n int) bool { return n >= p.From && n < p.Before }

// A Page has the slots of pageSize positions.
type Page struct {
	Version int      `json:"version"`
	Slots   SlotList `json:"slots,omitempty"`
}

func pageOf(n int) (first int) { return n - n%pageSize }

// page fails if the page does not belong with the head. Unlike most fields, it is rewritten
// and dropped without an erasure.
func (s Slots) page(first int) SlotList {
	if slots, decoded := s.pages[first]; decoded {
		return slots
	}
	page, exists := pageFields.table(s.state).Get(first)
	if !exists || page.Version > s.head.Paged.Version {
		s.state.fail(fmt.Errorf("record %s: field %s: %w", s.state.Record, pageFields.key(first), ErrChanged))
	}
	s.pages[first] = page.Slots
	return page.Slots
}

// setPage replaces a page that has been decoded, or adds one.
func (s Slots) setPage(first int, slots SlotList) {
	paged := &s.head.Paged
	paged.Load = paged.plus(s.pages[first], -1).plus(slots, 1)
	paged.Version++
	s.pages[first] = slots
	pageFields.writable(s.state).Put(first, Page{paged.Version, slots})
}

// Repage moves slots between the head and the pages, so that the head has the window's two
// ends and no more. It changes nothing that a rule can see.
func (s Slots) Repage() {
	head, paged := s.head, &s.head.Paged
	for paged.From < paged.Before && head.Ends.Between(0, paged.From).Load().Count < leastOldest && s.state.err == nil {
		s.unpageFirst()
	}
	if paged.From == paged.Before {
		paged.From, paged.Before = 0, 0
		unpinned := slices.DeleteFunc(slices.Clone(head.Ends), func(slot Slot) bool { return slot.Pinned })
		if len(unpinned) <= leastOldest+mostNewest {
			return
		}
		paged.From = pageOf(unpinned[leastOldest].N) + pageSize
		paged.Before = paged.From
	}
	for len(head.Ends.Between(paged.Before, End)) > mostNewest {
		first := paged.Before
		paged.Before += pageSize
		s.setPage(first, slices.Clone(head.Ends.Between(first, paged.Before)))
		head.Ends = slices.DeleteFunc(head.Ends, func(slot Slot) bool { return paged.has(slot.N) })
	}
}

func (s Slots) unpageFirst() {
	head, first := s.head, s.head.Paged.From
	slots := s.page(first)
	at, _ := head.Ends.find(first)
	head.Ends = slices.Insert(head.Ends, at, slots...)
	head.Paged.Load = head.Paged.plus(slots, -1)
	head.Paged.From += pageSize
	delete(s.pages, first)
	pageFields.writable(s.state).Drop(first)
}
