package bill

import (
	"hash/maphash"
	"time"

	"github.com/echo/echo/internal/core"
)

// A cache has, for the hash of each prefix of whole messages, when it was last sent.
type cache map[uint64]time.Time

var seed = maphash.MakeSeed()

// send prices a request, and keeps or renews each of its prefixes.
func (c cache) send(request []block, now time.Time, p Prices) Cost {
	var prefix uint64
	var found, total float64
	for _, b := range request {
		prefix = maphash.Comparable(seed, [2]uint64{prefix, b.hash})
		total += b.tokens()
		if used, known := c[prefix]; known && !core.Lapsed(p.Cache, now.Sub(used)) {
			found = total
		}
		c[prefix] = now
	}
	return Cost{Tokens: total, Cached: p.Of(found, total), Uncached: total}
}

// Of returns the cost of a request whose first tokens were found in the cache.
func (p Prices) Of(found, total float64) float64 {
	switch minimum := float64(p.Minimum); {
	case total < minimum:
		return total
	case found < minimum:
		return p.Write * total
	}
	return p.Read*found + p.Write*(total-found)
}
