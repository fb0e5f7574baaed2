package cdprelay

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/hoptrace/hoptrace/base/fault"
)

// version is what a browser says of itself.
type version struct{ Product, ProtocolVersion, Revision, UserAgent, JSVersion string }

type params = map[string]any

// start opens the relay's own session, under which each party but the pipe's driver gets one.
// The root session would hear of those, and it hears of this one, so its driver waits until then.
func (r *Relay) start() {
	defer close(r.started)
	err := errors.New("the relay failed")
	defer r.locked(func() {
		if r.unusable = err; err == nil && r.hub == "" {
			r.unusable = errors.New("the browser opened no second session on its pipe")
		}
	})
	defer fault.Contain(r.OnFault)
	err = r.openHub()
}

func (r *Relay) openHub() error {
	if r.root == nil { // the job knows of no pipe, and so of no target for it
		r.locked(func() {
			r.send(newCommand("Target.getTargetInfo", nil), "", func(reply []byte, _ int) {
				var own struct{ TargetInfo targetInfo }
				if decodeReply(reply, &own) == nil {
					r.hidden = append(r.hidden, own.TargetInfo.TargetID)
				}
			})
		})
	}
	// Both go at once, since a browser that is starting does other work between two commands.
	named := r.ask("", newCommand("Browser.getVersion", nil), &r.version, nil)
	opened := r.ask("", newCommand("Target.attachToBrowserTarget", nil), nil, nil)
	return cmp.Or(r.await(r.sight, named), r.await(r.sight, opened))
}

// Ready returns once the browser has answered. After an error, only the driver on the pipe is served.
func (r *Relay) Ready(ctx context.Context) error {
	select {
	case <-r.started:
		return r.unusable
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Observe opens a connection to the browser that no driver can see, and tells the browser's name and version.
func (r *Relay) Observe(ctx context.Context) (_ Stream, product string, _ error) {
	if err := cmp.Or(r.Ready(ctx), r.sight.Err()); err != nil {
		return nil, "", err
	}
	c, err := r.attach(ctx, &Conn{observes: true}, attachTo(r.hubOn))
	if err != nil {
		return nil, "", err
	}
	return c, r.version.Product, nil
}

// DropObservers ends each observer's connection, before it gets another message, and refuses new ones.
func (r *Relay) DropObservers() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.endSight()
	for _, s := range r.sessions {
		if s.conn.observes && !s.conn.closed {
			s.conn.detach()
		}
	}
}

func attachTo(target string) command {
	return newCommand("Target.attachToTarget", params{"targetId": target, "flatten": true})
}

// attach gives c the session that a command opens.
func (r *Relay) attach(ctx context.Context, c *Conn, open command) (*Conn, error) {
	c.relay, c.inbox = r, newQueue()
	var opened struct{ SessionID string }
	err := r.call(ctx, r.hub, open, &opened, func() {
		c.base = opened.SessionID
		r.sessions[c.base] = session{conn: c}
		if c.closed || r.life.Err() != nil || c.observes && r.sight.Err() != nil { // it comes too late
			c.detach()
		}
	})
	if err != nil {
		_ = c.Close()
		return nil, err
	}
	return c, nil
}

// call sends a command of the relay's own, and waits for the result. then, if it is set,
// follows a success at once: under the lock, and even if the caller has stopped waiting.
func (r *Relay) call(ctx context.Context, session string, c command, result any, then func()) error {
	return r.await(ctx, r.ask(session, c, result, then))
}

func (r *Relay) ask(session string, c command, result any, then func()) <-chan error {
	answered := make(chan error, 1)
	r.locked(func() {
		sent := r.send(c, session, func(reply []byte, _ int) {
			err := decodeReply(reply, result)
			if err == nil && then != nil {
				then()
			}
			answered <- err
		})
		if !sent {
			answered <- ErrGone
		}
	})
	return answered
}

func (r *Relay) await(ctx context.Context, answered <-chan error) error {
	select {
	case err := <-answered:
		return err
	case <-r.life.Done():
		return ErrGone
	case <-ctx.Done():
		return ctx.Err()
	}
}

func decodeReply(reply []byte, result any) error {
	m := struct {
		Result any
		Error  *struct{ Message string }
	}{Result: cmp.Or[any](result, new(struct{}))}
	if err := json.Unmarshal(reply, &m); err != nil {
		return fmt.Errorf("read the browser's reply: %w", err)
	}
	if m.Error != nil {
		return errors.New(m.Error.Message)
	}
	return nil
}
