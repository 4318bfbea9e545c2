package dataset

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"trimset.dev/trimset/wire"
)

// bind joins the form to the question, which it makes if there is none yet, and finds how the labels are written.
func (a *Answers) bind(t *truth) error {
	if a.set.Logits && len(a.form.keys) > 1 && a.form.as == "" && a.addsUp(a.form) {
		return fmt.Errorf("%.40q are probabilities already; leave out %s", few(a.headings(a.form.columns)), a.name("logits"))
	}
	keys, order, err := a.renameKeys()
	if err != nil {
		return err
	}
	typ := a.typeOf(keys)
	if a.form.typ != "" && a.form.typ != typ && (typ != wire.Noul || len(keys) != 2) {
		return fmt.Errorf("the replies answer a %s question, and %q is a %s; import them under another %s", a.form.typ, a.set.Name, typ, a.name("question"))
	}
	if typ == wire.Noul {
		return a.bindYesOrNo(t, keys)
	}
	switch {
	case keys == nil:
		return fmt.Errorf("a %s question has a column for each answer, and the file has only %.40q", typ, a.headings(a.form.columns))
	case a.Positive != "" && len(a.form.columns) > 1:
		return fmt.Errorf("this is a %s question; leave out %s", typ, a.name("positive"))
	case typ == wire.Score && order == nil && a.listed() == nil:
		return fmt.Errorf("the file gives the levels no order; list them, lowest first, with %s", a.name("options"))
	}
	listed := keys
	if order != nil {
		listed = order
	}
	if err := a.complete(typ, listed); err != nil {
		return err
	}
	return a.bindList(t, keys, order)
}

// renameKeys returns the names of the form's values, and those in the order that a label may count by, or nil.
func (a *Answers) renameKeys() (keys, order []string, err error) {
	keys = a.form.keys
	numbered := numbers(keys)
	if numbered == nil && len(a.Options) > 0 {
		numbered = numbersFrom(1, keys)
	}
	switch named := len(keys) == len(a.Options) && all(keys, func(key string) bool { return placeOf(a.Options, key) >= 0 }); {
	case keys == nil:
	case named:
		order = a.Options
	case len(a.Options) > 0 && len(numbered) != len(a.Options):
		return nil, nil, fmt.Errorf("%s lists %.40q, and the file has answers for %.40q", a.name("options"), few(a.Options), few(keys))
	case numbered != nil:
		keys, order = slices.Clone(keys), make([]string, len(keys))
		for i, n := range numbered {
			if len(a.Options) > 0 {
				keys[i] = a.Options[n]
			} else if q := a.listed(); q != nil && placesIn(a.form.keys, q) == nil {
				keys[i] = strconv.Itoa(n)
			}
			order[n] = keys[i]
		}
	case a.form.ordered || a.form.typ == wire.Score:
		order = keys
	}
	return keys, order, nil
}

func (a *Answers) typeOf(keys []string) wire.Type {
	switch {
	case a.set.Question != nil:
		return a.set.Question.Type()
	case a.set.Type != "":
		return a.set.Type
	case keys == nil, len(keys) == 2 && (a.Positive != "" || a.form.typ == "" && all(keys, isYesOrNo)):
		return wire.Noul
	}
	return cmp.Or(a.form.typ, wire.Choice)
}

// complete makes the question, unless there is one that has its answers.
func (a *Answers) complete(t wire.Type, answers []string) (err error) {
	switch q := a.set.Question; {
	case q == nil:
		a.Question, err = define(t, map[string]string{"$name": a.set.Name}, nil, answers)
	case q.IsFamily():
		family := wordingOf(q)
		a.Family = q
		a.Question, err = define(t, family.Instructions, family.Context, answers)
	default:
		a.Question = q
	}
	return err
}

