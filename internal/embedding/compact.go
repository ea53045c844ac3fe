package embedding

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"os"

	"github.com/edsrzf/mmap-go"
)

// A compact file is a matrix as a safetensors file: its cells, and a scale for each row.
const (
	compactType = "I8"
	scalesName  = "echo.scales"
)

// compactOf returns the compact form of the token table in a file. It is the same on every machine.
func compactOf(path string) (io.Reader, error) {
	m, err := readMatrix(path)
	if err != nil {
		return nil, err
	}
	rows, cells := int64(len(m.scales)), int64(len(m.cells))
	header, err := json.Marshal(map[string]tensor{
		scalesName:    {"F32", []int64{rows}, [2]int64{0, 4 * rows}},
		tableNames[0]: {compactType, []int64{rows, int64(m.dim)}, [2]int64{4 * rows, 4*rows + cells}},
	})
	if err != nil {
		return nil, err
	}
	start := append(binary.LittleEndian.AppendUint64(nil, uint64(len(header))), header...)
	start, err = binary.Append(start, binary.LittleEndian, m.scales)
	return io.MultiReader(bytes.NewReader(start), bytes.NewReader(m.cells)), err
}

// checkScales says whether a compact table's scales stand where compactOf puts them.
func checkScales(table, scales tensor) error {
	if scales.Type != "F32" || scales.Offsets != [2]int64{0, 4 * table.Shape[0]} || table.Offsets[0] != scales.Offsets[1] {
		return fmt.Errorf("the table has type %s, and no tensor %q before it: want F32", table.Type, scalesName)
	}
	return nil
}

// mapCompact maps a compact file's cells for the life of the process. On the heap they would
// count twice, by the collector's headroom, and no two programs could share them.
func mapCompact(f *os.File, table tensor, start int64) (matrix, error) {
	file, err := mmap.Map(f, mmap.RDONLY, 0)
	if err != nil {
		return matrix{}, err
	}
	m := matrix{dim: int(table.Shape[1]), cells: file[start+table.Offsets[0] : start+table.Offsets[1]], scales: make([]float32, table.Shape[0])}
	_, err = binary.Decode(file[start:], binary.LittleEndian, m.scales)
	return m, err
}
