package client

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/goccy/go-json"

	"trimset.dev/trimset/cmd/trimset/internal/display"
)

// A ProblemError is a reply that was not a success.
type ProblemError struct {
	Status int
	Slug   string // the end of the problem's type, such as "not-found"; empty if the reply was no problem document
	Detail string
	Errors []ItemError // in order, when every item of a request was rejected
}

// An ItemError says why one item of a request was rejected.
type ItemError struct {
	Message string `json:"message"`
}

var advice = map[string]string{
	"":             "check TRIMSET_URL",
	"unauthorized": "check TRIMSET_KEY",
	"forbidden":    "set TRIMSET_KEY to an admin key (tsa_…)",
	"unavailable":  "try again when the gateway's database is back",
}

func (p *ProblemError) Error() string {
	message := display.Text(strings.TrimSuffix(p.Detail, "."))
	if next, ok := advice[p.Slug]; ok {
		return message + "; " + next
	}
	return message
}

func readProblem(host string, status int, reply []byte) *ProblemError {
	var problem struct {
		Type, Title, Detail string
		Errors              []ItemError
	}
	if json.Unmarshal(reply, &problem) != nil || problem.Type == "" {
		return &ProblemError{Status: status, Detail: fmt.Sprintf("%s answered with HTTP status %d", host, status)}
	}
	slug := problem.Type[strings.LastIndexByte(problem.Type, '/')+1:]
	return &ProblemError{Status: status, Slug: slug, Detail: cmp.Or(problem.Detail, problem.Title, slug), Errors: problem.Errors}
}
