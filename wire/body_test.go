package wire_test

import (
	"bytes"
	"errors"
	"io"
	"mime/multipart"
	"testing"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"

	"trimset.dev/trimset/wire"
)

func TestDecompress(t *testing.T) {
	content := bytes.Repeat([]byte("0123456789"), 1000)
	for encoding, open := range map[string]func(io.Writer) io.WriteCloser{
		"GZIP":    func(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) },
		"deflate": func(w io.Writer) io.WriteCloser { return zlib.NewWriter(w) },
		"br":      func(w io.Writer) io.WriteCloser { return brotli.NewWriter(w) },
		"zstd":    func(w io.Writer) io.WriteCloser { z, _ := zstd.NewWriter(w); return z },
	} {
		t.Run(encoding, func(t *testing.T) {
			var packed bytes.Buffer
			w := open(&packed)
			if _, err := w.Write(content); err != nil || w.Close() != nil {
				t.Fatal("compressing failed")
			}
			if _, err := wire.Decompress(nil, encoding, packed.Bytes(), len(content)-1); !errors.Is(err, wire.ErrTooLarge) {
				t.Errorf("past the limit: %v", err)
			}
			if _, err := wire.Decompress(nil, encoding, packed.Bytes()[:packed.Len()/2], len(content)); err == nil {
				t.Error("half a body was decoded")
			}
			if _, err := wire.Decompress(nil, encoding, content, len(content)); err == nil || errors.Is(err, wire.ErrTooLarge) {
				t.Errorf("what is not compressed: %v", err)
			}
			// The decoder is likely the one that just failed.
			got, err := wire.Decompress([]byte("x"), encoding, packed.Bytes(), len(content))
			if err != nil || string(got) != "x"+string(content) {
				t.Errorf("at the limit: %d bytes, %v", len(got), err)
			}
		})
	}
	if _, err := wire.Decompress(nil, "compress", content, len(content)); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("an unknown coding: %v", err)
	}
}

func TestDecompressTakesMemoryForTheContentAlone(t *testing.T) {
	const limit = 8 << 20
	for encoding, open := range map[string]func(io.Writer) flushWriter{
		"gzip": func(w io.Writer) flushWriter { return gzip.NewWriter(w) },
		"br":   func(w io.Writer) flushWriter { return brotli.NewWriterOptions(w, brotli.WriterOptions{LGWin: 24}) },
		"zstd": func(w io.Writer) flushWriter { z, _ := zstd.NewWriter(w, zstd.WithWindowSize(32<<20)); return z },
	} {
		for _, words := range []int{10, 1000, 30_000, 300_000} {
			content := []byte(numbered(words, "word %x"))
			var packed bytes.Buffer
			w := open(&packed)
			_, _ = w.Write(content[:1])
			_ = w.Flush() // so that the header states a window, and no size
			_, _ = w.Write(content[1:])
			_ = w.Close()

			allocated, kept := memoryUsed(func() {
				if got, err := wire.Decompress(nil, encoding, packed.Bytes(), limit); err != nil || !bytes.Equal(got, content) {
					t.Fatalf("%s: got %d bytes of %d, %v", encoding, len(got), len(content), err)
				}
			})
			if allocated > 8*len(content)+1<<20 || kept > 1<<20 {
				t.Errorf("%s: %d bytes of content allocated %d and kept %d", encoding, len(content), allocated, kept)
			}
		}
	}
}

type flushWriter interface {
	io.WriteCloser
	Flush() error
}

func TestJSONPart(t *testing.T) {
	form := func(names ...string) (string, []byte) {
		var body bytes.Buffer
		w := multipart.NewWriter(&body)
		for _, name := range names {
			_ = w.WriteField(name, "the "+name)
		}
		_ = w.Close()
		return w.FormDataContentType(), body.Bytes()
	}
	if got, err := wire.JSONPart(form("image", "request")); err != nil || string(got) != "the request" {
		t.Errorf("got %q, %v", got, err)
	}
	if got, err := wire.JSONPart(form("image")); err == nil {
		t.Errorf("found %q in a form with no request", got)
	}
	if got, err := wire.JSONPart("", []byte("{}")); err != nil || string(got) != "{}" {
		t.Errorf("a plain body gave %q, %v", got, err)
	}
}
