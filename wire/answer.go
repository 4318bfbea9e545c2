package wire

import (
	"math"
	"sort"

	"trimset.dev/trimset/wire/injson"
)

// An Answer is what a model said to one question. The zero Answer stands for
// one that could not be used.
type Answer struct {
	// Probabilities are in the order of the question's options or levels. For
	// yes or no there is only P(yes).
	Probabilities []float64
	Refusal       bool
}

// Valid reports whether the answer has probabilities or is a refusal.
func (a Answer) Valid() bool { return a.Refusal || len(a.Probabilities) > 0 }

// ParseAnswer reads one member of a reply's answers, in any vendor format.
func ParseAnswer(q *Question, raw []byte) Answer {
	if q == nil || q.IsFamily() {
		return Answer{}
	}
	s := injson.New(raw)
	answer := readAnswer(s, q, make([]float64, q.Len()))
	if s.Finish() != nil {
		return Answer{}
	}
	return answer
}

// Marks for a probability that the answer does not give, and for one that is
// not a number. Both fail the range check.
var (
	absent    = math.Inf(1)
	notNumber = math.Inf(-1)
)

// readAnswer reads an answer to q, which may be nil, into p.
func readAnswer(s *injson.Scanner, q *Question, p []float64) Answer {
	var name []byte
	return readNamedAnswer(s, q, p, &name)
}

// readNamedAnswer also sets name, if the answer says which question it is to.
func readNamedAnswer(s *injson.Scanner, q *Question, p []float64, name *[]byte) Answer {
	if q == nil {
		s.Skip()
		return Answer{}
	}
	var typ, kind statedType
	noul, probability, yes, value := absent, absent, absent, absent
	fill(p, absent)
	for more := s.Enter('{'); more; more = s.Next('}') {
		switch string(s.Key()) {
		case "type":
			typ = readType(s)
		case "kind":
			kind = readType(s)
		case "name":
			*name = s.Text()
		case "noul":
			noul = readProbability(s)
		case "probability":
			probability = readProbability(s)
		case "value":
			value = readProbability(s)
		case "probabilities":
			yes = readProbabilities(s, q, p)
		default:
			s.Skip()
		}
	}
	typ = typ.or(kind)
	if typ.given && typeNamed(typ.name) != q.typ {
		return Answer{Refusal: string(typ.name) == "refusal"}
	}
	if q.typ == Noul {
		p[0] = firstGiven(noul, probability, p[0], yes, value)
	}
	if !Rescale(q.typ, p) {
		return Answer{}
	}
	return Answer{Probabilities: p}
}

func firstGiven(values ...float64) float64 {
	for _, v := range values {
		if v != absent {
			return v
		}
	}
	return absent
}

func fill(p []float64, v float64) {
	for i := range p {
		p[i] = v
	}
}

func readProbability(s *injson.Scanner) float64 {
	isNull := s.Peek() == 'n'
	switch f, ok := s.Float(); {
	case ok:
		return f
	case isNull:
		return absent
	}
	return notNumber
}

// readProbabilities reads an object keyed by option or level, or a list of
// {value, probability}. It returns the value of a key "yes" that is no option.
func readProbabilities(s *injson.Scanner, q *Question, p []float64) (yes float64) {
	fill(p, absent)
	yes = absent
	if s.Peek() == '{' {
		for i, more := 0, s.Enter('{'); more; i, more = i+1, s.Next('}') {
			if i >= len(q.labels) || q.labels[i].json[0] != '"' || !s.AcceptKey(q.labels[i].json) {
				key := s.Key()
				i = q.find(key, false, i)
				if i < 0 && string(key) == "yes" {
					yes = readProbability(s)
					continue
				}
			}
			if v := readProbability(s); i >= 0 {
				p[i] = v
			}
		}
		return yes
	}
	for guess, more := 0, s.Enter('['); more; guess, more = guess+1, s.Next(']') {
		i, v := -1, absent
		for more := s.Enter('{'); more; more = s.Next('}') {
			switch key := s.Key(); {
			case string(key) == "value" && s.Peek() == '"':
				i = q.find(s.Text(), true, guess)
			case string(key) == "value":
				i = q.Index(readLabel(s))
			case string(key) == "probability":
				v = readProbability(s)
			default:
				s.Skip()
			}
		}
		if i >= 0 {
			p[i] = v
		}
	}
	return yes
}

// find returns the index of the label that reads as text, or -1. It tries guess
// first. A key may stand for any label, but a string value only for a string.
func (q *Question) find(text []byte, onlyStrings bool, guess int) int {
	if guess < len(q.labels) && q.labels[guess].readsAs(text, onlyStrings) {
		return guess
	}
	text = injson.Normal(text)
	at := sort.Search(len(q.sorted), func(at int) bool { return q.labels[q.sorted[at]].text >= string(text) })
	// Two labels at most read alike, as true and "true" do. The earlier one counts.
	first := -1
	for _, i := range q.sorted[at:min(at+2, len(q.sorted))] {
		if q.labels[i].readsAs(text, onlyStrings) && (first < 0 || int(i) < first) {
			first = int(i)
		}
	}
	return first
}

func (l Label) readsAs(text []byte, onlyStrings bool) bool {
	return l.text == string(text) && (!onlyStrings || l.json[0] == '"')
}
