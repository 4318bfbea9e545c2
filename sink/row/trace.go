package row

import "strings"

// IsTraceID reports whether id is a W3C trace id: 32 lower-case hex digits, not all of them zero.
func IsTraceID(id string) bool { return len(id) == 32 && isID(id) }

// IsSpanID is IsTraceID for a span's id, which has 16 digits.
func IsSpanID(id string) bool { return len(id) == 16 && isID(id) }

func isID(id string) bool {
	return strings.TrimLeft(id, "0123456789abcdef") == "" && strings.TrimLeft(id, "0") != ""
}
