package sidecar

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/hoptrace/hoptrace/events"
	"github.com/hoptrace/hoptrace/internal/lab/labtest"
	"github.com/hoptrace/hoptrace/sidecar/api"
)

func TestOnlyTheBrowserOrADriverFreshensTheState(t *testing.T) {
	f := start(t, Config{})
	b := f.open(api.NewSession{})
	b.tell(events.PageAttached{Page: b.page})
	before := ok(f.DebugState(f.ctx, b.ID))(t).Snapshot.CapturedAt
	ok(f.ConfigureCapture(f.ctx, b.ID, api.CapturePolicy{Enabled: new(true)}))(t)
	b.tell(events.ConnectionOpened{Connection: 1}, events.ObserverDetached{}, events.ObserverUnavailable{})
	ok(f.CloseSession(f.ctx, b.ID))(t)
	equal(t, "captured_at", ok(f.DebugState(f.ctx, b.ID))(t).Snapshot.CapturedAt, before)
}

func TestANewBrowserDoesNotInheritTheTabsOfTheLast(t *testing.T) {
	f := start(t, Config{})
	b := f.open(api.NewSession{})
	b.tell(events.ObserverAttached{}, events.DocumentCommitted{Page: b.page, Sequence: 1}, events.ObserverDetached{})
	equal(t, "the last state, with the browser gone", ok(f.DebugState(f.ctx, b.ID))(t).Page.TargetID, "TAB1")
	b.tell(events.ObserverAttached{}, events.PageAttached{Page: b.Name("TAB2")})
	state := ok(f.DebugState(f.ctx, b.ID))(t)
	equal(t, "the page", state.Page.TargetID, "TAB2")
	equal(t, "pages", len(state.Pages), 1)
}

func TestTheStateKeepsItsURLsApartAndCountsCookies(t *testing.T) {
	f := start(t, Config{})
	b := f.open(api.NewSession{})
	b.tell(
		events.DocumentCommitted{Page: b.page, URL: b.URL("https://shop.test/"), Sequence: 1},
		events.DocumentURLChanged{Page: b.page, URL: b.URL("https://shop.test/cart"), Sequence: 1},
		events.DocumentRequested{Page: b.page, Request: 1, URL: b.URL("https://shop.test/pay")},
		events.DocumentRequested{Page: b.page, Request: 2, URL: b.URL("https://shop.test/login"), Redirect: true},
		events.DocumentResponded{Page: b.page, Request: 2, URL: b.URL("https://shop.test/login"), Status: 503},
		events.CookiesCounted{Count: 2, OmittedDomainCount: 1, SessionCookieCount: 1, EarliestExpiry: events.Known[int64](1767605400)},
	)
	state := ok(f.DebugState(f.ctx, b.ID))(t)
	p := state.Page
	equal(t, "the URLs", *p.RequestedURL+" "+*p.ResponseURL+" "+*p.DocumentURL, "https://shop.test/pay https://shop.test/login https://shop.test/cart")
	equal(t, "the earliest expiry", state.Cookies.EarliestExpiry.String(), "2026-01-05 09:30:00 +0000 UTC")
	equal(t, "domains not listed", state.Cookies.OmittedDomainCount, 1)
}

func TestAStateIsStaleAfterASecond(t *testing.T) {
	reg := newRegistry(Config{}.withDefaults())
	defer reg.shutdown()
	s := ok(reg.add(api.NewSession{ID: "s"}))(t)
	for age, want := range map[time.Duration]string{time.Second: "1000 false", time.Second + time.Millisecond: "1001 true"} {
		s.locked(func() {
			reg.now = func() events.Instant { return s.createdAt.Add(age) }
			snapshot := s.state().Snapshot
			equal(t, "age_ms and stale", fmt.Sprint(snapshot.AgeMS, snapshot.Stale), want)
		})
	}
}

func TestNoReadWaitsForACallThatWaitsForTheBrowser(t *testing.T) {
	f := start(t, Config{})
	b := f.open(api.NewSession{})
	r := b.load(events.ResourceXHR, "https://shop.test/", 200)
	s := ok(f.service.sessions.find(b.ID))(t)
	s.control.Lock()
	defer s.control.Unlock()

	ctx := labtest.Context(t)
	ok(f.DebugState(ctx, b.ID))(t)
	ok(f.Trace(ctx, b.ID, api.TraceQuery{}))(t)
	ok(f.NetworkRequest(ctx, b.ID, r.ID.String()))(t)
	ok(f.Explain(ctx, b.ID))(t)
	ok(f.DebugBundle(ctx, b.ID, api.BundleOptions{}))(t)
	ok(f.Sessions(ctx, api.SessionQuery{}))(t)
}

func TestADocumentBorrowsNothingFromTheOneBefore(t *testing.T) {
	f := start(t, Config{})
	b := f.open(api.NewSession{})
	b.tell(
		events.DocumentResponded{Page: b.page, Request: 1, URL: b.URL("https://shop.test/busy"), Status: 503},
		events.DocumentCommitted{Page: b.page, Request: 1, URL: b.URL("https://shop.test/busy"), Sequence: 1},
		events.DocumentCommitted{Page: b.page, URL: b.URL("https://shop.test/"), Sequence: 2, Restored: true},
		events.DocumentRead{Page: b.page, Sequence: 1, Title: events.Known(b.Text("Busy"))},
	)
	page := ok(f.DebugState(f.ctx, b.ID))(t).Page
	for _, field := range []string{"target_http_status", "response_url", "network_request_id", "title"} {
		equal(t, "why there is no "+field, page.Unknown[field], "not_observed")
	}
}

func TestHeadersThatWereNotSeenOrNotKeptAreNotTakenForNone(t *testing.T) {
	f := start(t, Config{})
	b := f.open(api.NewSession{})
	r, ref := b.request(events.ResourceWebSocket, "wss://shop.test/"), events.AttemptRef{Connection: 1, Attempt: 2}
	b.tell(
		events.RequestFailed{Request: r, Response: events.Response{Status: events.Known(403), HeadersUnseen: true}},
		events.AttemptStarted{AttemptRef: ref},
		events.ConnectResponse{AttemptRef: ref, Status: 503, Headers: b.Headers(http.Header{"Via": {strings.Repeat("x", 2049)}})},
	)
	equal(t, "a WebSocket's", fmt.Sprint(ok(f.NetworkRequest(f.ctx, b.ID, r.ID.String()))(t).Response.HeaderUnavailability), "map[*:not_observed]")
	reply := ok(f.Connections(f.ctx, b.ID, api.Paging{}))(t).Connections[0].Attempts[0].ProviderReply
	equal(t, "a provider's", fmt.Sprint(reply.HeaderUnavailability), "map[via:value_too_long]")
}

func TestAnOwnedBrowserThatHasGoneIsNotAwaited(t *testing.T) {
	for owned, want := range map[bool]int{false: 2, true: 1} {
		f := start(t, Config{OwnsBrowsers: owned})
		b := f.open(api.NewSession{})
		b.tell(events.ObserverUnavailable{}, events.ObserverAttached{}, events.ObserverDetached{}, events.ObserverUnavailable{})
		equal(t, fmt.Sprint("spells, with OwnsBrowsers ", owned), len(f.trace(b.ID, "observer.unavailable").Events), want)
	}
}
