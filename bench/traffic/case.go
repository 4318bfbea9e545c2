package traffic

import (
	"fmt"
	"math/rand/v2"

	"github.com/goccy/go-json"

	"trimset.dev/trimset/wire"
)

// A Use is one kind of application.
type Use struct {
	Name   string
	Setups []Setup // one for each question of a call, in order

	questions func(*rand.Rand) string
	tags      []string // each case has one
}

// A Setup is what suits one of a use's questions.
type Setup struct {
	Name     string          // that it is asked under
	About    string          // what it decides, in a few words
	Settings json.RawMessage // a merge patch of the question's settings
	Target   Target

	rates []float64 // of its Answers; nil where the options vary
}

// A Target is a risk target as the compile route takes it.
type Target struct {
	Kind   string  `json:"kind"`
	Metric string  `json:"metric"`
	Alpha  float64 `json:"alpha"`
	Delta  float64 `json:"delta"`
}

// A Case is one call and the truth about it.
type Case struct {
	Request []byte       // the body to post to Path
	Ref     string       // for X-Trimset-External-Ref; no other case has it
	Tags    string       // for X-Trimset-Tags
	Labels  []wire.Label // the true answers, in the order of the use's Setups
}

// Case returns case n of a seed, which is the same every time. The cases of a
// use are independent draws from one distribution, whatever their seed.
func (u Use) Case(seed uint64, n int) Case {
	ref := fmt.Sprintf("%s-%d-%d", u.Name, seed, n)
	random := dice("case", ref)
	state, questions := fmt.Appendf(nil, `"Synthetic case %s"`, ref), u.questions(random)
	c := Case{
		Request: fmt.Appendf(nil, `{"state":%s,"questions":%s}`, state, questions),
		Ref:     ref,
		Tags:    "use=" + u.Name + "," + u.tags[random.IntN(len(u.tags))],
	}
	for _, asked := range parse(questions) {
		c.Labels = append(c.Labels, Answers(asked.Question)[Truth(state, asked.Question)])
	}
	return c
}
