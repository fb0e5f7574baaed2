package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hoptrace/hoptrace/internal/config"
	"github.com/hoptrace/hoptrace/internal/render"

	"github.com/hoptrace/hoptrace/sidecar/api"
	"github.com/hoptrace/hoptrace/sidecar/client"
)

const (
	exitFailure   = 1
	exitUsage     = 2
	exitThreshold = 3
)

// A toldFailure is the exit status of a command that has printed its answer, and said why that is a failure.
type toldFailure int

func (f toldFailure) Error() string { return fmt.Sprint("exit status ", int(f)) }

// The IDs of failures that never came to the API, as --json prints them.
const (
	sidecarUnreachable = "SIDECAR_UNREACHABLE"
	commandFailed      = "COMMAND_FAILED"
)

// reportFailure tells the user why a command failed, and returns the exit status.
func reportFailure(cmd *cobra.Command, args []string, err error) int {
	if told, ok := errors.AsType[toldFailure](err); ok {
		return int(told)
	}
	failure, status := classify(err)
	// A command line that was refused halfway has not set its flags.
	if cmd.Flags().Lookup("json") != nil && (wantsJSON(cmd) || slices.Contains(args, "--json")) {
		if refused, ok := errors.AsType[*refusal](err); ok {
			newPrinter(cmd).JSON(refused.envelope)
		} else {
			newPrinter(cmd).Encode(api.Envelope[any]{Status: "error", RequestID: api.NewRequestID(), Error: failure})
		}
		return status
	}
	p := render.NewPrinter(cmd.ErrOrStderr())
	for line := range strings.Lines(withFlagName(cmd, failure)) {
		p.Line("%s %s", render.Red("hoptrace:"), strings.TrimSpace(line))
	}
	if next := nextStep(cmd, err, status); next != "" {
		p.Line("%s", next)
	}
	return status
}

// withFlagName returns a failure's message. If that begins with the API's name for a flag that was given, it begins with the flag.
func withFlagName(cmd *cobra.Command, failure *api.Error) string {
	field, _ := failure.Details["field"].(string)
	flag := strings.ReplaceAll(strings.TrimSuffix(field, "_id"), "_", "-")
	if problem, ok := strings.CutPrefix(failure.Message, field+" "); ok && cmd.Flags().Changed(flag) {
		return "--" + flag + " " + problem
	}
	return failure.Message
}

// classify gives any failure an ID and an exit status.
func classify(err error) (*api.Error, int) {
	failure := api.Error{ID: commandFailed}
	_, isUsage := errors.AsType[*usageError](err)
	_, isConfig := errors.AsType[*config.Error](err)
	switch reported, fromAPI := errors.AsType[*api.Error](err); {
	case fromAPI:
		failure = *reported
	case isUsage, isConfig:
		failure.ID = api.InvalidRequest
	case errors.Is(err, client.ErrUnreachable):
		failure.ID, failure.Retryable = sidecarUnreachable, true
	}
	failure.Message = err.Error()
	if failure.ID == api.InvalidRequest || failure.ID == api.InvalidCursor {
		return &failure, exitUsage
	}
	return &failure, exitFailure
}
