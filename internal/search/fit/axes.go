package main

import (
	"encoding/binary"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/echo/echo/internal/embedding"
)

const (
	// The first components tell how common a token is and of what form, and the
	// last tell it from its kin. Those between tell its subject.
	skipped, kept = 8, 96
	iterations    = 500
)

// fitAxes returns little-endian float32s: the last token's vector, by which search
// knows the table; the mean of all vectors; and then each principal component that is kept.
func fitAxes(vectors [][]float32) ([]byte, error) {
	last := vectors[len(vectors)-1]
	vectors = slices.DeleteFunc(slices.Clone(vectors), func(v []float32) bool { return v == nil })
	mean := meanOf(vectors)
	axes := components(scatter(vectors, mean), skipped+kept)[skipped:]
	return binary.Append(nil, binary.LittleEndian, slices.Concat(last, mean, slices.Concat(axes...)))
}

func meanOf(vectors [][]float32) []float32 {
	mean := make([]float32, len(vectors[0]))
	for _, v := range vectors {
		add(mean, v, 1/float32(len(vectors)))
	}
	return mean
}

// scatter returns the vectors' covariance, but for a factor.
func scatter(vectors [][]float32, mean []float32) [][]float32 {
	matrix := make([][]float32, len(mean))
	for i := range matrix {
		matrix[i] = make([]float32, len(mean))
	}
	for _, v := range vectors {
		centred := slices.Clone(v)
		add(centred, mean, -1)
		for i, row := range matrix {
			add(row, centred, centred[i])
		}
	}
	return matrix
}

// components returns a matrix's first n eigenvectors, by power iteration.
func components(matrix [][]float32, n int) (found [][]float32) {
	random := rand.New(rand.NewPCG(1, 1))
	for range n {
		v := make([]float32, len(matrix))
		for i := range v {
			v[i] = float32(math.Copysign(1, random.Float64()-0.5))
		}
		for range iterations {
			next := make([]float32, len(v))
			for i, row := range matrix {
				next[i] = embedding.Dot(row, v)
			}
			for _, earlier := range found {
				add(next, earlier, -embedding.Dot(next, earlier))
			}
			v = embedding.Unit(next)
		}
		found = append(found, v)
	}
	return found
}

func add(sum, v []float32, by float32) {
	for i, x := range v {
		sum[i] += float32(by * x)
	}
}
