package http1_test

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"trimset.dev/trimset/proxy/internal/http1"
)

const (
	post  = "POST /a?b HTTP/1.1\r\nHost: x\r\n"
	ok    = "HTTP/1.1 200 OK\r\n"
	limit = 1 << 20
)

func reading(r io.Reader, w io.Writer) *http1.Message {
	m := new(http1.Message)
	m.Reset(struct {
		io.Reader
		io.Writer
	}{r, w})
	return m
}

func next(m *http1.Message, request bool, budget *http1.Budget) error {
	read := m.ReadReply
	if request {
		read = m.ReadRequest
	}
	if err := m.Await(); err != nil {
		return err
	}
	if err := read(); err != nil {
		return err
	}
	return m.ReadBody(limit, budget)
}

// bodies lists those of a stream's messages, and the error that ends it.
func bodies(r io.Reader, request bool) (list []string, err error) {
	for m := reading(r, io.Discard); ; {
		if err := next(m, request, nil); err != nil {
			return list, err
		}
		if list = append(list, string(m.Body)); m.Close {
			return list, nil
		}
	}
}

var long = strings.Repeat("x", 20_000)

var streams = map[string]struct {
	text   string
	bodies []string
	end    error
}{
	"no body":               {post + "\r\n", []string{""}, io.EOF},
	"pipelined":             {post + "content-LENGTH:  2 \r\n\r\nab\r\n" + post + "Content-Length: 1\r\n\r\nc", []string{"ab", "c"}, io.EOF},
	"long, then short":      {post + "X: " + long + "\r\nContent-Length: 20000\r\n\r\n" + long + post + "\r\n", []string{long, ""}, io.EOF},
	"chunks":                {post + "Transfer-Encoding: Chunked\r\n\r\n1;x=y\r\na\r\n2\r\nbc\r\n0\r\nT: 1\r\n\r\n" + post + "\r\n", []string{"abc", ""}, io.EOF},
	"line feeds alone":      {"GET / HTTP/1.1\nHost: x\n\n", []string{""}, io.EOF},
	"a whole URL":           {"GET http://x/a HTTP/1.1\r\nHost: x\r\n\r\n", []string{""}, io.EOF},
	"close":                 {post + "Connection: a, Close\r\n\r\n" + post + "\r\n", []string{""}, nil},
	"1.0":                   {"GET / HTTP/1.0\r\nConnection: keep-alive\r\n\r\nGET / HTTP/1.0\r\n\r\n", []string{"", ""}, nil},
	"one length twice":      {post + "Content-Length: 1\r\nContent-Length: 1\r\n\r\na", []string{"a"}, io.EOF},
	"two lengths":           {post + "Content-Length: 1\r\nContent-Length: 2\r\n\r\nab", nil, http1.ErrMalformed},
	"a signed length":       {post + "Content-Length: +1\r\n\r\na", nil, http1.ErrMalformed},
	"a length and chunks":   {post + "Content-Length: 5\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n", nil, http1.ErrMalformed},
	"another coding":        {post + "Transfer-Encoding: gzip, chunked\r\n\r\n0\r\n\r\n", nil, http1.ErrMalformed},
	"chunks in 1.0":         {"POST / HTTP/1.0\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n", nil, http1.ErrMalformed},
	"a bad chunk":           {post + "Transfer-Encoding: chunked\r\n\r\n1\r\nab\r\n0\r\n\r\n", nil, http1.ErrMalformed},
	"a request for trailer": {post + "Transfer-Encoding: chunked\r\n\r\n0\r\nGET / HTTP/1.1\r\n\r\n", nil, http1.ErrMalformed},
	"space before a colon":  {post + "Content-Length : 1\r\n\r\na", nil, http1.ErrMalformed},
	"a folded line":         {post + "A: 1\r\n b: 2\r\n\r\n", nil, http1.ErrMalformed},
	"a lone return":         {post + "A: 1\rB: 2\r\n\r\n", nil, http1.ErrMalformed},
	"no host":               {"GET / HTTP/1.1\r\n\r\n", nil, http1.ErrMalformed},
	"two hosts":             {post + "Host: y\r\n\r\n", nil, http1.ErrMalformed},
	"TLS":                   {"\x16\x03\x01\x02\x00", nil, http1.ErrMalformed},
	"a long head":           {post + strings.Repeat("X: "+long+"\r\n", 4) + "\r\n", nil, http1.ErrLongHead},
	"many lines":            {post + strings.Repeat("X: 1\r\n", 1000) + "\r\n", nil, http1.ErrLongHead},
	"a long body":           {post + "Content-Length: 1048577\r\n\r\n", nil, http1.ErrLongBody},
	"half a head":           {post, nil, io.ErrUnexpectedEOF},
	"half a body":           {post + "Content-Length: 2\r\n\r\na", nil, io.ErrUnexpectedEOF},

	"reply":                  {ok + "Content-Length: 1\r\n\r\na", []string{"a"}, io.EOF},
	"reply after an interim": {"HTTP/1.1 103 Hint\r\n\r\nHTTP/1.1 200\r\nContent-Length: 1\r\n\r\na", []string{"a"}, io.EOF},
	"reply with no length":   {ok + "\r\n" + long, []string{long}, nil},
	"reply with no content":  {"HTTP/1.1 204 No\r\n\r\nHTTP/1.1 304 Same\r\nContent-Length: 9\r\n\r\n", []string{"", ""}, io.EOF},
	"reply framed twice":     {ok + "Content-Length: 9\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\n0\r\n\r\n", []string{"a"}, nil},
	"reply that switches":    {"HTTP/1.1 101 Switching\r\n\r\n", nil, http1.ErrMalformed},
	"reply of interims":      {strings.Repeat("HTTP/1.1 100 Go\r\n\r\n", 99), nil, http1.ErrMalformed},
}

