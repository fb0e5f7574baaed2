package cdpobserve

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/hoptrace/hoptrace/events"
	"github.com/hoptrace/hoptrace/internal/lab"
	"github.com/hoptrace/hoptrace/internal/lab/labtest"
)

func (s *scene) capture(policy CapturePolicy) {
	policy.Enabled = true
	s.watch.SetCapture(s.ctx, policy)
}

// outcome returns a body's text, or the reason for withholding it, and what else is said of it.
func outcome(e events.BodyCaptured) string {
	text := fmt.Sprintf("%q", e.Body.String())
	if e.Withheld != "" {
		text = string(e.Withheld) + e.Body.String()
	}
	if !e.Complete {
		text += " incomplete"
	}
	if e.Oversize {
		text += " oversize"
	}
	return text
}

func (r *recorder) body(suffix string) string {
	r.t.Helper()
	return outcome(bodyOf(r, started(r, suffix).ID))
}

func gzipped(text string) string {
	var buf bytes.Buffer
	w := gzip.NewWriter(&buf)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return buf.String()
}

func TestBodies(t *testing.T) {
	s := newScene(t)
	const text, json = "text/plain", "application/json"
	cases := []struct {
		path, body string
		headers    []string
		want       string
	}{
		{"/plain", "héllo", []string{"Content-Type", text}, `"héllo"`},
		{"/gzip", gzipped("unpacked"), []string{"Content-Type", text, "Content-Encoding", "gzip"}, `"unpacked"`},
		{"/empty", "", nil, `""`},
		{"/at-the-limit", strings.Repeat("a ", 500), []string{"Content-Type", text}, `"` + strings.Repeat("a ", 500) + `"`},
		{"/past-the-limit", strings.Repeat("a ", 500) + "b", []string{"Content-Type", text}, "incomplete_before_redaction oversize"},
		{"/bomb", gzipped(strings.Repeat("a", 1<<20)), []string{"Content-Type", text, "Content-Encoding", "gzip"}, "incomplete_before_redaction oversize"},
		{"/binary", "\x89PNG", []string{"Content-Type", "image/png"}, "binary_content"},
		{"/latin1", "h\xe9llo", []string{"Content-Type", "text/plain; charset=iso-8859-1"}, "invalid_utf8"},
		{"/broken", `{"token": "hunter2secret`, []string{"Content-Type", json}, "invalid_json_before_redaction"},
	}
	for _, c := range cases {
		s.serve(c.path, http.StatusOK, c.body, c.headers...)
	}
	s.serve("/moved", http.StatusFound, "moved", "Location", "/plain?moved=")
	s.visit(s.site)
	s.sync()
	equal(t, "bodies selected before a policy", len(all[events.BodySelected](s.recorder)), 0)

	s.capture(CapturePolicy{ID: 7, MaxBytesPerResponse: 1000})
	for _, c := range cases {
		s.fetch(c.path)
		equal(t, c.path, s.body(c.path), c.want)
	}
	s.fetch("/moved")
	equal(t, "a redirect", s.body("/moved"), "redirect_body_not_kept_by_browser incomplete")
	equal(t, "where it led", s.body("/plain?moved="), `"héllo"`)
	s.run(`await fetch("/plain?head=", {method: "HEAD"})`)
	equal(t, "HEAD", s.body("/plain?head="), `""`)
	s.installServiceWorker()
	s.fetch("/from-worker")
	equal(t, "from a service worker", s.body("/from-worker"), "body_not_kept_by_browser")

	first := wait[events.BodyCaptured](s.recorder)
	equal(t, "metadata", fmt.Sprint(first.Policy, " ", shown(first.ContentType), " ", shown(first.OriginalBytes)), "policy_7 text/plain 6")
	equal(t, "in flight", s.watch.InFlight(), 0)
	s.lacks("hunter2secret")
}

