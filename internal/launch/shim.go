//go:build unix

package launch

import (
	"errors"
	"fmt"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/hoptrace/hoptrace/internal/launch/route"
)

const (
	// withUpstream and withoutUpstream tell a shim whether its run has an upstream that the browser must not go without.
	withUpstream    = "upstream"
	withoutUpstream = "no-upstream"
	// withCalls and withoutCalls tell a shim whether a preload reports the driver's calls.
	withCalls    = "calls"
	withoutCalls = "no-calls"
	// passedVariable is set for a browser that has passed a shim. What the job
	// started may be a script, which comes to another shim by way of PATH.
	passedVariable = "HOPTRACE_RUN_PASSED_SHIM"
)

var errNoRun = errors.New("its run does not answer")

// Shim becomes a browser, after its run has said how to start it. With no run to ask,
// the browser starts as the job wanted, unless it needs the upstream. Shim returns only if it fails.
//
// args are the run's socket, "upstream" or "no-upstream", "calls" or "no-calls", the browser, and its arguments.
// Call it on the main thread: Linux keeps the signal for a parent's death per thread.
func Shim(args []string) error {
	if len(args) < 4 {
		return errors.New(`this command is for "hoptrace run" alone`)
	}
	socket, path, flags := args[0], args[3], route.Flags(args[4:])
	env := os.Environ()
	if os.Getenv(passedVariable) == "" && !flags.Has("version", "product-version", "help") {
		dir, _ := os.Getwd() // without it, only a relative profile or extension goes unread
		p, answered := askRun(socket, launch{route.Browser{Path: path, Flags: flags, Env: env, Dir: dir}, args[2] == withCalls, ownNetwork()})
		if !answered && args[1] == withUpstream && flags.Has(pipeFlag, portFlag) {
			p = refusal(errNoRun)
		}
		if p.Refusal != "" {
			return errors.New(p.Refusal)
		}
		if p.Traced {
			flags, env = p.Flags, append(env, passedVariable+"=1")
		}
	}
	return fmt.Errorf("start %s: %w", path, syscall.Exec(path, append([]string{path}, flags...), env))
}

// askRun returns the run's plan. If that is to trace, the process's files now lead to the run.
func askRun(socket string, l launch) (_ plan, answered bool) {
	numbers := []int{stderrFD}
	if l.Browser.Flags.Has(pipeFlag) && inherited(commandsFD) && inherited(repliesFD) {
		numbers = append(numbers, commandsFD, repliesFD)
	}
	var handed, kept []int
	for _, number := range numbers {
		var ends [2]int
		if unix.Pipe(ends[:]) != nil {
			return plan{}, false
		}
		unix.CloseOnExec(ends[0])
		unix.CloseOnExec(ends[1])
		runs, browsers := ends[0], ends[1]
		if number == commandsFD {
			runs, browsers = browsers, runs
		}
		handed, kept = append(handed, number, runs), append(kept, browsers)
	}
	p, err := handOver(socket, l, handed)
	if err != nil || !p.Traced {
		return plan{Refusal: p.Refusal}, err == nil
	}
	for i, number := range numbers {
		if err := unix.Dup2(kept[i], number); err != nil {
			return plan{Refusal: "lead the browser's pipes to hoptrace: " + err.Error()}, true
		}
	}
	return p, true
}

// inherited tells a file from the job from one that Go has opened under that number.
func inherited(fd int) bool {
	flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0)
	return err == nil && flags&unix.FD_CLOEXEC == 0
}
