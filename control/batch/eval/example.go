package eval

import (
	"maps"
	"slices"
	"strconv"
	"unicode/utf8"

	"trimset.dev/trimset/control/internal/strict"
	"trimset.dev/trimset/sink/row"
	"trimset.dev/trimset/sink/store"
	"trimset.dev/trimset/wire"
)

func pointerTo(example int) string { return "/examples/" + strconv.Itoa(example) }

func (x *Example) read(m *strict.Members, q *wire.Question) error {
	m.Need("state", &x.State)
	x.Ref, x.Session = m.Text("external_ref", wire.MaxRefLen), m.Text("session", wire.MaxSessionLen)
	m.Take("repeat", &x.Repeat)
	if m.Take("label", &x.Label) && !store.Fits(x.Label, q) {
		m.Fail("label", "must be an answer to the question")
	}
	if m.Take("tags", &x.Tags) && len(x.Tags) > wire.MaxTags {
		m.Fail("tags", "must have at most %d members", wire.MaxTags)
	}
	for key, value := range x.Tags {
		if !row.IsTagKey(key) || utf8.RuneCountInString(value) > wire.MaxTagValueLen {
			m.Fail("tags", "must have keys that match [A-Za-z0-9_.-]{1,64}, and values of at most %d characters", wire.MaxTagValueLen)
		}
	}
	if p := m.Close(); p != nil {
		return p
	}
	return nil
}

// allowedTags returns those that the project stores, which with a nil list is all.
func (x *Example) allowedTags(allowed map[string]bool) (tags []row.Tag) {
	for _, key := range slices.Sorted(maps.Keys(x.Tags)) {
		if allowed == nil || allowed[key] {
			tags = append(tags, row.Tag{Key: key, Value: x.Tags[key]})
		}
	}
	return tags
}
