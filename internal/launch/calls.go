//go:build unix

package launch

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hoptrace/hoptrace/base/fault"
	"github.com/hoptrace/hoptrace/sidecar/api"
)

const (
	// maxQueuedReports bounds a session's reports that the sidecar has yet to hear. More are counted as lost.
	maxQueuedReports = 4096
	// stalledAfter tells a call that the job gave up on, as at a test's timeout,
	// from one that was only still running when its page closed.
	stalledAfter = 5 * time.Second
	pageClosed   = "TargetClosedError"
	// givenUp stands for the error of a call that the driver left for another.
	givenUp = "given up"
)

// The methods of the drivers' protocols, by the steps that they take.
var (
	navigations = []string{"goto", "reload", "goBack", "goForward", "get", "refresh", navigate, reload}
	inputs      = []string{
		"click", "dblclick", "tap", "fill", "type", "press", "check", "uncheck", "selectOption", "setInputFiles", "dragAndDrop",
		"keyboardPress", "keyboardType", "keyboardInsertText", "mouseClick", "touchscreenTap",
		"select", "uploadFile", "clickElement", "sendKeysToElement", "actions", mouseInput, keyInput, textInput, touchInput,
	}
)

var callName = regexp.MustCompile(`^[a-zA-Z]+\.[\w$]{1,64}$`)

// Operations takes a driver's calls, as the API does.
type Operations interface {
	StartOperation(session string, start api.OperationStart) (api.OperationStarted, error)
	StepOperation(session, operation string, step api.OperationStep) (api.Recorded, error)
	EndOperation(session, operation string, end api.OperationEnd) (api.OperationEnded, error)
}

// calls turns a driver's reports into the operations of one session, behind the job's back.
type calls struct {
	sidecar Operations
	session string
	onFault fault.Handler
	// fetched is told of each request that the driver sends by itself.
	fetched func(driverReport)
	lost    atomic.Int64
	// unread counts the driver's messages that its preload did not understand.
	unread atomic.Int64
	// usedAt is when the job last began a call, or else made the context, in nanoseconds since 1970.
	usedAt atomic.Int64

	mu      sync.Mutex
	queue   []driverReport
	sending chan struct{} // closed when the queue has been sent; nil while it is empty

	// running belongs to whoever is sending.
	running map[string]runningCall
}

type runningCall struct {
	driverReport
	operationID string
	// stoppedAt is when the driver stopped the loading of the call's page. ChromeDriver does at a timeout, and tells the job later.
	stoppedAt float64
}

func newCalls(sidecar Operations, session string, onFault fault.Handler) *calls {
	c := &calls{sidecar: sidecar, session: session, onFault: onFault, running: map[string]runningCall{}}
	c.usedAt.Store(time.Now().UnixNano())
	return c
}

// add never waits.
func (c *calls) add(d driverReport) {
	if c.lost.Add(int64(d.Lost)); d.Type == "unread" {
		c.unread.Add(1)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.queue) >= maxQueuedReports {
		c.lost.Add(1)
		return
	}
	if c.queue = append(c.queue, d); c.sending == nil {
		c.sending = make(chan struct{})
		go c.send()
	}
}

// finish ends the calls that are still running, and waits until all is sent.
func (c *calls) finish() {
	c.add(driverReport{Type: "finished", At: nowMillis(), Error: pageClosed})
	c.await()
}

// await returns once all that has been added is sent.
func (c *calls) await() {
	c.mu.Lock()
	sending := c.sending
	c.mu.Unlock()
	if sending != nil {
		<-sending
	}
}

func (c *calls) send() {
	for d, ok := c.next(); ok; d, ok = c.next() {
		c.tell(d)
	}
}

func (c *calls) tell(d driverReport) {
	defer fault.Contain(c.onFault)
	switch call, isRunning := c.running[d.Call]; {
	case d.Type == "started":
		c.start(d)
	case d.Type == "ended" && isRunning:
		c.end(call, d)
	case d.Type == "fetching":
		c.fetched(d)
	case d.Type == "stopped":
		for id, call := range c.running {
			if call.Target == d.Target {
				call.stoppedAt = d.At
				c.running[id] = call
			}
		}
	case d.Type == "finished":
		for _, call := range c.running {
			c.end(call, d)
		}
	}
}

