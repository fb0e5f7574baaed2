package proxy

import (
	"bytes"
	"net/netip"
	"slices"
	"strings"

	"github.com/hoptrace/hoptrace/events/redact"
	"github.com/hoptrace/hoptrace/proxy/internal/http1"
	"github.com/hoptrace/hoptrace/proxy/internal/upstream"
)

// exitHeaders are those in which providers are known to name the exit.
var exitHeaders = []string{"X-Brd-IP", "X-Luminati-IP", "X-Exit-IP"}

// An exit is the one that a provider's reply names. The zero exit is none.
type exit struct {
	digest  redact.Text
	written string // as the reply has it
}

// exitIn reads the exit from the fields of a provider's reply. Some providers give an ID in place of the address.
func (r *Route) exitIn(fields http1.Fields) exit {
	for _, name := range r.proxy.config.ExitHeaders {
		first, _, _ := strings.Cut(fields.Get(name), ",")
		written := strings.TrimSpace(first)
		if written == "" {
			continue
		}
		if address, err := upstream.ParseAddress(written, 1); err == nil { // without its port and brackets
			written = address.Host
		}
		if ip, err := netip.ParseAddr(written); err == nil {
			return exit{r.exitDigest(ip), written}
		}
		return exit{r.redactor.Digest(written), written}
	}
	return exit{}
}

func (r *Route) exitDigest(ip netip.Addr) redact.Text {
	return r.redactor.Digest(canonical(ip).String())
}

// isTelling reports whether the exit would not stand in a text by chance.
func (e exit) isTelling() bool { return len(e.written) >= len("1.1.1.1") }

// hiddenInFields returns fields with the digest wherever they repeat the exit.
func (e exit) hiddenInFields(fields http1.Fields) http1.Fields {
	if !e.isTelling() {
		return fields
	}
	fields = slices.Clone(fields)
	for i, f := range fields {
		fields[i].Value = strings.ReplaceAll(f.Value, e.written, e.digest.String())
	}
	return fields
}

// hiddenIn does the same for a whole reply.
func (e exit) hiddenIn(raw *upstream.Reply) *upstream.Reply {
	if !e.isTelling() {
		return raw
	}
	hidden := *raw
	hidden.Reason, hidden.Fields = strings.ReplaceAll(raw.Reason, e.written, e.digest.String()), e.hiddenInFields(raw.Fields)
	hidden.Body = bytes.ReplaceAll(raw.Body, []byte(e.written), []byte(e.digest.String()))
	return &hidden
}
