package query

import (
	"io"
	"strings"
)

// formulaStarts are the characters that make a spreadsheet evaluate a cell.
const formulaStarts = "=+-@\t\r"

// A formulaGuard puts an apostrophe before each text of a CSV that starts like a formula.
// ClickHouse quotes every text and no number, so a negative number stays one.
type formulaGuard struct {
	w      io.Writer
	quoted bool // within a text
	last   byte
	opened bool // the last byte began a text
	out    []byte
}

func (g *formulaGuard) Write(p []byte) (int, error) {
	g.out = g.out[:0]
	for _, b := range p {
		if g.opened && strings.IndexByte(formulaStarts, b) >= 0 {
			g.out = append(g.out, '\'')
		}
		g.opened = b == '"' && !g.quoted && g.last != '"' // A doubled quote closes and opens.
		g.quoted = g.quoted != (b == '"')
		g.out, g.last = append(g.out, b), b
	}
	if _, err := g.w.Write(g.out); err != nil {
		return 0, err
	}
	return len(p), nil
}
