//go:build unix

package launch

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hoptrace/hoptrace/base/localuser"
	"github.com/hoptrace/hoptrace/internal/cdprelay"
	"github.com/hoptrace/hoptrace/sidecar/api"
	"github.com/hoptrace/hoptrace/sidecar/client"
	"github.com/hoptrace/hoptrace/sidecar/totals"
)

// MaxSessions bounds the sessions that are open or not yet saved. A context past it
// gets no session of its own. The sidecar must keep the evidence of more than these.
const MaxSessions = 256

// maxRemarks bounds the remarks whose repeats are recognised. Past it all are forgotten.
const maxRemarks = 1024

// Config describes a run.
type Config struct {
	// Command is the job, with its arguments.
	Command []string
	// Sidecar serves this run alone.
	Sidecar *client.Client
	// Control is the part of that sidecar which its API does not offer, or not cheaply enough.
	Control Control
	// Env is the job's environment, before the run adds to it.
	Env []string
	// NotForBrowsers names the variables that the job keeps, and its browsers do not get.
	NotForBrowsers []string
	// Users may use a browser's debugging port.
	Users localuser.Gate
	// Shim is a command that calls [Shim] with the arguments that are added to it.
	Shim []string
	// HasUpstream says that the sidecar's own upstream is for a job that names no proxy.
	HasUpstream bool
	// ProxyAll also gives that upstream to the plain HTTP clients that have no proxy.
	ProxyAll bool
	// ObserveOnly leaves every route alone.
	ObserveOnly bool
	// Capture turns on the default policy for response bodies.
	Capture bool
	// Out is the directory for bundles and the run's record. It is made when the first is written.
	Out string
	// Label is the user's name for the run.
	Label string
	// Version is hoptrace's own.
	Version string
	// KeepAll saves the sessions without findings too.
	KeepAll bool
	// MaxBundles bounds the bundles of one failure, unless it is zero or KeepAll is set.
	MaxBundles int
	// Say is given each remark for the user, once, and one at a time.
	Say func(remark string)
	// Tell, if set, is given the news while the job runs, never at the same time as Say.
	Tell func(News)
}

// Control is what only the process of a sidecar may ask of it.
type Control interface {
	Operations
	// AddBrowser lets sessions watch a browser under the name endpoint, until remove is called.
	AddBrowser(name string, connect func(context.Context) (_ cdprelay.Stream, product string, _ error)) (endpoint string, remove func())
	// Forbid keeps every proxy port from reaching addr, until release is called.
	Forbid(addr netip.AddrPort) (release func())
	// AwaitTab returns once a session has all that its browser had sent, and observes the tab, if there is one of that ID.
	AwaitTab(ctx context.Context, session, targetID string) error
	// IgnoreContext keeps a context's pages out of a session that watches the whole browser, or forgets that context.
	IgnoreContext(session, contextID string, ignore bool)
	// AddLogin has a session keep a login out of its evidence. Without a user, it is a token.
	AddLogin(session, user, password string)
	// ScriptFailed records an error that a driver was told of. It may wait for the observer.
	ScriptFailed(ctx context.Context, session string, e ScriptError)
	// ServeClients makes a session one of plain HTTP clients. login admits another user, and goes on to the provider
	// if passLogin. With a noProxy list, only public targets that it does not name go to the provider.
	ServeClients(session, login string, passLogin bool, noProxy string)
	// SetForwarder says whether a listener of the job's own is at "host:port", for the sessions that open from now on. provider is what lies
	// behind it, or is empty. answer, which may be nil, returns what the provider said to the CONNECT that came from a port.
	SetForwarder(address string, isOne bool, provider string, answer func(ctx context.Context, port uint16, refused bool) *ForwardedAnswer)
	// DriverFetched tells a session that its driver began a request of its own, for "host:port".
	DriverFetched(session, target string, at time.Time)
	// SetGaps tells a session what the run has kept from it.
	SetGaps(session string, gaps []string)
	// AwaitReads returns once a session has the title and text of a tab, or for "" of all, or has waited briefly in vain.
	AwaitReads(ctx context.Context, session, targetID string)
	// Progress returns how many findings a session has had, not counting repeats, and when it last recorded anything.
	Progress(session string) (findings int, activeAt time.Time)
	// Totals returns what has been counted so far.
	Totals() []*totals.Slice
	// SafeLabel redacts the label of a run.
	SafeLabel(raw string) string
	// SetTest tells a session which test is using it, or how that has ended.
	SetTest(session string, test api.Test)
	// SetJobEnd tells a session whether the job failed, and whether it was among the last in use. It reports whether the session is still there.
	SetJobEnd(session string, failed, here bool) bool
}

// A run is the state of one call of Run.
type run struct {
	Config
	id         string
	startedAt  time.Time
	archive    *archive
	reports    *reports
	workspace  *workspace
	forwarders *forwarders
	suite      suite
	// clients are the sessions of plain HTTP clients. Their ports are in swaps, but for givenPort, which is that of ProxyAll.
	clients   []*session
	swaps     swaps
	givenPort string
	// failed is set once the job has.
	failed atomic.Bool
	// tasks are the goroutines that end once every browser has been let go.
	tasks sync.WaitGroup
	// faults counts the panics that may have cost any open session some evidence.
	faults atomic.Int64

	mu       sync.Mutex
	browsers []*browser // those that are running
	launched int
	unsaved  int // sessions
	finished bool

	remarks struct {
		sync.Mutex
		said map[string]bool
	}
}

