// Fit finds the local judge's weights, and prints how well they do on held-out
// data and on the data that they were fitted to.
//
//	go run ./internal/judge/fit -data DIR [-table multilingual] [-out internal/judge/weights]
//
// DIR holds the pertinence, support and shifts files,
// which docs/quality.md describes.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/echo/echo/internal/embedding"
	"github.com/echo/echo/internal/judge"
)

const (
	credit = "Fitted by internal/judge/fit to: its own model-labelled talks; Schema-Guided Dialogue (Google, CC BY-SA 4.0); " +
		"CLINC150 (Larson et al., CC BY 3.0); TIAGE (Xie et al., MIT); STAR (Mosig et al., MIT)"
	languagesCredit = "; BConTrasT (Unbabel, CC BY-SA 4.0); X-RiSAWOZ (Stanford OVAL, BSD-3); JMultiWOZ (CC BY-SA 4.0); " +
		"CrossWOZ (Apache-2.0); xSID (CC BY-SA 4.0)"
)

func main() {
	data := flag.String("data", "", "the `folder` of labelled files")
	tables := flag.String("table", "english,none,multilingual", "the embedding `tables` to fit for, as names or folders")
	out := flag.String("out", "", "write the weights to this `folder`")
	validate := flag.Bool("validate", true, "cross-validate, which takes most of the time")
	flag.Parse()
	for table := range strings.SplitSeq(*tables, ",") {
		if err := run(*data, table, *out, *validate); err != nil {
			fmt.Fprintln(os.Stderr, "fit:", err)
			os.Exit(1)
		}
	}
}

func run(data, tableName, out string, validate bool) error {
	if data == "" {
		return errors.New("want -data DIR, the folder of labelled files")
	}
	table, err := embedding.Source{Table: tableName}.Open(context.Background())
	if err != nil {
		return err
	}
	multilingual := table.Kind() == embedding.Multilingual
	c, err := readCorpus(data, multilingual)
	if err != nil {
		return err
	}
	j, title := judge.NewLocal(table), "Table "+table.Kind()
	if validate {
		crossValidate(j, c).print(title + ", cross-validated")
	}
	if validate && multilingual {
		leaveLanguagesOut(j, c).print(title + ", each language left out of the fit")
	}
	w := fit(j, c)
	seen := newReport(measures(c))
	seen.add(j.With(w), c)
	seen.print(title + ", on the fitted data")
	if out == "" {
		return nil
	}
	w.Credit = credit
	if multilingual {
		w.Credit += languagesCredit
	}
	text, err := json.Marshal(w)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(out, table.Kind()+".json"), append(text, '\n'), 0o644)
}
