package console

import (
	"math"
	"regexp"
	"strconv"
	"testing"
)

type colour [3]float64 // red, green and blue, from 0 to 1

func parseColour(t *testing.T, hex string) (c colour) {
	t.Helper()
	for i := range c {
		n, err := strconv.ParseUint(hex[2*i:2*i+2], 16, 8)
		if err != nil {
			t.Fatal(err)
		}
		c[i] = float64(n) / 255
	}
	return c
}

// luminance is as WCAG 2 defines it.
func (c colour) luminance() (sum float64) {
	for i, weight := range []float64{0.2126, 0.7152, 0.0722} {
		linear := c[i] / 12.92
		if c[i] > 0.04045 {
			linear = math.Pow((c[i]+0.055)/1.055, 2.4)
		}
		sum += weight * linear
	}
	return sum
}

func TestBadgesHaveEnoughContrast(t *testing.T) {
	badge := regexp.MustCompile(`\.badge \{.*color: var\(--tone, var\(--(\w+)\)\); background: color-mix\(in srgb, currentColor (\d+)%, var\(--(\w+)\)\)`).FindStringSubmatch(style)
	if badge == nil {
		t.Fatal("a badge is no longer its tone on a tint of that")
	}
	percent, _ := strconv.ParseFloat(badge[2], 64) // It is all digits.
	tones := []string{badge[1]}
	for _, m := range regexp.MustCompile(`--tone: var\(--(\w+)\)`).FindAllStringSubmatch(style, -1) {
		tones = append(tones, m[1])
	}
	for i, scheme := range []string{"light", "dark"} {
		palette := map[string]colour{}
		for _, m := range regexp.MustCompile(`--(\w+): light-dark\(#(\w{6}), #(\w{6})\)`).FindAllStringSubmatch(style, -1) {
			palette[m[1]] = parseColour(t, m[2+i])
		}
		for _, tone := range tones {
			ink, ground := palette[tone], palette[badge[3]]
			for channel := range ground {
				ground[channel] += (ink[channel] - ground[channel]) * percent / 100
			}
			a, b := ink.luminance()+0.05, ground.luminance()+0.05
			if ratio := max(a, b) / min(a, b); ratio < 4.5 {
				t.Errorf("a %s badge in the %s scheme has a contrast of %.2f", tone, scheme, ratio)
			}
		}
	}
}
