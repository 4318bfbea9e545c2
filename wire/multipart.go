package wire

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"strings"
)

var errNoRequestPart = errors.New(`no part is named "request"`)

// A Part stands for a part of a multipart request, such as an image.
type Part struct {
	Name   string
	SHA256 [sha256.Size]byte // of its content
}

// JSONPart returns the JSON of a request: a copy of the part named "request"
// if contentType is multipart, and otherwise body itself.
func JSONPart(contentType string, body []byte) ([]byte, error) {
	request, _, err := split(contentType, body, false)
	return request, err
}

// SplitParts is JSONPart, and also returns the other parts in their order.
func SplitParts(contentType string, body []byte) (request []byte, parts []Part, err error) {
	return split(contentType, body, true)
}

// split stops at the request, unless it is to read all.
func split(contentType string, body []byte, all bool) (request []byte, parts []Part, err error) {
	const prefix = "multipart/"
	if len(contentType) < len(prefix) || !strings.EqualFold(contentType[:len(prefix)], prefix) {
		return body, nil, nil
	}
	_, params, err := mime.ParseMediaType(contentType)
	if err == nil {
		request, parts, err = readForm(multipart.NewReader(bytes.NewReader(body), params["boundary"]), all)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("reading a multipart body: %w", err)
	}
	return request, parts, nil
}

func readForm(form *multipart.Reader, all bool) (request []byte, parts []Part, err error) {
	hash, buf := sha256.New(), make([]byte, hashBatch)
	for len(parts) <= MaxParts {
		part, err := form.NextPart()
		switch {
		case errors.Is(err, io.EOF) && request == nil:
			return nil, nil, errNoRequestPart
		case err == io.EOF: //nolint:errorlint // Wrapped, it means that the body broke off.
			return request, parts, nil
		case err != nil:
		case request == nil && part.FormName() == "request":
			request, err = io.ReadAll(part)
		default:
			hash.Reset()
			_, err = io.CopyBuffer(hash, part, buf)
			parts = append(parts, Part{Name: part.FormName(), SHA256: [sha256.Size]byte(hash.Sum(buf[:0]))})
		}
		if err != nil || request != nil && !all {
			return request, parts, err
		}
	}
	return nil, nil, errManyParts
}
