package query

import (
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
)

// An Error is a refusal in the form that ClickHouse's clients read.
type Error struct {
	Status  int // of HTTP
	Code    int
	Name    string // of the code
	Message string
}

func (e *Error) Error() string {
	return fmt.Sprintf("Code: %d. DB::Exception: %s. (%s)", e.Code, e.Message, e.Name)
}

var (
	// ErrTooLong is the error for a statement of over MaxStatementBytes.
	ErrTooLong = &Error{http.StatusRequestEntityTooLarge, 62, "SYNTAX_ERROR", "a statement may have 256 KiB"}

	errBusy = &Error{http.StatusTooManyRequests, 202, "TOO_MANY_SIMULTANEOUS_QUERIES", "too many queries are under way; try again shortly"}
)

func refuseSetting(format string, args ...any) *Error {
	return &Error{http.StatusForbidden, 452, "SETTING_CONSTRAINT_VIOLATION", fmt.Sprintf(format, args...)}
}

// exception leaves out the place in the query, which for a query of the Reader's own would mean nothing.
var exception = regexp.MustCompile(`(?s)^Code: \d+\. DB::Exception: (.*?)(?:: In scope SELECT format.*)?\.? \(([A-Z_]+)\)(?: \(version .*)?\s*$`)

func serverError(reply *http.Response, text string) *Error {
	code, _ := strconv.Atoi(reply.Header.Get("X-ClickHouse-Exception-Code")) // 0 if something else answered
	if m := exception.FindStringSubmatch(text); m != nil {
		return &Error{reply.StatusCode, code, m[2], m[1]}
	}
	return &Error{http.StatusBadGateway, code, "UNKNOWN_EXCEPTION", fmt.Sprintf("%s: %.200q", reply.Status, strings.TrimSpace(text))}
}
