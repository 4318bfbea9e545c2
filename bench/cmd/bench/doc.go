// Command bench measures the gateway beside nginx, on Linux with two
// cores or more.
//
// Costs on a shared machine drift too fast to compare runs made one after the
// other. So two proxies always run at the same time on one core, and the result
// is the ratio of their CPU time per reply.
//
// # Workloads
//
// BENCHFLAGS='-only small -profile cpu.prof' runs one row of the table, and
// profiles the gateway. Each row prints its target. -rounds and -duration replace
// the five rounds of 5 seconds.
//
//	small         one choice among three options, 600 bytes with its reply
//	conversation  the same about 32 KB of prose, code, quotes and escapes
//	questions     twenty such choices in a call
//	options       a new list of options on every call
//	cascade       a question with a second model
//	rows          rows that ClickHouse confirms while the gateway is saturated for 25 seconds
//	latency       a quantile at 2,000 calls a second, less that of calling the model directly
//	disk          the same while dd writes and syncs 512 MiB beside the spool
//
// Four more run only when named: openai, tls, compiling and visible. For scale,
// -only takes parts of the names to time, and -keep DIR keeps the data for another
// run.
//
// ClickHouse's share is taken over all rounds together, to include the merges that
// come in only some. It rises as the rate falls, since each insert has a fixed
// cost, and under longer loads, which merge a row more often. Latency needs root,
// for real-time priority. Some virtual machines stall as a whole under heavy
// writes, so disk also prints the tail with no proxy.
package main
