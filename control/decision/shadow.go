package decision

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/analytics/stats"
	"trimset.dev/trimset/control/internal/problem"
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

// A Comparison says which two models to compare. Each of its members may be left out.
type Comparison struct {
	Primary, Candidate string
	From, To           *time.Time
	ShadowsOnly        bool
}

// Shadow compares two models on a question: by shadow traffic if they have any, and
// else on the cases that both were asked about. Those are of any age unless From is given, as imports are.
func (s *Service) Shadow(ctx context.Context, project uuid.UUID, ref string, c Comparison) (*ShadowReport, error) {
	found, err := s.Questions.Lookup(ctx, project, ref)
	if err != nil {
		return nil, err
	}
	if c.Primary != "" && c.Primary == c.Candidate {
		return nil, problem.Malformed.Errorf("the primary and the candidate must be two models")
	}
	for _, model := range []string{c.Primary, c.Candidate} {
		if model == "" {
			continue
		}
		err := s.Questions.CheckModel(ctx, project, found.Question, model)
		if p, unknown := errors.AsType[*problem.Error](err); unknown {
			return nil, problem.Malformed.Errorf("%.64q%s", model, strings.TrimPrefix(p.Detail, p.Pointer))
		}
		if err != nil {
			return nil, err
		}
	}
	to := *cmp.Or(c.To, new(time.Now()))
	tables, of := store.New(s.DB), store.Pairing{
		Question: found.Question, Primary: c.Primary, Candidate: c.Candidate,
		From: *cmp.Or(c.From, new(to.AddDate(0, 0, -shadowDays))), To: to, N: maxShadowAnswers,
	}
	p, err := tables.ShadowPairs(ctx, project, of)
	if err == nil && p.N == 0 && !c.ShadowsOnly {
		of.From = *cmp.Or(c.From, new(time.Time))
		p, err = tables.CasePairs(ctx, project, of)
	}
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
