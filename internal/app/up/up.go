// Package up runs all of Echo in one process, on an embedded NATS server. It is
// apart from app so that the workers do not link that server.
package up

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"go.uber.org/zap"

	"github.com/echo/echo/internal/app"
	"github.com/echo/echo/internal/embedding"
	"github.com/echo/echo/internal/stage"
	"github.com/echo/echo/internal/store/bolt"
)

// Options say what to run, and where.
type Options struct {
	Config app.Config
	Log    *zap.Logger
	Tables embedding.Tables
	Roles  []app.Role
	// Dir holds the streams, and the store unless Config.Redis is set.
	Dir string
	// Listen is the address of NATS; port 0 takes a free one.
	Listen string
	// Ready is called with the URL of NATS once all roles are at work.
	Ready func(natsURL string)
}

// Run runs until ctx ends.
func Run(ctx context.Context, o Options) (err error) {
	if err := os.MkdirAll(o.Dir, 0o700); err != nil {
		return err
	}
	// The file is opened with Redis too, because its lock keeps a second process
	// away from the streams.
	file, err := bolt.Open(filepath.Join(o.Dir, "echo.db"))
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := stage.NeedsUpgrade(ctx, file); err != nil {
		return fmt.Errorf("open %s: %w", o.Dir, err) // before NATS touches a later release's streams
	}
	n := &app.Node{Config: o.Config, Log: o.Log, Tables: o.Tables, Store: file}
	if o.Config.Redis != "" {
		if n.Store, err = o.Config.OpenRedis(ctx, o.Log); err != nil {
			return err
		}
		defer n.Store.Close()
	}

	embedded, err := startNATS(o)
	if err != nil {
		return err
	}
	defer embedded.WaitForShutdown()
	defer embedded.Shutdown()
	local := o.Config
	local.NATS, local.NATSAuth = "", app.NATSAuth{}
	if n.Bus, err = local.OpenBus(ctx, o.Log, "echo", nats.InProcessServer(embedded)); err != nil {
		return err
	}
	defer n.Bus.Conn.Close()
	working, stop := context.WithCancel(ctx)
	defer stop()
	failed := make(chan error, 1)
	go func() {
		defer stop()
		failed <- watchNATS(working, embedded)
	}()
	err = n.Run(working, o.Roles, func() { o.Ready(embedded.ClientURL()) })
	stop()
	if failure := <-failed; failure != nil {
		return fmt.Errorf("NATS has stopped storing: %w; make room on the disk of %s, and start again: nothing that was acknowledged is lost", failure, o.Dir)
	}
	return err
}

// watchNATS returns when ctx ends, or with the cause when the server stays unhealthy. A
// stream that could not write to its disk takes nothing more until it is opened again.
func watchNATS(ctx context.Context, embedded *server.Server) error {
	const every, patience = 500 * time.Millisecond, 3
	tick := time.NewTicker(every)
	defer tick.Stop()
	for failures := 0; ; {
		select {
		case <-ctx.Done():
			return nil
		case <-tick.C:
		}
		health := embedded.Healthz(&server.HealthzOptions{})
		if health.Error == "" {
			failures = 0
			continue
		}
		failures++
		if failures == patience {
			return errors.New(health.Error)
		}
	}
}

func startNATS(o Options) (*server.Server, error) {
	host, portText, err := net.SplitHostPort(o.Listen)
	port, portErr := strconv.ParseUint(portText, 10, 16)
	if err != nil || portErr != nil {
		return nil, fmt.Errorf("listen address %q: want host:port, such as 127.0.0.1:4222", o.Listen)
	}
	options := &server.Options{Host: host, Port: int(port), JetStream: true, StoreDir: o.Dir, SyncAlways: true, NoSigs: true}
	if port == 0 {
		options.Port = server.RANDOM_PORT
	}
	if ip := net.ParseIP(host); host != "localhost" && !ip.IsLoopback() {
		o.Log.Warn("the embedded NATS server has no password: whoever reaches it can read and write every record", zap.String("listen", o.Listen))
	}
	embedded, err := server.NewServer(options)
	if err != nil {
		return nil, fmt.Errorf("start NATS: %w", err)
	}
	log := natsLog{SugaredLogger: o.Log.Named("nats").Sugar(), failed: make(chan error, 1)}
	embedded.SetLogger(log, false, false)
	embedded.Start()
	for !embedded.ReadyForConnections(100 * time.Millisecond) {
		select {
		case err := <-log.failed:
			embedded.Shutdown()
			return nil, fmt.Errorf("start NATS on %s: %w", o.Listen, err)
		default:
		}
	}
	return embedded, nil
}

// natsLog passes on the server's warnings, and hands over a fatal error instead
// of ending the process.
type natsLog struct {
	*zap.SugaredLogger
	failed chan error
}

func (l natsLog) Noticef(format string, args ...any) { l.Debugf(format, args...) }
func (l natsLog) Tracef(string, ...any)              {}

func (l natsLog) Fatalf(format string, args ...any) {
	select {
	case l.failed <- fmt.Errorf(format, args...):
	default:
	}
}
