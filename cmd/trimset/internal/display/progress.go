package display

import (
	"fmt"
	"os"
	"time"

	"golang.org/x/term"
)

const redrawEvery = 100 * time.Millisecond

// A Progress is a line on a terminal that is written over as work goes on.
// It is for one goroutine. A nil Progress shows nothing.
type Progress struct {
	terminal *os.File
	shown    time.Time
}

// NewProgress returns nil unless f is a terminal.
func NewProgress(f *os.File) *Progress {
	if !term.IsTerminal(int(f.Fd())) {
		return nil
	}
	return &Progress{terminal: f}
}

// Due reports whether Show would draw, so that a busy loop can skip its arguments.
func (p *Progress) Due() bool { return p != nil && time.Since(p.shown) >= redrawEvery }

// Show replaces the line, unless it was drawn a moment ago.
func (p *Progress) Show(format string, args ...any) {
	if p.Due() {
		p.shown = time.Now()
		fmt.Fprintf(p.terminal, "\r%s\x1b[K", Text(fmt.Sprintf(format, args...)))
	}
}

// Clear removes the line.
func (p *Progress) Clear() {
	if p != nil && !p.shown.IsZero() {
		fmt.Fprint(p.terminal, "\r\x1b[K")
	}
}
