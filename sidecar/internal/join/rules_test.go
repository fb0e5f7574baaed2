package join

import (
	"net/netip"
	"testing"

	"github.com/hoptrace/hoptrace/events"
	"github.com/hoptrace/hoptrace/sidecar/api"
)

func TestTargetAndListener(t *testing.T) {
	s := newScene(t)
	want := s.tunnel(1, shop, 10, 11)
	s.tunnel(1, "https://shop.test:8443/", 10, 11)
	s.listener = netip.MustParseAddrPort("127.0.0.1:8443")
	s.tunnel(1, shop, 10, 11)
	l := s.fetch("https://SHOP.test:443/a", 1, 10, 12)
	s.wantUnique(l, want, "listener")
	if r := l.Route(); *r.UpstreamStatus != 200 || *r.ConnectionID != want.Connection.String() {
		t.Errorf("got %+v", r)
	}
}

func TestOpenAtTheTime(t *testing.T) {
	s := newScene(t)
	s.close(8, s.tunnel(1, shop, 2, 3))
	want := s.tunnel(2, shop, 10, 20)
	s.tunnel(12, shop, 13, 14)
	s.wantUnique(s.fetch(shop, 1, 10, 21), want, "open_at_time")
}

func TestHandshake(t *testing.T) {
	s := newScene(t)
	s.tunnel(8, shop, 21, 22, 30, 31)  // begun before the browser dialed
	s.tunnel(10, shop, 15, 22, 30, 31) // its hello came before the browser's
	want := s.tunnel(11, shop, 21, 22, 30, 31)
	s.tunnel(23, shop, 24, 25, 30, 31) // connected after the browser's hello
	s.wantUnique(s.dial(1, 10, 20, 30, 32), want, "handshake")
}

func TestEarlyDataIsNotRuledOut(t *testing.T) {
	s := newScene(t)
	want := s.tunnel(1, shop, 2.1, 50)
	s.wantUnique(s.dial(1, 1, 2, 2.1, 51), want, "target")
}

func TestTraffic(t *testing.T) {
	for name, tc := range map[string]struct {
		turns []float64
		fits  bool
	}{
		"silent":                    {nil, false},
		"asked too early":           {[]float64{8.9, 15}, false},
		"answered too late":         {[]float64{15, 21.1}, false},
		"answered before it asked":  {[]float64{5, 12, 14}, false},
		"just within the tolerance": {[]float64{9, 21}, true},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			want, other := s.tunnel(1, shop, 11, 19), s.tunnel(1, shop, tc.turns...)
			if l := s.fetch(shop, 1, 10, 20); tc.fits {
				s.want(l, api.JoinAmbiguous, reasonSeveral, want, other)
			} else {
				s.wantUnique(l, want, "traffic")
			}
		})
	}
}

func TestNearestTimeIsNoRule(t *testing.T) {
	s := newScene(t)
	near, far := s.tunnel(10, shop, 50, 51), s.tunnel(10.9, shop, 59, 60)
	if r := s.want(s.fetch(shop, 1, 50, 60), api.JoinAmbiguous, reasonSeveral, near, far); *r.UpstreamStatus != 200 {
		t.Errorf("the candidates share a status, and got %+v", r)
	}
}

func TestOverflowedLogRulesNothingOutAfterwards(t *testing.T) {
	s := newScene(t)
	full, other := s.tunnel(1, shop, 2, 3), s.tunnel(1, shop, 10, 11, 30, 31)
	s.live[full.Attempt].OverflowedAt = ms(20)
	s.wantUnique(s.fetch(shop, 1, 10, 12), other, "traffic")
	s.epoch++
	s.want(s.fetch(shop, 1, 30, 32), api.JoinAmbiguous, reasonSeveral, full, other)
	s.want(s.failure(100, 103, "net::ERR_EMPTY_RESPONSE"), api.JoinInferred, reasonNoSocket, full)
}

func TestLaterResponseImprovesEarlierAnswers(t *testing.T) {
	s := newScene(t)
	s.multiplexed = true
	a, b := s.tunnel(1, shop, 10, 11, 20, 21), s.tunnel(1, shop, 10, 11)
	first, second := s.fetch(shop, 2, 10, 12), s.fetch(shop, 1, 10, 12)
	s.want(first, api.JoinAmbiguous, reasonSeveral, a, b) // streams have no accept order
	s.fetch(shop, 2, 20, 22)
	s.wantUnique(first, a, "traffic")
	s.wantUnique(second, b, "exclusive")
}

