package search

import (
	"math"
	"math/bits"
)

// A packed vector has eight numbers in a word, each from -63 to 63 and stored plus 64.
// Its products are several times faster than those of floats, and the same on every processor.
const (
	perWord               = 8
	packedMax, packedZero = 63, 64
)

// pack rounds v times scale into words, and returns the sum of the rounded numbers.
func pack(words []uint64, v []float32, scale float32) (sum int32) {
	for i := range words {
		var word uint64
		for j, x := range v[i*perWord:][:perWord] {
			n := int32(float32(x*scale) + (packedZero + 0.5))
			n = min(max(n, packedZero-packedMax), packedZero+packedMax)
			word |= uint64(n) << (8 * j)
			sum += n - packedZero
		}
		words[i] = word
	}
	return sum
}

// fullScale returns the scale at which v's largest number is packedMax.
func fullScale(v []float32) float32 {
	largest := math.SmallestNonzeroFloat32 * 1e10
	for _, x := range v {
		if size := math.Abs(float64(x)); size > largest {
			largest = size
		}
	}
	return float32(packedMax / largest)
}

// packedDot returns the inner product of two packed vectors, given the sums of their numbers.
//
// If two words have four numbers each in lanes of 16 bits, one of them in reverse, then the
// top lane of their product is the sum of four products. No lane overflows: 4 × 127² < 2¹⁶.
func packedDot(a, b []uint64, sumA, sumB int32) int32 {
	const lanes = 0x00FF00FF00FF00FF
	var stored uint64
	b = b[:len(a)]
	for i, x := range a {
		y := bits.ReverseBytes64(b[i])
		stored += ((x&lanes)*(y>>8&lanes))>>48 + ((x>>8&lanes)*(y&lanes))>>48
	}
	return int32(stored) - packedZero*(sumA+sumB) - packedZero*packedZero*perWord*int32(len(a))
}
