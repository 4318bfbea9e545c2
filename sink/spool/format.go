package spool

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
)

// The layout of a segment. The package comment describes it.
const (
	magic   = "TRIMSPL\n"
	version = 1

	pageSize   = 4096
	headerSize = 24 // one copy starts each of the first two pages
	endOffset  = 64
	dataStart  = 2 * pageSize

	frameHeader = 16
	alignment   = 8
)

var (
	le         = binary.LittleEndian
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
)

// A cursor says how far a segment has been read. Records before freed are
// delivered. Those from there to settled are the batch that may have been.
type cursor struct{ freed, settled int64 }

func (c cursor) header() []byte {
	b := le.AppendUint32([]byte(magic), version)
	b = le.AppendUint32(b, uint32(c.freed))
	b = le.AppendUint32(b, uint32(c.settled))
	return le.AppendUint32(b, crc32.Checksum(b, castagnoli))
}

func parseHeader(b []byte) (c cursor, version uint32, ok bool) {
	const sumOffset = headerSize - 4
	c = cursor{freed: int64(le.Uint32(b[12:])), settled: int64(le.Uint32(b[16:]))}
	ok = string(b[:len(magic)]) == magic && le.Uint32(b[sumOffset:]) == crc32.Checksum(b[:sumOffset], castagnoli)
	return c, le.Uint32(b[8:]), ok
}

// putEnd notes how far the segment is written, so that the loss of its last
// records is noticed. The offset's complement is its check.
func putEnd(mem []byte, end int64) {
	le.PutUint64(mem[endOffset:], uint64(end)|uint64(^uint32(end))<<32)
}

func parseEnd(b []byte) (end int64, ok bool) {
	n := le.Uint32(b[endOffset:])
	return int64(n), n == ^le.Uint32(b[endOffset+4:]) && n%alignment == 0 && n <= maxFile
}

// maxFile is the size of a segment that holds the largest record.
const maxFile = dataStart + frameHeader + MaxRecord + alignment

// frameSize counts at least one byte of padding. Padding is not zero, so a
// segment's records end where its trailing zeros start.
func frameSize(n int) int64 { return int64(frameHeader+n+alignment) &^ (alignment - 1) }

// putFrame fills frame, which is frameSize(len(record)) long.
func putFrame(frame []byte, mark uint64, record []byte, sum uint32) {
	le.PutUint64(frame, mark)
	le.PutUint32(frame[8:], uint32(len(record)))
	le.PutUint32(frame[12:], sum)
	le.PutUint64(frame[len(frame)-alignment:], ^uint64(0))
	copy(frame[frameHeader:], record)
}

// fullPadding is the most that can follow a frame, to the end of its page.
var fullPadding = bytes.Repeat([]byte{0xFF}, pageSize)

// toPageEnd returns the padding from offset to the start of a page.
func toPageEnd(offset int64) []byte { return fullPadding[:-offset&(pageSize-1)] }

// padding returns the length of the padding that starts b, which is at offset, or 0.
func padding(b []byte, offset int64) int64 {
	if want := toPageEnd(offset); bytes.HasPrefix(b, want) {
		return int64(len(want))
	}
	return 0
}

// parseFrame returns the record of the frame that starts b, or nil if it is
// damaged. The caller has checked the mark.
func parseFrame(b []byte) []byte {
	if len(b) < frameHeader {
		return nil
	}
	n := int(le.Uint32(b[8:]))
	if n == 0 || frameSize(n) > int64(len(b)) {
		return nil
	}
	record := b[frameHeader : frameHeader+n : frameHeader+n]
	if crc32.Checksum(record, castagnoli) != le.Uint32(b[12:]) {
		return nil
	}
	return record
}
