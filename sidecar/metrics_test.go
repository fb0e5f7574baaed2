package sidecar

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/hoptrace/hoptrace/events"
	"github.com/hoptrace/hoptrace/proxy"
	"github.com/hoptrace/hoptrace/sidecar/api"
)

func (f *fixture) scrape() string {
	page := httptest.NewRecorder()
	f.service.sessions.metrics.handler().ServeHTTP(page, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	equal(f.tb, "the scrape's status", page.Code, http.StatusOK)
	return page.Body.String()
}

// metric is the sum of the series that begin with "hoptrace_" and prefix, or -1 if there is none.
func (f *fixture) metric(prefix string) float64 {
	sum := -1.0
	for line := range strings.Lines(f.scrape()) {
		if strings.HasPrefix(line, "hoptrace_"+prefix) {
			sum = max(sum, 0) + ok(strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndex(line, " "):]), 64))(f.tb)
		}
	}
	return sum
}

func (f *fixture) wantMetrics(want map[string]float64) {
	f.tb.Helper()
	for prefix, n := range want {
		equal(f.tb, prefix, f.metric(prefix), n)
	}
}

// moodyProvider refuses refused.test, hangs up on mute.test, holds any other tunnel open, and answers any other request.
func moodyProvider(t *testing.T) (addr string) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case strings.HasPrefix(r.Host, "refused.test"):
			w.WriteHeader(http.StatusServiceUnavailable)
		case strings.HasPrefix(r.Host, "mute.test"):
			panic(http.ErrAbortHandler)
		case r.Method == http.MethodConnect:
			conn, _, _ := http.NewResponseController(w).Hijack()
			defer conn.Close()
			_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\n\r\n")
			_, _ = io.Copy(io.Discard, conn)
		default:
			_, _ = io.WriteString(w, "hello")
		}
	}))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

// askProxy sends a request line to a session's port, and returns the connection once the reply's head has come.
func askProxy(t *testing.T, s api.Session, line string) net.Conn {
	conn := ok(net.Dial("tcp", strings.TrimPrefix(s.ProxyURL, "http://")))(t)
	t.Cleanup(func() { conn.Close() })
	ok(fmt.Fprintf(conn, "%s HTTP/1.1\r\nHost: site.test\r\n\r\n", line))(t)
	ok(bufio.NewReader(conn).ReadString('\n'))(t)
	return conn
}

func TestAGroupCountsEachAttemptAndItsFindingOnce(t *testing.T) {
	acme := ok(proxy.ParseUpstream(moodyProvider(t)))(t).WithAlias("acme")
	f := start(t, Config{Policy: Policy{Aliases: map[string]proxy.Upstream{"acme": acme}}})
	var members []api.Session
	for range 3 {
		members = append(members, f.open(api.NewSession{Group: "crew", Upstream: "acme"}).Session)
	}
	f.wantMetrics(map[string]float64{`attempts_total{outcome="refused",upstream="acme"}`: 0, "findings_total": 0})

	tunnel := askProxy(t, members[0], "CONNECT site.test:443")
	for _, line := range []string{"CONNECT refused.test:443", "CONNECT refused.test:443", "GET http://site.test/", "GET http://mute.test/"} {
		askProxy(t, members[0], line)
	}
	f.eventually("the plain response has ended", func() bool { return f.metric(`relayed_bytes_total{direction="to_client",upstream="acme"}`) == 5 })
	f.wantMetrics(map[string]float64{"tunnels_open": 1, "connections_limit": 10_000})
	if open := f.metric("connections_open"); open < 1 {
		t.Errorf("%v connections are open, beside a tunnel", open)
	}
	ok(io.WriteString(tunnel, "abc"))(t)
	tunnel.Close()
	f.eventually("the tunnel has ended", func() bool { return f.metric("tunnels_open") == 0 })
	for _, s := range members {
		ok(f.CloseSession(f.ctx, s.ID))(t)
		equal(t, "the member's own count", ok(f.Explain(f.ctx, s.ID))(t).Findings[0].Count, 2)
	}
	f.wantMetrics(map[string]float64{
		"attempts_total": 5,
		`attempts_total{outcome="connected",upstream="acme"}`:                    2,
		`attempts_total{outcome="refused",upstream="acme"}`:                      2,
		`attempts_total{outcome="closed",upstream="acme"}`:                       1,
		`attempt_phase_seconds_count{phase="dial",upstream="acme"}`:              3,
		`attempt_phase_seconds_count{phase="connect_reply",upstream="acme"}`:     1,
		`relayed_bytes_total{direction="from_client",upstream="acme"}`:           3,
		`findings_total{hop="provider",kind="provider_refused",upstream="acme"}`: 2,
		"connections_open": 0,
	})
	// Each of the five attempts sent a head, and all but one got one.
	if up, down := f.metric(`billed_bytes_total{direction="up",upstream="acme"}`), f.metric(`billed_bytes_total{direction="down",upstream="acme"}`); up < 5*45 || down < 4*60 {
		t.Errorf("billed %v up and %v down", up, down)
	}
}

