package cdpobserve

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/gorilla/websocket"

	"github.com/hoptrace/hoptrace/events"
	"github.com/hoptrace/hoptrace/internal/lab"
)

func TestOnlyAllowedOriginsAreTraced(t *testing.T) {
	s := newScene(t)
	s.serve("/api/", http.StatusOK, "ok", "Access-Control-Allow-Origin", "*")
	s.serve("/out", http.StatusFound, "", "Location", s.stranger+"/back", "Access-Control-Allow-Origin", "*")
	s.serve("/back", http.StatusFound, "", "Location", s.site+"/api/returned", "Access-Control-Allow-Origin", "*")
	s.page("/private", "<title>Private matters</title><p>Private matters")
	s.visit(s.site)
	s.fetch(s.partner + "/api/partner")
	s.fetch(s.stranger + "/api/stranger")
	s.fetch("data:text/plain,inline")
	s.run(`await (await fetch(URL.createObjectURL(new Blob(["x"])))).text()`)
	s.fetch("/out")

	equal(t, "a partner is same-site", completed(s.recorder, "/api/partner").SameSite, false)
	equal(t, "where a redirect leaves", shown(wait[events.RequestRedirected](s.recorder).Location), "?origin_not_allowed")
	equal(t, "the hop before the one that returns", completed(s.recorder, "/api/returned").RedirectedFrom, 0)
	equal(t, "excluded requests", len(all[events.RequestExcluded](s.recorder)), 2)

	s.visit(s.stranger + "/private")
	s.fetch(s.site + "/api/asked-by-a-stranger")
	s.sync()
	equal(t, "excluded document", wait[events.DocumentExcluded](s.recorder).Sequence, 2)
	equal(t, "excluded main documents", len(all(s.recorder, func(e events.RequestExcluded) bool { return e.MainDocument })), 1)
	s.fetch(s.stranger + "/api/its-own")
	wait(s.recorder, func(e events.RequestExcluded) bool { return e.SameSiteXHR })
	s.lacks("stranger", "Private", "data:", "blob:")
}

func TestNarrowerOriginsTakeEffectAtOnce(t *testing.T) {
	s := newScene(t)
	finish := s.stall("/slow", "first ", "hunter2secret")
	s.visit(s.site)
	s.capture(CapturePolicy{})
	s.run(`window.reading = fetch("/slow").then(r => r.text())`)
	id := responded(s.recorder, "/slow").ID

	s.watch.SetOrigins(origins(t, s.partner))
	equal(t, "body", bodyOf(s.recorder, id).Withheld, events.PolicySuperseded)
	equal(t, "excluded document", wait[events.DocumentExcluded](s.recorder).Sequence, 1)
	finish()
	s.run(`await reading`)
	s.sync()
	equal(t, "ends of the request", len(all(s.recorder, func(e events.RequestCompleted) bool { return e.ID == id })), 0)
	s.lacks("hunter2secret")
}

func TestSources(t *testing.T) {
	s := newScene(t)
	s.serve("/lib.js", http.StatusOK, "1", "Content-Type", "text/javascript", "Cache-Control", "max-age=600")
	s.serve("/kept", http.StatusOK, "kept", "Cache-Control", "max-age=600")
	s.routes.HandleFunc("/checked", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-cache")
		w.Header().Set("ETag", `"1"`)
		if r.Header.Get("If-None-Match") != "" {
			w.WriteHeader(http.StatusNotModified)
			return
		}
		_, _ = io.WriteString(w, "checked")
	})
	s.page("/app/", `<script src="/lib.js"></script>`)
	s.visit(s.site + "/app/1")
	s.visit(s.site + "/app/2")
	for _, path := range []string{"/kept", "/kept", "/checked", "/checked"} {
		s.fetch(path)
	}
	s.installServiceWorker()
	s.fetch("/from-worker")

	for path, want := range map[string]string{"/lib.js": "200 memory_cache", "/kept": "200 disk_cache", "/checked": "304 network", "/from-worker": "200 service_worker"} {
		n := 2
		if path == "/from-worker" {
			n = 1
		}
		e := waitN(s.recorder, n, func(e events.RequestResponded) bool { return isFor(e.Request, path) })[n-1]
		equal(t, path, shown(e.Status)+" "+shown(e.Source), want)
		onWire := want == "304 network"
		equal(t, path+" has a socket", e.Socket != events.Socket{}, onWire)
		equal(t, path+" has an address", e.Remote.Why() == "", onWire)
	}
	s.observer.locked(func() { equal(t, "attached targets, with a service worker alive", len(s.observer.link.sessions), 1) })

	_ = s.tab.Navigate(s.ctx, s.site+"/fails-in-worker")
	e := failed(s.recorder, "/fails-in-worker")
	equal(t, "a navigation that fails in a service worker", fmt.Sprint(e.Error, " ", e.ServiceWorker), "net::ERR_FAILED true")
	s.serve("/empty", http.StatusServiceUnavailable, "")
	_ = s.tab.Navigate(s.ctx, s.partner+"/empty")
	equal(t, "a service worker on an origin that has none", failed(s.recorder, "/empty").ServiceWorker, false)
}

