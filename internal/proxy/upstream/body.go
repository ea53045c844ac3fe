package upstream

import (
	"compress/gzip"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/klauspost/compress/zstd"
)

// MaxBodyBytes bounds a request's body, as it comes and decoded.
const MaxBodyBytes = 64 << 20

var errTooLarge = errors.New("the request's body has more than 64 MiB, which is the limit")

// An upload is a request's body. It may take any time, as long as it keeps coming.
//
// Once a body has ended, net/http reads on to learn of a hang-up. A deadline set after that
// would look like one, so none is.
type upload struct {
	body     io.Reader
	control  *http.ResponseController
	patience time.Duration
	complete atomic.Bool

	// mu is held during a Read, which the transport calls from a goroutine of its own.
	mu    sync.Mutex
	count int64
	err   error
}

func newUpload(r *http.Request, control *http.ResponseController, patience time.Duration) *upload {
	u := &upload{body: r.Body, control: control, patience: patience}
	if r.ContentLength == 0 {
		u.err = io.EOF
		u.complete.Store(true)
	}
	return u
}

func (u *upload) Read(p []byte) (n int, err error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.err != nil {
		return 0, u.err
	}
	_ = u.control.SetReadDeadline(time.Now().Add(u.patience)) // fails only on a closed connection
	n, u.err = u.body.Read(p)
	u.count += int64(n)
	if u.count > MaxBodyBytes {
		n, u.err = 0, errTooLarge
	}
	u.complete.Store(errors.Is(u.err, io.EOF))
	return n, u.err
}

// stop ends all reading, and returns the error of a body that had failed before. If it cuts a
// body short, the connection is good for no further request.
func (u *upload) stop() (failure error) {
	if u.complete.Load() {
		return nil
	}
	interrupted := !u.mu.TryLock()
	if interrupted {
		_ = u.control.SetReadDeadline(time.Now())
		u.mu.Lock()
	}
	defer u.mu.Unlock()
	if !interrupted && !errors.Is(u.err, io.EOF) {
		failure = u.err
	}
	u.err = http.ErrBodyReadAfterClose
	return failure
}

// These bound the memory that a client gets by declaring a length: trustedBytes at first,
// and then trustedGrowth times what has arrived.
const (
	trustedBytes  = 1 << 20
	trustedGrowth = 8
	// undeclaredBytes is the first buffer of a body whose length is unknown.
	undeclaredBytes = 16 << 10
)

// readAll reads up to MaxBodyBytes. A body of a declared length up to trustedBytes takes one
// allocation. The length is -1 if it is unknown.
func readAll(from io.Reader, declared int64) (string, error) {
	var data []byte
	for {
		if len(data) == cap(data) {
			data = append(make([]byte, 0, nextCapacity(len(data), declared)), data...)
		}
		n, err := from.Read(data[len(data):cap(data)])
		data = data[:len(data)+n]
		switch {
		case len(data) > MaxBodyBytes:
			return "", errTooLarge
		case errors.Is(err, io.EOF):
			return asString(data), nil
		case err != nil:
			return "", err
		}
	}
}

// nextCapacity leaves room for one byte more than may come, in which to meet the end.
func nextCapacity(arrived int, declared int64) int {
	if declared < int64(arrived) {
		return min(max(2*arrived, undeclaredBytes), MaxBodyBytes) + 1
	}
	return min(max(trustedGrowth*arrived, trustedBytes), int(declared)) + 1
}

// asString takes data over: nothing may write to it afterwards.
func asString(data []byte) string { return unsafe.String(unsafe.SliceData(data), len(data)) }

var zstdDecoder = sync.OnceValue(func() *zstd.Decoder {
	decoder, _ := zstd.NewReader(nil, zstd.WithDecoderMaxMemory(MaxBodyBytes)) // the option is valid
	return decoder
})

func encodingOf(header http.Header) string {
	return strings.ToLower(strings.Join(header["Content-Encoding"], ","))
}

// decode undoes a request's Content-Encoding.
func decode(raw, encoding string) (string, error) {
	switch encoding {
	case "", "identity":
		return raw, nil
	case "gzip":
		plain, err := gzip.NewReader(strings.NewReader(raw))
		if err != nil {
			return "", err
		}
		return readAll(plain, -1)
	case "zstd":
		plain, err := zstdDecoder().DecodeAll([]byte(raw), nil)
		if errors.Is(err, zstd.ErrDecoderSizeExceeded) {
			return "", errTooLarge
		}
		return asString(plain), err
	}
	return "", errors.ErrUnsupported
}

// decodeAnswer undoes the compression of an upstream that was asked for none.
func decodeAnswer(resp *http.Response) (err error) {
	var plain io.Reader
	switch encodingOf(resp.Header) {
	case "gzip":
		plain, err = gzip.NewReader(resp.Body)
	case "zstd":
		// With a concurrency of 1 it starts no goroutine, and so needs no Close.
		plain, err = zstd.NewReader(resp.Body, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(MaxBodyBytes))
	default:
		return nil
	}
	if err != nil {
		return err
	}
	resp.Body = struct {
		io.Reader
		io.Closer
	}{plain, resp.Body}
	resp.ContentLength = -1
	resp.Header.Del("Content-Length")
	resp.Header.Del("Content-Encoding")
	return nil
}
