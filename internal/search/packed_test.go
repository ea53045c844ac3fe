package search

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/echo/echo/internal/embedding"
)

func TestPackedDot(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 1))
	vectors := [][]float32{slices.Repeat([]float32{packedMax}, gistDim), slices.Repeat([]float32{-packedMax}, gistDim)}
	for range 5 {
		v := make([]float32, gistDim)
		for i := range v {
			v[i] = float32(random.IntN(2*packedMax+1) - packedMax)
		}
		vectors = append(vectors, v)
	}
	for _, a := range vectors {
		for _, b := range vectors {
			var x, y gist
			x.sum, y.sum = pack(x.words[:], a, 1), pack(y.words[:], b, 1)
			if got, want := packedDot(x.words[:], y.words[:], x.sum, y.sum), embedding.Dot(a, b); float32(got) != want {
				t.Errorf("got %d, want %.0f", got, want)
			}
		}
	}
}
