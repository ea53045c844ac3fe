package compact

import (
	"math"
	"slices"

	"github.com/echo/echo/pkg/events"
)

const (
	// leastSaving in tokens, and a leastShare-th of the messages, make a compaction worth its
	// other costs: the model's thinking is dropped, and it may have to recall something.
	leastSaving = 1000
	leastShare  = 20
	// mostRequests is the longest that a compaction may take to pay for itself. By then more
	// has gone quiet, and the next one would have taken this one's edits along.
	mostRequests = 20
	// A recalledShare-th of what a compaction removes is taken to be recalled, and written again.
	recalledShare = 4
)

// prices are in thousandths of a plain token's.
type prices struct{ read, write int64 }

func pricesOf(o Occasion) prices {
	read := int64(math.Round(o.Read * 1000))
	return prices{read: read, write: max(read, int64(math.Round(o.Write*1000)))}
}

// bestStart returns the index from which making all edits gains most, or the number of
// entries if none gains enough.
//
// An edit makes the provider write all that follows it to the cache again, once, and saves
// reading what it removes on each request to come. How many will come is not known: a
// conversation is taken to go on for half as long as it has lasted. That also bounds the
// loss if it ends at once.
func bestStart(entries []entry, o Occasion) int {
	price, tokens := pricesOf(o), totalTokens(entries)
	requests := int64(min(o.Requests/2, mostRequests))
	// A gain must exceed the price of reading all once more, as a recall does. Within a turn
	// the model also loses its thinking, so a turn's end is preferred.
	best := price.read * int64(o.Before+tokens)
	if o.NewTurn {
		best /= 2
	}
	start, cached := len(entries), cachedEnd(entries)
	if o.Late {
		cached = len(entries)
	}
	saved, rewritten := 0, 0
	for i, e := range slices.Backward(entries) {
		saved += e.saved()
		if i < cached {
			rewritten += e.left
		}
		splitsTurn := e.isDropped() && e.Original.Role != events.RoleUser
		if e.edit == nil || splitsTurn || !isWorthwhile(saved, tokens) {
			continue
		}
		cost := (price.write-price.read)*int64(rewritten) + price.write*int64(saved/recalledShare)
		gain := price.read*int64(saved)*requests - cost
		if gain > best {
			start, best = i, gain
		}
	}
	return start
}

func isWorthwhile(saved, tokens int) bool { return saved >= max(leastSaving, tokens/leastShare) }

// cachedEnd returns the index of the model's latest message. From there on nothing has been
// sent yet, so it is written to the cache in any case.
func cachedEnd(entries []entry) int {
	for i, e := range slices.Backward(entries) {
		if e.Original.Role == events.RoleAssistant {
			return i
		}
	}
	return 0
}

// paysAfterLapse says whether the edits are worth making when they cost nothing. To
// drop a stray always is.
func paysAfterLapse(entries []entry) bool {
	saved := 0
	for _, e := range entries {
		if e.isDropped() {
			return true
		}
		saved += e.saved()
	}
	return isWorthwhile(saved, totalTokens(entries))
}

func totalTokens(entries []entry) (tokens int) {
	for _, e := range entries {
		tokens += e.Tokens
	}
	return tokens
}
