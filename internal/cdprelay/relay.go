package cdprelay

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/hoptrace/hoptrace/base/fault"
)

// The relay's command IDs are the lowest quarter of Chromium's range.
const (
	firstID = math.MinInt32
	idCount = 1 << 30
)

// ErrGone is the error of a connection whose browser has ended, or that was closed.
var ErrGone = errors.New("the browser's debugging pipe is closed")

// A Relay shares one browser's pipe. It does nothing until Run is called.
type Relay struct {
	// OnFault is told of a panic in the work for any party but the driver on the pipe, whose messages
	// then still pass. It may call DropObservers. Set it before Run.
	OnFault fault.Handler

	pipe   *Pipe
	unsent *queue
	// root is the connection of the driver on the pipe, or nil.
	root *Conn

	// started is closed once the relay has its own session, or cannot have one. The fields under it are then fixed.
	started  chan struct{}
	hub      string // the relay's own session
	hubOn    string // its target
	hidden   []string
	version  version
	unusable error

	life context.Context
	end  context.CancelFunc
	// sight ends when the observers are dropped.
	sight    context.Context
	endSight context.CancelFunc

	mu       sync.Mutex
	serial   uint64
	pending  map[int64]pending
	sessions map[string]session
	tabs     map[string]*tabSession
	// orphans are the pending commands of sessions that have ended. Chromium refuses such a
	// command in its turn or never answers it, so each is dropped at the reply to a later one.
	orphans []int64
}

// A pending command has been sent under an ID of the relay's.
type pending struct {
	serial  uint64
	session string
	// answer takes the reply, and where its ID ends. It runs under the relay's lock.
	answer func(reply []byte, end int)
}

// A session is one of a party that is not on the root session.
type session struct {
	conn   *Conn
	parent string
}

// New returns the relay of a browser's pipe.
func New(browser *Pipe) *Relay {
	r := &Relay{
		pipe: browser, unsent: newQueue(), started: make(chan struct{}),
		pending: map[int64]pending{}, sessions: map[string]session{}, tabs: map[string]*tabSession{},
	}
	r.life, r.end = context.WithCancel(context.Background())
	r.sight, r.endSight = context.WithCancel(context.Background())
	return r
}

// Run relays until the browser closes its pipe or ctx ends. Then every Conn ends, after its last
// message. Chromium exits when its pipe closes.
func (r *Relay) Run(ctx context.Context) {
	defer context.AfterFunc(ctx, r.close)()
	var workers sync.WaitGroup
	workers.Go(r.write)
	workers.Go(r.start)
	var open burst
	for messages, err := r.pipe.receive(); err == nil; messages, err = r.pipe.receive() {
		pause := open.pauseAfter(messages, time.Now())
		forRoot := slices.DeleteFunc(messages, func(message []byte) bool { return !r.route(message) })
		if len(forRoot) > 0 {
			r.root.inbox.add(forRoot...)
			r.root.inbox.awaitRoom(maxDriverBacklog)
		}
		r.pipe.rest(pause)
	}
	r.close()
	workers.Wait()
}

func (r *Relay) close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.end()
	r.unsent.discard()
	_ = r.pipe.Close()
	if r.root != nil {
		r.root.inbox.close()
	}
	for _, s := range r.sessions {
		s.conn.inbox.close()
	}
}

func (r *Relay) write() {
	for messages := r.unsent.takeAll(); messages != nil; messages = r.unsent.takeAll() {
		_ = r.pipe.send(messages) // if the browser is gone, the read loop ends
	}
	_ = r.pipe.out.Close()
}

// route hands a message of the browser to its party. It reports whether it is for the driver on the pipe.
func (r *Relay) route(message []byte) (forRoot bool) {
	defer fault.Contain(r.OnFault)
	r.mu.Lock()
	defer r.mu.Unlock()
	if id, end, isReply := replyID(message); isReply && id < firstID+idCount {
		r.answer(id, message, end)
		return false
	}
	from := sessionOf(message)
	owner := r.sessions[string(from)].conn
	forRoot = owner == nil && r.root != nil && (r.hub == "" || string(from) != r.hub) // whatever becomes of the rest
	if bytes.HasPrefix(message, targetEventHead) && !r.followTarget(message, string(from), owner) {
		return false
	}
	if twice := r.lend(message, from); owner != nil && !twice {
		owner.deliver(message)
	}
	return forRoot
}

func (r *Relay) answer(id int64, reply []byte, end int) {
	p, ok := r.pending[id]
	if !ok {
		return
	}
	delete(r.pending, id)
	r.orphans = slices.DeleteFunc(r.orphans, func(orphan int64) bool {
		passed := r.pending[orphan].serial < p.serial
		if passed {
			delete(r.pending, orphan)
		}
		return passed
	})
	p.answer(reply, end)
}

// followTarget keeps track of the sessions, and reports whether the event may be passed on.
func (r *Relay) followTarget(message []byte, from string, owner *Conn) (shown bool) {
	var e targetEvent
	if json.Unmarshal(message, &e) != nil {
		return true
	}
	if info := e.Params.TargetInfo; e.Method == "Target.attachedToTarget" && slices.Contains([]string{"tab", "page", "iframe"}, info.Type) {
		r.addTab(&tabSession{id: e.Params.SessionID, parent: from, target: info.TargetID, paused: e.Params.WaitingForDebugger}, owner)
	}
	switch id := e.Params.SessionID; {
	case e.Method == "Target.attachedToTarget" && r.hub == "" && r.unusable == nil:
		r.hub, r.hubOn = id, e.Params.TargetInfo.TargetID // nobody else has been let through yet
		r.hidden = append(r.hidden, r.hubOn)
	case e.Method == "Target.attachedToTarget" && owner != nil:
		r.sessions[id] = session{owner, from}
	case e.Method == "Target.detachedFromTarget":
		r.forgetTab(id)
		r.forget(id)
	}
	return !slices.Contains(r.hidden, cmp.Or(e.Params.TargetID, e.Params.TargetInfo.TargetID))
}

// forget drops a session that has ended, and those under it.
func (r *Relay) forget(id string) {
	s, known := r.sessions[id]
	if !known {
		return
	}
	delete(r.sessions, id)
	if s.conn.base == id {
		s.conn.deliver([]byte(`{"method":"Inspector.detached","params":{"reason":"target_closed"}}`))
		s.conn.inbox.close()
	}
	for command, p := range r.pending {
		if p.session == id {
			r.orphans = append(r.orphans, command)
		}
	}
	for child, under := range r.sessions {
		if under.parent == id {
			r.forget(child)
		}
	}
}

// send needs the lock, which keeps commands in the order of their serials.
func (r *Relay) send(c command, session string, answer func(reply []byte, end int)) bool {
	var id int64
	for taken := true; taken; _, taken = r.pending[id] {
		r.serial++
		id = firstID + int64(r.serial%idCount)
	}
	if !r.unsent.add(c.encode(id, session)) {
		return false
	}
	r.pending[id] = pending{r.serial, session, answer}
	return true
}

func (r *Relay) locked(f func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	f()
}
