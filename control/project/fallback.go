package project

import (
	"cmp"

	"trimset.dev/trimset/control/internal/problem"
	"trimset.dev/trimset/control/internal/strict"
	"trimset.dev/trimset/wire"
)

// A Fallback takes the calls that their upstream fails, or has not answered in AfterMS.
type Fallback struct {
	Name    string  `json:"name"`
	Model   *string `json:"model"`
	AfterMS *int    `json:"after_ms"`
}

const fallbackAt = "/upstream/fallback"

func (r Relay) validateFallback() error {
	f := r.Fallback
	switch {
	case f == nil:
		return nil
	case f.Name == r.Name && f.Model == nil:
		return problem.At(fallbackAt, "must name another upstream, or a model")
	}
	return cmp.Or(
		strict.Optional(f.Model, func(model string) error { return strict.Line(fallbackAt+"/model", model, 1, wire.MaxModelLen) }),
		strict.Optional(f.AfterMS, func(ms int) error { return strict.Range(fallbackAt+"/after_ms", ms, 1, maxTimeoutMS) }),
	)
}

// validateFallbackUpstream checks the pair of upstreams if a change makes a new one.
// An upstream that the operator took away does not hold up other changes.
func validateFallbackUpstream(was, is Relay, available []Upstream) error {
	if is.Fallback == nil || was.Fallback != nil && was.Fallback.Name == is.Fallback.Name && was.Name == is.Name {
		return nil
	}
	// It is sent the operator's key if there is one, and needs none.
	if err := validateUpstream(fallbackAt+"/name", is.Fallback.Name, passthroughCredentials, available); err != nil {
		return err
	}
	second, _ := findUpstream(available, is.Fallback.Name)
	if first, ok := findUpstream(available, is.Name); ok && first.Format != second.Format {
		return problem.At(fallbackAt+"/name", "must be an upstream of the format %s, as %s is", first.Format, first.Name)
	}
	return nil
}
