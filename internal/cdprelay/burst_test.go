package cdprelay

import (
	"io"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestOnlyManyOpenRequestsPauseTheRelay(t *testing.T) {
	const (
		begins    = `{"method":"Network.requestWillBeSent","params":{}}`
		redirects = `{"method":"Network.requestWillBeSent","params":{"redirectResponse":{}}}`
		extra     = `{"method":"Network.requestWillBeSentExtraInfo","params":{}}`
		finishes  = `{"method":"Network.loadingFinished","params":{}}`
		fails     = `{"method":"Network.loadingFailed","params":{}}`
		reply     = `{"id":1,"result":{}}`
	)
	times := func(n int, messages ...string) []string { return slices.Repeat(messages, n) }
	var open burst
	now := time.Now()
	for _, read := range []struct {
		what     string
		later    time.Duration
		messages []string
		want     time.Duration
	}{
		{"ends of requests that began unseen", 0, times(50, finishes), 0},
		{"a chain of requests with redirects", 0, times(50, begins, extra, redirects, finishes), 0},
		{"a few at once", 0, times(burstRequests-1, begins), 0},
		{"one more", 0, times(1, begins), burstRequests * pausePerRequest},
		{"a crowd", 0, times(300, begins), longestPause},
		{"a driver's own calls meanwhile", 0, times(1, reply), 0},
		{"a read that nearly fills the pipe", 0, times(pipeBytes/len(extra), extra), 0},
		{"the read after that", time.Millisecond, times(1, extra), 0},
		{"most of them end", floodAge, times(145, finishes, fails), (burstRequests + 10) * pausePerRequest},
		{"a chain beside the rest", burstAge - floodAge - time.Millisecond, times(50, begins, finishes), (burstRequests + 10) * pausePerRequest},
		{"the rest never end", time.Millisecond, times(1, begins), 0},
	} {
		var messages [][]byte
		for _, m := range read.messages {
			messages = append(messages, []byte(m))
		}
		now = now.Add(read.later)
		if got := open.pauseAfter(messages, now); got != read.want {
			t.Errorf("after %s the pause is %v, want %v", read.what, got, read.want)
		}
	}
}

// A script is all that a browser writes, and notes the rests that it is given.
type script struct {
	io.ReadCloser
	rests []time.Duration
}

func (s *script) Rest(pause time.Duration) { s.rests = append(s.rests, pause) }

func TestTheRelayRestsItsPipeInABurst(t *testing.T) {
	browser := &script{ReadCloser: io.NopCloser(strings.NewReader(strings.Repeat(`{"method":"Network.requestWillBeSent","params":{}}`+"\x00", 100)))}
	_, commands := io.Pipe()
	if New(NewPipe(browser, commands)).Run(t.Context()); !slices.Equal(browser.rests, []time.Duration{longestPause}) {
		t.Errorf("its rests were %v", browser.rests)
	}
}
