// Package db is the connection to ClickHouse, its schema, and the versioned
// documents that stand in for a transactional store.
//
// A call returns when its context ends, even if the server is frozen. An insert
// that returns nil is synced to the server's disk and visible to the next query.
//
// # Binding values
//
// The driver writes each ? argument into the query as a literal. Strings, byte
// slices, UUIDs, numbers and slices of them arrive exactly, quotes, backslashes,
// NULs and invalid UTF-8 included. Beyond that:
//
//   - A time.Time loses its fraction of a second. Bind t.UnixMicro() to
//     fromUnixTimestamp64Micro(?).
//   - A value with a String method is bound as that text.
//   - A bound query may have 256 KiB, which is about 6,000 UUIDs. Send rows with
//     PrepareBatch, and long lists with clickhouse.WithExternalTable.
//   - Query text with a colon between braces is taken for server-side
//     parameters and cannot also have ?. Bind such text too.
//   - Names cannot be bound, and must never come from a user.
//
// # Tables
//
// The files in migrations define them. Each statement is harmless to repeat, so
// gateways may migrate at once or die half way.
//
//	decision_rows, failed_call_rows    by project and time, in monthly partitions
//	raw_states                         apart, so that they expire without a rewrite of decisions
//	action_rows, outcome_rows          joined when read, so that the order of arrival is of no account
//	question_rows, question_sightings  definitions, and when each first met a name and a model
//	decision_refs, decision_strays     indexes by reference, and for ids that do not tell their time
//	decision_samples                   copies of the audits and of one decision in 32, for samples and checks
//	rollup_slices, rollup_marks        five-minute rollups, and the slices that have changed since
//	upstream_counts                    calls and failures, for 30 days
//	drift_report_rows, audit_entries   the results of checks, and the audit log
//	documents, schema_versions         every version of every document, and the applied migrations
//
// Every insert has a deduplication token, which holds for a table's last 10,000
// inserts. Without one, a replicated table would drop an insert whose content
// repeats. The first insert of a decision wins, so a repeat cannot rewrite history.
// Inserts and merges are synced, because the spool frees what is acknowledged. No
// column is Nullable, since each would add a stream to write: the views turn the
// empty string, 0, the zero UUID, NaN and -1 back into NULL. Parts under 64 MiB
// keep all columns in one file, so there are fewer to sync.
//
// # Documents
//
// A document has up to 16 MiB, and a replaced version is pruned after an hour. A
// writer checks that the newest version is still the n that it read. It inserts n+1
// with a random mark, under a token made of the key and n+1, so that of rivals one
// row is stored. It reads that version back, and has lost if the mark is another's.
// One that stalls until its token is forgotten does add a row, but everyone takes
// the row with the lowest block number. Block numbers belong to one shard, and so
// must the documents. Gateways poll one checksum of all keys and versions.
//
// # Servers and clusters
//
// ClickHouse 24.12 is the first with every setting that is used. A DSN takes the
// options of clickhouse-go, but a deletion or a migration may last 6 hours whatever
// read_timeout says, and connection_open_strategy picks only the first host. Reads
// are sequentially consistent and documents are written with a quorum even with no
// cluster, since ClickHouse Cloud has replicas behind one address.
//
// On a cluster, trimset_local holds each node's share, and trimset has Distributed
// tables and the views. The first shard also has the documents, the audit log, the
// drift reports, and the views that read them. Decisions and action reports are
// sharded by decision id, so they meet on one node. Nodes are reached at their
// addresses in system.clusters with the DSN's login, and migrated one by one, the
// first shard last. With a Keeper, tables are replicated under
// /trimset/CLUSTER/DATABASE/SHARD/TABLE, and an insert needs most replicas of every
// shard. A direct login belongs on the first shard, with distributed_product_mode =
// 'global' and prefer_global_in_and_join = 1.
package db
