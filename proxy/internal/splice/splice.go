// Package splice rewrites the JSON of a call for another model, and joins that
// model's reply to the first. Values that it does not change keep their bytes.
// It takes only JSON that wire has read.
package splice

import (
	"bytes"
	"slices"

	"trimset.dev/trimset/wire/injson"
)

// A member is one of an object, or with no name an element of a list.
type member struct{ name, value []byte }

// A container is an object or a list, taken apart.
type container struct {
	open    byte // '{' or '[', and 0 for any other value
	members []member
}

func parse(value []byte) (c container) {
	s := injson.New(value)
	open := s.Peek()
	if open != '{' && open != '[' {
		return c
	}
	c.open = open
	for more := s.Enter(open); more; more = s.Next(c.closing()) {
		var m member
		if open == '{' {
			m.name = bytes.Clone(s.Key())
		}
		m.value = s.Raw()
		if m.value == nil {
			m.value = []byte("null")
		}
		c.members = append(c.members, m)
	}
	return c
}

func (c *container) closing() byte {
	if c.open == '[' {
		return ']'
	}
	return '}'
}

func (c *container) bytes() []byte {
	out := []byte{c.open}
	for i, m := range c.members {
		if i > 0 {
			out = append(out, ',')
		}
		if c.open == '{' {
			out = append(injson.AppendQuoted(out, m.name), ':')
		}
		out = append(out, m.value...)
	}
	return append(out, c.closing())
}

// get returns the last value under a name, which is the one that counts, or nil.
func (c *container) get(name string) []byte {
	for _, m := range slices.Backward(c.members) {
		if string(m.name) == name {
			return m.value
		}
	}
	return nil
}

// set replaces every value under a name, or adds one.
func (c *container) set(name string, value []byte) {
	if c.get(name) == nil {
		c.members = append(c.members, member{[]byte(name), value})
	}
	for i, m := range c.members {
		if string(m.name) == name {
			c.members[i].value = value
		}
	}
}

// within applies edit to the object that holds a member: the outermost, or one that some hosts wrap in it.
func within(object []byte, name, wrapper string, edit func(*container)) []byte {
	c := parse(object)
	switch {
	case c.open != '{':
		return object
	case parse(c.get(name)).open != 0:
		edit(&c)
	case c.get(wrapper) != nil:
		c.set(wrapper, within(c.get(wrapper), name, wrapper, edit))
	}
	return c.bytes()
}
