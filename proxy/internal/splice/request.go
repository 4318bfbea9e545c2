package splice

import (
	"slices"

	"trimset.dev/trimset/wire"
	"trimset.dev/trimset/wire/injson"
)

// WithModel returns a request with its "model" replaced or added.
func WithModel(request []byte, model string) []byte {
	c := parse(request)
	others := slices.DeleteFunc(c.members, func(m member) bool { return string(m.name) == "model" })
	c = container{'{', slices.Insert(others, 0, member{[]byte("model"), injson.AppendQuoted(nil, []byte(model))})}
	return c.bytes()
}

// WithQuestions returns a request with only the questions at some places among those asked, which rise.
func WithQuestions(request []byte, asked []wire.Asked, places []int) []byte {
	return within(request, "questions", "input", func(c *container) {
		all := parse(c.get("questions"))
		kept := container{open: all.open}
		for _, i := range places {
			if all.open == '[' {
				kept.members = append(kept.members, all.members[i])
			} else {
				kept.set(asked[i].Name, all.get(asked[i].Name))
			}
		}
		c.set("questions", kept.bytes())
	})
}
