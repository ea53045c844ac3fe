// Command fit writes what search needs to know of an embedding table: the axes of
// gists, and the words of like meaning. It uses no other data.
//
//	go run ./internal/search/fit
package main

import (
	"context"
	"errors"
	"flag"
	"log"
	"os"
	"path/filepath"

	"github.com/echo/echo/internal/embedding"
)

func main() {
	dir := flag.String("table", "", "the folder of another table than the default")
	out := flag.String("out", "internal/search/fitted", "the folder to write to")
	flag.Parse()
	if err := run(*dir, *out); err != nil {
		log.Fatal(err)
	}
}

func run(dir, out string) error {
	dir, err := embedding.Source{Table: dir}.Fetch(context.Background())
	if err != nil {
		return err
	}
	table, err := embedding.Load(dir)
	if err != nil {
		return err
	}
	words, err := wholeWords(dir)
	if err != nil {
		return err
	}
	vectors := make([][]float32, table.Len())
	for token := range vectors {
		vectors[token] = embedding.Unit(table.Sum([]int32{int32(token)}))
	}
	axes, err := fitAxes(vectors)
	if err != nil {
		return err
	}
	return errors.Join(
		os.WriteFile(filepath.Join(out, "axes.bin"), axes, 0o644),
		os.WriteFile(filepath.Join(out, "alike.bin"), fitAlike(vectors, words), 0o644))
}
