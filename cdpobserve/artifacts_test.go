package cdpobserve

import (
	"bytes"
	"errors"
	"image/png"
	"net/http"
	"strings"
	"testing"

	"github.com/hoptrace/hoptrace/cdpobserve/internal/cdptest"
	"github.com/hoptrace/hoptrace/events"
	"github.com/hoptrace/hoptrace/events/redact"
	"github.com/hoptrace/hoptrace/internal/lab"
)

func TestArtifacts(t *testing.T) {
	s := newScene(t)
	s.page("/form", `<p>Sign in<input id=name><textarea id=note></textarea><script>var key = "script-secret"</script>`)
	s.visit(s.site + "/form")
	must(t, s.tab.Type(s.ctx, "#name", "typed-secret"))
	must(t, s.tab.Type(s.ctx, "#note", "typed-secret"))
	s.sync()

	got, err := s.watch.Artifacts(s.ctx, ArtifactRequest{HTML: true, Screenshot: true})
	must(t, err)
	equal(t, "document", got.URL.String(), s.site+"/form")
	equal(t, "sequence", got.DocumentSequence, 1)
	if html := got.HTML.String(); !got.HasHTML || !strings.Contains(html, "Sign in") || strings.Contains(html, "secret") {
		t.Errorf("HTML = %q", html)
	}
	_, err = png.DecodeConfig(bytes.NewReader(got.PNG))
	must(t, err)

	s.provider.SetHost(hostOf(s.partner), lab.Behavior{Mode: lab.Refuse})
	_ = s.tab.Navigate(s.ctx, s.partner) // fails, as staged
	s.sync()
	got, err = s.watch.Artifacts(s.ctx, ArtifactRequest{TargetID: s.tab.TargetID, HTML: true})
	must(t, err)
	equal(t, "the error page is read", strings.Contains(got.HTML.String(), "ERR_TUNNEL_CONNECTION_FAILED") && got.PNG == nil, true)

	s.visit(s.stranger)
	s.sync()
	for id, want := range map[string]error{s.tab.TargetID: ErrNotAllowed, "NO-SUCH-TAB": ErrTargetNotFound} {
		if got, err = s.watch.Artifacts(s.ctx, ArtifactRequest{TargetID: id, HTML: true, Screenshot: true}); !errors.Is(err, want) || got.HasHTML || got.PNG != nil || !got.URL.IsZero() {
			t.Errorf("Artifacts = %+v, %v, want nothing and %v", got, err, want)
		}
	}
}

