package cdprelay

import (
	"sync"
	"time"
)

const gatherFor = 20 * time.Millisecond

// A queue holds messages for one reader. Adding to it never waits.
type queue struct {
	mu       sync.Mutex
	changed  sync.Cond
	messages []queued
	bytes    int
	closed   bool
	// gathering is set while the reader is left to sleep.
	gathering bool
}

type queued struct {
	message []byte
	at      time.Time
}

func newQueue() *queue {
	q := &queue{}
	q.changed.L = &q.mu
	return q
}

// add reports false if the queue is closed.
func (q *queue) add(messages ...[]byte) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if !q.closed {
		q.push(messages...)
		q.changed.Broadcast()
	}
	return !q.closed
}

func (q *queue) push(messages ...[]byte) {
	now := time.Now()
	for _, message := range messages {
		q.messages, q.bytes = append(q.messages, queued{message, now}), q.bytes+len(message)
	}
}

// gather is add for a message that is in no hurry: a reader that sleeps is woken a moment later, or by the next add.
// To wake it for each event of a page costs more than to read them.
func (q *queue) gather(message []byte) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.closed {
		return
	}
	if q.push(message); !q.gathering {
		q.gathering = true
		time.AfterFunc(gatherFor, func() {
			q.mu.Lock()
			defer q.mu.Unlock()
			q.gathering = false
			q.changed.Broadcast()
		})
	}
}

// take waits for a message. It reports false once the queue is closed and empty.
func (q *queue) take() (next queued, ok bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for len(q.messages) == 0 && !q.closed {
		q.changed.Wait()
	}
	return q.pop()
}

// takeAll is take for all that is there, or for as much as one write should have.
func (q *queue) takeAll() (messages [][]byte) {
	next, ok := q.take()
	q.mu.Lock()
	defer q.mu.Unlock()
	for size := 0; ok; next, ok = q.pop() {
		messages, size = append(messages, next.message), size+len(next.message)
		if size >= pipeBytes {
			break
		}
	}
	return messages
}

func (q *queue) pop() (next queued, ok bool) {
	if len(q.messages) == 0 {
		return queued{}, false
	}
	next, q.messages[0] = q.messages[0], queued{}
	q.messages, q.bytes = q.messages[1:], q.bytes-len(next.message)
	q.changed.Broadcast()
	return next, true
}

func (q *queue) size() (messages, bytes int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.messages), q.bytes
}

// awaitRoom returns once the queue holds no more than limit bytes, or is closed.
func (q *queue) awaitRoom(limit int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for q.bytes > limit && !q.closed {
		q.changed.Wait()
	}
}

// close leaves what the queue holds to be taken.
func (q *queue) close() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.closed = true
	q.changed.Broadcast()
}

// discard closes the queue, and drops what it holds.
func (q *queue) discard() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.messages, q.bytes, q.closed = nil, 0, true
	q.changed.Broadcast()
}
