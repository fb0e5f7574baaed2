// Package viewer shows the browser and the wire on one timeline.
//
// The page, under page/, is plain ES modules with no build step. It knows a sidecar
// only by its public API, loads nothing from elsewhere, and shows all that came from a
// site or a provider as text. A sidecar serves it with [File]. For saved bundles, a
// [Shelf] serves it, and answers the calls that it makes. The MCP adapter reads from a Shelf too.
package viewer
