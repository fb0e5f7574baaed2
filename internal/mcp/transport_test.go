package mcp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/hoptrace/hoptrace/sidecar/api"
)

const greeting = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"sh","version":"1"}}}
{"jsonrpc":"2.0","method":"notifications/initialized"}
`

func TestCallsPipedInAreAnswered(t *testing.T) {
	const piped = "\ufeff" + greeting + `{"jsonrpc":"2.0","id":2,"method":"tools/list"}
{"jsonrpc":"2.0","id":"last","method":"tools/call","params":{"name":"hoptrace_list_sessions"}}`
	var out strings.Builder
	err := Serve(t.Context(), Config{Sidecar: sidecarOf(t, new(world)), Timeout: time.Minute}, io.NopCloser(strings.NewReader(piped)), &out)
	if got := out.String(); err != nil || strings.Count(got, "\n") != 3 || !strings.Contains(got, inspectTool) || !strings.Contains(got, `"session_count":0`) {
		t.Errorf("the error is %v, and the answers are:\n%.2000s", err, got)
	}
}

func TestNoLineEndsTheConnection(t *testing.T) {
	const (
		ping, pong = `{"jsonrpc":"2.0","id":2,"method":"ping"}`, `{"jsonrpc":"2.0","id":2,"result":{}}`
		notJSON    = `{"jsonrpc":"2.0","error":{"code":-32700,"message":"the line is not JSON`
		notRPC     = `{"jsonrpc":"2.0","error":{"code":-32600,"message":"that is not a JSON-RPC message`
		tooLong    = `{"jsonrpc":"2.0","error":{"code":-32600,"message":"a line must be under 256 KiB`
	)
	padded := func(size int) string { return strings.Repeat(" ", size-len(ping)) + ping }
	for name, c := range map[string]struct{ line, want string }{
		"spaces":         {" \t" + ping + " \t", pong},
		"CRLF":           {ping + " \r", pong},
		"blank lines":    {"\n \r\n" + ping + "\n", pong},
		"the longest":    {padded(maxCallBytes - 1), pong},
		"one byte more":  {padded(maxCallBytes), tooLong},
		"far too long":   {padded(3*maxCallBytes + 100), tooLong},
		"prose":          {"not JSON", notJSON},
		"cut short":      {ping[:20], notJSON},
		"two on a line":  {ping + ping, notJSON},
		"nested deeply":  {strings.Repeat("[", 100_000), notJSON},
		"no version":     {`{"id":2,"method":"ping"}`, strings.Replace(notRPC, `"error"`, `"id":2,"error"`, 1)},
		"an object's ID": {`{"jsonrpc":"2.0","id":{},"method":"ping"}`, notRPC},
		"null":           {"null", notRPC},
		"an empty batch": {"[]", notRPC},
		"a batch in one": {"[[" + ping + "]]", notRPC},
	} {
		var out strings.Builder
		piped := greeting + c.line + "\n" + `{"jsonrpc":"2.0","id":"next","method":"ping"} `
		err := Serve(t.Context(), Config{}, io.NopCloser(strings.NewReader(piped)), &out)
		if got := out.String(); err != nil || strings.Count(got, "\n") != 3 || !strings.Contains(got, c.want) || !strings.Contains(got, `"id":"next","result"`) {
			t.Errorf("%s: the error is %v, and the answers are:\n%s", name, err, got)
		}
	}
}

// converse pipes lines in after the handshake of a version, and returns the output.
func converse(t *testing.T, config Config, version, lines string) string {
	t.Helper()
	var out strings.Builder
	must(t, Serve(t.Context(), config, io.NopCloser(strings.NewReader(strings.Replace(greeting, "2025-06-18", version, 1)+lines)), &out))
	if !strings.Contains(out.String(), `"protocolVersion":"`+version) {
		t.Fatalf("%s was not agreed: %s", version, &out)
	}
	return out.String()
}

func TestEachCallOfABatchIsAnswered(t *testing.T) {
	got := converse(t, Config{}, "2025-03-26", `[{"jsonrpc":"2.0","id":2,"method":"ping"}, {"jsonrpc":"2.0","method":"notifications/roots/list_changed"},`+
		` {"id":3}, {"jsonrpc":"2.0","id":4,"method":"ping"}]`)
	for _, want := range []string{`"id":2,"result"`, `"id":3,"error"`, `"id":4,"result"`} {
		if !strings.Contains(got, want) || strings.Count(got, "\n") != 4 {
			t.Errorf("want %s in four lines, got:\n%s", want, got)
		}
	}
}

func TestOnlyAVersionWithResourceLinksGetsOne(t *testing.T) {
	config := Config{Sidecar: sidecarOf(t, new(world)), Timeout: time.Minute}
	for version, want := range map[string]bool{"2024-11-05": false, "2025-03-26": false, "2025-06-18": true, "2025-11-25": true} {
		got := converse(t, config, version, `{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"hoptrace_debug_bundle","arguments":{"session_id":"job"}}}`)
		if strings.Contains(got, `"resource_link"`) != want || !strings.Contains(got, uriPrefix) {
			t.Errorf("%s got %s", version, got)
		}
	}
}

func TestNoCacheMayShareEvidence(t *testing.T) {
	a := new(world).connect(t)
	result, err := a.ReadResource(t.Context(), &sdk.ReadResourceParams{URI: a.call(bundleTool, job).Resource})
	must(t, err)
	if result.CacheScope != "private" || result.TTLMs != 0 {
		t.Errorf("got %+v", result.Cacheable)
	}
}

// A heldInspector counts the listings under way, and answers none until it is released.
type heldInspector struct {
	Inspector
	calls   atomic.Int64
	release chan struct{}
}

func (h *heldInspector) ListTargets(context.Context, api.BrowserAccess) (api.BrowserEvidence, error) {
	h.calls.Add(1)
	<-h.release
	return api.BrowserEvidence{}, errors.New("no browser")
}

func TestCallsPastTheLimitWaitTheirTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const calls = 3 * maxOpenCalls
		piped := greeting
		for id := range calls {
			piped += fmt.Sprintf(`{"jsonrpc":"2.0","id":"%d","method":"tools/call","params":{"name":%q,"arguments":{"cdp_endpoint":"x","approved":true}}}`+"\n", id, targetsTool)
		}
		browser := &heldInspector{release: make(chan struct{})}
		var out strings.Builder
		served := make(chan error)
		go func() {
			served <- Serve(t.Context(), Config{Inspector: browser}, io.NopCloser(strings.NewReader(piped)), &out)
		}()
		synctest.Wait()
		if got := browser.calls.Load(); got != maxOpenCalls {
			t.Errorf("%d calls run at once", got)
		}
		close(browser.release)
		if err := <-served; err != nil || strings.Count(out.String(), "no browser") != calls {
			t.Errorf("the error is %v, with %d answers", err, strings.Count(out.String(), "no browser"))
		}
	})
}
