package judge

import (
	"bytes"
	"encoding/json"
	"os"
	"testing"

	"github.com/echo/echo/internal/core/topic"
	"github.com/echo/echo/internal/embedding"
	"github.com/echo/echo/internal/embedding/embeddingtest"
	"github.com/echo/echo/internal/judge/fit/play"
	"github.com/echo/echo/internal/testenv"
	"github.com/echo/echo/pkg/events"
)

// recorder keeps the questions that it answers.
type recorder struct {
	*Local
	questions []topic.Case
	opinions  []topic.Opinion
}

func (r *recorder) Weigh(q topic.Case) topic.Opinion {
	r.questions, r.opinions = append(r.questions, q), append(r.opinions, r.Local.Weigh(q))
	return r.opinions[len(r.opinions)-1]
}

func questionsOf(t testing.TB, table *embedding.Table, file string) *recorder {
	data, err := os.ReadFile(testenv.Data(t, file))
	records, order := map[string][]events.Message{}, []string{}
	for lines := json.NewDecoder(bytes.NewReader(data)); err == nil && lines.More(); {
		var m struct{ Record, Role, Author, Text string }
		if err = lines.Decode(&m); records[m.Record] == nil {
			order = append(order, m.Record)
		}
		records[m.Record] = append(records[m.Record], events.Message{Role: m.Role, Author: m.Author, Text: m.Text})
	}
	r := &recorder{Local: NewLocal(table)}
	for i := 0; i < len(order) && err == nil; i++ {
		_, err = play.Record(records[order[i]], events.DefaultSettings(), r)
	}
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestOpinionsDoNotDependOnTheCaches(t *testing.T) {
	compareWithColdCaches(t, questionsOf(t, embeddingtest.Table(t), "shifts-chitchat.jsonl"))
	compareWithColdCaches(t, questionsOf(t, embeddingtest.Multilingual(t), "pertinence-languages.jsonl"))
}

func compareWithColdCaches(t *testing.T, warm *recorder) {
	for i, q := range warm.questions {
		if i%7 != 0 {
			continue
		}
		warm.readings.Purge()
		clear(warm.reader.senses)
		if got := warm.Local.Weigh(q); got != warm.opinions[i] {
			t.Errorf("%q: %+v with empty caches, and %+v with full ones", q.Message.Text, got, warm.opinions[i])
		}
	}
}

// BenchmarkWeigh judges each message of a file under NSATE2, with caches that hold
// only what came before it.
func BenchmarkWeigh(b *testing.B) {
	for _, file := range []string{"pertinence", "shifts-tasks", "shifts-chitchat", "recall-messages", "pertinence-languages"} {
		table := embeddingtest.Table(b)
		if file == "pertinence-languages" {
			table = embeddingtest.Multilingual(b)
		}
		r := questionsOf(b, table, file+".jsonl")
		b.Run(file, func(b *testing.B) {
			for b.Loop() {
				r.readings.Purge()
				clear(r.reader.senses)
				for _, q := range r.questions {
					r.Local.Weigh(q)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*len(r.questions)), "µs/message")
		})
	}
}