func TestAnUpstreamsCountersAreZeroBeforeItsFirstSession(t *testing.T) {
	provider := ok(proxy.ParseUpstream(moodyProvider(t)))(t)
	f := start(t, Config{Policy: Policy{Aliases: map[string]proxy.Upstream{"first": provider.WithAlias("first")}}})
	f.service.Reload(Policy{Aliases: map[string]proxy.Upstream{"second": provider.WithAlias("second")}})
	for _, upstream := range []string{"first", "second", "direct", "unnamed"} {
		f.wantMetrics(map[string]float64{
			`attempts_total{outcome="refused",upstream="` + upstream + `"}`:                            0,
			`findings_total{hop="provider",kind="provider_auth_rejected",upstream="` + upstream + `"}`: 0,
		})
	}
}

func TestNoLabelHoldsAHostOrALogin(t *testing.T) {
	addr := moodyProvider(t)
	f := start(t, Config{})
	b := f.open(api.NewSession{ID: "job", Upstream: "http://planted-user:planted-password@" + addr})
	ok(f.ConfigureCapture(f.ctx, b.ID, api.CapturePolicy{Enabled: new(true), URLPrefixes: []string{"https://site.test/planted-path"}}))(t)
	for _, line := range []string{"CONNECT site.test:443", "CONNECT refused.test:443", "GET http://site.test/planted-path?q=planted-query"} {
		askProxy(t, b.Session, line)
	}
	b.capture(f.policy(b.ID), b.load(events.ResourceXHR, "https://site.test/planted-path", 500), "planted-body")
	f.eventually("the tallies have counted it all", func() bool { return f.metric("findings_total") == 2 && f.metric("joins_total") == 1 })
	f.wantMetrics(map[string]float64{`attempts_total{outcome="connected",upstream="unnamed"}`: 2, `capture_retained_bytes{session="job"}`: 12})
	if leak := regexp.MustCompile(`.*(planted|\.test|127\.0\.0\.1).*`).FindString(f.scrape()); leak != "" {
		t.Errorf("the metrics hold %s", leak)
	}
}

