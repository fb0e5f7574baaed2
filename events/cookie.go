package events

import "github.com/hoptrace/hoptrace/events/redact"

// Cookie names one cookie. No event holds a cookie's value.
type Cookie struct {
	Name    redact.Text   `json:"name"`
	Domain  redact.Text   `json:"domain,omitzero"`
	Reasons []redact.Text `json:"reasons,omitzero"` // Chromium's, for a cookie withheld or rejected
}

// MaxCookies bounds each list of cookies in an event. The rest are counted.
const MaxCookies = 64

// CookiesSent records which stored cookies went with a request. It may come
// before or after the request's other events, and takes no place in the trace.
type CookiesSent struct {
	Request  NetworkRequestID `json:"-"`
	Sent     []Cookie         `json:"sent"`
	Withheld []Cookie         `json:"withheld"`
	Omitted  int              `json:"omitted_count,omitzero"`
}

// CookiesSet records what the browser did with a response's Set-Cookie lines. It
// may come before or after the request's other events. It takes a place in the
// trace only when a cookie was rejected.
type CookiesSet struct {
	Request  NetworkRequestID `json:"-"`
	URL      redact.URL       `json:"url"`
	SameSite bool             `json:"same_site"` // as in Request
	Stored   []Cookie         `json:"stored"`
	Rejected []Cookie         `json:"rejected"`
	Omitted  int              `json:"omitted_count,omitzero"`
}

// CookiesCounted summarizes the stored cookies of the allowed origins, after a document completed.
type CookiesCounted struct {
	Count              int           `json:"count"`
	SessionCookieCount int           `json:"session_cookie_count"`
	Domains            []redact.Text `json:"domains"` // sorted, at most MaxCookies
	OmittedDomainCount int           `json:"omitted_domain_count,omitzero"`
	EarliestExpiry     Fact[int64]   `json:"earliest_expiry_unix"`
}

// CookiesSeeded records a driver's report that it imported cookies.
type CookiesSeeded struct {
	Imported int       `json:"imported_count"`
	Rejected Fact[int] `json:"rejected_count"`
}

// Kind is "cookie.sent".
func (CookiesSent) Kind() Kind { return "cookie.sent" }

// Kind is "cookie.set".
func (CookiesSet) Kind() Kind { return "cookie.set" }

// Kind is "cookie.summary".
func (CookiesCounted) Kind() Kind { return "cookie.summary" }

// Kind is "cookie.seeded".
func (CookiesSeeded) Kind() Kind { return "cookie.seeded" }
