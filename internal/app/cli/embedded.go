package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/pflag"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/echo/echo/internal/app"
	"github.com/echo/echo/internal/embedding"
	"github.com/echo/echo/internal/judge"
	"github.com/echo/echo/internal/judge/extract"
	"github.com/echo/echo/internal/models/judgemodel"
	"github.com/echo/echo/internal/reads"
	"github.com/echo/echo/internal/search"
	"github.com/echo/echo/internal/stage"
	"github.com/echo/echo/internal/store/memory"
	"github.com/echo/echo/internal/transcript"
	"github.com/echo/echo/pkg/events"
)

// embedded is the pipeline in this process, on the memory store.
type embedded struct {
	inline stage.Inline
	reader *reads.Reader
	// judge says who gives the verdicts.
	judge     string
	batchSize int
}

// embeddedFlags adds the flags of the judge and of a record's options. Call start
// once set is parsed. The preset, if any, holds unless another is passed.
func (c *console) embeddedFlags(set *pflag.FlagSet, preset string) (start func(context.Context) (*embedded, error)) {
	given := presetOptionFlags(set, preset)
	backlog := set.Bool("batch", false, "send messages in batches, as a backlog, which needs fewer model calls than one by one")
	load := app.Flags(set, "judge", "provider", "model", "base-url", "table", "hub")
	return func(ctx context.Context) (*embedded, error) {
		options, err := given()
		if err != nil {
			return nil, err
		}
		config, err := load()
		if err != nil {
			return nil, err
		}
		tables, err := c.loadTables(ctx, config)
		if err != nil {
			return nil, err
		}
		log := c.warnings()
		model, err := judgemodel.New(ctx, config)
		if err != nil {
			return nil, err
		}
		topic, archive, err := stage.New(config.Judge, judge.NewLocal(tables.Judge), extract.New(), model, log)
		store := memory.New()
		e := &embedded{
			inline: stage.Inline{Store: store, Stages: []stage.Stage{topic, archive}, Defaults: config.Settings().With(options), Log: log},
			reader: &reads.Reader{Store: store, Finder: search.New(tables.Search, config.SearchBytes())}, judge: "local", batchSize: 1,
		}
		if topic.Advisor != nil {
			e.judge = cmp.Or(config.Judge, "cascade")
		}
		if tables.Judge == nil {
			e.judge = "words-only " + e.judge
		}
		if *backlog {
			e.batchSize = events.MaxBatch
		}
		return e, err
	}
}

// loadTables goes on without the default table if that cannot be downloaded, but not
// without one that the user named.
func (c *console) loadTables(ctx context.Context, config app.Config) (embedding.Tables, error) {
	source := config.Table.Source(func(done, total int64) {
		c.progress.show("downloading the embedding table", done, total)
		if done == total {
			c.progress.end() // another may follow
		}
	})
	tables, err := source.OpenBoth(ctx)
	c.progress.end()
	if err == nil {
		return tables, nil
	}
	err = fmt.Errorf("the embedding table: %w", err)
	if source.Table != "" || ctx.Err() != nil {
		return tables, err
	}
	c.note("%v", err)
	c.note("going on by words alone, which catches fewer strays; --table names a folder that holds the table, --hub a mirror")
	return tables, nil
}

// warnings returns a log that tells of a model's failures, but not of each.
func (c *console) warnings() *zap.Logger {
	const first, thenEvery = 2, 100
	encoder := zapcore.NewConsoleEncoder(zapcore.EncoderConfig{MessageKey: "message", ConsoleSeparator: " "})
	all := zapcore.NewCore(encoder, zapcore.AddSync(noteWriter{c}), zap.WarnLevel)
	return zap.New(zapcore.NewSamplerWithOptions(all, time.Hour, first, thenEvery))
}

type noteWriter struct{ console *console }

func (w noteWriter) Write(line []byte) (int, error) {
	w.console.note("%s", line[:len(line)-1])
	return len(line), nil
}

// An audience is told of a transcript as it is played.
type audience struct {
	// sent is given each message, and then see its events.
	sent func(transcript.Item)
	see  func(events.Event) error
	// ended, if set, is told of a conversation that the file has given whole. The
	// record is then erased, so that a long export is never held.
	ended func(record string) error
}

// play runs a transcript through the pipeline. What precedes an unreadable line
// is still played.
func (e *embedded) play(ctx context.Context, s *source, a audience) error {
	batches := e.batcher(ctx, s, a.see)
	var previous transcript.Item
	err := s.each(func(item transcript.Item) error {
		if previous.Last && previous.Record != item.Record && a.ended != nil {
			if err := a.ended(previous.Record); err != nil {
				return err
			}
			if err := e.forget(ctx, previous.Record); err != nil {
				return err
			}
		}
		previous = item
		s.console.progress.show(count(s.messages, "message"), s.bytesRead, s.size)
		if a.sent != nil {
			a.sent(item)
		}
		return batches.add(item)
	})
	return errors.Join(err, batches.flush(), s.failures())
}

// batcher returns the way in, and shows see what comes out.
func (e *embedded) batcher(ctx context.Context, s *source, see func(events.Event) error) *batcher {
	return newBatcher(e.batchSize, func(b batch) error {
		for i := range b.items {
			b.items[i].Message.Reply, b.items[i].Message.ToolContext = false, nil // no agent runs here
		}
		do := func(command events.Command) error {
			all, err := e.inline.Do(ctx, b.record, command)
			for _, event := range all {
				if err := see(event); err != nil {
					return err
				}
			}
			if ctx.Err() != nil {
				return ctx.Err()
			}
			return err
		}
		held := b
		err := b.deliver(do, func(item transcript.Item, cause error) {
			held = held.without(item)
			s.reject(item, cause)
		})
		if err != nil {
			return err
		}
		return held.rewind(func(id string) (events.Stored, error) { return e.reader.Recall(ctx, b.record, id) }, do)
	})
}

func (e *embedded) forget(ctx context.Context, record string) error {
	_, err := e.inline.Do(ctx, record, events.Command{Type: events.CommandDelete})
	return err
}

func (e *embedded) describe() string {
	return describeSettings(e.inline.Defaults) + " · " + e.judge + " judge"
}
