package cdpobserve

import (
	"cmp"
	"net/http"
	"regexp"
	"strconv"

	"github.com/chromedp/cdproto/network"

	"github.com/hoptrace/hoptrace/events"
	"github.com/hoptrace/hoptrace/events/redact"
)

// A WebSocket is a request that ends with its handshake. Its frames are not followed.

// webSocketCreated starts the request at the time of arrival. The event that has
// a stamp comes only once the connection is made, and so never for one that fails.
func (w *Watch) webSocketCreated(a arrival, e *network.EventWebSocketCreated) {
	if r := w.request(a, e.RequestID); len(r.hops) == 0 {
		w.start(a, w.openHop(a, r, opening{url: e.URL, method: http.MethodGet, kind: network.ResourceTypeWebSocket}), 0, false)
	}
}

func (w *Watch) webSocketAnswered(a arrival, e *network.EventWebSocketHandshakeResponseReceived) {
	w.follow(a, e.RequestID, func(r *request, h *hop) {
		h.status = int(e.Response.Status)
		h.response = wireResponse(h.status, w.redactor.Headers(headerOf(e.Response.Headers)))
		at := a.when(e.Timestamp)
		w.responded(a, at, r, h)
		if h.status != http.StatusSwitchingProtocols && h.status != http.StatusOK { // 200 accepts one over HTTP/2
			return
		}
		if w.end(r, h); h.traced {
			w.publish(at, events.RequestCompleted{Request: h.describe(a), Response: h.response, Duration: h.sinceStart(a)})
		}
	})
}

// Chromium words a failed handshake for its console.
var (
	netErrorName  = regexp.MustCompile(`net::ERR_[A-Z0-9_]+`)
	refusedStatus = regexp.MustCompile(`Unexpected response code: (\d{3})$`)
	netErrorOf    = map[string]string{"Establishing a tunnel via proxy server failed.": "net::ERR_TUNNEL_CONNECTION_FAILED"}
)

const closedByPage = "WebSocket is closed before the connection is established."

func (w *Watch) webSocketFailed(a arrival, e *network.EventWebSocketFrameError) {
	w.follow(a, e.RequestID, func(r *request, h *hop) {
		message := w.redactor.Text(e.ErrorMessage)
		if name := cmp.Or(netErrorName.FindString(e.ErrorMessage), netErrorOf[e.ErrorMessage]); name != "" {
			message = w.redactor.Name(name)
		}
		if m := refusedStatus.FindStringSubmatch(e.ErrorMessage); m != nil && h.status == 0 {
			status, _ := strconv.Atoi(m[1])
			h.response = wireResponse(status, redact.Headers{})
			h.response.HeadersUnseen = true
		}
		w.end(r, h)
		w.failed(a, a.when(e.Timestamp), h, events.RequestFailed{Error: message, Cancelled: e.ErrorMessage == closedByPage, Duration: h.sinceStart(a)})
	})
}

func (w *Watch) webSocketClosed(a arrival, e *network.EventWebSocketClosed) {
	w.follow(a, e.RequestID, func(r *request, h *hop) {
		w.end(r, h)
		w.failed(a, a.when(e.Timestamp), h, events.RequestFailed{
			Error: redact.Const("closed before the handshake ended"), Cancelled: true, Duration: h.sinceStart(a),
		})
	})
}

// sinceStart is the duration of a hop whose start has no stamp, from one arrival to another.
func (h *hop) sinceStart(a arrival) events.Fact[events.Millis] {
	started, _ := h.info.StartedAt.Get()
	return events.Known(events.Millis(a.at.Sub(started)))
}
