// Package explain prints fits, simulations and policies in plain words. Each
// function takes the API's document, and no text in it can steer a terminal.
package explain

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/goccy/go-json"

	"trimset.dev/trimset/cmd/trimset/internal/display"
)

// A page lines up the cells of neighbouring rows.
type page struct{ table *tabwriter.Writer }

// write decodes a document and gives it to fill.
func write[T any](w io.Writer, document []byte, fill func(page, *T)) error {
	var value T
	if err := json.Unmarshal(document, &value); err != nil {
		return fmt.Errorf("read the gateway's reply: %w", err)
	}
	var out bytes.Buffer
	p := page{tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)}
	fill(p, &value)
	if err := p.table.Flush(); err != nil {
		return err
	}
	_, err := out.WriteTo(w)
	return err
}

func (p page) say(format string, args ...any) { p.row(fmt.Sprintf(format, args...)) }

func (p page) headings(cells ...string) {
	for i, cell := range cells {
		cells[i] = strings.ToUpper(cell)
	}
	p.row(cells...)
}

func (p page) row(cells ...string) {
	for i, cell := range cells {
		cells[i] = display.Text(cell)
	}
	fmt.Fprintln(p.table, strings.Join(cells, "\t"))
}
