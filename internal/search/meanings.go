package search

import (
	_ "embed"
	"encoding/binary"
	"iter"
	"math"
	"slices"
	"sync"

	"github.com/echo/echo/internal/embedding"
)

// ./fit writes these files from the embedding table, and describes them.
var (
	//go:embed fitted/axes.bin
	axesFile []byte
	//go:embed fitted/alike.bin
	alikeFile []byte
)

// likenessBytes is the size of a token and its cosine in alikeFile.
const likenessBytes = 3

// A space is what axesFile holds.
type space struct {
	// last is the unit vector of the last token of the table that it was fitted to.
	last, mean []float32
	// axes are packed, all at one scale, and sums are those of their numbers.
	axes [gistDim][]uint64
	sums [gistDim]int32
}

var fittedSpace = sync.OnceValue(func() *space {
	numbers := make([]float32, len(axesFile)/4)
	for i := range numbers {
		numbers[i] = math.Float32frombits(binary.LittleEndian.Uint32(axesFile[4*i:]))
	}
	dim := len(numbers) / (2 + gistDim)
	s, axes := &space{last: slices.Clone(numbers[:dim]), mean: slices.Clone(numbers[dim : 2*dim])}, numbers[2*dim:]
	scale := fullScale(axes)
	for i := range s.axes {
		s.axes[i] = make([]uint64, dim/perWord)
		s.sums[i] = pack(s.axes[i], axes[i*dim:], scale)
	}
	return s
})

// project returns the gist of a vector of the table's, or nil if it has no length on the axes.
func (s *space) project(v []float32) *gist {
	words := make([]uint64, len(v)/perWord)
	sum := pack(words, v, fullScale(v))
	var projected [gistDim]float32
	for i, axis := range s.axes {
		projected[i] = float32(packedDot(words, axis, sum, s.sums[i]))
	}
	if embedding.Unit(projected[:]) == nil {
		return nil
	}
	g := new(gist)
	g.sum = pack(g.words[:], projected[:], gistScale)
	return g
}

// alikeStarts has each token's offset in alikeFile.
var alikeStarts = sync.OnceValue(func() (starts []int32) {
	for at := 0; at < len(alikeFile); at += 1 + likenessBytes*int(alikeFile[at]) {
		starts = append(starts, int32(at))
	}
	return starts
})

// alike yields the token and the cosine of each word of like meaning, the closest first. A word
// that is spelt from several tokens has none: it comes close to whatever has the same pieces.
func (w word) alike() iter.Seq2[int32, float32] {
	return func(yield func(int32, float32) bool) {
		if len(w.tokens) != 1 {
			return
		}
		list := alikeFile[alikeStarts()[w.tokens[0]]:]
		for i := range int(list[0]) {
			likeness := list[1+likenessBytes*i:]
			if !yield(int32(binary.LittleEndian.Uint16(likeness)), float32(likeness[2])/math.MaxUint8) {
				return
			}
		}
	}
}
