package cdpobserve

import (
	"fmt"
	"testing"
	"time"

	"github.com/hoptrace/hoptrace/cdpobserve/internal/cdptest"
)

func TestBodiesInFlightAreBounded(t *testing.T) {
	s := newScript(t)
	s.Answer("Network.getResponseBody", `{"body":"text"}`)
	s.watch.SetCapture(s.ctx, CapturePolicy{Enabled: true})
	answer := func(id string) { s.ask(id); s.respond(id, false) }
	for i := range 65 {
		answer(fmt.Sprint(i))
	}
	equal(t, "the 65th", s.body("/64"), "inflight_budget_exhausted incomplete")
	equal(t, "in flight", s.watch.InFlight(), 64)
	s.finish("0", 4)
	equal(t, "the first", s.body("/0"), `"text"`)
	answer("next")
	s.finish("next", 4)
	equal(t, "one that takes its place", s.body("/next"), `"text"`)

	s.watch.Close()
	n := len(s.snapshot())
	s.finish("1", 4)
	s.stop()
	equal(t, "events after Close", len(s.snapshot())-n, 0)
}

func TestBodyIsKeptOnlyWhenItsLengthShowsItWhole(t *testing.T) {
	for name, c := range map[string]struct {
		atHead, atEnd string // "" is a refusal
		length        int
		want          string
	}{
		"pushed out of the buffer after its head": {`{"body":"text"}`, "", 4, `"text"`},
		"pushed out when half was there":          {`{"body":"te"}`, "", 4, "body_not_kept_by_browser"},
		"half there, and of no known length":      {`{"body":"te"}`, "", 0, "body_not_kept_by_browser"},
		"transcoded":                              {"", `{"body":"tÃ©xt"}`, 5, "body_not_kept_by_browser"},
		"in base64":                               {"", `{"body":"dGV4dA==","base64Encoded":true}`, 4, `"text"`},
		"empty, and chunked":                      {"", `{"body":""}`, 0, `""`},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScript(t)
			give := func(result string) {
				s.Handle("Network.getResponseBody", func(c cdptest.Command) {
					if result == "" {
						s.Refuse(c, "No resource with given identifier found")
					} else {
						s.Reply(c, result)
					}
				})
			}
			s.watch.SetCapture(s.ctx, CapturePolicy{Enabled: true})
			give(c.atHead)
			s.ask("a")
			s.respond("a", false)
			s.sync()
			give(c.atEnd)
			s.finish("a", c.length)
			equal(t, "body", s.body("/a"), c.want)
		})
	}
}

func TestFullyReadFetchThatEndsAbortedStaysCancelled(t *testing.T) {
	s := newScript(t)
	s.Answer("Network.getResponseBody", `{"body":"text"}`)
	s.watch.SetCapture(s.ctx, CapturePolicy{Enabled: true})
	s.ask("a")
	s.network("responseReceived", "a", `"response":{"status":200,"headers":{"Content-Type":"text/plain","Content-Length":"4"}}`)
	s.network("dataReceived", "a", `"dataLength":4`)
	s.network("loadingFailed", "a", `"errorText":"net::ERR_ABORTED","canceled":true`)
	e := failed(s.recorder, "/a")
	equal(t, "failure", fmt.Sprint(e.Cancelled, " ", shown(e.Received), "/", shown(e.Expected)), "true 4/4")
	equal(t, "body", s.body("/a"), `"text"`)
}

func TestBodyThatMakesNoProgressGivesUpItsPlace(t *testing.T) {
	s := newScriptWith(t, waits{command: patience, grace: patience, body: time.Millisecond})
	s.Answer("Network.getResponseBody", `{"body":"a prefix"}`)
	s.watch.SetCapture(s.ctx, CapturePolicy{Enabled: true})
	s.ask("a")
	s.respond("a", false)
	equal(t, "body", s.body("/a"), "incomplete_before_redaction incomplete")
	equal(t, "in flight", s.watch.InFlight(), 0)
}
