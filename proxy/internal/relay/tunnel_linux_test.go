package relay

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hoptrace/hoptrace/events"
	"github.com/hoptrace/hoptrace/internal/lab/labtest"
)

// watched is a socket that tells when a write has failed.
type watched struct {
	*net.TCPConn
	fail func()
}

func (w watched) Write(p []byte) (int, error) {
	n, err := w.TCPConn.Write(p)
	if err != nil {
		w.fail()
	}
	return n, err
}

// slow is a client that takes nothing until a write to the far side has failed.
type slow struct {
	Stream
	waiting    chan struct{}
	failed     context.Context
	halfClosed *atomic.Bool
}

func (s slow) CloseWrite() error {
	s.halfClosed.Store(true)
	return s.Stream.CloseWrite()
}

func (s slow) Write(p []byte) (int, error) {
	s.waiting <- struct{}{}
	<-s.failed.Done()
	return s.Stream.Write(p)
}

// A socket tells of its error once. A read after the write that was told finds a clean end.
func TestAnErrorThatAWriteWasToldIsNoCleanEnd(t *testing.T) {
	ca := labtest.New(t).CA
	for name, c := range map[string]struct {
		act    func(client, far, site *Conn)
		by     events.Side
		ending events.Ending
	}{
		"a reset, told to TLS's half-close": {func(client, far, site *Conn) {
			site.Reset()
			for deadline := time.Now().Add(time.Minute); !disconnected(far) && time.Now().Before(deadline); {
				time.Sleep(time.Millisecond)
			}
			_ = client.CloseWrite()
		}, events.SideClient, events.EndedClosed},
		"a timeout, told to an upload": {func(client, far, _ *Conn) {
			ask(far, func(fd int) bool { return unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_USER_TIMEOUT, 1) == nil })
			go func() { _, _ = io.Copy(client, rand.NewChaCha8([32]byte{})) }()
		}, events.SideFar, events.EndedError},
	} {
		t.Run(name, func(t *testing.T) {
			ln, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
			if err != nil {
				t.Fatal(err)
			}
			defer ln.Close()
			failed, fail := context.WithTimeout(t.Context(), time.Minute)
			defer fail()
			client, near := connect(t, ln)
			far, site := connect(t, ln)
			far = NewConn(tls.Client(watched{far.Conn.(*net.TCPConn), fail}, &tls.Config{ServerName: "localhost", RootCAs: ca.CertPool()}))
			site = NewConn(tls.Server(site.Conn, ca.ServerTLS()))

			held, ended := slow{near, make(chan struct{}, 1), failed, new(atomic.Bool)}, make(chan *Outcome, 1)
			Start(t.Context(), held, far, new(Meter), func(o *Outcome) { ended <- o })
			if _, err := io.WriteString(site, "half an answer"); err != nil {
				t.Fatal(err)
			}
			<-held.waiting
			c.act(client, far, site)
			if got := <-ended; got.By != c.by || got.Ending != c.ending || !errors.Is(failed.Err(), context.Canceled) {
				t.Errorf("it was %s by %s (%v), after: %v", got.Ending, got.By, got.Err, failed.Err())
			}
			if held.halfClosed.Load() {
				t.Error("the client got a clean end")
			}
		})
	}
}
