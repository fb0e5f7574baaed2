package cdprelay

import (
	"bytes"
	"slices"
	"strings"
)

// Chromium writes each event once for each session that has its domain on, and that is most of what watching costs a page.
// So where a driver hears a tab's requests already, an observer gets copies of the driver's events, and turns nothing on.
// It gets the driver's Page events with them, since the events of two sessions keep no order.
//
// Playwright turns both on while a new tab waits. Puppeteer does so just after, so the observer listens itself until the first navigation.

const (
	enableNetwork = "Network.enable"
	// keepBodies needs the observer's own session to have Network on.
	keepBodies = "Network.configureDurableMessages"
	resume     = "Runtime.runIfWaitingForDebugger"
	navigate   = "Page.navigate"
	// throttle begins the names of the commands that slow a tab down or take it offline.
	throttle = "Network.emulateNetworkConditions"
)

var (
	networkEventHead = []byte(`{"method":"Network.`)
	pageEventHead    = []byte(`{"method":"Page.`)
	requestEventHead = []byte(`{"method":"Network.requestWillBeSent"`)
	// contentEventHeads begin the events that carry a page's messages or pictures. They are not lent.
	contentEventHeads = [][]byte{
		[]byte(`{"method":"Network.webSocketFrameSent"`), []byte(`{"method":"Network.webSocketFrameReceived"`),
		[]byte(`{"method":"Network.eventSourceMessageReceived"`), []byte(`{"method":"Page.screencastFrame"`),
	}
)

// A tabSession is any party's session on a page, on a frame, or on the target above a page, whose end takes the page's session with it unannounced.
// The relay's lock covers it, and all functions here need that.
type tabSession struct {
	id, parent, target string

	// busy says that it has heard of a request, or has throttled the tab.
	busy bool

	// Of a driver: whether the tab waits for it to begin, and which domains it has on.
	paused, hearsNetwork, hearsPage bool
	// lends is set for a driver's first session on the tab. A further one is the job's own, and may end in the middle of a load.
	lends    bool
	borrower *tabSession

	// Of an observer: enable is its command while the browser has not been sent that, and answer takes the reply while it waits for one.
	lender *tabSession
	enable *command
	answer func(reply []byte, end int)
	// spare is that command once it has been sent, unless the observer wants bodies.
	spare *command
}

// addTab notes a new session of a party, which is nil for the driver on the pipe.
func (r *Relay) addTab(s *tabSession, party *Conn) {
	s.lends = party == nil || !party.observes
	for _, other := range r.tabs {
		s.lends = s.lends && (other.target != s.target || !other.lends)
	}
	r.tabs[s.id] = s
}

// withholds reports whether an observer's command is taken over, since a driver hears the tab's requests or may be about to.
func (r *Relay) withholds(session string, c command, answer func([]byte, int)) bool {
	own := r.tabs[session]
	if own == nil {
		return false
	}
	if c.method() == keepBodies {
		r.enableOwn(own)
		own.spare = nil
	}
	if c.method() != enableNetwork || own.lender != nil {
		return false
	}
	for _, s := range r.tabs {
		if s.target == own.target && s.lends && s.borrower == nil && (s.paused || s.hearsNetwork && s.hearsPage) {
			s.borrower, own.lender, own.enable, own.answer = own, s, &c, answer
			if !s.paused {
				r.settleLoan(s)
			}
			return true
		}
	}
	own.spare = &c
	return false
}

// lendLate has an observer stop listening to a tab that has made no request yet, and borrow from the driver that is about to navigate it.
// A throttled tab is left as it is: in older Chromiums, any session's Network.disable ends the throttling.
func (r *Relay) lendLate(s *tabSession) {
	var own *tabSession
	for _, other := range r.tabs {
		switch {
		case other.target != s.target:
		case other.busy:
			return
		case other.spare != nil:
			own = other
		}
	}
	if own != nil && s.lends && s.borrower == nil && s.hearsNetwork && s.hearsPage {
		s.borrower, own.lender, own.enable, own.spare = own, s, own.spare, nil
		r.send(newCommand("Network.disable", nil), own.id, func([]byte, int) {})
	}
}

// settleLoan answers the observer that waits on a driver's session, once that has turned on all that it will before the tab begins.
func (r *Relay) settleLoan(s *tabSession) {
	switch own := s.borrower; {
	case own == nil || own.answer == nil:
	case s.hearsNetwork && s.hearsPage:
		r.send(newCommand("Page.enable", nil), own.id, own.answer) // its reply, too, shows that the tab has got this far
		own.answer = nil
	default:
		r.enableOwn(own)
	}
}

