package proxy

import (
	"bytes"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hoptrace/hoptrace/events"
	"github.com/hoptrace/hoptrace/proxy/internal/relay"
	"github.com/hoptrace/hoptrace/proxy/internal/upstream"
)

// opaqueListener hides its sockets' type, which sends their bytes down the portable relay.
type opaqueListener struct{ net.Listener }

func (l opaqueListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return opaqueConn{conn.(*net.TCPConn)}, nil
}

type opaqueConn struct{ *net.TCPConn }

// opaqueDialer does the same for the far side.
type opaqueDialer struct{ upstream.Dialer }

func (d opaqueDialer) Dial(ctx context.Context, req *upstream.Request, report *upstream.Report) (relay.Stream, error) {
	far, err := d.Dialer.Dial(ctx, req, report)
	if err != nil {
		return nil, err
	}
	return relay.NewConn(opaqueConn{far.(*relay.Conn).Conn.(*net.TCPConn)}), nil
}

// onEachRelay runs a test between two sockets, on the portable relay, and with one
// direction on each, as when one leg has TLS.
func onEachRelay(t *testing.T, s setup, test func(t *testing.T, b *bench, site *peer)) {
	t.Run("sockets", func(t *testing.T) { test(t, newBench(t, s), newPeer(t)) })
	s.listen = func(ln net.Listener) net.Listener { return opaqueListener{ln} }
	t.Run("mixed", func(t *testing.T) { test(t, newBench(t, s), newPeer(t)) })
	t.Run("portable", func(t *testing.T) {
		b := newBench(t, s)
		opaque := *b.route.way.Load()
		opaque.dialer = opaqueDialer{opaque.dialer}
		b.route.way.Store(&opaque)
		test(t, b, newPeer(t))
	})
}

// fromEachEnd runs a test once with the client acting, and once with the site.
func fromEachEnd(t *testing.T, test func(t *testing.T, b *bench, actor, other *wire, side events.Side)) {
	for _, side := range []events.Side{events.SideClient, events.SideFar} {
		t.Run(string(side), func(t *testing.T) {
			onEachRelay(t, setup{}, func(t *testing.T, b *bench, site *peer) {
				actor, other := b.tunnel(site)
				if side == events.SideFar {
					actor, other = other, actor
				}
				test(t, b, actor, other, side)
			})
		})
	}
}

func (b *bench) wantEnd(by events.Side, how events.Ending) {
	b.t.Helper()
	ended := await[events.AttemptEnded](b)
	equal(b.t, "the attempt's end", [2]any{ended.EndedBy, ended.Ending}, [2]any{by, how})
}

func TestHalfClosePasses(t *testing.T) {
	fromEachEnd(t, func(_ *testing.T, b *bench, actor, other *wire, side events.Side) {
		actor.send("question").halfClose()
		other.want("question").wantEOF()
		other.send("answer").halfClose()
		actor.want("answer").wantEOF()
		b.wantEnd(side, events.EndedClosed)
	})
}

func TestResetStaysAResetAfterItsBytes(t *testing.T) {
	fromEachEnd(t, func(_ *testing.T, b *bench, actor, other *wire, side events.Side) {
		actor.send("last words").reset()
		other.want("last words").wantReset()
		b.wantEnd(side, events.EndedReset)
	})
}

// A socket tells of a reset once. When the relay's write is told, its read sees a clean end.
func TestResetDuringAnUploadIsStillAReset(t *testing.T) {
	onEachRelay(t, setup{}, func(t *testing.T, b *bench, site *peer) {
		const rounds = 30
		for range rounds {
			client, far := b.tunnel(site)
			go func() { _, _ = io.Copy(client.Conn, rand.NewChaCha8([32]byte{})) }()
			_, _ = io.CopyN(io.Discard, far, 100_000)
			far.reset()
			client.wantGone()
		}
		for _, ended := range awaitN[events.AttemptEnded](b, rounds) {
			equal(t, "end", [2]any{ended.EndedBy, ended.Ending}, [2]any{events.SideFar, events.EndedReset})
		}
	})
}

// Here it is the write of our 200 that is told. The early bytes are more than the watcher reads ahead.
func TestResetJustBeforeOurAnswerIsStillAReset(t *testing.T) {
	b, client, far := asked(t, "", connectTo(shop)+strings.Repeat("early", 4000))
	client.reset()
	if _, err := io.ReadAll(far.send(established)); !errors.Is(err, syscall.ECONNRESET) {
		t.Errorf("want a reset, got %v", err)
	}
	b.wantEnd(events.SideClient, events.EndedReset)
}

