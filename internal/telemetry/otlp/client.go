// Package otlp sends spans by OTLP over HTTP, with the settings of OpenTelemetry's
// own otlptracehttp.
//
// That package imports gRPC, which imports html/template, and a template's calls by
// reflection make the linker keep every exported method of every type. Together they
// would add about half to the size of ingest.
package otlp

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"time"

	"go.opentelemetry.io/otel/exporters/otlp/otlptrace"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"

	"github.com/echo/echo/internal/delay"
	"github.com/echo/echo/internal/endpoint"
)

const (
	// firstWait is the pause before a batch is sent again. It doubles with each attempt.
	firstWait = 5 * time.Second
	// patience is how long after its first attempt a batch is given up.
	patience = time.Minute
	// mostReplyBytes bounds what is read of a collector's answer.
	mostReplyBytes = 4 << 10
)

// retryable are the statuses after which the protocol asks for another attempt.
var retryable = []int{http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout}

// NewExporter returns an exporter for the settings that getenv gives. One that cannot
// be used is told to warn, and ignored.
func NewExporter(ctx context.Context, getenv func(string) string, warn func(error)) (*otlptrace.Exporter, error) {
	s, err := readSettings(environment{getenv, warn})
	if err != nil {
		return nil, err
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = s.tls
	return otlptrace.New(ctx, &client{settings: s, http: &http.Client{Transport: transport, Timeout: s.timeout}})
}

// client implements otlptrace.Client.
type client struct {
	settings
	http *http.Client
}

func (c *client) Start(context.Context) error { return nil }

func (c *client) Stop(context.Context) error {
	c.http.CloseIdleConnections()
	return nil
}

// A temporary failure may be over after delay.
type temporary struct {
	error
	delay time.Duration
}

func (c *client) UploadTraces(ctx context.Context, spans []*tracepb.ResourceSpans) error {
	body, err := c.encode(spans)
	if err != nil {
		return err
	}
	giveUp := time.Now().Add(patience)
	for backoff := firstWait; ; backoff *= 2 {
		err := c.post(ctx, body)
		failure, again := errors.AsType[temporary](err)
		wait := max(backoff, failure.delay)
		if !again || wait > time.Until(giveUp) {
			return err
		}
		if delay.Sleep(ctx, wait) != nil {
			return err
		}
	}
}

func (c *client) post(ctx context.Context, body []byte) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header = c.header.Clone()
	response, err := c.http.Do(request)
	if failure, ok := errors.AsType[net.Error](err); ok && failure.Timeout() {
		return temporary{error: err}
	}
	if err != nil {
		return err
	}
	defer response.Body.Close()
	reply, _ := io.ReadAll(io.LimitReader(response.Body, mostReplyBytes)) // the status says enough
	if response.StatusCode/100 == 2 {
		return rejection(response.Header.Get("Content-Type"), reply)
	}
	err = fmt.Errorf("%s answered %s: %s", c.url, response.Status, bytes.TrimSpace(reply))
	if slices.Contains(retryable, response.StatusCode) {
		return temporary{err, endpoint.RetryAfter(response.Header)}
	}
	return err
}
