// Package e2e holds the tests that run the real binary with real ClickHouse,
// from outside: they send calls and signals, and read replies, files and SQL.
package e2e
