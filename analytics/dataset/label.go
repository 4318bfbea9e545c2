package dataset

import (
	"fmt"
	"slices"
	"strings"

	"trimset.dev/trimset/analytics/dataset/sheet"
	"trimset.dev/trimset/wire"
)

// ParseLabel returns the one answer to q that a person means by text.
func ParseLabel(q *wire.Question, text string) (wire.Label, error) {
	label, err := vocabularyOf(q).parse(text)
	if err == nil && label.IsZero() {
		return label, fmt.Errorf("%q is no label; give an answer to the question", text)
	}
	return label, err
}

// A vocabulary reads the answers to one question as people type them.
type vocabulary struct {
	open  bool     // any other text is an option that was not on the list
	takes []string // for a message
	// The answers that a text can mean: as it stands, and else folded.
	exact, loose map[string][]wire.Label
}

func newVocabulary() *vocabulary {
	return &vocabulary{exact: map[string][]wire.Label{}, loose: map[string][]wire.Label{}}
}

// vocabularyOf has q's own names for its answers.
func vocabularyOf(q *wire.Question) *vocabulary {
	v := newVocabulary()
	v.open = q.IsFamily()
	if q.Type() == wire.Noul {
		v.add(wire.BoolLabel(true), "true")
		v.add(wire.BoolLabel(false), "false")
		return v
	}
	ways := namings(q)
	for i := range q.Len() {
		v.add(q.Label(i), q.Label(i).String())
		for _, names := range ways {
			v.alias(q.Label(i), names[i])
		}
	}
	return v
}

// add gives an answer its first name.
func (v *vocabulary) add(label wire.Label, name string) {
	v.takes = append(v.takes, fmt.Sprintf("%.40q", name))
	v.alias(label, name)
	if yes, ok := label.Bool(); !ok || name != label.String() {
		return
	} else if yes {
		note(v.loose, label, yesWords...)
	} else {
		note(v.loose, label, noWords...)
	}
}

func (v *vocabulary) alias(label wire.Label, name string) {
	note(v.exact, label, name)
	note(v.loose, label, plain(name))
}

func note(index map[string][]wire.Label, label wire.Label, names ...string) {
	for _, name := range names {
		if !slices.Contains(index[name], label) {
			index[name] = append(index[name], label)
		}
	}
}

func (v *vocabulary) meanings(text string) []wire.Label {
	if found := v.exact[text]; len(found) > 0 {
		return found
	}
	return v.loose[plain(text)]
}

func (v *vocabulary) knows(text string) bool { return len(v.meanings(text)) > 0 }

// parse returns the one answer that text means, or the zero Label for a blank that is no answer's name.
func (v *vocabulary) parse(text string) (wire.Label, error) {
	switch found := v.meanings(text); {
	case len(found) == 1:
		return found[0], nil
	case len(found) > 1 && !v.open:
		return wire.Label{}, fmt.Errorf("%.40q could mean %.40s or %.40s; write it as the question does", text, found[0].JSON(), found[1].JSON())
	case sheet.IsBlank(text):
		return wire.Label{}, nil
	case v.open:
		return wire.StringLabel(text), nil
	}
	const most = 10
	takes := v.takes
	if len(takes) > most {
		takes = append(takes[:most:most], fmt.Sprintf("one of %d more", len(takes)-most))
	}
	return wire.Label{}, fmt.Errorf("%.40q is not an answer to the question, which takes %s", text, strings.Join(takes, " or "))
}
