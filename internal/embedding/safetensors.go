package embedding

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"strings"
)

const (
	maxHeaderBytes = 16 << 20
	maxDim         = 1 << 14
)

// tableNames are what model2vec, a BERT model and sentence-transformers'
// StaticEmbedding call their token table.
var tableNames = []string{"embeddings", "embeddings.word_embeddings.weight", "embedding.weight"}

var cellBytes = map[string]int64{"F32": 4, compactType: 1}

// A matrix keeps each row as bytes and a scale, in a quarter of the memory that
// floats would take.
type matrix struct {
	dim int
	// cells are signed.
	cells  []byte
	scales []float32
}

// A tensor is an entry in the header of a safetensors file.
type tensor struct {
	Type    string   `json:"dtype"`
	Shape   []int64  `json:"shape"`
	Offsets [2]int64 `json:"data_offsets"`
}

// readMatrix reads the token table and nothing after it, so the file may end
// there.
func readMatrix(path string) (matrix, error) {
	f, err := os.Open(path)
	if err != nil {
		return matrix{}, err
	}
	defer f.Close()
	t, start, err := locateTable(f)
	if err != nil {
		return matrix{}, err
	}
	if t.Type == compactType {
		return mapCompact(f, t, start)
	}
	data := io.NewSectionReader(f, start+t.Offsets[0], t.Offsets[1]-t.Offsets[0])
	return quantise(bufio.NewReaderSize(data, 1<<16), int(t.Shape[0]), int(t.Shape[1]))
}

// checkMatrix reads only the header.
func checkMatrix(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	_, _, err = locateTable(f)
	return err
}

// locateTable returns the token table's entry, and where the offsets in it count from.
func locateTable(f *os.File) (t tensor, start int64, err error) {
	info, err := f.Stat()
	if err != nil {
		return tensor{}, 0, err
	}
	tensors, start, err := readHeader(f)
	if err != nil {
		return tensor{}, 0, fmt.Errorf("not a safetensors file: %w", err)
	}
	t, err = findTable(tensors, info.Size()-start)
	return t, start, err
}

// readHeader returns the tensors by name, and where their data starts.
func readHeader(r io.Reader) (map[string]tensor, int64, error) {
	var size uint64
	if err := binary.Read(r, binary.LittleEndian, &size); err != nil {
		return nil, 0, err
	}
	if size > maxHeaderBytes {
		return nil, 0, fmt.Errorf("the header claims %d bytes", size)
	}
	var tensors map[string]tensor
	err := json.NewDecoder(io.LimitReader(r, int64(size))).Decode(&tensors)
	return tensors, 8 + int64(size), err
}

// findTable picks the token table, and checks that it lies within size bytes.
func findTable(tensors map[string]tensor, size int64) (tensor, error) {
	for _, name := range []string{"mapping", "weights"} {
		if _, ok := tensors[name]; ok {
			return tensor{}, fmt.Errorf("it has a %q tensor: want a table with one plain row for each token", name)
		}
	}
	for _, name := range tableNames {
		t, ok := tensors[name]
		switch {
		case !ok:
			continue
		case cellBytes[t.Type] == 0:
			return t, fmt.Errorf("tensor %q has type %s: want F32", name, t.Type)
		case len(t.Shape) != 2 || t.Shape[0] < 1 || t.Shape[0] > math.MaxInt32 || t.Shape[1] < 1 || t.Shape[1] > maxDim:
			return t, fmt.Errorf("tensor %q has shape %v: want tokens by dimensions", name, t.Shape)
		case t.Offsets[0] < 0 || t.Offsets[1] < t.Offsets[0] || t.Offsets[1]-t.Offsets[0] != cellBytes[t.Type]*t.Shape[0]*t.Shape[1]:
			return t, fmt.Errorf("tensor %q has offsets %v, which do not fit its shape %v", name, t.Offsets, t.Shape)
		case t.Offsets[1] > size:
			return t, fmt.Errorf("the file is cut short inside tensor %q", name)
		case t.Type == compactType:
			return t, checkScales(t, tensors[scalesName])
		}
		return t, nil
	}
	return tensor{}, errors.New("no token table: want a tensor named one of " + strings.Join(tableNames, ", "))
}

func quantise(r io.Reader, rows, dim int) (matrix, error) {
	m := matrix{dim: dim, cells: make([]byte, rows*dim), scales: make([]float32, rows)}
	raw := make([]byte, 4*dim)
	for row := range rows {
		if _, err := io.ReadFull(r, raw); err != nil {
			return matrix{}, err
		}
		// Without the sign, floats sort as their bits do, with NaN on top.
		var peakBits uint32
		for i := range dim {
			peakBits = max(peakBits, binary.LittleEndian.Uint32(raw[4*i:])&^(1<<31))
		}
		peak := float64(math.Float32frombits(peakBits))
		if math.IsNaN(peak) || math.IsInf(peak, 0) {
			return matrix{}, fmt.Errorf("row %d is not finite", row)
		}
		if peak == 0 {
			continue
		}
		m.scales[row] = float32(peak / math.MaxInt8)
		cells, steps := m.cells[row*dim:][:dim], math.MaxInt8/peak
		for i := range cells {
			cell := math.Float32frombits(binary.LittleEndian.Uint32(raw[4*i:]))
			cells[i] = byte(int8(math.RoundToEven(float64(cell) * steps)))
		}
	}
	return m, nil
}
