// Package eval asks a model about examples, and stores its answers as imports, under the
// names and the state hash that a live call would have.
//
// An answer's id comes from its question, the model that served and its state. So an answer
// that is stored is not asked for again, and none is in a sample twice. Answers are
// stored by the gateway that paid for them, whether or not its caller is still there.
package eval

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/goccy/go-json"
	"github.com/google/uuid"

	"trimset.dev/trimset/control/batch"
	"trimset.dev/trimset/control/internal/change"
	"trimset.dev/trimset/control/internal/problem"
	"trimset.dev/trimset/control/internal/strict"
	"trimset.dev/trimset/control/policy"
	"trimset.dev/trimset/control/project"
	"trimset.dev/trimset/control/question"
	"trimset.dev/trimset/proxy"
	"trimset.dev/trimset/sink/db"
	"trimset.dev/trimset/sink/row"
	"trimset.dev/trimset/sink/tombstone"
	"trimset.dev/trimset/wire"
)

// MaxExamples is the most that a Request may hold.
const MaxExamples = 1000

// Models reaches the upstreams, as a *proxy.Proxy does.
type Models interface {
	Destination(p *proxy.Project, upstream, path, model string) (proxy.Destination, error)
	// Ask fails with a *proxy.ModelError.
	Ask(p *proxy.Project, to proxy.Destination, body []byte, timeout time.Duration) (*row.Call, error)
	Models(upstream string, timeout time.Duration) ([]byte, error)
}

// A Service evaluates models.
type Service struct {
	DB         *db.DB
	Models     Models // nil where there is no proxy
	Batches    *batch.Service
	Questions  *question.Service
	Policies   *policy.Service
	Audit      *project.AuditLog
	Tombstones *tombstone.Guard

	turns    turns
	unstored unstored
}

// A Caller is the key that asks, with what is known of its project.
type Caller struct {
	change.Actor
	Relay     *proxy.Project
	Upstreams []project.Upstream // that the project may use
}

// A Request asks for one model's answers.
type Request struct {
	BatchID  uuid.UUID `json:"batch_id,omitzero"` // without one, nothing is asked or stored
	Upstream string    `json:"upstream,omitempty"`
	Path     string    `json:"path,omitempty"`
	Model    string    `json:"model,omitempty"`
	Wording
	Examples []Example `json:"examples"`
}

// An Example is a state, and what is known of it.
type Example struct {
	State   json.RawMessage   `json:"state"`
	Label   wire.Label        `json:"label,omitzero"`
	Ref     string            `json:"external_ref,omitempty"`
	Session string            `json:"session,omitempty"`
	Tags    map[string]string `json:"tags,omitempty"`
	// Repeat counts the earlier decisions with this state in a sample of live calls. Such a decision
	// counts like any other, so it gets a row of its own, with the answer that the first has.
	Repeat uint32 `json:"repeat,omitempty"`
}

// A Reply has a Result for each example.
type Reply struct {
	Upstream string   `json:"upstream"`
	Results  []Result `json:"results"`
	// WaitMS is how long the model has asked to be left alone.
	WaitMS int64 `json:"wait_ms"`
}

// A Result says how far an example has come. With neither Done nor a Failure, it is to be sent again.
type Result struct {
	Done    bool     `json:"done"` // its answer and its label are stored
	Paid    bool     `json:"paid"` // the model answered it for this request
	Answer  *Answer  `json:"answer"`
	Failure *Failure `json:"failure"`
}

// An Answer is a stored one.
type Answer struct {
	DecisionID    uuid.UUID `json:"decision_id"`
	ModelServed   string    `json:"model_served"`
	Probabilities []float64 `json:"probabilities"` // nil for a refusal
	LatencyMS     *float64  `json:"latency_ms"`
	CostUSD       *float64  `json:"cost_usd"`
}

// A Failure is a call that gave no answer.
type Failure struct {
	Status int    `json:"status"` // of the model's reply, or 0
	Detail string `json:"detail"`
}

// Evaluate returns the stored answers to a request's body. With a batch, it also asks for the others,
// one after another, for about askTime or until a call fails.
func (s *Service) Evaluate(ctx context.Context, from Caller, body []byte) (*Reply, error) {
	r, err := readRequest(body)
	if err != nil {
		return nil, err
	}
	e, err := s.prepare(from, r)
	if err != nil {
		return nil, err
	}
	if err := e.checkKey(ctx); err != nil {
		return nil, err
	}
	if r.BatchID == uuid.Nil {
		return &e.reply, e.recall(ctx)
	}
	err = s.Batches.Into(ctx, from.Actor, r.BatchID, func() error { return e.run(ctx) })
	return &e.reply, err
}

func (s *Service) destination(from Caller, r *Request) (to proxy.Destination, err error) {
	var names []string
	for _, u := range from.Upstreams {
		names = append(names, u.Name)
	}
	switch {
	case s.Models == nil:
		return to, problem.Unavailable.Errorf("this gateway reaches no model")
	case r.Upstream != "" && !slices.Contains(names, r.Upstream):
		return to, problem.At("/upstream", "must be one of the project's available upstreams: %s", strings.Join(names, ", "))
	}
	if to, err = s.Models.Destination(from.Relay, r.Upstream, r.Path, r.Model); err != nil {
		return to, problem.Invalid.Errorf("%v", err)
	}
	return to, nil
}

func readRequest(body []byte) (*Request, error) {
	m, err := strict.Body(body)
	if err != nil {
		return nil, err
	}
	r := &Request{Upstream: strings.ToLower(m.Text("upstream", 64)), Path: m.Text("path", 256), Model: m.Text("model", wire.MaxModelLen)}
	var definition json.RawMessage
	var examples []json.RawMessage
	m.Take("batch_id", &r.BatchID)
	m.Need("question", &definition)
	r.Name = m.Require("question_name", m.Text("question_name", wire.MaxNameLen))
	m.Take("template", &r.Template)
	m.Need("examples", &examples)
	if err := m.Close(); err != nil {
		return nil, err
	}
	if r.Question, err = wire.ParseQuestion(definition); err != nil || r.Question.IsFamily() {
		return nil, problem.At("/question", "must be a question/1 document with its options")
	}
	if len(examples) == 0 || len(examples) > MaxExamples {
		return nil, problem.At("/examples", "must have 1 to %d examples", MaxExamples)
	}
	r.Examples = make([]Example, len(examples))
	for i, text := range examples {
		if err := r.Examples[i].read(strict.Open(pointerTo(i), text), r.Question); err != nil {
			return nil, err
		}
	}
	return r, nil
}
