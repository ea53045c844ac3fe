package embedding_test

import (
	"encoding/json"
	"flag"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/echo/echo/internal/embedding"
	"github.com/echo/echo/internal/embedding/embeddingtest"
)

var references = flag.String("references", "testdata", "a `folder` with outputs of testdata/reference.py")

// tolerance allows for a table that is kept in eight bits a cell.
const tolerance = 0.005

func TestAgreesWithThePublishersLibraries(t *testing.T) {
	t.Run("english", func(t *testing.T) { compare(t, embeddingtest.Table(t), "english.jsonl") })
	t.Run("multilingual", func(t *testing.T) { compare(t, embeddingtest.Multilingual(t), "multilingual.jsonl") })
}

func compare(t *testing.T, table *embedding.Table, name string) {
	file, err := os.Open(filepath.Join(*references, name))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	texts, worst := 0, 0.0
	for d := json.NewDecoder(file); d.More(); texts++ {
		var want struct {
			Text   string
			Tokens []int32
			// Vector has evenly spaced dimensions.
			Vector []float64
		}
		if err := d.Decode(&want); err != nil {
			t.Fatal(err)
		}
		if got := table.Tokens(want.Text); !slices.Equal(got, want.Tokens) {
			t.Errorf("%+q has the tokens %v, want %v", want.Text, got, want.Tokens)
			continue
		}
		got := table.Embed(want.Text)
		for i, x := range want.Vector {
			worst = max(worst, math.Abs(x-float64(got[i*len(got)/len(want.Vector)])))
		}
	}
	t.Logf("%d texts; vectors differ by at most %.4f", texts, worst)
	if texts == 0 || worst > tolerance {
		t.Errorf("want some texts, and a difference of at most %v", tolerance)
	}
}
