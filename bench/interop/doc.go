// Package interop tests the vendors' own clients, as published, against a real
// gateway and the stand-in model. Each client has a driver in testdata, with
// dependencies of its own, that makes one call and prints what the client gave.
//
// ClickHouse's own clients are tested against /sql in the same way.
//
// The JavaScript clients run on the Node.js that TRIMSET_TEST_NODE names, else
// the one on PATH. A client that needs a newer one is skipped.
package interop
