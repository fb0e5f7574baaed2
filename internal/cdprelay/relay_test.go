//go:build unix

package cdprelay

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gorilla/websocket"
	"go.uber.org/goleak"

	"github.com/hoptrace/hoptrace/internal/lab"
	"github.com/hoptrace/hoptrace/internal/lab/labtest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A scene is a real Chromium with a driver on its pipe, and a port.
type scene struct {
	*Relay
	driver *party
	port   *Port
}

func newScene(t *testing.T) (s scene) {
	t.Helper()
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	labtest.Browser(t, labtest.New(t), lab.BrowserConfig{OverPipe: func(ctx context.Context, in io.ReadCloser, out io.WriteCloser) (_ *url.URL, err error) {
		s.Relay = New(NewPipe(in, out))
		s.driver = &party{t: t, Stream: s.Root()}
		running.Go(func() { s.Run(labtest.Context(t)) })
		check(t, s.Ready(ctx))
		s.port, err = Listen("0")
		check(t, err)
		s.port.AllowOrigins = "https://a.test, https://b.test"
		running.Go(func() { s.port.Serve(s.Relay) })
		return s.port.URL(), nil
	}})
	return s
}

func (s scene) observer(t *testing.T) *party {
	t.Helper()
	c, product, err := s.Observe(labtest.Context(t))
	if check(t, err); !strings.Contains(product, "Chrome/") {
		t.Fatalf("the product is %q", product)
	}
	return &party{t: t, Stream: c}
}

func dial(t *testing.T, address string) *party {
	t.Helper()
	conn, _, err := new(websocket.Dialer).DialContext(labtest.Context(t), address, nil) //nolint:bodyclose // gorilla's reply needs no closing
	check(t, err)
	t.Cleanup(func() { conn.Close() })
	return &party{t: t, Stream: socketStream{conn}}
}

type socketStream struct{ *websocket.Conn }

func (s socketStream) Receive() ([]byte, error) {
	_, message, err := s.ReadMessage()
	return message, err
}

func (s socketStream) Send(message []byte) error {
	return s.WriteMessage(websocket.TextMessage, message)
}

// A party counts its commands from 1, as every other does, and keeps all that it hears.
type party struct {
	Stream
	t     *testing.T
	sent  int
	heard []string
}

type reply struct {
	ID        int
	SessionID string
	Result    struct{ TargetID, SessionID, BrowserContextID string }
	Error     struct{ Code int }
	text      string
}

func (p *party) post(session, method string, with params) {
	p.t.Helper()
	p.sent++
	check(p.t, p.Send(newCommand(method, with).encode(int64(p.sent), session)))
}

func (p *party) call(session, method string, with params) reply {
	p.t.Helper()
	p.post(session, method, with)
	return p.await(fmt.Sprintf(`{"id":%d,`, p.sent))
}

func (p *party) await(part string) (r reply) {
	p.t.Helper()
	for !strings.Contains(r.text, part) {
		message, err := p.Receive()
		check(p.t, err)
		r = reply{text: string(message)}
		check(p.t, json.Unmarshal(message, &r))
		if p.heard = append(p.heard, r.text); r.ID > p.sent || r.ID < 0 {
			p.t.Errorf("a reply to nobody's command came: %s", message)
		}
	}
	return r
}

func (p *party) openTab() (target, session string) {
	p.t.Helper()
	target = p.call("", "Target.createTarget", params{"url": "about:blank"}).Result.TargetID
	return target, p.attach(target)
}

func (p *party) attach(target string) string {
	p.t.Helper()
	return p.call("", "Target.attachToTarget", params{"targetId": target, "flatten": true}).Result.SessionID
}

func (p *party) count(part string) int { return strings.Count(strings.Join(p.heard, "\n"), part) }

var everyTarget = params{"discover": true, "filter": []params{{}}}

