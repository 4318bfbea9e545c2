package query

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode"

	"github.com/ClickHouse/clickhouse-go/v2"
	"golang.org/x/text/runes"
	"golang.org/x/text/transform"
)

// printable replaces control characters, with which a stored value could steer a terminal.
func printable(r rune) rune {
	if unicode.IsControl(r) && r != '\n' && r != '\t' {
		return unicode.ReplacementChar
	}
	return r
}

func copyPrintable(w io.Writer, r io.Reader) error {
	_, err := io.Copy(w, transform.NewReader(r, runes.Map(printable)))
	return err
}

// oneLine cuts a server's error down to its message, on one line.
func oneLine(err error) error {
	e, ok := errors.AsType[*clickhouse.Exception](err)
	if !ok {
		return err
	}
	return fmt.Errorf("ClickHouse error %d: %.500s", e.Code, strings.Map(printable, strings.Join(strings.Fields(e.Message), " ")))
}
