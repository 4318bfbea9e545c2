package wire

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
)

// ErrTooLarge is returned for a body that expands past its limit.
var ErrTooLarge = errors.New("the body expands past the limit")

// maxZstdWindow is the most that a frame's header may ask for. HTTP's zstd
// coding allows senders 8 MiB.
const maxZstdWindow = 32 << 20

// maxKeptWindow is the size of content after which a brotli decoder, whose
// window grows with it, is not kept for reuse.
const maxKeptWindow = 256 << 10

// decoders keeps the decoders' tables and windows from one body to the next.
type decoders struct {
	src    bytes.Reader
	gzip   gzip.Reader
	brotli brotli.Reader
	zstd   *zstd.Decoder
}

var decoderPool = sync.Pool{New: func() any { return new(decoders) }}

// Decompress appends the content of body to dst. encoding is the value of its
// Content-Encoding: gzip, deflate, br or zstd. Decoding stops with
// [ErrTooLarge] as soon as the content passes limit bytes.
func Decompress(dst []byte, encoding string, body []byte, limit int) ([]byte, error) {
	d := decoderPool.Get().(*decoders)
	defer decoderPool.Put(d)
	switch out, err := d.decode(dst, encoding, body, limit); {
	case errors.Is(err, ErrTooLarge):
		return dst, err
	case err != nil:
		return dst, fmt.Errorf("decoding %.20q: %w", encoding, err)
	default:
		return out, nil
	}
}

func (d *decoders) decode(dst []byte, encoding string, body []byte, limit int) (out []byte, err error) {
	d.src.Reset(body)
	defer d.src.Reset(nil)
	var content io.Reader
	switch strings.ToLower(encoding) {
	case "", "identity":
		content = &d.src
	case "gzip", "x-gzip":
		content, err = &d.gzip, d.gzip.Reset(&d.src)
	case "deflate":
		content, err = zlib.NewReader(&d.src)
	case "br":
		content, err = &d.brotli, d.brotli.Reset(&d.src)
		defer func() {
			if err != nil || len(out) > maxKeptWindow {
				d.brotli = brotli.Reader{}
			}
		}()
	case "zstd":
		return d.decodeZstd(dst, body, limit)
	default:
		err = errors.ErrUnsupported
	}

	for out = dst; err == nil; {
		if len(out) == cap(out) {
			out = grow(out, len(dst), limit)
		}
		var n int
		n, err = content.Read(out[len(out):cap(out)])
		out = out[:len(out)+n]
		if len(out)-len(dst) > limit {
			return nil, ErrTooLarge
		}
		if errors.Is(err, io.EOF) {
			return out, nil
		}
	}
	return nil, err
}

// decodeZstd uses the output as the window, and starts over if it has too
// little room. A streaming decoder would allocate all that the header asks for.
func (d *decoders) decodeZstd(dst, body []byte, limit int) (out []byte, err error) {
	const maxBlock = 128 << 10
	if d.zstd == nil {
		d.zstd, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow), zstd.WithDecodeAllCapLimit(true))
		if err != nil {
			return nil, err
		}
	}
	for {
		out, err = d.zstd.DecodeAll(body, dst)
		// A block that does not fit can fail as if it were corrupt.
		full := errors.Is(err, zstd.ErrDecoderSizeExceeded) || err != nil && cap(dst)-len(out) < maxBlock
		switch {
		case len(out)-len(dst) > limit, full && cap(dst)-len(dst) > limit+maxBlock:
			return nil, ErrTooLarge
		case !full:
			return out, err
		}
		dst = grow(dst, len(dst), limit+maxBlock)
	}
}

// grow copies b, whose content begins at start, to where it has more room. That
// is never more than it takes to find that the content passes limit.
func grow(b []byte, start, limit int) []byte {
	room := min(max(4*(cap(b)-start), 16<<10), limit) + 1
	return append(make([]byte, 0, start+room), b...)
}
