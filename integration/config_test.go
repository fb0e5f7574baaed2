package integration

import (
	"fmt"
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/hoptrace/hoptrace/internal/lab"
	"github.com/hoptrace/hoptrace/internal/lab/labtest"
	"github.com/hoptrace/hoptrace/internal/lab/shop"
	"github.com/hoptrace/hoptrace/sidecar/api"
)

func TestAFlagBeatsAVariableWhichBeatsTheFile(t *testing.T) {
	file := saveFile(t, t.TempDir(), "hoptrace.yaml",
		"\ufeff# limits\r\nmax_events: 11\r\n\r\nmax-requests: 12\r\nmax-connection-records: 13\r\napi-token: from-the-file\r\nchromium: not-for-serve\r\n")
	s := startServer(t, []string{"HOPTRACE_CONFIG=" + file, "HOPTRACE_MAX_EVENTS=21", "HOPTRACE_MAX_REQUESTS=22"}, "--max-events", "31")

	// The client's token comes from the same file.
	state := dataOf[api.DebugState](t, s.Output(t, "session", "debug-state", "default", "--json", "--config", file))
	if got, want := state.Configuration.Limits, (api.Limits{Events: 31, Requests: 22, Connections: 13, RetentionSeconds: 1800}); got != want {
		t.Errorf("the limits are %+v, want %+v", got, want)
	}
	r := s.Run(t, "session", "list")
	if r.Status != 1 {
		t.Errorf("with no token: %s", r)
	}
	assertHas(t, "the message", r.Stderr, "HOPTRACE_API_TOKEN")
}

func TestSIGHUPReloadsAliasesAndDropsNoTunnel(t *testing.T) {
	l := labtest.New(t)
	labtest.Origin(t, l, "site.test", lab.HTTP1, greeter)
	first := labtest.Provider(t, l, lab.ProviderConfig{Login: shop.ProviderLogin()})
	second := labtest.Provider(t, l, lab.ProviderConfig{Login: lab.Login{User: "other-user", Password: "from the variable"}})
	dir := t.TempDir()
	saveFile(t, dir, "password", shop.ProviderPassword+"\n")
	file := saveFile(t, dir, "hoptrace.yaml", fmt.Sprintf(
		"upstream: main\nupstreams:\n  main:\n    url: http://%s@%s\n    password-file: password\n", shop.ProviderUser, first.Addr()))
	s := startServer(t, []string{"SECOND_PASSWORD=from the variable"}, "--config", file)
	assertNextTunnelTakes := func(p *lab.Provider) {
		t.Helper()
		before := len(p.Visits())
		if _, head := sendConnect(t, s.ProxyURL, "site.test:80"); !strings.Contains(head, " 200 ") || len(p.Visits()) != before+1 {
			t.Errorf("the provider had %d visits and has %d, and the reply is %q", before, len(p.Visits()), head)
		}
	}
	old, _ := sendConnect(t, s.ProxyURL, "site.test:80")
	assertHas(t, "an unknown alias", s.Run(t, "session", "create", "--upstream", "spare").Stderr, "main")

	saveFile(t, dir, "hoptrace.yaml", "upstream: main\nupstreams:\n  main: ftp://user:"+shop.ProviderPassword+"@host:1\n")
	s.Signal(syscall.SIGHUP)
	s.Await("reload refused", 1)
	assertHas(t, "the log", s.Log(), "hoptrace.yaml, line 3")
	assertNextTunnelTakes(first)

	saveFile(t, dir, "hoptrace.yaml", fmt.Sprintf(
		"upstream: main\nmax-events: 9\nupstreams:\n  main: {url: 'other-user@%s', password-env: SECOND_PASSWORD}\n  spare: %s\n", second.Addr(), first.LoginURL()))
	s.Signal(syscall.SIGHUP)
	s.Await("msg=reloaded", 1)
	assertHas(t, "the log", s.Log(), `only at a restart" settings=max-events`)
	assertNextTunnelTakes(second)
	assertHas(t, "the new session", s.Output(t, "session", "create", "--upstream", "spare"), "http spare")

	if page := getOver(t, old, "site.test"); page != greeting {
		t.Errorf("the old tunnel gave %q", page)
	}
	assertLacks(t, "the log", s.Log(), shop.Secrets()...)
}

