package judge

import (
	"math"
	"math/bits"

	"github.com/echo/echo/internal/embedding"
)

// sketchDim is how many of a vector's dimensions a sketch keeps.
const sketchDim = 384

// A sketch holds a vector in two bits a dimension, as -3, -1, 1 or 3. It gives
// a cosine within about 0.03, at a tenth of the cost: a case compares
// thousands of pairs of words. The zero sketch resembles nothing.
type sketch struct {
	negative, large [sketchDim / 64]uint64
	dim, larges     int32
	inverseNorm     float32
}

func newSketch(v []float32) sketch {
	v = v[:min(len(v), sketchDim)]
	energy := embedding.Dot(v, v)
	if energy == 0 {
		return sketch{}
	}
	s := sketch{dim: int32(len(v))}
	// Without the sign, floats sort as their bits do.
	deviation := math.Float32bits(float32(math.Sqrt(float64(energy) / float64(len(v)))))
	for i, x := range v {
		raw := math.Float32bits(x)
		s.negative[i/64] |= uint64(raw>>31) << (i % 64)
		s.large[i/64] |= uint64((deviation-raw&^(1<<31))>>31) << (i % 64)
	}
	for _, l := range s.large {
		s.larges += int32(bits.OnesCount64(l))
	}
	s.inverseNorm = float32(1 / math.Sqrt(float64(s.dim+8*s.larges)))
	return s
}

func (a *sketch) cosine(b *sketch) float32 {
	var opposed, opposedMixed, both, opposedBoth int
	for i := range a.negative {
		differ := a.negative[i] ^ b.negative[i]
		opposed += bits.OnesCount64(differ)
		opposedMixed += bits.OnesCount64(differ & (a.large[i] ^ b.large[i]))
		both += bits.OnesCount64(a.large[i] & b.large[i])
		opposedBoth += bits.OnesCount64(differ & a.large[i] & b.large[i])
	}
	agreeing := int(a.dim+2*a.larges+2*b.larges) + 4*both
	dot := agreeing - 2*(opposed+2*opposedMixed+8*opposedBoth)
	// Rounding to two bits shrinks a cosine by this factor.
	const shrink = 0.88
	return min(1, float32(dot)*a.inverseNorm*b.inverseNorm*(1/shrink))
}
