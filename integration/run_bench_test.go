//go:build unix

package integration

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/hoptrace/hoptrace/internal/lab"
	"github.com/hoptrace/hoptrace/internal/lab/labtest"
	"github.com/hoptrace/hoptrace/sidecar/api"
)

// A visit is what testdata/jobs/timed.cjs tells of one context, in milliseconds.
type visit struct{ Ready, Work, Visit float64 }

// A timedJob can be started in several ways: "bare", under "run", under that with "capture", or with Playwright's "trace" or "har".
type timedJob struct{ env []string }

func (j timedJob) start(b *testing.B, way, out string) (job pageLoader, first visit) {
	command := slices.Concat(map[string][]string{
		"run": {binary, "run", "--out", out}, "capture": {binary, "run", "--capture", "--out", out},
	}[way], []string{"node", "testdata/jobs/timed.cjs"})
	job = startPageLoader(b, append(slices.Clone(j.env), "RECORD="+way), command...)
	job.hear(&first)
	return job, first
}

// compare gives the same line to a job of each way by turns, and reports each against the bare one. outs has what they saved.
func (j timedJob) compare(b *testing.B, line any, ways ...string) (turns []map[string]visit, outs map[string]string) {
	jobs, outs := map[string]pageLoader{}, map[string]string{}
	all := append([]string{"bare"}, ways...)
	for _, way := range all {
		outs[way] = b.TempDir()
		jobs[way], _ = j.start(b, way, outs[way])
		defer jobs[way].stop()
	}
	turns = byTurns(b, all, func(way string) (v visit) {
		jobs[way].ask(line, &v)
		return v
	})
	reportMedian(b, turns, "bare-work-ms", func(t map[string]visit) float64 { return t["bare"].Work })
	for _, way := range ways {
		reportMedian(b, turns, way+"-work/bare", func(t map[string]visit) float64 { return t[way].Work / t["bare"].Work })
		reportMedian(b, turns, way+"-visit/bare", func(t map[string]visit) float64 { return t[way].Visit / t["bare"].Visit })
	}
	return turns, outs
}

// byTurns keeps its turns short, since the speed of a shared machine changes within seconds.
func byTurns[Way comparable, Time any](b *testing.B, ways []Way, take func(Way) Time) (turns []map[Way]Time) {
	order := rand.New(rand.NewPCG(1, 1))
	turn := func() map[Way]Time {
		taken := map[Way]Time{}
		for _, i := range order.Perm(len(ways)) {
			taken[ways[i]] = take(ways[i])
		}
		return taken
	}
	for turn(); b.Loop(); { // the first fills the caches
		turns = append(turns, turn())
	}
	b.ReportMetric(0, "ns/op")
	return turns
}

// assertPagesSeen holds a run to having lost no response for its speed.
func assertPagesSeen(b *testing.B, out string, turns int) {
	report := dataOf[api.Report](b, runHoptrace(b, nil, "report", out, "--json").Stdout)
	want := int64(turns+1) * (pageResources + 1)
	if !slices.ContainsFunc(report.Phases, func(p api.PhaseTime) bool { return p.Phase == "first_byte" && p.Count == want }) {
		b.Errorf("run must have seen %d responses, and has %+v", want, report.Phases)
	}
}

// BenchmarkRun sets one job under "hoptrace run" beside the same job bare, and with each of Playwright's own recorders.
// The job goes through a provider with a login.
func BenchmarkRun(b *testing.B) {
	l := labtest.New(b)
	site := labtest.Origin(b, l, "page.test", lab.HTTP2, heavyPage())
	launch := stockLaunchOptions(b, []*lab.Lab{l})
	launch["proxy"] = proxyOption(loginProvider(b, l))
	jobOf := func(driver string) timedJob {
		return timedJob{jobEnv(b, object{"driver": driver, "launch": launch, "url": site.URL, "dir": b.TempDir()})}
	}
	playwright := jobOf("playwright")

	b.Run("start", func(b *testing.B) {
		turns := byTurns(b, []string{"bare", "run"}, func(way string) visit {
			began := time.Now()
			job, first := playwright.start(b, way, b.TempDir())
			job.stop()
			return visit{Ready: first.Ready - float64(began.UnixMilli())}
		})
		reportMedian(b, turns, "bare-ms", func(t map[string]visit) float64 { return t["bare"].Ready })
		reportMedian(b, turns, "added-ms", func(t map[string]visit) float64 { return t["run"].Ready - t["bare"].Ready })
	})
	b.Run("page", func(b *testing.B) {
		turns, outs := playwright.compare(b, "", "run", "capture", "trace", "har")
		reportMedian(b, turns, "run-visit/har", func(t map[string]visit) float64 { return t["run"].Visit / t["har"].Visit })
		assertPagesSeen(b, outs["run"], len(turns))
		assertPagesSeen(b, outs["capture"], len(turns))
	})
	b.Run("puppeteer", func(b *testing.B) {
		turns, outs := jobOf("puppeteer").compare(b, "", "run")
		assertPagesSeen(b, outs["run"], len(turns))
	})
	b.Run("calls", func(b *testing.B) {
		const calls = 100
		turns, _ := playwright.compare(b, calls, "run", "trace", "har")
		reportMedian(b, turns, "added-ms/call", func(t map[string]visit) float64 { return (t["run"].Work - t["bare"].Work) / calls })
	})
}

// reportMedian reports the median of a figure that is taken within each turn, and logs its quartiles.
func reportMedian[T any](b *testing.B, turns []T, unit string, of func(T) float64) {
	var values []float64
	for _, turn := range turns {
		values = append(values, of(turn))
	}
	slices.Sort(values)
	n := len(values)
	b.ReportMetric(values[n/2], unit)
	b.Logf("%s: median %.2f, quartiles %.2f and %.2f", unit, values[n/2], values[n/4], values[3*n/4])
}
