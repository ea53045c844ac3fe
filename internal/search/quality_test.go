package search

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/embedding"
	"github.com/echo/echo/internal/embedding/embeddingtest"
	"github.com/echo/echo/internal/testenv"
	"github.com/echo/echo/internal/transcript"
)

type row struct {
	Record, ID, Role, Author, Text, Query string
	User                                  string
	Time                                  time.Time
	Evidence                              []string
	OffTopic                              bool `json:"off_topic"`
}

func readRows(t testing.TB, name string) []row {
	t.Helper()
	data, err := os.ReadFile(testenv.Data(t, name))
	if err != nil {
		t.Fatal(err)
	}
	if strings.HasSuffix(name, ".gz") {
		data = gunzip(t, data)
	}
	var rows []row
	for line := range strings.Lines(string(data)) {
		var r row
		if err := json.Unmarshal([]byte(line), &r); err != nil {
			t.Fatal(err)
		}
		rows = append(rows, r)
	}
	return rows
}

func gunzip(t testing.TB, data []byte) []byte {
	t.Helper()
	r, err := gzip.NewReader(bytes.NewReader(data))
	if err == nil {
		data, err = io.ReadAll(r)
	}
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func indexOf(table *embedding.Table, rows []row) *index {
	x := newIndex(table)
	x.show([]core.Holding{{Count: len(rows)}})
	for i, r := range rows {
		x.add(0, x.lexicon.read(message{N: i + 1, Role: r.Role, Author: r.Author, Text: r.Text}))
	}
	return x
}

func byRecord(rows []row) map[string][]row {
	records := map[string][]row{}
	for _, r := range rows {
		records[r.Record] = append(records[r.Record], r)
	}
	return records
}

// measure returns the recall at 10, and the mean reciprocal rank of the first
// piece of evidence among those ten.
func measure(x *index, messages, questions []row) (recall, mrr float64) {
	for _, q := range questions {
		var ids []string
		for _, hit := range x.search(request{text: q.Query, k: 10}) {
			ids = append(ids, messages[hit.N-1].ID)
		}
		for _, id := range q.Evidence {
			if slices.Contains(ids, id) {
				recall += 1 / float64(len(q.Evidence))
			}
		}
		if rank := slices.IndexFunc(ids, func(id string) bool { return slices.Contains(q.Evidence, id) }); rank >= 0 {
			mrr += 1 / float64(rank+1)
		}
	}
	return recall / float64(len(questions)), mrr / float64(len(questions))
}

// withSharing returns x with every message sharing alike, whatever its length.
func withSharing(x *index, sharing float32) *index {
	changed := *x
	changed.docs = slices.Clone(x.docs)
	for i := range changed.docs {
		changed.docs[i].sharing = sharing
	}
	return &changed
}

func TestQualityRecall(t *testing.T) {
	t.Parallel()
	records, all := byRecord(readRows(t, "recall-messages.jsonl")), readRows(t, "recall-questions.jsonl")
	var total, noTable, alone, noAuthors float64
	for _, record := range slices.Sorted(maps.Keys(records)) {
		messages, questions := records[record], byRecord(all)[record]
		x, share := indexOf(embeddingtest.Table(t), messages), float64(len(questions))/float64(len(all))
		recall, _ := measure(x, messages, questions)
		if total += share * recall; !testing.Verbose() {
			continue // the rest is for the log alone
		}
		words, _ := measure(indexOf(nil, messages), messages, questions)
		lone, _ := measure(withSharing(x, 0), messages, questions)
		t.Logf("%s, %d questions: %.3f; no table %.3f; no neighbours %.3f", record, len(questions), recall, words, lone)
		noTable, alone = noTable+share*words, alone+share*lone
		for i := range messages {
			messages[i].Author = ""
		}
		anonymous, _ := measure(indexOf(embeddingtest.Table(t), messages), messages, questions)
		noAuthors += share * anonymous
	}
	t.Logf("recall at 10: %.3f; no table %.3f; no neighbours %.3f; no authors %.3f", total, noTable, alone, noAuthors)
	if total < 0.794 {
		t.Errorf("recall at 10 is %.3f, want at least 0.794", total)
	}
}

// assistantChats joins every public transcript into one record.
func assistantChats(t *testing.T) []row {
	t.Helper()
	files, _ := filepath.Glob(testenv.Data(t, "transcripts/*.json*"))
	var rows []row
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for r := transcript.NewReader(strings.NewReader(string(data)), transcript.Options{}); ; {
			item, err := r.Next()
			if errors.Is(err, io.EOF) {
				break
			} else if err != nil {
				t.Fatal(err)
			}
			if m := item.Message; m.Role != "system" && m.Text != "" {
				rows = append(rows, row{ID: item.Record + m.ID, Role: m.Role, Text: m.Text})
			}
		}
	}
	return rows
}

// Each query is three words from one long answer, as someone who half
// remembers it would type.
func TestQualityLongMessages(t *testing.T) {
	t.Parallel()
	messages, random := assistantChats(t), rand.New(rand.NewPCG(1, 1))
	var questions []row
	for _, m := range messages {
		words := slices.Collect(wordsOf(m.Text))
		for i := 0; i < 5 && m.Role == "assistant" && len(words) > 40; i++ {
			pick := func() string { return words[random.IntN(len(words))] }
			questions = append(questions, row{Query: pick() + " " + pick() + " " + pick(), Evidence: []string{m.ID}})
		}
	}
	x := indexOf(embeddingtest.Table(t), messages)
	recall, mrr := measure(x, messages, questions)
	plain, plainMRR := measure(withSharing(indexOf(nil, messages), 0), messages, questions)
	flat, flatMRR := measure(withSharing(x, 1), messages, questions)
	t.Logf("%d messages, %d queries: recall %.3f, MRR %.3f; keywords alone %.3f, %.3f; neighbours at any length %.3f, %.3f",
		len(messages), len(questions), recall, mrr, plain, plainMRR, flat, flatMRR)
	if recall < plain-0.01 || mrr < plainMRR-0.02 {
		t.Errorf("recall %.3f and MRR %.3f fall behind keywords alone, %.3f and %.3f", recall, mrr, plain, plainMRR)
	}
}

func readStrays(t *testing.T) []row {
	t.Helper()
	return slices.DeleteFunc(readRows(t, "pertinence.jsonl"), func(r row) bool { return !r.OffTopic || r.Role != "user" })
}

// The queries are requests to a voice assistant, which the conversations are
// not about.
func TestQualityUnrelatedQueries(t *testing.T) {
	t.Parallel()
	strays := readStrays(t)
	var searches, hits, none float64
	for _, messages := range byRecord(readRows(t, "recall-messages.jsonl")) {
		x := indexOf(embeddingtest.Table(t), messages)
		for _, stray := range strays {
			found := len(x.search(request{text: stray.Text, k: 10}))
			searches, hits = searches+1, hits+float64(found)
			if found == 0 {
				none++
			}
		}
	}
	t.Logf("%.0f searches: %.1f hits of 10 on average; %.0f%% find nothing", searches, hits/searches, 100*none/searches)
	if hits/searches > 5 {
		t.Errorf("an unrelated query finds %.1f messages on average, want at most 5", hits/searches)
	}
}
