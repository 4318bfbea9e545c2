package strict

import (
	"unicode/utf8"

	"trimset.dev/trimset/control/internal/problem"
	"trimset.dev/trimset/wire"
)

func checkSyntax(data []byte) error {
	switch {
	case len(data) == 0:
		return problem.Malformed.Errorf("the body is empty; send a JSON object")
	case !utf8.Valid(data):
		return problem.Malformed.Errorf("the body is not UTF-8")
	case depth(data) > maxDepth:
		return problem.Malformed.Errorf("the body is nested more than %d deep", maxDepth)
	}
	// Whatever is accepted here may be hashed, so it needs a canonical form.
	if _, err := wire.AppendCanonical(nil, data); err != nil {
		return problem.Malformed.Errorf("the body is not valid JSON: %v", err)
	}
	return nil
}

func depth(data []byte) (deepest int) {
	level, quoted := 0, false
	for i := 0; i < len(data); i++ {
		switch c := data[i]; {
		case c == '"':
			quoted = !quoted
		case quoted:
			if c == '\\' {
				i++
			}
		case c == '{' || c == '[':
			level++
			deepest = max(deepest, level)
		case c == '}' || c == ']':
			level--
		}
	}
	return deepest
}
