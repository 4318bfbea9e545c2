package policy

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sort"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/analytics/drift"
	"trimset.dev/trimset/analytics/sample"
	"trimset.dev/trimset/analytics/violation"
	"trimset.dev/trimset/control/question"
	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/sink/db"
)

// A Baseline is what the checks compare a compiled policy's traffic with.
type Baseline struct {
	violation.Grounds
	ECE float64 `json:"ece"` // its fit's

	Cascade question.Cascade `json:"cascade,omitzero"` // the question's, if the target took a second model's answers
}

// learned is the rest of a baseline, and too large to keep in a History.
type learned struct {
	Schema  string            `json:"schema"`
	Reading *drift.Reading    `json:"reading"`
	Fit     *gate.Calibration `json:"fit,omitempty"` // absent where the policy's own map is the fit's
}

func learnedKey(project, id uuid.UUID) db.Key {
	return db.Key{Kind: "policy_sample", Project: project, ID: id.String()}
}

// Watched describes a history's active policy to the checks, all but its Watch.
// It returns nil if there is none or it was written by hand, and so has no
// tuning window and no guarantee.
func (s *Service) Watched(ctx context.Context, project uuid.UUID, h *History) (*drift.Active, error) {
	v := h.Active()
	if v == nil || v.Baseline == nil {
		return nil, nil
	}
	p, err := s.load(ctx, project, v.PolicyID)
	if err != nil {
		return nil, err
	}
	l := learned{Fit: new(p.Calibration)}
	doc, err := s.DB.Get(ctx, learnedKey(project, v.PolicyID))
	if err := cmp.Or(err, doc.Decode(&l)); err != nil {
		return nil, fmt.Errorf("reading the sample of policy %s: %w", v.PolicyID, err)
	}
	return &drift.Active{
		Policy: p, Grounds: v.Baseline.Grounds, Learned: l.Reading, Fit: *l.Fit, ECE: v.Baseline.ECE,
		Since: Activated(v.Events), Resumed: v.resumed(), InForce: s.inForce(project, h),
	}, nil
}

// Activated returns when the policy with these events last became active.
func Activated(events []Event) time.Time {
	return last(events, func(e Event) bool { return e.To == Active && *e.From != Active })
}

func (v *Version) resumed() time.Time {
	return last(v.Events, func(e Event) bool { return e.To == Active && *e.From == Active })
}

func last(events []Event, matches func(Event) bool) time.Time {
	for _, e := range slices.Backward(events) {
		if matches(e) {
			return e.At
		}
	}
	return time.Time{}
}

// A term is a time from which a version was active, or with 0 none was.
type term struct {
	from    time.Time
	version int
}

// terms returns them oldest first.
func (h *History) terms() (terms []term) {
	for i, v := range h.Versions {
		for _, e := range v.Events {
			switch {
			case e.To == Retired:
				terms = append(terms, term{e.At, 0})
			case e.To == Active && *e.From != Active:
				terms = append(terms, term{e.At, i + 1})
			}
		}
	}
	// A version is retired before its successor is activated, if only by the order of events.
	slices.SortFunc(terms, func(a, b term) int { return cmp.Or(a.from.Compare(b.from), a.version-b.version) })
	return terms
}

// inForce passes over the policies with no guarantee, and those whose violation
// has had its alarm: their items, still maturing, say nothing of a successor.
func (s *Service) inForce(project uuid.UUID, h *History) violation.InForce {
	terms, loaded := h.terms(), map[int]*gate.Policy{}
	return func(ctx context.Context, ts time.Time, version int) (*gate.Policy, error) {
		if i := sort.Search(len(terms), func(i int) bool { return terms[i].from.After(ts) }); version == 0 && i > 0 {
			version = terms[i-1].version
		}
		p, seen := loaded[version]
		if seen || version < 1 || version > len(h.Versions) {
			return p, nil
		}
		v := &h.Versions[version-1]
		p, err := s.load(ctx, project, v.PolicyID)
		if err != nil {
			return nil, err
		}
		if p.Guarantee.Status != gate.Certified || v.State != Active && v.Cause(drift.PolicyViolation) != nil {
			p = nil
		}
		loaded[version] = p
		return p, nil
	}
}

// AddAudits tells a sample what the policies of some histories audited, and when they were in force.
func (s *Service) AddAudits(ctx context.Context, spec *sample.Spec, histories ...*History) error {
	audits := &spec.Audits
	audits.Policies = map[sample.PolicyVersion]float64{}
	for _, h := range histories {
		audits.Changes = append(audits.Changes, h.Suspensions...)
		for _, t := range h.terms() {
			audits.Changes = append(audits.Changes, t.from)
			if t.version == 0 {
				continue
			}
			v := &h.Versions[t.version-1]
			fraction := v.AuditFraction
			if fraction == nil {
				p, err := s.load(ctx, spec.Project, v.PolicyID)
				if err != nil {
					return err
				}
				fraction = &p.AuditFraction
			}
			audits.Policies[sample.PolicyVersion{Model: h.ModelServed, Version: t.version}] = *fraction
		}
	}
	return nil
}

// Governed returns the histories of a project that have an active policy.
func (s *Service) Governed(ctx context.Context, project uuid.UUID) ([]*History, error) {
	histories, err := s.histories(ctx, project)
	return slices.DeleteFunc(histories, func(h *History) bool { return h.Active() == nil }), err
}

// Histories returns a question's, one for each model that has had a policy.
func (s *Service) Histories(ctx context.Context, project uuid.UUID, questionID string) ([]*History, error) {
	histories, err := s.histories(ctx, project)
	return slices.DeleteFunc(histories, func(h *History) bool { return h.QuestionID != questionID }), err
}

func (s *Service) histories(ctx context.Context, project uuid.UUID) ([]*History, error) {
	return db.DecodeAll[*History](s.DB.List(ctx, HistoryKind, project))
}
