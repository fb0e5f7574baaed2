//go:build unix

package launch

import (
	"strings"
	"testing"
	"time"

	"github.com/hoptrace/hoptrace/sidecar/api"
)

// heard has the names, phases and outcomes of the operations that it is told of.
type heard []string

func (h *heard) StartOperation(_ string, start api.OperationStart) (api.OperationStarted, error) {
	*h = append(*h, start.Name)
	return api.OperationStarted{OperationID: "op_1"}, nil
}

func (h *heard) StepOperation(_, _ string, step api.OperationStep) (api.Recorded, error) {
	*h = append(*h, step.Phase)
	return api.Recorded{}, nil
}

func (h *heard) EndOperation(_, _ string, end api.OperationEnd) (api.OperationEnded, error) {
	*h = append(*h, end.Outcome)
	return api.OperationEnded{}, nil
}

// operationsOf returns what the reports and then the session's end give.
func operationsOf(reports ...driverReport) string {
	var words heard
	c := newCalls(&words, "s", nil)
	for _, d := range reports {
		c.add(d)
	}
	c.finish()
	return strings.Join(words, " ")
}

func TestCallsBecomeOperations(t *testing.T) {
	// The session ends an hour after long ago, and before the future.
	longAgo, future := float64(time.Now().Add(-time.Hour).UnixMilli()), float64(time.Now().Add(time.Hour).UnixMilli())
	started := func(name, method, selector string, at float64) driverReport {
		return driverReport{Type: "started", Call: "1", Name: name, Method: method, Selector: selector, At: at}
	}
	ended := func(class string, at float64) driverReport {
		return driverReport{Type: "ended", Call: "1", Error: class, At: at}
	}
	for want, reports := range map[string][]driverReport{
		"page.goto navigating completed":                                            {started("page.goto", "goto", "", 0), ended("", 1)},
		"locator.click resolving_target target_resolved input_dispatched completed": {started("locator.click", "click", "#a", 0), ended("", 1)},
		"locator.click resolving_target failed":                                     {started("locator.click", "click", "#a", 0), ended("TimeoutError", 1)},
		"keyboard.press input_dispatched completed":                                 {started("keyboard.press", "keyboardPress", "", 0), ended("", 1)},
		"page.expect waiting_for_selector failed":                                   {started(`Expect "what was typed"`, "expect", "#a", 0), ended("Error", 1)},
		"page.closedSoon cancelled":                                                 {started("page.closedSoon", "", "", 0), ended(pageClosed, 4999)},
		"page.closedLate failed":                                                    {started("page.closedLate", "", "", 0), ended(pageClosed, 5000)},
		"page.stalled failed":                                                       {started("page.stalled", "", "", longAgo)},
		"page.justBegun cancelled":                                                  {started("page.justBegun", "", "", future)},
		"page.endWasLost cancelled":                                                 {started("page.endWasLost", "", "", longAgo), {Type: "ended", Call: "2", Lost: 1}},
	} {
		if got := operationsOf(reports...); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestReportsPastTheLimitAreCountedInTheGaps(t *testing.T) {
	s := &session{browser: &browser{run: &run{}, launch: launch{ReportsCalls: true}}, calls: &calls{sending: make(chan struct{})}} // a sender that is stuck
	for range 4096 + 2 {
		s.calls.add(driverReport{})
	}
	if got := strings.Join(s.gaps(), " "); got != "2 reports of the driver's calls were lost." {
		t.Errorf("the gaps are %q", got)
	}
}
