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

// ParseAnswer reads one member of a reply's answers, in either vendor format.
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

// tolerance is how far from 1 a sum may be. The second term keeps a sum such as
// 0.999 from failing by the rounding of its own arithmetic.
const tolerance = 1e-3 + 1e-12

// SumProbabilities returns what p must be divided by before any use. It is not
// ok if a value is outside [0, 1] or the sum is more than 0.001 from 1.
func SumProbabilities(t Type, p []float64) (sum float64, ok bool) {
	for _, v := range p {
		if !isProbability(v) {
			return 0, false
		}
		sum += v
	}
	if t == Noul {
		return 1, len(p) == 1
	}
	return sum, math.Abs(sum-1) <= tolerance
}

func isProbability(v float64) bool { return 0 <= v && v <= 1 }

// rescaleHundredths makes up for a vendor that rounds to two decimals: each
// value may be half a hundredth off, up to 20 hundredths in all.
func rescaleHundredths(p []float64) {
	total := 0.0
	for _, v := range p {
		hundredths := math.Round(v * 100)
		if !isProbability(v) || math.Abs(float64(v*100)-hundredths) > 1e-9 {
			return
		}
		total += hundredths
	}
	if off := math.Abs(total - 100); off == 0 || off > min(float64(len(p))/2, 20) {
		return
	}
	for i, v := range p {
		p[i] = math.Round(v*100) / total
	}
}

// Marks for a probability that the answer does not give, and for one that is
// not a number. Both fail the range check.
var (
	absent    = math.Inf(1)
	notNumber = math.Inf(-1)
)

// readAnswer reads an answer to q, which may be nil, into p.
func readAnswer(s *injson.Scanner, q *Question, p []float64) Answer {
	if q == nil {
		s.Skip()
		return Answer{}
	}
	fits, refusal := true, false
	noul, probability := absent, absent
	fill(p, absent)
	for more := s.Enter('{'); more; more = s.Next('}') {
		switch string(s.Key()) {
		case "type":
			unstated := s.Peek() == 'n'
			name := s.Text()
			fits, refusal = unstated || typeNamed(name) == q.typ, string(name) == "refusal"
		case "noul":
			noul = readProbability(s)
		case "probability":
			probability = readProbability(s)
		case "probabilities":
			readProbabilities(s, q, p)
		default:
			s.Skip()
		}
	}
	switch {
	case q.typ != Noul:
		rescaleHundredths(p)
	case noul != absent:
		p[0] = noul
	case probability != absent:
		p[0] = probability
	}
	if _, ok := SumProbabilities(q.typ, p); !ok || !fits {
		return Answer{Refusal: refusal}
	}
	return Answer{Probabilities: p}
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
// {value, probability}.
func readProbabilities(s *injson.Scanner, q *Question, p []float64) {
	fill(p, absent)
	if s.Peek() == '{' {
		for i, more := 0, s.Enter('{'); more; i, more = i+1, s.Next('}') {
			if i >= len(q.labels) || q.labels[i].json[0] != '"' || !s.AcceptKey(q.labels[i].json) {
				i = q.find(s.Key(), false, i)
			}
			if v := readProbability(s); i >= 0 {
				p[i] = v
			}
		}
		return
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
