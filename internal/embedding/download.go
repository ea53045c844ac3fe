package embedding

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"sync/atomic"
	"time"

	"github.com/echo/echo/internal/endpoint"
)

const (
	// attempts is how often one address is asked for a file.
	attempts = 4
	// firstWait doubles with each attempt.
	firstWait = 500 * time.Millisecond
	// longestWait is the longest Retry-After that is waited for.
	longestWait = time.Minute
)

// A hubError is a failure of the hub, or of the way to it.
type hubError struct {
	error
	// temporary says that the same request may succeed later, after delay.
	temporary bool
	delay     time.Duration
	// hostWide says that a request for another path would fare no better.
	hostWide bool
}

func (e hubError) Unwrap() error { return e.error }

// obtain downloads a file from the pinned commit, or failing that from main.
// Some mirrors have only main, and they refuse a commit in many ways: with 404,
// 403, 502 or a page of their own. The checksum holds for either.
func (r release) obtain(ctx context.Context, hub, dir string, f pinnedFile, progress func(received int64)) error {
	from := func(revision string) error {
		url := hub + "/" + r.repository + "/resolve/" + revision + "/" + f.name
		return r.retry(ctx, func() error { return r.download(ctx, url, dir, f, progress) })
	}
	err := from(r.commit)
	failure, _ := errors.AsType[hubError](err)
	if err == nil || failure.hostWide || ctx.Err() != nil {
		return err
	}
	mainErr := from("main")
	if mainErr == nil || mainErr.Error() == err.Error() {
		return mainErr
	}
	return fmt.Errorf("at commit %.7s: %w; at main: %w", r.commit, err, mainErr)
}

// retry calls try until it succeeds, fails for good or has had its attempts.
func (r release) retry(ctx context.Context, try func() error) error {
	for attempt := 1; ; attempt++ {
		err := try()
		failure, _ := errors.AsType[hubError](err)
		switch {
		case !failure.temporary:
			return err
		case failure.delay > longestWait:
			return fmt.Errorf("%w; try again in %s", err, failure.delay.Round(time.Second))
		case attempt == attempts:
			return fmt.Errorf("after %d attempts: %w", attempts, err)
		}
		backoff := firstWait << (attempt - 1)
		if err := r.wait(ctx, max(backoff, failure.delay)); err != nil {
			return err
		}
	}
}

// download is one attempt.
func (r release) download(ctx context.Context, url, dir string, f pinnedFile, progress func(received int64)) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(r.patience, func() { cancel(fmt.Errorf("the hub was silent for %s", r.patience)) })
	defer watchdog.Stop()

	body, err := request(ctx, url, f.size)
	if err != nil {
		return err
	}
	defer body.Close()
	return f.save(dir, &transfer{body: io.LimitReader(body, f.size), progress: func(received int64) {
		watchdog.Reset(r.patience)
		progress(received)
	}})
}

// request asks for the first size bytes at url. A hub that cannot be reached or
// never answers is no temporary failure, so that a machine without a network
// learns it from one attempt.
func request(ctx context.Context, url string, size int64) (io.ReadCloser, error) {
	var connected atomic.Bool // to the last host, if there are redirects
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GetConn: func(string) { connected.Store(false) },
		GotConn: func(httptrace.GotConnInfo) { connected.Store(true) },
	})
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, hubError{error: err, hostWide: true}
	}
	req.Header.Set("Range", fmt.Sprintf("bytes=0-%d", size-1))
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		hungUp := connected.Load() && ctx.Err() == nil
		return nil, hubError{error: err, temporary: hungUp, hostWide: !connected.Load()}
	}
	if resp.StatusCode == http.StatusOK || resp.StatusCode == http.StatusPartialContent {
		return resp.Body, nil
	}
	defer resp.Body.Close()
	limited := resp.StatusCode == http.StatusTooManyRequests
	delay := endpoint.RetryAfter(resp.Header)
	return nil, hubError{
		error:     fmt.Errorf("%s answered %s", req.URL.Host, resp.Status),
		temporary: limited || resp.StatusCode == http.StatusRequestTimeout || resp.StatusCode >= 500,
		delay:     delay,
		hostWide:  limited || delay > 0,
	}
}

// A transfer reports how much of a body has arrived, and marks a break in it as
// temporary, which a failure to write the file is not.
type transfer struct {
	body     io.Reader
	received int64
	progress func(received int64)
}

func (t *transfer) Read(p []byte) (int, error) {
	n, err := t.body.Read(p)
	if n > 0 {
		t.received += int64(n)
		t.progress(t.received)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return n, hubError{error: err, temporary: true}
	}
	return n, err
}
