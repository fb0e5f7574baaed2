package sidecar

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/hoptrace/hoptrace/events"
	"github.com/hoptrace/hoptrace/sidecar/internal/findings"
)

// The labels of the upstreams that have no alias.
const (
	labelDirect  = "direct"
	labelUnnamed = "unnamed"
)

// challenged is the outcome of an attempt whose provider asked for a login, or for its next step, and rejected none.
const challenged events.Failure = "challenged"

var failures = []events.Failure{
	events.FailureDenied, events.FailureExhausted, events.FailureBadRequest, events.FailureDNS, events.FailureUnreachable,
	events.FailureTimeout, events.FailureTLS, events.FailureAuth, events.FailureRefused, events.FailureProtocol,
	events.FailureClosed, events.FailureStale, events.FailureClientClosed, events.FailureShutdown, challenged,
}

// upstreamSeries are one upstream's series, looked up once so that no event has to.
type upstreamSeries struct {
	connected, fromClient, toClient prometheus.Counter
	billedUp, billedDown            prometheus.Counter
	pagesLoaded, pagesFailed        prometheus.Counter
	failed                          map[events.Failure]prometheus.Counter
	dns, dial, tls, quic, reply     phaseSeries
	findings                        map[string]prometheus.Counter // by kind
}

func (u *upstreamSeries) bill(b events.Billed) {
	u.billedUp.Add(float64(b.Up))
	u.billedDown.Add(float64(b.Down))
}

// A phaseSeries is made on first use, since a route has only some of the phases.
type phaseSeries func() prometheus.Observer

func (p phaseSeries) observe(took events.Fact[events.Millis]) {
	if took, ok := took.Get(); ok {
		p().Observe(time.Duration(took).Seconds())
	}
}

// expect starts at zero the counters of each upstream that a session can take. A session may
// be opened, fail and be closed between two scrapes.
func (m *metrics) expect(p Policy) {
	m.upstream(labelDirect)
	m.upstream(labelUnnamed)
	for alias := range p.Aliases {
		m.upstream(alias)
	}
}

// upstream takes an alias, labelDirect or labelUnnamed.
func (m *metrics) upstream(label string) *upstreamSeries {
	phase := func(p events.Phase) phaseSeries {
		return sync.OnceValue(func() prometheus.Observer { return m.phases.WithLabelValues(label, string(p)) })
	}
	u := &upstreamSeries{
		connected: m.attempts.WithLabelValues(label, "connected"), failed: map[events.Failure]prometheus.Counter{},
		fromClient: m.bytes.WithLabelValues(label, "from_client"), toClient: m.bytes.WithLabelValues(label, "to_client"),
		billedUp: m.billed.WithLabelValues(label, "up"), billedDown: m.billed.WithLabelValues(label, "down"),
		pagesLoaded: m.pages.WithLabelValues(label, "ok"), pagesFailed: m.pages.WithLabelValues(label, "failed"),
		dns: phase(events.PhaseDNS), dial: phase(events.PhaseDial), tls: phase(events.PhaseTLS),
		quic: phase(events.PhaseQUIC), reply: phase(events.PhaseReply), findings: map[string]prometheus.Counter{},
	}
	for _, failure := range failures {
		u.failed[failure] = m.attempts.WithLabelValues(label, string(failure))
	}
	for kind, hops := range findings.Hops() {
		for _, hop := range hops {
			u.findings[kind+" "+hop] = m.findings.WithLabelValues(label, kind, hop)
		}
	}
	return u
}

// routeMetrics counts a route's events on their way to its bus. So a group's are
// counted once, and so are those that a full queue loses.
type routeMetrics struct {
	*metrics
	series *atomic.Pointer[upstreamSeries]
}

func (m routeMetrics) Publish(_ events.Instant, event events.Event) {
	switch e := event.(type) {
	case events.AttemptConnected:
		u := m.series.Load()
		u.dns.observe(e.Phases.DNS)
		u.dial.observe(e.Phases.Dial)
		u.tls.observe(e.Phases.TLS)
		u.quic.observe(e.Phases.QUIC)
		u.reply.observe(e.Phases.Reply)
		if e.Mode != events.ModePlain { // a plain request can still fail, and must have one outcome
			u.connected.Inc()
			m.tunnels.Inc()
		}
	case events.HTTPResponse:
		m.series.Load().connected.Inc()
	case events.AttemptFailed:
		m.series.Load().bill(e.Billed)
		if e.IsChallenge() {
			e.Failure = challenged
		}
		if failed, ok := m.series.Load().failed[e.Failure]; ok {
			failed.Inc()
		}
	case events.AttemptEnded:
		u := m.series.Load()
		u.bill(e.Traffic.Billed)
		u.fromClient.Add(float64(e.Traffic.BytesFromClient))
		u.toClient.Add(float64(e.Traffic.BytesToClient))
		if e.Mode != events.ModePlain {
			m.tunnels.Dec()
		}
	}
}
