package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
)

// dice write JSON with what implementations tend to disagree on.
type dice struct{ *rand.Rand }

func pick[T any](d dice, from ...T) T { return from[d.IntN(len(from))] }

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

// All were in Unicode by version 13, so every runtime normalises them alike.
var syllables = []string{
	"a", "B", "z", "0", "7", "10", " ", "_", "/", `"`, `\`, "\n", "\x01", "\x7f", "<", "%", ",", "__proto__", "true",
	"\u00e9", "e\u0301", "\u212b", "\u1112\u1161", "q\u0307\u0323", "\ufb01", "\u2028", "\uff21", "\uffee", "\U0001f9fe", "\U00010000", "\U0002f800",
}

func (d dice) text() string {
	var text strings.Builder
	for range 1 + d.IntN(3) {
		text.WriteString(pick(d, syllables...))
	}
	return text.String()
}

// texts returns up to n different ones, which may still be equal in NFC.
func (d dice) texts(n int) (texts []string) {
	for range n {
		if text := d.text(); !slices.Contains(texts, text) {
			texts = append(texts, text)
		}
	}
	return texts
}

// quote escapes some characters that need no escape.
func (d dice) quote(text string) string {
	quoted := []byte{'"'}
	for _, r := range text {
		if r >= ' ' && r != '"' && r != '\\' && !d.oneIn(4) {
			quoted = append(quoted, string(r)...)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			quoted = fmt.Appendf(quoted, pick(d, `\u%04x`, `\u%04X`), unit)
		}
	}
	return string(quoted) + `"`
}

func (d dice) number() string {
	switch d.IntN(5) {
	case 0:
		return pick(d, "-0", "0.0", "1e21", "999999999999999900000", "1e-7", "0.000001", "5e-324", "1E+2", "1.7976931348623157e308")
	case 1:
		return strconv.FormatUint(d.Uint64()>>d.IntN(64), 10)
	case 2:
		anyFinite := math.Float64frombits(d.Uint64() &^ (1 << (52 + d.IntN(11))))
		return strconv.FormatFloat(anyFinite, 'e', pick(d, -1, 16, 25), 64)
	}
	return strconv.FormatFloat(d.NormFloat64()*math.Pow10(d.IntN(34)-10), pick[byte](d, 'f', 'e', 'g'), pick(d, -1, 2, 20), 64)
}

func (d dice) value(depth int) string {
	var parts []string
	switch kind := d.IntN(3 + 2*min(depth, 2)); kind {
	case 0:
		return pick(d, "null", "true", "false", `""`, d.number())
	case 1:
		return d.number()
	case 2:
		return d.quote(d.text())
	case 3:
		for range d.IntN(4) {
			parts = append(parts, d.value(depth-1))
		}
		return d.list(parts)
	}
	for _, key := range d.texts(d.IntN(6)) {
		parts = append(parts, d.member(key, d.value(depth-1)))
	}
	return d.object(parts)
}

func (d dice) member(key, value string) string { return d.quote(key) + pick(d, ":", " : ") + value }

func (d dice) list(items []string) string {
	return "[" + strings.Join(items, pick(d, ",", ",\n")) + "]"
}

func (d dice) object(members []string) string {
	return "{" + strings.Join(members, pick(d, ",", ", ")) + "}"
}

// probabilities are smooth, or rounded as vendors do, or certain, and now and then invalid.
func (d dice) probabilities(n int) []float64 {
	p, sum := make([]float64, max(n, 2)), 0.0
	sharpness := pick[float64](d, 1, 3, 40)
	for i := range p {
		p[i] = math.Exp(sharpness * d.NormFloat64())
		sum += p[i]
	}
	steps := pick(d, 10, 100, 1e3, 1e4, 1e9, 1e15)
	for i := range p {
		p[i] = math.Round(steps*p[i]/sum) / steps
	}
	if d.oneIn(30) {
		p[0] += pick(d, -0.02, -0.0007, 0.0005, 0.003, 0.01, 1)
	}
	return p[:n]
}
