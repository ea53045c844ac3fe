package cli_test

import (
	"compress/gzip"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/echo/echo/internal/embedding/embeddingtest"
	"github.com/echo/echo/internal/testenv"
)

// everyNthRun returns a sample of a file of public runs, which has one on each line.
func everyNthRun(t *testing.T, name string, n int) io.Reader {
	t.Helper()
	file, err := os.Open(testenv.Data(t, name))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	unpacked, err := gzip.NewReader(file)
	if err != nil {
		t.Fatal(err)
	}
	all, err := io.ReadAll(unpacked)
	if err != nil {
		t.Fatal(err)
	}
	var sample strings.Builder
	for i, line := range strings.SplitAfter(string(all), "\n") {
		if i%n == 0 {
			sample.WriteString(line)
		}
	}
	return strings.NewReader(sample.String())
}

// The bounds catch a policy that breaks the cache or drops facts.
func TestThriftySavesAndKeepsTheFactsOnPublicRuns(t *testing.T) {
	const worstRun = 1.10
	for _, c := range []struct {
		name           string
		nth            int
		bill, complete float64
	}{
		{"coding", 3, 0.80, 0.93},
		{"swe", 1, 0.85, 0.985},
		{"short", 1, 1.001, 1},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			cmd := exec.CommandContext(t.Context(), "echoctl", "estimate", "-", "--json")
			cmd.Stdin, cmd.Stderr = everyNthRun(t, "runs-"+c.name+".jsonl.gz", c.nth), t.Output()
			cmd.Env = []string{"ECHO_TABLE=" + embeddingtest.Dir(t)}
			out, err := cmd.Output()
			if err != nil {
				t.Fatal(err)
			}
			var got struct {
				Bill, Complete float64
				Unseen         int
				WorstRun       float64 `json:"worst_run"`
				OverBudget     int     `json:"over_budget"`
			}
			if err := json.Unmarshal(out, &got); err != nil {
				t.Fatal(err)
			}
			t.Logf("%+v", got)
			if got.Bill > c.bill || got.Complete < c.complete || got.WorstRun > worstRun || got.Unseen+got.OverBudget > 0 {
				t.Errorf("want a bill of at most %v, %v complete, no run over %v, and no step unseen or over the budget", c.bill, c.complete, worstRun)
			}
		})
	}
}