func TestADriverSeesNothingOfAnObserver(t *testing.T) {
	s := newScene(t)
	s.driver.call("", "Target.setDiscoverTargets", everyTarget)
	target, _ := s.driver.openTab()

	observer := s.observer(t)
	session := observer.attach(target)
	observer.call(session, "Runtime.enable", params{})
	observer.call(session, "Runtime.evaluate", params{"expression": "console.log('for the observer')"})
	observer.call("", "Target.detachFromTarget", params{"sessionId": session})
	check(t, observer.Close())
	s.observer(t).call("", "Browser.getVersion", params{})

	s.driver.call("", "Target.getTargets", params{"filter": []params{{}}})
	if observer.count("for the observer") != 1 {
		t.Errorf("the observer heard %q", observer.heard)
	}
	for what, part := range map[string]string{"its event": "for the observer", "its session": session, "our session": s.hub, "our target": s.hubOn} {
		if s.driver.count(part) > 0 {
			t.Errorf("the driver heard of %s: %q", what, s.driver.heard)
		}
	}
	if s.driver.count(`{"id":`) != s.driver.sent {
		t.Errorf("the driver sent %d commands, and heard %q", s.driver.sent, s.driver.heard)
	}
}

// Chromium's refusal of such a command names no session, so only its ID tells whose it is.
func TestACommandForASessionThatIsEndingIsRefusedToItsSender(t *testing.T) {
	s := newScene(t)
	client := dial(t, s.port.URL().String())
	_, stuck := client.openTab()
	client.post(stuck, "Runtime.evaluate", params{"expression": "new Promise(() => {})", "awaitPromise": true})
	s.locked(func() { // so that the relay cannot know of the end when it sends the second
		own := s.sessions[stuck].conn
		s.send(newCommand("Target.detachFromTarget", params{"sessionId": stuck}), own.base, func([]byte, int) {})
		s.send(newCommand("Page.enable", nil), stuck, func(reply []byte, end int) { own.deliver(withID(reply, end, []byte("1"))) })
	})
	if r := client.await(`{"id":1,`); r.Error.Code != sessionNotFound {
		t.Errorf("the command in flight got %s", r.text)
	}
	if r := client.call(stuck, "Page.enable", params{}); r.Error.Code != sessionNotFound {
		t.Errorf("a later command got %s", r.text)
	}
	if s.driver.call("", "Browser.getVersion", params{}); len(s.driver.heard) != 1 {
		t.Errorf("the driver heard %q", s.driver.heard)
	}
	s.locked(func() {
		if len(s.pending) > 0 || len(s.sessions) != 1 {
			t.Errorf("the relay still holds the commands %v and the sessions %v", s.pending, s.sessions)
		}
	})
}

func TestAClientCannotUseAnothersSessionAndTakesItsOwnAway(t *testing.T) {
	s := newScene(t)
	first, second := dial(t, s.port.URL().String()), dial(t, s.port.URL().String())
	second.call("", "Target.setDiscoverTargets", params{"discover": true})
	owned := first.call("", "Target.createBrowserContext", params{"disposeOnDetach": true}).Result.BrowserContextID
	target := first.call("", "Target.createTarget", params{"url": "about:blank", "browserContextId": owned}).Result.TargetID
	if r := second.call(first.attach(target), "Page.enable", params{}); r.Error.Code != sessionNotFound {
		t.Errorf("another's session answered %s", r.text)
	}
	check(t, first.Close())
	second.await(`"Target.targetDestroyed","params":{"targetId":"` + target)
}

func TestAnObserverThatStopsReadingIsCutOffAndHoldsNobodyUp(t *testing.T) {
	s := newScene(t)
	target, own := s.driver.openTab()
	observer := s.observer(t)
	observer.call(observer.attach(target), "Runtime.enable", params{})
	const size = maxObserverBacklog/4 + 1
	for range 5 {
		s.driver.call(own, "Runtime.evaluate", params{"expression": fmt.Sprintf("console.log('x'.repeat(%d))", size)})
	}
	s.driver.call(own, "Runtime.evaluate", params{"expression": "1"})
	if _, err := observer.Receive(); !errors.Is(err, errBehind) {
		t.Errorf("the observer got %v", err)
	}
}

func TestClosingThePipeEndsTheBrowserAndEveryConnection(t *testing.T) {
	s := newScene(t)
	client, observer := dial(t, s.port.URL().String()), s.observer(t)
	client.call("", "Browser.getVersion", params{})
	check(t, s.driver.Close())
	for _, p := range []*party{s.driver, client, observer} {
		for _, err := p.Receive(); err == nil; _, err = p.Receive() {
			continue
		}
	}
	if _, _, err := s.Observe(t.Context()); !errors.Is(err, ErrGone) {
		t.Errorf("a late observer got %v", err)
	}
}

