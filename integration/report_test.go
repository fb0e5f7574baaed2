//go:build unix

package integration

import (
	"encoding/csv"
	"fmt"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/hoptrace/hoptrace/internal/lab"
	"github.com/hoptrace/hoptrace/internal/lab/labtest"
	"github.com/hoptrace/hoptrace/sidecar/api"
)

const (
	crawlPassword = "Vq7nTz2kLw9x"
	pagesPerLogin = 6
)

func crawlUser(session string) string { return "customer-annsmith-country-de-session-" + session }

// A crawlLab has two providers with three logins each. The site walls one, and the provider refuses another.
type crawlLab struct {
	*lab.Lab
	providers []*lab.Provider
	rounds    []object
}

func newCrawlLab(t *testing.T) *crawlLab {
	c := &crawlLab{Lab: labtest.New(t)}
	for _, sessions := range [][]string{{"a1", "walled", "a3"}, {"b1", "b2", "refused"}} {
		users := map[string]lab.Behavior{}
		for _, session := range sessions {
			if users[crawlUser(session)] = (lab.Behavior{}); session == "refused" {
				users[crawlUser(session)] = refusal(http.StatusBadGateway, "zone has reached usage limit")
			}
		}
		provider := labtest.Provider(t, c.Lab, lab.ProviderConfig{Users: users})
		c.providers = append(c.providers, provider)
		for _, session := range sessions {
			var urls []string
			for page := range pagesPerLogin {
				urls = append(urls, fmt.Sprintf("https://site.test/item/%d", len(c.rounds)*100+page))
			}
			c.rounds = append(c.rounds, object{"urls": urls, "proxy": object{"server": provider.URL(), "username": crawlUser(session), "password": crawlPassword}})
		}
	}
	labtest.Origin(t, c.Lab, "site.test", lab.HTTP2, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		served, _ := c.ResponseTo("https://site.test" + r.URL.Path)
		if slices.ContainsFunc(c.providers[0].Visits(), func(v lab.Visit) bool { return v.Tunnel == served.Tunnel && v.Login.User == crawlUser("walled") }) {
			w.Header().Set("Cf-Mitigated", "challenge")
		}
		writePage(w, http.StatusOK, strings.Repeat("<p>An item.</p>", 2000))
	}))
	return c
}

func (c *crawlLab) start(t *testing.T, job object, args ...string) *tracedJob {
	job["launch"] = launchOptions(t, []*lab.Lab{c.Lab})
	ca := saveFile(t, t.TempDir(), "ca.pem", string(c.CA.PEM()))
	return startRun(t, job, nil, append(args, "--upstream-ca", ca, "node", "testdata/jobs/crawl.cjs")...)
}

func reportOf(t *testing.T, args ...string) api.Report {
	t.Helper()
	return dataOf[api.Report](t, runHoptrace(t, nil, append([]string{"report", "--json"}, args...)...).Stdout)
}

// pagesOf gives the failed and all pages of each row that has any, under the end of its key.
func pagesOf(rows []api.ReportRow) string {
	var out []string
	for _, r := range rows {
		if key := "null"; r.Pages > 0 {
			if r.Key != nil {
				key = *r.Key
			}
			out = append(out, fmt.Sprintf("%s %d/%d", key[strings.LastIndex(key, "=")+1:], r.FailedPages, r.Pages))
		}
	}
	slices.Sort(out)
	return strings.Join(out, ", ")
}

