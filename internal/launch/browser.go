//go:build unix

package launch

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/hoptrace/hoptrace/base/fault"
	"github.com/hoptrace/hoptrace/internal/cdprelay"
	"github.com/hoptrace/hoptrace/internal/launch/route"
)

var (
	errUndriven  = errors.New("it has no debugging port or pipe")
	errBinary    = errors.New("its debugging pipe speaks CBOR")
	errElsewhere = errors.New("it is in another network namespace than hoptrace")
)

// A browser is a Chromium that was started under the run.
type browser struct {
	launch
	run *run
	id  string
	// isClients says that it is no browser, and only owns a session of plain HTTP clients.
	isClients bool
	// flags are those that it really starts with.
	flags route.Flags
	files files
	cdp   *cdprelay.Relay
	// port is nil unless the job asked for a debugging port.
	port *cdprelay.Port
	// portClosed is closed once that is free again.
	portClosed chan struct{}
	permitPort func()
	// home is the session of the default context, and of any other that takes its route and has none.
	home *session
	// group is set if the contexts that name no proxy must share the home session's port.
	group string
	// navigated says that a driver has sent a page somewhere, and called that a preload has reported a call.
	navigated, called atomic.Bool
	// closing says that a driver has told it to close.
	closing atomic.Bool
	// unobserved says that a fault has cost it its observer.
	unobserved atomic.Bool

	// jobsPorts remembers which ports of its proxies the job itself listens on.
	jobsPorts sync.Map

	// held ends when the run lets go of the browser.
	held   context.Context
	letGo  context.CancelFunc
	ending sync.Once

	mu       sync.Mutex
	endpoint string // by which the sidecar knows it, once it has answered
	// contexts has the session of each context that is not the home session's. It is nil for one that is not traced.
	contexts map[string]*session
	// pages has the context of each target that a driver is attached to.
	pages       map[string]string
	lastContext int
	// Of the contexts that got no session, lodgers are traced in the home session, and strays are not traced.
	lodgers, strays int
}

// admit decides how a browser starts, and opens its first session.
func (r *run) admit(l launch, f files) (*browser, error) {
	switch mode, _ := l.Browser.Flags.Get(pipeFlag); {
	case f.browser == nil:
		return nil, errUndriven
	case mode == "cbor":
		return nil, errBinary
	}
	if own := ownNetwork(); l.Network != own && l.Network != "" && own != "" {
		return nil, errElsewhere
	}
	b := &browser{launch: l, run: r, files: f, cdp: cdprelay.New(f.browser), flags: l.Browser.Flags, contexts: map[string]*session{}, pages: map[string]string{}}
	b.cdp.OnFault = b.onFault
	r.locked(func() {
		r.launched++
		b.id = fmt.Sprintf("%s-b%d", r.id, r.launched)
	})
	way := b.choose("browser", func() route.Choice { return l.Browser.Route(r.HasUpstream) })
	if way.Alone == "" && l.Browser.MayBeOverruled() {
		b.group = b.id
	}
	var err error
	if b.home, err = b.openSession(b.id, b.group, way); err != nil {
		return nil, err
	}
	if way.Alone == "" {
		b.flags = way.Apply(b.flags, b.home.proxyURL)
	}
	if profile, ok := l.Browser.Flags.Get(profileFlag); ok {
		b.home.publishRoute("--" + profileFlag + "=" + profile)
	}
	if !r.ObserveOnly {
		b.flags = b.flags.ReachingLocalPorts()
	}
	b.replacePort()
	b.held, b.letGo = context.WithCancel(context.Background())
	r.locked(func() {
		if r.browsers = append(r.browsers, b); r.finished {
			b.letGo()
		}
	})
	return b, nil
}

// choose returns the route of a browser or a context, and says so if it is left alone.
func (b *browser) choose(whose string, find func() route.Choice) route.Choice {
	if b.run.ObserveOnly {
		return route.Choice{Alone: "--observe-only was given"}
	}
	way := b.pastForwarder(b.run.pastOwnPorts(find()))
	if way.Alone != "" {
		b.run.say("a %s's route is left alone, as %s: its pages are observed, its tunnels are not", whose, way.Alone)
	}
	return way
}

// relay carries the browser's messages until it ends or is let go. driver is nil unless the job asked for a pipe.
func (b *browser) relay(driver *cdprelay.Pipe) {
	var relays sync.WaitGroup
	var root *cdprelay.Conn
	if driver != nil {
		root = b.cdp.Root()
	}
	relays.Go(func() {
		b.cdp.Run(b.held)
		b.run.contain(b.closePort)
	})
	unwatch, answered := func() {}, b.awaitAnswer()
	if answered {
		func() {
			defer fault.Contain(b.onFault)
			unwatch = b.watch()
		}()
	}
	if answered && b.port != nil {
		b.announcePort()
		relays.Go(func() { b.port.Serve(b.cdp) })
	}
	if root != nil {
		stop := context.AfterFunc(b.held, func() { _ = driver.Close() })
		cdprelay.Join(driver, root, b.newTap(""))
		stop()
	}
	relays.Wait()
	b.end()
	b.run.contain(unwatch)
	b.letGo()
	b.run.locked(func() {
		b.run.browsers = slices.DeleteFunc(b.run.browsers, func(other *browser) bool { return other == b })
	})
}

// awaitAnswer waits for the browser's first answer, as its driver would, and reports whether its pipe can be shared.
func (b *browser) awaitAnswer() bool {
	err := b.cdp.Ready(b.held)
	if err != nil && b.held.Err() == nil && !errors.Is(err, cdprelay.ErrGone) {
		b.run.say("a browser's pages are not observed, as it does not share its debugging pipe: %v", err)
	}
	return err == nil
}

// watch begins to observe the browser.
func (b *browser) watch() (unwatch func()) {
	endpoint, unwatch := b.run.Control.AddBrowser(b.id, b.cdp.Observe)
	b.locked(func() { b.endpoint = endpoint })
	b.home.attach("")
	return unwatch
}

// settle lets every session take in what it needs of its tabs.
func (b *browser) settle() { each(b.run, b.sessions(), func(s *session) { s.settle(allTabs) }) }

// end ends every session. The home session goes last, as its port may be theirs.
func (b *browser) end() {
	b.ending.Do(func() {
		all := b.sessions()
		each(b.run, all[1:], (*session).end)
		b.run.contain(b.home.end)
	})
}

// sessions returns the home session, then the others.
func (b *browser) sessions() (all []*session) {
	b.locked(func() { all = slices.AppendSeq([]*session{b.home}, maps.Values(b.contexts)) })
	return slices.DeleteFunc(all, func(s *session) bool { return s == nil })
}

func (b *browser) locked(f func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	f()
}
