package proxy

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/hoptrace/hoptrace/events"
	"github.com/hoptrace/hoptrace/proxy/internal/http1"
	"github.com/hoptrace/hoptrace/proxy/internal/upstream"
)

// A request is what a client asked for, in the same form for every protocol.
type request struct {
	*http1.Request
	mode        events.Mode
	target      upstream.Address
	multiplexed bool

	// The rest is for plain HTTP.
	scheme    string // in lower case
	authority string // as sent, less any login
	path      string // with the query, as sent
	length    http1.Length
	body      requestBody
	atHand    bool // the whole body can be read without waiting
}

type requestBody interface {
	io.Reader
	// Trailer is good once Read has returned io.EOF.
	Trailer() http1.Fields
}

var errNotProxyRequest = errors.New("this is a proxy port: it takes CONNECT, or a request for an absolute URL")

// parseRequest reads the target and the body's length from a head, and aligns its Host. An error never repeats the input.
func parseRequest(head *http1.Request) (req *request, err error) {
	req = &request{Request: head, mode: events.ModePlain}
	if head.Method == http.MethodConnect {
		req.mode = events.ModeConnect
		req.target, err = upstream.ParseAddress(head.Target, 0)
	} else {
		err = req.parseURL()
	}
	switch {
	case errors.Is(err, errNotProxyRequest):
		return nil, err
	case err != nil:
		return nil, fmt.Errorf("the request's target cannot be read: %w", err)
	case req.mode == events.ModeConnect:
		return req, req.alignHost(head.Target, req.target.Port)
	}
	req.length, err = head.BodyLength()
	return req, cmp.Or(err, req.alignHost(req.authority, defaultPorts[req.scheme]))
}

// alignHost replaces a Host that does not name the target (RFC 9112, section 3.2.2).
// The guards and the trace go by the target, and the next hop might go by Host.
func (q *request) alignHost(authority string, defaultPort uint16) error {
	var seen bool
	for i, f := range q.Fields {
		if !f.Is("Host") {
			continue
		}
		if seen {
			return errors.New("the request has more than one Host")
		}
		if seen = true; f.Value == authority {
			continue
		}
		if named, err := upstream.ParseAddress(f.Value, defaultPort); err != nil || named != q.target {
			q.Fields[i].Value = authority
		}
	}
	return nil
}

var defaultPorts = map[string]uint16{"http": 80, "https": 443, "ws": 80, "wss": 443, "ftp": 21}

// parseURL splits an absolute URL, and decodes nothing.
func (q *request) parseURL() (err error) {
	scheme, rest, absolute := strings.Cut(q.Target, "://")
	if !absolute || strings.ContainsAny(scheme, "/?#") {
		return errNotProxyRequest
	}
	end := strings.IndexAny(rest, "/?#")
	if end < 0 {
		end = len(rest)
	}
	q.scheme, q.path = strings.ToLower(scheme), rest[end:]
	q.authority = rest[strings.LastIndexByte(rest[:end], '@')+1 : end]
	q.target, err = upstream.ParseAddress(q.authority, defaultPorts[q.scheme])
	return err
}

// originForm returns the target as a site expects it (RFC 9112, section 3.2).
func (q *request) originForm() string {
	switch {
	case q.path == "" && q.Method == http.MethodOptions:
		return "*"
	case !strings.HasPrefix(q.path, "/"):
		return "/" + q.path
	}
	return q.path
}
