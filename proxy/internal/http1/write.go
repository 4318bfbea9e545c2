package http1

import (
	"io"
	"strconv"
)

// maxCopied is the largest body that is copied behind its head, so that both leave in one system call.
const maxCopied = 64 << 10

// AppendLength appends the field that gives a body's length.
func AppendLength(head []byte, length int) []byte {
	return append(strconv.AppendInt(append(head, "Content-Length: "...), int64(length), 10), "\r\n"...)
}

// Write ends a head and sends it with its body. It returns the head's buffer, which may have grown.
func Write(w io.Writer, head, body []byte) (buffer []byte, err error) {
	if head = append(head, "\r\n"...); len(body) <= maxCopied {
		head, body = append(head, body...), nil
	}
	if _, err = w.Write(head); err == nil && body != nil {
		_, err = w.Write(body)
	}
	return head, err
}
