//go:build !amd64 || purego

package injson

var vectorized = false

func skipBlocks([]byte) int { return 0 }

func appendBlocks(dst, _ []byte) (out []byte, read int, stable bool) { return dst, 0, true }