func TestTheReportOfACrawl(t *testing.T) {
	c := newCrawlLab(t)
	job := c.start(t, object{"rounds": c.rounds})
	assertHas(t, "stderr", job.Finish(0).Stderr, "(36 pages, 12 failed, ")

	const byLogin = "a1 0/6, a3 0/6, b1 0/6, b2 0/6, refused 6/6, walled 6/6"
	if got := pagesOf(reportOf(t, job.Out, "--by", "login").Rows); got != byLogin {
		t.Errorf("the logins have %s", got)
	}
	report := reportOf(t, job.Out, "--price", "4")
	var worse []string
	for _, callout := range report.Callouts {
		worse = append(worse, pagesOf([]api.ReportRow{callout.ReportRow})+" "+callout.Mostly)
		assertHas(t, "the example", runHoptrace(t, nil, "explain", callout.Bundle).Stdout, callout.Mostly)
	}
	if slices.Sort(worse); !slices.Equal(worse, []string{"refused 6/6 provider_refused", "walled 6/6 bot_challenge"}) {
		t.Errorf("called out are %q", worse)
	}
	assertBilled := func(report api.Report, p *lab.Provider) {
		eventually(t, "the provider's sockets close", func() bool { return p.OpenSockets() == 0 })
		up, down := p.Bytes()
		row := report.Rows[slices.IndexFunc(report.Rows, func(r api.ReportRow) bool { return *r.Key == p.Addr() })]
		t.Logf("%s counted %d up and %d down, and the report %d and %d", p.URL(), up, down, row.BytesUp, row.BytesDown)
		if off := math.Abs(float64(row.BytesUp+row.BytesDown)/float64(up+down) - 1); off > 0.001 || math.Abs(*row.Cost-4e-9*float64(row.BytesUp+row.BytesDown)) > 1e-6 {
			t.Errorf("the bytes are off by %.2f%%, and the cost is %v", 100*off, *row.Cost)
		}
	}
	assertBilled(report, c.providers[0])
	assertBilled(report, c.providers[1])

	text := runHoptrace(t, nil, "report", job.Out).Stdout
	t.Log("\n" + text)
	assertHas(t, "the report", text, "session=walled", "session=refused", "balance_or_quota", "reused an earlier page's tunnel")
	table, err := csv.NewReader(strings.NewReader(runHoptrace(t, nil, "report", job.Out, "--by", "finding", "--csv").Stdout)).ReadAll()
	if err != nil || len(table) != 3 || table[1][2] != "6" {
		t.Errorf("the CSV is %q: %v", table, err)
	}
	assertHas(t, "the refusal", runHoptrace(t, nil, "report", job.Out, "--csv", "--compare", "previous").Stderr, "CSV holds one run")
	assertHas(t, "the refusal", runHoptrace(t, nil, "report", job.Out, "--run", "other").Stderr, "--run names no run")
	assertHas(t, "the refusal", runHoptrace(t, nil, "report", job.Out, "--node", "a").Stderr, "--node is for a fleet")
	ticket := runHoptrace(t, nil, "export", job.Out, "--format", "ticket", "--upstream", c.providers[1].Addr()).Stdout
	t.Log("\n" + ticket)
	assertHas(t, "the ticket", ticket, "18 pages, 6 (33%) failed", "x-request-id: lab-", "zone has reached usage limit")
	assertLacks(t, "the ticket", ticket, "/item", "session=", c.providers[0].Addr())
	assertHas(t, "the refusal", runHoptrace(t, nil, "export", job.Out, "--format", "ticket").Stderr, c.providers[0].Addr(), c.providers[1].Addr())
	record := filepath.Join(job.Out, "runs", report.Runs[0].ID+".json")
	saved, err := os.ReadFile(record)
	must(t, err)
	assertLacks(t, "the outputs", text+ticket+string(saved), "annsmith", crawlPassword)

	// The second run has the first login, at a provider that speaks TLS.
	secure := labtest.Provider(t, c.Lab, lab.ProviderConfig{Login: lab.Login{User: crawlUser("a1"), Password: crawlPassword}, TLS: true})
	c.start(t, object{"rounds": []object{{"urls": c.rounds[0]["urls"]}}}, "--out", job.Out, "--upstream", secure.LoginURL()).Finish(0)
	assertBilled(reportOf(t, job.Out, "--price", secure.Addr()+"=4"), secure)
	if both := reportOf(t, job.Out, "--compare", "previous"); both.Total.Pages != 6 || both.Compared.Total.Pages != 36 || len(both.Gaps) > 0 {
		t.Errorf("the latest run has %+v, beside %+v, with the gaps %q", both.Total, both.Compared.Total, both.Gaps)
	}
	if got := pagesOf(reportOf(t, job.Out, "--all", "--by", "login").Rows); got != strings.Replace(byLogin, "a1 0/6", "a1 0/12", 1) {
		t.Errorf("over both runs, the logins have %s", got)
	}

	must(t, os.RemoveAll(filepath.Dir(record)))
	if alone := reportOf(t, job.Out, "--by", "login"); pagesOf(alone.Rows) != "refused 6/6, walled 6/6" || len(alone.Gaps) != 1 {
		t.Errorf("the bundles alone give %s, with the gaps %q", pagesOf(alone.Rows), alone.Gaps)
	}
}

