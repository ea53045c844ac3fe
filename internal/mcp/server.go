package mcp

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"go.uber.org/zap"

	"github.com/echo/echo/pkg/tool"
)

const (
	// listLife bounds the age of a list, for servers that announce no changes.
	listLife = time.Minute
	// patience is the longest wait for the list of a server that has failed.
	patience = time.Second
	// idleLife is how long one user's connection outlasts its last use.
	idleLife = time.Minute
	// maxConns bounds the children that wait for answers.
	maxConns = 16
)

// Server is the client of one MCP server. It connects when first needed, and
// again after a failure.
type Server struct {
	name   string
	config Config
	log    *zap.Logger
	http   *http.Transport
	ctx    context.Context // ends with Close
	cancel context.CancelFunc
	work   sync.WaitGroup

	mu       sync.Mutex
	sessions map[string]*session  // by headers
	held     map[string]*exchange // by the state of its question
}

// session is what belongs to one set of headers.
type session struct {
	server  *Server
	headers map[string]string
	hider   *strings.Replacer
	idle    *time.Timer

	list atomic.Pointer[listing]

	// turn is a lock that can be given up on. It guards conns.
	turn  chan struct{}
	conns []*conn
}

// listing is the outcome of the latest attempt to list the tools.
type listing struct {
	tools   []Tool
	err     error
	expires time.Time
}

// New returns the client of a server, without connecting.
func New(name string, config Config, log *zap.Logger) (*Server, error) {
	if err := config.Validate(); err != nil {
		return nil, fmt.Errorf("MCP server %s: %w", name, err)
	}
	s := &Server{
		name: name, config: config, log: log.With(zap.String("mcp", name)),
		http:     &http.Transport{Proxy: http.ProxyFromEnvironment, MaxIdleConnsPerHost: 32, IdleConnTimeout: idleLife},
		sessions: map[string]*session{}, held: map[string]*exchange{},
	}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	return s, nil
}

// Close ends every connection and child. No call may begin after it.
func (s *Server) Close() {
	s.cancel()
	s.mu.Lock()
	sessions := s.sessions
	s.sessions = map[string]*session{}
	s.mu.Unlock()
	for _, session := range sessions {
		session.idle.Stop()
		session.turn <- struct{}{}
		for _, c := range session.conns {
			c.retire()
		}
		<-session.turn
	}
	s.work.Wait()
	s.http.CloseIdleConnections()
}

// Tools returns the tools that the server has for the user of toolContext. If
// it is down they are those last seen, together with the error.
func (s *Server) Tools(ctx context.Context, toolContext map[string]any) ([]Tool, error) {
	session, err := s.session(toolContext)
	if err != nil {
		return nil, fmt.Errorf("MCP server %s: %w", s.name, err)
	}
	wait := ctx
	if session.list.Load().err != nil {
		var cancel context.CancelFunc
		wait, cancel = context.WithTimeout(ctx, patience)
		defer cancel()
	}
	if session.lock(wait) == nil {
		// The listing goes on without a caller that cannot wait for it.
		done := make(chan struct{})
		s.work.Go(func() {
			defer close(done)
			defer session.unlock()
			session.refresh(s.ctx)
		})
		select {
		case <-done:
		case <-wait.Done():
		}
	}
	list := session.list.Load()
	if ctx.Err() != nil {
		return list.tools, context.Cause(ctx)
	}
	return list.tools, list.err
}

func (s *Server) session(toolContext map[string]any) (*session, error) {
	headers, err := s.config.HeadersFor(toolContext)
	if err != nil {
		return nil, err
	}
	key := fmt.Sprintf("%q", headers) // sorted by name
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx.Err() != nil {
		return nil, errors.New("the worker is stopping")
	}
	found := s.sessions[key]
	if found == nil {
		found = &session{server: s, headers: headers, hider: s.config.Hider(headers), turn: make(chan struct{}, 1)}
		found.list.Store(&listing{})
		found.idle = time.AfterFunc(idleLife, func() { s.trim(key, found) })
		s.sessions[key] = found
	}
	found.idle.Reset(idleLife)
	return found, nil
}

