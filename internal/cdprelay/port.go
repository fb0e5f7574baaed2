package cdprelay

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"
	"github.com/gorilla/websocket"

	"github.com/hoptrace/hoptrace/base/localuser"
)

const (
	headerTimeout = 15 * time.Second
	pagePath      = "/devtools/page/"
	// lastWordsTime is how long a driver has to read the last messages of a browser that has ended.
	lastWordsTime = 2 * time.Second
)

// A Port stands in for Chromium's debugging port, and keeps its checks of Host and Origin.
type Port struct {
	// Users are those who may use it.
	Users localuser.Gate
	// AllowOrigins is the value of --remote-allow-origins.
	AllowOrigins string
	// NewTap, if set, is called for each connection of a driver, with the target's ID if the connection is to a page.
	NewTap func(targetID string) Tap

	listener    net.Listener
	browserPath string
	relay       *Relay
	recent      recentPages
	handlers    sync.WaitGroup
}

// Listen binds a port as Chromium does: on 127.0.0.1, or else on ::1. "0" is any free one.
// The caller must call Serve or Close.
func Listen(port string) (*Port, error) {
	ln, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", port))
	if err != nil {
		var again error
		if ln, again = net.Listen("tcp", net.JoinHostPort("::1", port)); again != nil {
			return nil, err
		}
	}
	return &Port{listener: ln, browserPath: "/devtools/browser/" + uuid.NewString()}, nil
}

// Addr returns where the port listens.
func (p *Port) Addr() netip.AddrPort { return p.listener.Addr().(*net.TCPAddr).AddrPort() }

// URL returns that of the browser's WebSocket.
func (p *Port) URL() *url.URL {
	return &url.URL{Scheme: "ws", Host: p.listener.Addr().String(), Path: p.browserPath}
}

// Close frees the port at once. Open connections go on until the relay ends.
func (p *Port) Close() { _ = p.listener.Close() }

// Serve leads the port's callers to a relay that is ready. It returns once that has ended, and every connection with it.
func (p *Port) Serve(r *Relay) {
	p.relay = r
	server := &http.Server{
		Handler: http.HandlerFunc(p.serve), ConnContext: p.Users.ConnContext,
		ReadHeaderTimeout: headerTimeout, ErrorLog: slog.NewLogLogger(slog.DiscardHandler, slog.LevelDebug),
		ConnState: func(_ net.Conn, state http.ConnState) {
			switch state {
			case http.StateNew:
				p.handlers.Add(1)
			case http.StateHijacked, http.StateClosed:
				p.handlers.Done()
			}
		},
	}
	defer context.AfterFunc(r.life, p.Close)()
	_ = server.Serve(p.listener) // it ends only when the listener is closed
	<-r.life.Done()
	_ = server.Close()
	p.handlers.Wait()
}

func (p *Port) serve(w http.ResponseWriter, r *http.Request) {
	switch refusal := localuser.Refusal(r.Context()); {
	case refusal != nil:
		http.Error(w, "hoptrace: "+refusal.Error(), http.StatusForbidden)
	case !isSafeHost(r.Host):
		http.Error(w, "hoptrace: the Host header must be an IP address or localhost", http.StatusInternalServerError)
	case websocket.IsWebSocketUpgrade(r):
		p.serveSocket(w, r)
	default:
		p.serveJSON(w, r)
	}
}

// isSafeHost refuses a name that a page could have pointed at this machine.
func isSafeHost(hostPort string) bool {
	host := strings.TrimSuffix(strings.ToLower((&url.URL{Host: hostPort}).Hostname()), ".")
	_, notAddress := netip.ParseAddr(host)
	return host == "" || notAddress == nil || host == "localhost" || strings.HasSuffix(host, ".localhost")
}

func (p *Port) allowsOrigin(r *http.Request) bool {
	origin, given := r.Header["Origin"]
	return !given || slices.ContainsFunc(strings.Split(p.AllowOrigins, ","), func(allowed string) bool {
		allowed = strings.TrimSpace(allowed)
		return allowed == "*" || allowed != "" && strings.EqualFold(allowed, origin[0])
	})
}

func (p *Port) serveSocket(w http.ResponseWriter, r *http.Request) {
	open := newCommand("Target.attachToBrowserTarget", nil)
	var page string
	switch target, isPage := strings.CutPrefix(r.URL.Path, pagePath); {
	case !p.allowsOrigin(r):
		http.Error(w, "hoptrace: the browser's --remote-allow-origins does not name this Origin", http.StatusForbidden)
		return
	case isPage:
		open, page = attachTo(target), target
	case !strings.HasPrefix(r.URL.Path, p.browserPath):
		http.NotFound(w, r)
		return
	}
	browser, err := p.relay.attach(r.Context(), new(Conn), open)
	if err != nil {
		http.Error(w, fmt.Sprint("hoptrace: ", err), http.StatusInternalServerError)
		return
	}
	defer browser.Close()
	p.handlers.Add(1) // the server lets go of a hijacked connection
	defer p.handlers.Done()
	driver, err := openSocket(websocket.Upgrader{CheckOrigin: p.allowsOrigin}, w, r)
	if err != nil {
		return
	}
	defer context.AfterFunc(p.relay.life, func() { _ = driver.NetConn().SetDeadline(time.Now().Add(lastWordsTime)) })()
	Join(driver, browser, p.newTap(page))
}

func (p *Port) newTap(targetID string) Tap {
	if p.NewTap == nil {
		return noTap{}
	}
	return p.NewTap(targetID)
}
