package cdprelay

import (
	"bytes"
	"slices"
	"time"
)

// A loading page gives some eight messages for each request. To wake the relay and then the driver for each of them
// costs more than all that is done with them. So the relay pauses between reads while many requests are open:
// the browser has the others to get on with. It never pauses for a few, which may each be waiting on the one before.
const (
	burstRequests   = 12
	pausePerRequest = 200 * time.Microsecond
	longestPause    = 8 * time.Millisecond
	// burstAge is when an open request stops counting, as it may be a long poll or of a tab that has closed.
	burstAge = 2 * time.Second
	// A read of floodBytes shows that the pipe could fill in a pause, and hold the browser's messages back. None follows for floodAge.
	floodBytes = pipeBytes * 3 / 4
	floodAge   = 50 * time.Millisecond
)

var (
	finishedEventHead = []byte(`{"method":"Network.loadingFinished"`)
	failedEventHead   = []byte(`{"method":"Network.loadingFailed"`)
	redirectKey       = []byte(`"redirectResponse":`)
)

// A burst is what the relay knows of how busy the browser is.
type burst struct {
	// open has a time for each open request, oldest first. An end takes the newest, so those that never end grow old.
	open      []time.Time
	floodedAt time.Time
}

// pauseAfter takes the messages of one read, and returns how long to wait before the next.
func (b *burst) pauseAfter(messages [][]byte, now time.Time) time.Duration {
	young, _ := slices.BinarySearchFunc(b.open, now.Add(-burstAge), time.Time.Compare)
	open, loading, size := b.open[young:], false, 0
	for _, m := range messages {
		loading, size = loading || bytes.HasPrefix(m, networkEventHead), size+len(m)
		switch {
		case bytes.HasPrefix(m, requestEventHead) && !bytes.Contains(m, redirectKey):
			open = append(open, now)
		case len(open) > 0 && (bytes.HasPrefix(m, finishedEventHead) || bytes.HasPrefix(m, failedEventHead)):
			open = open[:len(open)-1]
		}
	}
	if b.open = open; size >= floodBytes {
		b.floodedAt = now
	}
	if !loading || len(open) < burstRequests || now.Sub(b.floodedAt) < floodAge {
		return 0
	}
	return min(time.Duration(len(open))*pausePerRequest, longestPause)
}
