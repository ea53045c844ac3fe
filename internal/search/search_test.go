package search

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/echo/echo/internal/embedding"
	"github.com/echo/echo/internal/embedding/embeddingtest"
)

func corpusOf(record string, texts ...string) corpus {
	return corpus{Record: record, Count: len(texts), Load: func(_ context.Context, after, limit int) ([]message, error) {
		var docs []message
		for i := after; i < min(after+limit, len(texts)); i++ {
			docs = append(docs, message{N: i + 1, Role: "user", Text: texts[i]})
		}
		return docs, nil
	}}
}

// counted adds the number of messages that c loads to loaded.
func counted(c corpus, loaded *int) corpus {
	load := c.Load
	c.Load = func(ctx context.Context, after, limit int) ([]message, error) {
		docs, err := load(ctx, after, limit)
		*loaded += len(docs)
		return docs, err
	}
	return c
}

func find(t testing.TB, s *Searcher, c corpus, query string) []int {
	t.Helper()
	hits, err := s.searchRecord(t.Context(), c, query, 10)
	if err != nil {
		t.Error(err)
	}
	var positions []int
	for _, hit := range hits {
		positions = append(positions, hit.N)
	}
	return positions
}

var clinic = []string{"Can I book an appointment on Tuesday?", "We have 9:30 or 14:00.", "The morning, please.", "今天天气很好"}

func TestFindsFirst(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct{ text, query string }{
		{"I am allergic to penicillin", "penicillin"},
		{"I am allergic to penicillin", "Before the nurse calls next week about my prescription, remind me what I'm allergic to"},
		{"我对青霉素过敏", "青霉素"},
		{"我对青霉素过敏", "我对什么过敏？"},
		{"我家有一只猫", "猫"},
		{"ペニシリンにアレルギーがあります", "アレルギー"},
		{"東京に住んでいます", "東京"},
		{"ｱﾚﾙｷﾞｰ", "アレルギー"},
		{"저는 페니실린에 알레르기가 있어요", "페니실린"},
		{"ฉันแพ้ยาเพนิซิลลิน", "เพนิซิลลิน"},
		{"У меня аллергия на пенициллин", "аллергии"},
		{"She painted two sunrises", "painting a SUNRISE"},
		{"Meet at the Café Zoë", "cafe zoe"},
		{"Ada’s passport", "ada"},
		{`{"user_id":"mia_li_3668"}`, "mia_li_3668"},
		{`{"user_id":"mia_li_3668"}`, "3668"},
		{"write to sam@example.com", "sam@example.com"},
		{"Great 🎉", "🎉"},
		{strings.Repeat("lorem ipsum dolor ", 5000) + "ZFA04Y", "zfa04y"},
	} {
		got := find(t, New(nil, 1<<20), corpusOf("r", slices.Insert(slices.Clone(clinic), 2, tc.text)...), tc.query)
		if len(got) == 0 || got[0] != 3 {
			t.Errorf("%q in %.40q: found %v, want 3 first", tc.query, tc.text, got)
		}
	}
}

func TestWordsOfLikeMeaning(t *testing.T) {
	t.Parallel()
	c := corpusOf("r", append([]string{"My puppy is called Rex", "I am allergic to penicillin", "Order 1234"}, clinic...)...)
	s := New(embeddingtest.Table(t), 1<<20)
	for query, want := range map[string]int{"dog": 1, "Which drug allergy do I have?": 2} {
		if got := find(t, s, c, query); len(got) == 0 || got[0] != want {
			t.Errorf("%q: found %v, want %d first", query, got, want)
		}
		if got := find(t, New(nil, 1<<20), c, query); got != nil {
			t.Errorf("%q without a table: found %v", query, got)
		}
	}
	for _, query := range []string{"", "  ", "?!", "thanks", "what is it?", "volcano eruption", "1235", "火山", "\xff\xfe"} {
		if got := find(t, s, c, query); got != nil {
			t.Errorf("%q: found %v, want nothing", query, got)
		}
	}
}

func TestNeighbours(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("unrelated filler sentence ", 100)
	c := corpusOf("r", long, "Where did you grow up?", "Portland.", "", long, long)
	if got := find(t, New(nil, 1<<20), c, "grow up"); !slices.Equal(got, []int{2, 3}) {
		t.Errorf("found %v, want the question and its short answer alone", got)
	}
}

