package contracttest

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
)

// A Reply is what a server answered.
type Reply struct {
	Status int
	Header http.Header
	Body   []byte
}

// CheckReply reports how a reply's status, headers, content type or body
// departs from the document. target is the request's path, with any query.
func (s *Spec) CheckReply(method, target string, r Reply) error {
	op := s.find(method, target)
	if op == "" {
		if r.Status != http.StatusNotFound && r.Status != http.StatusMethodNotAllowed {
			return errors.New("the route is not in the document")
		}
		return s.checkBody("/components/responses/NotFound", r.Header.Get("Content-Type"), r.Body)
	}
	for _, status := range []string{strconv.Itoa(r.Status), "default"} {
		if response := s.follow(op + "/responses/" + status); s.at(response) != nil {
			return errors.Join(s.checkHeaders(response, r.Header), s.checkBody(response, r.Header.Get("Content-Type"), r.Body))
		}
	}
	return fmt.Errorf("status %d is not in the document", r.Status)
}

// CheckRequest reports how a request's JSON body departs from the document.
func (s *Spec) CheckRequest(method, target string, body []byte) error {
	return s.checkBody(s.find(method, target)+"/requestBody", "application/json", body)
}

func (s *Spec) checkHeaders(response string, got http.Header) error {
	for name := range s.at(response + "/headers") {
		header, values := s.follow(response+"/headers/"+name), got.Values(name)
		if len(values) == 0 && s.at(header)["required"] == true {
			return fmt.Errorf("the header %s is missing", name)
		}
		for _, value := range values {
			if err := s.validate(header+"/schema", value); err != nil {
				return fmt.Errorf("the header %s: %w", name, err)
			}
		}
	}
	return nil
}

func (s *Spec) checkBody(owner, contentType string, body []byte) error {
	content := s.at(owner + "/content")
	mediaType, _, _ := strings.Cut(contentType, ";")
	schema := owner + "/content/" + escape(mediaType) + "/schema"
	switch {
	case content == nil && len(body) == 0, content[mediaType] == nil && content["*/*"] != nil:
		return nil
	case content[mediaType] == nil:
		return fmt.Errorf("a body of type %q is not in the document", contentType)
	case mediaType == "application/x-ndjson":
		// OpenAPI 3.1 has no word for a stream, so the schema is that of a line.
		for line := range bytes.Lines(body) {
			if err := s.validateJSON(schema, line); err != nil {
				return err
			}
		}
		return nil
	case strings.HasSuffix(mediaType, "json"):
		return s.validateJSON(schema, body)
	}
	return s.validate(schema, string(body))
}
