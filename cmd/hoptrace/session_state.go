package main

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/hoptrace/hoptrace/sidecar/api"
)

func newDebugStateCommand() *cobra.Command {
	return withRoute(&cobra.Command{
		Use:   "debug-state SESSION",
		Short: "Show what was last observed of a session",
		Long: `Show what was last observed of a session: its operation, pages and cookies.

It never asks the browser, so it answers while a page is stuck.`,
		Example: "  hoptrace session debug-state default",
		Args:    sessionArguments(),
	}, func(ctx context.Context, r *remote, args []string) (api.DebugState, error) {
		return r.DebugState(ctx, args[0])
	}, showState)
}

func showState(p *printer, s api.DebugState) {
	showArchived(p, s.Whereabouts)
	age := fmt.Sprintf("%s, %s ago", clock(s.Snapshot.CapturedAt), millis(s.Snapshot.AgeMS))
	if s.Snapshot.Stale {
		age += " (stale)"
	}
	operation := "none is reported as running"
	if s.Operation != nil {
		operation = s.Operation.Name
	}
	p.sheet("Session "+s.SessionID,
		row{"Last change", age},
		row{"Operation", operation},
		row{"Active page", factAs(s.Page, s.Unknown, "page", func(page api.Page) any { return page.TargetID })},
		row{"Cookies", factAs(s.Cookies, s.Unknown, "cookies", func(c api.CookieSummary) any { return c.Count })},
	)
	if s.Operation != nil {
		showOperation(p, *s.Operation)
	}
	for _, page := range s.Pages {
		showPage(p, page)
	}
	if c := s.Cookies; c != nil && c.Count > 0 {
		domains := listFact(c.Domains, c.Unknown, "domains")
		if c.OmittedDomainCount > 0 {
			domains = fmt.Sprintf("%s, and %d more", domains, c.OmittedDomainCount)
		}
		p.line("")
		p.sheet("Cookies",
			row{"Observed", clock(c.ObservedAt)},
			row{"Session cookies", fmt.Sprintf("%d of %d", c.SessionCookieCount, c.Count)},
			row{"Domains", domains},
			row{"Earliest expiry", factAs(c.EarliestExpiry, c.Unknown, "earliest_expiry", clock)},
		)
	}
	showConfiguration(p, s.Configuration)
}

func showOperation(p *printer, o api.Operation) {
	p.line("")
	p.sheet("Operation "+o.OperationID,
		row{"Request ID", o.RequestID},
		row{"Running for", millis(o.ElapsedMS)},
		row{"Phase", fact(o.Phase, o.Unknown, "phase")},
		row{"Action", fact(o.ActionIndex, o.Unknown, "action_index")},
		row{"Selector", fact(o.Selector, o.Unknown, "selector")},
		row{"Tab", fact(o.TargetID, o.Unknown, "target_id")},
	)
}

func showPage(p *printer, page api.Page) {
	title, why := "Page "+page.TargetID, page.Unknown
	if page.Closed {
		title += " (closed)"
	}
	p.line("")
	p.sheet(title,
		row{"Requested", fact(page.RequestedURL, why, "requested_url")},
		row{"Response from", fact(page.ResponseURL, why, "response_url")},
		row{"Showing", fact(page.DocumentURL, why, "document_url")},
		row{"Status", factAs(page.TargetHTTPStatus, why, "target_http_status", httpStatus)},
		row{"Error", red(page.Error)},
		row{"Error page", factAs(page.IsBrowserErrorDocument, why, "is_browser_error_document", yesNo)},
		row{"Loading", factAs(page.Loading, why, "loading", yesNo)},
		row{"Title", fact(page.Title, why, "title")},
		row{"Text", fact(page.TextExcerpt, why, "text_excerpt")},
		row{"Document", fact(page.DocumentSequence, why, "document_sequence")},
		row{"Request", fact(page.NetworkRequestID, why, "network_request_id")},
	)
}

func showConfiguration(p *printer, c api.Configuration) {
	rows := []row{{"Proxy", c.ProxyURL}, {"Route", joined(c.Route, c.Upstream)}, {"Group", c.Group}}
	rows = append(rows, browserRows(c.Browser, c.Observer)...)
	capture, limits := any("off"), c.Limits
	if c.Capture != nil && c.Capture.Enabled != nil && *c.Capture.Enabled {
		capture = fmt.Sprintf("%s, for %s more; %d of %d bytes in use",
			c.Capture.PolicyID, seconds(c.Capture.ValidForSeconds), c.RetainedBodyBytes, c.Capture.MaxTotalBytes)
	}
	rows = append(rows,
		row{"Browser version", fact(c.BrowserVersion, c.Unknown, "browser_version")},
		row{"Requests of other origins", counted(c.ExcludedRequestCount)},
		row{"Capture", capture},
		row{"Exit", factAs(c.Exit, c.Unknown, "exit", func(e api.Exit) any {
			return fmt.Sprintf("%s, looked up at %s", e.Exit, e.ObservedAt.UTC().Format(time.TimeOnly))
		})},
		row{"Cookie imports", counted(len(c.CookieSeeds))},
		row{"Keeps", fmt.Sprintf("%d events, %d requests and %d connections, for %s",
			limits.Events, limits.Requests, limits.Connections, seconds(limits.RetentionSeconds))},
	)
	p.line("")
	p.sheet("Configuration", rows...)
}