func TestErrorBodiesAreTheOriginals(t *testing.T) {
	s := newScene(t)
	s.serve("/busy", http.StatusServiceUnavailable, "Try later", "Content-Type", "text/plain")
	s.serve("/empty", http.StatusServiceUnavailable, "", "Content-Type", "text/html")
	s.routes.HandleFunc("/chunked", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		w.WriteHeader(http.StatusServiceUnavailable)
		_ = http.NewResponseController(w).Flush()
	})
	s.capture(CapturePolicy{})

	s.visit(s.site + "/busy")
	equal(t, "a 503 with a body", s.body("/busy"), `"Try later"`)
	for _, path := range []string{"/empty", "/chunked"} {
		equal[error](t, path, s.tab.Navigate(s.ctx, s.site+path), lab.NetError("net::ERR_HTTP_RESPONSE_CODE_FAILURE"))
		equal(t, path, s.body(path), `""`)
		equal(t, path+" status", shown(failed(s.recorder, path).Status), "503")
	}
	pages := waitN[events.DocumentCommitted](s.recorder, 3)
	equal(t, "error documents", fmt.Sprint(pages[0].ErrorDocument, pages[1].ErrorDocument, pages[2].ErrorDocument), "false true true")
}

func TestFetchBodySurvivesAnInstantNavigation(t *testing.T) {
	s := newScene(t)
	const answer = `{"success":false,"reason":"expired","token":"hunter2secret"}`
	s.serve("/verify/sized/", http.StatusOK, answer, "Content-Type", "application/json", "Cache-Control", "no-store")
	s.serve("/verify/packed/", http.StatusOK, gzipped(answer), "Content-Type", "application/json", "Content-Encoding", "gzip")
	s.page("/step/", "<p>Next")
	s.visit(s.site)
	s.capture(CapturePolicy{ResourceTypes: []string{"xhr"}})

	for i := range 12 {
		path := fmt.Sprintf("/verify/%s/%d", []string{"sized", "sized", "packed"}[i%3], i)
		read := []string{"r.json()", "null", "r.json()"}[i%3]
		next := fmt.Sprintf("%s/step/%d", []string{s.partner, s.site}[i%2], i)
		s.run(`fetch(%q).then(r => %s).then(() => location = %q)`, path, read, next)
		if got := s.body(path); !strings.Contains(got, "expired") || !strings.HasSuffix(got, `}"`) {
			t.Errorf("%s, read by %s = %s", path, read, got)
		}
		must(t, s.tab.WaitUntil(s.ctx, fmt.Sprintf(`location == %q`, next)))
	}
	s.lacks("hunter2secret")
}

func TestUnreadFetchIsSettled(t *testing.T) {
	s := newScene(t)
	s.serve("/sized", http.StatusOK, "whole", "Content-Type", "text/plain", "Cache-Control", "no-store")
	s.stall("/endless", "a prefix", "", "Cache-Control", "no-store")
	s.visit(s.site)
	s.capture(CapturePolicy{ResourceTypes: []string{"fetch"}})

	s.run(`window.kept = [await fetch("/sized"), await fetch("/endless")]`)
	equal(t, "a body of its declared length", s.body("/sized"), `"whole"`)
	s.sync()
	equal(t, "in flight", s.watch.InFlight(), 1)
	s.visit(s.partner)
	equal(t, "a body with no end", s.body("/endless"), "incomplete_before_redaction incomplete")
	s.lacks("a prefix")
}

func TestCutBodyIsWithheld(t *testing.T) {
	s := newScene(t)
	finish := s.stall("/cut", "password=hunter2se", "", "Content-Length", "100")
	s.visit(s.site)
	s.capture(CapturePolicy{})
	s.run(`window.reading = (await fetch("/cut")).text().catch(() => {})`)
	finish()
	equal(t, "body", s.body("/cut"), "incomplete_before_redaction incomplete")
	s.lacks("hunter2se")
}

func TestPolicySelectsEachHop(t *testing.T) {
	s := newScene(t)
	s.serve("/api/ok", http.StatusOK, "ok")
	s.serve("/api/no", http.StatusForbidden, "no")
	s.serve("/other", http.StatusForbidden, "other")
	s.serve("/in", http.StatusFound, "", "Location", "/api/no?in=")
	s.serve("/api/out", http.StatusFound, "", "Location", "/other?out=")
	s.visit(s.site)
	s.capture(CapturePolicy{URLPrefixes: []string{strings.ToUpper(s.site) + ":443/api/"}, StatusCodes: []int{403}})
	for _, path := range []string{"/api/ok", "/api/no", "/other", "/in", "/api/out"} {
		s.fetch(path)
	}
	s.run(`await new Promise(done => { const i = new Image; i.onerror = done; i.src = "/api/no?image=" })`)
	s.sync()

	var selected []string
	for _, e := range all[events.BodySelected](s.recorder) {
		selected = append(selected, wait(s.recorder, func(r events.RequestStarted) bool { return r.ID == e.Request }).URL.String())
	}
	equal(t, "selected", strings.Join(selected, " "), s.site+"/api/no "+s.site+"/api/no?in=")
}

