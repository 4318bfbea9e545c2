package splice

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"trimset.dev/trimset/wire/injson"
)

// A Swap says that an answer of the second reply replaces one of the first.
type Swap struct {
	Name     string // of the question, for a format that answers by name
	From, To int    // its places in the second request and in the first
}

// Replies returns the first reply with some answers from the second, and what both used.
// If model is not empty, the reply names it.
func Replies(first, second []byte, swaps []Swap, model string) []byte {
	var other container
	within(second, "answers", "result", func(c *container) { other = *c })
	theirs := parse(other.get("answers"))
	return within(first, "answers", "result", func(c *container) {
		answers := parse(c.get("answers"))
		for _, s := range swaps {
			if answers.open == '[' {
				answers.members[s.To] = theirs.members[s.From]
			} else {
				answers.set(s.Name, theirs.get(s.Name))
			}
		}
		c.set("answers", answers.bytes())
		if model != "" {
			c.set("model", injson.AppendQuoted(nil, []byte(model)))
		}
		for _, path := range usagePaths {
			add(c, &other, path)
		}
	})
}

// usagePaths are where hosts say what a call used.
var usagePaths = [][]string{
	{"usage"}, {"prompt_eval_cached_count"}, {"providerMetadata", "gateway", "cost"}, {"provider_metadata", "gateway", "cost"},
}

// add adds what other has at a path to what c has there.
func add(c, other *container, path []string) {
	ours, theirs := c.get(path[0]), other.get(path[0])
	if theirs == nil {
		return
	}
	if len(path) == 1 {
		c.set(path[0], sum(ours, theirs))
		return
	}
	if inner, their := parse(ours), parse(theirs); inner.open == '{' {
		add(&inner, &their, path[1:])
		c.set(path[0], inner.bytes())
	}
}

// sum adds two numbers, or two objects member by member. Of anything else it keeps the first that is given.
func sum(a, b []byte) []byte {
	if a == nil || string(a) == "null" {
		return b
	}
	if ours, theirs := parse(a), parse(b); ours.open == '{' && theirs.open == '{' {
		for _, m := range theirs.members {
			i := slices.IndexFunc(ours.members, func(own member) bool { return meaning(own.name) == meaning(m.name) })
			if i < 0 {
				ours.members = append(ours.members, m)
			} else {
				ours.members[i].value = sum(ours.members[i].value, m.value)
			}
		}
		return ours.bytes()
	}
	x, isX := number(a)
	y, isY := number(b)
	if !isX || !isY || x+y > maxAmount {
		return a
	}
	total := strconv.AppendFloat(nil, x+y, 'g', 15, 64) // which drops the noise of adding decimals
	if a[0] == '"' {
		return injson.AppendQuoted(nil, total)
	}
	return total
}

// maxAmount is below where a whole number would be written with an exponent.
const maxAmount = 1e14

// number reads an amount, which one host writes as a string.
func number(value []byte) (float64, bool) {
	f, err := strconv.ParseFloat(strings.Trim(string(value), `"`), 64)
	return f, err == nil && f >= 0
}

var spellings = map[string]string{
	"inputTokens": "input_tokens", "prompt_tokens": "input_tokens", "outputTokens": "output_tokens", "completion_tokens": "output_tokens",
	"totalTokens": "total_tokens", "prompt_tokens_details": "input_tokens_details",
}

// meaning is the same for the names that hosts give one count.
func meaning(name []byte) string { return cmp.Or(spellings[string(name)], string(name)) }
