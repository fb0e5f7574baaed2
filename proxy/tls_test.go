package proxy

import (
	"context"
	"crypto/tls"
	"net"
	"slices"
	"testing"

	"github.com/quic-go/quic-go"

	"github.com/hoptrace/hoptrace/events"
	"github.com/hoptrace/hoptrace/internal/lab/labtest"
)

// onTLSPort returns a bench that serves TLS, and a client that speaks the protocol to it.
func onTLSPort(t *testing.T, s setup, protocols ...string) (*bench, *wire) {
	if !offersHTTP2 && !slices.Contains(protocols, "http/1.1") {
		t.Fatal("HTTP/2 needs -tags http2legacy, which make test gives")
	}
	ca := labtest.New(t).CA
	cert, err := ca.Certificate("proxy.test")
	if err != nil {
		t.Fatal(err)
	}
	s.serve = func(r *Route, ctx context.Context, ln net.Listener) error { return r.ServeTLS(ctx, ln, *cert) }
	b := newBench(t, s)
	return b, newWire(t, tls.Client(b.dial().Conn, &tls.Config{ServerName: "proxy.test", RootCAs: ca.CertPool(), NextProtos: protocols}))
}

func TestABrowserGetsHTTP2OnlyFromABuildThatCanServeIt(t *testing.T) {
	_, client := onTLSPort(t, setup{}, "h2", "http/1.1")
	conn := client.Conn.(*tls.Conn)
	if err := conn.Handshake(); err != nil {
		t.Fatal(err)
	}
	equal(t, "HTTP/2", conn.ConnectionState().NegotiatedProtocol == "h2", offersHTTP2)
}

func TestTLSOnBothLegsPassesAHalfClose(t *testing.T) {
	ca := labtest.New(t).CA
	cert, err := ca.Certificate("127.0.0.1")
	if err != nil {
		t.Fatal(err)
	}
	provider := peerOn(t, tls.NewListener(listen(t, "127.0.0.1:0"), &tls.Config{Certificates: []tls.Certificate{*cert}}))
	b, client := onTLSPort(t, setup{upstream: "https://" + provider.addr, Config: Config{RootCAs: ca.CertPool()}}, "http/1.1")
	client.send(connectTo(shop))
	far := provider.accept().want(connectTo(shop)).send(established)
	client.want(established).send("question").halfClose()
	far.want("question").wantEOF()
	far.send("answer")
	client.want("answer")
	far.reset()
	client.wantReset()
	known(t, "TLS time", await[events.AttemptConnected](b).Phases.TLS)

	b = newBench(t, setup{upstream: "https://someone:password1@" + provider.addr})
	client = b.dial().send(connectTo(shop))
	if n, _ := provider.accept().Read(make([]byte, 1)); n > 0 {
		t.Error("a provider that is not trusted got a request")
	}
	client.wantOwn(502, "tls_certificate_error")
	b.wantFailure(events.FailureTLS, events.PhaseTLS)
}

func TestAProvidersTLSAlertIsNamed(t *testing.T) {
	picky := quicCA().ServerTLS()
	picky.NextProtos = []string{"neither of ours"}
	provider := peerOn(t, tls.NewListener(listen(t, "127.0.0.1:0"), picky))
	client := newBench(t, setup{upstream: "https://" + provider.addr}).dial().send(connectTo(shop))
	_, _ = provider.accept().Read(make([]byte, 1)) // runs the handshake
	client.wantOwn(502, "tls_alert_received")

	overQUIC, err := quic.Listen(udpListen(t, "127.0.0.1:0"), picky, nil)
	quicMust(t, err)
	defer overQUIC.Close()
	h3Front(t, overQUIC.Addr().String(), Config{}).dial().send(connectTo(shop)).wantOwn(502, "tls_alert_received")

	provider = newPeer(t)
	client = newBench(t, setup{upstream: "https://" + provider.addr}).dial().send(connectTo(shop))
	provider.accept().send("HTTP/1.1 400 This is no TLS port\r\n\r\n")
	client.wantOwn(502, "tls_protocol_error")
}
