package cdprelay

import (
	"bytes"
	"cmp"
	"errors"
	"time"

	"github.com/hoptrace/hoptrace/base/fault"
)

const (
	// maxDriverBacklog bounds what a driver has yet to read. It is Chromium's own limit for a WebSocket.
	maxDriverBacklog = 256 << 20
	// maxObserverBacklog bounds what an observer has yet to read.
	maxObserverBacklog = 64 << 20
	// maxUnsentBytes is how much may wait for the browser to read it before a driver has to wait too.
	maxUnsentBytes = 1 << 20
	// maxUnsentCommands is how many may wait before an observer, which never waits, is refused.
	maxUnsentCommands = 16 << 10
)

var errBehind = errors.New("too many of the browser's messages lay unread")

// A Conn is one party's connection to the browser. It is a [Stream].
type Conn struct {
	relay    *Relay
	inbox    *queue
	observes bool
	arrived  time.Time

	// The relay's lock covers these.
	base   string // the session that its party takes for the connection's own; empty on the root session
	closed bool
	behind bool
}

// Root returns the connection of the driver that asked for the pipe. Call it at most once, before Run.
// To close it is to close the browser's pipe.
func (r *Relay) Root() *Conn {
	r.root = &Conn{relay: r, inbox: newQueue()}
	return r.root
}

// Receive waits for the next reply or event.
func (c *Conn) Receive() ([]byte, error) {
	next, ok := c.inbox.take()
	if ok {
		c.arrived = next.at
		return next.message, nil
	}
	err := ErrGone
	c.relay.locked(func() {
		if c.behind {
			err = errBehind
		}
	})
	return nil, err
}

// Waited tells the caller of Receive how long ago the browser sent that message.
func (c *Conn) Waited() time.Duration { return time.Since(c.arrived) }

// Send passes a command on. A driver waits while the browser is behind with its reading.
func (c *Conn) Send(message []byte) (err error) {
	r := c.relay
	if !c.observes {
		r.unsent.awaitRoom(maxUnsentBytes)
	} else if unsent, _ := r.unsent.size(); unsent >= maxUnsentCommands {
		return errors.New("the browser has stopped reading")
	}
	if c == r.root {
		if <-r.started; maySwitch(message) {
			r.noteRoots(message)
		}
		if !r.unsent.add(message) {
			return ErrGone
		}
		return nil
	}
	command, refused := parseCommand(message)
	r.locked(func() {
		session := cmp.Or(command.session, c.base)
		answer := func(reply []byte, end int) { c.deliver(withID(reply, end, command.id)) }
		own := !c.closed && refused == nil && r.sessions[session].conn == c
		if own && !c.observes {
			r.driverSends(session, command.method())
		}
		switch {
		case c.closed:
			err = ErrGone
		case refused != nil:
			c.deliver(refused)
		case !own:
			c.deliver(refusal(command.id, sessionNotFound, "Session with given id not found."))
		case c.observes && r.withholds(session, command, answer):
		case !r.send(command, session, answer):
			err = ErrGone
		}
	})
	return err
}

func (r *Relay) noteRoots(message []byte) {
	defer fault.Contain(r.OnFault)
	if c, refused := parseCommand(message); refused == nil {
		r.locked(func() { r.driverSends(c.session, c.method()) })
	}
}

// deliver needs the relay's lock. A message of any size fits while the backlog is under its limit.
func (c *Conn) deliver(message []byte) {
	limit := maxDriverBacklog
	if c.observes {
		limit = maxObserverBacklog
	}
	if _, backlog := c.inbox.size(); backlog > limit {
		c.behind = true
		c.detach()
		return
	}
	if c.observes && bytes.HasPrefix(message, networkEventHead) {
		c.inbox.gather(message)
	} else {
		c.inbox.add(withoutSession(message, c.base))
	}
}

// Close ends the party's sessions, after the commands that it has sent. The browser undoes what they had turned on.
func (c *Conn) Close() error {
	if c == c.relay.root {
		c.relay.unsent.close()
		return nil
	}
	c.relay.locked(func() {
		if !c.closed {
			c.detach()
		}
	})
	return nil
}

func (c *Conn) detach() {
	c.closed = true
	c.inbox.discard()
	if r := c.relay; r.sessions[c.base].conn == c {
		r.recallLoans(c)
		r.send(newCommand("Target.detachFromTarget", params{"sessionId": c.base}), r.hub, func([]byte, int) {})
	}
}
