package ingest_test

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/echo/echo/internal/app"
)

func TestSpansReachTheCollector(t *testing.T) {
	var arrived atomic.Bool
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if r.URL.Path == "/v1/traces" && bytes.Contains(body, []byte("echo-ingest")) {
			arrived.Store(true)
		}
	}))
	defer collector.Close()
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", collector.URL)
	t.Run("until it stops", func(t *testing.T) { start(t, app.Table{Dir: "none"}) })
	if !arrived.Load() {
		t.Error("no span arrived")
	}
}
