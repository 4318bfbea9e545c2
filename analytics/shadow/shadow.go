// Package shadow compares a candidate model with the primary one, on the calls
// that both answered.
package shadow

import (
	"context"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/analytics/stats"
	"trimset.dev/trimset/sink/store"
	"trimset.dev/trimset/wire"
)

// A Report is of the two models that were paired last. A figure is nil when
// there is nothing to work it out from, and a delta is candidate less primary.
type Report struct {
	QuestionID       string   `json:"question_id"`
	PrimaryModel     *string  `json:"primary_model"`
	CandidateModel   *string  `json:"candidate_model"`
	Pairs            uint64   `json:"pairs"`
	LabeledPairs     uint64   `json:"labeled_pairs"`
	Agreement        *float64 `json:"agreement"` // the share with the same likeliest answer
	FlipRate         *float64 `json:"flip_rate"` // the share with another verdict under the primary's policy
	McNemar          McNemar  `json:"mcnemar"`
	Accuracy         Both     `json:"accuracy"`
	LogLoss          Both     `json:"log_loss"`
	LatencyP50Delta  *float64 `json:"latency_ms_p50_delta"`
	CostPer1000Delta *float64 `json:"cost_per_1000_delta"`
}

// McNemar is the exact, two-sided test of whether the models are right equally often.
type McNemar struct {
	B      uint64  `json:"b"` // only the primary was right
	C      uint64  `json:"c"` // only the candidate was
	PValue float64 `json:"p_value"`
}

// Both holds one figure for each model.
type Both struct {
	Primary   *float64 `json:"primary"`
	Candidate *float64 `json:"candidate"`
}

// maxAnswers is how many of a candidate's answers a report goes back for.
const maxAnswers = 50_000

// Compare reports on the pairs of a question, or of a family, in [from, to).
func Compare(ctx context.Context, s *store.Store, project uuid.UUID, q *wire.Question, from, to time.Time) (*Report, error) {
	p, err := s.Pairs(ctx, project, q, from, to, maxAnswers)
	if err != nil {
		return nil, err
	}
	return &Report{
		QuestionID:       q.ID(),
		PrimaryModel:     p.PrimaryModel,
		CandidateModel:   p.CandidateModel,
		Pairs:            p.N,
		LabeledPairs:     p.Labeled,
		Agreement:        p.Agreement,
		FlipRate:         p.FlipRate,
		McNemar:          mcNemar(p.OnlyPrimaryRight, p.OnlyCandidateRight),
		Accuracy:         Both{p.PrimaryAccuracy, p.CandidateAccuracy},
		LogLoss:          Both{p.PrimaryLogLoss, p.CandidateLogLoss},
		LatencyP50Delta:  p.LatencyP50Delta,
		CostPer1000Delta: p.CostPer1000Delta,
	}, nil
}

func mcNemar(b, c uint64) McNemar {
	test := McNemar{B: b, C: c, PValue: 1}
	if b+c > 0 {
		test.PValue = min(1, 2*stats.BinomialCDF(int(min(b, c)), int(b+c), 0.5))
	}
	return test
}
