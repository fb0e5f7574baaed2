package sidecar

import (
	"maps"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/hoptrace/hoptrace/events"
	"github.com/hoptrace/hoptrace/events/redact"
	"github.com/hoptrace/hoptrace/sidecar/api"
	"github.com/hoptrace/hoptrace/sidecar/internal/findings"
	"github.com/hoptrace/hoptrace/sidecar/totals"
)

// A meter enters a route's attempts in the ledger, on their way to its bus. So a
// group's are counted once, and so are those that a full queue loses.
type meter struct {
	ledger *ledger

	mu sync.Mutex
	// run and session are those of the route's first session.
	run     api.Run
	session string
	// watched is set once a browser is observed, and blind once one of its requests could not be.
	watched, blind bool
	open           map[events.AttemptID]*metered
}

type metered struct {
	upstream string
	who      totals.Who
	// readable is set once its exit is known, and entered once the attempt itself is counted.
	readable, entered bool
	reach, connect    time.Duration
	// counted is the part of its bytes that the ledger has.
	counted events.Billed
	reply   *events.ConnectResponse // if it was a refusal
}

// Publish runs deep in each tunnel's stack. Its helpers take pointers, since copies of the events would double that stack.
func (m *meter) Publish(at events.Instant, event events.Event) {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch e := event.(type) {
	case events.AttemptStarted:
		m.open[e.Attempt] = &metered{
			upstream: upstreamKey(e.Route, e.Upstream),
			who:      totals.Who{Login: e.LoginKey.String(), Country: e.Country.String(), Host: totals.HostOf(e.Target.String())},
		}
	case events.ConnectResponse:
		if a := m.open[e.Attempt]; a != nil {
			exit, _ := e.Exit.Get()
			if a.who.Exit = exit.String(); e.Status/100 != 2 {
				a.reply = new(e) // &e would put each reply on the heap
			}
		}
	case events.AttemptConnected:
		if a := m.open[e.Attempt]; a != nil {
			a.connected(&e)
		}
	case events.HTTPResponse:
		if a := m.open[e.Attempt]; a != nil {
			a.who.Exit, a.readable = e.Exit.String(), true
		}
	case events.AttemptFailed:
		if a := m.open[e.Attempt]; a != nil {
			m.failed(at, a, &e)
			delete(m.open, e.Attempt)
		}
	case events.AttemptEnded:
		if a := m.open[e.Attempt]; a != nil {
			m.ended(at, a, &e)
			delete(m.open, e.Attempt)
		}
	}
}

func (m *meter) ended(at events.Instant, a *metered, e *events.AttemptEnded) {
	entry, t := m.entry(at, a, e.Traffic.Billed), &e.Traffic
	if e.Mode == events.ModeConnect && e.EndedBy == events.SideFar && t.BytesFromClient > 0 && t.BytesToClient == 0 {
		entry.FailedAttempts = 1
	}
	m.ledger.add(entry)
}

// upstreamKey is "" for a route that is not known.
func upstreamKey(route events.RouteKind, name redact.Text) string {
	if route == events.RouteDirect {
		return totals.Direct
	}
	return name.String()
}

// entry has the bytes that an attempt has moved since its last.
func (m *meter) entry(at events.Instant, a *metered, billed events.Billed) totals.Entry {
	e := totals.Entry{Run: m.run, Session: m.session, Upstream: a.upstream, At: at.Wall(), Who: a.who}
	e.Up, e.Down, a.counted = billed.Up-a.counted.Up, billed.Down-a.counted.Down, billed
	if !a.entered {
		e.Attempts, a.entered = 1, true
		e.Times[totals.ReachProvider], e.Times[totals.Connect] = a.reach, a.connect
	}
	if m.watched && !m.blind {
		e.Watched = e.Up + e.Down
	}
	return e
}

// connected leaves the attempt to its first entry, so that a short one makes only one.
func (a *metered) connected(e *events.AttemptConnected) {
	if a.readable = e.Mode != events.ModePlain; a.upstream != totals.Direct {
		a.reach, a.connect = sum(e.Phases.DNS, e.Phases.Dial, e.Phases.TLS, e.Phases.QUIC), sum(e.Phases.Reply)
	}
}

func sum(phases ...events.Fact[events.Millis]) (all time.Duration) {
	for _, phase := range phases {
		took, _ := phase.Get()
		all += time.Duration(took)
	}
	return all
}

// longWait is how long a client must have waited for an attempt that it gave up to count as failed.
const longWait = 5 * time.Second

var idHeader = regexp.MustCompile(`err|reason|detail|proxy-status|id$|^cf-ray$`)

func (m *meter) failed(at events.Instant, a *metered, e *events.AttemptFailed) {
	entry := m.entry(at, a, e.Billed)
	defer func() { m.ledger.add(entry) }()
	givenUp := e.Failure == events.FailureClientClosed || e.Failure == events.FailureShutdown
	if e.IsChallenge() || e.Failure == events.FailureStale || givenUp && (time.Duration(e.Duration) < longWait || e.Phase == events.PhaseResponse) {
		return
	}
	entry.FailedAttempts, entry.Class = 1, findings.ClassOf(*e, a.reply)
	if e.Failure == events.FailureDenied || e.Failure == events.FailureExhausted || e.Failure == events.FailureBadRequest {
		return // no provider had a part in it
	}
	entry.Refusal = &api.Refusal{At: at.Add(-time.Duration(e.Duration)).Wall(), Target: e.Target.String(), Failure: string(e.Failure)}
	if a.reply != nil {
		entry.Refusal.Status, entry.Refusal.Headers = a.reply.Status, a.reply.Headers.Map()
		maps.DeleteFunc(entry.Refusal.Headers, func(name, _ string) bool { return !idHeader.MatchString(name) })
	}
}

// read enters the bytes of the attempts that are still open.
func (m *meter) read(traffic func(events.AttemptID) (events.Traffic, bool)) {
	m.mu.Lock()
	open := slices.Collect(maps.Keys(m.open))
	m.mu.Unlock()
	for _, id := range open {
		t, ok := traffic(id)
		m.with(func() {
			if a := m.open[id]; ok && a != nil && a.readable && (!a.entered || t.Billed.Up+t.Billed.Down > a.counted.Up+a.counted.Down) {
				m.ledger.add(m.entry(events.Now(), a, t.Billed))
			}
		})
	}
}

func (m *meter) with(f func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	f()
}
