//go:build unix

package integration

import (
	"path/filepath"
	"testing"

	"github.com/hoptrace/hoptrace/internal/lab"
	"github.com/hoptrace/hoptrace/sidecar/api"
)

func TestMCPReadsTheBundlesOfALaterRun(t *testing.T) {
	out := filepath.Join(t.TempDir(), "not-yet")
	agent := startMCP(t, nil, "--bundles", out)
	if early := agent.Try("hoptrace_explain", nil); early.Error == nil || early.Error.ID != api.SessionNotFound {
		t.Fatalf("before the run: %+v", early)
	}

	l, _ := statusSite(t)
	launch := launchOptions(t, []*lab.Lab{l})
	launch["proxy"] = proxyOption(loginProvider(t, l))
	job := object{"launch": launch, "visits": []object{{"url": busyPage}}, "ending": "crash"}
	startRun(t, job, nil, "--out", out, "node", "testdata/jobs/visit.cjs").Finish(1)

	explained := agent.Call("hoptrace_explain", nil)
	assertHas(t, "the findings", string(explained.Data), "http_error")
	assertHas(t, "the request", string(agent.Follow(explained, "hoptrace_network_request")[0].Data), busyPage, `"status":503`)
	assertHas(t, "the trace", string(agent.Follow(explained, "hoptrace_session_trace")[0].Data), "document.response")
	assertHas(t, "the bundle", string(agent.Follow(explained, "hoptrace_debug_bundle")[0].Data), `"http_error":1`)
	session := mcpDecode[api.SessionList](t, agent.Call("hoptrace_list_sessions", nil).Data).Sessions[0].ID
	assertHas(t, "the state", string(agent.Call("hoptrace_debug_state", mcpArguments{"session_id": session}).Data), `"stale":true`)

	oneFile := startMCP(t, nil, "--bundles", filepath.Join(out, session+".json"))
	assertHas(t, "the findings of one file", string(oneFile.Call("hoptrace_explain", nil).Data), session)
}
