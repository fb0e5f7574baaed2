package relay

import (
	"io"
	"net"
	"os"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A socket reads and writes a bare TCP connection without telling Go's scheduler.
// Those calls cannot block, but a send runs the TCP stack and is slow enough for the
// scheduler to hand the processor to another thread, which costs more than the send.
type socket struct {
	raw     syscall.RawConn
	in, out transfer
}

// A transfer is one system call's argument and result. try is made once, so that a call allocates nothing.
type transfer struct {
	p     []byte
	n     int
	errno syscall.Errno
	try   func(fd uintptr) (done bool)
}

func newSocket(tcp *net.TCPConn) *socket {
	raw, err := tcp.SyscallConn()
	if err != nil {
		return nil
	}
	s := &socket{raw: raw}
	s.in.try = func(fd uintptr) bool {
		s.in.n, s.in.errno = receive(fd, s.in.p)
		return s.in.errno != unix.EAGAIN
	}
	s.out.try = func(fd uintptr) bool {
		s.out.n, s.out.errno = transmit(unix.SYS_SENDTO, fd, s.out.p)
		return true
	}
	return s
}

func receive(fd uintptr, p []byte) (int, syscall.Errno) { return transmit(unix.SYS_RECVFROM, fd, p) }

func transmit(call, fd uintptr, p []byte) (int, syscall.Errno) {
	for {
		n, _, errno := syscall.RawSyscall6(call, fd, uintptr(unsafe.Pointer(unsafe.SliceData(p))), uintptr(len(p)), unix.MSG_DONTWAIT|unix.MSG_NOSIGNAL, 0, 0)
		if errno == 0 {
			return int(n), 0
		} else if errno != unix.EINTR {
			return 0, errno
		}
	}
}

// read leaves it to package net to word a deadline or a close.
func (c *Conn) read(p []byte) (int, error) {
	s := c.socket
	if s == nil || len(p) == 0 {
		return c.Conn.Read(p)
	}
	s.in.p = p
	err := s.raw.Read(s.in.try)
	switch s.in.p = nil; {
	case err != nil:
		return c.Conn.Read(p)
	case s.in.errno != 0:
		return 0, c.failed("read", s.in.errno)
	case s.in.n == 0:
		return 0, io.EOF
	}
	return s.in.n, nil
}

// longWrite is the size from which a write goes through package net. A copy that never has to
// wait must make some ordinary system calls: they wake the monitor that preempts it.
const longWrite = 4 << 10

// write leaves it to package net to wait for room.
func (c *Conn) write(p []byte) (int, error) {
	s := c.socket
	if s == nil || len(p) >= longWrite {
		return c.Conn.Write(p)
	}
	s.out.p = p
	err := s.raw.Write(s.out.try)
	switch s.out.p = nil; {
	case err != nil, s.out.errno == unix.EAGAIN:
		return c.Conn.Write(p)
	case s.out.errno != 0:
		return 0, c.failed("write", s.out.errno)
	case s.out.n < len(p):
		n, err := c.Conn.Write(p[s.out.n:])
		return s.out.n + n, err
	}
	return len(p), nil
}

func (c *Conn) failed(op string, errno syscall.Errno) error {
	return &net.OpError{Op: op, Net: "tcp", Source: c.LocalAddr(), Addr: c.RemoteAddr(), Err: os.NewSyscallError(op, errno)}
}

func (s *socket) closeWrite() error {
	return s.raw.Control(func(fd uintptr) {
		_ = unix.Shutdown(int(fd), unix.SHUT_WR) // a broken socket fails its next read too
	})
}
