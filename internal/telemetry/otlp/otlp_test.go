package otlp

import (
	"compress/gzip"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"
	collector "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/protobuf/proto"
)

func ok[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func spans() []sdktrace.ReadOnlySpan {
	in := func(span byte) trace.SpanContext {
		return trace.NewSpanContext(trace.SpanContextConfig{TraceID: trace.TraceID{1, 0xfe}, SpanID: trace.SpanID{span, 0xff}})
	}
	return tracetest.SpanStubs{{
		Name: "ingest", SpanContext: in(1), Parent: in(2), SpanKind: trace.SpanKindConsumer, Links: []sdktrace.Link{{SpanContext: in(3)}},
		StartTime: time.Unix(1700000000, 1), EndTime: time.Unix(1700000001, 2), Status: sdktrace.Status{Code: codes.Error, Description: "failed"},
		Attributes: []attribute.KeyValue{attribute.String("traceId", "plain"), attribute.Int64("n", 1<<60+1), attribute.Float64("score", 0.1)},
	}}.Snapshots()
}

// A request is what a collector has received.
type request struct {
	Path         string
	Header       http.Header
	Body         any
	Certificates int
}

func receive(r *http.Request) request {
	got := request{Path: r.URL.Path, Header: r.Header}
	got.Header.Del("Content-Length")
	var body io.Reader = r.Body
	if r.Header.Get("Content-Encoding") == "gzip" {
		body = ok(gzip.NewReader(body))
	}
	data := ok(io.ReadAll(body))
	if json.Unmarshal(data, &got.Body) != nil {
		got.Body = data
	}
	if r.TLS != nil {
		got.Certificates = len(r.TLS.PeerCertificates)
	}
	return got
}

func pemFile(t *testing.T, kind string, der []byte) string {
	file := filepath.Join(t.TempDir(), "file.pem")
	if err := os.WriteFile(file, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600); err != nil {
		t.Fatal(err)
	}
	return file
}

func TestRequestsAreThoseOfOpenTelemetrysExporter(t *testing.T) {
	received := make(chan request, 1)
	handler := http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { received <- receive(r) })
	plain, secure := httptest.NewServer(handler), httptest.NewUnstartedServer(handler)
	defer plain.Close()
	secure.TLS = &tls.Config{ClientAuth: tls.RequestClientCert}
	secure.StartTLS()
	defer secure.Close()
	values := strings.NewReplacer(
		"$PLAIN", plain.URL, "$HOST", plain.Listener.Addr().String(), "$SECURE", secure.URL,
		"$CERT", pemFile(t, "CERTIFICATE", secure.Certificate().Raw),
		"$KEY", pemFile(t, "PRIVATE KEY", ok(x509.MarshalPKCS8PrivateKey(secure.TLS.Certificates[0].PrivateKey))),
	)
	for _, variables := range []string{
		"ENDPOINT=$PLAIN",
		"ENDPOINT=$PLAIN/base/ COMPRESSION=gzip TIMEOUT=60000",
		"ENDPOINT=$PLAIN/base TRACES_ENDPOINT=$PLAIN/own COMPRESSION=gzip TRACES_COMPRESSION=none",
		"TRACES_ENDPOINT=$PLAIN HEADERS=authorization=Basic%20YQ==,x-team=a+b",
		"ENDPOINT=$PLAIN HEADERS=a=1 TRACES_HEADERS=b=2,broken TIMEOUT=soon",
		"ENDPOINT=$PLAIN PROTOCOL=http/json",
		"ENDPOINT=$PLAIN PROTOCOL=grpc",
		"ENDPOINT=https://$HOST INSECURE=TRUE",
		"ENDPOINT=$SECURE CERTIFICATE=$CERT",
		"ENDPOINT=$SECURE TRACES_CERTIFICATE=$CERT CLIENT_CERTIFICATE=$CERT CLIENT_KEY=$KEY",
	} {
		t.Run(variables, func(t *testing.T) {
			for variable := range strings.FieldsSeq(variables) {
				name, value, _ := strings.Cut(variable, "=")
				t.Setenv(allSignals+name, values.Replace(value))
			}
			send := func(exporter sdktrace.SpanExporter) request {
				if err := exporter.ExportSpans(t.Context(), spans()); err != nil {
					t.Fatal(err)
				}
				return <-received
			}
			want := send(ok(otlptracehttp.New(t.Context())))
			got := send(ok(NewExporter(t.Context(), os.Getenv, func(error) {})))
			if diff := cmp.Diff(want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestABadSettingIsNamedAndNotQuoted(t *testing.T) {
	for name, value := range map[string]string{"HEADERS": "SECRET", "TIMEOUT": "SECRET", "ENDPOINT": "http://a:SECRET@[", "CERTIFICATE": "/no/file"} {
		var warnings []error
		getenv := func(variable string) string { return map[string]string{allSignals + name: value}[variable] }
		ok(readSettings(environment{getenv, func(err error) { warnings = append(warnings, err) }}))
		if said := fmt.Sprint(warnings); !strings.Contains(said, allSignals+name) || strings.Contains(said, "SECRET") {
			t.Errorf("%s: the warnings are %s", name, said)
		}
	}
}

type transportFunc func(*http.Request) (*http.Response, error)

func (f transportFunc) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func TestACollectorsAnswers(t *testing.T) {
	partial := &collector.ExportTraceServiceResponse{PartialSuccess: &collector.ExportTracePartialSuccess{RejectedSpans: 2, ErrorMessage: "too old"}}
	for name, test := range map[string]struct {
		statuses []int // the last one repeats
		header   http.Header
		body     string
		want     string
		took     time.Duration
	}{
		"success":       {statuses: []int{200}, header: http.Header{"Content-Type": {typeJSON}}, body: `{"partialSuccess":{}}`, want: "<nil>"},
		"a short fault": {statuses: []int{503, 502, 200}, want: "<nil>", took: 15 * time.Second},
		"a delay":       {statuses: []int{429, 200}, header: http.Header{"Retry-After": {"20"}}, want: "<nil>", took: 20 * time.Second},
		"an outage":     {statuses: []int{503}, body: "down", want: "down", took: 35 * time.Second},
		"a refusal":     {statuses: []int{401, 200}, body: "no key", want: "no key"},
		"partial":       {statuses: []int{200}, header: http.Header{"Content-Type": {typeProtobuf}}, body: string(ok(proto.Marshal(partial))), want: "2 spans: too old"},
		"partial JSON":  {statuses: []int{200}, header: http.Header{"Content-Type": {typeJSON}}, body: `{"partialSuccess":{"rejectedSpans":"2"}}`, want: "2 spans"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				statuses := test.statuses
				answer := func(*http.Request) (*http.Response, error) {
					status := statuses[0]
					if len(statuses) > 1 {
						statuses = statuses[1:]
					}
					return &http.Response{StatusCode: status, Header: test.header, Body: io.NopCloser(strings.NewReader(test.body))}, nil
				}
				c := &client{settings{url: "http://collector", header: http.Header{}}, &http.Client{Transport: transportFunc(answer)}}
				began := time.Now()
				err := c.UploadTraces(context.Background(), nil)
				if !strings.Contains(fmt.Sprint(err), test.want) || time.Since(began) != test.took {
					t.Errorf("got %v after %v; want %s after %v", err, time.Since(began), test.want, test.took)
				}
			})
		})
	}
}