func (c *calls) next() (d driverReport, ok bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.queue) == 0 {
		close(c.sending)
		c.queue, c.sending = nil, nil
		return d, false
	}
	d, c.queue = c.queue[0], c.queue[1:]
	return d, true
}

func (c *calls) start(d driverReport) {
	c.usedAt.Store(d.time().UnixNano())
	name := d.Name
	if !callName.MatchString(name) {
		name = "page." + d.Method
	}
	start := api.OperationStart{Name: name, TargetID: d.Target, Location: inProject(d.Location), StartedAt: new(d.time())}
	if d.TestLocation != "" && d.TestLocation != d.Location {
		start.Location, start.HelperLocation = inProject(d.TestLocation), start.Location
	}
	started, err := c.sidecar.StartOperation(c.session, start)
	if c.failed(err) {
		return
	}
	call := runningCall{driverReport: d, operationID: started.OperationID}
	c.running[d.Call] = call
	switch {
	case slices.Contains(navigations, d.Method):
		c.step(call, "navigating", d)
	case d.Selector == "":
	case slices.Contains(inputs, d.Method):
		c.step(call, "resolving_target", d)
	default:
		c.step(call, "waiting_for_selector", d)
	}
}

// end knows that input was dispatched only from a call that succeeded.
func (c *calls) end(call runningCall, d driverReport) {
	delete(c.running, call.Call)
	if call.stoppedAt != 0 && (strings.HasPrefix(d.Error, "Timeout") || d.Error == aborted) {
		d.At = call.stoppedAt
	}
	if call.search != nil && d.Error == pageClosed {
		d.At, d.Error = float64(call.search.askedAt.Load())/1000, notFound
	}
	end := api.OperationEnd{Outcome: "completed", At: new(d.time())}
	switch {
	case d.Error == givenUp, (d.Error == pageClosed || d.Error == aborted) && (d.time().Sub(call.time()) < stalledAfter || c.lost.Load()+c.unread.Load() > 0): // its true end may be among those
		end.Outcome = "cancelled"
	case d.Error != "":
		end.Outcome, end.ErrorID = "failed", d.Error
	case slices.Contains(inputs, call.Method):
		if call.Selector != "" {
			c.step(call, "target_resolved", d)
		}
		c.step(call, "input_dispatched", d)
	}
	_, err := c.sidecar.EndOperation(c.session, call.operationID, end)
	c.failed(err)
}

func (c *calls) step(call runningCall, phase string, at driverReport) {
	_, err := c.sidecar.StepOperation(c.session, call.operationID, api.OperationStep{Phase: phase, Selector: call.Selector, At: new(at.time())})
	c.failed(err)
}

func (c *calls) failed(err error) bool {
	if err != nil {
		c.lost.Add(1)
	}
	return err != nil
}

// withoutCalls reports whether a hook is in place and has heard nothing: another driver has the browser, or the driver has changed.
func (b *browser) withoutCalls() bool {
	return b.ReportsCalls && b.navigated.Load() && !b.called.Load()
}

// callGaps names the driver's calls that the session lacks.
func (s *session) callGaps() (gaps []string) {
	if s.browser.withoutCalls() {
		return []string{"The driver's calls were not traced: hoptrace cannot read this driver, or this version of it."}
	}
	if !s.browser.ReportsCalls && !s.browser.isClients {
		gaps = append(gaps, "The driver's calls were read from its commands to the browser, which do not show the job's lines, its timeouts, or a wait by a script.")
	}
	if unread := s.calls.unread.Load(); unread > 0 {
		gaps = append(gaps, fmt.Sprintf("Some of the driver's calls were not traced: hoptrace could not read %d messages of this version of Playwright.", unread))
	}
	if lost := s.calls.lost.Load(); lost > 0 {
		gaps = append(gaps, fmt.Sprintf("%d reports of the driver's calls were lost.", lost))
	}
	return gaps
}
