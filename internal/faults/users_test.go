//go:build unix

package faults

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/echo/echo/internal/llm/llmtest"
	"github.com/echo/echo/pkg/events"
)

// dump returns every key of every Redis node, with what it holds.
func (r *rig) dump() string {
	var all strings.Builder
	for _, address := range r.redisNodes.Addrs {
		must(r.t, r.onRedis(address, func(ctx context.Context, c *redis.Client) error {
			keys, err := c.Keys(ctx, "*").Result()
			for _, key := range keys {
				read := map[string][]any{
					"hash": {"HGETALL", key}, "zset": {"ZRANGE", key, 0, -1}, "list": {"LRANGE", key, 0, -1}, "string": {"GET", key}, "none": {"PING"},
				}[c.Type(ctx, key).Val()]
				value, failed := c.Do(ctx, read...).Result()
				fmt.Fprintln(&all, key, value)
				if !errors.Is(failed, redis.Nil) {
					err = errors.Join(err, failed)
				}
			}
			return err
		}))
	}
	return all.String()
}

// A person tells one conversation of an allergy, and is reminded of it in the next. They are then
// erased, by processes that die while they do it.
func TestAUserIsRememberedAndThenErased(t *testing.T) {
	t.Parallel()
	r := newRig(t, setup{})
	p := r.localPipeline()
	model, address := llmtest.OpenAI(t, func(llmtest.Request) llmtest.Reply { return llmtest.Reply{Text: "Noted."} }), r.freeAddress()
	upstreams := object{"local": object{"url": model.URL, "options": object{"memory": true}}}
	p.startGateway("local-gateway", object{"http": address, "upstreams": upstreams})
	keys := map[string]string{}
	for _, tenant := range []string{"acme", "globex"} {
		key, err := p.client.CreateKey(r.bounded(), tenant)
		must(t, err)
		keys[tenant] = key.Key
	}
	call := func(tenant, user, method, path, body string) (int, string) {
		request, err := http.NewRequestWithContext(r.bounded(), method, "http://"+address+path, strings.NewReader(body))
		must(t, err)
		request.Header = http.Header{"Echo-Token": {keys[tenant]}, "Echo-User": {user}}
		if !strings.HasPrefix(path, "/proxy/") {
			request.Header.Set("Authorization", "Bearer "+keys[tenant])
		}
		response, err := http.DefaultClient.Do(request)
		must(t, err)
		defer response.Body.Close()
		answer, err := io.ReadAll(response.Body)
		must(t, err)
		return response.StatusCode, string(answer)
	}
	upstream := func(tenant, user, text string) string {
		status, answer := call(tenant, user, "POST", "/proxy/local/chat/completions", fmt.Sprintf(`{"model":"m","messages":[{"role":"user","content":%q}]}`, text))
		if status != http.StatusOK {
			t.Fatal(status, answer)
		}
		return model.Requests()[len(model.Requests())-1].Body
	}

	const user, allergy, question = "ann.quill@example.com", "I am allergic to penicillin", "Which antibiotics can I take?"
	upstream("acme", user, allergy)
	p.drain()
	if sent := upstream("acme", user, question); !strings.Contains(sent, allergy) {
		t.Errorf("the user's new conversation is sent as %s", sent)
	}
	if sent := upstream("acme", "bob", question) + upstream("globex", user, question); strings.Contains(sent, allergy) {
		t.Errorf("the others' conversations are sent as %s", sent)
	}
	_, _ = call("globex", "", "DELETE", "/v1/users/"+user, "")

	write := func(from, to int) {
		for i := from; i < to; i++ {
			options := events.Options{User: new(user), Title: new("On penicillin"), Topic: "NSIMT"}
			must(t, p.client.Send(r.ctx, fmt.Sprint("acme:r", i), events.Command{Type: events.CommandConfigure, Options: &options}))
			must(t, p.client.Send(r.ctx, fmt.Sprint("acme:r", i), events.Command{Message: events.Message{Text: allergy + " and get a rash."}}))
		}
	}
	kill := func() {
		for _, replica := range p.workers[ingest] {
			replica.Kill()
		}
	}
	write(0, 300)
	p.drain()
	kill()
	write(300, 320) // these are in no list when the erasure is asked for
	if status, answer := call("acme", "", "DELETE", "/v1/users/"+user+"?timeout=0.1", ""); status != http.StatusAccepted {
		t.Fatalf("with no ingest the answer is %d %s", status, answer)
	}
	deleted, err := p.conn.SubscribeSync("local.events.*." + events.RecordDeleted)
	must(t, err)
	r.start(p.workers[ingest][0])
	_, err = deleted.NextMsgWithContext(r.bounded())
	must(t, err)
	kill()
	r.start(p.workers[ingest]...)

	// Nobody asks again. The order says by itself when it has ended.
	erased := regexp.MustCompile(`(?i)penicillin|quill`)
	r.until("end the erasure", func(context.Context) error {
		if !regexp.MustCompile(`"tenant":"acme"[^}]*"ended":true`).MatchString(r.dump()) {
			return errors.New("it goes on")
		}
		return nil
	})
	_, listed := call("acme", "", "GET", "/v1/records", "")
	_, found := call("acme", "", "GET", "/v1/users/"+user+"/search?q=allergic", "")
	for place, text := range map[string]string{"the reads": listed + found, "the store": r.dump(), "the replay": fmt.Sprintf("%s", datas(p.replay()))} {
		if at := erased.FindStringIndex(text); at != nil {
			t.Errorf("%s still has it: %s", place, text[max(0, at[0]-200):at[1]])
		}
	}
	if !strings.Contains(listed, `"user":"bob"`) || !strings.Contains(listed, `"total":1`) {
		t.Errorf("the tenant's records are %s", listed)
	}
	if sent := upstream("acme", user, question); strings.Contains(sent, allergy) {
		t.Errorf("after the erasure a conversation is sent as %s", sent)
	}
	r.checkProcesses()
}

func datas(replay map[string][]events.Event) (all [][]byte) {
	for _, some := range replay {
		for _, e := range some {
			all = append(all, e.Data)
		}
	}
	return all
}
