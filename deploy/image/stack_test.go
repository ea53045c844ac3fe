//go:build unix

package main

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/echo/echo/internal/testenv/procs"
)

// secrets are the content of .env. NATS takes a bare 5e7… for a number.
var secrets = map[string]string{"NATS_PASSWORD": "5e7bcdab", "REDIS_PASSWORD": "3kabcdef", "ECHO_TOKEN": "feedfacefeedfacefeedfacefeedface"}

// A stack is a whole deployment on one host.
type stack struct {
	*host
	all map[string]*running
}

func startStack(t *testing.T, containers []container) stack {
	s := stack{newHost(t), map[string]*running{}}
	for _, c := range containers {
		s.all[c.name] = s.start(c)
	}
	for _, r := range s.all {
		r.awaitHealth()
	}
	// After a slow start the gateway is ready for the proxy before it is for the rest.
	check(t, procs.Until(s.ctx, func() error {
		_, err := s.request(secrets["ECHO_TOKEN"], "/v1/records", "")
		return err
	}))
	return s
}

func (s stack) request(token, path, body string) (string, error) {
	method := http.MethodGet
	if body != "" {
		method = http.MethodPost
	}
	request := must(http.NewRequestWithContext(s.ctx, method, "http://127.0.0.1:"+s.ports["8080"]+path, strings.NewReader(body)))(s.t)
	request.Header.Set("Authorization", "Bearer "+token)
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("%s: %d %s", path, response.StatusCode, answer)
	}
	return string(answer), err
}

// await reads from the gateway until the answer has a text.
func (s stack) await(path, body, want string) (answer string) {
	s.t.Helper()
	check(s.t, procs.Until(s.ctx, func() (err error) {
		if answer, err = s.request(secrets["ECHO_TOKEN"], "/v1/records/demo"+path, body); err == nil && !strings.Contains(answer, want) {
			err = fmt.Errorf("%s: want %s in %s", path, want, answer)
		}
		return err
	}))
	return answer
}

// converse needs every program, and returns the context.
func (s stack) converse() string {
	s.t.Helper()
	s.await("/commands?wait=true", `{"type":"batch","id":"opening","messages":[
		{"id":"m1","text":"The sky is blue."}, {"id":"m2","text":"The sun is yellow."},
		{"id":"m3","text":"My name is John Doe."}, {"id":"m4","text":"The sun is high in the sky."},
		{"id":"ask","text":"Why is the sky blue?","reply":true}]}`, `"settled":true`)
	context := s.await("/context?format=openai", "", "The sky is blue.")
	// The shipped preset judges a stray at once, and sends it until a compaction.
	s.await("", "", `"compaction":"stepped"`)
	s.await("/archive/m3", "", `"status":"excluded"`)
	// No model is configured, so the run fails at once. Any worker may publish that.
	check(s.t, procs.Until(s.ctx, func() error {
		for name := range s.all {
			if name != "nats" && name != "redis" && strings.Contains(s.metrics(name), `echo_events_total{type="run.failed"} 1`) {
				return nil
			}
		}
		return errors.New("no program has counted the end of the run")
	}))
	return context
}

func (s stack) metrics(name string) string {
	return string(output(s.t, s.all[name].exec("wget", "-q", "-O", "-", "http://127.0.0.1:9090/metrics")))
}

// guarded checks that each server wants its password, and writes through to disk.
func (s stack) guarded() {
	s.t.Helper()
	if conn, err := nats.Connect("127.0.0.1:" + s.ports["4222"]); err == nil {
		conn.Close()
		s.t.Error("NATS takes a client with no password")
	}
	if _, err := s.request("wrong", "/v1/records", ""); err == nil || !strings.Contains(err.Error(), "401") {
		s.t.Errorf("the gateway, with a wrong token: %v", err)
	}
	redis := s.all["redis"]
	if out, _ := redis.exec("env", "-u", "REDISCLI_AUTH", "redis-cli", "-p", "6379", "ping").CombinedOutput(); !strings.Contains(string(out), "NOAUTH") {
		s.t.Errorf("Redis, with no password: %s", out)
	}
	for setting, want := range map[string]string{"appendonly": "yes", "appendfsync": "always", "maxmemory-policy": "noeviction"} {
		if got := string(output(s.t, redis.exec("redis-cli", "-p", "6379", "config", "get", setting))); got != setting+"\n"+want+"\n" {
			s.t.Errorf("Redis has %q, want %s", got, want)
		}
	}
	if got := string(output(s.t, s.all["nats"].exec("wget", "-q", "-O", "-", "http://127.0.0.1:8222/jsz"))); !strings.Contains(got, `"sync_always": true`) {
		s.t.Errorf("NATS does not sync always: %s", got)
	}
}
