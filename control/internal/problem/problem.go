// Package problem gives the API's failures (RFC 9457) the form of Go errors,
// so that domain code can say what went wrong without knowing of HTTP. The
// text of an Error is meant for the caller. That of any other error is not.
package problem

import (
	"errors"
	"fmt"
	"net/http"
)

// A Kind is a type of problem.
type Kind struct {
	slug   string
	title  string
	status int
}

// The kinds. Malformed, Invalid and MethodNotAllowed share one type URL.
var (
	Malformed            = Kind{"invalid-request", "Invalid request", http.StatusBadRequest}
	Invalid              = Kind{"invalid-request", "Invalid request", http.StatusUnprocessableEntity}
	MethodNotAllowed     = Kind{"invalid-request", "Invalid request", http.StatusMethodNotAllowed}
	Unauthorized         = Kind{"unauthorized", "Unauthorized", http.StatusUnauthorized}
	Forbidden            = Kind{"forbidden", "Forbidden", http.StatusForbidden}
	NotFound             = Kind{"not-found", "Not found", http.StatusNotFound}
	IllegalTransition    = Kind{"illegal-transition", "Illegal transition", http.StatusConflict}
	NameTaken            = Kind{"name-taken", "Name taken", http.StatusConflict}
	UnknownQuestion      = Kind{"unknown-question", "Unknown question", http.StatusUnprocessableEntity}
	QuestionHashMismatch = Kind{"question-hash-mismatch", "Question hash mismatch", http.StatusUnprocessableEntity}
	TimestampOutOfRange  = Kind{"timestamp-out-of-range", "Timestamp out of range", http.StatusUnprocessableEntity}
	TooLarge             = Kind{"too-large", "Too large", http.StatusRequestEntityTooLarge}
	Internal             = Kind{"internal", "Internal error", http.StatusInternalServerError}
	Unavailable          = Kind{"unavailable", "Unavailable", http.StatusServiceUnavailable}
)

// Errorf returns a problem of this kind.
func (k Kind) Errorf(format string, args ...any) *Error {
	return &Error{
		Type:   "https://trimset.dev/problems/" + k.slug,
		Title:  k.title,
		Status: k.status,
		Detail: fmt.Sprintf(format, args...),
	}
}

// An Error is one occurrence of a problem, in the form that the API sends.
type Error struct {
	Type    string `json:"type"`
	Title   string `json:"title"`
	Status  int    `json:"status"`
	Detail  string `json:"detail"`
	Pointer string `json:"pointer,omitempty"` // the member at fault, as a JSON pointer
	Errors  []Item `json:"errors,omitempty"`  // of a request that was rejected whole
}

// An Item is the problem with one item of a request.
type Item struct {
	Index   int    `json:"index"`
	Pointer string `json:"pointer"`
	Type    string `json:"type"`
	Message string `json:"message"`
}

func (e *Error) Error() string { return e.Detail }

// At returns an Invalid problem about the member at a JSON pointer. The
// formatted text is a predicate, as in "must be a string".
func At(pointer, format string, args ...any) *Error {
	subject := pointer
	if pointer == "" {
		subject = "the body"
	}
	e := Invalid.Errorf("%s %s", subject, fmt.Sprintf(format, args...))
	e.Pointer = pointer
	return e
}

// Is reports whether err is a problem of this kind.
func (k Kind) Is(err error) bool {
	p, ok := errors.AsType[*Error](err)
	return ok && p.Status == k.status && p.Title == k.title
}
