package decision

import (
	"cmp"
	"context"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/analytics/stats"
	"trimset.dev/trimset/sink/store"
)

const (
	// shadowDays is how far back a report looks unless it is told.
	shadowDays = 30
	// maxShadowAnswers is how many of a candidate's answers it goes back for.
	maxShadowAnswers = 50_000
)

// A ShadowReport is of the two models that were paired last. A figure is nil when
// there is nothing to work it out from, and a delta is candidate less primary.
type ShadowReport struct {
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

// Shadow compares a question's candidate with its primary model. from and to may be nil.
func (s *Service) Shadow(ctx context.Context, project uuid.UUID, ref string, from, to *time.Time) (*ShadowReport, error) {
	found, err := s.Questions.Find(ctx, project, ref)
	if err != nil {
		return nil, err
	}
	to = cmp.Or(to, new(time.Now()))
	from = cmp.Or(from, new(to.AddDate(0, 0, -shadowDays)))
	p, err := store.New(s.DB).Pairs(ctx, project, found.Question, *from, *to, maxShadowAnswers)
	if err != nil {
		return nil, err
	}
	return &ShadowReport{
		QuestionID:       found.Question.ID(),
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
