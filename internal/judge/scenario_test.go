package judge

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/echo/echo/internal/embedding/embeddingtest"
	"github.com/echo/echo/internal/judge/fit/play"
	"github.com/echo/echo/pkg/events"
)

// A scenario is a conversation and what must become of each message.
// testdata/scenarios.txt describes the form.
type scenario struct {
	name       string
	algorithms []string
	messages   []events.Message
	want       []string
}

func readScenarios(t testing.TB, name string) []scenario {
	text, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	var all []scenario
	for line := range strings.Lines(string(text)) {
		mark, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		switch rest = strings.TrimSpace(rest); mark {
		case "", "#":
		case "=":
			title, algorithms, _ := strings.Cut(rest, ": ")
			all = append(all, scenario{name: title, algorithms: strings.Fields(algorithms)})
		default:
			m := events.Message{Role: events.RoleUser, Text: rest}
			if answer, ok := strings.CutPrefix(rest, "> "); ok {
				m = events.Message{Role: events.RoleAssistant, Text: answer}
			}
			s := &all[len(all)-1]
			s.messages, s.want = append(s.messages, m), append(s.want, mark)
		}
	}
	return all
}

func (s scenario) play(t testing.TB, j play.Judge, o events.Options) []play.Outcome {
	outcomes, err := play.Record(s.messages, events.DefaultSettings().With(o), j)
	if err != nil {
		t.Fatal(err)
	}
	return outcomes
}

// mark says what became of message i. A change that was not found as its third
// message arrived is late.
func mark(outcomes []play.Outcome, i int) string {
	switch o := outcomes[i]; {
	case o.Excluded:
		return "out"
	case !o.Opens:
		return "in"
	case outcomes[i+2].Opinion.Streak != 3:
		return "late"
	case outcomes[i+2].Opinion.Returns:
		return "back"
	}
	return "new"
}

func runScenarios(t *testing.T, j *Local, file string) {
	for _, s := range readScenarios(t, file) {
		for _, algorithm := range s.algorithms {
			t.Run(fmt.Sprint(s.name, "/", algorithm), func(t *testing.T) {
				outcomes := s.play(t, j, events.Options{Topic: algorithm})
				for i, want := range s.want {
					if got := mark(outcomes, i); got != want && (want != "any" || outcomes[i].Opens) {
						t.Errorf("%q is %s, want %s", s.messages[i].Text, got, want)
					}
				}
			})
		}
	}
}

func TestScenarios(t *testing.T) {
	runScenarios(t, NewLocal(embeddingtest.Table(t)), "scenarios.txt")
}

func TestMultilingualScenarios(t *testing.T) {
	runScenarios(t, NewLocal(embeddingtest.Multilingual(t)), "multilingual.txt")
}

func TestOtherLanguagesAreKept(t *testing.T) {
	t.Run("words", func(t *testing.T) { runScenarios(t, NewLocal(nil), "languages.txt") })
	t.Run("table", func(t *testing.T) { runScenarios(t, NewLocal(embeddingtest.Table(t)), "languages.txt") })
}
