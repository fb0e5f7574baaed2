package sidecar

import (
	"context"
	"regexp"
	"slices"
	"sync/atomic"
	"time"

	"github.com/hoptrace/hoptrace/events"
	"github.com/hoptrace/hoptrace/events/redact"

	"github.com/hoptrace/hoptrace/sidecar/api"
	"github.com/hoptrace/hoptrace/sidecar/internal/store"
)

// What a driver reports is recorded at once, past the queue, so that its next call finds it.

const (
	// maxSeeds bounds the cookie imports that a session's state lists. The oldest goes.
	maxSeeds = 16
	// maxClockLead is how far ahead of ours a driver's clock may be. A time within it counts as now.
	maxClockLead = time.Minute
	// maxReportAge is how long ago a reported time may be.
	maxReportAge = 24 * time.Hour
)

// These leave no room for an error's message or for typed text.
var (
	operationName = regexp.MustCompile(`^[A-Za-z0-9 ._:$-]{1,128}$`)
	errorID       = regexp.MustCompile(`^[A-Za-z0-9._:-]{0,128}$`)
)

var lastOperationID atomic.Uint64

// inOpenSession runs f with the lock of a session that is open.
func inOpenSession[T any](reg *registry, id string, f func(*session) (T, error)) (none T, _ error) {
	s, err := reg.find(id)
	if err != nil {
		return none, err
	}
	return read(s, func() (T, error) {
		if s.route == nil {
			return none, sessionClosed(id)
		}
		return f(s)
	})
}

func reportedTime(field string, t *time.Time) (events.Instant, error) {
	now := events.Now()
	switch {
	case t == nil:
		return now, nil
	case time.Until(*t) > maxClockLead:
		return 0, api.Invalid(field, "is in the future by this machine's clock")
	case time.Since(*t) > maxReportAge:
		return 0, api.Invalid(field, "is more than a day ago by this machine's clock")
	default:
		return min(now, events.InstantOf(*t)), nil
	}
}

func reported[T any](v *T) events.Fact[T] {
	if v == nil {
		return events.Unknown[T](events.NotReported)
	}
	return events.Known(*v)
}

func reportedText(raw string, clean func(string) redact.Text) events.Fact[redact.Text] {
	if raw == "" {
		return events.Unknown[redact.Text](events.NotReported)
	}
	return events.Known(clean(raw))
}

func (reg *registry) StartOperation(_ context.Context, id, requestID string, start api.OperationStart) (api.OperationStarted, error) {
	return inOpenSession(reg, id, func(s *session) (none api.OperationStarted, _ error) {
		at, err := reportedTime("started_at", start.StartedAt)
		switch {
		case err != nil:
			return none, err
		case !operationName.MatchString(start.Name):
			return none, api.Invalid("name", "must be the name of a call, such as page.goto: 1 to 128 letters, digits, spaces and ._-:$")
		case !cdpID.MatchString(start.TargetID):
			return none, api.Invalid("target_id", "is not an ID that Chromium gives")
		}
		r := s.route.redactor
		op := s.record(at, events.OperationStarted{
			Operation: events.OperationID(lastOperationID.Add(1)), RequestID: r.Name(requestID),
			Name: r.Text(start.Name), Location: r.Text(start.Location), HelperLocation: r.Text(start.HelperLocation), Page: reportedText(start.TargetID, r.Name),
		}).Operation
		return api.OperationStarted{OperationID: op.ID.String(), RequestID: op.RequestID}, nil
	})
}

// running finds an operation, and the time of a report on it, which is never before its start.
func (s *session) running(id string, t *time.Time) (*store.Operation, events.Instant, error) {
	op := s.view().store.Running(id)
	if op == nil || id == "" {
		return nil, 0, api.Failure(api.OperationNotFound, "the session %q has no such operation running: it is unknown, or has ended", s.id)
	}
	at, err := reportedTime("at", t)
	return op, max(at, op.StartedAt), err
}

