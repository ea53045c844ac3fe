package store

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/echo/echo/internal/core"
)

// A Selection says which records to list. Its zero value has all.
type Selection struct {
	// Tenant keeps to one tenant's, and Owner to one user's.
	Tenant, Owner string
	// Text is [core.Folded], and must be in a record's title, its topic, or its id, which is
	// taken without the Tenant.
	Text string
	// Recent orders them by their last update, the latest first, and not by their ids.
	Recent bool
	// After is the last of the page before, if it has a record.
	After Listed
	Limit int
}

// Listed is a record's place in a list.
type Listed struct {
	Record string
	// Updated is in Unix microseconds. It may be 0 in a list that is not by recency.
	Updated int64
}

// Compare orders two records as the selection does.
func (s Selection) Compare(a, b Listed) int {
	if s.Recent {
		return cmp.Or(cmp.Compare(b.Updated, a.Updated), strings.Compare(b.Record, a.Record))
	}
	return strings.Compare(a.Record, b.Record)
}

// Page returns the selection's page of records that are in no order.
func (s Selection) Page(all []Listed) (page []Listed) {
	for _, l := range all {
		isPast := s.After.Record != "" && s.Compare(l, s.After) <= 0
		isBeyond := len(page) == s.Limit && s.Compare(l, page[len(page)-1]) > 0
		if isPast || isBeyond {
			continue
		}
		at, _ := slices.BinarySearchFunc(page, l, s.Compare)
		page = slices.Insert(page, at, l)
		page = page[:min(len(page), s.Limit)]
	}
	return page
}

// EncodeHolding returns what a store keeps of a holding, beside its record.
func EncodeHolding(h core.Holding) string { return strconv.Itoa(h.Count) + " " + h.Epoch }

// DecodeHolding undoes EncodeHolding.
func DecodeHolding(record, value string) core.Holding {
	digits, epoch, _ := strings.Cut(value, " ")
	count, _ := strconv.Atoi(digits) // Echo wrote it
	return core.Holding{Record: record, Epoch: epoch, Count: count}
}