func TestBulkPassesIntactAndIsCounted(t *testing.T) {
	onEachRelay(t, setup{}, func(t *testing.T, b *bench, site *peer) {
		const size = 8<<20 + 17
		noise := func() io.Reader { return io.LimitReader(rand.NewChaCha8([32]byte{1}), size) }
		sum := func(r io.Reader) string { h := sha256.New(); _, _ = io.Copy(h, r); return string(h.Sum(nil)) }
		client, far := b.tunnel(site)
		go func() { _, _ = io.Copy(client.Conn, noise()) }()
		go func() { _, _ = io.CopyN(far.Conn, far.r, size) }()
		if sum(io.LimitReader(client, size)) != sum(noise()) {
			t.Error("the bytes changed on their way there and back")
		}
		_ = client.Close()
		far.wantEOF()
		_ = far.Close()
		traffic := await[events.AttemptEnded](b).Traffic
		equal(t, "bytes", [2]int64{traffic.BytesFromClient, traffic.BytesToClient}, [2]int64{size, size})
	})
}

func TestBytesSentWithTheConnectAreCounted(t *testing.T) {
	onEachRelay(t, setup{}, func(t *testing.T, b *bench, site *peer) {
		client := b.dial().send(connectTo(site.addr), "early")
		site.accept().want("early").reset()
		client.want(established).wantReset()
		equal(t, "bytes", await[events.AttemptEnded](b).Traffic.BytesFromClient, int64(len("early")))
	})
}

func TestEarlyBytesPassBothWays(t *testing.T) {
	provider := newPeer(t)
	b := newBench(t, setup{upstream: provider.addr})
	early := strings.Repeat("sent with the CONNECT ", 500)
	client := b.dial().send(connectTo(shop), early)
	far := provider.accept().want(connectTo(shop)).send("HTTP/1.1 200 OK\r\n\r\n220 the server speaks first")
	client.want(established, "220 the server speaks first")
	far.want(early)
}

func TestHalfCloseBeforeTheAnswerIsNotLeaving(t *testing.T) {
	provider := newPeer(t)
	b := newBench(t, setup{upstream: provider.addr})
	client := b.dial().send(connectTo(shop), "all I have to say")
	client.halfClose()
	far := provider.accept().want(connectTo(shop))
	time.Sleep(watchDelay + 2*finGrace) // a provider that is slower than a client that left would be waited for
	far.send("HTTP/1.1 200 OK\r\n\r\n").want("all I have to say").wantEOF()
	far.send("noted")
	client.want(established, "noted")
}

func TestHTTP10ClientAndIPv6Literal(t *testing.T) {
	b, site := newBench(t, setup{}), peerOn(t, listen(t, "[::1]:0"))
	client := b.dial().send("CONNECT ", site.addr, " HTTP/1.0\n\n").want("HTTP/1.0 200 Connection established\r\n\r\n")
	site.accept().send("hello")
	client.want("hello")
	equal(t, "target", await[events.AttemptStarted](b).Target.String(), site.addr)
}

func TestClientThatLeavesFreesAHangingProvider(t *testing.T) {
	for name, request := range map[string]string{"connect": connectTo(shop), "plain": getFrom("shop.test"), "hello": connectTo(shop) + "\x16\x03\x01"} {
		for how, leave := range map[string]func(*wire){"close": func(w *wire) { _ = w.Close() }, "reset": (*wire).reset} {
			t.Run(name+" "+how, func(t *testing.T) {
				t.Parallel()
				provider := newPeer(t)
				b := newBench(t, setup{upstream: provider.addr, Config: Config{ReplyTimeout: time.Hour}})
				client := b.dial().send(request)
				far := provider.accept()
				far.head()
				leave(client)
				far.wantGone()
				equal(t, "failure", await[events.AttemptFailed](b).Failure, events.FailureClientClosed)
				equal(t, "ended by", known(t, "ended by", await[events.ConnectionClosed](b).EndedBy), events.SideClient)
				equal(t, "replies of our own", len(eventsOf[events.ResponseGenerated](b.recorder)), 0)
			})
		}
	}
}

