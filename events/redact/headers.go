package redact

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/hoptrace/hoptrace/base/fault"
)

const (
	maxHeaders     = 32
	maxOmitted     = 32 // further omissions are listed once, under moreOmitted
	maxHeaderName  = 128
	maxHeaderValue = 2048 // bytes, before and after redaction

	reasonTooLong = "value_too_long"
	reasonTooMany = "too_many_headers"
	moreOmitted   = "*"
)

var allowedHeaders = setOf(`content-type content-length content-encoding transfer-encoding date location
	retry-after ratelimit ratelimit-policy ratelimit-limit ratelimit-remaining ratelimit-reset
	x-ratelimit-limit x-ratelimit-remaining x-ratelimit-reset
	age cache-control cache-status cdn-cache-control expires pragma vary
	x-cache x-cache-hits x-cache-lookup x-cache-status x-proxy-cache
	server via x-served-by proxy-agent proxy-status proxy-authenticate
	cf-ray cf-cache-status cf-mitigated x-amz-cf-id x-amz-cf-pop x-amz-id-2 x-amzn-waf-action
	x-azure-ref x-msedge-ref akamai-grn akamai-cache-status x-varnish x-vercel-id x-vercel-cache
	x-vercel-mitigated x-iinfo x-cdn x-sucuri-id x-sucuri-block x-datadome x-dd-b x-datadome-cid x-kpsdk-ct
	x-envoy-upstream-service-time x-envoy-overloaded x-envoy-ratelimited
	x-brd-err-code x-brd-err-msg x-brd-error x-error-description x-squid-error x-smokescreen-error x-soax-error x-soax-detail`)

// idHeaders are those of allowedHeaders that hold the ID of a request or a server.
var idHeaders = setOf(`cf-ray x-amz-cf-id x-amz-id-2 x-azure-ref x-msedge-ref akamai-grn x-varnish x-vercel-id x-iinfo
	x-sucuri-id x-served-by`)

// tokenHeaders are those of allowedHeaders that hold a bot wall's token. Only that they were there is kept.
var tokenHeaders = setOf(`x-datadome-cid x-kpsdk-ct`)

var diagnosticStems = strings.Fields(`error reason -err-`)

// isDiagnostic reports whether a header outside allowedHeaders is kept.
func isDiagnostic(name string) bool {
	return len(name) <= maxHeaderName && (containsAny(name, diagnosticStems) || strings.HasSuffix(name, "-err") || namesRequest(name)) &&
		!isSensitive(name) && httpguts.ValidHeaderFieldName(name)
}

// KeepsHeader reports whether [Redactor.Headers] shows the value of the header with this name.
func KeepsHeader(name string) bool {
	name = strings.ToLower(name)
	return allowedHeaders[name] || isDiagnostic(name)
}

// Headers are the diagnostic headers of one message, redacted. The values are
// safe to send on in HTTP.
type Headers struct{ kept, omitted []field }

// A field is a header's name, and its value or why it has none.
type field struct{ name, text string }

// Map returns the headers by their lower-case names, with repeats joined by
// ", ". The caller owns the map.
func (h Headers) Map() map[string]string { return fieldMap(h.kept) }

// Omitted returns, for each diagnostic header that was left out, the reason:
// "value_too_long", "credential_inventory_exhausted" or "too_many_headers".
// Past 32 omissions, the name "*" stands for the rest.
func (h Headers) Omitted() map[string]string { return fieldMap(h.omitted) }

// Size returns how many bytes of text h holds.
func (h Headers) Size() int {
	size := 0
	for _, fields := range [][]field{h.kept, h.omitted} {
		for _, f := range fields {
			size += len(f.name) + len(f.text)
		}
	}
	return size
}

// MarshalJSON writes [Headers.Map] as an object.
func (h Headers) MarshalJSON() ([]byte, error) { return json.Marshal(h.Map()) }

func fieldMap(fields []field) map[string]string {
	m := make(map[string]string, len(fields))
	for _, f := range fields {
		m[f.name] = f.text
	}
	return m
}

// Headers keeps the headers that help to diagnose a response, and redacts their
// values. Names may be in any case, and a value may hold repeats on separate
// lines, as CDP gives them. An overlong value is omitted whole.
func (r *Redactor) Headers(h http.Header) (safe Headers) {
	defer fault.Contain(r.OnFault)
	safe = Headers{omitted: []field{{moreOmitted, reasonFault}}}
	var out Headers
	wanted := diagnosticHeaders(h)
	out.kept = slices.Grow(out.kept, min(len(wanted), maxHeaders))
	for len(wanted) > 0 {
		name, values := wanted[0].name, slices.Clip(h[wanted[0].text])
		for wanted = wanted[1:]; len(wanted) > 0 && wanted[0].name == name; wanted = wanted[1:] {
			values = append(values, h[wanted[0].text]...)
		}
		value, reason := "", reasonTooMany
		if len(out.kept) < maxHeaders {
			value, reason = r.headerValue(name, values)
		}
		if !allowedHeaders[name] {
			name = r.finish(name, appendSegments(r.findInName(name, digested), name, 0, len(name)), maxName)
		}
		switch {
		case reason == "":
			out.kept = append(out.kept, field{name, value})
		case len(out.omitted) < maxOmitted:
			out.omitted = append(out.omitted, field{name, reason})
		default:
			out.omitted = append(out.omitted[:maxOmitted], field{moreOmitted, reasonTooMany})
		}
	}
	return out
}

// diagnosticHeaders returns the lower-case name and the key of each header to
// keep. Those listed by name come first, so that a flood cannot push them out.
func diagnosticHeaders(h http.Header) []field {
	listed, others := make([]field, 0, min(len(h), maxHeaders)), []field(nil)
	for key := range h {
		if name := strings.ToLower(key); allowedHeaders[name] {
			listed = append(listed, field{name, key})
		} else if isDiagnostic(name) {
			others = append(others, field{name, key})
		}
	}
	byName := func(a, b field) int {
		if a.name == b.name {
			return strings.Compare(a.text, b.text)
		}
		return strings.Compare(a.name, b.name)
	}
	slices.SortFunc(listed, byName)
	slices.SortFunc(others, byName)
	return append(listed, others...)
}

func (r *Redactor) headerValue(name string, values []string) (value, reason string) {
	if r.Withholding() {
		return "", reasonExhausted
	}
	if tokenHeaders[name] {
		return mask, ""
	}
	raw := strings.Join(values, "\n")
	if len(raw) > maxHeaderValue {
		return "", reasonTooLong
	}
	switch name {
	case "location":
		lines := strings.Split(raw, "\n")
		for i, line := range lines {
			lines[i] = r.reference(line)
		}
		value = strings.Join(lines, ", ")
	case "proxy-status":
		value = r.proxyStatus(joinLines(raw))
	default:
		kind := content
		if idHeaders[name] || !allowedHeaders[name] && namesRequest(name) {
			kind = keepingIDs
		}
		value = joinLines(r.scrub(raw, kind))
	}
	if len(value) > maxHeaderValue {
		return "", reasonTooLong
	}
	return strings.Clone(strings.TrimSpace(printable(value, false))), ""
}

func joinLines(s string) string { return strings.ReplaceAll(s, "\n", ", ") }
