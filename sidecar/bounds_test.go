package sidecar

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hoptrace/hoptrace/events"
	"github.com/hoptrace/hoptrace/sidecar/api"
)

func TestA65thPageEvictsAClosedOneThenTheLongestIdle(t *testing.T) {
	f := start(t, Config{})
	b := f.open(api.NewSession{})
	show := func(n int) { b.tell(events.DocumentCommitted{Page: b.Name(fmt.Sprint("TAB", n)), Sequence: 1}) }
	gone := func() (tabs []int) {
		pages := ok(f.DebugState(f.ctx, b.ID))(t).Pages
		equal(t, "pages", len(pages), 64)
		for n := range 64 {
			if !slices.ContainsFunc(pages, func(p api.Page) bool { return p.TargetID == fmt.Sprint("TAB", n) }) {
				tabs = append(tabs, n)
			}
		}
		return tabs
	}
	for n := range 64 {
		show(n)
	}
	show(0)
	b.tell(events.PageClosed{Page: b.Name("TAB40")})
	show(64)
	equal(t, "gone for a 65th", fmt.Sprint(gone()), "[40]")
	show(65)
	equal(t, "gone for a 66th", fmt.Sprint(gone()), "[1 40]")
}

func TestAConnectionLists64AttemptsAndKeepsItsFailures(t *testing.T) {
	f := start(t, Config{})
	b := f.open(api.NewSession{})
	failed := events.AttemptRef{Connection: 1, Attempt: 1}
	b.tell(events.AttemptStarted{AttemptRef: failed}, events.AttemptFailed{AttemptRef: failed})
	for n := range events.AttemptID(99) {
		ref := events.AttemptRef{Connection: 1, Attempt: n + 2}
		b.tell(events.AttemptStarted{AttemptRef: ref}, events.AttemptEnded{AttemptRef: ref, Traffic: events.Traffic{BytesToClient: 1}})
	}
	c := ok(f.Connections(f.ctx, b.ID, api.Paging{}))(t).Connections[0]
	equal(t, "listed, dropped and bytes", fmt.Sprint(len(c.Attempts), c.DroppedAttemptCount, c.BytesToClient), "64 36 99")
	equal(t, "the first", c.Attempts[0].Outcome, "failed")
}

func TestClosedConnectionsAreBoundedAndFailuresKeepHalf(t *testing.T) {
	f := start(t, Config{})
	b := f.open(api.NewSession{})
	b.tell(events.ConnectionOpened{Connection: 1000})
	for n := range events.ConnectionID(600) {
		if ref := (events.AttemptRef{Connection: n + 1, Attempt: events.AttemptID(n + 1)}); n < 300 {
			b.tell(events.AttemptStarted{AttemptRef: ref}, events.AttemptFailed{AttemptRef: ref})
		}
		b.tell(events.ConnectionClosed{Connection: n + 1})
	}
	list, held := ok(f.Connections(f.ctx, b.ID, api.Paging{Limit: 1000}))(t), map[string]int{}
	for _, c := range list.Connections {
		switch {
		case c.ClosedAt == nil:
			held["open"]++
		case len(c.Attempts) > 0:
			held["failed"]++
		default:
			held["well"]++
		}
	}
	equal(t, "held", fmt.Sprint(held), "map[failed:128 open:1 well:128]")
	equal(t, "dropped", list.DroppedConnectionCount, 600-256)
}

func TestAnOversizeHeadIsRefused(t *testing.T) {
	f := start(t, Config{})
	for size, want := range map[int]int{63 << 10: http.StatusOK, 80 << 10: http.StatusRequestHeaderFieldsTooLarge} {
		req := ok(http.NewRequestWithContext(f.ctx, http.MethodGet, f.service.APIURL()+"/healthz", nil))(t)
		req.Header.Set("X-Padding", strings.Repeat("x", size))
		req.Close = true
		resp, err := new(http.Transport).RoundTrip(req)
		if err != nil {
			t.Fatal(err)
		}
		resp.Body.Close()
		equal(t, fmt.Sprint("the status for ", size, " bytes"), resp.StatusCode, want)
	}
}

func TestNeitherStreamsNorIdleConnectionsKeepAProbeOut(t *testing.T) {
	f := start(t, Config{})
	ask := func(path string) net.Conn {
		conn := ok(new(net.Dialer).DialContext(f.ctx, "tcp", f.service.listener.Addr().String()))(t)
		t.Cleanup(func() { conn.Close() })
		ok(fmt.Fprintf(conn, "GET %s HTTP/1.1\r\nHost: localhost\r\n\r\n", path))(t)
		return conn
	}
	status := func(conn net.Conn) string {
		start := make([]byte, len("HTTP/1.1 200"))
		_ = conn.SetReadDeadline(time.Now().Add(time.Minute))
		n, _ := io.ReadFull(conn, start)
		return strings.TrimPrefix(string(start[:n]), "HTTP/1.1 ")
	}
	stream := "/v1/sessions/" + f.open(api.NewSession{}).ID + "/trace/stream"
	for n := range 1100 {
		path, want := "/healthz", "200"
		if n < 128 {
			path = stream
		} else if n == 128 {
			path, want = stream, "429"
		}
		if got := status(ask(path)); got != want {
			t.Fatalf("connection %d got %q for %s", n+1, got, path)
		}
	}
}

func TestTheAPIOffLoopbackNeedsAToken(t *testing.T) {
	if _, err := Listen(Config{APIAddr: "0.0.0.0:0"}); err == nil || !strings.Contains(err.Error(), "--api-token") {
		t.Errorf("got %v", err)
	}
}