// trim closes what an idle session does not use, so that a user's credentials
// leave memory. A server's first child stays, with whatever it remembers.
func (s *Server) trim(key string, session *session) {
	session.turn <- struct{}{}
	defer session.unlock()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx.Err() != nil || session.idle.Stop() {
		session.idle.Reset(idleLife) // used meanwhile
		return
	}
	busy := false
	for i, c := range session.conns {
		if users, _ := c.state(); users > 0 {
			busy = true
		} else if i > 0 || s.config.ChosenTransport() != Stdio {
			c.retire()
		}
	}
	if busy {
		session.idle.Reset(idleLife)
	} else if s.config.ChosenTransport() != Stdio {
		delete(s.sessions, key)
	}
}

func (s *session) lock(ctx context.Context) error {
	select {
	case s.turn <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (s *session) unlock() { <-s.turn }

// explain names the server in an error and hides credentials.
func (s *session) explain(err error) error {
	return fmt.Errorf("MCP server %s: %.2000s", s.server.name, s.hider.Replace(err.Error()))
}

// take returns a connection that the caller must release. The session is locked.
func (s *session) take(ctx context.Context) (c *conn, fresh bool, err error) {
	s.conns = slices.DeleteFunc(s.conns, func(c *conn) bool { _, retired := c.state(); return retired })
	for _, c := range s.conns {
		if c.acquire() {
			return c, false, nil
		}
	}
	if len(s.conns) >= maxConns {
		return nil, false, fmt.Errorf("%d of its processes are waiting for answers; try again later", maxConns)
	}
	if c, err = s.server.dial(ctx, s.headers); err != nil {
		return nil, false, err
	}
	c.acquire()
	s.conns = append(s.conns, c)
	return c, true, nil
}

// connect returns a connection that has just been seen to work.
func (s *session) connect(ctx context.Context) (*conn, error) {
	for {
		if err := s.lock(ctx); err != nil {
			return nil, err
		}
		c, fresh, err := s.take(ctx)
		s.unlock()
		if err != nil {
			return nil, err
		}
		if !c.listed.Load() {
			_, err = c.list(ctx) // the library mirrors arguments into headers by this list
		} else {
			err = c.probe(ctx)
		}
		if err == nil {
			return c, nil
		}
		if ctx.Err() == nil {
			c.retire()
		}
		c.release()
		if fresh || ctx.Err() != nil {
			return nil, err
		}
	}
}

// refresh lists the tools if the last list is stale. The session is locked. After
// a failure it waits ten times as long as that took, so a server that hangs is
// seldom waited for, and one that refused a connection is seen as soon as it is up.
func (s *session) refresh(ctx context.Context) {
	began, last := time.Now(), s.list.Load()
	changed := slices.ContainsFunc(s.conns, func(c *conn) bool { return c.changed.Swap(false) })
	if began.Before(last.expires) && (!changed || last.err != nil) {
		return
	}
	definitions, err := s.definitions(ctx)
	if err == nil {
		s.list.Store(&listing{tools: s.server.wrap(definitions), expires: time.Now().Add(listLife)})
		return
	}
	err = s.explain(err)
	if last.err == nil && ctx.Err() == nil {
		s.server.log.Warn("cannot list the MCP server's tools", zap.Error(err))
	}
	wait := min(10*time.Since(began), listLife)
	s.list.Store(&listing{tools: last.tools, err: err, expires: time.Now().Add(wait)})
}

func (s *session) definitions(ctx context.Context) ([]mcp.Tool, error) {
	for {
		c, fresh, err := s.take(ctx)
		if err != nil {
			return nil, err
		}
		definitions, err := c.list(ctx)
		if err != nil && ctx.Err() == nil {
			c.retire()
		}
		c.release()
		if err == nil || fresh || ctx.Err() != nil {
			return definitions, err
		}
	}
}

// Tool is a server's tool.
type Tool struct {
	tool.Tool
	// Server and Original, the server's name for the tool, identify it. Its
	// Name may change with the tools beside it.
	Server, Original string
}
