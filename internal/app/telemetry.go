package app

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.uber.org/zap"

	"github.com/echo/echo/internal/telemetry"
	"github.com/echo/echo/internal/telemetry/otlp"
)

const (
	probeTimeout = 3 * time.Second
	// slowStart is how long a start may take before the process counts as ready for the
	// proxy all the same. Until then other replicas, which can compact, keep the traffic.
	slowStart = 10 * time.Second
)

// observer serves a process's metrics and health.
type observer struct {
	registry *prometheus.Registry
	// node is set while its roles are at work.
	node atomic.Pointer[Node]
	// earlySince is when a role began its early work. It is nil once the process is stopping.
	earlySince atomic.Pointer[time.Time]
}

// observe starts the metrics and the export of traces, as far as they are
// configured, unless they are running already.
func (n *Node) observe(ctx context.Context, service string) (stop func(), err error) {
	if n.observer != nil {
		return func() {}, nil
	}
	n.observer = &observer{registry: telemetry.NewRegistry()}
	stopTraces, err := exportTraces(ctx, service, n.Log)
	if err != nil || n.Config.Metrics == "" {
		return stopTraces, err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", n.Config.Metrics)
	if err != nil {
		stopTraces()
		return nil, fmt.Errorf("metrics address: %w", err)
	}
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(n.observer.registry, promhttp.HandlerOpts{}))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "alive") })
	mux.HandleFunc("GET /readyz", n.observer.serveReady)
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = server.Serve(listener) }() // it ends with Close
	n.Log.Info("serving metrics", zap.Stringer("address", listener.Addr()))
	return func() {
		server.Close()
		stopTraces()
	}, nil
}

// watch has the observer report on a node that is ready, until ctx ends.
func (o *observer) watch(ctx context.Context, n *Node) {
	o.registry.MustRegister(telemetry.Waiting{Backlog: n.backlog, Commands: n.Bus.Waiting})
	o.node.Store(n)
	context.AfterFunc(ctx, func() { o.node.Store(nil) })
}

// serveEarly has the observer report that a role does its early work, until ctx ends.
func (o *observer) serveEarly(ctx context.Context) {
	o.earlySince.Store(new(time.Now()))
	context.AfterFunc(ctx, func() { o.earlySince.Store(nil) })
}

func (o *observer) serveReady(w http.ResponseWriter, r *http.Request) {
	if problem := o.readiness(r.Context(), r.URL.Query().Get("for")); problem != nil {
		http.Error(w, problem.Error(), http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(w, "ready")
}

// readiness returns why the process is not ready for a purpose. The proxy needs no service.
func (o *observer) readiness(ctx context.Context, purpose string) error {
	n, since := o.node.Load(), o.earlySince.Load()
	startsSlowly := since != nil && time.Since(*since) >= slowStart
	switch {
	case purpose == "proxy" && (n != nil || startsSlowly):
		return nil
	case n == nil:
		return errors.New("starting or stopping")
	case purpose == "reads":
		return n.checkReads(ctx)
	}
	return n.health().problem
}

// probe asks the program on this host that has the metrics address whether it is ready.
func probe(address string) error {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return errors.New("--probe needs the program's metrics address: set --metrics or ECHO_METRICS")
	}
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	client := http.Client{Timeout: probeTimeout, Transport: &http.Transport{}} // never through a proxy
	response, err := client.Get("http://" + net.JoinHostPort(host, port) + "/readyz")
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		cause, _ := io.ReadAll(io.LimitReader(response.Body, 1000))
		return fmt.Errorf("not ready: %s", strings.TrimSpace(string(cause)))
	}
	return nil
}

// exportTraces sends spans by OTLP over HTTP, if OpenTelemetry's own variables name an endpoint.
func exportTraces(ctx context.Context, service string, log *zap.Logger) (stop func(), err error) {
	if !otlp.Configured(os.Getenv) {
		return func() {}, nil
	}
	exporter, err := otlp.NewExporter(ctx, os.Getenv, func(err error) { log.Warn("ignoring a setting of the traces", zap.Error(err)) })
	if err != nil {
		return nil, fmt.Errorf("traces: %w", err)
	}
	described, err := resource.New(ctx,
		resource.WithAttributes(attribute.String("service.name", service), attribute.String("service.version", Version())), resource.WithFromEnv())
	if err != nil {
		return nil, fmt.Errorf("traces: %w", err)
	}
	provider := sdktrace.NewTracerProvider(sdktrace.WithBatcher(exporter), sdktrace.WithResource(described))
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { log.Warn("cannot export traces", zap.Error(err)) }))
	otel.SetTracerProvider(provider)
	return func() {
		flushing, cancel := context.WithTimeout(context.WithoutCancel(ctx), probeTimeout)
		defer cancel()
		_ = provider.Shutdown(flushing) // spans that cannot be sent now are lost
	}, nil
}
