package search

import (
	"fmt"
	"testing"

	"github.com/echo/echo/internal/embedding/embeddingtest"
)

// BenchmarkUser searches 500 records of 20 messages, which are the public conversations with
// an assistant, or the chats between people repeated. Nothing is kept from one query for another.
func BenchmarkUser(b *testing.B) {
	for _, data := range []struct{ name, messages, questions string }{
		{"assistant", "memory-messages.jsonl.gz", "memory-questions.jsonl"},
		{"chat", "recall-messages.jsonl", "recall-questions.jsonl"},
	} {
		messages, questions, h := readRows(b, data.messages), readRows(b, data.questions), historyOf("ann")
		message := func(i int) row {
			m := messages[i%len(messages)]
			m.Record = fmt.Sprintf("r%03d", i/20%500)
			return m
		}
		for i := range 10000 {
			h.add(message(i))
		}
		s, q := New(embeddingtest.Table(b), 1<<30), h.asking("painting")
		b.Run(data.name+"/cold", func(b *testing.B) {
			for b.Loop() {
				s.Forget("r000")
				hitsFor(b, s, q)
			}
			b.ReportMetric(float64(s.bytes), "index-bytes")
		})
		warm := func(name string, unasked bool, prepare func(i int)) {
			b.Run(data.name+"/"+name, func(b *testing.B) {
				hitsFor(b, s, q)
				for i := 0; b.Loop(); i++ {
					prepare(i)
					q.Query, q.Unasked = questions[i%len(questions)].Query, unasked
					hitsFor(b, s, q)
				}
			})
		}
		warm("warm", false, func(int) {})
		warm("unasked", true, func(int) {})
		// The index grows meanwhile, so run this one a fixed number of times: -benchtime 1000x.
		warm("one-new", false, func(i int) {
			m := message(10000 + i)
			h.add(m)
			q.Records[i/20%500].Count++
		})
	}
}
