package masque

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"syscall"

	"github.com/quic-go/quic-go"
	"github.com/quic-go/quic-go/http3"

	"github.com/hoptrace/hoptrace/events"
	"github.com/hoptrace/hoptrace/proxy/internal/relay"
	"github.com/hoptrace/hoptrace/proxy/internal/upstream"
)

// A breakage is an end of a stream or a connection other than a FIN, in words of our own.
type breakage struct {
	code   events.Fact[events.StreamCode]
	byPeer bool
	words  string
	cause  error
}

func (b *breakage) Error() string { return b.words }
func (b *breakage) Unwrap() error { return b.cause }

func (b *breakage) Is(target error) bool {
	return (target == relay.ErrReset && b.byPeer) || (target == relay.ErrPeerDone && isPoliteStop(b.cause))
}

// explain reads an error of quic-go. It returns nil for one that says nothing of QUIC.
func explain(err error) *breakage {
	if known, ok := errors.AsType[*breakage](err); ok {
		return known
	}
	if e, ok := errors.AsType[*quic.StreamError](err); ok {
		return coded("reset the stream", codeName(http3.ErrCode(e.ErrorCode)), e.Remote, "", err)
	}
	if e, ok := errors.AsType[*quic.ApplicationError](err); ok {
		return coded("closed the QUIC connection", codeName(http3.ErrCode(e.ErrorCode)), e.Remote, e.ErrorMessage, err)
	}
	if e, ok := errors.AsType[*quic.TransportError](err); ok {
		return coded("closed the QUIC connection", events.StreamCode(e.ErrorCode.String()), e.Remote, e.ErrorMessage, err)
	}
	lost := &breakage{code: events.Unknown[events.StreamCode](events.ConnectionLost), cause: err}
	if _, ok := errors.AsType[*quic.StatelessResetError](err); ok {
		lost.byPeer, lost.words = true, "the QUIC connection was lost: the peer no longer knows it"
	} else if _, ok := errors.AsType[*quic.IdleTimeoutError](err); ok {
		lost.words = "the QUIC connection was lost: the peer stopped answering"
	} else if e, ok := errors.AsType[*os.SyscallError](err); ok {
		lost.words = "the QUIC connection was lost: " + e.Err.Error()
	} else if errors.Is(err, net.ErrClosed) {
		lost.words = "the QUIC connection was lost: its socket was closed"
	} else {
		return nil
	}
	return lost
}

func coded(what string, code events.StreamCode, byPeer bool, message string, cause error) *breakage {
	who := "hoptrace"
	if byPeer {
		who = "the peer"
	}
	words := fmt.Sprintf("%s %s with %s", who, what, code)
	if message != "" {
		words += ": " + message
	}
	return &breakage{code: events.Known(code), byPeer: byPeer, words: words, cause: cause}
}

func codeName(code http3.ErrCode) events.StreamCode {
	if code == http3.ErrCodeRequestIncomplete {
		return "H3_REQUEST_INCOMPLETE" // quic-go has a draft's name for it
	}
	return events.StreamCode(code.String())
}

// handshakeFailure gives a class to the error of a QUIC handshake.
func handshakeFailure(err error) *upstream.Error {
	const prefix = "the QUIC handshake with the provider "
	if e, ok := errors.AsType[*quic.TransportError](err); ok && e.ErrorCode.IsCryptoError() {
		return upstream.Failf(events.FailureTLS, prefix+"failed: %w", err)
	}
	if e, ok := errors.AsType[*os.SyscallError](err); ok {
		return upstream.Failf(events.FailureUnreachable, prefix+"failed, so UDP is blocked or nothing listens there: %w", e.Err)
	}
	if e, ok := errors.AsType[net.Error](err); ok && e.Timeout() {
		return upstream.Failf(events.FailureTimeout, prefix+"timed out: UDP may be blocked")
	}
	return upstream.Failf(events.FailureUnreachable, prefix+"failed: %w", err)
}

// IsAlert reports whether err is a TLS alert from the peer, which QUIC carries as an error code.
func IsAlert(err error) bool {
	e, ok := errors.AsType[*quic.TransportError](err)
	return ok && e.Remote && e.ErrorCode.IsCryptoError()
}

// replyFailure gives a class to an error that came while we waited for the provider's answer.
func replyFailure(err error) error {
	if _, classified := errors.AsType[*upstream.Error](err); classified || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	if errors.Is(err, io.EOF) {
		return upstream.Failf(events.FailureClosed, "the stream was closed with no reply")
	}
	if broken := explain(err); broken != nil {
		return upstream.Failf(events.FailureClosed, "no reply came: %w", broken)
	}
	return &upstream.Error{Failure: events.FailureProtocol, Err: err}
}

// isTooLarge reports whether a socket's error concerns only the size of one datagram.
func isTooLarge(err error) bool {
	const onWindows = syscall.Errno(10040) // WSAEMSGSIZE
	return errors.Is(err, syscall.EMSGSIZE) || errors.Is(err, onWindows)
}

func inOurWords(err error) error {
	if broken := explain(err); broken != nil {
		return broken
	}
	return err
}

// isPoliteStop reports whether the peer ended a direction of a stream with H3_NO_ERROR.
func isPoliteStop(err error) bool {
	e, ok := errors.AsType[*quic.StreamError](err)
	return ok && e.Remote && http3.ErrCode(e.ErrorCode) == http3.ErrCodeNoError
}
