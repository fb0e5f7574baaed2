package proxy

import (
	"bufio"
	"errors"
	"io"
	"sync/atomic"

	"github.com/hoptrace/hoptrace/events"
	"github.com/hoptrace/hoptrace/proxy/internal/http1"
	"github.com/hoptrace/hoptrace/proxy/internal/relay"
)

var errBadBody = errors.New("the request's chunked body is malformed")

// An upload is a request's body on its way, beside the response: a server may answer
// before it has read the body, or first ask for it with a 100. The methods of a
// nil upload speak of a request that has gone on whole.
type upload struct {
	done    chan struct{}
	err     error // why the body did not go on whole; good once done is closed
	stopped atomic.Bool
}

// sendRequest writes the request on. If a write fails, the read of the response tells why.
func (x *plainExchange) sendRequest() {
	w := http1.NewWriter(x.far)
	x.onwardHead().Write(w)
	switch {
	case x.req.length == 0:
		_ = w.Flush()
		http1.ReleaseWriter(w)
	case x.req.atHand:
		_ = x.sendBody(w)
	default:
		u := &upload{done: make(chan struct{})}
		x.upload = u
		go func() {
			defer close(u.done)
			_ = w.Flush()
			u.err = x.sendBody(w)
		}()
	}
}

// sendBody returns nil if the whole body went on. It releases w.
func (x *plainExchange) sendBody(w *bufio.Writer) error {
	defer http1.ReleaseWriter(w)
	buf := relay.NewBuffer()
	defer buf.Release()
	for {
		n, err := x.req.body.Read(buf[:])
		x.meter.Count(true, n)
		_, _ = http1.WriteContent(w, x.req.length, buf[:n])
		if errors.Is(err, io.EOF) {
			x.client.watch(x.attempt)
			http1.WriteEnd(w, x.req.length, x.req.body.Trailer())
			return w.Flush()
		}
		if err := w.Flush(); err != nil {
			return err
		}
		if err != nil {
			x.bodyFailed(err)
			return io.ErrUnexpectedEOF // err is not of the onward connection
		}
	}
}

func (x *plainExchange) bodyFailed(err error) {
	switch {
	case x.upload != nil && x.upload.stopped.Load():
	case errors.Is(err, http1.ErrMalformed), errors.Is(err, http1.ErrTooLarge):
		x.cancel(relay.Broken(events.SideClient, errBadBody))
	case errors.Is(err, io.ErrUnexpectedEOF):
		x.cancel(closedByClient)
	default:
		x.cancel(relay.Broken(events.SideClient, err))
	}
}

func (u *upload) wait() {
	if u != nil {
		<-u.done
	}
}

// sent reports whether the whole request has gone on by now.
func (u *upload) sent() bool {
	if u == nil {
		return true
	}
	select {
	case <-u.done:
		return u.err == nil
	default:
		return false
	}
}

// spoiledEnd reports whether the upload, which must have ended, took the error that a read of the response did not find.
func (u *upload) spoiledEnd() bool { return u != nil && relay.SpoilsEnd(u.err) }

// stop ends the upload and waits for it. The onward connection must have been closed.
func (u *upload) stop(from client) {
	if !u.sent() {
		u.stopped.Store(true)
		from.stopReading()
		u.wait()
	}
}
