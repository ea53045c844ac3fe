package console_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/echo/echo/internal/gateway/console"
)

func TestHandler(t *testing.T) {
	serve := func(method, path, etag string) *httptest.ResponseRecorder {
		request, response := httptest.NewRequest(method, path, nil), httptest.NewRecorder()
		request.Header.Set("If-None-Match", etag)
		console.Handler().ServeHTTP(response, request)
		return response
	}
	page := serve("GET", "/", "")
	if policy := page.Header().Get("Content-Security-Policy"); !strings.Contains(policy, "default-src 'none'") {
		t.Errorf("the page's policy is %q", policy)
	}
	for _, c := range []struct {
		method, path, etag string
		want               int
	}{
		{"GET", "/", page.Header().Get("ETag"), http.StatusNotModified},
		{"GET", "/js/main.js", page.Header().Get("ETag"), http.StatusOK},
		{"GET", "/js", "", http.StatusNotFound},
		{"GET", "/../console.go", "", http.StatusNotFound},
		{"POST", "/", "", http.StatusMethodNotAllowed},
	} {
		if got := serve(c.method, c.path, c.etag).Code; got != c.want {
			t.Errorf("%s %s: status %d, want %d", c.method, c.path, got, c.want)
		}
	}
}
