package gateway

import (
	"context"
	"net"
	"net/http"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/echo/echo/pkg/events"
)

// A Server is a gateway that listens before it has NATS and the store, so that one that
// starts during their outage still passes the proxy's requests upstream.
type Server struct {
	config Config
	limits limits
	http   *http.Server
	failed chan error
	// abandon cancels the requests under way.
	abandon context.CancelFunc
	stop    sync.Once

	// early answers until whole is set, which closing attached tells.
	early, whole http.Handler
	attached     chan struct{}
	// holdUntil is how long requests wait for that.
	holdUntil time.Time
}

// Start answers on listener until Stop, with no need of the config's Reader, Searcher or Bus.
// Until [Server.Serve], every route but the proxy's is unavailable.
func Start(ctx context.Context, listener net.Listener, config Config) (*Server, error) {
	return startWithin(ctx, listener, config, defaultLimits)
}

func startWithin(ctx context.Context, listener net.Listener, config Config, l limits) (*Server, error) {
	if err := CheckAddress(listener.Addr().String(), config.Token); err != nil {
		listener.Close()
		return nil, err
	}
	g := newGateway(config, l)
	working, abandon := context.WithCancel(context.WithoutCancel(ctx))
	s := &Server{
		config: config, limits: l, failed: make(chan error, 1), abandon: abandon,
		early: g.withProxy(g.step(refuseEarly)), attached: make(chan struct{}), holdUntil: time.Now().Add(l.start),
	}
	s.http = &http.Server{
		Handler: http.HandlerFunc(s.answer), BaseContext: func(net.Listener) context.Context { return working },
		ReadHeaderTimeout: l.request / 3, ReadTimeout: l.request, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
		ErrorLog: zap.NewStdLog(config.Log),
	}
	go func() { s.failed <- s.http.Serve(listener) }()
	return s, nil
}

func refuseEarly(*call) error {
	return events.Errorf(events.CodeUnavailable, "the gateway is starting, and waits for NATS, the store or its table; try again")
}

// answer holds the first requests for a moment, so that after an ordinary start none is
// refused or goes upstream whole.
func (s *Server) answer(w http.ResponseWriter, r *http.Request) {
	if !s.isAttached() {
		select {
		case <-s.attached:
		case <-time.After(time.Until(s.holdUntil)):
		}
	}
	if s.isAttached() {
		s.whole.ServeHTTP(w, r)
	} else {
		s.early.ServeHTTP(w, r)
	}
}

func (s *Server) isAttached() bool {
	select {
	case <-s.attached:
		return true
	default:
		return false
	}
}

// Serve answers all routes by config until ctx ends, and then calls Stop. It calls ready
// when no request is refused any more. Call it once.
func (s *Server) Serve(ctx context.Context, config Config, ready func()) error {
	g := newGateway(config, s.limits)
	if err := g.attach(ctx); err != nil {
		s.Stop()
		return err
	}
	// The keys are kept for as long as requests are served.
	serving, stop := context.WithCancel(context.WithoutCancel(ctx))
	var keeping sync.WaitGroup
	keeping.Go(func() { g.keepKeys(serving) })
	defer keeping.Wait()
	defer stop()
	defer s.Stop()
	s.whole = g.withProxy(g.handler())
	close(s.attached)
	ready()
	select {
	case err := <-s.failed:
		return err
	case <-ctx.Done():
		return nil
	}
}

// Stop takes no more requests, and returns when those under way have ended, or the grace
// period has.
func (s *Server) Stop() {
	s.stop.Do(func() {
		defer s.abandon()
		defer s.http.Close()
		// Requests that are abandoned get a moment to say so.
		defer time.AfterFunc(s.config.Grace, s.abandon).Stop()
		last, cancel := context.WithTimeout(context.Background(), s.config.Grace+time.Second)
		defer cancel()
		if s.http.Shutdown(last) != nil {
			s.config.Log.Warn("closing connections that outlasted the grace period")
		}
	})
}