func TestPolicyChanges(t *testing.T) {
	s := newScene(t)
	finishOld := s.stall("/old", "begun ", "hunter2secret")
	s.serve("/now", http.StatusOK, "now")
	s.visit(s.site)
	finishLate := s.fetchHeld("/late", "asked before, answered after")
	started(s.recorder, "/late")

	s.capture(CapturePolicy{ID: 1})
	finishLate()
	equal(t, "a request older than the policy", s.body("/late"), "body_not_kept_by_browser")
	s.run(`window.old = (await fetch("/old")).text()`)
	responded(s.recorder, "/old")
	s.capture(CapturePolicy{ID: 2})
	finishOld()
	equal(t, "a body in flight", s.body("/old"), "policy_superseded incomplete")
	s.fetch("/now?new=")
	equal(t, "the new policy", bodyOf(s.recorder, started(s.recorder, "?new=").ID).Policy, 2)

	s.capture(CapturePolicy{ID: 3, ExpiresAt: time.Now()})
	s.fetch("/now?expired=")
	s.sync()
	s.watch.SetCapture(s.ctx, CapturePolicy{ID: 4})
	s.fetch("/now?off=")
	s.sync()
	equal(t, "bodies selected", len(all[events.BodySelected](s.recorder)), 3)
	s.lacks("hunter2secret")
}

func TestOneTabsPolicyLeavesAnothersAlone(t *testing.T) {
	s := newScene(t)
	s.serve("/latin1/", http.StatusOK, "h\xe9llo", "Content-Type", "text/plain; charset=iso-8859-1")
	s.visit(s.site)
	s.capture(CapturePolicy{})
	// The renderer would transcode this body, so only the browser's own buffer shows it to be invalid.
	original := func(when string) {
		t.Helper()
		s.run(`await new Promise(done => { const x = new XMLHttpRequest; x.onloadend = done; x.open("GET", "/latin1/%s"); x.send() })`, when)
		equal(t, when, s.body(when), "invalid_utf8")
	}
	other := labtest.Tab(t, s.browser, lab.TabConfig{NewContext: true})
	w, _ := recordReady(t, s.observer, WatchConfig{TargetID: other.TargetID, Origins: AnyOrigin()})
	original("beside-a-plain-watch")
	w.SetCapture(s.ctx, CapturePolicy{Enabled: true})
	w.SetCapture(s.ctx, CapturePolicy{})
	original("after-its-capture-ends")
	w.SetCapture(s.ctx, CapturePolicy{Enabled: true})
	w.Close()
	s.sync()
	original("after-it-closes")
	other.Close()
	w, _ = recordReady(t, s.observer, WatchConfig{TargetID: s.tab.TargetID, Origins: AnyOrigin()})
	w.Close()
	must(t, s.watch.Ready(s.ctx))
	original("after-the-tab-came-back")
}

func TestBodiesOfFramesAndWorkers(t *testing.T) {
	s := newScene(t)
	s.serve("/api/", http.StatusOK, "answer", "Content-Type", "text/plain")
	s.serve("/worker.js", http.StatusOK, strings.Replace(keepAsking, "WHO", `"worker"`, 1), "Content-Type", "text/javascript")
	s.page("/frame", "<p>Framed<script>"+strings.Replace(keepAsking, "WHO", `"frame"`, 1)+"</script>")
	s.page("/host", `<iframe src="`+s.partner+`/frame"></iframe><script>w = new Worker("/worker.js")</script>`)
	s.capture(CapturePolicy{})
	s.visit(s.site + "/host")

	equal(t, "a frame's fetch", s.body("/api/frame"), `"answer"`)
	equal(t, "a worker's fetch", s.body("/api/worker"), `"answer"`)
	if got := s.body(s.partner + "/frame"); !strings.Contains(got, "Framed") {
		t.Errorf("a frame's document = %s", got)
	}
}
