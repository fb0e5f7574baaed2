package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/hoptrace/hoptrace/sidecar/api"
	"github.com/hoptrace/hoptrace/sidecar/reading"
	"github.com/hoptrace/hoptrace/sidecar/totals"
)

const (
	// surveyWait is how long one node has to answer a survey, and surveyTimeout how long all have.
	surveyWait    = 3 * time.Second
	surveyTimeout = 20 * time.Second
	// maxAsked bounds the nodes that are asked at once.
	maxAsked = 256
	// maxDigestsBytes bounds one node's answer.
	maxDigestsBytes = 16 << 20
	// maxSurveyed bounds the live sessions of one survey, and again its archived ones. The answer says if there were more.
	maxSurveyed = 100_000
)

// What an answer may lack.
const (
	gapNATS     = "NATS does not answer, so other nodes and the archive are missing."
	gapNoRecord = "JetStream has no record of the fleet's members, so a silent node is named only if this node has heard from it."
	gapUnnamed  = "This node has not taken its name, so another node of that name may be missing."
	gapTooMany  = "There are too many nodes or sessions for one answer: ask for one node, or a shorter time."
	gapArchive  = "The archive could not be read to its end, so archived sessions may be missing. A shorter time has less to read."
	gapNoMember = "No node of that name is in the fleet now."
)

// A sight is one session's evidence, live or archived.
type sight struct {
	ref        ref
	archivedAt *time.Time
	reading.Digest
	totals []*totals.Slice // of an archived one
	keys   api.SessionKeys // of a live one
}

// A scope is what a survey takes in.
type scope struct {
	// node is empty for all.
	node   string
	wanted digestsWanted
	// from picks where to begin in the index.
	from func(*jetstream.StreamInfo) jetstream.ConsumerConfig
	// keep says whether an archived session is wanted, and whether its record is still there.
	keep func(e *entry, hasRecord bool) bool
}

// A survey is what the fleet said.
type survey struct {
	mu sync.Mutex
	// live has this node's sessions first, and then each other node's, by name.
	live []sight
	// archived is in the order of writing, and has no evidence that is also live.
	archived []sight
	// retired and sums are the findings of evidence that the nodes no longer hold.
	retired map[ref]sight
	sums    []reading.Sum
	// slices are the totals of the nodes, each of which has counted since a time.
	slices      []*totals.Slice
	countsSince map[string]time.Time
	reach       api.Reach
}

func (s *survey) gap(sentence string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Contains(s.reach.Gaps, sentence) {
		s.reach.Gaps = append(s.reach.Gaps, sentence)
	}
}

// survey asks every node, and reads the index. What fails is told in the answer.
func (n *Node) survey(ctx context.Context, sc scope) (*survey, error) {
	if sc.node != "" && !reading.IsName(sc.node) {
		return nil, api.Invalid("node", "must be %s", reading.NameRule)
	}
	if err := n.surveys.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer n.surveys.Release(1)
	s := &survey{retired: map[ref]sight{}, countsSince: map[string]time.Time{}, reach: api.Reach{Node: n.config.Node}}
	if sc.node == "" || sc.node == n.config.Node {
		s.hear(n.config.Node, n.digests(sc.wanted))
	}
	if l := n.link.Load(); l == nil || l.FlushTimeout(surveyWait) != nil {
		s.gap(gapNATS)
		for name, seen := range n.others(s, sc.node) {
			s.miss(name, notConnected, seen)
		}
	} else {
		// The nodes come first: a session that leaves its node meanwhile is then in the archive.
		n.askAll(ctx, l, s, sc.node, sc.wanted)
		n.readIndex(ctx, l, s, sc)
	}
	s.settle()
	return s, ctx.Err()
}

func (n *Node) others(s *survey, only string) map[string]time.Time {
	others, all := n.members.present()
	if !all {
		s.gap(gapTooMany)
	}
	maps.DeleteFunc(others, func(name string, _ time.Time) bool { return name == n.config.Node || only != "" && name != only })
	return others
}

// askAll asks each member by name, so NATS says at once which ones are not connected.
func (n *Node) askAll(ctx context.Context, l *link, s *survey, only string, wanted digestsWanted) {
	if !l.named.Load() {
		s.gap(gapUnnamed)
	}
	if !n.members.refresh(ctx, l) {
		s.gap(gapNoRecord)
	}
	others := n.others(s, only)
	if only != "" && only != n.config.Node && len(others) == 0 {
		s.gap(gapNoMember)
	}
	ctx, cancel := context.WithTimeout(ctx, surveyTimeout)
	defer cancel()
	var asking errgroup.Group
	asking.SetLimit(maxAsked)
	for name, seen := range others {
		asking.Go(func() error {
			var got digests
			_, err := n.contain("", func() (err error) {
				got, err = ask[digests](ctx, l, sessionsRead, ref{node: name}, wanted, budget{surveyWait, maxDigestsBytes})
				return err
			})
			why, silent := errors.AsType[silence](err)
			switch {
			case silent:
			case ctx.Err() != nil && err != nil:
				why = timedOut
			case hasID(err, api.FleetUnavailable):
				why = notConnected
				s.gap(gapNATS)
			case err != nil || !s.hear(name, got):
				why = badReply
			default:
				if wanted.Totals != nil && len(got.Sessions) > 0 { // it took the question for an older one
					s.gap(gapNoTotals)
				}
				return nil
			}
			s.miss(name, why, seen)
			return nil
		})
	}
	_ = asking.Wait() // no task fails
}

