//go:build linux

package main

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/redis/go-redis/v9"

	"github.com/echo/echo/internal/testenv/procs"
	"github.com/echo/echo/pkg/client"
)

// A site is NATS, Redis and the programs on them.
type site struct {
	options
	group       procs.Group
	nats, redis *procs.Service
	conn        *nats.Conn
	client      *client.Client
	// started counts the programs, and batches the sets of records, for their names.
	started, batches int
	// conversations counts those that were made for the proxy.
	conversations int
}

func onNewSite(ctx context.Context, o options, use func(*site) error) error {
	s := &site{options: o}
	defer s.close()
	if err := s.open(ctx); err != nil {
		return err
	}
	return use(s)
}

func (s *site) open(ctx context.Context) (err error) {
	if s.group.Dir, err = os.MkdirTemp("", "echo-bench"); err != nil {
		return err
	}
	var persistence procs.RedisOptions
	if s.durable {
		persistence.Fsync = "always"
	}
	if s.nats, err = s.group.NATS(ctx, procs.NATSOptions{SyncAlways: s.durable}); err != nil {
		return err
	}
	if s.redis, err = s.group.Redis(ctx, persistence); err != nil {
		return err
	}
	if s.conn, err = nats.Connect(s.nats.URL); err != nil {
		return err
	}
	s.client, err = client.New(s.conn, client.Config{})
	return err
}

func (s *site) close() {
	s.conn.Close()
	s.group.Close()
	os.RemoveAll(s.group.Dir)
}

// start runs one of Echo's programs.
func (s *site) start(ctx context.Context, program string, args ...string) (*procs.Process, error) {
	s.started++
	args = append(args, "--nats", s.nats.URL, "--redis", s.redis.URL, "--table", s.table)
	return s.group.Echo(ctx, fmt.Sprint(program, "-", s.started), filepath.Join(s.programs, program), args...)
}

func (s *site) writeConfig(name, yaml string) (path string, err error) {
	path = filepath.Join(s.group.Dir, name+".yaml")
	return path, os.WriteFile(path, []byte(yaml+"\n"), 0o600)
}

// startPipeline runs one of each worker.
func (s *site) startPipeline(ctx context.Context) (workers []*procs.Process, err error) {
	settings := "{}"
	if s.compaction != "" {
		settings = "defaults: {compaction: " + s.compaction + "}"
	}
	config, err := s.writeConfig("pipeline", settings)
	if err != nil {
		return nil, err
	}
	for _, program := range []string{"ingest", "topic-worker", "archive-worker"} {
		worker, err := s.start(ctx, program, "--config", config)
		if err != nil {
			return nil, err
		}
		workers = append(workers, worker)
	}
	return workers, nil
}

func (s *site) startRelay(ctx context.Context) error {
	self, err := os.Executable()
	if err == nil {
		_, err = s.group.Start(ctx, "relay-0", "ready", self, "relay", s.nats.URL, s.redis.URL)
	}
	return err
}

// records returns n ids that have not been used.
func (s *site) records(n int) []string {
	s.batches++
	ids := make([]string, n)
	for i := range ids {
		ids[i] = fmt.Sprintf("b%d-%d", s.batches, i)
	}
	return ids
}

// redisFigure returns a number of INFO's.
func (s *site) redisFigure(ctx context.Context, section, name string) (int, error) {
	c := redis.NewClient(&redis.Options{Addr: s.redis.Addrs[0]})
	defer c.Close()
	info := c.InfoMap(ctx, section)
	if info.Err() != nil {
		return 0, info.Err()
	}
	return strconv.Atoi(info.Item(section, name))
}

// cpu is processor time by program.
type cpu map[string]time.Duration

// loadName stands for this program.
const loadName = "load"

func (s *site) cpu() cpu {
	used := cpu{loadName: processTime(os.Getpid())}
	for _, p := range s.group.Processes() {
		used[p.Name[:strings.LastIndexByte(p.Name, '-')]] += processTime(p.PID())
	}
	return used
}

// processTime is 0 for a process that has ended.
func processTime(pid int) time.Duration {
	const tick, userField = 10 * time.Millisecond, 11
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	_, rest, _ := strings.Cut(string(stat), ") ")
	var user, system time.Duration
	if fields := strings.Fields(rest); len(fields) > userField+1 {
		_, _ = fmt.Sscan(fields[userField]+" "+fields[userField+1], &user, &system)
	}
	return (user + system) * tick
}

// since describes the microseconds that each program has spent on each message.
func (c cpu) since(before cpu, messages int) string {
	var text string
	var total int64
	for _, name := range slices.Sorted(maps.Keys(c)) {
		if each := (c[name] - before[name]).Microseconds() / int64(messages); each > 1 {
			text, total = text+fmt.Sprintf(" %s %d", name, each), total+each
		}
	}
	return fmt.Sprintf("CPU %d µs a message:%s", total, text)
}
