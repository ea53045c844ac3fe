//go:build linux

package main

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/echo/echo/internal/testenv/procs"
)

const echoRoute = "echo"

// apiKey is that of every request. The provider takes any, but a peer may check it.
var apiKey = fmt.Sprintf("sk-%x", rand.Text())

// A route is a way to the provider.
type route struct {
	// base is what an OpenAI client takes as its base URL.
	name, base string
	// process is nil if the route has none that the benchmark started.
	process *procs.Process
}

// bareProxy is the least that a proxy does.
func bareProxy(ctx context.Context, address, upstream string) error {
	target, err := url.Parse(upstream)
	if err != nil {
		return err
	}
	forward := httputil.NewSingleHostReverseProxy(target)
	server := &http.Server{Addr: address, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// Or the server closes the request's body at the answer's first byte. If that comes
		// before the transport has read the body's end, the transport breaks the answer off.
		_ = http.NewResponseController(w).EnableFullDuplex()
		forward.ServeHTTP(w, r)
	})}
	defer context.AfterFunc(ctx, func() { server.Close() })()
	return server.ListenAndServe()
}

func (s *site) startBare(ctx context.Context, p *provider) (route, error) {
	self, err := os.Executable()
	if err != nil {
		return route{}, err
	}
	return s.startRoute(ctx, "bare", func(port string) []string { return []string{self, "bare", "127.0.0.1:" + port, p.url} })
}

func (s *site) startEcho(ctx context.Context, p *provider) (route, error) {
	port, err := procs.FreePort()
	if err != nil {
		return route{}, err
	}
	address := fmt.Sprint("127.0.0.1:", port)
	process, err := s.start(ctx, "gateway", "--http", address, "--upstream", "local="+p.url)
	return route{echoRoute, "http://" + address + "/proxy/local/v1", process}, err
}

// startPeer takes a value of -peer-proxy.
func (s *site) startPeer(ctx context.Context, p *provider, peer string) (route, error) {
	name, how, _ := strings.Cut(peer, "=")
	if strings.HasPrefix(how, "http://") {
		return route{name: name, base: how}, nil
	}
	home := filepath.Join(s.group.Dir, name)
	if err := os.Mkdir(home, 0o700); err != nil {
		return route{}, err
	}
	return s.startRoute(ctx, name, func(port string) []string {
		return []string{"env", "PORT=" + port, "PROVIDER=" + p.url, "KEY=" + apiKey, "SCRATCH=" + home, "sh", "-c", "exec " + how}
	})
}

// startRoute runs a command, and waits until it listens.
func (s *site) startRoute(ctx context.Context, name string, command func(port string) []string) (route, error) {
	port, err := procs.FreePort()
	if err != nil {
		return route{}, err
	}
	address := fmt.Sprint("127.0.0.1:", port)
	process, err := s.group.Start(ctx, name+"-0", "", command(fmt.Sprint(port))...)
	for err == nil {
		if conn, refused := net.Dial("tcp", address); refused == nil {
			return route{name, "http://" + address + "/v1", process}, conn.Close()
		}
		time.Sleep(50 * time.Millisecond)
		err = errors.Join(process.Crashed(), ctx.Err())
	}
	return route{}, err
}

// A stream is a reply whose text has arrived.
type stream struct {
	body  io.Closer
	lines *bufio.Reader
	// record is Echo's for it.
	record string
}

// open sends a request, and reads up to the event that has a mark.
func (r route) open(ctx context.Context, body []byte, mark string) (*stream, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, r.base+"/chat/completions", bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Authorization", "Bearer "+apiKey)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	s := &stream{body: response.Body, lines: bufio.NewReader(response.Body), record: response.Header.Get("Echo-Record")}
	err = s.readUntil(mark)
	if err == nil && r.name == echoRoute && s.record == "" {
		err = errors.New("the answer has no Echo-Record, so the request was only passed on")
	}
	if err != nil {
		response.Body.Close()
		return nil, fmt.Errorf("%s: %s: %w", r.name, response.Status, err)
	}
	return s, nil
}

func (s *stream) readUntil(text string) error {
	for {
		line, err := s.lines.ReadString('\n')
		if strings.Contains(line, text) {
			return nil
		}
		if err != nil {
			return fmt.Errorf("the reply lacks %q, and ends in %.500q: %w", text, line, err)
		}
	}
}

// finish reads the rest, and returns when the last event came.
func (s *stream) finish() (time.Time, error) {
	defer s.body.Close()
	err := s.readUntil(lastEvent)
	ended := time.Now()
	_, _ = io.Copy(io.Discard, s.lines) // so that the connection is used again
	return ended, err
}

// awaitRecord waits until a record has so many requests and has settled.
func (s *site) awaitRecord(ctx context.Context, name string, requests int) error {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	for {
		record, err := s.client.Record(ctx, name)
		counted := err == nil && record.Usage.Proxy != nil && record.Usage.Proxy.Requests == requests
		if counted && record.Messages > 0 && record.Settled == record.Messages {
			return nil
		}
		if ctx.Err() != nil {
			return fmt.Errorf("record %s has not settled with %d requests: %w", name, requests, ctx.Err())
		}
		time.Sleep(20 * time.Millisecond)
	}
}
