//go:build unix

package cdprelay

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
)

// The upload has what could be taken for its own end, and for the name after it.
const uploadPage = `<link rel="icon" href="data:,"><script>fetch("/upload", {method: "POST", body: 'sec' + 'ret \\" ],"postDataEntries":[ \\'})</script>`

// A loan is a tab that waits for its driver to begin, as Playwright's do, with an observer that has asked for its requests.
type loan struct {
	t                *testing.T
	driver, observer *party
	driven, observed string
	target, site     string
	loads            int
	left             bool // the driver has
}

func uploadSite(t *testing.T) (url string) {
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		_, _ = io.WriteString(w, uploadPage)
	}))
	t.Cleanup(site.Close)
	return site.URL
}

func newLoan(t *testing.T, s scene, domains ...string) *loan {
	l := &loan{t: t, driver: s.driver, observer: s.observer(t), site: uploadSite(t)}
	l.driver.t = t
	l.driver.post("", "Target.createTarget", params{"url": "about:blank"})
	var attached targetEvent
	check(t, json.Unmarshal([]byte(l.driver.await(`"waitingForDebugger":true`).text), &attached))
	l.driven, l.target = attached.Params.SessionID, attached.Params.TargetInfo.TargetID
	l.observed = l.observer.attach(l.target)
	l.observer.post(l.observed, "Page.enable", nil)
	l.observer.post(l.observed, "Network.enable", params{"maxPostDataSize": 1})
	for _, domain := range domains {
		l.driver.post(l.driven, domain+".enable", nil)
	}
	l.driver.post(l.driven, resume, nil)
	l.observer.await(fmt.Sprintf(`{"id":%d,"result"`, l.observer.sent))
	return l
}

// listenLate has the driver listen to a tab that has begun, as Puppeteer does.
func (l *loan) listenLate() *loan {
	l.driver.call(l.driven, enableNetwork, nil)
	l.driver.call(l.driven, "Page.enable", nil)
	return l
}

// load holds the observer to hearing each event once, and reports whether its own session has Network on.
func (l *loan) load() (own bool) {
	l.t.Helper()
	l.loads++
	l.observer.heard = nil
	url := fmt.Sprintf("%s/%d", l.site, l.loads)
	if l.left {
		l.observer.post(l.observed, navigate, params{"url": url})
	} else {
		l.driver.post(l.driven, navigate, params{"url": url})
	}
	var document struct{ Params struct{ RequestID string } }
	check(l.t, json.Unmarshal([]byte(l.observer.await(`"documentURL":"`+url).text), &document))
	l.observer.await(`"type":"Fetch","response"`)
	if l.observer.count("Page.loadEventFired") == 0 {
		l.observer.await("Page.loadEventFired")
	}
	body := l.observer.call(l.observed, "Network.getResponseBody", params{"requestId": document.Params.RequestID})
	for part, want := range map[string]int{`"Network.requestWillBeSent"`: 2, `"Network.responseReceived"`: 2, "Page.frameNavigated": 1, `"hasPostData":true`: 1, "secret": 0, "postDataEntries\":[{": 0, l.driven: 0} {
		if got := l.observer.count(part); got != want {
			l.t.Errorf("the observer heard %s %d times, want %d", part, got, want)
		}
	}
	return body.Error.Code == 0
}

