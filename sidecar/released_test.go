package sidecar

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/hoptrace/hoptrace/internal/lab/labtest"
	"github.com/hoptrace/hoptrace/internal/releasedtest"
)

// The registry describes a metric before it has a series, but only the manual has its type.
func TestReleasedMetrics(t *testing.T) {
	nobody := labtest.ClosedPort(t).Addr
	f := start(t, Config{Fleet: Fleet{URL: "nats://" + nobody, Node: "a"}, OTLP: OTLP{Endpoint: "http://" + nobody}})
	described := make(chan *prometheus.Desc)
	go func() {
		defer close(described)
		f.service.sessions.metrics.registry.Describe(described)
	}()
	manual := string(ok(os.ReadFile("../docs/metrics.md"))(t))
	nameAndLabels := regexp.MustCompile(`fqName: "(hoptrace_\w+)".* constLabels: \{(.*?)\}, variableLabels: \{(.*?)\}`)
	labelName := regexp.MustCompile(`(?:^|,)(\w+)`)
	var lines []string
	for description := range described {
		metric := nameAndLabels.FindStringSubmatch(description.String())
		if metric == nil {
			continue
		}
		var labels []string
		for _, label := range labelName.FindAllStringSubmatch(metric[2]+","+metric[3], -1) {
			labels = append(labels, label[1])
		}
		slices.Sort(labels)
		if row := regexp.MustCompile("\n\\| `" + metric[1] + "` \\| (\\w+)").FindStringSubmatch(manual); row != nil {
			lines = append(lines, fmt.Sprintf("%s %s %s", metric[1], row[1], labels))
		} else {
			t.Errorf("docs/metrics.md lacks %s", metric[1])
		}
	}
	// The label values that have no series from the start are words of the API, and are held with those.
	for _, family := range ok(f.service.sessions.metrics.registry.Gather())(t) {
		for _, series := range family.GetMetric() {
			for _, label := range series.GetLabel() {
				if strings.HasPrefix(family.GetName(), "hoptrace_") && label.GetName() != "version" {
					lines = append(lines, fmt.Sprintf("%s{%s=%q}", family.GetName(), label.GetName(), label.GetValue()))
				}
			}
		}
	}
	releasedtest.Hold(t, "metrics", "alerts and dashboards", lines)
}
