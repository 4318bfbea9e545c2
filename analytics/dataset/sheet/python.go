package sheet

import (
	"regexp"
	"strconv"
	"strings"

	"trimset.dev/trimset/wire/injson"
)

// asJSON returns text if it is JSON, and else the JSON for what Python prints of
// a list, a dict or a NumPy array. Python's json module writes NaN too.
func asJSON(text []byte) ([]byte, bool) {
	if isJSON(text) {
		return text, true
	}
	text = fromPython(numpyScalar.ReplaceAll(text, []byte("$1")))
	return text, isJSON(text)
}

func isJSON(text []byte) bool {
	s := injson.New(text)
	s.Skip()
	return s.Finish() == nil
}

var (
	numpyScalar = regexp.MustCompile(`np\.(?:float|int|str_)\d*\(([^()]*)\)`)
	pythonWords = map[string]string{"True": "true", "False": "false", "None": "null", "NaN": "null", "nan": "null"}
)

const (
	structure = "{}[]:,"
	spaces    = " \t\r\n"
)

func fromPython(text []byte) (out []byte) {
	afterNumber := false
	for len(text) > 0 {
		n := 1
		switch c := text[0]; {
		case strings.IndexByte(spaces, c) >= 0:
		case strings.IndexByte(structure, c) >= 0:
			out, afterNumber = append(out, c), false
		case c == '"' || c == '\'':
			n = quotedLen(text)
			out = appendPythonString(out, text[:n])
		default:
			for n < len(text) && strings.IndexByte(structure+spaces, text[n]) < 0 {
				n++
			}
			if afterNumber { // NumPy puts only space between them.
				out = append(out, ',')
			}
			out, afterNumber = appendPythonWord(out, string(text[:n])), true
		}
		text = text[n:]
	}
	return out
}

// appendPythonString leaves as it is a string that needs no change, or that it cannot read.
func appendPythonString(out, quoted []byte) []byte {
	if quoted[0] == '"' || len(quoted) < 2 || quoted[len(quoted)-1] != '\'' {
		return append(out, quoted...)
	}
	var text []byte
	for rest := string(quoted[1 : len(quoted)-1]); rest != ""; {
		r, _, tail, err := strconv.UnquoteChar(rest, '\'')
		if err != nil {
			return append(out, quoted...)
		}
		text, rest = append(text, string(r)...), tail
	}
	return injson.AppendQuoted(out, text)
}

func appendPythonWord(out []byte, word string) []byte {
	if json, ok := pythonWords[word]; ok {
		return append(out, json...)
	}
	// NumPy writes 1. and 1.e-05.
	return append(out, strings.TrimSuffix(strings.Replace(word, ".e", "e", 1), ".")...)
}