func TestPlantedSecretsReachNoEvent(t *testing.T) {
	s := newUnwatchedScene(t)
	const password = "route/pass+word9"
	redactor := redact.New(nil)
	redactor.AddLogin("route-user-77", password)
	s.observer, _ = observe(t, s.browser.Endpoint)
	s.watch, s.recorder = recordReady(t, s.observer, WatchConfig{BrowserContextID: s.tab.BrowserContextID, Origins: AnyOrigin(), Redactor: redactor})
	s.capture(CapturePolicy{})
	s.routes.HandleFunc("/guarded", func(w http.ResponseWriter, r *http.Request) {
		if _, _, ok := r.BasicAuth(); !ok {
			w.Header().Set("WWW-Authenticate", "Basic")
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		w.Header().Set("Set-Cookie", "route-user-77=cookie-planted")
		http.Redirect(w, r, "/landing?code=query-planted#fragment-planted", http.StatusFound)
	})
	s.serve("/landing", http.StatusOK, `<title>Hello `+password+`</title><p>Hi route-user-77<input value="value-planted"><textarea>area-planted</textarea>
		<!-- comment-planted --><script>window.key = "script-planted"</script>`,
		"Content-Type", "text/html", "Server", "edge "+password, "X-Session", "header-planted")
	s.serve("/api", http.StatusOK, `{"password":"json-planted","ok":false}`, "Content-Type", "application/json")

	s.visit(strings.Replace(s.site, "://", "://visitor:login-planted@", 1) + "/guarded")
	equal(t, "cookies of the hop that was challenged", len(wait[events.CookiesSet](s.recorder).Stored), 1)
	s.run(`await (await fetch(location.origin + "/api", {method: "POST", body: "post-planted", headers: {Authorization: "Bearer bearer-planted"}})).text()`)
	s.excerpt()
	bodyOf(s.recorder, started(s.recorder, "/api").ID)
	s.sync()
	equal(t, "bodies kept", len(all(s.recorder, func(e events.BodyCaptured) bool { return e.Body.String() != "" })), 2)
	s.lacks("planted", password, "route-user-77")
}

func TestArtifactsOfAChangingOrFailingTab(t *testing.T) {
	s := newScript(t)
	s.Answer("Page.captureScreenshot", `{"data":"`+strings.Repeat("AAAA", 8<<20/3+1)+`"}`)
	got, err := s.watch.Artifacts(s.ctx, ArtifactRequest{TargetID: "TAB", HTML: true, Screenshot: true})
	if err == nil || !strings.Contains(err.Error(), "over 8 MiB") || got.PNG != nil || !strings.Contains(got.HTML.String(), "Shop") {
		t.Errorf("with too large a screenshot: HTML %q, error %v", got.HTML, err)
	}

	s.Answer("DOM.getOuterHTML", `{"outerHTML":"`+strings.Repeat("x", maxMarkupBytes+1)+`"}`)
	if got, err = s.watch.Artifacts(s.ctx, ArtifactRequest{TargetID: "TAB", HTML: true}); err == nil || got.HasHTML {
		t.Errorf("with too large a document: %v", err)
	}

	s.Answer("DOM.getOuterHTML", `{"outerHTML":"`+strings.Repeat("<p>"+strings.Repeat("word ", 200), 2200)+`"}`)
	got, err = s.watch.Artifacts(s.ctx, ArtifactRequest{TargetID: "TAB", HTML: true})
	if size := len(got.HTML.String()); err != nil || !got.HTML.Truncated() || size > 2<<20 || size < 2<<20-100 {
		t.Errorf("with a long document: %d bytes, error %v", size, err)
	}

	s.Answer("Page.captureScreenshot", `{"data":"AAAA"}`)
	s.Answer("Page.getNavigationHistory", `{"currentIndex":0,"entries":[{"url":"https://bank.test/"}]}`)
	if got, err = s.watch.Artifacts(s.ctx, ArtifactRequest{TargetID: "TAB", Screenshot: true}); !errors.Is(err, ErrDocumentChanged) || got.PNG != nil {
		t.Errorf("with the browser ahead of its renderer: PNG %v, error %v", got.PNG, err)
	}

	s.Answer("DOM.getDocument", `{"root":{"backendNodeId":1,"documentURL":"https://bank.test/"}}`)
	if got, err = s.watch.Artifacts(s.ctx, ArtifactRequest{TargetID: "TAB", HTML: true}); !errors.Is(err, ErrDocumentChanged) || got.HasHTML {
		t.Errorf("with the renderer ahead of its news: %d bytes of HTML, error %v", len(got.HTML.String()), err)
	}

	s.Answer("DOM.getDocument", `{"root":{"backendNodeId":1,"documentURL":"`+scriptedSite+`/"}}`)
	s.Handle("DOM.getOuterHTML", func(c cdptest.Command) {
		s.Emit("S-TAB", "Page.frameNavigated", `{"frame":{"id":"TAB","loaderId":"BANK","url":"https://bank.test/"}}`)
		s.Reply(c, `{"outerHTML":"<p>Balance"}`)
	})
	if got, err = s.watch.Artifacts(s.ctx, ArtifactRequest{TargetID: "TAB", HTML: true}); !errors.Is(err, ErrDocumentChanged) || got.HTML.String() != "" {
		t.Errorf("with a navigation in between: HTML %q, error %v", got.HTML, err)
	}
}
