//go:build unix

package launch

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/hoptrace/hoptrace/internal/launch/route"
	"github.com/hoptrace/hoptrace/sidecar/api"
)

// A session traces one browser context.
type session struct {
	browser  *browser
	id       string
	proxyURL string
	route    route.Choice
	calls    *calls
	scripts  scriptErrors
	// routeFile is where the preloads read its route, once they can.
	routeFile atomic.Pointer[string]
	// stopCapture is nil if no bodies are captured.
	stopCapture func()
	// outrun says that the job went on before the observer was ready.
	outrun atomic.Bool
	// closing says that its context is gone, so that its end is near or past.
	closing atomic.Bool
	tenancy tenancy
	// faultsBefore is the run's count of faults when the session was opened.
	faultsBefore int64

	// saving keeps a checkpoint from replacing the last bundle.
	saving sync.Mutex
	ended  bool
	// onDisk says that it has a bundle, which has taken places of the quota. One that is checkpointed stays even with no finding.
	onDisk, checkpointed bool
	places               map[failure]bool
	// savedForTest says that the suite has counted its bundle.
	savedForTest bool
	// saved is how far it had come when it was last saved while open, and counted what the news has had of it.
	saved   mark
	counted map[string]int
}

func (b *browser) openSession(id, group string, way route.Choice) (_ *session, err error) {
	r := b.run
	r.locked(func() {
		if r.unsaved++; r.unsaved > MaxSessions {
			err = fmt.Errorf("%d sessions are open, which is the limit", MaxSessions)
		}
	})
	ctx, cancel := context.WithTimeout(context.Background(), maxHold)
	defer cancel()
	want := api.NewSession{ID: id, Group: group, Run: api.Run{ID: r.id, StartedAt: r.startedAt, Label: r.Label}, Upstream: way.Upstream, Bypass: way.Unproxied()}
	if way.Alone != "" {
		want.Upstream, want.ObserveOnly = "", true
	}
	var opened api.Session
	if err == nil {
		opened, err = r.Sidecar.CreateSession(ctx, want)
	}
	if err != nil {
		r.locked(func() { r.unsaved-- })
		return nil, err
	}
	s := &session{browser: b, id: id, proxyURL: opened.ProxyURL, route: way, calls: newCalls(r.Control, id, r.onFault), faultsBefore: r.faults.Load()}
	s.counted = map[string]int{}
	s.calls.fetched = func(d driverReport) { r.Control.DriverFetched(id, d.Host, d.time()) }
	r.Control.SetGaps(id, s.gaps())
	if r.Capture && !b.isClients {
		s.stopCapture = r.capture(ctx, id)
	}
	return s, nil
}

// attach returns once the context is observed. An empty contextID is the whole browser.
func (s *session) attach(contextID string) {
	watched := api.Browser{BrowserContextID: contextID}
	s.browser.locked(func() { watched.CDPEndpoint = s.browser.endpoint })
	if watched.CDPEndpoint == "" || s.browser.unobserved.Load() { // the user has been told why
		return
	}
	r := s.browser.run
	inTime := r.hold(maxHold, func() {
		ctx, cancel := patiently()
		defer cancel()
		if _, err := r.Sidecar.AttachBrowser(ctx, s.id, watched); err != nil {
			r.say("a session's pages are not observed: %v", err)
		}
	})
	if !inTime {
		s.outrun.Store(true)
	}
}

// awaitTab returns once a tab is observed. The session's own gaps say if the observer was away. s may be nil.
func (s *session) awaitTab(targetID string) {
	if s == nil {
		return
	}
	r := s.browser.run
	inTime := r.hold(maxNavigationHold, func() {
		ctx, cancel := patiently()
		defer cancel()
		_ = r.Control.AwaitTab(ctx, s.id, targetID)
	})
	if !inTime {
		s.outrun.Store(true)
	}
}

func valueOf[T any](p *T) T { return *cmp.Or(p, new(T)) }

// checkpoint saves the session as it is now.
func (s *session) checkpoint() {
	s.saving.Lock()
	defer s.saving.Unlock()
	if !s.ended {
		// This bundle is the last only if the job is killed.
		control := s.browser.run.Control
		control.SetJobEnd(s.id, true, true)
		defer control.SetJobEnd(s.id, false, false)
		s.save(onSignal)
	}
}

// end closes the session and saves it. Later calls wait for the first.
func (s *session) end() {
	s.saving.Lock()
	defer s.saving.Unlock()
	if s.ended {
		return
	}
	s.ended = true
	s.closing.Store(true)
	r := s.browser.run
	defer r.locked(func() { r.unsaved-- })
	if s.stopCapture != nil {
		s.stopCapture()
	}
	s.withdrawRoute()
	r.reports.flush()
	if s.calls.finish(); s.closeForTest() {
		return
	}
	r.Control.SetJobEnd(s.id, r.failed.Load(), false) // in time for the spans that the close sends
	s.save(atClose)
}

func (s *session) save(why occasion) {
	r := s.browser.run
	r.Control.SetGaps(s.id, s.gaps())
	if err := r.archive.take(r.Sidecar, s, why); err != nil {
		r.say("a bundle was not saved: %v", err)
	}
}

// gaps names what the run kept from the session, which the sidecar cannot know.
func (s *session) gaps() (gaps []string) {
	if s.outrun.Load() {
		gaps = append(gaps, "The job did not wait for a slow observer, so the first requests of a tab may be missing.")
	}
	if s.route.Alone != "" {
		gaps = append(gaps, fmt.Sprintf("The route was left alone, as %s. No tunnel was seen, and it is not known whether a proxy was used.", s.route.Alone))
	}
	return slices.Concat(gaps, s.testGaps(), s.contextGaps(), s.callGaps(), s.faultGaps())
}

// unused reports whether this is the session of a default context that the job passed over, and has no untraced context to tell of.
func (s *session) unused(state api.DebugState) (unused bool) {
	b := s.browser
	b.locked(func() { unused = s == b.home && b.lastContext > 0 && b.strays == 0 && !b.unobserved.Load() })
	return unused && !slices.ContainsFunc(state.Pages, func(p api.Page) bool { return p.RequestedURL != nil })
}
