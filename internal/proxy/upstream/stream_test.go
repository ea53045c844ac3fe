package upstream_test

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/echo/echo/internal/proxy/upstream"
)

func beginStream(w http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	w.Header().Set("Content-Type", "text/event-stream")
	send(w, "")
}

func send(w http.ResponseWriter, text string) {
	fmt.Fprint(w, text)
	_ = http.NewResponseController(w).Flush()
}

func TestAStreamIsNotHeldBackAndBreaksWithTheUpstreams(t *testing.T) {
	eachWay(t, func(t *testing.T, h upstream.Handler, path string) {
		lines := make(chan string)
		r := start(t, h, func(w http.ResponseWriter, r *http.Request) {
			beginStream(w, r)
			for line := range lines {
				send(w, line)
			}
			panic(http.ErrAbortHandler)
		})
		body := bufio.NewReader(r.post(path, "{}").answer().body)
		for _, line := range []string{": ping\n", "data: 1\n"} {
			lines <- line
			r.is("a line", must(body.ReadString('\n')), line)
		}
		close(lines)
		if rest, err := io.ReadAll(body); err == nil {
			t.Errorf("the stream ended well, with %q", rest)
		}
	})
}

func TestAHangUpCancelsTheCall(t *testing.T) {
	eachWay(t, func(t *testing.T, h upstream.Handler, path string) {
		arrived, cancelled := make(chan bool), make(chan bool)
		r := start(t, h, func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			if r.URL.RawQuery == "streaming" {
				beginStream(w, r)
			}
			arrived <- true
			<-r.Context().Done()
			cancelled <- true
		})
		for _, when := range []string{"thinking", "streaming"} {
			w := r.post(path+"?"+when, "{}")
			<-arrived
			w.Close()
			<-cancelled
		}
		r.is("the log", r.logs.Len(), 0)
	})
}

func TestOnlyAStallEndsASlowCall(t *testing.T) {
	eachWay(t, func(t *testing.T, h upstream.Handler, path string) {
		const patience, drops = time.Second, 12
		h.Patience = patience
		r := start(t, h, func(w http.ResponseWriter, r *http.Request) {
			if _, err := io.Copy(io.Discard, r.Body); err != nil {
				return
			}
			for _, part := range []string{"thought", " and ended"} {
				<-time.After(patience * 11 / 10)
				send(w, part)
			}
		})
		stalled := r.open("POST "+path, "Content-Length: 5")
		for steady := false; !steady; { // on a busy machine the sender itself may stall
			last := time.Now()
			slow, tick := r.open("POST "+path, fmt.Sprint("Content-Length: ", drops)), time.Tick(patience/10)
			steady = true
			for range drops {
				<-tick
				fmt.Fprint(slow, " ")
				steady, last = steady && time.Since(last) < patience/2, time.Now()
			}
			if steady {
				r.want(slow.answer(), 200, "thought and ended")
			}
		}
		r.want(stalled.answer(), 408, "nothing of the request's body arrived")
	})
}

func TestAClientThatStopsReadingIsLetGo(t *testing.T) {
	eachWay(t, func(t *testing.T, h upstream.Handler, path string) {
		h.Patience = time.Second
		cancelled := make(chan bool)
		r := start(t, h, func(w http.ResponseWriter, r *http.Request) {
			beginStream(w, r)
			for much := strings.Repeat("a", 1<<16); r.Context().Err() == nil; {
				send(w, much)
			}
			close(cancelled)
		})
		r.post(path, "{}")
		<-cancelled
	})
}

func TestAnotherRoutesUploadIsNotHeldBack(t *testing.T) {
	t.Parallel()
	r := start(t, upstream.Handler{}, func(w http.ResponseWriter, r *http.Request) {
		must(r.Body.Read(make([]byte, 1)))
		w.Header().Set("Connection", "close")
		http.Error(w, "enough", http.StatusForbidden)
	})
	w := r.open("PUT /proxy/local/v1/files", "Transfer-Encoding: chunked")
	fmt.Fprint(w, "1\r\na\r\n")
	r.want(w.answer(), 403, "enough")
	r.is("after the answer", string(must(io.ReadAll(w.answers))), "")
}

func TestCallsAreNotQueuedAndKeepTheirConnections(t *testing.T) {
	t.Parallel()
	const calls = 150
	var all sync.WaitGroup
	var connections sync.Map
	r := start(t, upstream.Handler{}, func(_ http.ResponseWriter, r *http.Request) {
		connections.Store(r.RemoteAddr, true)
		all.Done()
		all.Wait()
	})
	for range 2 {
		all.Add(calls)
		var wires []wire
		for range calls {
			wires = append(wires, r.post(chat, ""))
		}
		for _, w := range wires {
			r.want(w.answer(), 200)
		}
	}
	count := 0
	for range connections.Range {
		count++
	}
	r.is("connections", count, calls)
}
