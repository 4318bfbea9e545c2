// Package spool is a bounded queue of opaque records on disk.
//
// A record survives the death of the process once Append has returned, and a
// power cut a second later. Records leave in batches whose bounds are on disk
// before anyone sees them, so a batch that is not freed comes back, after any
// crash, with the same records and the same token. Damage costs only the
// records that it touches, and is reported.
//
// # The reserve
//
// Append copies a record into a shared memory map. A copy to a clean page faults
// into the file system, where it can wait 100 ms for a busy disk's journal. So the
// pages ahead are dirtied early, for a second of traffic and at most 8 MiB, the
// next segment is kept ready, and a sync covers only pages that will not be written
// again. Append can still wait when a stall outlasts the reserve, for a record that
// is larger than a segment, and on macOS, Linux before 5.14, Btrfs, or pages larger
// than 4 KiB.
//
// # Format
//
// The file system must support preallocation and shared maps. One process holds
// spool.lock. It never appends to an earlier process's segment, and opens no spool
// of another version.
//
// A segment is named SEQUENCE-ID.seg, with a 64-bit number and a random 128-bit id
// in hex. It takes an eighth of the limit, up to 16 MiB, and a larger record, of up
// to 40 MiB, gets its own. Numbers are little-endian, and checksums are CRC-32C.
//
//	offset  bytes
//	0       8      "TRIMSPL\n"
//	8       4      the version, 1
//	12      4      freed: records before this offset are delivered
//	16      4      settled: the end of the batch that may have been
//	20      4      the checksum of the 20 bytes before
//	64      8      the end of the frames, and its complement
//	4096    24     a copy of the first 24 bytes
//	8192           frames, then zeros
//
// A frame is a mark of 8 bytes, the record's length and checksum of 4 each, the
// record, and 1 to 8 bytes of 0xFF, to a multiple of 8. The last frame before a
// sync is padded to a multiple of 4096. The mark is the id's first 8 bytes XOR the
// frame's offset. After damage the reader looks for the next mark, which a caller
// cannot guess. If both headers are damaged, the segment is delivered from its
// start.
package spool
