// Package bus is Echo on NATS: its subjects, its streams, and the ways to read
// and write them.
package bus

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/singleflight"

	"github.com/echo/echo/internal/batch"
)

// formatVersion is the version of the streams' layout.
const formatVersion = "1"

// ErrFormat is the error of a stream that this release must not touch.
var ErrFormat = errors.New("unknown format")

// Keys of a stream's metadata.
const (
	metaFormat     = "echo.format"
	metaPartitions = "echo.partitions"
	metaGeneration = "echo.generation"
)

const (
	defaultPartitions = 32
	defaultMaxAge     = 7 * 24 * time.Hour
	duplicateWindow   = 2 * time.Minute
	// mostReaders of records' events may be open, each with a consumer.
	mostReaders = 100_000
)

// Limits shape the streams. A zero field is the default for a new stream, and
// leaves an existing one as it is.
type Limits struct {
	Replicas int
	// Partitions is fixed when the command stream is created.
	Partitions int
	// CommandBytes bounds the commands that wait. Past it, publishing fails.
	CommandBytes int64
	// Past EventBytes or EventAge the oldest events are dropped.
	EventBytes  int64
	EventAge    time.Duration
	RejectedAge time.Duration
}

// A Bus is one connection's access to the subjects under one prefix.
type Bus struct {
	Subjects
	Conn   *nats.Conn
	js     jetstream.JetStream
	limits Limits
	ensure singleflight.Group
	// ensured says that this is a program of Echo's, which creates streams, and no client.
	ensured     atomic.Bool
	eventStream atomic.Pointer[jetstream.Stream]
	rounds      batch.Queue[*emission]
	answers     *answerBox
	// patience is roundPatience, except in tests.
	patience time.Duration
}

// New returns a Bus on conn, which stays the caller's to close.
func New(conn *nats.Conn, prefix string, limits Limits) (*Bus, error) {
	js, err := jetstream.New(conn)
	b := &Bus{Subjects: Subjects(cmp.Or(prefix, DefaultPrefix)), Conn: conn, js: js, limits: limits, patience: roundPatience}
	b.rounds.Run, b.rounds.Most = b.runRound, roundRecords
	return b, err
}

// Ensure creates the streams that are missing, applies the limits, and refuses
// streams of a newer format with ErrFormat, and an account that cannot have them with
// ErrUnfit. Any number of processes may call it at once.
func (b *Bus) Ensure(ctx context.Context) error {
	_, err := b.ensureAll(ctx)
	return err
}

// ensureAll is Ensure, and returns the metadata of the command stream.
func (b *Bus) ensureAll(ctx context.Context) (map[string]string, error) {
	metadata, err, _ := b.ensure.Do("", func() (any, error) {
		b.ensured.Store(true)
		var metadata map[string]string
		// The command stream comes last, so that no command is taken before its
		// events have somewhere to go.
		for _, s := range []streamSpec{b.eventSpec(), b.rejectedSpec(), b.commandSpec()} {
			var err error
			if metadata, err = b.ensureStream(ctx, s); err != nil {
				return metadata, fmt.Errorf("stream %s: %w", s.config.Name, unfit(err))
			}
		}
		return metadata, nil
	})
	return metadata.(map[string]string), err
}

type streamSpec struct {
	config   jetstream.StreamConfig
	maxAge   time.Duration
	maxBytes int64
}

func (b *Bus) commandSpec() streamSpec {
	partitions := cmp.Or(b.limits.Partitions, defaultPartitions)
	return streamSpec{maxBytes: b.limits.CommandBytes, config: jetstream.StreamConfig{
		Name: b.CommandStream(), Subjects: []string{b.In(">")},
		Retention: jetstream.WorkQueuePolicy, Discard: jetstream.DiscardNew,
		SubjectTransform: &jetstream.SubjectTransformConfig{
			Source: b.In(">"), Destination: b.join("cmd", fmt.Sprintf("{{partition(%d)}}", partitions), ">"),
		},
		Metadata: map[string]string{metaFormat: formatVersion, metaPartitions: strconv.Itoa(partitions), metaGeneration: rand.Text()[:10]},
	}}
}

func (b *Bus) eventSpec() streamSpec {
	emitted, published := b.join("emit", ">"), b.join("events", ">")
	return streamSpec{maxAge: b.limits.EventAge, maxBytes: b.limits.EventBytes, config: jetstream.StreamConfig{
		Name: b.EventStream(), Subjects: []string{emitted}, MaxAge: defaultMaxAge, Duplicates: duplicateWindow,
		SubjectTransform: &jetstream.SubjectTransformConfig{Source: emitted, Destination: published},
		RePublish:        &jetstream.RePublish{Source: published, Destination: published},
		MaxConsumers:     mostReaders, AllowAtomicPublish: true,
		Metadata: map[string]string{metaFormat: formatVersion},
	}}
}

func (b *Bus) rejectedSpec() streamSpec {
	return streamSpec{maxAge: b.limits.RejectedAge, config: jetstream.StreamConfig{
		Name: b.RejectedStream(), Subjects: []string{b.rejected("*")}, MaxAge: defaultMaxAge, MaxBytes: 64 << 20,
		Metadata: map[string]string{metaFormat: formatVersion},
	}}
}

func (b *Bus) ensureStream(ctx context.Context, spec streamSpec) (map[string]string, error) {
	limit := func(c jetstream.StreamConfig) jetstream.StreamConfig {
		c.Replicas = cmp.Or(b.limits.Replicas, c.Replicas)
		c.MaxAge = cmp.Or(spec.maxAge, c.MaxAge)
		c.MaxBytes = cmp.Or(spec.maxBytes, c.MaxBytes)
		c.AllowAtomicPublish = c.AllowAtomicPublish || spec.config.AllowAtomicPublish
		if c.MaxAge > 0 {
			c.Duplicates = min(c.Duplicates, c.MaxAge)
		}
		return c
	}
	stream, err := b.js.Stream(ctx, spec.config.Name)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		stream, err = b.createStream(ctx, limit(spec.config))
	}
	if errors.Is(err, nats.ErrNoResponders) || errors.Is(err, jetstream.ErrJetStreamNotEnabled) {
		return nil, fmt.Errorf("%w; start nats-server with -js", err)
	} else if err != nil {
		return nil, err
	}
	have := stream.CachedInfo().Config
	if format := have.Metadata[metaFormat]; format != formatVersion {
		return nil, fmt.Errorf("%w: it has format %q, and this release reads format %s; upgrade Echo, or use another prefix", ErrFormat, format, formatVersion)
	}
	if want := limit(have); !reflect.DeepEqual(want, have) {
		_, err = b.js.UpdateStream(ctx, want)
	}
	return have.Metadata, err
}

// createStream asks for no more consumers than the account allows.
func (b *Bus) createStream(ctx context.Context, config jetstream.StreamConfig) (jetstream.Stream, error) {
	tier, err := b.tier(ctx, config.Replicas)
	if err != nil {
		return nil, err
	}
	if allowed := tier.Limits.MaxConsumers; allowed > 0 {
		config.MaxConsumers = min(config.MaxConsumers, allowed)
	}
	stream, err := b.js.CreateStream(ctx, config)
	if errors.Is(err, jetstream.ErrStreamNameAlreadyInUse) {
		return b.js.Stream(ctx, config.Name)
	}
	return stream, err
}
