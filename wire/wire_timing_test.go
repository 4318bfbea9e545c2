package wire_test

import (
	"iter"
	"maps"
	"slices"
	"strings"
	"testing"

	"trimset.dev/trimset/wire"
)

// A call of the usual size: one question with three options.
const (
	referenceRequest = `{"state":"Customer: the machine on Mill Street kept my card today.","questions":{"intent":{"type":"choice",
"instructions":"Which support desk should take this call?","criteria":{"card_kept":"A cash machine did not give the card back",
"atm_other":"Any other question about a cash machine","cash_refused":"A withdrawal was turned down at the machine"}}}}`
	referenceReply = `{"model":"m-1","answers":{"intent":{"type":"choice","choice":"card_kept","confidence":0.9127,
"probabilities":{"card_kept":0.9127,"atm_other":0.0661,"cash_refused":0.0212}}},"usage":{"input_tokens":61,"output_tokens":0}}`
)

func BenchmarkRequest(b *testing.B) {
	var r wire.Request
	body := []byte(referenceRequest)
	b.Run("same questions", func(b *testing.B) {
		run(b, body, func() error { return r.Read(wire.SystemOne, body) })
	})
	b.Run("new questions", func(b *testing.B) {
		letter := &body[strings.LastIndex(referenceRequest, "machine")]
		run(b, body, func() error { *letter ^= 1; return r.Read(wire.SystemOne, body) })
	})
}

func BenchmarkParseQuestions(b *testing.B) {
	var r wire.Request
	if err := r.Read(wire.SystemOne, []byte(referenceRequest)); err != nil {
		b.Fatal(err)
	}
	run(b, r.Questions, func() error { _, err := wire.ParseQuestions(wire.SystemOne, r.Questions); return err })
}

func BenchmarkReply(b *testing.B) {
	const question = `"intent%d":{"options":["card_kept","atm_other","cash_refused"]}`
	const answer = `"intent%d":{"type":"choice","choice":"card_kept","confidence":0.9127,` +
		`"probabilities":{"card_kept":0.9127,"atm_other":0.0661,"cash_refused":0.0212}}`
	asked := ask(b, wire.SystemOne, "{"+numbered(20, question)+"}")
	compact := `{"model":"m-1","answers":{` + numbered(20, answer) + `},"usage":{"input_tokens":61,"output_tokens":0}}`
	for name, body := range sorted(map[string]string{
		"compact":   compact,
		"spaced":    strings.NewReplacer(",", ", ", ":", ": ").Replace(compact),
		"unrounded": strings.NewReplacer("0.9127", "0.9127000000123456", "0.0661", "0.06610000001234567", "0.0212", "0.021200000012345678").Replace(compact),
	}) {
		b.Run(name, func(b *testing.B) {
			var r wire.Reply
			run(b, body, func() error { return r.Read(wire.SystemOne, body, asked) })
		})
	}
}

func BenchmarkReadAndHash(b *testing.B) {
	const line = `I put the card into the machine at the caf\u00e9 on Hauptstra\u00dfe, and it said \"please wait\" for some minutes.\n` +
		`Then the screen went back to the start, and nothing came out. Which of the steps below have you tried so far? `
	conversation := func(line string) string {
		turn := `{"role": "user", "content": "` + strings.Repeat(line, 3) + `"}, `
		return "[" + strings.Repeat(turn, 32<<10/len(turn)) + "null]"
	}
	benchmarkStates(b, map[string]string{
		"sentence":     `"Customer: the machine on Mill Street kept my card today."`,
		"conversation": conversation(line),
		"unescaped":    conversation(strings.NewReplacer(`\u00e9`, "é", `\u00df`, "ß").Replace(line)),
		"dashes":       conversation(strings.ReplaceAll(line, ", and", `\u2014and`)),
		"Chinese":      conversation(strings.Repeat(`\u6211\u7684\u5361\u88ab\u541e\u4e86\u3002`, 5)),
		"records":      "[" + numbered(400, `{"id": %d, "name": "Mill Street", "open": true, "balance": 1250.75}`) + "]",
	})
}

// BenchmarkCostly shows that no input costs out of proportion to its size.
func BenchmarkCostly(b *testing.B) {
	b.Run("state", func(b *testing.B) { benchmarkStates(b, costlyStates()) })
	for name, questions := range sorted(costlyQuestions()) {
		b.Run("questions/"+name, func(b *testing.B) {
			run(b, questions, func() error { _, err := wire.ParseQuestions(wire.SystemOne, questions); return err })
		})
	}
	replies, asked := costlyReplies(b)
	for name, body := range sorted(replies) {
		b.Run("reply/"+name, func(b *testing.B) {
			var r wire.Reply
			run(b, body, func() error { return r.Read(wire.SystemOne, body, asked) })
		})
	}
}

func benchmarkStates(b *testing.B, states map[string]string) {
	b.Helper()
	for name, state := range sorted(states) {
		b.Run(name, func(b *testing.B) {
			var r wire.Request
			hasher, body := wire.NewStateHasher([]byte("key")), withState(string(state))
			run(b, body, func() error { return r.ReadAndHash(wire.SystemOne, body, hasher) })
		})
	}
}

func sorted(inputs map[string]string) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		for _, name := range slices.Sorted(maps.Keys(inputs)) {
			if !yield(name, []byte(inputs[name])) {
				return
			}
		}
	}
}

func run(b *testing.B, input []byte, f func() error) {
	b.Helper()
	b.ReportAllocs()
	b.SetBytes(int64(len(input)))
	for b.Loop() {
		if err := f(); err != nil {
			b.Fatal(err)
		}
	}
}
