package main

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

func TestTheTablesStepOfTheBuildHasItsSource(t *testing.T) {
	before, _, _ := strings.Cut(string(must(os.ReadFile("../Dockerfile"))(t)), "RUN go run ./deploy/table")
	imported := must(exec.Command("go", "list", "-deps", "../table").Output())(t)
	for name := range strings.FieldsSeq(string(imported)) {
		folder, ours := strings.CutPrefix(name, "github.com/echo/echo/")
		if ours && !strings.Contains(before, "COPY "+folder+" "+folder+"\n") {
			t.Errorf("the Dockerfile runs deploy/table before it has copied %s", folder)
		}
	}
}
