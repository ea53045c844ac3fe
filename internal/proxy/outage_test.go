package proxy_test

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/echo/echo/internal/core/threads"
	"github.com/echo/echo/internal/llm/llmtest"
	"github.com/echo/echo/internal/proxy"
	"github.com/echo/echo/internal/rawjson"
	"github.com/echo/echo/pkg/events"
)

// An outage makes calls fail while it lasts, or hang until they are given up.
type outage struct {
	proxy.Records
	lasts, hangs atomic.Bool
	proxy.Bus
}

func (o *outage) err(ctx context.Context) error {
	if !o.lasts.Load() {
		return nil
	}
	if o.hangs.Load() {
		<-ctx.Done()
	}
	return errors.New("it is down")
}

func (o *outage) Thread(ctx context.Context, record string, links []string) (threads.View, error) {
	if err := o.err(ctx); err != nil {
		return threads.View{}, err
	}
	return o.Records.Thread(ctx, record, links)
}

func (o *outage) Send(ctx context.Context, record, request string, payload []byte) error {
	if err := o.err(ctx); err != nil {
		return err
	}
	return o.Bus.Send(ctx, record, request, payload)
}

func TestARequestGoesWholeWhileTheStoreIsDown(t *testing.T) {
	for name, hangs := range map[string]bool{"failing": false, "hanging": true} {
		t.Run(name, func(t *testing.T) {
			down := &outage{}
			down.hangs.Store(hangs)
			c := newRig(t, anthropic, tight, func(c *proxy.Config) { down.Records, c.Records = c.Records, down }).chat().work(14, "Let me see.")
			record := c.record
			down.lasts.Store(true)
			c.result("Empty.").ask()
			same(t, "messages sent", len(c.sent().Messages), len(c.history)-1)
			same(t, "tools", c.sent().Tools, []string{"read", events.ToolRecall})
			down.lasts.Store(false)
			eventually(t, "the proxy has the store again", func() bool { return c.say("Go on.").record != "" })
			same(t, "record", c.settle().record, record)
			same(t, "compacted", compacted(c.sent()), true)
		})
	}
}

func TestWhatNATSHasMissedComesWithTheNextRequest(t *testing.T) {
	down := &outage{}
	c := newRig(t, openAI, tight, func(c *proxy.Config) { down.Bus, c.Bus = c.Bus, down }).chat().work(14, "")
	down.lasts.Store(true)
	c.result("Empty.").ask().say(strings.Repeat(file(0), 9))
	same(t, "compacted as before", compacted(c.sent()), true)
	down.lasts.Store(false)
	same(t, "rewound", c.say("Go on.").settle().rewound(), nil)
}

func TestWhatEchoCannotFollowPassesAsItIs(t *testing.T) {
	c := newRig(t, responses, roomy).chat().user("Hi")
	for _, body := range []string{
		`{"model":"m", "input":[`, `[]`, `{"input":[{"role":"wizard","content":"Hi"}]}`,
		rawjson.Set(c.request(), "previous_response_id", `"resp_1"`),
		rawjson.Set(c.request(), "input.-1", `{"type":"item_reference","id":"msg_1"}`),
	} {
		c.post(body)
		same(t, "body", c.sent().Body, body)
		same(t, "record", c.record, "")
	}
}

func TestABrokenStreamIsNoReply(t *testing.T) {
	for _, a := range []api{openAI, responses, anthropic} {
		t.Run(a.provider, func(t *testing.T) {
			c := newRig(t, a, roomy).chat().user("Hi")
			c.replies(llmtest.Reply{Text: "Half of a", Cut: true})
			c.post(rawjson.Set(c.request(), "stream", "true"))
			same(t, "the client has the start", strings.Contains(c.body, "Half"), true)
			record := c.record
			same(t, "rewound", c.ask().settle().rewound(), nil)
			same(t, "record", c.record, record)
		})
	}
}

func TestAHangUpCancelsTheCall(t *testing.T) {
	c := newRig(t, openAI, roomy).chat().say("Hi").user("Think hard.")
	ctx, hangUp := context.WithCancel(t.Context())
	defer hangUp()
	c.script(func(llmtest.Request) llmtest.Reply {
		hangUp()
		return llmtest.Reply{Wait: make(chan struct{})}
	})
	if response, err := c.open(ctx, c.request()); err == nil {
		response.Body.Close()
		t.Fatal("it was answered")
	}
	eventually(t, "the provider's call has ended", func() bool { return c.provider.Open() == 0 })
	same(t, "rewound", c.ask().settle().rewound(), nil)
}

func TestALargeImageGoesUpstreamAndNotToNATS(t *testing.T) {
	c := newRig(t, openAI, roomy).chat()
	image := "data:image/png;base64," + strings.Repeat("QUJD", 1<<20)
	c.add("What is this?\n[image]", plainUser(`[{"type":"text","text":"What is this?"},{"type":"image_url","image_url":{"url":"`+image+`"}}]`))
	c.ask().say("Are you sure?").settle()
	same(t, "the image is sent", strings.Contains(c.sent().Body, image), true)
	live, _ := c.stored(c.record)
	if len(live[0].Raw) > 1000 || live[0].Tokens < 100 {
		t.Errorf("it is stored in %d bytes, and counts %d tokens", len(live[0].Raw), live[0].Tokens)
	}
}
