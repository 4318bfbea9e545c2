package compile

import (
	"cmp"
	"slices"

	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/wire"
)

// A segment is a part of the traffic that has rules of its own. Without By, the
// rest is all of it.
type segment struct {
	value  string   // a tag's value, an option as JSON, or "" for the rest
	curves []*curve // by rule
}

func (s segment) len() int { return len(s.curves[0].points) }

// values counts the items by what a target's segments go by.
type values struct {
	largestFirst []*value
	of           []*value // by item; nil for one without the tag
}

type value struct {
	name    string
	items   int
	segment int // in the latest division
}

func (s *study) countValues() (v values) {
	by := s.target.By
	if by == nil {
		return v
	}
	var options []string
	for i := 0; by.Tag == "" && i < s.Question.Len(); i++ {
		options = append(options, s.Question.Label(i).JSON())
	}
	named := map[string]*value{}
	v.of = make([]*value, s.items.Len())
	for i := range v.of {
		it := s.items.Item(i)
		name := it.Tag
		if by.Tag == "" {
			name = options[top(it.P)]
		}
		if name == "" {
			continue
		}
		v.of[i] = named[name]
		if v.of[i] == nil {
			v.of[i] = &value{name: name}
			named[name] = v.of[i]
			v.largestFirst = append(v.largestFirst, v.of[i])
		}
		v.of[i].items++
	}
	slices.SortFunc(v.largestFirst, func(a, b *value) int {
		if a.items != b.items {
			return b.items - a.items
		}
		return cmp.Compare(a.name, b.name)
	})
	return v
}

// segmentSize is the number of items that each of n values needs for a segment
// of its own, beside the rest.
func (s *study) segmentSize(t test, n int) float64 {
	return 4 * t.fewest(s.target.Delta/float64(n+1))
}

// ownSegments returns the values that get a segment, in order. No label has a say.
func (s *study) ownSegments(t test) (own []string) {
	for i, v := range s.values.largestFirst {
		if i == gate.MaxSegments && s.target.By.Tag != "" || float64(v.items) < s.segmentSize(t, i+1) {
			break
		}
		own = append(own, v.name)
	}
	slices.Sort(own)
	return own
}

// divide returns a segment for each of the values, which are in order, and then the rest.
func (s *study) divide(own []string) []segment {
	segments := make([]segment, len(own)+1)
	for i, name := range own {
		segments[i].value = name
	}
	for _, v := range s.values.largestFirst {
		var found bool
		v.segment, found = slices.BinarySearch(own, v.name)
		if !found {
			v.segment = len(own)
		}
	}
	for _, r := range s.rankings {
		parts := [][]point{r.points}
		if len(own) > 0 {
			parts = make([][]point, len(segments))
			for _, p := range r.points {
				i := len(own)
				if v := s.values.of[p.item]; v != nil {
					i = v.segment
				}
				parts[i] = append(parts[i], p)
			}
		}
		for i, points := range parts {
			segments[i].curves = append(segments[i].curves, s.newCurve(r, points))
		}
	}
	return segments
}

// restHasChanged reports whether the sample's rest is unlike the one that the policy would gate.
// From a time with no tags it has the cases of every value, which now have segments of their own.
func (s *study) restHasChanged(segments []segment) bool {
	if s.TaggedSince.IsZero() || len(segments) == 1 {
		return false
	}
	untagged := s.items.Len()
	for _, v := range s.values.largestFirst {
		untagged -= v.items
	}
	return 20*untagged >= segments[len(segments)-1].len()
}

// layOut writes each segment's choice as a policy holds it. A segment that
// failed is listed too, or it would get the rules of the rest.
func (s *study) layOut(segments []segment, choices []choice) ([]gate.Rule, *gate.Segments) {
	own, rest := segments[:len(segments)-1], choices[len(choices)-1]
	switch by := s.target.By; {
	case by == nil:
		return rest.rules(), nil
	case by.Tag != "":
		byTag := &gate.Segments{Tag: by.Tag, Values: make([]gate.Segment, len(own)), Rest: rest.rules()}
		for i, seg := range own {
			byTag.Values[i] = gate.Segment{Value: seg.value, Rules: choices[i].rules()}
		}
		return []gate.Rule{}, byTag
	}

	threshold := func(c choice) float64 {
		if c[0].curve == nil {
			return gate.Never
		}
		return c[0].threshold
	}
	rule := s.rankings[0].rule
	rule.Threshold = threshold(rest)
	for i, seg := range own {
		rule.PerOption = append(rule.PerOption, gate.OptionThreshold{Value: s.option(seg), Threshold: threshold(choices[i])})
	}
	return []gate.Rule{rule}, nil
}

// option returns the option that has a segment.
func (s *study) option(seg segment) wire.Label {
	for i := range s.Question.Len() {
		if option := s.Question.Label(i); option.JSON() == seg.value {
			return option
		}
	}
	return wire.Label{}
}
