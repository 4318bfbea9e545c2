package policy

import (
	"context"
	"errors"
	"strings"

	"github.com/google/uuid"

	"trimset.dev/trimset/analytics/compile"
	"trimset.dev/trimset/analytics/sample"
)

// A result is that of a fit, a compile or one group's refit. It has one member.
type result struct {
	FitID           *uuid.UUID                    `json:"fit_id,omitempty"`
	PolicyID        *uuid.UUID                    `json:"policy_id,omitempty"`
	Infeasible      *compile.InfeasibleError      `json:"infeasible,omitempty"`
	NotEnoughLabels *compile.NotEnoughLabelsError `json:"not_enough_labels,omitempty"`
	Unchanged       *unchanged                    `json:"unchanged,omitempty"`
}

// unchanged is the error of a refit that has nothing better to propose.
type unchanged struct {
	Detail string `json:"detail"`
}

func (u *unchanged) Error() string { return u.Detail }

// refusal returns the result for an error that says what the labels cannot give,
// with the advice of the sample, which may be nil. It returns any other error as it is.
func refusal(ctx context.Context, err error, items *sample.Sample) (r result, _ error) {
	if biased, ok := errors.AsType[*sample.BiasError](err); ok {
		return result{Infeasible: &compile.InfeasibleError{Constraint: "labels", Detail: biased.Error()}}, nil
	}
	if violated, ok := errors.AsType[*ViolatedError](err); ok {
		return result{Infeasible: &compile.InfeasibleError{Constraint: "recent_labels", Detail: violated.Error()}}, nil
	}
	var detail *string
	switch {
	case errors.As(err, &r.Unchanged):
		return r, nil
	case errors.As(err, &r.Infeasible):
		detail = &r.Infeasible.Detail
	case errors.As(err, &r.NotEnoughLabels):
		detail = &r.NotEnoughLabels.Detail
	default:
		return r, err
	}
	advice, err := items.Advice(ctx)
	*detail = strings.TrimSpace(*detail + " " + advice)
	return r, err
}
