//go:build !purego

package injson

import (
	"slices"

	"golang.org/x/sys/cpu"
)

// vectorized is a variable so that tests can run the portable code too.
var vectorized = cpu.X86.HasAVX2 && cpu.X86.HasBMI1 && cpu.X86.HasBMI2

// blockReach is how far the vector code looks from the start of a block: 64
// bytes, and the rest of an escape that starts at the last of them.
const blockReach = 64 + 5

// skipBlocks gives textLen a head start. It returns a length that is no more
// than textLen's, and from which that can go on.
func skipBlocks(b []byte) int {
	if !vectorized || len(b) < blockReach {
		return 0
	}
	return skipBlocksAVX2(b)
}

// appendBlocks does as much of appendRespelled's work as it finds easy.
func appendBlocks(dst, text []byte) (out []byte, read int, stable bool) {
	if !vectorized || len(text) < blockReach {
		return dst, 0, true
	}
	dst = slices.Grow(dst, len(text))
	written, read, stable := copyBlocksAVX2(dst[len(dst):cap(dst)], text)
	return dst[:len(dst)+written], read, stable
}

//go:noescape
func skipBlocksAVX2(b []byte) int

// copyBlocksAVX2 may overwrite len(text) bytes of dst, whatever it returns.
//
//go:noescape
func copyBlocksAVX2(dst, text []byte) (written, read int, stable bool)
