//go:build unix

package integration

import (
	"bufio"
	"encoding/json"
	"fmt"
	"image"
	"image/color"
	"image/gif"
	"io"
	"net/http"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/gorilla/websocket"

	"github.com/hoptrace/hoptrace/internal/lab"
	"github.com/hoptrace/hoptrace/internal/lab/labtest"
	"github.com/hoptrace/hoptrace/sidecar/api"
)

const pageResources = 300

// BenchmarkPageLoad has Playwright, which has Network on, load one page in four contexts of one
// browser by turns. The resources are tiny and on loopback, so no wait for the network hides a cost.
func BenchmarkPageLoad(b *testing.B) {
	const (
		alone   = iota // straight through the provider
		proxied        // through hoptrace
		watched        // and with its observer
		floor          // or with a client that gets the same Network events, and throws them away
		ways
	)
	l := labtest.New(b)
	site := labtest.Origin(b, l, "page.test", lab.HTTP2, heavyPage())
	provider := labtest.Provider(b, l, lab.ProviderConfig{})
	debugPort := labtest.ClosedPort(b)
	endpoint := "http://" + debugPort.Addr
	s := startServer(b, []string{
		"HOPTRACE_UPSTREAM=" + provider.URL(), "HOPTRACE_BROWSER_OBSERVE_ENABLED=true",
		fmt.Sprintf("HOPTRACE_BROWSER_CDP_ENDPOINTS_JSON=[%q]", endpoint), fmt.Sprintf("HOPTRACE_BROWSER_ALLOWED_ORIGINS_JSON=[%q]", site.URL),
	})
	session, err := s.API.CreateSession(b.Context(), api.NewSession{})
	must(b, err)
	driver := startPageLoader(b, jobEnv(b, object{
		"launch":  stockLaunchOptions(b, []*lab.Lab{l}, fmt.Sprint("--remote-debugging-port=", debugPort.Port)),
		"proxies": []string{alone: provider.URL(), proxied: s.ProxyURL, watched: session.ProxyURL, floor: s.ProxyURL}, "url": site.URL,
	}), "node", "testdata/jobs/loads.cjs")
	var pages [ways]struct{ TargetID, BrowserContextID string }
	driver.hear(&pages)
	discardNetworkEvents(b, debugPort.Addr, pages[floor].TargetID)
	_, err = s.API.AttachBrowser(b.Context(), session.ID, api.Browser{CDPEndpoint: endpoint, BrowserContextID: pages[watched].BrowserContextID})
	must(b, err)

	var cursor string
	rounds := byTurns(b, []int{alone, proxied, watched, floor}, func(way int) (ms float64) {
		if driver.ask(way, &ms); way == watched {
			cursor = awaitWholePage(b, s, session.ID, cursor)
		}
		return ms
	})
	reportMedian(b, rounds, "alone-ms", func(ms map[int]float64) float64 { return ms[alone] })
	reportMedian(b, rounds, "proxied/alone", func(ms map[int]float64) float64 { return ms[proxied] / ms[alone] })
	reportMedian(b, rounds, "watched/proxied", func(ms map[int]float64) float64 { return ms[watched] / ms[proxied] })
	reportMedian(b, rounds, "floor/proxied", func(ms map[int]float64) float64 { return ms[floor] / ms[proxied] })
}

// discardNetworkEvents costs a tab what Chromium spends on any second listener.
func discardNetworkEvents(b *testing.B, debugAddr, targetID string) {
	socket, _, err := websocket.DefaultDialer.DialContext(b.Context(), "ws://"+debugAddr+"/devtools/page/"+targetID, nil) //nolint:bodyclose // gorilla's reply needs no closing
	must(b, err)
	b.Cleanup(func() { socket.Close() })
	must(b, socket.WriteJSON(object{"id": 1, "method": "Network.enable"}))
	_, reply, err := socket.ReadMessage()
	must(b, err)
	assertHas(b, "the reply to Network.enable", string(reply), `"result"`)
	go func() { _, _ = io.Copy(io.Discard, socket.NetConn()) }()
}

// awaitWholePage holds the observer to having seen every request, and keeps the rest of its work out of the next load.
func awaitWholePage(b *testing.B, s *server, session, after string) (cursor string) {
	seen := 0
	eventually(b, "the trace has the page and all of its resources", func() bool {
		trace, err := s.API.Trace(b.Context(), session, api.TraceQuery{Paging: api.Paging{After: after, Limit: api.MaxLimit}, Types: []string{"request.completed"}})
		must(b, err)
		seen, after = seen+len(trace.Events), trace.NextCursor
		return seen > pageResources
	})
	return after
}

// heavyPage has scripts, style sheets and images in equal parts. None is cached.
func heavyPage() http.Handler {
	page := `<!doctype html><link rel="icon" href="data:,"><title>Resources</title>`
	for i := range pageResources / 3 {
		page += fmt.Sprintf(`<script defer src="/%d.js"></script><link rel="stylesheet" href="/%[1]d.css"><img src="/%[1]d.gif">`, i)
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		switch _, kind, _ := strings.Cut(r.URL.Path, "."); kind {
		case "js":
			w.Header().Set("Content-Type", "text/javascript")
			_, _ = io.WriteString(w, ";")
		case "css":
			w.Header().Set("Content-Type", "text/css")
			_, _ = io.WriteString(w, "p{}")
		case "gif":
			_ = gif.Encode(w, image.NewPaletted(image.Rect(0, 0, 1, 1), color.Palette{color.White}), nil)
		default:
			_, _ = io.WriteString(w, page)
		}
	})
}

// A pageLoader is a job that loads a page for each line of its input, and answers with a line of JSON.
type pageLoader struct {
	b    *testing.B
	tell io.Writer
	said *bufio.Reader
	stop func()
}

func startPageLoader(b *testing.B, env []string, command ...string) pageLoader {
	cmd := exec.Command(command[0], command[1:]...)
	var stderr strings.Builder
	cmd.Env, cmd.Stderr = environment(env), &stderr
	tell, err := cmd.StdinPipe()
	must(b, err)
	said, err := cmd.StdoutPipe()
	must(b, err)
	must(b, cmd.Start())
	stop := sync.OnceFunc(func() {
		tell.Close() // it closes its browser, and ends
		if err := cmd.Wait(); err != nil {
			b.Errorf("%v\n%s", err, &stderr)
		}
	})
	b.Cleanup(stop)
	return pageLoader{b, tell, bufio.NewReader(said), stop}
}

func (p pageLoader) hear(into any) {
	line, err := p.said.ReadBytes('\n')
	must(p.b, err)
	must(p.b, json.Unmarshal(line, into))
}

func (p pageLoader) ask(line, answer any) {
	_, err := fmt.Fprintln(p.tell, line)
	must(p.b, err)
	p.hear(answer)
}