func TestTunnelWhoseEndIsStillQueuedIsKeptUntilThen(t *testing.T) {
	s := newScene(t)
	want, gone := s.tunnel(1, shop, 10, 11), s.tunnel(1, shop)
	delete(s.live, gone.Attempt)
	s.clock = ms(13)
	l := s.fetch(shop, 1, 10, 12)
	s.want(l, api.JoinAmbiguous, reasonSeveral, want, gone)
	s.close(12.5, gone)
	s.wantUnique(l, want, "traffic")
}

func TestOneSocketUnderTwoEpochsIsNotItsOwnRival(t *testing.T) {
	s := newScene(t)
	own, other := s.tunnel(1, shop, 10, 11, 20, 21), s.tunnel(1, shop, 20, 21)
	s.wantUnique(s.fetch(shop, 1, 10, 12), own, "traffic")
	s.epoch++
	s.want(s.fetch(shop, 2, 20, 22), api.JoinAmbiguous, reasonSeveral, own, other)
}

func TestAcceptOrder(t *testing.T) {
	for name, tc := range map[string]struct {
		change       func(*scene)
		join, reason string
	}{
		"direct":        {func(*scene) {}, api.JoinUnique, ""},
		"forwarder":     {func(s *scene) { s.remote = forwarder }, api.JoinInferred, reasonIndirect},
		"remote client": {func(s *scene) { s.client = netip.MustParseAddrPort("10.0.0.2:1") }, api.JoinInferred, reasonOrderAssumed},
		"no clock":      {func(s *scene) { s.clockAgrees = false }, api.JoinInferred, reasonOrderAssumed},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			tc.change(s)
			a, b, c := s.tunnel(1, shop, 10, 11), s.tunnel(1, shop, 10, 11), s.tunnel(1, shop, 10, 11)
			third, first := s.fetch(shop, 30, 10, 12), s.fetch(shop, 10, 10, 12)
			s.want(first, api.JoinAmbiguous, reasonSeveral, a, b) // the third tunnel may be another browser's
			s.want(s.fetch(shop, 20, 10, 12), tc.join, tc.reason, b)
			s.want(first, tc.join, tc.reason, a)
			s.want(third, tc.join, tc.reason, c)
		})
	}
}

func TestAlarmTakesBackAcceptOrder(t *testing.T) {
	s := newScene(t)
	a, b := s.tunnel(1, shop, 10, 11), s.tunnel(1, shop, 10, 11)
	first := s.fetch(shop, 1, 10, 12)
	s.fetch(shop, 2, 10, 12)
	s.wantUnique(first, a, "accept_order")

	c, d := s.tunnel(20, shop, 40, 41), s.tunnel(20, shop, 30, 31)
	s.wantUnique(s.fetch(shop, 3, 30, 32), d, "traffic")
	s.want(s.fetch(shop, 4, 40, 42), api.JoinInferred, reasonContradicted, c)
	s.want(first, api.JoinAmbiguous, reasonSeveral, a, b)
}

func TestAlarmTakesBackTiming(t *testing.T) {
	s := newScene(t)
	a, b := s.tunnel(1, shop, 10, 11), s.tunnel(1, shop, 15, 16)
	first := s.fetch(shop, 1, 15, 17) // the clock is 5 ms ahead, and nobody has noticed
	s.wantUnique(first, b, "traffic")
	s.fetch(shop, 1, 20, 22)
	s.want(first, api.JoinAmbiguous, reasonContradicted, a, b)
	s.want(s.fetch(shop, 2, 10, 12), api.JoinAmbiguous, reasonSeveral, a, b)

	// Nor is the browser known to be on our machine any more.
	const cdn = "https://cdn.test/"
	s.tunnel(30, cdn)
	second := s.tunnel(30, cdn)
	s.fetch(cdn, 3, 40, 42)
	s.want(s.fetch(cdn, 4, 40, 42), api.JoinInferred, reasonOrderAssumed, second)
}

func TestWithoutACommonClock(t *testing.T) {
	s := newScene(t)
	s.clockAgrees = false
	only := s.tunnel(1, shop)
	s.start(2, shop) // not connected when the response is reported
	s.wantUnique(s.fetch(shop, 1, 500, 501), only, "target")

	s.close(600, only)
	next := s.tunnel(700, shop)
	s.epoch++
	s.want(s.fetch(shop, 1, 800, 801), api.JoinAmbiguous, reasonSeveral, only, next)
	s.epoch++
	s.want(s.fetch(shop, 1, 9000, 9001), api.JoinInferred, reasonNoClock, next)
}

