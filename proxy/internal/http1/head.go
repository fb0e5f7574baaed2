package http1

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// The bounds of a head. A larger one is [ErrTooLarge].
const (
	MaxRequestHead  = 64 << 10
	MaxResponseHead = 256 << 10 // what Chromium takes
)

// Errors of reading. Their texts never repeat what was read.
var (
	ErrMalformed = errors.New("malformed HTTP")
	ErrTooLarge  = errors.New("the headers are too large")
)

func malformed(what string) error { return fmt.Errorf("%w: %s", ErrMalformed, what) }

// A Request is the head of a request.
type Request struct {
	Method string
	Target string // byte for byte
	Minor  int    // of the version, HTTP/1.Minor
	Fields Fields
}

// A Response is the head of a response.
type Response struct {
	Minor  int
	Status int
	Reason string
	Fields Fields
}

// ReadRequest reads a request's head. It returns io.EOF only if nothing came.
func ReadRequest(r *bufio.Reader) (*Request, error) {
	if err := AwaitMessage(r); err != nil {
		return nil, err
	}
	// A TLS or SOCKS client would wait for ever for an answer to a line that it never ends.
	if first, _ := r.Peek(1); !httpguts.IsTokenRune(rune(first[0])) {
		return nil, malformed("this port takes plain HTTP proxy requests, not TLS or SOCKS")
	}
	line, rest, err := readHead(r, MaxRequestHead)
	if err != nil {
		return nil, err
	}
	method, line, _ := strings.Cut(line, " ")
	target, version, _ := strings.Cut(line, " ")
	minor, ok := parseVersion(version)
	if !ok || !ValidMethod(method) || !ValidTarget(target) {
		return nil, malformed("the request line is not METHOD TARGET HTTP/1.x")
	}
	fields, err := strictFields(rest)
	return &Request{Method: method, Target: target, Minor: minor, Fields: fields}, err
}

// ValidMethod reports whether a method is a token.
func ValidMethod(method string) bool { return httpguts.ValidHeaderFieldName(method) }

// ValidTarget reports whether a target can stand in a request line.
func ValidTarget(target string) bool {
	return target != "" && !strings.ContainsFunc(target, func(c rune) bool { return c <= ' ' || c == 0x7f })
}

// ReadResponse reads a response's head. It returns io.EOF only if nothing came.
func ReadResponse(r *bufio.Reader) (*Response, error) {
	if err := AwaitMessage(r); err != nil {
		return nil, err
	}
	if err := expectPrefix(r, "HTTP/"); err != nil {
		return nil, err
	}
	line, rest, err := readHead(r, MaxResponseHead)
	if err != nil {
		return nil, err
	}
	version, line, _ := strings.Cut(line, " ")
	code, reason, _ := strings.Cut(trim(line), " ")
	minor, ok := parseVersion(version)
	status, _ := strconv.Atoi(code)
	if !ok || len(code) != 3 || status < 100 {
		return nil, malformed("the status line is not HTTP/1.x STATUS")
	}
	// Old servers name "identity" beside a Content-Length, and keep the connection open. Browsers go by the length.
	fields := slices.DeleteFunc(lenientFields(rest), func(f Field) bool { return f.Is("Transfer-Encoding") && isToken(f.Value, "identity") })
	return &Response{Minor: minor, Status: status, Reason: strings.TrimRight(blankControls(reason), " \t"), Fields: fields}, nil
}

// Write buffers the head.
func (q *Request) Write(w *bufio.Writer) {
	put(w, q.Method, " ", q.Target, " HTTP/1.", strconv.Itoa(q.Minor), "\r\n")
	q.Fields.write(w)
}

// Write buffers the head.
func (p *Response) Write(w *bufio.Writer) {
	put(w, "HTTP/1.", strconv.Itoa(p.Minor), " ", strconv.Itoa(p.Status), " ", p.Reason, "\r\n")
	p.Fields.write(w)
}

// Persistent reports whether the client may send another request on its connection.
// To a proxy, one of HTTP/1.0 never may (RFC 9112, section 9.3).
func (q *Request) Persistent() bool { return q.Minor > 0 && q.Fields.persistent(q.Minor) }

// Persistent reports whether the server takes another request on its connection.
func (p *Response) Persistent() bool { return p.Fields.persistent(p.Minor) }

