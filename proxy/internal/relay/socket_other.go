//go:build !linux

package relay

import (
	"errors"
	"net"
)

// A socket is for Linux alone.
type socket struct{}

func newSocket(*net.TCPConn) *socket { return nil }

func (*socket) closeWrite() error { return errors.ErrUnsupported }

func (*flow) park() bool { return false }

func (*flow) unpark() {}

func (f *flow) copyFastest() (readErr, writeErr error) { return f.copyPortably() }

// Quiet reports whether an idle connection is still open, and has sent nothing unasked.
// If it is not, the connection is of no further use.
func (c *Conn) Quiet() bool { return c.quietByReading() }

// Flush does nothing: this system does not tell what a socket has yet to send.
func Flush(Stream) {}

func (c *Conn) read(p []byte) (int, error) { return c.Conn.Read(p) }

func (c *Conn) write(p []byte) (int, error) { return c.Conn.Write(p) }

// countLast does nothing: this system does not tell what a socket still holds.
func (*Conn) countLast(bool) {}
