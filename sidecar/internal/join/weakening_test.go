package join

import (
	"net/netip"
	"reflect"
	"testing"

	"github.com/hoptrace/hoptrace/events"
	"github.com/hoptrace/hoptrace/sidecar/api"
)

// A container's published port has the address that its listener has for a client inside.
func TestAlarmTakesBackTheListener(t *testing.T) {
	s := newScene(t)
	inside := s.tunnel(1, shop, 10, 11)
	s.listener = netip.MustParseAddrPort("172.17.0.2:8899")
	own := s.tunnel(1, shop, 10, 11)
	first := s.fetch(shop, 1, 10, 12)

	second := s.tunnel(20, shop, 21, 22)
	s.want(s.fetch(shop, 2, 21, 23), api.JoinInferred, reasonContradicted, second)
	s.want(first, api.JoinAmbiguous, reasonSeveral, inside, own)
	third := s.tunnel(30, shop, 31, 32)
	s.want(s.fetch(shop, 3, 31, 33), api.JoinInferred, reasonIndirect, third)
}

func TestAlarmThatBlamesOrderDoesNotClearTiming(t *testing.T) {
	s := newScene(t)
	a, _ := s.tunnel(1, shop, 40, 41), s.tunnel(1, shop, 30, 31)
	s.fetch(shop, 1, 30, 32)
	s.want(s.fetch(shop, 2, 40, 42), api.JoinInferred, reasonContradicted, a)

	next := s.tunnel(50, shop, 51, 52)
	s.want(s.fetch(shop, 3, 51, 53), api.JoinInferred, reasonContradicted, next)
	const cdn = "https://cdn.test/"
	only := s.tunnel(60, cdn, 61, 62)
	s.wantUnique(s.fetch(cdn, 4, 61, 63), only, "target")
}

func TestClockThatStopsAgreeingWeakensEarlierAnswers(t *testing.T) {
	s := newScene(t)
	_, timed := s.tunnel(1, shop, 10, 11), s.tunnel(1, shop, 15, 16, 20, 21, 30, 31)
	first := s.fetch(shop, 1, 15, 17)
	s.wantUnique(first, timed, "traffic")
	s.clockAgrees = false
	s.fetch(shop, 1, 20, 22)
	s.want(first, api.JoinInferred, reasonNoClock, timed)
	s.clockAgrees = true
	s.fetch(shop, 1, 30, 32)
	s.wantUnique(first, timed, "traffic")
}

func TestForgottenPathKeepsItsAlarm(t *testing.T) {
	s := newScene(t)
	a, b := s.tunnel(1, shop, 10, 11), s.tunnel(1, shop, 15, 16)
	s.fetch(shop, 1, 20, 22)
	s.paths.clear()
	s.want(s.fetch(shop, 2, 15, 17), api.JoinAmbiguous, reasonSeveral, a, b)
}

func TestReadChangesNoLaterAnswer(t *testing.T) {
	play := func(read bool) api.Route {
		s := newScene(t)
		gone := s.tunnel(1, shop, 2, 3)
		delete(s.live, gone.Attempt)
		pending := s.at(100, events.RequestStarted{Request: s.request(100, shop)})
		if read {
			pending.Route()
		}
		return s.failure(900, 901, "net::ERR_EMPTY_RESPONSE").Route()
	}
	if read, unread := play(true), play(false); !reflect.DeepEqual(read, unread) {
		t.Errorf("got %v after a read, and %v without", read.Candidates, unread.Candidates)
	}
}

func TestAttemptWhoseEndWasLostIsNoCandidateLater(t *testing.T) {
	s := newScene(t)
	s.start(1, shop)
	delete(s.live, s.tunnel(1, shop, 2, 3).Attempt)
	s.at(10, events.QueueOverflowed{Count: 2, From: ms(5), To: ms(10)})
	own := s.refused(900, shop, 503)
	s.want(s.failure(900, 902, "net::ERR_TIMED_OUT"), api.JoinInferred, reasonNoSocket, own)
}

func TestFailureOnATunnelThatWasNeverSeen(t *testing.T) {
	s := newScene(t)
	s.MissedBefore(ms(1))
	s.want(s.failure(900, 902, "net::ERR_EMPTY_RESPONSE"), api.JoinNone, reasonEvidenceLost)
	s.want(s.failure(900, 902, tunnelFailed), api.JoinNone, reasonNoCandidate)
}

func TestSlowRequestWhoseStartWasLost(t *testing.T) {
	s := newScene(t)
	s.clockAgrees = false
	own, other := s.relayed(1, 9000, plainShop), s.relayed(8990, 9000, plainShop)
	s.want(s.fetch(plainShop, 1, 1, 9001), api.JoinAmbiguous, reasonSeveral, own, other)
}

func TestLateEventWithoutACommonClockDoesNotDenyItsAttempt(t *testing.T) {
	s := newScene(t)
	s.clockAgrees = false
	s.close(12, s.tunnel(1, shop, 10, 11))
	s.relayed(13, 14, plainShop)
	s.want(s.fetch(plainShop, 1, 9000, 9001), api.JoinNone, reasonEvidenceLost)
	s.want(s.fetch(shop, 2, 9000, 9001), api.JoinNone, reasonEvidenceLost)
	s.want(s.failure(9000, 9001, "net::ERR_EMPTY_RESPONSE"), api.JoinNone, reasonEvidenceLost)
	s.want(s.fetch("https://never.test/", 3, 9000, 9001), api.JoinNone, reasonNoCandidate)
}

func TestAlarmOwnsUpToRemovedAttemptsThatWereNotKept(t *testing.T) {
	s := newScene(t)
	for range maxRemoved + 1 {
		s.tunnel(1, shop, 2, 3)
	}
	own := s.tunnel(1, shop, 10, 11)
	first := s.fetch(shop, 1, 10, 12)
	s.wantUnique(first, own, "traffic")
	s.fetch(shop, 2, 50, 52)
	if r := first.Route(); r.Reason != reasonContradicted || r.UpstreamStatus != nil {
		t.Errorf("its list is not whole, and got %+v", r)
	}
}