// tour uses a debugging port in each way that a driver or a page might, and notes what it could tell from the answers.
func tour(t *testing.T, browser *url.URL) (notes []string) {
	note := func(what string, seen ...any) { notes = append(notes, fmt.Sprintln(what, seen)) }
	ask := func(method, path string, header http.Header, into any) {
		r, err := http.NewRequestWithContext(labtest.Context(t), method, "http://"+browser.Host+path, nil)
		check(t, err)
		r.Header, r.Host, r.Close = header, header.Get("Host"), header.Get("Upgrade") == ""
		answer, err := new(http.Transport).RoundTrip(r)
		check(t, err)
		defer answer.Body.Close()
		if note(method+" "+path[:min(len(path), 12)], header["Host"], header["Origin"], answer.StatusCode); into != nil {
			check(t, json.NewDecoder(answer.Body).Decode(into))
		}
	}
	var version, tab map[string]string
	ask("GET", "/json/version/", http.Header{"Host": {"localhost:1"}}, &version)
	note("its socket", version["webSocketDebuggerUrl"] == "ws://localhost:1"+browser.Path)
	for _, key := range []string{"Browser", "Protocol-Version", "User-Agent", "V8-Version", "WebKit-Version"} {
		note(key, version[key])
	}
	ask("PUT", "/json/new?data:text/html,%3Ctitle%3Ea%26b", http.Header{}, &tab)
	note("a new tab", tab["type"], slices.Sorted(maps.Keys(tab)))

	page := dial(t, tab["webSocketDebuggerUrl"])
	note("a tab's reply", page.call("", "Runtime.evaluate", params{"expression": "6 * 7"}).text)
	for _, bad := range []string{`{`, `{"method":"Page.enable"}`, `{"id":1,"method":"No.such"}`, `{"id":1,"method":"Page.enable","sessionId":"none"}`} {
		check(t, page.Send([]byte(bad)))
		r := page.await(`"error"`)
		note(bad, r.ID, r.Error.Code, r.SessionID)
	}
	var list []map[string]string
	ask("GET", "/json", http.Header{}, &list)
	note("the new tab is listed", slices.ContainsFunc(list, func(m map[string]string) bool { return m["id"] == tab["id"] }))
	ask("GET", "/json/activate/"+tab["id"], http.Header{}, nil)
	ask("GET", "/json/close/"+tab["id"], http.Header{}, nil)
	page.await("Inspector.detached")
	var err error
	for err == nil {
		_, err = page.Receive()
	}

	for _, path := range []string{"/", "/json/new", "/json/close/none", "/json/activate/none", "/json/none", "/none", "/json/protocol"} {
		ask("GET", path, http.Header{}, nil)
	}
	ask("GET", "/json/list", http.Header{"Host": {"rebound.test"}}, nil)
	for _, c := range [][2]string{{browser.Path, "https://b.test"}, {browser.Path, "https://shop.test"}, {browser.Path, "null"}, {"/devtools/browser/none"}, {"/devtools/page/none"}} {
		header := http.Header{"Connection": {"Upgrade"}, "Upgrade": {"websocket"}, "Sec-Websocket-Version": {"13"}, "Sec-Websocket-Key": {"aG9wdHJhY2UgaXMgaGVyZQ=="}}
		if c[1] != "" {
			header.Set("Origin", c[1])
		}
		ask("GET", c[0], header, nil)
	}
	return notes
}

func TestThePortAnswersAsChromiumsOwnDoes(t *testing.T) {
	own, err := url.Parse(labtest.Browser(t, labtest.New(t), lab.BrowserConfig{Flags: []string{"--remote-allow-origins=https://a.test, https://b.test"}}).WebSocketURL)
	check(t, err)
	want, got := tour(t, own), tour(t, newScene(t).port.URL())
	for i := range want {
		if got[i] != want[i] {
			t.Errorf("ours: %sChromium's: %s", got[i], want[i])
		}
	}
}

func TestPagesAreListedLatestFirst(t *testing.T) {
	var recent recentPages
	listed := func(ids ...string) (order string) {
		targets := []targetInfo{{TargetID: "w", Type: "worker"}}
		for _, id := range ids {
			targets = append(targets, targetInfo{TargetID: id, Type: "page"})
		}
		recent.sort(targets)
		for _, t := range targets {
			order += t.TargetID
		}
		return order
	}
	first, second := listed("a"), listed("b", "a")
	recent.note("a")
	if third := listed("b", "a"); first != "aw" || second != "baw" || third != "abw" {
		t.Error(first, second, third)
	}
}
