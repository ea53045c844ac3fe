package gemini

import (
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/echo/echo/internal/provider/gemini"
)

// bodyKey is the key of a context's *[]byte, which receives the body of the answer.
type bodyKey struct{}

// transport sends the key in a header, and keeps the answer from the SDK, which is
// older than today's replies: it would take a thought for text, and fail on a part
// that holds only a signature.
type transport struct {
	next http.RoundTripper
	key  string
}

func (t transport) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	req.Header.Set(gemini.KeyHeader, t.key)
	res, err := t.next.RoundTrip(req)
	body, wanted := req.Context().Value(bodyKey{}).(*[]byte)
	if err != nil || !wanted {
		return res, err
	}
	defer res.Body.Close()
	*body, err = io.ReadAll(res.Body)
	if err != nil {
		return nil, fmt.Errorf("reading the reply: %w", err)
	}
	const empty = "{}"
	res.Body, res.ContentLength = io.NopCloser(strings.NewReader(empty)), int64(len(empty))
	return res, nil
}
