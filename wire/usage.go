package wire

import (
	"math"

	"trimset.dev/trimset/wire/injson"
)

// Usage is what a call used. What the reply does not state is negative.
type Usage struct {
	InputTokens  int64 // cached ones included
	CachedTokens int64
	OutputTokens int64
	CostUSD      float64
}

var noUsage = Usage{InputTokens: -1, CachedTokens: -1, OutputTokens: -1, CostUSD: -1}

// or takes from other what u does not state.
func (u Usage) or(other Usage) Usage {
	return Usage{
		InputTokens:  statedOr(u.InputTokens, other.InputTokens),
		CachedTokens: statedOr(u.CachedTokens, other.CachedTokens),
		OutputTokens: statedOr(u.OutputTokens, other.OutputTokens),
		CostUSD:      statedOr(u.CostUSD, other.CostUSD),
	}
}

func statedOr[T int64 | float64](v, other T) T {
	if v < 0 {
		return other
	}
	return v
}

// readUsage reads a reply's "usage". The vendors' own spelling counts before a gateway's.
func readUsage(s *injson.Scanner) Usage {
	u, respelt := noUsage, noUsage
	for more := s.Enter('{'); more; more = s.Next('}') {
		switch string(s.Key()) {
		case "input_tokens":
			u.InputTokens = readTokens(s)
		case "output_tokens":
			u.OutputTokens = readTokens(s)
		case "input_tokens_details":
			u.CachedTokens = readCachedTokens(s)
		case "cost":
			u.CostUSD = readCost(s)
		case "inputTokens", "prompt_tokens":
			respelt.InputTokens = readTokens(s)
		case "outputTokens", "completion_tokens":
			respelt.OutputTokens = readTokens(s)
		case "prompt_tokens_details":
			respelt.CachedTokens = readCachedTokens(s)
		case "prompt_eval_cached_count":
			respelt.CachedTokens = readTokens(s)
		default:
			s.Skip()
		}
	}
	return u.or(respelt)
}

func readTokens(s *injson.Scanner) int64 {
	if n, ok := s.Float(); ok && 0 <= n && n <= math.MaxUint32 && n == math.Trunc(n) {
		return int64(n)
	}
	return -1
}

func readCachedTokens(s *injson.Scanner) int64 {
	tokens := int64(-1)
	for more := s.Enter('{'); more; more = s.Next('}') {
		if string(s.Key()) == "cached_tokens" {
			tokens = readTokens(s)
		} else {
			s.Skip()
		}
	}
	return tokens
}

// readCost reads a number, or a string that holds one.
func readCost(s *injson.Scanner) float64 {
	var cost float64
	var ok bool
	if s.Peek() == '"' {
		inner := injson.New(s.Text())
		cost, ok = inner.Float()
		ok = ok && inner.Finish() == nil
	} else {
		cost, ok = s.Float()
	}
	if !ok || cost < 0 {
		return -1
	}
	return cost
}

// readGatewayCost reads Vercel's {"gateway": {"cost": …}}.
func readGatewayCost(s *injson.Scanner) float64 {
	cost := -1.0
	for more := s.Enter('{'); more; more = s.Next('}') {
		if string(s.Key()) != "gateway" {
			s.Skip()
			continue
		}
		for more := s.Enter('{'); more; more = s.Next('}') {
			if string(s.Key()) == "cost" {
				cost = readCost(s)
			} else {
				s.Skip()
			}
		}
	}
	return cost
}
