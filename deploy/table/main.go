// Command table puts the embedding table into a folder, for programs that can
// neither download it nor write to a cache. They take the folder as --table.
package main

import (
	"context"
	"flag"
	"log"
	"os"

	"github.com/echo/echo/internal/embedding"
)

func main() {
	log.SetFlags(0)
	hub := flag.String("hub", "", "`URL` of a mirror of the Hugging Face hub")
	if flag.Parse(); flag.NArg() != 1 {
		log.Fatal("usage: table [-hub URL] FOLDER")
	}
	cached, err := embedding.Fetch(context.Background(), embedding.FetchOptions{BaseURL: *hub})
	if err == nil {
		err = os.CopyFS(flag.Arg(0), os.DirFS(cached))
	}
	if err != nil {
		log.Fatal(err)
	}
}
