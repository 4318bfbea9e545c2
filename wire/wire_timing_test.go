package wire_test

import (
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
	run(b, body, func() error { return r.Read(wire.SystemOne, body) })
}

func BenchmarkParseQuestions(b *testing.B) {
	var r wire.Request
	if err := r.Read(wire.SystemOne, []byte(referenceRequest)); err != nil {
		b.Fatal(err)
	}
	run(b, r.Questions, func() error { _, err := wire.ParseQuestions(wire.SystemOne, r.Questions); return err })
}

func BenchmarkReply(b *testing.B) {
	asked := ask(b, wire.SystemOne, `{"intent":{"options":["card_kept","atm_other","cash_refused"]}}`)
	var r wire.Reply
	body := []byte(referenceReply)
	run(b, body, func() error { return r.Read(wire.SystemOne, body, asked) })
}

func BenchmarkStateHash(b *testing.B) {
	turn := `{"role":"user","content":"` + strings.Repeat(`Where is my order? It was due on Monday.\n`, 11) + `"},`
	for name, state := range map[string]string{
		"sentence":     `"Customer: the machine on Mill Street kept my card today."`,
		"conversation": "[" + strings.Repeat(turn, 64) + "null]",
		"accented":     "[" + strings.Repeat(strings.ReplaceAll(turn, "Monday", "lundi passé"), 64) + "null]",
	} {
		b.Run(name, func(b *testing.B) {
			hasher, state := wire.NewStateHasher([]byte("key")), []byte(state)
			run(b, state, func() error { _, err := hasher.Sum(state); return err })
		})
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