// clientHello returns the first flight of a real TLS client.
func clientHello(t *testing.T) []byte {
	ours, theirs := net.Pipe()
	defer func() { _ = ours.Close() }()
	go func() {
		_ = tls.Client(theirs, &tls.Config{ServerName: "shop.test", NextProtos: []string{"h2", "http/1.1"}}).HandshakeContext(context.Background())
	}()
	hello := make([]byte, 16<<10)
	n, err := ours.Read(hello)
	if err != nil {
		t.Fatal(err)
	}
	return hello[:n]
}

func TestClientHelloIsReadWithoutBeingHeld(t *testing.T) {
	whole := clientHello(t)
	var inSmallRecords bytes.Buffer
	for rest := whole[5:]; len(rest) > 0; {
		n := min(len(rest), 100)
		inSmallRecords.Write(append([]byte{22, 3, 1, 0, byte(n)}, rest[:n]...))
		rest = rest[n:]
	}
	for _, hello := range []string{string(whole), inSmallRecords.String()} {
		onEachRelay(t, setup{}, func(t *testing.T, b *bench, site *peer) {
			client, far := b.tunnel(site)
			for _, part := range []string{hello[:3], hello[3:60], hello[60:]} {
				client.send(part)
				far.want(part) // before the rest is sent
			}
			client.reset()
			traffic := await[events.AttemptEnded](b).Traffic
			equal(t, "SNI", known(t, "SNI", traffic.SNI).String(), "shop.test")
			equal(t, "ALPN", fmt.Sprint(known(t, "ALPN", traffic.ALPN)), "[h2 http/1.1]")
		})
	}
}

func TestTurnsAreStampedBetweenSendAndReceiveAndBounded(t *testing.T) {
	onEachRelay(t, setup{}, func(t *testing.T, b *bench, site *peer) {
		from, to := b.tunnel(site)
		marks := []events.Instant{events.Now()}
		for range events.MaxTurns + 4 {
			from.send("x")
			to.want("x")
			marks, from, to = append(marks, events.Now()), to, from
		}
		traffic, _ := b.route.Traffic(await[events.AttemptStarted](b).Attempt)
		equal(t, "turns", len(traffic.Turns), events.MaxTurns)
		for i, turn := range append(traffic.Turns, events.Turn{FromClient: true, First: traffic.OverflowedAt, Last: traffic.OverflowedAt}) {
			if turn.FromClient != (i%2 == 0) || turn.First < marks[i] || turn.Last > marks[i+1] {
				t.Errorf("turn %d is %+v, and happened from %d to %d", i, turn, marks[i], marks[i+1])
			}
		}
		equal(t, "SNI of what is not TLS", traffic.SNI.Why(), events.NotObserved)
	})
}

func TestIdleTunnelTimesOut(t *testing.T) {
	onEachRelay(t, setup{Config: Config{IdleTimeout: 100 * time.Millisecond}}, func(_ *testing.T, b *bench, site *peer) {
		client, far := b.tunnel(site)
		client.wantReset()
		far.wantReset()
		b.wantEnd(events.SideHoptrace, events.EndedTimeout)
	})
}

func TestQuietTunnelOutlivesTheOtherTimeouts(t *testing.T) {
	t.Parallel()
	const short = 4 * time.Second
	provider := newPeer(t)
	b := newBench(t, setup{upstream: provider.addr, Config: Config{DialTimeout: short, ReplyTimeout: short, HeaderTimeout: short}})
	client := b.dial().send(connectTo(shop))
	far := provider.accept().want(connectTo(shop)).send("HTTP/1.1 200 OK\r\n\r\n")
	client.want(established)
	b.dial().wantEOF() // by now each short timeout has had its time
	client.send("still here")
	far.want("still here").send("me too")
	client.want("me too")
}

func TestCloseEndsATunnelThatIsStalledBothWays(t *testing.T) {
	onEachRelay(t, setup{}, func(t *testing.T, b *bench, site *peer) {
		client, far := b.tunnel(site)
		for _, end := range []*wire{client, far} {
			_ = end.SetWriteDeadline(time.Now().Add(200 * time.Millisecond))
			_, _ = io.Copy(end.Conn, rand.NewChaCha8([32]byte{}))
		}
		if _, ok := b.route.Traffic(await[events.AttemptStarted](b).Attempt); !ok {
			t.Error("a stalled tunnel has no snapshot")
		}
		b.route.Close()
		b.wantEnd(events.SideHoptrace, events.EndedShutdown)
	})
}
