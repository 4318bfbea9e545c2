package gate_test

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/goccy/go-json"
	"github.com/google/uuid"

	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/wire"
)

var (
	spam     = must(wire.ParseQuestion([]byte(`{"schema":"question/1","type":"noul","instructions":"Is it spam?","noul":{"true":null,"false":null}}`)))
	reworded = must(wire.ParseQuestion([]byte(`{"schema":"question/1","type":"noul","instructions":"Is it junk?","noul":{"true":null,"false":null}}`)))
	urgency  = must(wire.ParseQuestion([]byte(`{"schema":"question/1","type":"score","instructions":"How urgent?","levels":[
		{"label":"low","description":null},{"label":"medium","description":null},{"label":"high","description":null}]}`)))
	desk  = choice("Which desk?", `"sales"`, `"legal"`, `true`, `"true"`)
	tools = choice("Which tool?")

	// SHA-256 of the first id's text, as a share of 2^64, is 0.8 or more, and
	// of the second it is below 0.1.
	plainID, auditedID = findID(0.8, 1), findID(0, 0.1)

	accept   = gate.Rule{ID: "accept", Action: gate.Accept, Scalar: gate.ScalarP, Op: gate.Below, Threshold: 0.25}
	block    = gate.Rule{ID: "block", Action: gate.Block, Scalar: gate.ScalarP, Op: gate.AtLeast, Threshold: 0.75}
	selectAt = gate.Rule{ID: "select", Action: gate.Select, Scalar: gate.ScalarTop, Op: gate.AtLeast, Threshold: 0.5}
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func choice(instructions string, options ...string) *wire.Question {
	for i, option := range options {
		options[i] = `{"value":` + option + `,"description":null}`
	}
	return must(wire.ParseQuestion(fmt.Appendf(nil,
		`{"schema":"question/1","type":"choice","instructions":%q,"options":[%s]}`, instructions, strings.Join(options, ","))))
}

func manyTools(n int) *wire.Question {
	options := make([]string, n)
	for i := range options {
		options[i] = fmt.Sprintf(`"tool%d"`, i)
	}
	return choice("Which tool?", options...)
}

func draw(id uuid.UUID) float64 {
	var share float64
	hash := sha256.Sum256([]byte(id.String()))
	for i := 7; i >= 0; i-- {
		share = (share + float64(hash[i])) / 256
	}
	return share
}

func findID(lo, hi float64) uuid.UUID {
	for id := uuid.MustParse("019b0000-abcd-7def-8000-000000000000"); ; id[15]++ {
		if d := draw(id); lo <= d && d < hi {
			return id
		}
	}
}

// policy returns a valid manual policy for the model "m".
func policy(q *wire.Question, rules ...gate.Rule) *gate.Policy {
	return &gate.Policy{
		Schema: gate.PolicySchema, QuestionID: q.ID(), ModelServed: "m", Type: q.Type(), Version: 3,
		CreatedAt:   time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC),
		Calibration: gate.Calibration{Method: gate.Identity}, Rules: rules, FallbackAction: gate.Escalate,
		Guarantee: gate.Guarantee{Status: gate.NoGuarantee, Reason: "manual"},
	}
}

// bundle seals the policies and lists them, with a name for each test question
// but the reworded one.
func bundle(policies ...*gate.Policy) *gate.Bundle {
	b := &gate.Bundle{Questions: map[string]gate.BundleQuestion{}}
	for name, q := range map[string]*wire.Question{"spam": spam, "urgency": urgency, "desk": desk, "tool": tools} {
		b.Questions[name] = gate.BundleQuestion{QuestionID: q.ID(), Definition: q}
	}
	for _, p := range policies {
		must(0, p.Seal())
		b.Policies = append(b.Policies, gate.BundlePolicy{Policy: p, GuaranteeStatus: p.Guarantee.Status})
	}
	return b
}

func encode(b *gate.Bundle) []byte {
	must(0, b.Seal())
	return must(json.Marshal(b))
}

func load(tb testing.TB, b *gate.Bundle) *gate.Gate {
	tb.Helper()
	g, err := gate.Load(encode(b), nil)
	if err != nil || g.Warnings() != nil {
		tb.Fatalf("Load: %v, warnings %v", err, g.Warnings())
	}
	return g
}

func ask(name string, probabilities ...float64) gate.Call {
	return gate.Call{Name: name, Model: "m", DecisionID: plainID, Answer: wire.Answer{Probabilities: probabilities}}
}

// summary spells the parts of a result that are set, other than its ids.
func summary(r gate.Result) string {
	parts := []string{string(r.Action), string(r.Source), string(r.Reason)}
	if !r.Label.IsZero() {
		parts = append(parts, "label="+r.Label.JSON())
	}
	if r.HasScalar {
		parts = append(parts, fmt.Sprintf("%.6g", r.Scalar))
	}
	if r.GuaranteeStatus == gate.Suspended {
		parts = append(parts, "(suspended)")
	}
	return strings.Join(strings.Fields(strings.Join(parts, " ")), " ")
}
