// Command table puts the embedding table into a folder, for programs that can
// neither download it nor write to a cache. They take the folder as --table.
package main

import (
	"context"
	"flag"
	"log"
	"os"
	"path/filepath"

	"github.com/echo/echo/internal/embedding"
)

func main() {
	log.SetFlags(0)
	hub := flag.String("hub", "", "`URL` of a mirror of the Hugging Face hub")
	name := flag.String("name", embedding.English, "the table: english or multilingual")
	flag.Parse()
	if flag.NArg() != 1 {
		log.Fatal("usage: table [-hub URL] [-name NAME] FOLDER")
	}
	source := embedding.Source{Table: *name, BaseURL: *hub}
	if source.IsFolder() || *name == embedding.None {
		log.Fatalf("-name %q: want english or multilingual", *name)
	}
	err := put(source, flag.Arg(0))
	if search := source.ForSearch(); err == nil && search.Table != source.Table {
		err = put(search, filepath.Join(flag.Arg(0), search.Table))
	}
	if err != nil {
		log.Fatal(err)
	}
}

func put(source embedding.Source, folder string) error {
	cached, err := source.Fetch(context.Background())
	if err != nil {
		return err
	}
	return os.CopyFS(folder, os.DirFS(cached))
}
