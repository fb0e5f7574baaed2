//go:build unix

package launch

import (
	"encoding/gob"
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hoptrace/hoptrace/internal/cdprelay"
	"github.com/hoptrace/hoptrace/internal/launch/route"
)

// A handover is one exchange on the run's socket. The shim sends a byte with its files,
// then a launch. The run answers with a plan, and the shim accepts one that is to trace with another byte.
// Without that byte the shim has given up, and the driver's pipe is the browser's own: the run must not touch it.
// Gob keeps arguments that are not UTF-8.

// maxHandedFiles are the job's stderr, then the run's ends of the browser's pipe, and then the driver's pipe.
const maxHandedFiles = 5

// A launch is a browser that is about to start.
type launch struct {
	Browser route.Browser
	// ReportsCalls says that a preload reports the driver's calls.
	ReportsCalls bool
	// Network is its network namespace.
	Network string
}

// ownNetwork names this process's network namespace, or is empty where that cannot be read.
func ownNetwork() string {
	name, _ := os.Readlink("/proc/self/ns/net")
	return name
}

// A plan is how it is to start.
type plan struct {
	// Traced says to start it with Flags, on the pipes that were handed over.
	Traced bool
	Flags  route.Flags
	// Refusal is why it must not start.
	Refusal string
}

func refusal(why error) plan {
	return plan{Refusal: fmt.Sprintf("the browser was not started, as it would have gone without --upstream: %v", why)}
}

// files are those that a shim hands over.
type files struct {
	// stderr is the job's, where a browser announces its debugging port.
	stderr *os.File
	// browser is nil for a browser that nothing drives.
	browser *cdprelay.Pipe
	// driver is empty unless the job asked for a pipe.
	driver []int
}

// takeDriver returns the driver's pipe, or nil. It changes the mode of the files, for the shim too.
func (f *files) takeDriver() *cdprelay.Pipe {
	fds := f.driver
	if f.driver = nil; len(fds) == 0 {
		return nil
	}
	return adoptPipe(fds[0], fds[1])
}

func (f *files) close() {
	_ = f.stderr.Close()
	if f.browser != nil {
		_ = f.browser.Close()
	}
	for _, fd := range f.driver {
		_ = unix.Close(fd)
	}
}

// handOver is the shim's side.
func handOver(socket string, l launch, fds []int) (p plan, err error) {
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: socket})
	if err != nil {
		return p, err
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(maxStartHold))
	if _, _, err := conn.WriteMsgUnix([]byte{0}, unix.UnixRights(fds...), nil); err != nil {
		return p, err
	}
	if err := gob.NewEncoder(conn).Encode(l); err != nil {
		return p, err
	}
	if err = gob.NewDecoder(conn).Decode(&p); err == nil && p.Traced {
		_, err = conn.Write([]byte{0})
	}
	return p, err
}

func (r *run) serveShims(ln *net.UnixListener) {
	const backoff = 50 * time.Millisecond
	for {
		switch conn, err := ln.AcceptUnix(); {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil:
			time.Sleep(backoff) // out of files, until a tunnel closes
		default:
			r.spawn(func() { r.serveShim(conn) })
		}
	}
}

// serveShim answers one shim, and relays its browser until that ends.
func (r *run) serveShim(conn *net.UnixConn) {
	l, handed, err := takeOver(conn)
	defer handed.close()
	var b *browser
	if err == nil {
		err = r.try(func() (err error) {
			b, err = r.admit(l, handed)
			return err
		})
	}
	var p plan
	switch {
	case err == nil:
		p = plan{Traced: true, Flags: b.flags}
	case r.HasUpstream && !errors.Is(err, errUndriven):
		p = refusal(err)
		r.say("%s", p.Refusal)
	default:
		r.sayUntraced(fmt.Sprintf("a browser started, but %v", err))
	}
	accepted := offer(conn, p)
	if b == nil {
		return
	}
	var driver *cdprelay.Pipe
	if accepted {
		driver = handed.takeDriver()
	} else {
		r.say("a browser is not traced, as it ended or did not wait for hoptrace")
		b.letGo()
	}
	b.relay(driver)
}

// offer ends a handover, and reports whether the browser starts traced.
func offer(conn *net.UnixConn, p plan) (accepted bool) {
	defer conn.Close()
	if gob.NewEncoder(conn).Encode(p) != nil || !p.Traced {
		return false
	}
	_ = conn.SetReadDeadline(time.Time{}) // the shim answers or hangs up
	_, err := conn.Read(make([]byte, 1))
	return err == nil
}

func takeOver(conn *net.UnixConn) (l launch, f files, err error) {
	_ = conn.SetReadDeadline(time.Now().Add(patience))
	control := make([]byte, unix.CmsgSpace(4*maxHandedFiles))
	_, n, _, _, err := conn.ReadMsgUnix(make([]byte, 1), control)
	if err != nil {
		return l, f, err
	}
	messages, err := unix.ParseSocketControlMessage(control[:n])
	if err != nil || len(messages) != 1 {
		return l, f, errors.New("its pipes did not arrive")
	}
	fds, err := unix.ParseUnixRights(&messages[0])
	if err != nil || len(fds)%2 != 1 {
		return l, f, errors.New("its pipes did not arrive")
	}
	f.stderr = os.NewFile(uintptr(fds[0]), "the job's stderr") // it keeps its mode, as other processes may share it
	if len(fds) >= 3 {
		f.browser = adoptPipe(fds[1], fds[2])
	}
	if len(fds) == maxHandedFiles {
		f.driver = fds[3:]
	}
	err = gob.NewDecoder(conn).Decode(&l)
	return l, f, err
}
