package mcp

import (
	"context"
	"errors"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/hoptrace/hoptrace/sidecar/api"
	"github.com/hoptrace/hoptrace/sidecar/client"
)

// The IDs of failures that the API cannot report itself.
const (
	sidecarUnreachable = "SIDECAR_UNREACHABLE"
	sidecarTimeout     = "SIDECAR_TIMEOUT"
	commandFailed      = "COMMAND_FAILED"
)

// maxMessageBytes bounds a failure's message, which is cut there.
const maxMessageBytes = 1500

var (
	toSessions = step{Why: "See which sessions there are.", Tool: sessionsTool}
	toTheUser  = step{Why: "Tell the user: the log of `hoptrace serve` may say more, and --api of `hoptrace mcp` must name its API port."}
)

// remedies adds to a failure's message what a caller of tools can do about it.
var remedies = map[string]step{
	sidecarUnreachable: {Why: "Start `hoptrace serve` in a shell and leave it running, then call again. If it listens elsewhere, give --api to `hoptrace mcp`. " +
		"For the jobs of `hoptrace run`, ask the user to give it --bundles hoptrace-out."},
	sidecarTimeout: {Why: "Call again. If the sidecar is just slow, raise --api-timeout of `hoptrace mcp`."},

	api.InvalidRequest:         {Why: "Correct the argument that the message names, and call again."},
	api.InvalidCursor:          {Why: "Leave out after, to begin the list again."},
	api.Unauthorized:           {Why: "Ask the user to set HOPTRACE_API_TOKEN for `hoptrace mcp`."},
	api.NotAllowed:             {Why: "Only the user can allow more: with the ceiling, or --cdp and --allow-origin of `hoptrace mcp`. `hoptrace policy explain` shows the ceiling."},
	api.SessionNotFound:        toSessions,
	api.SessionClosed:          toSessions,
	api.NetworkRequestNotFound: {Why: "Leave out network_request_id, to list the requests that are retained."},
	api.RequestIDNotFound:      {Why: "Leave out since_request_id, to get all that is retained."},
	api.RequestTooLarge:        {Why: "Ask for less."},
	api.LocalOnly:              {Why: "Read the session as it is. Only an adapter on its own node can change it or read its page."},
	api.NodeUnavailable:        toSessions,
	api.TargetNotFound:         {Why: "List the tabs again.", Tool: targetsTool},
	api.BrowserUnavailable:     {Why: "Check that Chromium runs with --remote-debugging-port on that port, then call again."},
}

// An advised failure has a remedy of its own.
type advised struct {
	error
	next step
}

func (a advised) Unwrap() error { return a.error }

// failed returns a tool error. It has no structured content, which clients would hold to the output schema.
func failed(err error) *sdk.CallToolResult {
	failure := classify(err)
	next := remedy(failure)
	if own, ok := errors.AsType[advised](err); ok {
		next = own.next
	}
	text := encode(struct {
		Error api.Error `json:"error"`
		Next  []step    `json:"next"`
	}{failure, []step{next}})
	return &sdk.CallToolResult{IsError: true, Content: []sdk.Content{&sdk.TextContent{Text: inert(text)}}}
}

func classify(err error) api.Error {
	failure := api.Error{ID: commandFailed, Message: err.Error()}
	switch reported, ok := errors.AsType[*api.Error](err); {
	case ok:
		failure = *reported
	case errors.Is(err, client.ErrUnreachable):
		failure.ID, failure.Retryable = sidecarUnreachable, true
	case errors.Is(err, context.DeadlineExceeded):
		failure = api.Error{ID: sidecarTimeout, Message: "the sidecar gave no answer in time", Retryable: true}
	}
	failure.Message = prefix(failure.Message, maxMessageBytes)
	if failure.Details == nil { // as in the API
		failure.Details = map[string]any{}
	}
	return failure
}

func remedy(failure api.Error) step {
	switch known, ok := remedies[failure.ID]; {
	case failure.Details["field"] == "session_id":
		return toSessions
	case failure.Details["field"] == "approved":
		return step{Why: "Ask the user whether this browser may be read, and only then call with approved: true."}
	case ok:
		return known
	case failure.Retryable:
		return step{Why: "Call again in a moment."}
	default:
		return toTheUser
	}
}

func badCursor() *api.Error {
	return &api.Error{ID: api.InvalidCursor, Message: "after is not a cursor of this list: give a next_cursor from this tool", Details: map[string]any{"field": "after"}}
}
