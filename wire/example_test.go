package wire_test

import (
	"fmt"
	"log"

	"trimset.dev/trimset/wire"
)

func Example() {
	var request wire.Request
	err := request.Read(wire.SystemOne, []byte(`{"state":"Charged twice","questions":{"team":{"options":["billing","tech"]}}}`))
	if err != nil {
		log.Fatal(err)
	}
	asked, err := wire.ParseQuestions(wire.SystemOne, request.Questions)
	if err != nil {
		log.Fatal(err)
	}
	var reply wire.Reply
	err = reply.Read(wire.SystemOne, []byte(`{"answers":{"team":{"probabilities":{"tech":0.25,"billing":0.75}}}}`), asked)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(asked[0].Question.Top(reply.Answers[0].Probabilities))
	// Output: billing 0.75
}
