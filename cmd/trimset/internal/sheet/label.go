package sheet

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/goccy/go-json"

	"trimset.dev/trimset/wire"
)

// The words for yes and no, with those that spreadsheets write in other languages.
var (
	yesWords = strings.Fields("true yes y t 1 1.0 1,0 wahr vrai verdadero verdadeiro vero waar")
	noWords  = strings.Fields("false no n f 0 0.0 0,0 falsch faux falso onwaar")
)

// Labels reads the answers to one question as people type them.
type Labels struct {
	question *wire.Question
	all      []wire.Label
	// The answers that a text can mean: as it stands, and else folded.
	exact, loose map[string][]wire.Label
}

// A Wording is what a question's definition holds that a wire.Question does not tell.
type Wording struct {
	Instructions json.RawMessage
	Context      *json.RawMessage
	Levels       []struct{ Label, Description any }
}

// WordingOf returns that of q.
func WordingOf(q *wire.Question) (w Wording) {
	_ = json.Unmarshal([]byte(q.Definition()), &w) // It was checked when it was parsed.
	return w
}

// NewLabels returns a reader of the answers to q.
func NewLabels(q *wire.Question) *Labels {
	definition := WordingOf(q)
	l := &Labels{question: q, exact: map[string][]wire.Label{}, loose: map[string][]wire.Label{}}
	if q.Type() == wire.Noul {
		l.add(wire.BoolLabel(true), "true")
		l.add(wire.BoolLabel(false), "false")
		return l
	}
	for i := range q.Len() {
		names := []string{q.Label(i).String()}
		if q.Type() == wire.Score {
			names = append(names, strconv.Itoa(i)+".0")
			for _, name := range []any{definition.Levels[i].Label, definition.Levels[i].Description} {
				if text, ok := name.(string); ok {
					names = append(names, text)
				}
			}
		}
		l.add(q.Label(i), names...)
	}
	return l
}

func (l *Labels) add(label wire.Label, names ...string) {
	l.all = append(l.all, label)
	note := func(index map[string][]wire.Label, name string) {
		if !slices.Contains(index[name], label) {
			index[name] = append(index[name], label)
		}
	}
	for _, name := range names {
		note(l.exact, name)
	}
	if yes, ok := label.Bool(); ok && yes {
		names = yesWords
	} else if ok {
		names = noWords
	}
	for _, name := range names {
		note(l.loose, Fold(name))
	}
}

// Parse returns the one answer that text means.
func (l *Labels) Parse(text string) (wire.Label, error) {
	if text == "" {
		return wire.Label{}, errors.New("the label is missing; fill it in or remove the row")
	}
	if l.question.IsFamily() {
		return wire.StringLabel(text), nil
	}
	found := l.exact[text]
	if len(found) == 0 {
		found = l.loose[Fold(text)]
	}
	switch len(found) {
	case 0:
		return wire.Label{}, fmt.Errorf("%.40q is not an answer to the question, which takes %s", text, spell(l.all))
	case 1:
		return found[0], nil
	}
	return wire.Label{}, fmt.Errorf("%.40q could mean %s; write it as the question does", text, spell(found))
}

func spell(labels []wire.Label) string {
	const most = 10
	var names []string
	for _, label := range labels[:min(len(labels), most)] {
		names = append(names, fmt.Sprintf("%.40s", label.JSON()))
	}
	if len(labels) > most {
		names = append(names, fmt.Sprintf("one of %d more", len(labels)-most))
	}
	return strings.Join(names, " or ")
}
