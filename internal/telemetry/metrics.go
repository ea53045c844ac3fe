// Package telemetry has Echo's Prometheus metrics and OpenTelemetry spans. No
// label or attribute holds a user's text.
package telemetry

import (
	"context"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/tidwall/gjson"

	"github.com/echo/echo/pkg/events"
)

func counter(name, help string, labels ...string) *prometheus.CounterVec {
	return prometheus.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
}

var (
	published    = counter("echo_events_total", "Events published.", "type")
	verdicts     = counter("echo_verdicts_total", "Verdicts, by who gave them.", "verdict", "judge")
	rejections   = counter("echo_rejections_total", "Commands rejected.", "code")
	modelCalls   = counter("echo_model_calls_total", "Requests for a model's work.", "purpose", "outcome")
	modelTokens  = counter("echo_model_tokens_total", "Tokens to and from models.", "purpose", "direction")
	stepFailures = counter("echo_step_failures_total", "Steps that failed, and will be tried again.", "stage")

	latency = prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name: "echo_latency_seconds", Help: "Time since JetStream stored a command.", Buckets: prometheus.ExponentialBuckets(0.001, 2, 17),
	}, []string{"until"})

	backlog  = prometheus.NewDesc("echo_backlog_records", "Records that wait for a stage, in the whole deployment.", []string{"stage"}, nil)
	commands = prometheus.NewDesc("echo_commands_waiting", "Commands that wait for ingest, in the whole deployment.", nil, nil)
)

// Published counts an event, which is given as its JSON.
func Published(kind string, event []byte) {
	published.WithLabelValues(kind).Inc()
	switch kind {
	case events.MessageIncluded, events.MessageExcluded:
		verdict := gjson.GetBytes(event, "data")
		judge := verdict.Get("judge").Str
		if verdict.Get("fallback").Bool() {
			judge = "fallback"
		}
		verdicts.WithLabelValues(kind[len("message."):], strings.Clone(judge)).Inc() // a label must not keep the event's text
	case events.CommandRejected:
		rejections.WithLabelValues(gjson.GetBytes(event, "data.code").Str).Inc()
	}
}

// ModelCall counts one request for a model's work, with all its attempts.
func ModelCall(purpose string, usage events.Usage, err error) {
	outcome := "ok"
	if err != nil {
		outcome = "error"
	}
	modelCalls.WithLabelValues(purpose, outcome).Inc()
	modelTokens.WithLabelValues(purpose, "input").Add(float64(usage.InputTokens))
	modelTokens.WithLabelValues(purpose, "output").Add(float64(usage.OutputTokens))
}

// StepFailed counts a step that ended in an error.
func StepFailed(stage string) { stepFailures.WithLabelValues(stage).Inc() }

// Reached notes how long a command that was stored at a time took to get so far.
func Reached(until string, stored time.Time) {
	latency.WithLabelValues(until).Observe(max(0, time.Since(stored).Seconds()))
}

// Waiting measures what waits in the whole deployment, when it is scraped.
type Waiting struct {
	Backlog  func(context.Context) (map[string]int, error)
	Commands func(context.Context) (int, error)
}

// Describe implements prometheus.Collector.
func (Waiting) Describe(out chan<- *prometheus.Desc) {
	out <- backlog
	out <- commands
}

// Collect implements prometheus.Collector. What cannot be measured is left out:
// a zero would scale the workers down in an outage.
func (w Waiting) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	if count, err := w.Commands(ctx); err == nil {
		out <- prometheus.MustNewConstMetric(commands, prometheus.GaugeValue, float64(count))
	}
	if stages, err := w.Backlog(ctx); err == nil {
		for stage, count := range stages {
			out <- prometheus.MustNewConstMetric(backlog, prometheus.GaugeValue, float64(count), stage)
		}
	}
}

// NewRegistry returns this process's metrics.
func NewRegistry() *prometheus.Registry {
	published.WithLabelValues(events.RecordReset) // from 0, so that an alert sees the first
	registry := prometheus.NewRegistry()
	registry.MustRegister(proxyRequests, proxyTokens, proxyCache, proxyRecalls, proxyDelay)
	registry.MustRegister(published, verdicts, rejections, modelCalls, modelTokens, stepFailures, latency,
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return registry
}
