package main

import (
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxDocumentBytes = 256 << 20

// openInput opens a file, or standard input for "-".
func openInput(path string) (io.ReadCloser, error) {
	if path == "-" {
		return io.NopCloser(os.Stdin), nil
	}
	return os.Open(path)
}

// readDocument returns the text of a file, or of standard input, as UTF-8.
func readDocument(path string) ([]byte, error) {
	in, err := openInput(path)
	if err != nil {
		return nil, err
	}
	defer in.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(in, unicode.BOMOverride(transform.Nop)), maxDocumentBytes+1))
	if len(text) > maxDocumentBytes {
		return nil, fmt.Errorf("%s is larger than %d MiB", path, maxDocumentBytes>>20)
	}
	return text, err
}
