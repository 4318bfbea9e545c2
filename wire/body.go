package wire

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"strings"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
)

// ErrTooLarge is returned for a body that expands past its limit.
var ErrTooLarge = errors.New("the body expands past the limit")

// maxZstdWindow bounds the memory that a frame's header can ask for. HTTP's
// zstd coding allows senders 8 MiB.
const maxZstdWindow = 32 << 20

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
	d.src.Reset(body)
	defer d.src.Reset(nil)

	content, err := d.open(encoding)
	if err != nil {
		return dst, fmt.Errorf("decoding %.20q: %w", encoding, err)
	}
	out := bytes.NewBuffer(dst)
	switch n, err := out.ReadFrom(io.LimitReader(content, int64(limit)+1)); {
	case err != nil:
		return dst, fmt.Errorf("decoding %.20q: %w", encoding, err)
	case n > int64(limit):
		return dst, ErrTooLarge
	}
	return out.Bytes(), nil
}

func (d *decoders) open(encoding string) (content io.Reader, err error) {
	switch strings.ToLower(encoding) {
	case "", "identity":
		return &d.src, nil
	case "gzip", "x-gzip":
		return &d.gzip, d.gzip.Reset(&d.src)
	case "deflate":
		return zlib.NewReader(&d.src)
	case "br":
		return &d.brotli, d.brotli.Reset(&d.src)
	case "zstd":
		if d.zstd == nil {
			d.zstd, err = zstd.NewReader(&d.src, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
			return d.zstd, err
		}
		return d.zstd, d.zstd.Reset(&d.src)
	}
	return nil, errors.ErrUnsupported
}

// JSONPart returns the JSON of a request: a copy of the part named "request"
// if contentType is multipart, and otherwise body itself.
func JSONPart(contentType string, body []byte) ([]byte, error) {
	const prefix = "multipart/"
	if len(contentType) < len(prefix) || !strings.EqualFold(contentType[:len(prefix)], prefix) {
		return body, nil
	}
	_, params, err := mime.ParseMediaType(contentType)
	if err != nil {
		return nil, fmt.Errorf("reading a multipart body: %w", err)
	}
	parts := multipart.NewReader(bytes.NewReader(body), params["boundary"])
	for {
		part, err := parts.NextPart()
		if err != nil {
			return nil, fmt.Errorf(`looking for the part named "request": %w`, err)
		}
		if part.FormName() == "request" {
			return io.ReadAll(part)
		}
	}
}