// hear takes a node's answer, if it is sound.
func (s *survey) hear(node string, got digests) bool {
	var sights []sight
	for _, d := range slices.Concat(got.Sessions, got.Retired) {
		v := sight{ref: ref{node, d.Session.ID, d.Stamp}, Digest: d, keys: got.Keys[d.Session.ID]}
		if sights = append(sights, v); !v.ref.valid() || !sound(d) || !writable(timesOf(v.keys)...) {
			return false
		}
	}
	for i, sum := range got.Sums {
		latest := sight{ref: ref{node: node, session: sum.LatestSessionID}}
		if got.Sums[i].Node, got.Sums[i].LatestSessionID = node, s.id(latest); !latest.ref.valid() || !writable(sum.FirstSeen, sum.LastSeen) {
			return false
		}
	}
	if !s.hearTotals(node, got.Slices) {
		return false
	}
	s.mu.Lock()
	fits := len(s.live)+len(s.retired)+len(s.sums)+len(sights)+len(got.Sums) <= maxSurveyed
	if s.reach.AnsweredNodeCount++; fits {
		s.live, s.sums = append(s.live, sights[:len(got.Sessions)]...), append(s.sums, got.Sums...)
		for _, v := range sights[len(got.Sessions):] {
			s.retired[v.ref] = v
		}
	}
	s.mu.Unlock()
	if !fits {
		s.gap(gapTooMany)
	}
	return true
}

func timesOf(keys api.SessionKeys) []time.Time {
	times := []time.Time{keys.From, keys.To}
	for _, failures := range keys.FailedAt {
		times = append(times, failures...)
	}
	return times
}

func (s *survey) miss(node string, why silence, seen time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.reach.SilentNodes = append(s.reach.SilentNodes, api.SilentNode{Node: node, Reason: string(why), LastSeen: seen})
}

func (n *Node) readIndex(ctx context.Context, l *link, s *survey, sc scope) {
	var later, damaged int
	a, err := l.openArchive(ctx)
	if err == nil {
		from := sc.from(a.index.CachedInfo())
		from.FilterSubject = indexSubject + orAny(sc.node) + ".>"
		err = l.scan(ctx, indexStream.Name, from, func(m jetstream.Msg, _ time.Time) {
			switch e, err := parseEntry(m.Subject(), m.Data()); {
			case errors.Is(err, errDamaged):
				damaged++
			case err != nil:
				later++
			case !sc.keep(e, e.Sequence >= a.records.CachedInfo().State.FirstSeq):
			case len(s.archived) == maxSurveyed:
				s.gap(gapTooMany)
			default:
				if sc.wanted.Totals == nil && !sc.wanted.Keys {
					e.Totals = nil
				}
				s.archived = append(s.archived, sight{ref: e.ref, archivedAt: &e.ArchivedAt, Digest: e.Digest, totals: e.Totals})
			}
		})
	}
	if err == nil {
		n.mended(unreadable)
	} else if !absent(err) && ctx.Err() == nil {
		n.complain(unreadable, err)
		s.gap(gapArchive)
	}
	if later > 0 {
		s.gap(fmt.Sprintf("Archived sessions in a later format are left out (%d): ask a node with a newer hoptrace.", later))
	}
	if damaged > 0 {
		s.gap(fmt.Sprintf("Archived sessions that are damaged are left out (%d).", damaged))
	}
}

// settle puts the survey in order, and leaves one sight of each session's evidence: the live one, or else the latest.
func (s *survey) settle() {
	rank := func(v sight) string {
		if v.ref.node == s.reach.Node {
			return ""
		}
		return v.ref.node
	}
	slices.SortStableFunc(s.live, func(a, b sight) int { return cmp.Compare(rank(a), rank(b)) })
	slices.SortFunc(s.reach.SilentNodes, func(a, b api.SilentNode) int { return cmp.Compare(a.Node, b.Node) })
	seen := map[ref]bool{}
	for _, v := range s.live {
		seen[v.ref] = true
	}
	var archived []sight
	for _, v := range slices.Backward(s.archived) {
		if !seen[v.ref] {
			seen[v.ref], archived = true, append(archived, v)
		}
	}
	slices.Reverse(archived)
	s.archived = archived
}

// id is what the routes of the node that was asked take for a live session.
func (s *survey) id(v sight) string {
	if v.ref.node == s.reach.Node {
		return v.ref.session
	}
	return v.ref.latest().String()
}
