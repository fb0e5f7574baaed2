package mcp

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/sync/semaphore"
)

const (
	// maxOpenCalls bounds the calls that have no answer yet. No more is read until one has.
	maxOpenCalls = 32
	// drainTimeout bounds the wait for answers once the input has ended. It outlasts an inspection's longest window.
	drainTimeout = 15 * time.Second
)

// A pacedTransport is for calls that are piped in from a file, too. The SDK would start
// them all at once, and drop them without a word when the input ends.
type pacedTransport struct {
	in  io.ReadCloser
	out io.Writer
}

func (t pacedTransport) Connect(ctx context.Context) (sdk.Connection, error) {
	messages, feed := io.Pipe()
	conn, err := (&sdk.IOTransport{Reader: messages, Writer: unclosed{t.out}}).Connect(ctx)
	if err != nil {
		return nil, err
	}
	go func() { // Close does not wait for it: closing stdin need not end a read
		feed.CloseWithError(passMessages(feed, t.in, func(id jsonrpc.ID, code int64, why string) error {
			return conn.Write(ctx, &jsonrpc.Response{ID: id, Error: &jsonrpc.Error{Code: code, Message: why}})
		}))
	}()
	c := &pacedConn{Connection: conn, in: t.in, room: semaphore.NewWeighted(maxOpenCalls), open: map[jsonrpc.ID]bool{}}
	c.life, c.end = context.WithCancel(ctx)
	return c, nil
}

type unclosed struct{ io.Writer }

func (unclosed) Close() error { return nil }

type pacedConn struct {
	sdk.Connection
	in io.Closer
	// room has a place taken for each call, until its answer is written.
	room *semaphore.Weighted
	life context.Context
	end  context.CancelFunc

	mu   sync.Mutex
	open map[jsonrpc.ID]bool
}

func (c *pacedConn) Read(ctx context.Context) (jsonrpc.Message, error) {
	message, err := c.Connection.Read(ctx)
	if err != nil {
		c.drain()
		return nil, err
	}
	call, ok := message.(*jsonrpc.Request)
	if !ok || !call.IsCall() || call.Method == "subscriptions/listen" { // a subscription has no answer until it is cancelled
		return message, nil
	}
	if err := c.room.Acquire(c.life, 1); err != nil {
		return nil, err
	}
	if inUse := c.setOpen(call.ID, true); inUse { // the SDK refuses it, and not under its ID
		c.room.Release(1)
	}
	return message, nil
}

func (c *pacedConn) Write(ctx context.Context, message jsonrpc.Message) error {
	// Once the client has the answer, it may use the ID again.
	if answer, ok := message.(*jsonrpc.Response); ok && c.setOpen(answer.ID, false) {
		defer c.room.Release(1)
	}
	return c.Connection.Write(ctx, message)
}

// Close ends the wait for calls that the SDK will no longer answer.
func (c *pacedConn) Close() error {
	c.end()
	return errors.Join(c.Connection.Close(), c.in.Close())
}

func (c *pacedConn) setOpen(id jsonrpc.ID, open bool) (was bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if was = c.open[id]; open {
		c.open[id] = true
	} else {
		delete(c.open, id)
	}
	return was
}

func (c *pacedConn) drain() {
	ctx, cancel := context.WithTimeout(c.life, drainTimeout)
	defer cancel()
	_ = c.room.Acquire(ctx, maxOpenCalls)
}
