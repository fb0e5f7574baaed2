package sidecar

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hoptrace/hoptrace/events"
	"github.com/hoptrace/hoptrace/sidecar/api"
)

func TestPagingReadsEachEventOnce(t *testing.T) {
	f := start(t, Config{Limits: Limits{Events: 6}})
	b := f.open(api.NewSession{})
	for range 4 {
		b.load(events.ResourceXHR, "https://shop.test/", 200)
	}
	read := func(types ...string) (ids []string) {
		for q := (api.TraceQuery{Paging: api.Paging{Limit: 2}, Types: types}); ; {
			page := ok(f.Trace(f.ctx, b.ID, q))(t)
			equal(t, "dropped", page.DroppedEventCount, 3)
			for _, e := range page.Events {
				ids = append(ids, strings.TrimPrefix(e.ID, "event_"))
			}
			if q.After = page.NextCursor; !page.HasMore {
				equal(t, "the last cursor", page.NextCursor, "event_9")
				return ids
			}
		}
	}
	for filter, want := range map[string]string{"": "4 5 6 7 8 9", "request.*": "4 5 6 7 8 9", "request.started": "4 6 8", "request.failed": "", "proxy": ""} {
		equal(t, "with type "+filter, strings.Join(read(filter), " "), want)
	}
	equal(t, "a misspelt type", refusal(f.Trace(f.ctx, b.ID, api.TraceQuery{Types: []string{"proxy", "request.start"}})), api.InvalidRequest+" type")
	for _, cursor := range []string{"7", "event_", "event_-1", "request_1", "event_10"} {
		equal(t, cursor, refusal(f.Trace(f.ctx, b.ID, api.TraceQuery{Paging: api.Paging{After: cursor}})), api.InvalidCursor+" after")
	}
}

func TestFollowingEndsWithTheSession(t *testing.T) {
	f := start(t, Config{})
	b := f.open(api.NewSession{})
	var types []string
	for update, err := range f.Follow(f.ctx, b.ID, api.TraceQuery{}) {
		types = append(types, ok(update, err)(t).Event.Type)
		switch len(types) {
		case 1:
			b.tell(events.PageAttached{Page: b.page})
		case 2:
			ok(f.CloseSession(f.ctx, b.ID))(t)
		}
	}
	equal(t, "followed", strings.Join(types, " "), "session.configured observer.page.attached session.closed")
}

func TestRequestsAreFiltered(t *testing.T) {
	f := start(t, Config{})
	b := f.open(api.NewSession{})
	b.load(events.ResourceDocument, "https://shop.test/", 200)
	b.load(events.ResourceFetch, "https://shop.test/api/cart", 500)
	b.load(events.ResourceXHR, "https://shop.test/api/me", 200)
	b.load(events.ResourceWebSocket, "wss://shop.test/live", 101)
	for q, want := range map[api.RequestQuery]int{
		{ResourceType: "XHR"}: 2, {ResourceType: " WebSocket "}: 1, {Status: 200}: 2, {Failed: true}: 1,
		{URLContains: "/api/", Status: 200}: 1, {OperationID: "op_0"}: 0,
	} {
		equal(t, fmt.Sprintf("requests for %+v", q), len(ok(f.NetworkRequests(f.ctx, b.ID, q))(t).Requests), want)
	}
	equal(t, "an unknown type", refusal(f.NetworkRequests(f.ctx, b.ID, api.RequestQuery{ResourceType: "pics"})), api.InvalidRequest+" resource_type")
}

func TestAPageHas200EventsUnlessItAsksOtherwise(t *testing.T) {
	f := start(t, Config{})
	b := f.open(api.NewSession{})
	for range 200 {
		b.tell(events.PageAttached{Page: b.page})
	}
	page := ok(f.Trace(f.ctx, b.ID, api.TraceQuery{}))(t)
	equal(t, "the page", fmt.Sprint(len(page.Events), page.HasMore), "200 true")
}

func TestABundleSinceACallLeavesOutWhatCameBefore(t *testing.T) {
	f := start(t, Config{})
	b := f.open(api.NewSession{})
	b.tell(events.ConnectionOpened{Connection: 1}, events.ConnectionOpened{Connection: 2})
	b.load(events.ResourceXHR, "https://shop.test/once", 403)
	b.load(events.ResourceXHR, "https://shop.test/again", 500)
	op := ok(f.StartOperation(f.ctx, b.ID, api.OperationStart{Name: "page.click"}))(t)
	b.tell(events.ConnectionClosed{Connection: 2})
	later := b.load(events.ResourceXHR, "https://shop.test/again", 500)

	got := f.bundle(b.ID, api.BundleOptions{SinceRequestID: op.RequestID})
	if len(got.Connections) != 1 || got.Connections[0].ConnectionID != events.ConnectionID(2).String() {
		t.Errorf("the connections are %+v", got.Connections)
	}
	found := got.Explanation.Findings
	if len(found) != 1 || len(found[0].Evidence.Requests) != 1 || found[0].Evidence.Requests[0].NetworkRequestID != later.ID.String() {
		t.Errorf("the findings are %+v", found)
	}
}
