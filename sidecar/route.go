package sidecar

import (
	"context"
	"errors"
	"io"
	"maps"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/hoptrace/hoptrace/base/typed"
	"github.com/hoptrace/hoptrace/events"
	"github.com/hoptrace/hoptrace/events/redact"
	"github.com/hoptrace/hoptrace/proxy"
	"github.com/hoptrace/hoptrace/sidecar/api"
	"github.com/hoptrace/hoptrace/sidecar/internal/spans"
	"github.com/hoptrace/hoptrace/sidecar/reading"
)

// A groupRoute is a [proxy.Route] with its ports, shared by the sessions of a group.
// The credential inventory is the route's, and is freed with it.
type groupRoute struct {
	proxy    *proxy.Route
	redactor *redact.Redactor
	bus      events.Bus
	spans    *spans.Wire // nil without a collector
	meter    *meter
	series   atomic.Pointer[upstreamSeries]

	ports   []port
	urls    struct{ plain, tls, h3 string }
	serving sync.WaitGroup

	// The registry's lock covers these.
	choice  choice
	members int
}

// A port is a listener that is bound, and how to serve it.
type port struct {
	io.Closer
	serve func(context.Context) error
}

// A choice is the upstream that a session asked for, and how to find it again after a reload.
type choice struct {
	upstream  proxy.Upstream
	alias     string
	isDefault bool
}

func (p Policy) choose(name string) (choice, error) {
	if typed.Trim(name) == "" {
		return choice{upstream: p.Upstream, isDefault: true}, nil
	}
	name = typed.Bare(name)
	if alias, ok := typed.Find(p.Aliases, name); ok {
		return choice{upstream: p.Aliases[alias], alias: alias}, nil
	}
	// A caller must not be able to send the sidecar's variables to a host of its choice, or learn which are set.
	if _, err := typed.ExpandURL(name, func(string) string { return "" }); err != nil {
		return choice{}, api.Invalid("upstream", `names a variable, and the API expands none: give its value or an alias, or write %%24 for a "$" of a URL's login`)
	}
	upstream, err := proxy.ParseUpstream(name)
	switch {
	case err == nil:
		return choice{upstream: upstream}, nil
	case !reading.IsName(name):
		return choice{}, api.Invalid("upstream", "is not valid: %v", err)
	case len(p.Aliases) == 0:
		return choice{}, api.Invalid("upstream", "is no address, and no aliases are configured: give a proxy's address, as http://host:port")
	default:
		return choice{}, api.Invalid("upstream", "is not an alias: the configured ones are %s", strings.Join(slices.Sorted(maps.Keys(p.Aliases)), ", "))
	}
}

// label names an upstream in metrics, where no host may stand.
func (p Policy) label(u proxy.Upstream) string {
	if _, ok := p.Aliases[u.Name()]; ok {
		return u.Name()
	}
	if u.Kind() == events.RouteDirect {
		return labelDirect
	}
	return labelUnnamed
}

// under returns the same choice under a new policy.
func (c choice) under(p Policy) choice {
	if alias, ok := typed.Find(p.Aliases, c.alias); ok {
		c.upstream = p.Aliases[alias]
	} else if c.isDefault {
		c.upstream = p.Upstream
	}
	return c
}

func (reg *registry) newRoute(c choice, ln net.Listener) (*groupRoute, error) {
	if err := reg.proxy.CheckListener(ln.Addr()); err != nil {
		return nil, errors.Join(err, ln.Close())
	}
	r := &groupRoute{choice: c, redactor: redact.New(reg.config.DigestKey)}
	r.series.Store(reg.metrics.upstream(reg.policy.label(c.upstream)))
	r.urls.plain = "http://" + reachable(ln.Addr())
	r.redactor.OnFault = reg.onFault(events.PartRedaction, &r.bus, "proxy_url", r.urls.plain)
	r.redactor.OnExhausted = reg.onExhausted(r.urls.plain)
	onFault := reg.onFault(events.PartProxy, &r.bus, "proxy_url", r.urls.plain)
	r.meter = &meter{ledger: &reg.ledger, open: map[events.AttemptID]*metered{}}
	r.proxy = reg.proxy.NewRoute(proxy.RouteConfig{
		Upstream: c.upstream, Redactor: r.redactor, MirrorFailures: reg.config.OwnsBrowsers,
		Events: containedPublisher{[]events.Publisher{routeMetrics{reg.metrics, &r.series}, r.meter, reg.publisherOf(r)}, onFault}, OnFault: onFault,
	})
	r.ports = []port{{ln, func(ctx context.Context) error { return r.proxy.Serve(ctx, ln) }}}
	return r, nil
}

// bindSecure adds the ports that need a certificate.
func (reg *registry) bindSecure(r *groupRoute) error {
	c := reg.config
	if c.Certificate == nil && (c.TLSAddr != "" || c.H3Addr != "") {
		return errors.New("--tls-addr and --h3-addr need a certificate: give --tls-cert and --tls-key")
	}
	if c.TLSAddr != "" {
		ln, err := listen("TLS proxy", c.TLSAddr)
		if err != nil {
			return err
		}
		r.urls.tls = "https://" + reachable(ln.Addr())
		r.ports = append(r.ports, port{ln, func(ctx context.Context) error { return r.proxy.ServeTLS(ctx, ln, *c.Certificate) }})
		if err := reg.proxy.CheckListener(ln.Addr()); err != nil {
			return err
		}
	}
	if c.H3Addr == "" {
		return nil
	}
	socket, err := net.ListenPacket("udp", c.H3Addr)
	if err != nil {
		return listenError("HTTP/3 proxy", c.H3Addr, err)
	}
	r.urls.h3 = "masque://" + reachable(socket.LocalAddr())
	r.ports = append(r.ports, port{socket, func(ctx context.Context) error { return r.proxy.ServeQUIC(ctx, socket, *c.Certificate) }})
	return reg.proxy.CheckListener(socket.LocalAddr())
}

func (reg *registry) serve(r *groupRoute) {
	for _, p := range r.ports {
		r.serving.Go(func() {
			defer p.Close()
			if err := p.serve(reg.accepting); err != nil {
				reg.config.Logger.Error("a proxy port stopped", "proxy_url", r.urls.plain, "error", r.redactor.Error(err))
			}
		})
	}
}

// close ends the route's tunnels, and returns once each has its close event.
func (r *groupRoute) close() {
	r.proxy.Close()
	r.serving.Wait()
	for _, p := range r.ports {
		_ = p.Close() // one that was never served is still open
	}
}