func TestStreams(t *testing.T) {
	for name, c := range streams {
		for _, r := range []io.Reader{strings.NewReader(c.text), iotest.OneByteReader(strings.NewReader(c.text))} {
			if got, err := bodies(r, !strings.HasPrefix(name, "reply")); !slices.Equal(got, c.bodies) || !errors.Is(err, c.end) {
				t.Errorf("%s: got %.20q and %v, want %.20q and %v", name, got, err, c.bodies, c.end)
			}
		}
	}
}

func TestLeaveToSendComesWithRoom(t *testing.T) {
	budget := &http1.Budget{Bytes: 30_000}
	send := func() (m *http1.Message, answer string, err error) {
		var w strings.Builder
		m = reading(strings.NewReader(post+"Expect: 100-continue\r\nContent-Length: 20000\r\n\r\n"+long), &w)
		err = next(m, true, budget)
		return m, w.String(), err
	}
	first, answer, err := send()
	if err != nil || !strings.Contains(answer, "100 Continue") {
		t.Fatalf("the first got %q, %v", answer, err)
	}
	if _, answer, err := send(); !errors.Is(err, http1.ErrNoRoom) || answer != "" {
		t.Errorf("the second got %q, %v", answer, err)
	}
	first.Release()
	if _, _, err := send(); err != nil {
		t.Errorf("after the first had gone: %v", err)
	}
}

// FuzzStream has net/http read each message that this package accepts.
func FuzzStream(f *testing.F) {
	for _, name := range slices.Sorted(maps.Keys(streams)) {
		if text := streams[name].text; len(text) < 1000 {
			f.Add([]byte(text), !strings.HasPrefix(name, "reply"))
		}
	}
	f.Fuzz(func(t *testing.T, stream []byte, request bool) {
		theirs := bufio.NewReaderSize(bytes.NewReader(stream), 1<<20)
		for m := reading(iotest.HalfReader(bytes.NewReader(stream)), io.Discard); next(m, request, nil) == nil; {
			start, header, body, err := readStandard(theirs, request)
			if _, ofURL := errors.AsType[*url.Error](err); ofURL || header.Get("Trailer") != "" || m.Get("trailer") != nil {
				return // Targets pass unread, and trailers are dropped.
			}
			own := http.Header{}
			for _, f := range m.Fields {
				own.Add(f.Name, string(f.Value))
			}
			for _, name := range []string{"Host", "Content-Length", "Transfer-Encoding", "Connection", "Cache-Control"} { // which net/http edits
				own.Del(name)
				header.Del(name)
			}
			got, want := fmt.Sprint(cmp.Or(string(m.Method), fmt.Sprint(m.Status)), own, string(m.Body)), fmt.Sprint(start, header, string(body))
			if err != nil || got != want {
				t.Fatalf("read %s, and net/http %s, %v", got, want, err)
			}
			if m.Close {
				return
			}
		}
	})
}

func readStandard(r *bufio.Reader, request bool) (start string, header http.Header, body []byte, err error) {
	for b, _ := r.Peek(1); string(b) == "\r" || string(b) == "\n"; b, _ = r.Peek(1) {
		_, _ = r.Discard(1)
	}
	if request {
		req, err := http.ReadRequest(r)
		if err != nil {
			return "", nil, nil, err
		}
		body, err = io.ReadAll(req.Body)
		return req.Method, req.Header, body, err
	}
	reply, err := http.ReadResponse(r, nil)
	if err != nil {
		return "", nil, nil, err
	}
	defer reply.Body.Close()
	if reply.StatusCode < http.StatusOK {
		return readStandard(r, request)
	}
	body, err = io.ReadAll(reply.Body)
	return fmt.Sprint(reply.StatusCode), reply.Header, body, err
}
