package sidecar

import (
	"fmt"
	"testing"
	"time"

	"github.com/hoptrace/hoptrace/events"
	"github.com/hoptrace/hoptrace/sidecar/api"
)

func TestARequestBelongsToTheOperationThatRanWhenItStarted(t *testing.T) {
	f := start(t, Config{})
	b := f.open(api.NewSession{})
	origin := time.Now().Add(-time.Minute)
	second := func(n int) *time.Time { return new(origin.Add(time.Duration(n) * time.Second)) }
	run := func(target string, from, to int) string {
		op := ok(f.StartOperation(f.ctx, b.ID, api.OperationStart{Name: "page.click", TargetID: target, StartedAt: second(from)}))(t)
		ok(f.EndOperation(f.ctx, b.ID, op.OperationID, api.OperationEnd{Outcome: "completed", At: second(to)}))(t)
		return op.OperationID
	}
	requestAt := func(n int) events.Request {
		r := b.request(events.ResourceXHR, "https://shop.test/")
		r.StartedAt = events.Known(events.InstantOf(*second(n)))
		b.tell(events.RequestStarted{Request: r})
		return r
	}
	owner := func(r events.Request) string {
		got := ok(f.NetworkRequest(f.ctx, b.ID, r.ID.String()))(t)
		if got.OperationID == nil {
			return got.Unknown["operation_id"]
		}
		return *got.OperationID
	}

	early := requestAt(1)
	equal(t, "before its operation is reported", owner(early), "no_operation_ran")
	first, _ := run("TAB1", 0, 10), run("TAB1", 8, 20)
	run("TAB2", 0, 30)
	ok(f.StartOperation(f.ctx, b.ID, api.OperationStart{Name: "running now"}))(t)
	equal(t, "after it is", owner(early), first)
	equal(t, "arriving after its operation ended", owner(requestAt(5)), first)
	equal(t, "where two overlap", owner(requestAt(9)), "operations_overlap")
	equal(t, "while only another tab had one", owner(requestAt(25)), "no_operation_ran")

	for range 300 {
		run("TAB1", 40, 41)
	}
	equal(t, "after its operation was evicted", owner(early), first)
}

func TestABadReportIsNamedAndRecordsNothing(t *testing.T) {
	f := start(t, Config{})
	b := f.open(api.NewSession{})
	op := ok(f.StartOperation(f.ctx, b.ID, api.OperationStart{Name: "page.fill"}))(t).OperationID
	before := f.trace(b.ID).NextCursor
	for want, got := range map[string]string{
		"INVALID_REQUEST name":           refusal(f.StartOperation(f.ctx, b.ID, api.OperationStart{Name: `fill("hunter2")`})),
		"INVALID_REQUEST started_at":     refusal(f.StartOperation(f.ctx, b.ID, api.OperationStart{Name: "x", StartedAt: new(time.Now().Add(time.Hour))})),
		"INVALID_REQUEST phase":          refusal(f.StepOperation(f.ctx, b.ID, op, api.OperationStep{Phase: "typing"})),
		"INVALID_REQUEST action_index":   refusal(f.StepOperation(f.ctx, b.ID, op, api.OperationStep{Phase: "navigating", ActionIndex: new(-1)})),
		"INVALID_REQUEST outcome":        refusal(f.EndOperation(f.ctx, b.ID, op, api.OperationEnd{Outcome: "ok"})),
		"INVALID_REQUEST error_id":       refusal(f.EndOperation(f.ctx, b.ID, op, api.OperationEnd{Outcome: "failed", ErrorID: "Timeout while typing hunter2"})),
		"INVALID_REQUEST imported_count": refusal(f.SeedCookies(f.ctx, b.ID, api.CookieSeed{ImportedCount: -1})),
		"OPERATION_NOT_FOUND":            refusal(f.EndOperation(f.ctx, b.ID, "op_0", api.OperationEnd{Outcome: "failed"})),
		"NOT_CONFIGURED":                 refusal(f.ProbeExit(f.ctx, b.ID)),
	} {
		equal(t, "refusal", got, want)
	}
	equal(t, "the trace", f.trace(b.ID).NextCursor, before)
	ok(f.CloseSession(f.ctx, b.ID))(t)
	equal(t, "on a closed session", refusal(f.EndOperation(f.ctx, b.ID, op, api.OperationEnd{Outcome: "failed"})), api.SessionClosed)
}

func TestNoNavigationIsClaimedOnlyWhereOneWouldHaveBeenSeen(t *testing.T) {
	f := start(t, Config{})
	for want, after := range map[string]func(*feed){
		"":                        func(*feed) {},
		"origin_not_allowed":      func(b *feed) { b.tell(events.DocumentExcluded{Page: b.page, Sequence: 2}) },
		"observation_ended_first": func(b *feed) { b.tell(events.ObserverDetached{}) },
	} {
		b := f.open(api.NewSession{})
		b.tell(events.PageAttached{Page: b.page})
		op := ok(f.StartOperation(f.ctx, b.ID, api.OperationStart{Name: "page.click"}))(t).OperationID
		ok(f.StepOperation(f.ctx, b.ID, op, api.OperationStep{Phase: "input_dispatched"}))(t)
		after(b)
		click := ok(f.EndOperation(f.ctx, b.ID, op, api.OperationEnd{Outcome: "failed"}))(t).PrecedingClick
		equal(t, "why navigation_observed is null", click.Unknown["navigation_observed"], want)
	}
}

func TestWhatADriverReportsIsBounded(t *testing.T) {
	f := start(t, Config{})
	b, reg := f.open(api.NewSession{}), f.service.sessions
	var operations []string
	for n := range 257 {
		operations = append(operations, ok(reg.StartOperation(f.ctx, b.ID, "req_1", api.OperationStart{Name: "page.click"}))(t).OperationID)
		ok(reg.SeedCookies(f.ctx, b.ID, api.CookieSeed{ImportedCount: n}))(t)
	}
	for n, want := range []string{api.OperationNotFound, ""} {
		equal(t, fmt.Sprint("the end of operation ", n), refusal(f.EndOperation(f.ctx, b.ID, operations[n], api.OperationEnd{Outcome: "completed"})), want)
	}
	seeds := ok(f.DebugState(f.ctx, b.ID))(t).Configuration.CookieSeeds
	equal(t, "the seeds, and the last", fmt.Sprint(len(seeds), seeds[len(seeds)-1].ImportedCount), "16 256")
}
