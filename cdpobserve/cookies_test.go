package cdpobserve

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/hoptrace/hoptrace/events"
)

func names(cookies []events.Cookie) string {
	var list []string
	for _, c := range cookies {
		if list = append(list, c.Name.String()); len(c.Reasons) > 0 {
			list[len(list)-1] += fmt.Sprint(c.Reasons)
		}
	}
	slices.Sort(list)
	return strings.Join(list, " ")
}

// decisions returns all that was said of one request's cookies.
func decisions(r *recorder, id events.NetworkRequestID) string {
	r.t.Helper()
	sent := wait(r, func(e events.CookiesSent) bool { return e.Request == id })
	set := wait(r, func(e events.CookiesSet) bool { return e.Request == id })
	return fmt.Sprintf("sent(%s) withheld(%s) stored(%s) rejected(%s)", names(sent.Sent), names(sent.Withheld), names(set.Stored), names(set.Rejected))
}

func TestCookieDecisionsStayWithTheirHops(t *testing.T) {
	s := newScene(t)
	s.serve("/cached", http.StatusMovedPermanently, "", "Location", "/one", "Cache-Control", "max-age=600")
	s.serve("/one", http.StatusFound, "", "Location", "/two",
		"Set-Cookie", "first=value-one-secret; Max-Age=3600", "Set-Cookie", "elsewhere=value-two-secret; Path=/other",
		"Set-Cookie", "foreign=value-three-secret; Domain=other.test")
	s.serve("/two", http.StatusOK, "<p>In", "Content-Type", "text/html", "Set-Cookie", "strict=value-four-secret; SameSite=Strict")
	s.visit(s.site + "/cached")
	equal(t, "first hop", decisions(s.recorder, started(s.recorder, "/one").ID), "sent() withheld() stored(elsewhere first) rejected(foreign[InvalidDomain])")
	equal(t, "second hop", decisions(s.recorder, started(s.recorder, "/two").ID), "sent(first) withheld() stored(strict) rejected()")
	summary := wait[events.CookiesCounted](s.recorder)
	equal(t, "summary", fmt.Sprint(summary.Count, summary.SessionCookieCount, summary.Domains, summary.EarliestExpiry.Why() == ""), "3 2 ["+hostOf(s.site)+"] true")

	// The first hop now comes from the cache, and so has no exchange to be paired with.
	s.visit(s.site + "/cached")
	hops := waitN[events.RequestRedirected](s.recorder, 4)
	equal(t, "source of the first hop", shown(hops[2].Source), "disk_cache")
	equal(t, "the hop after it", decisions(s.recorder, hops[3].ID), "sent(first strict) withheld() stored(elsewhere first) rejected(foreign[InvalidDomain])")
	equal(t, "decisions of the cached hop", len(all(s.recorder, func(e events.CookiesSent) bool { return e.Request == hops[2].ID })), 0)

	s.serve("/arrive", http.StatusOK, "<p>Arrived", "Content-Type", "text/html", "Set-Cookie", "nameless-secret")
	s.visit(s.stranger + "/two")
	s.run(`location = %q`, s.site+"/arrive")
	equal(t, "from another site", decisions(s.recorder, started(s.recorder, "/arrive").ID), "sent(first) withheld(strict[SchemefulSameSiteStrict]) stored() rejected()")
	wait(s.recorder, func(e events.CookiesCounted) bool { return e.Count == 4 })
	s.lacks("-secret", "stranger")
}

func TestCookieListsAreBounded(t *testing.T) {
	s := newScene(t)
	var headers []string
	for i := range events.MaxCookies + 6 {
		headers = append(headers, "Set-Cookie", fmt.Sprintf("c%d=1", i))
	}
	s.serve("/many", http.StatusOK, "many", headers...)
	s.visit(s.site + "/many")
	s.fetch("/")

	set := wait(s.recorder, func(e events.CookiesSet) bool { return len(e.Stored) > 0 })
	sent := wait(s.recorder, func(e events.CookiesSent) bool { return len(e.Sent) > 0 })
	equal(t, "lists", fmt.Sprint(len(set.Stored), set.Omitted, len(sent.Sent), sent.Omitted), "64 6 64 6")
}

func TestCookieSummaryHasTheEarliestExpiryAndCountsTheDomainsPastItsList(t *testing.T) {
	var cookies []storedCookie
	for i := range 70 {
		cookies = append(cookies, storedCookie{Domain: fmt.Sprintf("d%d.test", i), Expires: float64(100 + (i+35)%70)})
	}
	w := New(Config{}).Watch(WatchConfig{Origins: AnyOrigin()})
	got := w.summarize(cookies)
	equal(t, "cookies, domains, omitted and expiry", fmt.Sprint(got.Count, len(got.Domains), got.OmittedDomainCount, " ", shown(got.EarliestExpiry)), "70 64 6 100")
}
