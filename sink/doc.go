// Package sink gets decisions into ClickHouse, each of them once.
//
// Record puts a call in the spool on disk and never waits for the database.
// Run delivers the spool in batches, through outages of any length. A decision
// is lost only to the spool's size limit, to damage on disk or to a refusal by
// ClickHouse, and each of those is counted. One that a tombstone covers is
// left out.
//
// # Delivery
//
// Batches leave twice a second, or when a segment is full. Above about 5,000
// decisions a second one may grow for 1.5 seconds, which saves ClickHouse much of
// its work. A failed insert is repeated under the same deduplication token.
// ClickHouse can die between noting a token and storing its rows, so after any
// failure the rows are looked for, and sent under a new token if they are missing.
// A batch's token is ID:FREED-SETTLED. Halving a refused batch adds /0 or /1, and
// replacing a spent token adds +.
//
// # Refused rows
//
// refused.jsonl has a line for each row that ClickHouse refuses, and for each
// record of an unknown kind or version. It takes a sixteenth of the spool's limit,
// up to 64 MiB, and further rows are only counted. A line has version (1), time,
// table, error, the record in base64, and the index of the decision in it. The log
// has only the error's name, since its message may quote the row.
//
// A deletion takes its lines out within seconds. Each hour, a call's line expires
// with its project's unlabelled decisions, or with its raw state if that is sooner.
// A line of no known project goes by the shortest retention of any. One that cannot
// be read also goes with any deletion from a day before its refusal on.
package sink
