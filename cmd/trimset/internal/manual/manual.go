// Package manual writes the reference pages of docs/ from the command line's
// help and the OpenAPI document, so that each fact is stated in one place. Only
// tests import it: "make docs" runs the one that writes the pages.
package manual

import (
	"fmt"
	"strings"
)

// A page is Markdown that is being written.
type page struct{ strings.Builder }

func newPage(title, introduction string) *page {
	p := new(page)
	p.line("<!-- Written by make docs. Do not edit. -->")
	p.block("# " + title)
	p.block(introduction)
	return p
}

func (p *page) line(format string, args ...any) { fmt.Fprintf(p, format+"\n", args...) }

// block adds a heading, a paragraph or a list, unless it has no lines.
func (p *page) block(lines ...string) {
	if len(lines) > 0 {
		p.line("\n%s", strings.Join(lines, "\n"))
	}
}

func code(text string) string { return "`" + text + "`" }

func codes(texts []string) string { return code(strings.Join(texts, "`, `")) }

// item describes a name in a list. The text is plain, so what Markdown would take for markup is escaped.
func item(name, text string) string { return "- " + name + ": " + escape(text) }

var markup = strings.NewReplacer("<", `\<`, "*", `\*`)

// escape leaves alone what the text has between backquotes.
func escape(text string) string {
	parts := strings.Split(text, "`")
	for i := 0; i < len(parts); i += 2 {
		parts[i] = markup.Replace(parts[i])
	}
	return strings.Join(parts, "`")
}

func withDefault(text, value string) string {
	if value == "" || strings.Contains(text, "default: ") {
		return text
	}
	return text + " Default: " + code(value) + "."
}
