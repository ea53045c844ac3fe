package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"
	"time"

	"github.com/spf13/pflag"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"golang.org/x/term"
)

// version is set by the linker in a release.
var version string

// Version returns the version of this build.
func Version() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return info.Main.Version
	}
	return version
}

// Main is the main function of the program that runs one role.
func Main(role Role) {
	if err := runProgram(role); err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", role.Name, err)
		os.Exit(1)
	}
}

func runProgram(role Role) error {
	set := pflag.NewFlagSet(role.Name, pflag.ContinueOnError)
	set.SortFlags = false
	load := Flags(set)
	askReady := set.Bool("probe", false, "ask the running program at the metrics address whether it is ready, and exit")
	showVersion := set.Bool("version", false, "print the version")
	set.Usage = func() {
		fmt.Printf("%s\n\nUsage: %s [flags]\n\n%s\nECHO_<FLAG> in the environment, such as ECHO_NATS, stands for a flag.\n", role.Purpose, role.Name, set.FlagUsages())
	}
	err := set.Parse(os.Args[1:])
	switch {
	case errors.Is(err, pflag.ErrHelp):
		return nil
	case err != nil:
		return err
	case set.NArg() > 0:
		return fmt.Errorf("unexpected argument %q; see --help", set.Arg(0))
	case *showVersion:
		fmt.Println(role.Name, Version())
		return nil
	}
	ctx, stop := UntilSignal(context.Background())
	defer stop()
	config, err := load()
	if err != nil {
		return err
	}
	if *askReady {
		return probe(config.Metrics)
	}
	return Serve(ctx, config, role)
}

// UntilSignal returns a context that ends at the first SIGINT or SIGTERM. A
// second one ends the process.
func UntilSignal(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}

// Serve runs one role on NATS and Redis until ctx ends.
func Serve(ctx context.Context, config Config, role Role) (err error) {
	defer func() {
		if ctx.Err() != nil && errors.Is(err, ctx.Err()) {
			err = nil
		}
	}()
	if role.Check != nil {
		if err := role.Check(config); err != nil {
			return err
		}
	}
	n := &Node{Config: config}
	if n.Log, err = config.Logger(); err != nil {
		return err
	}
	log := n.Log.Named(role.Name)
	stop, err := n.observe(ctx, "echo-"+role.Name)
	if err != nil {
		return err
	}
	defer stop()
	if role.Early != nil {
		var stopEarly func()
		if role.Run, stopEarly, err = role.Early(ctx, n); err != nil {
			return err
		}
		defer stopEarly()
		n.observer.serveEarly(ctx)
	}
	stopTable, err := n.prepareTable(ctx, role.Table, log)
	if err != nil {
		return fmt.Errorf("%w; give --table a folder that holds it, or --table none to go by words alone", err)
	}
	defer stopTable()
	if n.Store, err = config.OpenRedis(ctx, log); err != nil {
		return err
	}
	defer n.Store.Close()
	if n.Bus, err = config.OpenBus(ctx, log, "echo "+role.Name); err != nil {
		return err
	}
	defer n.Bus.Conn.Close()
	defer context.AfterFunc(ctx, func() { log.Info("stopping") })()
	return n.Run(ctx, []Role{role}, func() { log.Info("ready", zap.String("version", Version())) })
}

// Logger returns the log on standard error. It samples, so that an outage does
// not bury it.
func (c Config) Logger() (*zap.Logger, error) {
	level, err := zapcore.ParseLevel(cmp.Or(c.Log.Level, "info"))
	if err != nil {
		return nil, fmt.Errorf("log level %q: want debug, info, warn or error", c.Log.Level)
	}
	fields := zap.NewProductionEncoderConfig()
	fields.EncodeTime = zapcore.ISO8601TimeEncoder
	encoder := zapcore.NewJSONEncoder(fields)
	if c.Log.Format == "text" || (c.Log.Format == "" && term.IsTerminal(int(os.Stderr.Fd()))) {
		encoder = zapcore.NewConsoleEncoder(fields)
	}
	all := zapcore.NewCore(encoder, zapcore.Lock(os.Stderr), level)
	return zap.New(zapcore.NewSamplerWithOptions(all, time.Second, 5, 200)), nil
}
