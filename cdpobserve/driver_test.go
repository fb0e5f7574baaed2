package cdpobserve

import (
	"bytes"
	"image/png"
	"net/http"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/fetch"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/target"

	"github.com/hoptrace/hoptrace/cdpobserve/internal/cdpconn"
	"github.com/hoptrace/hoptrace/events"
	"github.com/hoptrace/hoptrace/internal/lab"
	"github.com/hoptrace/hoptrace/internal/lab/labtest"
)

// drive attaches a second client to the scene's tab, for what drivers do and the lab's tab does not.
func (s *scene) drive(commands ...string) cdpconn.Session {
	s.t.Helper()
	conn, err := cdpconn.Dial(s.ctx, s.observer.endpoint.addr, cdpconn.Config{Allow: append(commands, target.CommandAttachToTarget)})
	must(s.t, err)
	var running sync.WaitGroup
	running.Go(func() { _ = conn.Run(s.ctx, func(cdpconn.Message) {}) })
	s.t.Cleanup(running.Wait)
	attached, err := cdp.Call(s.ctx, conn.Browser(), target.AttachToTarget, target.AttachToTargetParams{TargetID: target.ID(s.tab.TargetID), Flatten: new(true)})
	must(s.t, err)
	return conn.Session(attached.SessionID)
}

func TestMockedAndAbortedRequests(t *testing.T) {
	s := newScene(t)
	s.visit(s.site)
	driver := s.drive(fetch.CommandEnable, fetch.CommandFulfillRequest, fetch.CommandFailRequest)
	paused := cdp.Events(s.ctx, driver, fetch.RequestPaused)
	must(t, driver.Call(s.ctx, fetch.CommandEnable, fetch.EnableParams{Patterns: []*fetch.RequestPattern{{URLPattern: "*/routed/*"}}}, nil))
	s.run(`fetch("/routed/mock").then(r => r.text()).then(() => fetch("/routed/abort")).catch(() => {})`)
	for e, err := range paused {
		must(t, err)
		if e.Request.URL == s.site+"/routed/abort" {
			must(t, driver.Call(s.ctx, fetch.CommandFailRequest, fetch.FailRequestParams{RequestID: e.RequestID, ErrorReason: network.ErrorReasonFailed}, nil))
			break
		}
		must(t, driver.Call(s.ctx, fetch.CommandFulfillRequest, fetch.FulfillRequestParams{RequestID: e.RequestID, ResponseCode: 503, Body: []byte("mock")}, nil))
	}

	mock := responded(s.recorder, "/routed/mock")
	equal(t, "mock", shown(mock.Status)+" "+shown(mock.Source)+" "+shown(mock.Remote), "503 synthetic ?not_applicable")
	equal(t, "its socket", mock.Socket, events.Socket{})
	equal(t, "abort", failed(s.recorder, "/routed/abort").Error.String(), "net::ERR_FAILED")
}

func TestDriverKeepsItsEmulationAndItsBodies(t *testing.T) {
	s := newScene(t)
	s.serve("/api", http.StatusOK, "answer", "Content-Type", "text/plain")
	driver := s.drive(emulation.CommandSetDeviceMetricsOverride, network.CommandEnable, network.CommandGetResponseBody)
	must(t, driver.Call(s.ctx, emulation.CommandSetDeviceMetricsOverride, emulation.SetDeviceMetricsOverrideParams{Width: 333, Height: 222, DeviceScaleFactor: 1}, nil))
	must(t, driver.Call(s.ctx, network.CommandEnable, nil, nil))
	s.capture(CapturePolicy{})
	s.visit(s.site)
	s.fetch("/api")

	id := network.RequestID(completed(s.recorder, "/api").BrowserRequestID.String())
	body, err := cdp.Call(s.ctx, driver, network.GetResponseBody, network.GetResponseBodyParams{RequestID: id})
	must(t, err)
	equal(t, "the driver's body", string(body.Body), "answer")

	got, err := s.watch.Artifacts(s.ctx, ArtifactRequest{Screenshot: true})
	must(t, err)
	_, err = png.DecodeConfig(bytes.NewReader(got.PNG))
	must(t, err)
	var width int
	must(t, s.tab.Eval(s.ctx, "innerWidth", &width))
	equal(t, "the page's width after a screenshot", width, 333)
}

func TestCookiesOfTheDefaultContextAreCounted(t *testing.T) {
	l, browser := sharedBrowser(t)
	site := "http://" + labtest.Origin(t, l, "default.test", lab.HTTP1, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Set-Cookie", "visit=1")
		w.Header().Set("Content-Type", "text/html")
	})).PlainAddr
	tab := labtest.Tab(t, browser, lab.TabConfig{})
	o, _ := observe(t, browser.Endpoint)
	_, r := recordReady(t, o, WatchConfig{TargetID: tab.TargetID, Origins: origins(t, site)})
	must(t, tab.Navigate(labtest.Context(t), site))
	summary := wait[events.CookiesCounted](r)
	equal(t, "session cookies", summary.SessionCookieCount, 1)
	equal(t, "earliest expiry", shown(summary.EarliestExpiry), "?not_applicable")
}
