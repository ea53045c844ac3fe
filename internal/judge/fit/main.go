// Fit finds the local judge's weights, and prints how well they do on held-out
// data and on the data that they were fitted to.
//
//	go run ./internal/judge/fit -data DIR [-out internal/judge/weights.json]
//
// DIR holds pertinence.jsonl, shifts-tasks.jsonl and shifts-chitchat.jsonl,
// which docs/quality.md describes.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"

	"github.com/echo/echo/internal/embedding"
	"github.com/echo/echo/internal/judge"
)

const credit = "Fitted by internal/judge/fit to: Schema-Guided Dialogue (Google, CC BY-SA 4.0); " +
	"CLINC150 (Larson et al., CC BY 3.0); TIAGE (Xie et al., MIT); and the model-labelled fit/talks.txt."

func main() {
	data := flag.String("data", "", "the `folder` of labelled files")
	tableDir := flag.String("table", "", "the `folder` of an embedding table (default: download it)")
	out := flag.String("out", "", "write the weights to this `file`")
	validate := flag.Bool("validate", true, "cross-validate, which takes most of the time")
	flag.Parse()
	if err := run(*data, *tableDir, *out, *validate); err != nil {
		fmt.Fprintln(os.Stderr, "fit:", err)
		os.Exit(1)
	}
}

func run(data, tableDir, out string, validate bool) error {
	if data == "" {
		return errors.New("want -data DIR, the folder of labelled files")
	}
	c, err := readCorpus(data)
	if err != nil {
		return err
	}
	table, err := embedding.Source{Table: tableDir}.Open(context.Background())
	if err != nil {
		return err
	}
	file := judge.WeightsFile{
		Credit: credit,
		Table:  fitAndReport("With the table", judge.NewLocal(table), c, validate),
		Words:  fitAndReport("By words alone", judge.NewLocal(nil), c, validate),
	}
	if out == "" {
		return nil
	}
	text, err := json.Marshal(file)
	if err != nil {
		return err
	}
	return os.WriteFile(out, append(text, '\n'), 0o644)
}

func fitAndReport(title string, j *judge.Local, c corpus, validate bool) judge.Weights {
	if validate {
		heldOut := make(report, len(measures()))
		for fold := range folds {
			train, test := c.split(fold)
			heldOut.add(j.With(fit(j, train)), test)
		}
		heldOut.print(title + ", cross-validated")
	}
	w := fit(j, c)
	seen := make(report, len(measures()))
	seen.add(j.With(w), c)
	seen.print(title + ", on the fitted data")
	return w
}
