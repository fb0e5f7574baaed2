package relay

import (
	"errors"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A flow is parked once it has moved nothing for a whole period. Each period is longer than
// the last, so a spare tunnel is parked at once, and one in use does not pay for every pause.
const (
	firstPeriod   = 10 * time.Millisecond
	periodGrowth  = 4
	longestPeriod = 1600 * time.Millisecond
)

func (f *flow) copyFastest() (readErr, writeErr error) {
	src := socketOf(f.src)
	if src == nil {
		return f.copyPortably()
	}
	c := socketCopier{flow: f, to: socketOf(f.dst)}
	fill := c.fill
	for moved := true; moved; {
		f.period = min(max(f.period*periodGrowth, firstPeriod), longestPeriod)
		_ = f.src.(*Conn).SetReadDeadline(time.Now().Add(f.period))
		for moved = false; ; moved = true {
			// The write happens outside the callback, which would keep the source from being closed.
			if err := src.raw.Read(fill); errors.Is(err, os.ErrDeadlineExceeded) {
				break
			} else if err != nil {
				return err, nil
			}
			if c.n <= 0 {
				return os.NewSyscallError("read", c.err), nil
			}
			f.src.(*Conn).odometer.CountRead(c.n)
			if err := c.empty(); err != nil {
				return nil, err
			}
			c.bursting = c.n >= bufferSize && c.to != nil && f.sniffer == nil
		}
	}
	return errQuiet, nil
}

// A socketCopier moves bytes from a TCP socket, and holds nothing while that is empty.
type socketCopier struct {
	*flow
	to       *socket // nil if the destination cannot be spliced to
	bursting bool    // the last read was large, so the next is a splice

	// The last read: n bytes are in either the pipe or the buffer.
	pipe *pipe
	buf  *Buffer
	n    int
	err  error
}

// fill takes what the socket holds. If it reports false, it is called again when the socket is readable.
func (c *socketCopier) fill(fd uintptr) bool {
	if c.err = nil; c.bursting {
		c.pipe = borrowPipe()
	}
	if c.pipe != nil {
		c.n, c.err = c.pipe.fillFrom(fd)
	}
	// A splice takes TCP's urgent mark for the end, so a read has the last word.
	if c.pipe == nil || c.n == 0 && c.err == nil {
		c.read(fd)
	}
	if c.n <= 0 {
		c.release(true)
	}
	return c.err == nil || !errors.Is(c.err, unix.EAGAIN)
}

func (c *socketCopier) read(fd uintptr) {
	if c.pipe != nil {
		c.release(true)
	}
	c.buf = NewBuffer()
	var errno syscall.Errno
	if c.n, errno = receive(fd, c.buf[:]); errno != 0 {
		c.err = errno
	}
}

func (c *socketCopier) empty() (err error) {
	if c.pipe != nil {
		c.beginWrite(c.n)
		var left int
		left, err = c.pipe.emptyInto(c.to.raw, c.n)
		c.dst.(*Conn).odometer.CountWrite(c.n - left)
		c.endWrite(left, err)
	} else {
		err = c.forward(c.buf[:c.n])
	}
	c.release(err == nil)
	return err
}

func (c *socketCopier) release(emptied bool) {
	if c.pipe != nil {
		c.pipe.release(emptied)
	} else {
		c.buf.Release()
	}
	c.pipe, c.buf = nil, nil
}
