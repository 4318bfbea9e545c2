// Package display prints the API's replies for people. No text in a reply can
// move the cursor, change colours, or break out of its row or column.
package display

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/goccy/go-json"
)

// Text escapes the characters of s that a terminal would act on.
func Text(s string) string {
	var out strings.Builder
	for _, r := range s {
		if unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// JSON prints a document indented, with its members in their order.
func JSON(w io.Writer, document []byte) error {
	var out bytes.Buffer
	if err := json.Indent(&out, bytes.TrimSpace(document), "", "  "); err != nil {
		return err
	}
	_, err := fmt.Fprintf(w, "%s\n", &out)
	return err
}

// Table prints a row for each item. A column is a path such as
// "policy.version", and its last name is the heading. A path through a list
// gives the distinct values of its elements.
func Table(w io.Writer, items []json.RawMessage, columns ...string) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	cells := make([]string, len(columns))
	for i, path := range columns {
		cells[i] = strings.ToUpper(path[strings.LastIndexByte(path, '.')+1:])
	}
	fmt.Fprintln(table, strings.Join(cells, "\t"))
	for _, item := range items {
		value, err := decode(item)
		if err != nil {
			return err
		}
		for i, path := range columns {
			cells[i] = cell(value, path)
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	return table.Flush()
}

func cell(value any, path string) string {
	if list, ok := value.([]any); ok && len(list) > 0 {
		var cells []string
		for _, element := range list {
			if text := cell(element, path); path == "" || !slices.Contains(cells, text) {
				cells = append(cells, text)
			}
		}
		return strings.Join(cells, ", ")
	}
	if path == "" {
		return format(value)
	}
	name, rest, _ := strings.Cut(path, ".")
	object, _ := value.(map[string]any)
	return cell(object[name], rest)
}

// Fields prints a document as paths and values, one a line, leaving out what
// is null or empty. Each element of a list has a line.
func Fields(w io.Writer, document []byte) error {
	value, err := decode(document)
	if err != nil {
		return err
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	writeFields(table, "", value)
	return table.Flush()
}

func writeFields(w io.Writer, path string, value any) {
	switch value := value.(type) {
	case nil:
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			writeFields(w, strings.TrimPrefix(path+"."+Text(name), "."), value[name])
		}
	case []any:
		for _, element := range value {
			fmt.Fprintf(w, "%s\t%s\n", path, format(element))
			path = ""
		}
	default:
		fmt.Fprintf(w, "%s\t%s\n", path, format(value))
	}
}

func format(value any) string {
	switch value := value.(type) {
	case string:
		if t, err := time.Parse(time.RFC3339, value); err == nil {
			return t.Format(time.RFC3339) // without the fraction of a second
		}
		if value != "" {
			return Text(value)
		}
	case map[string]any:
		var members []string
		for _, name := range slices.Sorted(maps.Keys(value)) {
			if value[name] != nil {
				members = append(members, Text(name)+": "+format(value[name]))
			}
		}
		return "{" + strings.Join(members, ", ") + "}"
	case []any:
		if len(value) > 0 {
			return "[" + cell(value, "") + "]"
		}
	case json.Number, bool:
		return fmt.Sprint(value)
	}
	return "-"
}

func decode(document []byte) (value any, err error) {
	decoder := json.NewDecoder(bytes.NewReader(document))
	decoder.UseNumber()
	err = decoder.Decode(&value)
	return value, err
}

// ShellWord returns text in a form that is safe to paste as one argument.
func ShellWord(text string) string {
	if strings.Trim(strings.ToLower(text), "abcdefghijklmnopqrstuvwxyz0123456789_-./:") == "" {
		return text
	}
	return "'" + strings.ReplaceAll(Text(text), "'", `'\''`) + "'"
}
