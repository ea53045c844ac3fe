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
	d.guest.Streams = cmp.Or(l.GuestStreams, d.guest.Streams)
	s, err := startWithin(ctx, listener, config, limits{
		request: cmp.Or(l.Request, d.request), write: cmp.Or(l.Write, d.write), keepAlive: cmp.Or(l.KeepAlive, d.keepAlive),
		start: d.start, streams: cmp.Or(l.Streams, d.streams), tenant: d.tenant, guest: d.guest,
	})
	if err != nil {
		return err
	}
	return s.Serve(ctx, config, func() {})
}

type Route struct {
	Method, Path    string
	Params          []string
	Guests, Tenants bool
}

func Routes() (all []Route) {
	for _, rt := range (&gateway{}).routes() {
		all = append(all, Route{rt.method, rt.path, strings.Fields(rt.params), rt.openTo >= guests, rt.openTo >= tenants})
	}
	return all
}
