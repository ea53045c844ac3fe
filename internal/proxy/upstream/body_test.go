package upstream_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"net/http/httputil"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/echo/echo/internal/proxy/upstream"
)

func compress(encoding, text string) string {
	var out bytes.Buffer
	var w io.WriteCloser = must(gzip.NewWriterLevel(&out, gzip.BestSpeed))
	if encoding == "zstd" {
		w = must(zstd.NewWriter(&out, zstd.WithEncoderLevel(zstd.SpeedFastest)))
	}
	must(io.WriteString(w, text))
	w.Close()
	return out.String()
}

func measure(w http.ResponseWriter, r *http.Request) {
	if n, err := io.Copy(io.Discard, r.Body); err == nil {
		fmt.Fprint(w, n, " bytes")
	}
}

func TestABodyMayHave64MiB(t *testing.T) {
	t.Parallel()
	over := strings.Repeat("a", upstream.MaxBodyBytes+1)
	most, arrived := over[1:], fmt.Sprint(upstream.MaxBodyBytes, " bytes")
	r := start(t, upstream.Handler{Proxy: resend}, measure)
	chunked := func(path, body string) answer {
		w := r.open("POST "+path, "Transfer-Encoding: chunked")
		go func() {
			_, _ = io.Copy(httputil.NewChunkedWriter(w), io.LimitReader(strings.NewReader(body), 1<<30)) // the proxy may have refused it
			fmt.Fprint(w, "0\r\n\r\n")
		}()
		return w.answer()
	}
	for _, path := range []string{chat, "/proxy/local/v1/files"} {
		r.want(r.post(path, most).answer(), 200, arrived)
		r.want(r.post(path, "").answer(), 200, "0 bytes")
		r.want(chunked(path, most), 200, arrived)
		r.want(chunked(path, over), 413, "64 MiB")
	}
	for _, encoding := range []string{"gzip", "zstd"} {
		r.want(r.post(chat, compress(encoding, most), "Content-Encoding: "+encoding).answer(), 200, arrived)
		r.want(r.post(chat, compress(encoding, over), "Content-Encoding: "+encoding).answer(), 413, "64 MiB")
	}
}

func TestCompressionIsUndoneOnlyForSend(t *testing.T) {
	t.Parallel()
	for _, encoding := range []string{"gzip", "zstd"} {
		provider := func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Encoding", encoding)
			fmt.Fprint(w, compress(encoding, fmt.Sprint(r.Header["Content-Encoding"], r.Header["Accept-Encoding"], string(must(io.ReadAll(r.Body))))))
		}
		ask := func(r rig, body, sentAs string) string {
			a := r.post(chat, body, "Content-Encoding: "+sentAs, "Accept-Encoding: br").answer()
			return a.header.Get("Content-Encoding") + ":" + a.text()
		}
		asItIs := func(body, sentAs string) string { return encoding + ":" + compress(encoding, "["+sentAs+"] [br]"+body) }
		packed := compress(encoding, "{}")
		passing, sending := start(t, upstream.Handler{}, provider), start(t, upstream.Handler{Proxy: resend}, provider)
		passing.is("passed", ask(passing, packed, encoding), asItIs(packed, encoding))
		sending.is("sent", ask(sending, packed, encoding), ":[] [identity]{}")
		sending.is("corrupt", ask(sending, "not packed", encoding), asItIs("not packed", encoding))
		sending.is("unknown", ask(sending, packed, "br"), asItIs(packed, "br"))
	}
}
