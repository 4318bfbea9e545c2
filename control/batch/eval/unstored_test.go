package eval

import (
	"testing"

	"trimset.dev/trimset/sink/row"
)

func TestAnswersThatCouldNotBeStoredAreNotPaidForAgain(t *testing.T) {
	s, subjects := new(Service), []subject{{question: "lost"}, {question: "landed"}, {question: "never asked"}}
	mine := map[subject]bool{subjects[0]: true, subjects[1]: true, subjects[2]: true}
	request := func() *evaluation {
		return &evaluation{
			Service: s, Request: &Request{Examples: make([]Example, 3)}, subjects: subjects,
			reply: Reply{Results: make([]Result, 3)}, fresh: map[int]*row.Call{},
		}
	}
	failed := request()
	for i := range 2 {
		failed.fresh[i], failed.reply.Results[i].Paid = &row.Call{ModelServed: "m"}, true
	}
	failed.setAside()

	again := request()
	again.reply.Results[1].Answer = new(Answer)
	again.reclaim(mine)
	if r := again.reply.Results; len(again.fresh) != 1 || again.fresh[0] != failed.fresh[0] || !r[0].Paid || !r[1].Paid || r[2].Paid {
		t.Errorf("it would store %v, and reports %+v", again.fresh, r)
	}
	later := request()
	later.reclaim(mine)
	if len(later.fresh) > 0 {
		t.Error("an answer was taken up twice")
	}
}
