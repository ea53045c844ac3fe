//go:build linux

// Bench measures the pipeline as real processes on loopback. Each comparison is
// made within one run, on the same servers. It needs nats-server and redis-server
// on the PATH. docs/performance.md has the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/echo/echo/internal/app"
	"github.com/echo/echo/internal/testenv/procs"
)

// longestRun bounds one measure.
const longestRun = 20 * time.Minute

type measure struct {
	name string
	run  func(context.Context, *site) error
}

var measures = []measure{
	{"many", manyRecords},
	{"hot", hotRecord},
	{"latency", latency},
	{"cost", cost},
	{"import", importing},
	{"idle", idle},
	{"takeover", takeover},
	{"length", length},
	{"remove", remove},
	{"scaling", scaling},
	{"memory", memory},
	{"peer", peer},
	{"proxy", proxy},
	{"streams", streams},
}

// options are the flags.
type options struct {
	talk     talk
	durable  bool
	scale    float64
	rounds   int
	inFlight int
	rate     int
	python   string
	table    string
	// compaction is "" for the default.
	compaction string
	// These are for the proxy's measures.
	runs, providerAddress string
	peerProxies           []string
	streamTokens          int
	// programs is the folder of Echo's programs, and earlier that of an earlier release's.
	programs, earlier string
}

// sized scales a count of records or messages.
func (o options) sized(n int) int { return max(1, int(float64(n)*o.scale)) }

func (o *options) addPeerProxy(value string) error {
	name, how, _ := strings.Cut(value, "=")
	if name == "" || name == echoRoute || how == "" {
		return errors.New("want name=URL or name=COMMAND, with a name other than echo")
	}
	o.peerProxies = append(o.peerProxies, value)
	return nil
}

func main() {
	ctx, stop := app.UntilSignal(context.Background())
	err := run(ctx, os.Args[1:])
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string) (err error) {
	if len(args) == 3 && args[0] == "relay" {
		return relay(ctx, args[1], args[2])
	}
	if len(args) == 3 && args[0] == "bare" {
		return bareProxy(ctx, args[1], args[2])
	}
	var o options
	set := flag.NewFlagSet("bench", flag.ExitOnError)
	file := set.String("talk", "examples/conversation.jsonl", "JSON Lines `file` whose messages are sent, round and round")
	set.BoolVar(&o.durable, "durable", false, "have NATS and Redis flush every write to disk")
	set.Float64Var(&o.scale, "scale", 1, "multiply the numbers of records and messages")
	set.IntVar(&o.rounds, "rounds", 3, "repeat a comparison so often, and report the median")
	set.IntVar(&o.inFlight, "in-flight", 4000, "the most messages that are sent and not yet through; more make larger batches")
	set.IntVar(&o.rate, "rate", 500, "messages a second, for latency and cost")
	set.StringVar(&o.python, "python", "python3", "the Python that has the peer installed")
	set.StringVar(&o.table, "table", "", "as the workers' --table")
	set.StringVar(&o.programs, "programs", "", "`folder` of Echo's programs, such as a build with symbols for a profiler; by default they are built")
	set.StringVar(&o.earlier, "earlier", "", "`folder` of an earlier release's programs, for cost and import")
	set.StringVar(&o.compaction, "compaction", "", "rolling or stepped, for the records")
	set.StringVar(&o.runs, "runs", "", "JSON Lines `file`, or .gz, of an agent's runs in OpenAI's form, for proxy and streams")
	set.StringVar(&o.providerAddress, "provider", "127.0.0.1:0", "`address` of the scripted provider, for a peer that is given by its URL")
	set.Func("peer-proxy", "`name=URL` of a proxy to compare, or name=COMMAND that serves $PROVIDER at $PORT; may be repeated", o.addPeerProxy)
	set.IntVar(&o.streamTokens, "stream-tokens", 2000, "the size of each request, for streams")
	_ = set.Parse(args) // it exits on an error
	var names []string
	for _, m := range measures {
		names = append(names, m.name)
	}
	if set.NArg() == 0 || slices.ContainsFunc(set.Args(), func(name string) bool { return !slices.Contains(names, name) }) {
		return fmt.Errorf("want one or more of: %s", strings.Join(names, " "))
	}
	if min(o.rounds, o.inFlight, o.rate) < 1 {
		return errors.New("-rounds, -in-flight and -rate must be at least 1")
	}
	if o.talk, err = readTalk(*file); err != nil {
		return err
	}
	if o.programs == "" {
		if o.programs, err = os.MkdirTemp("", "echo-bench"); err != nil {
			return err
		}
		defer os.RemoveAll(o.programs)
		if err := procs.Build(ctx, o.programs, nil, "ingest", "topic-worker", "archive-worker", "agent-worker", "gateway", "echoctl"); err != nil {
			return err
		}
	}
	for _, name := range set.Args() {
		if err := measures[slices.Index(names, name)].on(ctx, o); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

// on runs a measure on servers of its own.
func (m measure) on(ctx context.Context, o options) error {
	ctx, cancel := context.WithTimeout(ctx, longestRun)
	defer cancel()
	fmt.Printf("== %s\n", m.name)
	return onNewSite(ctx, o, func(s *site) error { return m.run(ctx, s) })
}

func median[T int64 | float64 | time.Duration](values []T) T {
	return slices.Sorted(slices.Values(values))[len(values)/2]
}
