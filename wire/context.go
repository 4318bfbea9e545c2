package wire

import (
	"bytes"
	"fmt"
	"slices"

	"trimset.dev/trimset/wire/injson"
)

var errLongContext = fmt.Errorf("the context, counted once for each question, is over %d bytes", MaxContextBytes)

// contextMembers are the members of a request that change what its questions
// mean, or how they are put to the model. Other members are left out: one that
// varies, such as a user's id, would make every call a new question, and would
// be stored with it.
var contextMembers = [...]string{"instructions", "system", "temperature", "chat_template_kwargs", "prompt_format_version"}

// joinContext returns an object of the members that are not nil, or nil if none is.
func joinContext(members *[len(contextMembers)][]byte, assets []byte) (context []byte) {
	for i, value := range members {
		if value != nil {
			context = withMember(context, contextMembers[i], value)
		}
	}
	if assets != nil {
		context = withMember(context, "assets", assets)
	}
	return context
}

// withMember adds to an object, which may be nil, in place.
func withMember(object []byte, name string, value []byte) []byte {
	object = slices.Grow(object, len(`{"":}`)+len(name)+len(value))
	if len(object) == 0 {
		object = append(object, '{')
	} else {
		object[len(object)-1] = ','
	}
	object = append(injson.AppendQuoted(object, []byte(name)), ':')
	return append(append(object, value...), '}')
}

// An asset is a part of a request that has a name.
type asset struct {
	name   []byte // text, in NFC
	digest []byte // JSON
}

// splitContext parts a request's context into what all its questions share, and
// the assets, each of which belongs only to the questions that name it.
func splitContext(context []byte) (shared []byte, assets []asset) {
	if context == nil {
		return nil, nil
	}
	s := injson.New(context)
	for more := s.Enter('{'); more; more = s.Next('}') {
		if key := s.Key(); string(key) != "assets" {
			shared = withMember(shared, string(key), orNull(s.Raw()))
			continue
		}
		for more := s.Enter('{'); more; more = s.Next('}') {
			assets = append(assets, asset{name: s.Key(), digest: s.Raw()})
		}
	}
	return shared, assets
}

func withAssets(shared, assets []byte) []byte {
	return withMember(bytes.Clone(shared), "assets", assets)
}

// assetsNamedBy returns an object of the assets whose names occur in the
// strings of q's definition, or nil if none does. q may be nil.
func assetsNamedBy(q *Question, assets []asset) (named []byte) {
	if q == nil || len(assets) == 0 {
		return nil
	}
	var wording []byte
	s := injson.New([]byte(q.definition))
	for more := s.Enter('{'); more; more = s.Next('}') {
		if key := s.Key(); string(key) == "schema" || string(key) == "type" {
			s.Skip()
		} else {
			wording = appendStrings(wording, s)
		}
	}
	for _, a := range assets {
		if len(a.name) > 0 && bytes.Contains(wording, a.name) {
			named = withMember(named, string(a.name), a.digest)
		}
	}
	return named
}

// appendStrings appends the strings in the next value, but not its keys. Each
// ends in a byte that UTF-8 never has, so that no name spans two.
func appendStrings(dst []byte, s *injson.Scanner) []byte {
	switch s.Peek() {
	case '{':
		for more := s.Enter('{'); more; more = s.Next('}') {
			s.Key()
			dst = appendStrings(dst, s)
		}
	case '[':
		for more := s.Enter('['); more; more = s.Next(']') {
			dst = appendStrings(dst, s)
		}
	default:
		dst = append(append(dst, s.Text()...), 0xFF)
	}
	return dst
}
