package bus

import (
	"context"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/echo/echo/pkg/events"
)

// ErrUnfit is the error of a server or an account whose settings Echo cannot work with.
var ErrUnfit = errors.New("NATS is not set up for Echo")

func codeOf(err error) jetstream.ErrorCode {
	if refusal, ok := errors.AsType[*jetstream.APIError](err); ok {
		return refusal.ErrorCode
	}
	return 0
}

// remedies has the setting to change, by the code with which JetStream refuses a stream
// or a consumer.
var remedies = map[jetstream.ErrorCode]string{
	10026: "raise the account's max_consumers to streams.partitions or more",
	10027: "raise the account's max_streams; Echo needs three",
	10039: "enable JetStream for the account",
	10047: "the streams need streams.commands_mb, streams.events_mb and 64 MiB more; lower those, free the disk, or raise max_file_store or the account's max_file",
	10065: "give Echo another prefix",
	10074: "set streams.replicas to 1, or use a cluster",
	10113: "set streams.commands_mb and streams.events_mb, since the account has max_bytes_required",
	10120: "set streams.replicas to a tier that the account has",
	10121: fmt.Sprintf("raise max_ack_pending to %d or more", mostUnacked),
	10122: "lower streams.commands_mb and streams.events_mb, or raise the account's disk_max_stream_bytes, which must allow 64 MiB",
}

// unfit marks a refusal that no waiting will mend, and names the setting.
func unfit(err error) error {
	if remedy, known := remedies[codeOf(err)]; known {
		return fmt.Errorf("%w: %w; %s", ErrUnfit, err, remedy)
	}
	return err
}

const makeRoom = "raise max_file_store or the account's max_file, or drop old events with streams.events_mb"

// explained adds the way out to the error of a publish that found no room.
func explained(err error) error {
	const accountFull, serverFull = 10002, 10023
	if code := codeOf(err); code == accountFull || code == serverFull {
		return fmt.Errorf("JetStream is full (%w); %s", err, makeRoom)
	}
	return err
}

// CheckServer refuses with ErrUnfit a server that is too old, or whose messages are
// too small.
func (b *Bus) CheckServer() error {
	var major, minor int
	version := b.Conn.ConnectedServerVersion()
	if _, err := fmt.Sscanf(version, "%d.%d", &major, &minor); err != nil {
		return nats.ErrDisconnected
	}
	if major < 2 || major == 2 && minor < 12 {
		return fmt.Errorf("%w: the server has version %s; use 2.12 or later", ErrUnfit, version)
	}
	if most := b.Conn.MaxPayload(); most < events.MaxCommandBytes {
		return fmt.Errorf("%w: max_payload is %d bytes; set it to 1MB or more, for the server and the account", ErrUnfit, most)
	}
	return nil
}

// tier returns the account's limits and usage for streams of so many replicas.
func (b *Bus) tier(ctx context.Context, replicas int) (jetstream.Tier, error) {
	account, err := b.js.AccountInfo(ctx)
	if err != nil {
		return jetstream.Tier{}, err
	}
	if replicas == 0 {
		replicas = 1 // as NATS has it
	}
	if tier, ok := account.Tiers[fmt.Sprint("R", replicas)]; ok {
		return tier, nil
	}
	return account.Tier, nil
}

// Check returns an error if NATS cannot take commands and events now.
func (b *Bus) Check(ctx context.Context) error {
	if err := b.CheckServer(); err != nil {
		return err
	}
	stream, err := b.js.Stream(ctx, b.CommandStream())
	if err != nil {
		return fmt.Errorf("stream %s: %w", b.CommandStream(), err)
	}
	commands := stream.CachedInfo()
	if full(commands.State.Bytes, commands.Config.MaxBytes) {
		return fmt.Errorf("the stream %s is full of commands that wait; run ingest, or raise streams.commands_mb", b.CommandStream())
	}
	tier, err := b.tier(ctx, commands.Config.Replicas)
	if err != nil {
		return err
	}
	if full(tier.Store, tier.Limits.MaxStore) {
		return errors.New("the account's JetStream storage is full; " + makeRoom)
	}
	return b.probe(ctx, stream)
}

// full says whether a limit leaves less than a command, and less than a tenth.
func full(used uint64, limit int64) bool {
	left := limit - int64(used)
	return limit > 0 && left < events.MaxCommandBytes && left < limit/10
}

// probeName is no valid record. Consume passes over its commands.
const probeName = "~probe"

// probe stores an empty command and erases it. Nothing else tells a client that the
// server has reached its own limit, or has given up a stream whose disk was full.
func (b *Bus) probe(ctx context.Context, commands jetstream.Stream) error {
	ack, err := b.js.Publish(ctx, b.In(probeName), nil)
	if errors.Is(err, context.DeadlineExceeded) {
		return errors.New("a command is not stored in time; if the server's disk has been full, it needs a restart")
	} else if err != nil {
		return fmt.Errorf("store a command: %w", explained(err))
	}
	_ = commands.DeleteMsg(ctx, ack.Sequence) // ingest may have been quicker
	return nil
}
