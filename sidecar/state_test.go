package sidecar

import (
	"testing"

	"github.com/hoptrace/hoptrace/events"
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
		events.CookiesCounted{Count: 2, SessionCookieCount: 1, EarliestExpiry: events.Known[int64](1767605400)},
	)
	state := ok(f.DebugState(f.ctx, b.ID))(t)
	p := state.Page
	equal(t, "the URLs", *p.RequestedURL+" "+*p.ResponseURL+" "+*p.DocumentURL, "https://shop.test/pay https://shop.test/login https://shop.test/cart")
	equal(t, "the earliest expiry", state.Cookies.EarliestExpiry.String(), "2026-01-05 09:30:00 +0000 UTC")
}
