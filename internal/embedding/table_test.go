package embedding

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const smallTokenizer = `{"normalizer":{"lowercase":true},"model":{"type":"WordPiece","vocab":{"sun":0,"##set":1,"!":2}}}`

var smallRows = []float32{3, 0, 0, 4, 0, 0}

func safetensors(header string, cells []float32) []byte {
	file := append(binary.LittleEndian.AppendUint64(nil, uint64(len(header))), header...)
	file, _ = binary.Append(file, binary.LittleEndian, cells)
	return file
}

func header(name, dtype, shape, offsets string) string {
	return fmt.Sprintf(`{"__metadata__":{"format":"pt"},%q:{"dtype":%q,"shape":[%s],"data_offsets":[%s]}}`, name, dtype, shape, offsets)
}

func loadFiles(t *testing.T, tokenizer string, weights []byte) (*Table, error) {
	dir := t.TempDir()
	if err := errors.Join(
		os.WriteFile(filepath.Join(dir, tokenizerFile), []byte(tokenizer), 0o644),
		os.WriteFile(filepath.Join(dir, weightsFile), weights, 0o644),
	); err != nil {
		t.Fatal(err)
	}
	return Load(dir)
}

func TestLoadReadsEachLayout(t *testing.T) {
	for _, name := range tableNames {
		// Another tensor's cell comes first.
		table, err := loadFiles(t, smallTokenizer, safetensors(header(name, "F32", "3,2", "4,28"), append([]float32{9}, smallRows...)))
		if err != nil {
			t.Fatal(err)
		}
		if got := table.Tokens("SÚNSET! moon sunrise sun"); !slices.Equal(got, []int32{0, 1, 2, 0}) {
			t.Errorf("%s: tokens %v, want [0 1 2 0]", name, got)
		}
		if got := table.Embed("sunset"); len(got) != 2 || math.Hypot(float64(got[0])-0.6, float64(got[1])-0.8) > 1e-6 {
			t.Errorf("%s: vector %v, want [0.6 0.8]", name, got)
		}
		for _, text := range []string{"", "moon", "!", "\xff"} {
			if got := table.Embed(text); got != nil {
				t.Errorf("%s: %q has the vector %v, want none", name, text, got)
			}
		}
	}
}

func TestLoadNamesWhatIsWrong(t *testing.T) {
	weights := func(name, dtype, shape, offsets string) []byte {
		return safetensors(header(name, dtype, shape, offsets), smallRows)
	}
	good := weights("embeddings", "F32", "3,2", "0,24")
	for _, c := range []struct {
		tokenizer string
		weights   []byte
		want      string
	}{
		{"<html>", good, "tokenizer.json: invalid character"},
		{strings.Replace(smallTokenizer, "WordPiece", "BPE", 1), good, "want WordPiece or Unigram"},
		{`{"model":{"type":"Unigram","vocab":[["a",-1],[2,"b"]]}}`, good, "token 1 is [2 b]: want a piece and its score"},
		{smallTokenizer, weights("embeddings", "I8", "3,8", "0,24"), `no tensor "echo.scales"`},
		{strings.Replace(smallTokenizer, "true", "false", 1), good, "cased"},
		{strings.Replace(smallTokenizer, ":2", ":-2", 1), good, "negative id"},
		{strings.Replace(smallTokenizer, ":2", ":3", 1), good, "only 3 rows"},
		{smallTokenizer, nil, "not a safetensors file"},
		{smallTokenizer, []byte("version https://git-lfs.github.com/spec/v1"), "not a safetensors file"},
		{smallTokenizer, good[:len(good)-1], "cut short"},
		{smallTokenizer, weights("head", "F32", "3,2", "0,24"), "no token table"},
		{smallTokenizer, weights("mapping", "F32", "3,2", "0,24"), "one plain row for each token"},
		{smallTokenizer, weights("embeddings", "F16", "3,4", "0,24"), "want F32"},
		{smallTokenizer, weights("embeddings", "F32", "6", "0,24"), "want tokens by dimensions"},
		{smallTokenizer, weights("embeddings", "F32", "3,2", "0,20"), "do not fit its shape"},
		{smallTokenizer, weights("embeddings", "F32", "1000000000,2", "0,8000000000"), "cut short"},
		{smallTokenizer, safetensors(header("embeddings", "F32", "3,1", "0,12"), []float32{1, float32(math.NaN()), 1}), "row 1 is not finite"},
	} {
		if _, err := loadFiles(t, c.tokenizer, c.weights); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
	if _, err := Load(t.TempDir()); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("an empty folder: got %v", err)
	}
}
