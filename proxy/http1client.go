package proxy

import (
	"bufio"
	"errors"
	"io"
	"net"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/hoptrace/hoptrace/events"
	"github.com/hoptrace/hoptrace/proxy/internal/http1"
	"github.com/hoptrace/hoptrace/proxy/internal/relay"
)

// An http1Client is the [client] of one request on an HTTP/1 connection.
type http1Client struct {
	*http1Conn
	req         *request // nil if none could be read
	content     *http1.Body
	requestRead atomic.Bool // to the end of its body
	interrupted atomic.Bool
	watcher     *watcher

	staged    *http1.Response
	length    http1.Length // as the client is to read it
	answered  bool
	tunnelled bool           // a tunnel owns the connection now
	ending    *relay.Outcome // set if no further request is to be read
	reset     bool           // the connection is to end with a reset
}

// accept gives a request its body.
func (w *http1Client) accept(req *request) {
	w.req, w.content = req, http1.NewBody(w.in, req.length)
	req.body, req.atHand = http1RequestBody{w}, req.length >= 0 && int64(req.length) <= int64(w.in.Buffered())
	w.requestRead.Store(req.length == 0)
}

type http1RequestBody struct{ w *http1Client }

func (b http1RequestBody) Read(p []byte) (int, error) {
	n, err := b.w.content.Read(p)
	if errors.Is(err, io.EOF) {
		b.w.requestRead.Store(true)
	}
	return n, err
}

func (b http1RequestBody) Trailer() http1.Fields { return b.w.content.Trailer() }

// Header is there for goproxy, which only reads it: the fields come from stage.
func (*http1Client) Header() http.Header { return nil }

// Hijack lets goproxy hand the connection to our hook, which answers through tunnel.
func (w *http1Client) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	return w.conn, bufio.NewReadWriter(w.in, w.out), nil
}

func (w *http1Client) stage(head *http1.Response, length http1.Length) {
	w.staged, w.length = head, length
}

func (w *http1Client) WriteHeader(int) {
	if w.staged == nil {
		return
	}
	head, old := *w.staged, w.req != nil && w.req.Minor == 0
	w.staged, head.Minor = nil, 1
	if head.Interim() {
		if !old {
			head.Write(w.out)
		}
		return
	}
	if old && w.length == http1.Chunked {
		w.length, head.Fields = http1.UntilClose, head.Fields.Without("Transfer-Encoding")
	}
	if w.ending == nil {
		w.ending = w.endingAfter(head.Status)
	}
	if w.ending != nil {
		head.Fields = append(slices.Clip(head.Fields), http1.Field{Name: "Connection", Value: "close"})
	}
	w.answered = true
	head.Write(w.out)
}

// endingAfter returns how the connection ends after this response, or nil if it stays open.
func (w *http1Client) endingAfter(status int) *relay.Outcome {
	if w.req.mode == events.ModeConnect {
		// A client may answer a challenge here, unless it has sent a tunnel's bytes already.
		if w.unwatch(); status != http.StatusProxyAuthRequired || w.in.Buffered() > 0 {
			return closedByUs
		}
	}
	switch {
	case w.length == http1.UntilClose:
		return closedByFar
	case w.port.draining.Err() != nil:
		return errShutdown
	case !w.req.Persistent():
		return closedByClient
	case w.unwelcome != nil, w.interrupted.Load(), !w.requestRead.Load():
		return closedByUs
	}
	return nil
}

func (w *http1Client) Write(p []byte) (int, error) { return http1.WriteContent(w.out, w.length, p) }

func (w *http1Client) flush() error { return w.out.Flush() }

func (w *http1Client) finish(trailer http1.Fields) error {
	http1.WriteEnd(w.out, w.length, trailer)
	return w.out.Flush()
}

// cut closes as the far side did, where the framing shows the client that the body is short.
func (w *http1Client) cut(how *relay.Outcome) {
	_ = w.out.Flush()
	w.ending, w.reset = how, how.Ending != events.EndedClosed || w.length == http1.UntilClose
}

func (w *http1Client) stopReading() {
	if !w.requestRead.Load() {
		_ = w.conn.SetReadDeadline(longAgo)
	}
}

// interrupt leaves time for a reply of our own, after which the connection ends.
func (w *http1Client) interrupt() {
	w.interrupted.Store(true)
	w.stopReading()
	_ = w.conn.SetWriteDeadline(time.Now().Add(lastReplyTime))
}

func (w *http1Client) tunnel(a *attempt, head *http1.Response, far relay.Stream) {
	w.unwatch()
	w.stopWaking()
	w.pool.close()
	w.tunnelled, head.Minor = true, 1
	if a.mode == events.ModeConnect {
		head.Minor = w.req.Minor
	}
	head.Write(w.out)
	if err := w.out.Flush(); err != nil { // the relay would find a clean end
		a.cancel(relay.Broken(events.SideClient, err))
	}
	http1.ReleaseWriter(w.out)
	a.relay(relay.Unread(w.conn, http1.ReleaseReader(w.in)), far, w.close)
}
