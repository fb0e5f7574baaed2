//go:build unix

package launch

import (
	"context"
	"net/http"
	"net/http/httptest"
	"testing"
)

// Chromium refuses a page's call by these two headers, so the relay must not hide them.
func TestTheDebuggingPortLeavesHostAndOriginToTheBrowser(t *testing.T) {
	heard := make(chan string, 1)
	own := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		heard <- r.Host + " " + r.Header.Get("Origin")
		w.WriteHeader(http.StatusForbidden)
	}))
	defer own.Close()
	port, _, err := takeDebugPort("0")
	if err != nil {
		t.Fatal(err)
	}
	b := &browser{run: &run{}, port: port, address: own.Listener.Addr().String(), held: t.Context()}
	b.starting, b.started = context.WithCancel(b.held)
	b.started()
	b.run.tasks.Go(func() { port.serve(b) })
	defer b.run.tasks.Wait()
	defer port.close()

	for _, upgrade := range []string{"", "websocket"} {
		req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+port.address(), http.NoBody)
		if err != nil {
			t.Fatal(err)
		}
		req.Host, req.Header = "rebound.test", http.Header{"Origin": {"https://shop.test"}, "Connection": {"Upgrade"}, "Upgrade": {upgrade}}
		resp, err := new(http.Transport).RoundTrip(req)
		if err != nil {
			t.Fatal(err)
		}
		resp.Body.Close()
		if resp.StatusCode != http.StatusForbidden {
			t.Fatalf("with the upgrade %q, the browser's refusal came as %d", upgrade, resp.StatusCode)
		}
		if got := <-heard; got != "rebound.test https://shop.test" {
			t.Errorf("with the upgrade %q, the browser heard %q", upgrade, got)
		}
	}
}
