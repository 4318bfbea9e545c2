package injson

import (
	"bytes"
	"math"
	"math/big"
	"math/bits"
	"strconv"
	"sync"
)

// numberLen measures the number that b starts with, and reports whether it has
// an exponent. The length is 0 if there is no valid one.
func numberLen(b []byte) (n int, exponent bool) {
	at := func(i int) byte {
		if i < len(b) {
			return b[i]
		}
		return 0
	}
	if at(0) == '-' {
		n++
	}
	switch first := at(n); {
	case first == '0':
		n++
	case isDigit(first):
		n = endOfDigits(b, n)
	default:
		return 0, false
	}
	if at(n) == '.' {
		n = endOfDigits(b, n+1)
		if b[n-1] == '.' {
			return 0, false
		}
	}
	if at(n)|0x20 != 'e' {
		return n, false
	}
	n++
	if at(n) == '+' || at(n) == '-' {
		n++
	}
	if !isDigit(at(n)) {
		return 0, false
	}
	return endOfDigits(b, n), true
}

func endOfDigits(b []byte, i int) int {
	for i < len(b) && isDigit(b[i]) {
		i++
	}
	return i
}

func isDigit(c byte) bool { return c-'0' <= 9 }

// shortDecimal reads a number such as 58 or 0.9412, of up to 19 digits, in one
// pass. The length is 0 if b starts with any other.
func shortDecimal(b []byte) (f float64, n int) {
	var digits uint64
	for ; n < len(b) && isDigit(b[n]); n++ {
		digits = digits*10 + uint64(b[n]-'0')
	}
	if n == 0 || n > 1 && b[0] == '0' {
		return 0, 0
	}
	count, scale := n, uint64(1)
	if n+1 < len(b) && b[n] == '.' && isDigit(b[n+1]) {
		for n++; n < len(b) && isDigit(b[n]); n++ {
			digits, scale = digits*10+uint64(b[n]-'0'), scale*10
		}
		count = n - 1
		if b[0] == '0' {
			count--
		}
	}
	if count > 19 || n < len(b) && (b[n] == '.' || b[n]|0x20 == 'e') {
		return 0, 0
	}
	if digits < 1<<53 {
		return float64(digits) / float64(scale), n // Both are exact, so it is rounded once.
	}
	// A remainder sets the lowest of some 62 bits, so that the conversion sees no tie.
	up, down := bits.LeadingZeros64(digits), bits.LeadingZeros64(scale)
	q, remainder := bits.Div64(digits<<up>>2, digits<<up<<62, scale<<down)
	return math.Ldexp(float64(q|min(remainder, 1)), down-up-62), n
}

// A decimal is a JSON number taken apart. Its value is 0.digits × 10^point.
type decimal struct {
	text     []byte // as it was written
	negative bool
	// The digits, which have no zero at either end, are these two joined.
	whole, fraction []byte
	point           int
}

// The values of point for which a float64 is sure to have its full precision,
// and those beyond which it is sure to be zero or infinite.
const (
	minNormalPoint, maxNormalPoint = -306, 308
	minPoint, maxPoint             = -323, 309
)

// parseDecimal takes apart a valid JSON number.
func parseDecimal(text []byte) decimal {
	d := decimal{text: text, negative: text[0] == '-'}
	if d.negative {
		text = text[1:]
	}
	d.whole, text = cutDigits(text)
	if len(text) > 0 && text[0] == '.' {
		d.fraction, text = cutDigits(text[1:])
	}
	if len(text) > 0 {
		// An exponent of this size outweighs any number of digits.
		limit, exponent := int64(len(d.text)-minPoint+1), int64(0)
		for _, c := range text {
			if isDigit(c) {
				exponent = min(exponent*10+int64(c-'0'), limit)
			}
		}
		d.point = int(exponent)
		if text[1] == '-' {
			d.point = -d.point
		}
	}

	d.point += len(d.whole)
	if d.whole[0] == '0' {
		significant := bytes.TrimLeft(d.fraction, "0")
		d.point -= 1 + len(d.fraction) - len(significant)
		d.whole, d.fraction = nil, significant
	}
	d.fraction = bytes.TrimRight(d.fraction, "0")
	if len(d.fraction) == 0 {
		d.whole = bytes.TrimRight(d.whole, "0")
	}
	return d
}

func cutDigits(text []byte) (digits, rest []byte) {
	n := endOfDigits(text, 0)
	return text[:n], text[n:]
}

func (d *decimal) len() int { return len(d.whole) + len(d.fraction) }

func (d *decimal) digit(i int) byte {
	if i < len(d.whole) {
		return d.whole[i]
	}
	return d.fraction[i-len(d.whole)]
}

// overflows reports whether d is too large for a float64.
func (d *decimal) overflows() bool { return d.point > maxNormalPoint && math.IsInf(d.float(), 0) }