func TestCaptureSeriesGoWithTheirSession(t *testing.T) {
	f := start(t, Config{Limits: Limits{ObservedSessions: 2}})
	capture := func(id string, budget int) {
		ok(f.ConfigureCapture(f.ctx, id, api.CapturePolicy{Enabled: new(true), MaxBytesPerResponse: 1024, MaxTotalBytes: budget}))(t)
	}
	withSeries := func() string {
		var ids []string
		for _, m := range regexp.MustCompile(`session="(\w+)"`).FindAllStringSubmatch(f.scrape(), -1) {
			ids = append(ids, m[1])
		}
		slices.Sort(ids)
		return strings.Join(ids, "")
	}
	var b *feed
	for _, id := range []string{"a", "b", "c"} {
		b = f.open(api.NewSession{ID: id})
		capture(id, 2048)
	}
	equal(t, "series, past the limit", withSeries(), "bbbccc")
	for range 3 {
		b.capture(f.policy("c"), b.load(events.ResourceXHR, "https://site.test/", 200), strings.Repeat("word ", 200))
	}
	f.wantMetrics(map[string]float64{`capture_retained_bytes{session="c"}`: 2000, `capture_budget_bytes{session="c"}`: 2048, "capture_evictions_total": 1})
	capture("c", 1024)
	f.wantMetrics(map[string]float64{`capture_retained_bytes{session="c"}`: 1000, "capture_evictions_total": 2})

	ok(f.CloseSession(f.ctx, "c"))(t)
	equal(t, "series, after a close", withSeries(), "bbb")
	f.pass(time.Hour)
	f.service.sessions.sweep()
	equal(t, "series, after expiry", withSeries(), "")
	f.wantMetrics(map[string]float64{`events_dropped_total{reason="displaced"}`: 2, "capture_evictions_total": 2})
}

func TestAScrapeCountsAllThatCameBeforeIt(t *testing.T) {
	f := start(t, Config{})
	b := f.open(api.NewSession{ID: "a"})
	ok(f.ConfigureCapture(f.ctx, "a", api.CapturePolicy{Enabled: new(true), MaxBytesPerResponse: 1024, MaxTotalBytes: 1024}))(t)
	policy := f.policy("a")
	for earlier := range 50 {
		b.capture(policy, b.load(events.ResourceXHR, "https://site.test/", 200), strings.Repeat("word ", 200))
		equal(t, "bodies evicted", f.metric("capture_evictions_total"), float64(earlier))
	}
}

func TestWhatWaitsForATallyCountsWhenItsEvidenceGoes(t *testing.T) {
	f := start(t, Config{Limits: Limits{Events: 4}})
	b := f.open(api.NewSession{})
	const requests = maxUntallied + 10
	b.load(events.ResourceXHR, "https://site.test/", 500)
	for range requests - 1 {
		b.load("image", "https://site.test/", 200)
	}
	dropped := f.trace(b.ID).DroppedEventCount
	f.pass(time.Hour)
	f.service.sessions.sweep()
	f.wantMetrics(map[string]float64{
		"joins_total": requests, `findings_total{hop="beyond_proxy",kind="http_error",upstream="direct"}`: 1,
		`events_dropped_total{reason="evicted"}`: float64(dropped), `events_dropped_total{reason="expired"}`: 4,
	})
}

func TestEveryFailureIsAnOutcomeThatTheManualExplains(t *testing.T) {
	manual := string(ok(os.ReadFile("../docs/metrics.md"))(t))
	declared := regexp.MustCompile(`Failure = "(\w+)"`).FindAllStringSubmatch(string(ok(os.ReadFile("../events/attempt.go"))(t)), -1)
	declared = append(declared, []string{1: string(challenged)}) // which only the metrics tell apart
	equal(t, "the classes of failure", len(failures), len(declared))
	for _, m := range declared {
		if !slices.Contains(failures, events.Failure(m[1])) || !strings.Contains(manual, "`"+m[1]+"`") {
			t.Errorf("%s is not counted, or not in docs/metrics.md", m[1])
		}
	}
}

func TestCountingAnEventAllocatesNothing(t *testing.T) {
	f := start(t, Config{})
	m := routeMetrics{f.service.sessions.metrics, &ok(f.service.sessions.find(f.open(api.NewSession{}).ID))(t).openRoute().series}
	all := []events.Event{
		events.ConnectionOpened{}, events.AttemptConnected{Phases: events.Phases{Dial: events.Known(events.Millis(1))}},
		events.HTTPResponse{}, events.AttemptFailed{Failure: events.FailureRefused}, events.AttemptEnded{}, events.ConnectionClosed{},
	}
	equal(t, "allocations", testing.AllocsPerRun(1000, func() {
		for _, e := range all {
			m.Publish(0, e)
			m.recorded(e, 1, 0)
		}
	}), 0)
}