// Run runs the job to its end, with the process's own stdin, stdout and stderr, and
// passes signals on to it. An error means that the job did not start.
func Run(c Config) (Result, error) {
	r := &run{Config: c, id: "run-" + strings.ToLower(rand.Text()[:6]), startedAt: time.Now().UTC(), archive: newArchive(c.Out, c.KeepAll)}
	r.remarks.said, r.archive.quota.limit = map[string]bool{}, c.MaxBundles
	env := c.Env
	var w *workspace
	err := r.try(func() error {
		led, err := r.leadClients(env)
		if err != nil {
			return err
		}
		if w, err = r.prepare(); err == nil {
			env = w.environ(led)
		}
		return err
	})
	if w != nil {
		defer r.contain(func() {
			if len(r.clients) > 0 && w.inUse() {
				r.say("a process outlives the job, and the proxy in its variables is a port that closes now: --observe-only leaves those variables alone")
			}
			w.close(true)
		})
	}
	switch {
	case err != nil && c.HasUpstream:
		r.finish(w)
		return Result{}, fmt.Errorf("the job was not started, as it would have gone without --upstream: %w", err)
	case err != nil:
		r.say("the job runs untraced: %v", err)
	}
	j, err := startJob(c.Command, env)
	if err != nil {
		r.finish(w)
		return Result{}, err
	}
	defer j.release()
	ended, missed := make(chan struct{}), make(chan string, 1)
	r.spawn(func() { missed <- r.lookForMissed(ended) })
	stopRecording, stopFollowing := r.keepRecord(), r.followJob()
	exit := j.wait(func() { r.spawn(r.checkpoint) })
	close(ended)
	stopFollowing()
	r.failed.Store(exit.Status != 0)
	r.finish(w)
	stopRecording()
	if tests := r.suite.report(); exit.Status != 0 && (tests == nil || tests.FailedCount == 0 || tests.UntracedCount > 0) {
		r.contain(r.saveFailure)
	}
	result := r.archive.result()
	r.suite.locked(func() { result.Sessions, result.Saved = result.Sessions+r.suite.sessions, result.Saved+r.suite.saved })
	r.contain(func() { result.Report = r.finishRecord(exit) })
	result.Exit, result.Remarked = exit, r.hasRemarked()
	r.locked(func() { result.Browsers = r.launched })
	if len(missed) > 0 && result.Browsers == 0 && !result.Remarked {
		if name := <-missed; name != "" {
			r.sayUntraced(fmt.Sprintf("the job started %q by its path, where it must find it by PATH, CHROME_PATH or CHROME_BIN", name))
			result.Remarked = true
		}
	}
	return result, nil
}

// prepare makes the workspace, and begins to serve the job's shims and preloads.
func (r *run) prepare() (*workspace, error) {
	w, err := newWorkspace(r.Config, r.swaps)
	if err != nil {
		return nil, err
	}
	r.workspace, r.reports, r.forwarders = w, newReports(w.reports), newForwarders()
	r.spawn(func() { r.reports.read(func(d driverReport) { r.contain(func() { r.takeReport(d) }) }) })
	r.spawn(func() { r.serveShims(w.shims) })
	return w, nil
}

// finish saves what is still open, and lets go of each browser that outlives the job.
func (r *run) finish(w *workspace) {
	if w == nil {
		return
	}
	_ = w.shims.Close() // a later browser starts untraced
	r.spawn(func() { each(r, r.clients, (*session).end) })
	r.spawn(func() {
		defer r.reports.stop()
		r.reports.flush()
		r.locked(func() { r.finished = true })
		each(r, r.running(), func(b *browser) {
			defer b.letGo()
			b.settle()
			b.end()
		})
		r.endTries()
	})
	r.awaitTasks()
}

// checkpoint saves the open sessions as they are. A SIGKILL often follows a SIGTERM.
func (r *run) checkpoint() {
	each(r, r.clients, (*session).checkpoint)
	for _, b := range r.running() {
		for _, s := range b.sessions() {
			r.contain(s.checkpoint)
		}
	}
}

func (r *run) running() (browsers []*browser) {
	r.locked(func() { browsers = slices.Clone(r.browsers) })
	return browsers
}

func (r *run) say(format string, args ...any) {
	remark := fmt.Sprintf(format, args...)
	r.remarks.Lock()
	defer r.remarks.Unlock()
	if !r.remarks.said[remark] {
		if len(r.remarks.said) == maxRemarks {
			clear(r.remarks.said)
		}
		r.remarks.said[remark] = true
		r.Say(remark)
	}
}

func (r *run) hasRemarked() bool {
	r.remarks.Lock()
	defer r.remarks.Unlock()
	return len(r.remarks.said) > 0
}

// sayUntraced tells of a browser that the run has no hold on.
func (r *run) sayUntraced(what string) {
	if r.HasUpstream {
		r.say("%s: it is not traced, and does not use --upstream", what)
	} else {
		r.say("%s: it is not traced", what)
	}
}

func (r *run) locked(f func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	f()
}
