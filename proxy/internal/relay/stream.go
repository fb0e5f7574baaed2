package relay

import (
	"crypto/tls"
	"errors"
	"io"
	"net"
	"os"
	"syscall"
	"time"
)

// A Stream is one end of a tunnel. Read returns io.EOF at the peer's half-close.
// One goroutine may read while another writes. Close and Reset may be called at
// any time and more than once, and they end a Read or Write that waits.
type Stream interface {
	io.ReadWriteCloser
	// CloseWrite tells the peer that no more bytes will come.
	CloseWrite() error
	// Reset ends both directions, in a way that the peer cannot take for a clean end.
	Reset()
}

// ErrReset is wrapped by a stream's error when the peer reset it, unless the system's own error says so.
var ErrReset = errors.New("reset by the peer")

// ErrPeerDone is wrapped by the error of a Write to a peer that had finished in good order, and reads no more.
var ErrPeerDone = errors.New("the peer has finished")

// IsReset reports whether err shows that the peer reset a stream.
func IsReset(err error) bool {
	return errors.Is(err, ErrReset) || errors.Is(err, errConnReset) || errors.Is(err, errWriteAfterClose)
}

// SpoilsEnd reports whether a write's error is that of a broken socket. A socket
// tells of its error only once, so the clean end that a read finds after that is false.
func SpoilsEnd(writeErr error) bool {
	errno, ok := errors.AsType[syscall.Errno](writeErr)
	return ok && errno != errWriteAfterClose
}

// A Conn is a stream over a TCP connection, with or without TLS.
type Conn struct {
	net.Conn
	tcp    syscall.Conn // beneath any TLS; nil if the connection is of another kind
	socket *socket      // nil unless the connection is bare TCP, on Linux
	// odometer counts beneath any TLS. It is nil for a client's connection.
	odometer *Odometer
	// probing is nil for a client's connection.
	probing *time.Timer
}

// NewConn takes over c.
func NewConn(c net.Conn) *Conn {
	tcp, _ := beneathTLS(c).(syscall.Conn)
	conn := &Conn{Conn: c, tcp: tcp}
	if bare, ok := c.(*net.TCPConn); ok {
		conn.socket = newSocket(bare)
	}
	return conn
}

// probeAfter is when an onward connection gets TCP keep-alives. To turn them on takes
// four system calls, and most connections end long before a first probe would be due.
const probeAfter = 2 * time.Second

// NewOnward takes over a TCP connection that leads onward, counts its bytes, and keeps it alive.
func NewOnward(c net.Conn) *Conn {
	conn := NewConn(c)
	conn.odometer = new(Odometer)
	if tcp, ok := c.(*net.TCPConn); ok {
		conn.probing = time.AfterFunc(probeAfter, func() {
			_ = tcp.SetKeepAliveConfig(net.KeepAliveConfig{Enable: true}) // it fails only once the connection is closed
		})
	}
	return conn
}

// Secured returns the stream of a TLS connection that runs over c.
func (c *Conn) Secured(secure *tls.Conn) *Conn {
	return &Conn{Conn: secure, tcp: c.tcp, odometer: c.odometer}
}

// Odometer returns the count of a connection that leads onward.
func (c *Conn) Odometer() *Odometer { return c.odometer }

// counted returns the odometer, unless it is the connection beneath that counts.
func (c *Conn) counted() *Odometer {
	if _, secure := c.Conn.(*tls.Conn); secure {
		return nil
	}
	return c.odometer
}

func (c *Conn) Read(p []byte) (int, error) {
	n, err := c.read(p)
	c.counted().CountRead(n)
	return n, err
}

func (c *Conn) Write(p []byte) (int, error) {
	n, err := c.write(p)
	c.counted().CountWrite(n)
	return n, err
}

// Close ends the connection in good order.
func (c *Conn) Close() error {
	if c.probing != nil {
		c.probing.Stop()
	}
	c.countLast(false)
	return c.Conn.Close()
}

// Drop ends an idle connection without another byte in either direction, as nobody is
// left to bill for one. Under TLS that takes a reset, since each side would send an alert.
func (c *Conn) Drop() {
	if _, secure := c.Conn.(*tls.Conn); secure {
		c.Reset()
	} else {
		_ = c.Close()
	}
}

func beneathTLS(c net.Conn) net.Conn {
	if secure, ok := c.(*tls.Conn); ok {
		return secure.NetConn()
	}
	return c
}

// CloseWrite sends a FIN, or TLS's close_notify. A connection that has no half-close is closed.
func (c *Conn) CloseWrite() error {
	if c.socket != nil {
		return c.socket.closeWrite()
	}
	err := closeWrite(c.Conn)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		// TLS gives its alert five seconds. A FIN waits for a slow reader as long as it takes.
		return closeWrite(beneathTLS(c.Conn))
	}
	return err
}

func closeWrite(c net.Conn) error {
	if half, ok := c.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return c.Close()
}

// Reset sends an RST.
func (c *Conn) Reset() {
	socket := beneathTLS(c.Conn)
	if beneath, ok := socket.(*Conn); ok {
		beneath.Reset()
		return
	}
	if tcp, ok := socket.(interface{ SetLinger(sec int) error }); ok {
		_ = tcp.SetLinger(0)
	}
	c.countLast(true)
	_ = socket.Close()
}

// socketOf returns nil unless s is a bare TCP connection, on Linux.
func socketOf(s Stream) *socket {
	if c, ok := s.(*Conn); ok {
		return c.socket
	}
	return nil
}

// ask runs a question on the socket beneath s. The answer is false if there is none, or it is closed.
func ask(s Stream, question func(fd int) bool) (answer bool) {
	s, _ = unwrap(s)
	c, ok := s.(*Conn)
	if !ok || c.tcp == nil {
		return false
	}
	if raw, err := c.tcp.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { answer = question(int(fd)) })
	}
	return answer
}

func disconnected(s Stream) bool { return ask(s, func(fd int) bool { return !connected(fd) }) }

// quietByReading is [Conn.Quiet] where a socket cannot be asked.
func (c *Conn) quietByReading() bool {
	_ = c.SetReadDeadline(time.Now().Add(time.Millisecond))
	_, err := c.Read(make([]byte, 1))
	return errors.Is(err, os.ErrDeadlineExceeded) && c.SetReadDeadline(time.Time{}) == nil
}

// Unread returns a stream that gives early before what s gives.
func Unread(s Stream, early []byte) Stream {
	if len(early) == 0 {
		return s
	}
	if p, ok := s.(*prefixed); ok {
		s, early = p.Stream, append(early, p.early...)
	}
	return &prefixed{s, early}
}

type prefixed struct {
	Stream
	early []byte
}

func (p *prefixed) Read(b []byte) (int, error) {
	if len(p.early) == 0 {
		return p.Stream.Read(b)
	}
	n := copy(b, p.early)
	p.early = p.early[n:]
	return n, nil
}

func unwrap(s Stream) (inner Stream, early []byte) {
	if p, ok := s.(*prefixed); ok {
		return p.Stream, p.early
	}
	return s, nil
}
