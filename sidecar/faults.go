package sidecar

import (
	"sync"
	"time"

	"github.com/hoptrace/hoptrace/base/fault"
	"github.com/hoptrace/hoptrace/events"
	"github.com/hoptrace/hoptrace/sidecar/internal/store"
)

const (
	// faultLogInterval is the least time between two log lines of one fault. The metric counts each.
	faultLogInterval = time.Minute
	// maxLoggedFaults is how many faults are remembered as logged, at least.
	maxLoggedFaults = 64
)

var faultParts = []events.Part{
	events.PartEvidence, events.PartRedaction, events.PartProxy, events.PartObserver, events.PartArchive, events.PartExport, events.PartAPI,
}

// faultGaps say what a fault in each part has cost a session, as an explanation's gaps.
// That of events.PartEvidence is lossFault.
var faultGaps = map[events.Part]string{
	events.PartRedaction: "A fault in hoptrace's redaction cost some text, which is withheld.",
	events.PartProxy:     "A fault in hoptrace cost some of the proxy's events.",
	events.PartObserver:  "A fault in hoptrace's observer cost some of the browser's events.",
	events.PartArchive:   "A fault in hoptrace kept a record of this session out of the archive.",
}

// faultLog knows when each fault was last logged.
type faultLog struct {
	mu     sync.Mutex
	logged store.Recent[string, time.Time]
}

func (l *faultLog) due(f fault.Fault) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if time.Since(l.logged.Get(f.Where)) < faultLogInterval {
		return false
	}
	l.logged.Put(f.Where, time.Now(), maxLoggedFaults)
	return true
}

// onFault returns the handler of a part's faults. It counts and logs each, with the attributes
// of whose, and tells the sessions behind to, which may be nil. It takes no lock of the registry's or a session's.
func (reg *registry) onFault(part events.Part, to events.Publisher, whose ...any) fault.Handler {
	return func(f fault.Fault) {
		reg.metrics.faults.WithLabelValues(string(part)).Inc()
		if to != nil {
			_ = fault.Catch(func() error { // the way to the sessions may be what failed
				to.Publish(events.Now(), events.Faulted{Part: part})
				return nil
			})
		}
		if reg.faultLog.due(f) {
			reg.config.Logger.Error("a fault in hoptrace cost evidence, and no traffic: please report it",
				append([]any{"part", part, "panic", f.What, "at", f.Where}, whose...)...)
		}
	}
}

// A containedPublisher gives each event to its parts in turn, and keeps a fault in one from the others and from the goroutine that carries the traffic.
type containedPublisher struct {
	parts   []events.Publisher
	onFault fault.Handler
}

func (p containedPublisher) Publish(at events.Instant, e events.Event) {
	for _, part := range p.parts {
		func() {
			defer fault.Contain(p.onFault)
			part.Publish(at, e)
		}()
	}
}

// contain runs f, and reports whether it ran to its end. It and the methods below are called with the session's lock.
func (s *session) contain(f func()) (done bool) {
	defer fault.Contain(s.spoil)
	f()
	return true
}

// spoil marks the evidence, which a fault may have left half changed. What follows from that fault does not count again.
func (s *session) spoil(f fault.Fault) {
	if !s.spoiled {
		s.spoiled, s.loss = true, lossFault
		s.reg.onFault(events.PartEvidence, nil, "session", s.id)(f)
	}
}

// mend starts spoiled evidence afresh. Unlike an expiry, it carries nothing over and asks no finding rule.
func (s *session) mend() {
	if !s.spoiled {
		return
	}
	if s.evidence != nil {
		s.contain(func() { s.discard(lossFault) })
	}
	s.evidence, s.ongoing, s.missedBefore = nil, store.Ongoing{}, events.Now()
	s.record(s.missedBefore, events.Faulted{Part: events.PartEvidence})
	s.spoiled = false
}

// archiveFault is the handler of a fault in the archiving of this session.
func (s *session) archiveFault(f fault.Fault) {
	s.reg.onFault(events.PartArchive, s.queue, "session", s.id)(f)
}