// installServiceWorker has /from-worker answered without the network.
func (s *scene) installServiceWorker() {
	s.serve("/sw.js", http.StatusOK, `
		onactivate = e => e.waitUntil(clients.claim());
		onfetch = e => {
			if (e.request.url.endsWith("/from-worker")) e.respondWith(new Response("made up", {headers: {"Content-Type": "text/plain"}}));
			if (e.request.url.endsWith("/fails-in-worker")) e.respondWith(Promise.reject());
		}`,
		"Content-Type", "text/javascript")
	s.run(`await navigator.serviceWorker.register("/sw.js")`)
	must(s.t, s.tab.WaitUntil(s.ctx, `navigator.serviceWorker.controller`))
}

func TestFailures(t *testing.T) {
	s := newScene(t)
	s.serve("/closed-to-others", http.StatusForbidden, "no")
	s.stall("/never", "", "")
	cut := make(chan struct{})
	s.routes.HandleFunc("/cut", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Content-Length", "5000")
		_, _ = io.WriteString(w, strings.Repeat("x", 2000))
		_ = http.NewResponseController(w).Flush()
		select {
		case <-cut:
		case <-r.Context().Done():
		}
		lab.Reset(r)
	})
	s.visit(s.site)

	s.fetch(s.partner + "/closed-to-others")
	cors := failed(s.recorder, "/closed-to-others")
	equal(t, "CORS failure", cors.CORS.String()+" "+shown(cors.Status), "MissingAllowOriginHeader 403")

	s.run(`const stop = new AbortController(); fetch("/never", {signal: stop.signal}).catch(() => {}); stop.abort()`)
	aborted := failed(s.recorder, "/never")
	equal(t, "aborted", aborted.Cancelled && aborted.Error.String() == "net::ERR_ABORTED", true)

	s.run(`window.reader = (await fetch("/cut")).body.getReader(); for (let n = 0; n < 2000;) n += (await reader.read()).value.length`)
	close(cut)
	s.run(`await reader.read().catch(() => {})`)
	short := failed(s.recorder, "/cut")
	equal(t, "cut body", shown(short.Status)+" "+shown(short.Received)+"/"+shown(short.Expected), "200 2000/5000")
	equal(t, "cut body is cancelled", short.Cancelled, false)
}

func TestWebSocketsAreRequests(t *testing.T) {
	s := newScene(t)
	s.routes.HandleFunc("/live", func(w http.ResponseWriter, r *http.Request) {
		if conn, err := new(websocket.Upgrader).Upgrade(w, r, nil); err == nil {
			_ = conn.WriteMessage(websocket.TextMessage, []byte("hunter2secret"))
			_ = conn.Close()
		}
	})
	s.serve("/refused", http.StatusForbidden, "")
	s.stall("/never", "", "")
	s.provider.SetHost(hostOf(s.partner), lab.Behavior{Mode: lab.Refuse})
	s.visit(s.site)
	ws := func(origin string) string { return "wss" + strings.TrimPrefix(origin, "https") }
	for _, url := range []string{ws(s.site) + "/live", ws(s.site) + "/refused", ws(s.partner) + "/unreachable", ws(s.stranger) + "/live"} {
		s.run(`await new Promise(done => new WebSocket(%q).onclose = done)`, url)
	}
	s.run(`await new Promise(done => { const w = new WebSocket(%q); w.onclose = done; w.close() })`, ws(s.site)+"/never")

	live := completed(s.recorder, "/live")
	equal(t, "open socket", string(live.ResourceType)+" "+shown(live.Status), "websocket 101")
	equal(t, "refused handshake", shown(failed(s.recorder, "/refused").Status), "403")
	equal(t, "whose headers are unseen", fmt.Sprint(failed(s.recorder, "/refused").HeadersUnseen, live.HeadersUnseen), "true false")
	equal(t, "no tunnel", failed(s.recorder, "/unreachable").Error.String(), "net::ERR_TUNNEL_CONNECTION_FAILED")
	equal(t, "closed by the page", failed(s.recorder, "/never").Cancelled, true)
	equal(t, "excluded", len(all[events.RequestExcluded](s.recorder)), 1)
	s.lacks("hunter2secret", "stranger")
}

