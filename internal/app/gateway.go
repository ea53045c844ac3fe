package app

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/echo/echo/internal/gateway"
	"github.com/echo/echo/internal/search"
	"github.com/echo/echo/internal/worker"
)

// shortToken is the length below which a bearer token could be guessed.
const shortToken = 16

// Gateway is the role that serves HTTP.
var Gateway = GatewayWith(func(string) {})

// GatewayWith returns the Gateway role. Before it is ready it calls listening
// with its URL, which has the port that was taken for port 0.
func GatewayWith(listening func(url string)) Role {
	run := func(ctx context.Context, n *Node, ready func()) error {
		c, log := n.Config, n.Log.Named("gateway")
		if err := c.checkGateway(); err != nil {
			return err
		}
		origins, _ := c.Origins.parse() // just checked
		if c.Token != "" && len(c.Token) < shortToken {
			log.Warn("the bearer token is short enough to be guessed; make one with: openssl rand -hex 32")
		}
		stop, err := n.Bus.ServeReads(ctx, n.Reader.Read)
		if err != nil {
			return err
		}
		defer stop()
		listener, err := net.Listen("tcp", cmp.Or(c.HTTP, DefaultHTTP))
		if err != nil {
			return fmt.Errorf("%w; give --http another address", err)
		}
		url := "http://" + listener.Addr().String()
		log.Info("listening", zap.String("url", url))
		listening(url)
		ready()
		return gateway.Serve(ctx, listener, gateway.Config{
			Reader: n.Reader, Searcher: search.New(n.Table, cmp.Or(c.SearchMB, defaultSearchMB)<<20), Bus: n.Bus, Log: log,
			Token: c.Token, Origins: origins, Version: Version(), Grace: cmp.Or(time.Duration(c.Grace), worker.DefaultGrace),
		})
	}
	return Role{Name: "gateway", Purpose: "Serves reads, commands, events, MCP and the console over HTTP, and reads on NATS.", NeedsTable: true, Check: Config.checkGateway, Run: run}
}

// checkGateway is not part of validate: the workers may share the gateway's file
// without having its token.
func (c Config) checkGateway() error {
	_, err := c.Origins.parse()
	return cmp.Or(gateway.CheckAddress(cmp.Or(c.HTTP, DefaultHTTP), c.Token), err)
}

// Origins are joined by commas. In the file they may be a list too.
type Origins string

// UnmarshalJSON implements json.Unmarshaler.
func (o *Origins) UnmarshalJSON(data []byte) error {
	var list []string
	if json.Unmarshal(data, &list) == nil {
		*o = Origins(strings.Join(list, ","))
	} else if json.Unmarshal(data, (*string)(o)) != nil {
		return errors.New("origins: want a list such as [https://app.example.com]")
	}
	return nil
}

func (o Origins) parse() (all []string, err error) {
	for _, text := range strings.Fields(strings.ReplaceAll(string(o), ",", " ")) {
		origin, err := gateway.ParseOrigin(text)
		if err != nil {
			return nil, err
		}
		all = append(all, origin)
	}
	return all, nil
}