func TestAKilledRunLeavesItsRecord(t *testing.T) {
	c := newCrawlLab(t)
	job := c.start(t, object{"rounds": c.rounds[:1], "hang": true})
	job.Await("the job hangs", 1)
	eventually(t, "the record has every page, and the bytes of the open tunnel", func() bool {
		r := runHoptrace(t, nil, "report", job.Out, "--json")
		return r.Status == 0 && dataOf[api.Report](t, r.Stdout).Total.Pages == pagesPerLogin && dataOf[api.Report](t, r.Stdout).Total.BytesDown > pagesPerLogin*30_000
	})
	job.Signal(syscall.SIGKILL)
	assertHas(t, "the report", runHoptrace(t, nil, "report", job.Out).Stdout, "6 pages", "was killed")
}

func TestALiveSidecarAndItsFleetReport(t *testing.T) {
	f := newFleet(t)
	f.NATS.Start(withJetStream)
	r := startRig(t, []string{"HOPTRACE_NATS=" + f.NATS.URL(), "HOPTRACE_NODE=worker"}, "--allow-any-origin", "--archive")
	r.awaitSeries(t, joined, 1)
	desk := f.Join(t, "desk")
	site := labtest.Origin(t, r.Lab, "site.test", lab.HTTP1, troubledStore())
	labtest.Origin(t, r.Lab, "updates.test", lab.HTTP1, troubledStore())
	w := r.Watch(t, api.NewSession{ID: "job"})
	for _, path := range []string{"/", "/walled", "/prices"} {
		must(t, w.Tab.Navigate(labtest.Context(t), site.URL+path))
	}
	conn, _ := sendConnect(t, w.ProxyURL, "updates.test:443")
	conn.Close()
	r.Settle(t, w)
	_, err := r.API.CloseSession(t.Context(), w.ID)
	must(t, err)
	desk.awaitList(t, "default worker:default worker:job")
	for name, s := range map[string]*server{"job": r.server, "worker:job": desk} {
		report := dataOf[api.Report](t, s.Output(t, "report", "--json", "--by", "host", "--since", "1h"))
		unasked := slices.ContainsFunc(report.Bytes.UnaskedHosts, func(r api.ReportRow) bool { return *r.Key == "updates.test" && r.BytesUp > 0 })
		if got := pagesOf(report.Rows); got != "site.test 2/3" || report.Rows[0].Example != name || report.Rows[0].Unasked || !unasked {
			t.Errorf("the report has %s, the example %s and the bytes %+v", got, report.Rows[0].Example, report.Bytes)
		}
	}
	_, metrics := r.Get(t, "/metrics")
	assertHas(t, "the metrics", metrics, `hoptrace_pages_total{outcome="failed",upstream="unnamed"} 2`, `hoptrace_pages_total{outcome="ok",upstream="unnamed"} 1`)

	site1 := func() api.ReportRow {
		return dataOf[api.Report](t, desk.Output(t, "report", "--json", "--by", "host")).Rows[0]
	}
	live := site1()
	r.Stop()
	if left := site1(); left.Pages != 3 || left.FailedPages != 2 || left.BytesDown != live.BytesDown || left.Attempts != live.Attempts {
		t.Errorf("the archive has %+v, and the node had %+v", left, live)
	}
}
