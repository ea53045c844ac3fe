package agent_test

import (
	"context"
	"time"

	"github.com/echo/echo/pkg/agent"
	"github.com/echo/echo/pkg/tool"
)

func ExampleServe() {
	type arguments struct {
		Zone string `json:"zone" default:"UTC" jsonschema:"Such as Europe/Paris"`
	}
	clock := tool.New("clock", "Tell the time.", func(_ context.Context, _ tool.Call, a arguments) (tool.Result, error) {
		zone, err := time.LoadLocation(a.Zone)
		if err != nil {
			return tool.Result{}, err
		}
		return tool.Text(time.Now().In(zone).Format(time.RFC1123)), nil
	})
	clock.ReadOnly = true
	agent.Serve(clock)
}