func (reg *registry) StepOperation(_ context.Context, id, operation string, step api.OperationStep) (api.Recorded, error) {
	return inOpenSession(reg, id, func(s *session) (none api.Recorded, _ error) {
		op, at, err := s.running(operation, step.At)
		switch {
		case err != nil:
			return none, err
		case !slices.Contains(events.Steps, events.Step(step.Phase)):
			return none, api.Invalid("phase", "must be navigating, resolving_target, target_resolved, input_dispatched or waiting_for_selector")
		case step.ActionIndex != nil && *step.ActionIndex < 0:
			return none, api.Invalid("action_index", "counts from 0")
		}
		change := s.record(at, events.OperationStepped{
			Operation: op.ID, Step: events.Step(step.Phase),
			ActionIndex: reported(step.ActionIndex), Selector: reportedText(step.Selector, s.route.redactor.Selector),
		})
		return api.Recorded{EventID: change.Event.String()}, nil
	})
}

func (reg *registry) EndOperation(_ context.Context, id, operation string, end api.OperationEnd) (api.OperationEnded, error) {
	return inOpenSession(reg, id, func(s *session) (none api.OperationEnded, _ error) {
		op, at, err := s.running(operation, end.At)
		switch {
		case err != nil:
			return none, err
		case !slices.Contains(events.Outcomes, events.Outcome(end.Outcome)):
			return none, api.Invalid("outcome", "must be completed, failed or cancelled")
		case !errorID.MatchString(end.ErrorID):
			return none, api.Invalid("error_id", "must be an error's class, such as TimeoutError, never its text: up to 128 letters, digits and ._-:")
		}
		ended := events.OperationEnded{
			Operation: op.ID, Name: op.Name, Outcome: events.Outcome(end.Outcome),
			Duration: events.Millis(at.Sub(op.StartedAt)), ErrorID: s.route.redactor.Text(end.ErrorID),
		}
		if end.Retryable != nil {
			ended.Retryable = events.Known(*end.Retryable)
		}
		s.record(at, ended)
		out := s.endedAPI(op)
		out.Retryable = end.Retryable
		return out, nil
	})
}

// StartOperation is the API's call of that name, for "hoptrace run". Over HTTP, it and the
// next two would cost a job that makes many quick calls more than all the rest of its tracing.
// They wait only for the session's lock, and so take no context.
func (s *Service) StartOperation(session string, start api.OperationStart) (api.OperationStarted, error) {
	return s.sessions.StartOperation(context.Background(), session, api.NewRequestID(), start)
}

// StepOperation is the API's call of that name.
func (s *Service) StepOperation(session, operation string, step api.OperationStep) (api.Recorded, error) {
	return s.sessions.StepOperation(context.Background(), session, operation, step)
}

// EndOperation is the API's call of that name.
func (s *Service) EndOperation(session, operation string, end api.OperationEnd) (api.OperationEnded, error) {
	return s.sessions.EndOperation(context.Background(), session, operation, end)
}

func (s *session) endedAPI(op *store.Operation) api.OperationEnded {
	records := s.evidence.store
	out := api.OperationEnded{
		OperationID: op.ID.String(), Outcome: string(op.End.Outcome), ErrorID: op.End.ErrorID.String(), TraceCursor: op.TraceCursor(),
	}
	if in, _ := records.InputBefore(op); in != nil {
		out.PrecedingClick = records.ClickAPI(in)
	} else {
		store.Why(&out.Unknown, "preceding_click", events.NotReported)
	}
	if page := records.Page(op.Page); page != nil {
		out.Page = new(page.API())
	} else {
		store.Why(&out.Unknown, "page", s.whyUnseen())
	}
	return out
}

func (reg *registry) SeedCookies(_ context.Context, id string, seed api.CookieSeed) (api.Recorded, error) {
	return inOpenSession(reg, id, func(s *session) (none api.Recorded, _ error) {
		switch {
		case seed.ImportedCount < 0:
			return none, api.Invalid("imported_count", "cannot be negative")
		case seed.RejectedCount != nil && *seed.RejectedCount < 0:
			return none, api.Invalid("rejected_count", "cannot be negative")
		}
		change := s.record(events.Now(), events.CookiesSeeded{Imported: seed.ImportedCount, Rejected: reported(seed.RejectedCount)})
		e := s.evidence
		e.seeds = store.Latest(e.seeds, seed, maxSeeds)
		return api.Recorded{EventID: change.Event.String()}, nil
	})
}