// A new target is not paused, so these ask again and again until one request is seen.
const keepAsking = `(function ask() { fetch("/api/" + WHO).then(r => r.text()).finally(() => setTimeout(ask, 50)) })()`

func TestFramesWorkersAndPopupsAreCovered(t *testing.T) {
	s := newScene(t)
	asking := func(who string) string { return strings.Replace(keepAsking, "WHO", `"`+who+`"`, 1) }
	s.serve("/api/", http.StatusOK, "ok")
	s.page("/frame", "<script>"+asking("frame")+`; new Worker("/nested.js")</script>`)
	s.page("/popup", "<script>"+asking("popup")+"</script>")
	for _, who := range []string{"worker", "nested", "shared"} {
		s.serve("/"+who+".js", http.StatusOK, asking(who), "Content-Type", "text/javascript")
	}
	s.page("/host", `<iframe src="`+s.partner+`/frame"></iframe><script>w = new Worker("/worker.js"); sh = new SharedWorker("/shared.js")</script>`)
	s.visit(s.site + "/host")
	s.run(`window.popup = open("/popup")`)

	for _, path := range []string{"/frame", "/api/frame", "/api/worker", "/api/nested"} {
		e := responded(s.recorder, path)
		equal(t, "the tab of "+path, shown(e.Page), s.tab.TargetID)
		equal(t, path+" is a main document", e.MainDocument, false)
	}
	if frame := shown(responded(s.recorder, "/api/frame").Frame); frame == s.tab.TargetID || frame[0] == '?' {
		t.Errorf("the frame's request has the frame %s", frame)
	}
	equal(t, "the tab of a shared worker", shown(responded(s.recorder, "/api/shared").Page), "?not_applicable")
	popup := wait(s.recorder, func(e events.PageAttached) bool { return e.Opener.String() == s.tab.TargetID })
	equal(t, "the tab of the popup's request", shown(responded(s.recorder, "/api/popup").Page), popup.Page.String())
	wait(s.recorder, func(e events.DocumentCommitted) bool { return e.Page == popup.Page })
	equal(t, "announced tabs", len(all[events.PageAttached](s.recorder)), 2)

	s.run(`popup.close()`)
	equal(t, "closed tab", wait[events.PageClosed](s.recorder), events.PageClosed{Page: popup.Page})
}

func TestRequestsBegunBeforeTheWatchAreAccepted(t *testing.T) {
	s := newUnwatchedScene(t)
	s.visit(s.site)
	finish := s.fetchHeld("/slow", "late")
	s.beginWatching()
	finish()

	e := completed(s.recorder, "/slow")
	equal(t, "request", shown(e.Status)+" "+shown(e.StartedAt)+" "+shown(e.Method)+" "+shown(e.Duration), "200 ?not_observed ?not_observed ?not_observed")
}

func TestPageCannotBlindTheObserver(t *testing.T) {
	s := newScene(t)
	s.serve("/after", http.StatusOK, "ok")
	s.routes.HandleFunc("/sink", func(w http.ResponseWriter, r *http.Request) {
		if conn, err := new(websocket.Upgrader).Upgrade(w, r, nil); err == nil {
			_, _, _ = conn.ReadMessage()
			_ = conn.Close()
		}
	})
	s.visit(s.site)
	// The browser writes each of these as six bytes of JSON.
	s.run(`const w = new WebSocket("/sink"); w.onopen = () => w.send("\x01".repeat(3 << 20)); await new Promise(done => w.onclose = done)`)
	s.fetch("/after")

	completed(s.recorder, "/after")
	equal(t, "observer events", s.kinds("observer."), "observer.attached observer.page.attached observer.skipped")
}
