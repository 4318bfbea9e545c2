package client

import (
	"fmt"
	"time"
)

// A Moment is a flag that takes a date, meaning its start in UTC, or a time.
type Moment struct{ time time.Time }

// UnmarshalText implements encoding.TextUnmarshaler.
func (m *Moment) UnmarshalText(text []byte) error {
	for _, layout := range []string{time.DateOnly, time.RFC3339} {
		if t, err := time.Parse(layout, string(text)); err == nil {
			m.time = t.UTC()
			return nil
		}
	}
	return fmt.Errorf("%q is neither a date such as 2026-03-01 nor a time such as 2026-03-01T09:30:00Z", text)
}

// String returns m as the API takes it, or "" if the flag was not given.
func (m *Moment) String() string {
	if m.time.IsZero() {
		return ""
	}
	return m.time.Format(time.RFC3339Nano)
}

// Time returns the zero time if the flag was not given.
func (m *Moment) Time() time.Time { return m.time }
