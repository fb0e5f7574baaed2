package api

import "time"

// DebugState is what was last observed of a session. Reading it never asks the browser.
type DebugState struct {
	SessionID string   `json:"session_id"`
	Snapshot  Snapshot `json:"snapshot"`
	// Operation is the latest one that is still running.
	Operation *Operation `json:"operation"`
	// Page is the last active one of Pages.
	Page          *Page          `json:"page"`
	Pages         []Page         `json:"pages"`
	Cookies       *CookieSummary `json:"cookies"`
	Configuration Configuration  `json:"configuration"`
	Unknown       Unknown        `json:"unknown,omitempty"`
	Whereabouts
}

// Snapshot dates a state.
type Snapshot struct {
	// CapturedAt is when the browser or a driver last said something, or else when the session was made.
	CapturedAt time.Time `json:"captured_at"`
	AgeMS      float64   `json:"age_ms"`
	// Stale is set when that is more than a second ago.
	Stale bool `json:"stale"`
}

// Page is one tab.
type Page struct {
	TargetID         string `json:"target_id"`
	BrowserContextID string `json:"browser_context_id,omitempty"`
	Closed           bool   `json:"closed"`
	// DocumentSequence counts the documents that the tab has shown.
	DocumentSequence *int `json:"document_sequence"`
	// RequestedURL is where the latest navigation was aimed, and ResponseURL where
	// its response came from. DocumentURL is what the tab shows, which may be older.
	RequestedURL *string `json:"requested_url"`
	ResponseURL  *string `json:"response_url"`
	DocumentURL  *string `json:"document_url"`
	// NetworkRequestID, TargetHTTPStatus and Error belong to the latest navigation.
	NetworkRequestID       *string `json:"network_request_id"`
	TargetHTTPStatus       *int    `json:"target_http_status"`
	Error                  string  `json:"error,omitempty"`
	Title                  *string `json:"title"`
	Loading                *bool   `json:"loading"`
	TextExcerpt            *string `json:"text_excerpt"`
	IsBrowserErrorDocument *bool   `json:"is_browser_error_document"`
	Unknown                Unknown `json:"unknown,omitempty"`
}

// CookieSummary counts the stored cookies of the allowed origins.
type CookieSummary struct {
	ObservedAt         time.Time `json:"observed_at"`
	Count              int       `json:"count"`
	SessionCookieCount int       `json:"session_cookie_count"`
	Domains            []string  `json:"domains"`
	// OmittedDomainCount counts the domains past the 64 that are listed.
	OmittedDomainCount int        `json:"omitted_domain_count,omitempty"`
	EarliestExpiry     *time.Time `json:"earliest_expiry"`
	Unknown            Unknown    `json:"unknown,omitempty"`
}

// Configuration is how a session is set up. It holds no login.
type Configuration struct {
	Group    string `json:"group,omitempty"`
	ProxyURL string `json:"proxy_url"`
	Route    string `json:"route"`
	Upstream string `json:"upstream,omitempty"`
	// Browser holds the origins in force; ["*"] stands for any.
	Browser        *Browser `json:"browser"`
	BrowserVersion *string  `json:"browser_version"`
	Observer       string   `json:"observer"`
	// ExcludedRequestCount counts the requests of origins that are not allowed.
	ExcludedRequestCount int `json:"excluded_request_count"`
	// BrowserSettings and Cache are set by the driver over its own connection, which no observer can read.
	BrowserSettings map[string]string `json:"browser_settings"`
	Cache           map[string]string `json:"cache"`
	Capture         *Capture          `json:"capture"`
	// RetainedBodyBytes is what captured bodies now take of the policy's max_total_bytes.
	RetainedBodyBytes int `json:"retained_body_bytes"`
	// Exit is the latest exit lookup, and CookieSeeds the latest imports that a driver reported.
	Exit        *Exit        `json:"exit"`
	CookieSeeds []CookieSeed `json:"cookie_seeds"`
	Limits      Limits       `json:"limits"`
	Unknown     Unknown      `json:"unknown,omitempty"`
}

// Limits are the bounds on one session's evidence.
type Limits struct {
	Events           int `json:"events"`
	Requests         int `json:"requests"`
	Connections      int `json:"connections"`
	RetentionSeconds int `json:"retention_seconds"`
}
