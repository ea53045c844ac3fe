package gateway

import (
	"cmp"
	"context"
	"net"
	"strings"
	"time"
)

// Limits replace the default ones that are not zero here.
type Limits struct {
	Request, Write, KeepAlive time.Duration
	Streams, GuestStreams     int
}

func ServeWithin(ctx context.Context, listener net.Listener, config Config, l Limits) error {
	d := defaultLimits
	return serve(ctx, listener, config, limits{
		request: cmp.Or(l.Request, d.request), write: cmp.Or(l.Write, d.write), keepAlive: cmp.Or(l.KeepAlive, d.keepAlive),
		start: d.start, streams: cmp.Or(l.Streams, d.streams), guestStreams: cmp.Or(l.GuestStreams, d.guestStreams),
	})
}

type Route struct {
	Method, Path string
	Params       []string
	Guests       bool
}

func Routes() (all []Route) {
	for _, rt := range (&gateway{}).routes() {
		all = append(all, Route{rt.method, rt.path, strings.Fields(rt.params), rt.guests})
	}
	return all
}
