package main

import (
	"os/exec"
	"testing"

	"github.com/echo/echo/internal/embedding"
	"github.com/echo/echo/internal/embedding/embeddingtest"
)

func TestTheImageMayHaveEitherTable(t *testing.T) {
	embeddingtest.Dir(t)
	embeddingtest.MultilingualDir(t)
	for _, name := range []string{embedding.English, embedding.Multilingual} {
		folder := t.TempDir()
		if out, err := exec.Command("go", "run", "../table", "-hub", "", "-name", name, folder).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		tables := must(embedding.Source{Table: folder, Kind: name}.OpenBoth(t.Context()))(t)
		if tables.Judge.Kind() != name || tables.Search.Kind() != embedding.English {
			t.Errorf("%s: the judge has the table %s, and search %s", name, tables.Judge.Kind(), tables.Search.Kind())
		}
	}
}