func TestNamedAuthorComesFirst(t *testing.T) {
	t.Parallel()
	x := indexOf(nil, []row{{Author: "Ana", Text: "I play the violin"}, {Author: "Ben", Text: "I play the violin"}})
	for query, want := range map[string]int{"Does Ana play?": 1, "Does Ben play?": 2} {
		if hits := x.search(request{text: query, k: 1}); len(hits) != 1 || hits[0].N != want {
			t.Errorf("%q: found %v, want %d", query, hits, want)
		}
	}
}

func TestLoadsOnlyWhatIsNew(t *testing.T) {
	t.Parallel()
	s, texts, loaded := New(nil, 1<<20), append(make([]string, 600), "apple", "pear"), 0
	find(t, s, counted(corpusOf("r", texts[:601]...), &loaded), "apple")
	if got := find(t, s, counted(corpusOf("r", texts...), &loaded), "pear"); loaded != 602 || got[0] != 602 {
		t.Errorf("loaded %d and found %v, want 602 of both", loaded, got)
	}
	if got := find(t, s, corpusOf("r", texts[:601]...), "pear"); got != nil {
		t.Errorf("an earlier view of the record found %v", got)
	}
}

func TestErasedTextIsNeverFound(t *testing.T) {
	t.Parallel()
	s := New(nil, 1<<20)
	find(t, s, corpusOf("r", "my card", "secret 4111"), "secret")
	erased := corpusOf("r", "my card", "")
	erased.Epoch = "1"
	if got := find(t, s, erased, "secret"); got != nil {
		t.Errorf("found %v by its erased word", got)
	}
	if got := find(t, s, erased, "card"); !slices.Equal(got, []int{1}) {
		t.Errorf("found %v, want 1 without its erased neighbour", got)
	}
	if s.Forget("r"); s.bytes != 0 || len(s.entries) != 0 {
		t.Errorf("after Forget: %d bytes in %d indexes", s.bytes, len(s.entries))
	}
}

func TestFailedLoadKeepsProgress(t *testing.T) {
	t.Parallel()
	s, down := New(nil, 1<<20), errors.New("down")
	good := corpusOf("r", append(make([]string, pageSize), "apple")...)
	bad := good
	bad.Load = func(ctx context.Context, after, limit int) ([]message, error) {
		if after > 0 {
			return nil, down
		}
		return good.Load(ctx, after, limit)
	}
	if _, err := s.searchRecord(t.Context(), bad, "apple", 1); !errors.Is(err, down) {
		t.Fatalf("got %v, want the loader's error", err)
	}
	loaded := 0
	if got := find(t, s, counted(good, &loaded), "apple"); len(got) != 1 || loaded != 1 {
		t.Errorf("found %v after loading %d, want one of each", got, loaded)
	}
}