// float returns the float64 nearest to d, which may be infinite.
//
// strconv.ParseFloat is quick for up to 19 digits of a normal size. For the rest
// it may take 20 µs, even for 5e-324, so those are divided out exactly here.
func (d *decimal) float() (f float64) {
	const maxStackString = 32 // a longer one would be allocated
	switch {
	case d.len() == 0 || d.point < minPoint:
	case d.point > maxPoint:
		f = math.Inf(1)
	case d.len() <= 19 && minNormalPoint <= d.point && d.point <= maxNormalPoint && len(d.text) <= maxStackString:
		f, _ = strconv.ParseFloat(string(d.text), 64) // It is valid and in range.
		return f
	default:
		f = d.divide()
	}
	if d.negative {
		return -f
	}
	return f
}

// maxDigits is the most that a number halfway between two float64s has. Of any
// further digits it matters only that they are not all zero.
const maxDigits = 768

var powersOfFive = sync.OnceValue(func() []big.Int {
	powers, five := make([]big.Int, maxDigits+2-minPoint), big.NewInt(5)
	powers[0].SetInt64(1)
	for i := range len(powers) - 1 {
		powers[i+1].Mul(&powers[i], five)
	}
	return powers
})

type division struct{ dividend, divisor, quotient, remainder, word big.Int }

var divisions = sync.Pool{New: func() any { return new(division) }}

// divide returns the float64 nearest to the magnitude of d.
func (d *decimal) divide() float64 {
	v := divisions.Get().(*division)
	defer divisions.Put(v)
	dividend, divisor := v.dividend.SetInt64(0), v.divisor.SetInt64(1)

	n := min(d.len(), maxDigits+1)
	for i := 0; i < n; {
		word, scale := uint64(0), uint64(1)
		for ; i < n && scale < 1e19; i++ {
			word, scale = word*10+uint64(d.digit(i)-'0'), scale*10
		}
		if i > maxDigits {
			word |= 1
		}
		v.quotient.Mul(dividend, v.word.SetUint64(scale))
		dividend.Add(&v.quotient, v.word.SetUint64(word))
	}

	// The value is dividend / divisor × 2^exponent throughout.
	exponent := d.point - n
	if exponent >= 0 {
		dividend.Set(v.quotient.Mul(dividend, &powersOfFive()[exponent]))
	} else {
		divisor.Set(&powersOfFive()[-exponent])
	}
	const quotientBits, mantissaBits, minExponent = 60, 53, -1074
	shift := quotientBits - dividend.BitLen() + divisor.BitLen()
	exponent -= shift
	if shift >= 0 {
		dividend.Lsh(dividend, uint(shift))
	} else {
		divisor.Lsh(divisor, uint(-shift))
	}
	v.quotient.QuoRem(dividend, divisor, &v.remainder)

	// Round half to even. A remainder sets the lowest bit, so that it is no tie.
	q := v.quotient.Uint64() | uint64(v.remainder.Sign())
	drop := max(bits.Len64(q)-mantissaBits, minExponent-exponent)
	q += 1<<(drop-1) - 1 + q>>drop&1
	return math.Ldexp(float64(q>>drop), exponent+drop)
}

// isCanonical reports whether a number with no exponent is, at a glance, written
// as appendNumber would write it.
func isCanonical(text []byte) bool {
	if len(text) > 15 {
		return false
	}
	magnitude := bytes.TrimPrefix(text, []byte("-"))
	whole, fraction := cutDigits(magnitude)
	if len(fraction) == 0 {
		return whole[0] != '0' || len(text) == 1
	}
	return text[len(text)-1] != '0' && !bytes.HasPrefix(magnitude, []byte("0.000000"))
}

// appendNumber writes a valid JSON number that does not overflow as ECMAScript
// writes the float64 nearest to it.
func appendNumber(dst, text []byte) []byte {
	// A float64 tells apart all numbers of 15 digits, so theirs are the shortest.
	d := parseDecimal(text)
	if d.len() <= 15 && d.point >= minNormalPoint {
		return d.append(dst)
	}
	var buf [32]byte
	shortest := parseDecimal(strconv.AppendFloat(buf[:0], d.float(), 'e', -1, 64))
	return shortest.append(dst)
}

// append lays out d as ECMAScript's Number::toString does.
func (d *decimal) append(dst []byte) []byte {
	const zeros = "00000000000000000000"
	n := d.len()
	if n == 0 {
		return append(dst, '0')
	}
	if d.negative {
		dst = append(dst, '-')
	}
	switch {
	case n <= d.point && d.point <= 21:
		return append(d.appendDigits(dst, n), zeros[:d.point-n]...)
	case 0 < d.point && d.point <= 21:
		return d.appendDigits(dst, d.point)
	case -6 < d.point && d.point <= 0:
		return d.appendDigits(append(append(dst, "0."...), zeros[:-d.point]...), n)
	case d.point > 0:
		dst = append(d.appendDigits(dst, 1), "e+"...)
	default:
		dst = append(d.appendDigits(dst, 1), 'e')
	}
	return strconv.AppendInt(dst, int64(d.point-1), 10)
}

// appendDigits writes the digits, with a point before the one at that index.
func (d *decimal) appendDigits(dst []byte, point int) []byte {
	for i := range d.len() {
		if i == point {
			dst = append(dst, '.')
		}
		dst = append(dst, d.digit(i))
	}
	return dst
}
