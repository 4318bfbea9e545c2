// Package proxy is the hot path. It relays a call to the project's model, gates
// each answer, and hands the decisions to a Recorder before the reply leaves.
//
// The relay never depends on the rest: whatever cannot be read or recorded is
// counted, and the model's reply still reaches the caller unchanged.
//
// # What is changed in passing
//
// Host becomes the upstream's, and a chunked body is sent with a length and no
// trailer. Hop-by-hop headers, Expect, every X-Trimset-*, the console's cookie, and
// any header or parameter that holds a trimset key are removed. An HTML or XML
// reply gets Content-Security-Policy: sandbox. A request that two servers could
// read differently is refused. Paths are compared as they are sent, so "..", "%2F"
// and "//" never match.
//
// A fallback on another upstream gets only Content-Type, Content-Encoding,
// Ai-Model-Id and traceparent of the caller's headers, and no query. It has a
// timeout of its own, and is not shadowed. If both fail, the caller gets the first
// failure. A shadow call to another upstream gets only Content-Type.
//
// # Callers that hang up
//
// The call to the model is given up within 200 ms, and leaves no record. If the
// reply came first, the decision is recorded with no action_taken. A call that is
// answered within 10 ms is not checked. Closing the sending side counts as hanging
// up.
//
// # Overload
//
// Of the memory for calls in flight, requests with a known key may fill a quarter,
// and with their replies a third. All other requests share a 32nd. An eighth is
// scratch space for content over 256 KiB, and half is left for garbage. A call that
// is alone is served whatever its size. Past the limit of connections, 1,024 more
// are served /health and /metrics, and further ones are closed unread.
//
// At most 64 shadow calls are under way and 256 wait, within 64 MiB and for 10
// seconds each. The rest are dropped, as are all while the spool is 10 seconds
// behind.
package proxy