func TestSlowLoadDelaysItsOwnRecordOnly(t *testing.T) {
	t.Parallel()
	s, slow := New(nil, 1<<20), corpusOf("slow", "apple")
	entered, release := make(chan struct{}), make(chan struct{})
	slow.Load = func(context.Context, int, int) ([]message, error) {
		close(entered)
		<-release
		return []message{{N: 1, Text: "apple"}}, nil
	}
	var group sync.WaitGroup
	group.Go(func() { find(t, s, slow, "apple") })
	<-entered
	if got := find(t, s, corpusOf("other", "apple"), "apple"); len(got) != 1 {
		t.Errorf("another record: found %v", got)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := s.searchRecord(ctx, slow, "apple", 1); !errors.Is(err, context.Canceled) {
		t.Errorf("a waiting search: got %v, want it cancelled", err)
	}
	s.Forget("slow")
	close(release)
	group.Wait()
	if s.entries[key{record: "slow"}] != nil {
		t.Error("a search in flight brought a forgotten index back")
	}
}

func TestEvictsTheLeastRecentlyUsed(t *testing.T) {
	t.Parallel()
	s := New(nil, 3*indexBytes)
	for _, record := range []string{"a", "b", "a", "c"} {
		find(t, s, corpusOf(record, "apple"), "apple")
	}
	if got := find(t, s, corpusOf("huge", chatter(200)...), "w1"); len(got) == 0 {
		t.Error("found nothing in a record whose index is over the limit")
	}
	if len(s.entries) != 2 || s.entries[key{record: "a"}] == nil || s.entries[key{record: "c"}] == nil {
		t.Errorf("kept %v, want a and c", s.entries)
	}
}

func TestConcurrentUse(t *testing.T) {
	t.Parallel()
	s := New(nil, 4*indexBytes)
	var group sync.WaitGroup
	for worker := range 8 {
		group.Go(func() {
			for i := range 100 {
				c := corpusOf(fmt.Sprint((worker+i)%5), append([]string{"apple"}, make([]string, i)...)...)
				c.Epoch = fmt.Sprint(i / 30)
				if got := find(t, s, c, "apple"); !slices.Equal(got, []int{1}) {
					t.Errorf("found %v", got)
				}
				if i%17 == 0 {
					s.Forget(c.Record)
				}
			}
		})
	}
	group.Wait()
	total := 0
	for _, e := range s.entries {
		total += e.bytes
	}
	if total != s.bytes || total > s.maxBytes {
		t.Errorf("the indexes have %d bytes, counted as %d, of at most %d", total, s.bytes, s.maxBytes)
	}
}

// chatter makes messages of 20 words, whose frequencies follow Zipf's law.
func chatter(n int) []string {
	zipf := rand.NewZipf(rand.New(rand.NewPCG(1, 1)), 1.1, 2, 20000)
	texts := make([]string, n)
	for i := range texts {
		for range 20 {
			texts[i] += fmt.Sprintf("w%d ", zipf.Uint64())
		}
	}
	return texts
}

func heap() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // which empties the pools
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

// It is not parallel, since it reads the heap.
func TestCountedBytesMatchTheHeap(t *testing.T) {
	for _, size := range []struct{ records, messages int }{{500, 2}, {1, 3000}} {
		s, texts := New(nil, 1<<30), chatter(size.messages)
		before := heap()
		for i := range size.records {
			find(t, s, corpusOf(fmt.Sprint(i), texts...), "w1")
		}
		used := heap() - before
		if ratio := float64(s.bytes) / float64(used); ratio < 0.9 || ratio > 2 {
			t.Errorf("%+v: counted %d bytes, and the heap grew by %d", size, s.bytes, used)
		}
		runtime.KeepAlive(texts)
	}
}

// It is not parallel, since it reads the heap.
func TestCountedBytesOfAUserMatchTheHeap(t *testing.T) {
	h, texts := historyOf("ann"), chatter(500)
	for i, text := range texts {
		record, pair := fmt.Sprint("record-", i/2), corrected[i%len(corrected)]
		h.add(row{Record: record, Role: "user", Text: longAllergy + " " + pair.later})
		h.add(row{Record: record, Role: "assistant", Text: text})
	}
	s := New(embeddingtest.Table(t), 1<<30)
	hitsFor(t, s, said("apple").asking("apple")) // what all indexes share is not counted
	s.Forget("a")
	before := heap()
	hitsFor(t, s, h.asking("apple"))
	used := heap() - before
	if ratio := float64(s.bytes) / float64(used); ratio < 0.9 || ratio > 1.3 {
		t.Errorf("counted %d bytes, and the heap grew by %d", s.bytes, used)
	}
	runtime.KeepAlive(h)
}

// BenchmarkSearch uses the public conversations, repeated to 10,000 messages.
func BenchmarkSearch(b *testing.B) {
	messages, questions := readRows(b, "recall-messages.jsonl"), readRows(b, "recall-questions.jsonl")
	texts := make([]string, 10000)
	for i := range texts {
		texts[i] = messages[i%len(messages)].Text
	}
	c := corpusOf("r", texts...)
	for name, table := range map[string]*embedding.Table{"table": embeddingtest.Table(b), "keywords": nil} {
		s := New(table, 1<<30)
		b.Run("cold/"+name, func(b *testing.B) {
			for b.Loop() {
				s.Forget("r")
				find(b, s, c, "painting")
			}
			b.ReportMetric(float64(s.bytes), "index-bytes")
		})
		b.Run("warm/"+name, func(b *testing.B) {
			find(b, s, c, "painting")
			for i := 0; b.Loop(); i++ {
				find(b, s, c, questions[i%len(questions)].Query)
			}
		})
	}
}