func TestAnObserverBorrowsWhatTheDriverHears(t *testing.T) {
	s := newScene(t)
	s.driver.call("", "Target.setAutoAttach", params{"autoAttach": true, "waitForDebuggerOnStart": true, "flatten": true})
	for name, end := range map[string]func(*loan){
		"the driver stops listening": func(l *loan) { l.driver.call(l.driven, "Network.disable", nil) },
		"the driver leaves the tab": func(l *loan) {
			l.driver.call("", "Target.detachFromTarget", params{"sessionId": l.driven})
			l.left = true
		},
		"the observer wants bodies": func(l *loan) { l.observer.call(l.observed, keepBodies, params{"maxTotalBufferSize": 1 << 20}) },
	} {
		for from, begin := range map[string]func(*testing.T) *loan{
			"the start":            func(t *testing.T) *loan { return newLoan(t, s, "Page", "Network") },
			"the first navigation": func(t *testing.T) *loan { return newLoan(t, s).listenLate() },
		} {
			t.Run("from "+from+" until "+name, func(t *testing.T) {
				l := begin(t)
				if l.load() {
					t.Error("Chromium wrote each event twice")
				}
				if l.driver.await("secret"); l.driver.count(l.observed) > 0 {
					t.Error("the driver heard of the observer")
				}
				end(l)
				if !l.load() {
					t.Error("the observer has no bodies")
				}
			})
		}
	}
	for name, use := range map[string]func(*loan){
		"has heard a request": func(l *loan) { l.load() },
		"could end a throttle": func(l *loan) {
			l.driver.call(l.driven, throttle, params{"offline": false, "latency": 1, "downloadThroughput": -1, "uploadThroughput": -1})
		},
		"wants bodies": func(l *loan) { l.observer.call(l.observed, keepBodies, params{"maxTotalBufferSize": 1 << 20}) },
	} {
		t.Run("but goes on listening if it "+name, func(t *testing.T) {
			l := newLoan(t, s)
			if use(l); !l.listenLate().load() {
				t.Error("the observer has no bodies")
			}
		})
	}
	t.Run("but not from a further session", func(t *testing.T) {
		l := newLoan(t, s)
		l.driven = l.driver.attach(l.target)
		if !l.listenLate().load() {
			t.Error("the observer has no bodies")
		}
	})
	t.Run("and listens itself if the driver does not", func(t *testing.T) {
		if !newLoan(t, s, "Page").load() {
			t.Error("the observer has no bodies")
		}
	})
}

// Puppeteer reaches a page by way of its "tab" target, and may disconnect from a browser that goes on.
func TestALoanEndsWithItsDriversConnection(t *testing.T) {
	s := newScene(t)
	l := &loan{t: t, driver: dial(t, s.port.URL().String()), observer: s.observer(t), site: uploadSite(t)}
	tab := l.driver.attach(l.driver.call("", "Target.createTarget", params{"url": "about:blank", "forTab": true}).Result.TargetID)
	l.driver.post(tab, "Target.setAutoAttach", params{"autoAttach": true, "waitForDebuggerOnStart": false, "flatten": true})
	var attached targetEvent
	check(t, json.Unmarshal([]byte(l.driver.await(`"type":"page"`).text), &attached))
	l.driven, l.observed = attached.Params.SessionID, l.observer.attach(attached.Params.TargetInfo.TargetID)
	l.observer.call(l.observed, "Page.enable", nil)
	l.observer.call(l.observed, enableNetwork, params{"maxPostDataSize": 1})
	if l.listenLate().load() {
		t.Error("Chromium wrote each event twice")
	}
	check(t, l.driver.Close())
	for gone := false; !gone; {
		l.observer.call("", "Browser.getVersion", nil)
		s.locked(func() { gone = s.sessions[l.driven].conn == nil })
	}
	if l.left = true; !l.load() {
		t.Error("the observer has no bodies")
	}
}

func TestARequestThatCrossesTheFirstNavigationIsHeardOnce(t *testing.T) {
	for _, order := range [][2]string{{"driver", "observer"}, {"observer", "driver"}} {
		r := New(nil)
		observer := &Conn{relay: r, inbox: newQueue(), observes: true}
		r.sessions["observer"] = session{conn: observer}
		r.addTab(&tabSession{id: "observer", spare: new(newCommand(enableNetwork, nil))}, observer)
		r.addTab(&tabSession{id: "driver", hearsNetwork: true, hearsPage: true}, nil)
		for _, session := range order {
			r.route([]byte(`{"method":"Network.requestWillBeSent","params":{"requestId":"1"},"sessionId":"` + session + `"}`))
			r.driverSends("driver", navigate)
		}
		if heard, _ := observer.inbox.size(); heard != 1 {
			t.Errorf("with the %s's copy first, the observer heard the request %d times", order[0], heard)
		}
	}
}