func TestSIGHUPNarrowsTheCeilingOfAnAttachedSession(t *testing.T) {
	l := labtest.New(t)
	kept, dropped := labtest.Origin(t, l, "kept.test", lab.HTTP1, greeter), labtest.Origin(t, l, "dropped.test", lab.HTTP1, greeter)
	provider := labtest.Provider(t, l, lab.ProviderConfig{})
	browser := labtest.Browser(t, l, lab.BrowserConfig{Proxy: provider.URL()})
	tab := labtest.Tab(t, browser, lab.TabConfig{})
	dir := t.TempDir()
	ceiling := func(enabled bool, origins ...string) string {
		return saveFile(t, dir, "hoptrace.yaml", fmt.Sprintf("browser:\n  observe-enabled: %t\n  cdp-endpoints: [%s]\n  allowed-origins: [%s]\n",
			enabled, browser.Endpoint, strings.Join(origins, ", ")))
	}
	s := startServer(t, nil, "--config", ceiling(true, kept.URL, dropped.URL),
		"--cdp", browser.Endpoint, "--allow-origin", kept.URL, "--allow-origin", dropped.URL)
	visit := func(url string) { must(t, tab.Navigate(labtest.Context(t), url)) }
	visit(dropped.URL + "/before")
	s.AwaitEvent(t, "default", "document.committed", "/before")

	ceiling(true, kept.URL)
	s.Signal(syscall.SIGHUP)
	s.Await("msg=reloaded", 1)
	assertHas(t, "the log", s.Log(), "allows less than the flags ask for")
	visit(dropped.URL + "/after")
	visit(kept.URL + "/last")
	s.AwaitEvent(t, "default", "document.committed", "/last")
	assertLacks(t, "the trace", s.Output(t, "session", "trace", "default", "--json", "--limit", "1000"), "/after")

	ceiling(false, kept.URL)
	s.Signal(syscall.SIGHUP)
	s.Await("msg=reloaded", 2)
	visit(kept.URL + "/unseen")
	eventually(t, "the browser is let go", func() bool {
		state, err := s.API.DebugState(t.Context(), "default")
		must(t, err)
		return state.Configuration.Observer != "attached"
	})
	assertLacks(t, "the trace", s.Output(t, "session", "trace", "default", "--json", "--limit", "1000"), "/unseen")
	if r := s.Run(t, "session", "attach", "default", "--cdp", browser.Endpoint, "--json"); !strings.Contains(r.Stdout, api.NotAllowed) {
		t.Errorf("attach with the ceiling off: %s", r)
	}
}

func TestTheSettingsOfPortsAndRoutesTakeEffect(t *testing.T) {
	l := labtest.New(t)
	site := labtest.Origin(t, l, "site.test", lab.HTTP1, greeter)
	provider := labtest.Provider(t, l, lab.ProviderConfig{TLS: true})
	certFile, keyFile := labtest.KeyPairFiles(t, l)
	port := labtest.ClosedPort(t)
	s := startServer(t, []string{"HOPTRACE_PROXY_AUTH=gatekeeper:open:sesame"},
		"--upstream", provider.URL(), "--upstream-ca", labtest.CAFile(t, l), "--allow-client", "127.0.0.1",
		"--tls-addr", "127.0.0.1:0", "--tls-cert", certFile, "--tls-key", keyFile,
		"--proxy-port-range", fmt.Sprint(port.Port, "-", port.Port))

	if _, head := sendConnect(t, s.ProxyURL, "site.test:443"); !strings.Contains(head, " 407 ") {
		t.Errorf("with no login, the reply is %q", head)
	}
	withLogin := strings.Replace(s.TLSProxyURL, "://", "://gatekeeper:open%3Asesame@", 1)
	browser := labtest.Client(t, l, withLogin)
	browser.Transport.(*http.Transport).ForceAttemptHTTP2 = false // net/http would offer HTTP/2 to the proxy, and not speak it
	resp, err := browser.Get(site.URL)
	must(t, err)
	defer resp.Body.Close()
	if resp.Header.Get(lab.TunnelHeader) == "" {
		t.Errorf("the page did not come through the provider: %s", resp.Status)
	}
	assertHas(t, "the new session", s.Output(t, "session", "create"), "http://"+port.Addr)
	assertHas(t, "a session past the range", s.Run(t, "session", "create", "--json").Stdout, api.LimitReached)
}

func TestADigestKeyKeepsDigestsAcrossRestarts(t *testing.T) {
	digest := func(flags ...string) string {
		s := startServer(t, nil, flags...)
		started, err := s.API.StartOperation(t.Context(), "default", api.OperationStart{Name: "click"})
		must(t, err)
		_, err = s.API.StepOperation(t.Context(), "default", started.OperationID, api.OperationStep{Phase: "resolving_target", Selector: `[name="buy"]`})
		must(t, err)
		return *dataOf[api.DebugState](t, s.Output(t, "session", "debug-state", "default", "--json")).Operation.Selector
	}
	key := []string{"--digest-key", "0123456789abcdef"}
	if first, again, random := digest(key...), digest(key...), digest(); first != again || first == random || random == digest() {
		t.Errorf("with the key %s and %s, and without it %s", first, again, random)
	}
}