// enableOwn sends the command that was withheld. If the observer was still waiting, it borrows nothing.
func (r *Relay) enableOwn(own *tabSession) {
	if own.enable == nil {
		return
	}
	answer := func([]byte, int) {}
	if own.answer != nil {
		answer, own.spare, own.lender.borrower, own.lender = own.answer, own.enable, nil, nil
	}
	r.send(*own.enable, own.id, answer)
	own.enable, own.answer = nil, nil
}

// maySwitch spares most of a driver's commands their parsing.
func maySwitch(message []byte) bool {
	has := func(word string) bool { return bytes.Contains(message, []byte(word)) }
	return len(message) < 4<<10 && (has(`able"`) || has(resume) || has(navigate) || has(throttle))
}

// driverSends is called before a driver's command goes to the browser.
func (r *Relay) driverSends(session, method string) {
	s := r.tabs[session]
	if s == nil {
		return
	}
	s.busy = s.busy || strings.HasPrefix(method, throttle)
	switch method {
	case "Page.enable", "Page.disable":
		s.hearsPage = method == "Page.enable"
	case enableNetwork:
		s.hearsNetwork = true
	case "Network.disable":
		if s.hearsNetwork = false; s.borrower != nil {
			r.enableOwn(s.borrower)
		}
	case resume:
		s.paused = false
		r.settleLoan(s)
	case navigate:
		r.lendLate(s)
	}
}

// recallLoans has observers listen themselves before a party's sessions end, so that no event falls between the two.
func (r *Relay) recallLoans(party *Conn) {
	for _, s := range r.tabs {
		if s.borrower != nil && r.sessions[s.id].conn == party {
			r.enableOwn(s.borrower)
		}
	}
}

// forgetTab drops a session that has ended, and those under it.
func (r *Relay) forgetTab(id string) {
	if s := r.tabs[id]; s != nil {
		delete(r.tabs, id)
		if s.lender != nil {
			s.lender.borrower = nil
		}
		if own := s.borrower; own != nil {
			r.enableOwn(own)
			own.lender = nil
		}
	}
	for child, s := range r.tabs {
		if s.parent == id {
			r.forgetTab(child)
		}
	}
}

// lend copies a driver's event to the observer that borrows it. It reports whether the event is an observer's own, which it has borrowed too.
func (r *Relay) lend(event, from []byte) (twice bool) {
	s, isNetwork := r.tabs[string(from)], bytes.HasPrefix(event, networkEventHead)
	if s != nil && isNetwork && !s.busy {
		s.busy = bytes.Contains(event, []byte(`"requestId"`))
	}
	switch {
	case s == nil || !isNetwork && !bytes.HasPrefix(event, pageEventHead):
	case s.lender != nil && s.answer == nil:
		return isNetwork && s.lender.hearsNetwork || !isNetwork && s.lender.hearsPage
	case s.borrower != nil && s.borrower.answer == nil:
		c := r.sessions[s.borrower.id].conn
		if c != nil && !c.closed && !slices.ContainsFunc(contentEventHeads, func(head []byte) bool { return bytes.HasPrefix(event, head) }) {
			c.deliver(slices.Concat(append(withoutUpload(event[:len(event)-len(from)-len(`"}`)]), []byte(s.borrower.id+`"}`))...))
		}
	}
	return false
}

// withoutUpload returns the pieces of an event around a request's body, which a driver can have asked for, and which has no bound.
// A quote inside a string is escaped, so only a name can match.
func withoutUpload(event []byte) (pieces [][]byte) {
	if !bytes.HasPrefix(event, requestEventHead) {
		return [][]byte{event}
	}
	if before, text, ok := bytes.Cut(event, []byte(`,"postData":"`)); ok {
		end := 0
		for ; end < len(text) && text[end] != '"'; end++ {
			if text[end] == '\\' {
				end++
			}
		}
		pieces, event = append(pieces, before), text[min(end+1, len(text)):]
	}
	if before, entries, ok := bytes.Cut(event, []byte(`,"postDataEntries":[`)); ok { // they are in base64
		pieces, event = append(pieces, before), entries[bytes.IndexByte(entries, ']')+1:]
	}
	return append(pieces, event)
}
