package reads_test

import (
	"bufio"
	"compress/gzip"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"go.uber.org/zap"

	"github.com/echo/echo/internal/embedding"
	"github.com/echo/echo/internal/embedding/embeddingtest"
	"github.com/echo/echo/internal/judge"
	"github.com/echo/echo/internal/judge/extract"
	"github.com/echo/echo/internal/reads"
	"github.com/echo/echo/internal/search"
	"github.com/echo/echo/internal/stage"
	"github.com/echo/echo/internal/store"
	"github.com/echo/echo/internal/store/memory"
	"github.com/echo/echo/internal/store/redis"
	"github.com/echo/echo/internal/testenv"
	"github.com/echo/echo/internal/testenv/servers"
	"github.com/echo/echo/pkg/events"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A user has records chat-0, chat-1 and so on. Read counts the messages that searches have loaded.
type user struct {
	testing.TB
	store.Store
	read   atomic.Int64
	engine stage.Inline
	reader *reads.Reader
}

func newUser(t testing.TB, db store.Store, table *embedding.Table) *user {
	topic, archive, err := stage.New("local", judge.NewLocal(nil), extract.New(), nil, zap.NewNop())
	must(0, err)
	u, searcher := &user{TB: t, Store: db}, search.New(table, 128<<20)
	defaults := events.DefaultSettings().With(events.Options{User: new("ann"), Topic: "none"})
	u.engine = stage.Inline{Store: db, Stages: []stage.Stage{topic, archive}, Defaults: defaults, Log: zap.NewNop()}
	u.reader = &reads.Reader{Store: u, Finder: searcher, Users: searcher}
	return u
}

func (u *user) FieldsOfEach(ctx context.Context, keys map[string][]string) (map[string][][]byte, error) {
	for _, some := range keys {
		u.read.Add(int64(len(some) / 2))
	}
	return u.Store.FieldsOfEach(ctx, keys)
}

func (u *user) do(record int, c events.Command) {
	must(u.engine.Do(u.Context(), fmt.Sprint("chat-", record), c))
}

func (u *user) search(text string, k int) (ids []string) {
	for _, m := range must(u.reader.SearchUser(u.Context(), events.Query{User: "ann", Q: text, K: k})).Messages {
		ids = append(ids, m.ID)
	}
	return ids
}

func TestASearchLoadsOnlyWhatIsNewAndPassesOverWhatHasLeft(t *testing.T) {
	u := newUser(t, memory.New(), nil)
	say := func(record int, id, text string) {
		u.do(record, events.Command{Message: events.Message{ID: id, Text: text}})
	}
	for record := range 30 {
		say(record, fmt.Sprint("w", record), "A walrus, a walrus.")
	}
	u.search("walrus", 1)
	say(7, "late", "I once saw a walrus on the beach at night.")
	u.read.Store(0)
	if found := u.search("beach", 1); !slices.Equal(found, []string{"late"}) || u.read.Load() != 2 {
		t.Errorf("found %v, and loaded %d messages; want the new one, to index it and to check it", found, u.read.Load())
	}
	for record := range 30 {
		if record != 7 {
			u.do(record, events.Command{Type: events.CommandRewind, Target: fmt.Sprint("w", record)})
		}
	}
	u.do(7, events.Command{Type: events.CommandRemove, Target: "w7"})
	if found := u.search("walrus", 1); !slices.Equal(found, []string{"late"}) {
		t.Errorf("behind the rewound and the removed, found %v", found)
	}
}

func rows[T any](b *testing.B, name string, most int) (all []T) {
	file := must(os.Open(testenv.Data(b, name)))
	defer file.Close()
	var in io.Reader = bufio.NewReader(file)
	if strings.HasSuffix(name, ".gz") {
		in = must(gzip.NewReader(in))
	}
	for lines := json.NewDecoder(in); lines.More() && len(all) < most; {
		var row T
		must(0, lines.Decode(&row))
		all = append(all, row)
	}
	return all
}

// BenchmarkUser compares a warm search of 500 records of 20 messages with a plain read of the
// context of one of them, each as its JSON.
func BenchmarkUser(b *testing.B) {
	const records, each = 500, 20
	for _, data := range []struct{ name, messages, questions string }{
		{"chat", "recall-messages.jsonl", "recall-questions.jsonl"}, {"assistant", "memory-messages.jsonl.gz", "memory-questions.jsonl"},
	} {
		messages, questions := rows[events.Message](b, data.messages, records*each), rows[struct{ Query string }](b, data.questions, records)
		for i := range messages {
			messages[i].ID = ""
		}
		messages = slices.Repeat(messages, records*each/len(messages)+1)
		for name, db := range map[string]store.Store{"redis": must(redis.New(servers.Redis(b), "echo")), "memory": memory.New()} {
			u := newUser(b, db, embeddingtest.Table(b))
			for record := range records {
				u.do(record, events.Command{Type: events.CommandBatch, Messages: messages[record*each:][:each]})
			}
			search := func(i int) {
				must(u.reader.Read(b.Context(), "_", events.ReadUserSearch, events.Query{User: "ann", Q: questions[i%len(questions)].Query}))
			}
			run := func(what string, step func(b *testing.B, i int)) {
				b.Run(data.name+"/"+name+"/"+what, func(b *testing.B) {
					for i := 0; b.Loop(); i++ {
						step(b, i)
					}
				})
			}
			search(0)
			run("context", func(b *testing.B, i int) {
				must(u.reader.Read(b.Context(), fmt.Sprint("chat-", i%records), events.ReadContext, events.Query{}))
			})
			run("search", func(_ *testing.B, i int) { search(i) })
			run("search-after-a-message", func(b *testing.B, i int) {
				b.StopTimer()
				u.do(i%records, events.Command{Message: messages[i%len(messages)]})
				b.StartTimer()
				search(i)
			})
		}
	}
}
