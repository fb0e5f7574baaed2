package findings

import (
	"cmp"
	"slices"

	"github.com/hoptrace/hoptrace/events"
	"github.com/hoptrace/hoptrace/sidecar/internal/store"
)

// A service worker's own requests are not observed. When its fetch for a page fails,
// the page gets a bare ERR_FAILED, or whatever the worker answers in its place.

// failedInWorker reports whether a bare ERR_FAILED may be a service worker's, and not a driver's abort.
func failedInWorker(r *store.Request) bool {
	return netError(r) == "ERR_FAILED" && r.Failed.ServiceWorker && !r.Failed.Cancelled && r.Failed.Blocked.IsZero()
}

// workerStoodIn reports whether a service worker gave its own answer to a central request for the attempt's target, at its time.
func (h *history) workerStoodIn(a *store.Attempt) bool {
	return slices.ContainsFunc(h.cached, func(r *store.Request) bool {
		return sourceOf(r) == events.SourceServiceWorker && !r.WorkerFetched && r.URL.Target().Key() == a.Target.Key() &&
			earliestStart(r) <= a.StartedAt && a.StartedAt <= cmp.Or(r.EndedAt, r.SeenAt).Add(slack)
	})
}
