package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"go.uber.org/zap"

	"github.com/echo/echo/internal/bus"
	"github.com/echo/echo/internal/delay"
	"github.com/echo/echo/internal/stage"
	"github.com/echo/echo/internal/store"
	"github.com/echo/echo/internal/store/redis"
)

// Dial connects to NATS, and fails if it is not there. Once connected it
// reconnects for as long as it takes.
func (c Config) Dial(name string, more ...nats.Option) (*nats.Conn, error) {
	address := cmp.Or(c.NATS, defaultNATS)
	options := []nats.Option{nats.Name(name), nats.MaxReconnects(-1), nats.ReconnectWait(250 * time.Millisecond)}
	if c.NATSAuth.CA != "" {
		options = append(options, nats.RootCAs(c.NATSAuth.CA))
	}
	if c.NATSAuth.Cert != "" {
		options = append(options, nats.ClientCert(c.NATSAuth.Cert, c.NATSAuth.Key))
	}
	if c.NATSAuth.Creds != "" {
		options = append(options, nats.UserCredentials(c.NATSAuth.Creds))
	}
	conn, err := nats.Connect(address, append(options, more...)...)
	if _, quotes := errors.AsType[*url.Error](err); quotes {
		return nil, fatal{fmt.Errorf("the NATS URL cannot be parsed; want one such as %s", defaultNATS)}
	} else if err != nil {
		return nil, fmt.Errorf("connect to NATS at %s: %w", withoutUsers(address), err)
	}
	return conn, nil
}

// withoutUsers drops the passwords and tokens from a list of URLs.
func withoutUsers(addresses string) string {
	all := strings.Split(addresses, ",")
	for i, address := range all {
		all[i] = address[strings.LastIndex(address, "@")+1:]
	}
	return strings.Join(all, ",")
}

// fatal is a failure to start that waiting will not mend.
type fatal struct{ error }

// lasting are the errors of a service that waiting will not mend either.
var lasting = []error{stage.ErrFormat, redis.ErrUnfit, bus.ErrFormat, bus.ErrUnfit}

func isLasting(err error) bool {
	_, isFatal := errors.AsType[fatal](err)
	return isFatal || slices.ContainsFunc(lasting, func(target error) bool { return errors.Is(err, target) })
}

// await tries to reach a service until it is there, so that the programs and the
// services may start in any order.
func await(ctx context.Context, log *zap.Logger, service string, try func() error) error {
	for wait := 50 * time.Millisecond; ; wait = min(2*wait, 2*time.Second) {
		err := try()
		if err == nil || isLasting(err) {
			return err
		}
		log.Warn("waiting for "+service, zap.Error(err))
		if delay.Sleep(ctx, wait) != nil {
			return ctx.Err()
		}
	}
}

// OpenBus waits for NATS, checks it, and creates the streams that are missing. The
// caller closes Bus.Conn.
func (c Config) OpenBus(ctx context.Context, log *zap.Logger, name string, more ...nats.Option) (*bus.Bus, error) {
	more = append(more,
		nats.IgnoreAuthErrorAbort(),
		nats.DisconnectErrHandler(func(_ *nats.Conn, err error) {
			if err != nil {
				log.Warn("lost the connection to NATS", zap.Error(err))
			}
		}),
		nats.ReconnectHandler(func(*nats.Conn) { log.Info("connected to NATS again") }),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { log.Warn("NATS reports an error", zap.Error(err)) }),
	)
	var conn *nats.Conn
	err := await(ctx, log, "NATS", func() (err error) {
		conn, err = c.Dial(name, more...)
		return err
	})
	if err != nil {
		return nil, err
	}
	b, err := bus.New(conn, c.Prefix, c.Streams.limits())
	if err == nil {
		err = await(ctx, log, "JetStream", func() error {
			if err := b.CheckServer(); err != nil {
				return err
			}
			return b.Ensure(ctx)
		})
	}
	if err != nil {
		conn.Close()
		return nil, err
	}
	return b, nil
}

// OpenRedis waits for Redis, and checks its version and its format.
func (c Config) OpenRedis(ctx context.Context, log *zap.Logger) (store.Store, error) {
	db, err := redis.New(cmp.Or(c.Redis, defaultRedis), cmp.Or(c.Prefix, bus.DefaultPrefix))
	if err != nil {
		return nil, err
	}
	err = await(ctx, log, "Redis", func() error {
		_, err := db.Check(ctx)
		if errors.Is(err, redis.ErrUnfit) {
			return err
		}
		_, err = stage.NeedsUpgrade(ctx, db)
		return err
	})
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}
