package strict

import (
	"net/url"
	"strings"

	"github.com/google/uuid"
	"github.com/valyala/fasthttp"

	"trimset.dev/trimset/control/internal/problem"
)

// Param returns a part of the path. The router matches the path as it was
// sent, which lets a name hold an encoded slash.
func Param(c *fasthttp.RequestCtx, name string) string {
	raw, _ := c.UserValue(name).(string)
	if text, err := url.PathUnescape(raw); err == nil {
		raw = text
	}
	return strings.Clone(raw)
}

// ParseID reads the id of a resource. One that is no UUID names nothing.
func ParseID(text string) (uuid.UUID, error) {
	id, err := uuid.Parse(text)
	if err != nil {
		return id, problem.NotFound.Errorf("no such id: an id is a UUID")
	}
	return id, nil
}