func (a *Answers) bindYesOrNo(t *truth, keys []string) (err error) {
	yes, as := 0, "the probability of yes"
	if keys != nil {
		yes = placeOf(keys, a.Positive)
		if yes < 0 && all(keys, isYesOrNo) {
			wanted, isWord := yesOrNo(a.Positive)
			wanted = wanted || !isWord // It then names a label, such as a factor's code.
			yes = slices.IndexFunc(keys, func(key string) bool {
				is, _ := yesOrNo(key)
				return is == wanted
			})
		}
		switch {
		case len(keys) != 2:
			return fmt.Errorf("the question is one of yes or no, and the file has answers for %.40q; import it under another %s", few(keys), a.name("question"))
		case yes < 0 && a.Positive != "":
			return fmt.Errorf("%s is %.40q, and the file has answers for %.40q; if those are numbers, name them in order with %s",
				a.name("positive"), a.Positive, keys, a.name("options"))
		case yes < 0:
			return fmt.Errorf("the question is one of yes or no; say which of %.40q means yes with %s", keys, a.name("positive"))
		}
		as = fmt.Sprintf("the probabilities of %.40q, which is yes, and of %.40q", keys[yes], keys[1-yes])
	}
	if err := a.complete(wire.Noul, nil); err != nil {
		return err
	}
	a.places = []int{yes}
	a.useForm(as)
	// Beside two named columns, 0 and 1 could be no and yes or their places. Those agree if yes is the second.
	if _, isIndex := index(cmp.Or(append(t.words(), "")...)); isIndex && keys != nil && yes == 0 && !all(keys, isYesOrNo) && placeOf(keys, "1") < 0 {
		a.doubt("The label 1 was read as yes, which is %.40q, and not as the second of %.40q. To count by place, leave out %s.", keys[yes], keys, a.name("positive"))
	}
	a.labels, err = a.yesNoLabeler(a.Question, t, keys)
	return err
}

func (a *Answers) useForm(as string) {
	as = cmp.Or(a.form.as, as)
	if a.set.Logits {
		as += ", from logits"
	}
	a.use(as, a.form.columns...)
}

func (a *Answers) bindList(t *truth, keys, order []string) error {
	q := a.Question
	a.places = placesIn(keys, q)
	switch names := namings(q)[0]; {
	case a.places == nil && numbers(keys) != nil && len(keys) == q.Len():
		return fmt.Errorf("the file numbers its options; list %.40q in the order of those numbers with %s", few(names), a.name("options"))
	case a.places == nil:
		return fmt.Errorf("the question is a %s of %.40q, and the file has answers for %.40q; give each of the question's a column, or import under another %s",
			q.Type(), few(names), few(keys), a.name("question"))
	}
	if slices.Equal(keys, a.headings(a.form.columns)) {
		a.useForm("the probabilities")
	} else {
		a.useForm(fmt.Sprintf("the probabilities of %.40q", few(keys)))
	}

	v, inOrder := vocabularyOf(q), make([]string, q.Len())
	for i, place := range a.places {
		inOrder[i] = keys[place]
	}
	if q.Type() == wire.Score && renumbered(inOrder) {
		v = newVocabulary()
		for i, name := range inOrder {
			v.add(q.Label(i), name)
		}
	}
	v.open = a.Family != nil // The right answer may not have been on the list.
	var counted []wire.Label
	for i, place := range a.places {
		if _, isIndex := index(a.form.keys[place]); !isIndex {
			v.alias(q.Label(i), a.form.keys[place]) // such as LABEL_0
		}
		if q.Type() == wire.Score {
			counted = append(counted, q.Label(i))
		}
	}
	if q.Type() == wire.Choice {
		for _, key := range order {
			counted = append(counted, q.Label(placeOf(inOrder, key)))
		}
	}
	if words := t.words(); a.set.Question == nil && numbers(keys) != nil && len(words) > 0 && !slices.ContainsFunc(words, v.knows) {
		if _, isIndex := index(words[0]); !isIndex {
			return fmt.Errorf("the file numbers its options, and the labels are %.40q; list them in the order of those numbers with %s", few(words), a.name("options"))
		}
	}
	var err error
	a.labels, err = a.listLabeler(q, t, v, counted)
	return err
}