func TestSocketThatServesASecondHost(t *testing.T) {
	const cdn = "https://cdn.test/"
	s := newScene(t)
	own := s.tunnel(1, shop, 2, 3, 4, 5, 20, 21)
	other := s.tunnel(1, cdn, 20, 21)
	opener := s.dial(1, 1, 2, 4, 6)
	s.want(s.fetch(cdn, 1, 20, 22), api.JoinInferred, reasonSharedSocket, other)
	s.wantUnique(opener, own, "target")
}

func TestSocketNumbersThatStartAgain(t *testing.T) {
	s := newScene(t)
	old := s.tunnel(1, shop, 2, 3, 4, 5)
	before := s.dial(1, 1, 2, 4, 6)
	s.close(10, old)
	fresh := s.tunnel(20, shop, 21, 22, 23, 24)
	s.wantUnique(s.dial(1, 20, 21, 23, 25), fresh, "open_at_time")
	s.wantUnique(before, old, "target")
}

func TestUnproxied(t *testing.T) {
	s := newScene(t)
	s.remote = netip.MustParseAddrPort("192.0.2.1:443")
	s.tunnel(1, shop, 2, 3)
	round := s.fetch(shop, 1, 10, 12)
	s.want(round, api.JoinNone, reasonNotProxied)

	s.remote = forwarder
	ours := s.tunnel(20, shop, 21, 22)
	forwarded := s.fetch(shop, 2, 21, 23)
	s.want(forwarded, api.JoinInferred, reasonIndirect, ours)

	s.remote = netip.MustParseAddrPort("192.0.2.2:443")
	s.at(30, events.QueueOverflowed{Count: 1, From: ms(30), To: ms(30)})
	unsure := s.fetch("https://other.test/", 3, 40, 42)
	s.want(unsure, api.JoinNone, reasonEvidenceLost)
	if !round.Unproxied() || forwarded.Unproxied() || unsure.Unproxied() {
		t.Errorf("Unproxied: round %v, forwarded %v, unsure %v", round.Unproxied(), forwarded.Unproxied(), unsure.Unproxied())
	}
}

func TestLossForbidsUniqueWhereALostTunnelCouldBeTheAnswer(t *testing.T) {
	for name, lose := range map[string]func(*scene){
		"lost":   func(s *scene) { s.at(20, events.QueueOverflowed{Count: 3, From: ms(15), To: ms(20)}) },
		"missed": func(s *scene) { s.MissedBefore(ms(20)) },
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			early, idle := s.tunnel(1, shop, 10, 11), s.tunnel(2, shop, 30, 31)
			before := s.fetch(shop, 1, 10, 12)
			lose(s)
			s.wantUnique(before, early, "traffic")
			s.want(s.fetch(shop, 2, 30, 32), api.JoinInferred, reasonEvidenceLost, idle)
			s.want(s.fetch(shop, 3, 35, 36), api.JoinNone, reasonEvidenceLost)

			late, preconnected := s.tunnel(40, shop, 41, 42, 43, 44), s.tunnel(50, shop, 60, 61)
			s.wantUnique(s.dial(4, 40, 41, 43, 45), late, "handshake")
			s.wantUnique(s.fetch(shop, 5, 60, 62), preconnected, "accept_order")
		})
	}
}

func TestA408MayHaveComeBeforeItsRequest(t *testing.T) {
	s := newScene(t)
	own, other := s.tunnel(1, shop, 2, 3), s.tunnel(1, shop, 10, 11)
	response := s.response(1, 10, 12)
	response.Status = events.Known(408)
	s.want(s.at(12, events.RequestCompleted{Request: s.request(10, shop), Response: response}), api.JoinAmbiguous, reasonSeveral, own, other)
}

func TestAUDPFlowIsNoCandidate(t *testing.T) {
	s := newScene(t)
	own := s.tunnel(1, shop, 10, 11)
	flow := events.AttemptRef{Connection: 100, Attempt: 100, Target: own.Target}
	s.at(1, events.AttemptStarted{AttemptRef: flow, Mode: events.ModeConnectUDP})
	s.at(1, events.AttemptConnected{AttemptRef: flow})
	s.wantUnique(s.fetch(shop, 1, 10, 12), own, "target")
}
