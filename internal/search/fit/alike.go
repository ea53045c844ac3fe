package main

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/echo/echo/internal/embedding"
)

const (
	// minCosine is where two words count as alike: dog and puppy have 0.54,
	// volcano and mountain 0.35.
	minCosine = 0.5
	// maxAlike bounds the words that stand in for one.
	maxAlike = 16
)

type likeness struct {
	token  int
	cosine float32
}

// wholeWords returns the tokens that are words of three letters or more, in order.
func wholeWords(dir string) ([]int, error) {
	data, err := os.ReadFile(filepath.Join(dir, "tokenizer.json"))
	if err != nil {
		return nil, err
	}
	var file struct {
		Model struct{ Vocab map[string]int }
	}
	if err := json.Unmarshal(data, &file); err != nil {
		return nil, err
	}
	maps.DeleteFunc(file.Model.Vocab, func(word string, token int) bool {
		isWord := utf8.RuneCountInString(word) >= 3 && !strings.ContainsFunc(word, func(r rune) bool { return !unicode.IsLetter(r) })
		return !isWord || token > math.MaxUint16
	})
	return slices.Sorted(maps.Values(file.Model.Vocab)), nil
}

// fitAlike returns, for each token in order, a byte that counts the words that are
// like it, and then those, the closest first: a little-endian uint16 for the token, and
// a byte for the cosine in 255ths.
func fitAlike(vectors [][]float32, words []int) (file []byte) {
	alike := make([][]likeness, len(vectors))
	for i, a := range words {
		for _, b := range words[:i] {
			if cosine := embedding.Dot(vectors[a], vectors[b]); cosine >= minCosine {
				alike[a], alike[b] = append(alike[a], likeness{b, cosine}), append(alike[b], likeness{a, cosine})
			}
		}
	}
	for _, list := range alike {
		slices.SortStableFunc(list, func(a, b likeness) int { return cmp.Compare(b.cosine, a.cosine) })
		list = list[:min(len(list), maxAlike)]
		file = append(file, byte(len(list)))
		for _, l := range list {
			file = binary.LittleEndian.AppendUint16(file, uint16(l.token))
			file = append(file, byte(l.cosine*math.MaxUint8+0.5))
		}
	}
	return file
}
