package upstream_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/echo/echo/internal/proxy/upstream"
	"github.com/echo/echo/pkg/events"
)

const chat = "/proxy/local/v1/chat/completions"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A rig is a proxy whose one upstream, local, is a test's own server under /base.
type rig struct {
	*testing.T
	address  string
	provider *httptest.Server
	logs     *observer.ObservedLogs
}

// start gives the proxy's server a read timeout of its handler's patience, as the gateway's has.
func start(t *testing.T, h upstream.Handler, provider http.HandlerFunc) rig {
	behind := httptest.NewServer(provider)
	t.Cleanup(behind.Close)
	core, logs := observer.New(zap.DebugLevel)
	h.Upstreams = map[string]*upstream.Upstream{"local": must(upstream.New("local", behind.URL+"/base/", events.Options{}))}
	h.Log = zap.New(core)
	front := httptest.NewUnstartedServer(&h)
	front.Config.ReadTimeout, front.Config.ReadHeaderTimeout = h.Patience, time.Minute
	front.Start()
	t.Cleanup(front.Close)
	return rig{t, front.Listener.Addr().String(), behind, logs}
}

// resend is a Proxy that sends the body as it is by Send and Answer.
func resend(c *upstream.Call) {
	resp, err := c.Send(c.Body, nil)
	if err != nil {
		c.Fail(err)
		return
	}
	defer resp.Body.Close()
	c.Header().Set("Echo-Record", "r")
	if _, err := io.Copy(c.Answer(resp), resp.Body); err != nil {
		c.Fail(err)
	}
}

// eachWay runs a test for each way by which a request goes upstream.
func eachWay(t *testing.T, test func(t *testing.T, h upstream.Handler, path string)) {
	t.Parallel()
	run := func(name string, proxy func(*upstream.Call), path string) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, upstream.Handler{Proxy: proxy}, path)
		})
	}
	run("passed", nil, chat)
	run("sent", resend, chat)
	run("another route", nil, "/proxy/local/v1/files")
}

func mirror(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err == nil {
		_, _ = w.Write(body)
	}
}

// A wire is a connection on which a test writes HTTP itself, so that no client mends it.
type wire struct {
	net.Conn
	answers *bufio.Reader
}

func (r rig) open(line string, headers ...string) wire {
	conn := must(net.Dial("tcp", r.address))
	r.Cleanup(func() { conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(2 * time.Minute))
	fmt.Fprintf(conn, "%s HTTP/1.1\r\n%s\r\n\r\n", line, strings.Join(append(headers, "Host: elsewhere.test"), "\r\n"))
	return wire{conn, bufio.NewReader(conn)}
}

func (r rig) post(path, body string, headers ...string) wire {
	w := r.open("POST "+path, append(headers, fmt.Sprint("Content-Length: ", len(body)))...)
	_, _ = io.WriteString(w, body) // the proxy may have refused it
	return w
}

type answer struct {
	status int
	header http.Header
	body   io.Reader
}

func (w wire) answer() answer {
	resp := must(http.ReadResponse(w.answers, nil)) //nolint:bodyclose // the connection is closed
	return answer{resp.StatusCode, resp.Header, resp.Body}
}

func (a answer) text() string { return string(must(io.ReadAll(a.body))) }

func (r rig) want(a answer, status int, parts ...string) {
	r.Helper()
	text := a.text()
	if a.status != status {
		r.Errorf("got %d %.300s, want %d", a.status, text, status)
	}
	for _, part := range parts {
		if !strings.Contains(text, part) {
			r.Errorf("%.300s lacks %.300s", text, part)
		}
	}
}

func (r rig) is(what string, got, want any) {
	r.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		r.Errorf("%s (-want +got):\n%.2000s", what, diff)
	}
}