// Upgrades reports whether the client asks to switch protocols.
func (q *Request) Upgrades() bool {
	return q.Fields.Has("Upgrade") && q.Fields.Lists("Connection", "Upgrade")
}

// Interim reports whether another head follows this one.
func (p *Response) Interim() bool { return p.Status < 200 && p.Status != 101 }

func parseVersion(s string) (minor int, ok bool) {
	if s == "HTTP/1.0" {
		return 0, true
	}
	return 1, s == "HTTP/1.1"
}

// HeadBuffered reports whether r is known to hold a whole head, so that reading it will not wait.
func HeadBuffered(r *bufio.Reader) bool {
	held, _ := r.Peek(r.Buffered())
	return bytes.Contains(held, []byte("\n\r\n"))
}

// AwaitMessage returns once the first byte of a message is buffered. It passes
// the stray line ends that some peers send after a body.
func AwaitMessage(r *bufio.Reader) error {
	const most = 16
	for range most {
		first, err := r.Peek(1)
		if err != nil || (first[0] != '\r' && first[0] != '\n') {
			return err
		}
		_, _ = r.Discard(1)
	}
	return malformed("nothing but empty lines")
}

// expectPrefix fails at the first wrong byte, without waiting for more.
func expectPrefix(r *bufio.Reader, prefix string) error {
	for i := range len(prefix) {
		got, err := r.Peek(i + 1)
		if err != nil {
			return unexpected(err)
		}
		if got[i] != prefix[i] {
			return malformed("the reply does not begin with " + prefix)
		}
	}
	return nil
}

func readHead(r *bufio.Reader, limit int) (first, rest string, err error) {
	block, err := readBlock(r, limit)
	first, rest, _ = strings.Cut(block, "\n")
	return strings.TrimSuffix(first, "\r"), rest, err
}

// readBlock returns the lines before the next empty one. A line ends with LF or CRLF.
func readBlock(r *bufio.Reader, limit int) (string, error) {
	var block strings.Builder
	held, _ := r.Peek(r.Buffered())
	block.Grow(bytes.Index(held, []byte("\n\r\n")) + 1)
	for midLine := false; ; {
		part, err := r.ReadSlice('\n')
		switch {
		case block.Len()+len(part) > limit:
			return "", ErrTooLarge
		case err != nil && !errors.Is(err, bufio.ErrBufferFull):
			return "", unexpected(err)
		case !midLine && (string(part) == "\r\n" || string(part) == "\n"):
			return block.String(), nil
		}
		block.Write(part)
		midLine = err != nil
	}
}

func strictFields(block string) (Fields, error) {
	fields := make(Fields, 0, strings.Count(block, "\n"))
	for line := range strings.Lines(block) {
		name, value, ok := strings.Cut(chomp(line), ":")
		if !ok || !httpguts.ValidHeaderFieldName(name) || strings.ContainsAny(value, "\r\x00") {
			return nil, malformed("a header line is not NAME: VALUE")
		}
		fields = append(fields, Field{name, trim(value)})
	}
	return fields, nil
}

// unfold joins continued lines, as RFC 9112, section 5.2 asks of a proxy.
var unfold = strings.NewReplacer("\r\n ", " ", "\r\n\t", " ", "\n ", " ", "\n\t", " ")

// lenientFields skips each line that is no field, as browsers do.
func lenientFields(block string) Fields {
	if strings.Contains(block, "\n ") || strings.Contains(block, "\n\t") {
		block = unfold.Replace(block)
	}
	fields := make(Fields, 0, strings.Count(block, "\n"))
	for line := range strings.Lines(block) {
		name, value, ok := strings.Cut(chomp(line), ":")
		if name = trim(name); ok && httpguts.ValidHeaderFieldName(name) {
			fields = append(fields, Field{name, trim(blankControls(value))})
		}
	}
	return fields
}

func chomp(line string) string { return strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r") }

// blankControls replaces the bytes that could end a line for the next reader.
func blankControls(s string) string {
	return strings.ReplaceAll(strings.ReplaceAll(s, "\r", " "), "\x00", " ")
}

func unexpected(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

// MaxStreamHead is what the HTTP/2 and HTTP/3 servers read of a request's head. They refuse more
// without telling us, so it leaves room to see a head that is over [MaxRequestHead].
const MaxStreamHead = 2 * MaxRequestHead
