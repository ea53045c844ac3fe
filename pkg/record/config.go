package record

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"sync"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/echo/echo/internal/embedding"
	"github.com/echo/echo/internal/judge"
	"github.com/echo/echo/internal/judge/advisor"
	"github.com/echo/echo/internal/judge/extract"
	"github.com/echo/echo/internal/reads"
	"github.com/echo/echo/internal/search"
	"github.com/echo/echo/internal/stage"
	"github.com/echo/echo/internal/store/memory"
	"github.com/echo/echo/pkg/events"
)

// A Synapse is a language model. The packages under pkg/synapse have one for each API.
type Synapse interface {
	Prompt(ctx context.Context, text string) (string, error)
}

// Config makes a Record. The zero value is ready to use.
type Config struct {
	// ID is the record's name in events, "default" if empty.
	ID      string
	Options Options
	// Synapse, if set, judges the unclear messages and writes labels, stubs and
	// the summary. While it fails, the local judge and summariser stand in.
	Synapse Synapse
	// Judge is "local", "llm" or "cascade". The default is "cascade" if there is
	// a Synapse, and else "local".
	Judge string
	// Table is MultilingualTable, NoTable, or the folder of an embedding table. By
	// default the English one is downloaded once, into the user's cache; if that
	// fails, New logs a warning and goes on as with NoTable.
	Table string
	// Logger gets warnings. By default they go to standard error.
	Logger *zap.Logger
}

// NoTable as Config.Table makes the local judge go by words alone.
const NoTable = "none"

// MultilingualTable as Config.Table lets the local judge read some fifty languages.
// The first New downloads 442 MB into the user's cache, and fails if it cannot.
const MultilingualTable = "multilingual"

// indexBytes bounds one record's search index.
const indexBytes = 256 << 20

// New returns an empty record.
func New(config Config) (*Record, error) {
	id, log := cmp.Or(config.ID, "default"), config.Logger
	if err := cmp.Or(events.CheckID("record", id), config.Options.Validate()); err != nil {
		return nil, err
	}
	if log == nil {
		log = zap.New(zapcore.NewCore(zapcore.NewConsoleEncoder(zap.NewDevelopmentEncoderConfig()), zapcore.Lock(os.Stderr), zap.WarnLevel))
	}
	var model stage.Advisor
	if config.Synapse != nil {
		model = advisor.New(config.Synapse, advisor.Config{})
	}
	shared, err := localFor(config.Table, log)
	if err != nil {
		return nil, err
	}
	topic, archive, err := stage.New(config.Judge, shared.judge, shared.summariser, model, log)
	if err != nil {
		return nil, err
	}
	store := memory.New()
	return &Record{
		id:     id,
		reader: reads.Reader{Store: store, Finder: search.New(shared.table, indexBytes), StubUser: archive.Advisor != nil},
		engine: stage.Inline{Store: store, Stages: []stage.Stage{topic, archive}, Defaults: events.DefaultSettings().With(config.Options), Log: log},
	}, nil
}

// local is what all records with one Config.Table share.
type local struct {
	table      *embedding.Table // search's
	judge      *judge.Local
	summariser *extract.Summariser
}

var locals = struct {
	sync.Mutex
	byTable map[string]local
}{byTable: map[string]local{}}

func localFor(dir string, log *zap.Logger) (local, error) {
	locals.Lock()
	defer locals.Unlock()
	if shared, ok := locals.byTable[dir]; ok {
		return shared, nil
	}
	tables, err := embedding.Source{Table: dir}.OpenBoth(context.Background())
	if err != nil && dir != "" {
		return local{}, fmt.Errorf("the embedding table: %w", err)
	} else if err != nil {
		log.Warn("the embedding table cannot be had; Echo judges by words alone", zap.Error(err))
	}
	locals.byTable[dir] = local{tables.Search, judge.NewLocal(tables.Judge), extract.New()}
	return locals.byTable[dir], nil
}
