package relay

import (
	"time"

	"golang.org/x/sys/unix"
)

// Quiet reports whether an idle connection is still open, and has sent nothing unasked.
// If it is not, the connection is of no further use.
func (c *Conn) Quiet() bool {
	if c.tcp == nil {
		return c.quietByReading()
	}
	return ask(c, func(fd int) bool {
		var one [1]byte
		_, errno := receive(uintptr(fd), one[:])
		return errno == unix.EAGAIN
	})
}

// Flush waits, for a few seconds at most, until the system has sent what was
// written to s. A reset would throw that away.
func Flush(s Stream) {
	unsent := func(fd int) bool {
		n, err := unix.IoctlGetInt(fd, unix.SIOCOUTQNSD)
		return err == nil && n > 0 && connected(fd)
	}
	const longestPause = 20 * time.Millisecond
	deadline := time.Now().Add(lastWords)
	for pause := 50 * time.Microsecond; ask(s, unsent) && time.Now().Before(deadline); pause = min(2*pause, longestPause) {
		time.Sleep(pause)
	}
}

// countLast corrects the odometer of a socket that is about to be closed. What has come and
// was never read has crossed all the same, and what a reset throws away unsent has not.
func (c *Conn) countLast(reset bool) {
	o := c.counted()
	if o == nil || !reset && o.drained.Load() {
		return
	}
	ask(c, func(fd int) bool {
		info, err := unix.GetsockoptTCPInfo(fd, unix.IPPROTO_TCP, unix.TCP_INFO)
		if err != nil {
			return false
		}
		arrived := int64(info.Bytes_received) //nolint:gosec // no socket carries that much
		if s := info.State; s != unix.BPF_TCP_ESTABLISHED && s != unix.BPF_TCP_FIN_WAIT1 && s != unix.BPF_TCP_FIN_WAIT2 {
			arrived-- // the system counts a FIN as a byte
		}
		o.arrived.Store(arrived)
		if reset || info.State == unix.BPF_TCP_CLOSE || arrived > o.read.Load() { // a close on unread bytes is a reset
			o.unsent.Store(int64(info.Notsent_bytes))
		}
		return true
	})
}
