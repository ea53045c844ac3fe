package search

import (
	"math/bits"
	"slices"
)

const (
	// gistDim is the number of axes that ./fit writes.
	gistDim = 96
	// gistScale is what a gist has for 1. Few of a unit vector's numbers are beyond a half.
	gistScale = 2 * packedMax
	gistBytes = gistDim + 8
)

// A gist is a unit vector that says what some words are about. Words of one field,
// such as cheese and lactose, are much closer by it than in the table.
type gist struct {
	words [gistDim / perWord]uint64
	sum   int32
}

// cosine is 0 if either is nil.
func (g *gist) cosine(other *gist) float32 {
	if g == nil || other == nil {
		return 0
	}
	return float32(packedDot(g.words[:], other.words[:], g.sum, other.sum)) / (gistScale * gistScale)
}

// closest returns the highest cosine of g with any of the others.
func closest(others []*gist, g *gist) (highest float32) {
	for _, other := range others {
		highest = max(highest, other.cosine(g))
	}
	return highest
}

// A mask has a bit for each number of a gist.
type mask [2]uint64

// masks tells which numbers are positive, and which are large enough for their signs to matter.
func (g *gist) masks() (positive, large mask) {
	const small = gistScale / 20
	for i := range gistDim {
		x := int(uint8(g.words[i/perWord]>>(i%perWord*8))) - packedZero
		if x > 0 {
			positive[i/64] |= 1 << (i % 64)
		}
		if x > small || x < -small {
			large[i/64] |= 1 << (i % 64)
		}
	}
	return positive, large
}

// gists are those of messages or of statements, each with the number of its owner.
type gists struct {
	owners []int32
	signs  []mask
	gists  []gist
}

// add returns the new gist's place, or none if g is nil.
func (s *gists) add(owner int32, g *gist) int32 {
	if g == nil {
		return none
	}
	signs, _ := g.masks()
	s.owners, s.signs, s.gists = append(s.owners, owner), append(s.signs, signs), append(s.gists, *g)
	return int32(len(s.owners) - 1)
}

// at returns nil for none.
func (s *gists) at(place int32) *gist {
	if place == none {
		return nil
	}
	return &s.gists[place]
}

func (s *gists) bytes() int { return 4*cap(s.owners) + 16*cap(s.signs) + gistBytes*cap(s.gists) }

// A nearGist is a gist's place, and how many of its signs differ from those of another.
type nearGist struct{ place, distance int32 }

// nearest appends to found about n of the admitted gists, whose signs are most like those of g's large
// numbers. Equals are all in or all out, so that their order does not matter.
func (s *gists) nearest(g *gist, n int, admits func(owner int32) bool, found []nearGist) []nearGist {
	positive, large := g.masks()
	// within counts those found that are no farther than farthest, which only falls.
	var counts [gistDim + 1]int
	farthest, within := gistDim, 0
	for place := 0; ; place++ {
		skipped, distance := nextWithin(s.signs[place:], positive, large, farthest)
		place += skipped
		if place == len(s.signs) {
			break
		}
		if !admits(s.owners[place]) {
			continue
		}
		found = append(found, nearGist{int32(place), int32(distance)})
		counts[distance]++
		within++
		for within-counts[farthest] >= n {
			within -= counts[farthest]
			farthest--
		}
	}
	return slices.DeleteFunc(found, func(near nearGist) bool { return int(near.distance) > farthest })
}

// nextWithin returns the place and the distance of the first signs that are no farther
// than farthest, or else their number.
func nextWithin(signs []mask, positive, large mask, farthest int) (place, distance int) {
	lowSigns, highSigns, low, high := positive[0], positive[1], large[0], large[1]
	for i := range signs {
		distance := bits.OnesCount64((signs[i][0]^lowSigns)&low) + bits.OnesCount64((signs[i][1]^highSigns)&high)
		if distance <= farthest {
			return i, distance
		}
	}
	return len(signs), 0
}
