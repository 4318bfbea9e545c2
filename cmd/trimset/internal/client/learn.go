package client

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/goccy/go-json"

	"trimset.dev/trimset/analytics/compile"
	"trimset.dev/trimset/cmd/trimset/internal/display"
	"trimset.dev/trimset/gate"
)

// A request is the body of the routes that fit, simulate and compile.
type request struct {
	Model         string          `json:"model_served"`
	Second        string          `json:"second_model_served,omitempty"`
	FitID         string          `json:"fit_id,omitempty"`
	Raw           bool            `json:"raw,omitempty"`
	WindowDays    *int            `json:"window_days,omitempty"`
	Since         time.Time       `json:"since,omitzero"`
	Seed          *uint64         `json:"seed,omitempty"`
	Target        *gate.Target    `json:"target,omitempty"`
	AuditFraction *Share          `json:"audit_fraction,omitempty"`
	Costs         *gate.Costs     `json:"costs,omitempty"`
	Candidates    json.RawMessage `json:"candidates,omitempty"`
}

// A result is that of a job that fits, compiles or refits.
type result struct {
	FitID     string          `json:"fit_id"`
	PolicyID  string          `json:"policy_id"`
	Unchanged json.RawMessage `json:"unchanged"`
	RefusalError
}

// learn runs a job, and returns a refusal as a *RefusalError.
func learn(ctx context.Context, c *Client, path string, r request) (result, error) {
	got, err := RunJob[result](ctx, c, path, r)
	if err == nil && got.FitID == "" && got.PolicyID == "" && got.Unchanged == nil {
		err = &got.RefusalError
	}
	return got, err
}

// A Window says which decisions to learn from.
type Window struct {
	WindowDays *int   `help:"Use this many days of decisions, in place of the question's window_days." placeholder:"DAYS"`
	Since      Moment `help:"Use no decision from before this date (UTC) or RFC 3339 time." placeholder:"TIME"`
}

// A Fitting describes a fit in the terms of the command line.
type Fitting struct {
	Group
	Window
	Seed *uint64 `help:"Split the decisions by this seed." placeholder:"N"`
}

// Fit waits for a new fit, and returns its fit/1 document.
func (f *Fitting) Fit(ctx context.Context, c *Client) (json.RawMessage, error) {
	q, err := f.find(ctx, c)
	if err != nil {
		return nil, err
	}
	fit, err := learn(ctx, c, q.path("fits"), request{Model: f.Model, WindowDays: f.WindowDays, Since: f.Since.Time(), Seed: f.Seed})
	if err != nil {
		return nil, err
	}
	return Get[json.RawMessage](ctx, c, Admin("fits", fit.FitID))
}

// A Threshold is a flag that takes 0.9, or 0.1,0.9.
type Threshold struct{ low, high Share }

// UnmarshalText implements encoding.TextUnmarshaler.
func (t *Threshold) UnmarshalText(text []byte) error {
	low, high, two := bytes.Cut(text, []byte(","))
	if !two {
		high = low
	}
	if cmp.Or(t.low.UnmarshalText(low), t.high.UnmarshalText(high)) != nil || t.low > t.high {
		return fmt.Errorf("%q is not a probability such as 0.9, or a lower and a higher one such as 0.1,0.9", text)
	}
	return nil
}

// A Simulation describes the rules to try, in the terms of the command line.
type Simulation struct {
	Group
	Actions
	Costs
	FitID      string          `name:"fit" xor:"fit" help:"The fit to use, in place of the newest." placeholder:"FIT_ID"`
	Thresholds []Threshold     `name:"threshold" xor:"fit,rules" sep:"none" help:"Try this threshold on the model's own probabilities and every label. LOW,HIGH escalates what is between. Repeatable." placeholder:"P"`
	Rules      json.RawMessage `kong:"-"` // lists of rules; nil for a grid
}

// Simulate returns {fit_id, rows}. Unless it has thresholds, it fits first if the group has no fit.
func (s *Simulation) Simulate(ctx context.Context, c *Client) (json.RawMessage, error) {
	costs, err := s.document()
	if err != nil {
		return nil, err
	}
	q, err := s.find(ctx, c)
	if err != nil {
		return nil, err
	}
	settings, err := s.apply(q)
	if err != nil {
		return nil, err
	}
	if err := q.save(ctx, c, settings); err != nil {
		return nil, err
	}
	if len(s.Thresholds) > 0 {
		candidates, err := s.candidates(q, settings.Actions.Compile())
		if err != nil {
			return nil, err
		}
		return Post[json.RawMessage](ctx, c, q.path("simulate"), request{Model: s.Model, Raw: true, Costs: costs, Candidates: candidates})
	}
	fit := result{FitID: s.FitID}
	if fit.FitID == "" {
		if fit, err = s.newestFit(ctx, c, q); err != nil {
			return nil, err
		}
	}
	return Post[json.RawMessage](ctx, c, q.path("simulate"), request{Model: s.Model, FitID: fit.FitID, Costs: costs, Candidates: s.Rules})
}

func (s *Simulation) candidates(q *Question, actions compile.Actions) (_ json.RawMessage, err error) {
	all := make([][]gate.Rule, len(s.Thresholds))
	for i, t := range s.Thresholds {
		if all[i], err = compile.RulesAt(q.Definition, actions, float64(t.low), float64(t.high)); err != nil {
			return nil, fmt.Errorf("--threshold: %w", err)
		}
	}
	return json.Marshal(all)
}

func (s *Simulation) newestFit(ctx context.Context, c *Client, q *Question) (result, error) {
	query := queryOf(map[string]string{"model_served": s.Model, "limit": "1"})
	fits, err := Get[struct {
		Items        []result
		UnknownModel string `json:"unknown_model"`
	}](ctx, c, q.path("fits")+"?"+query.Encode())
	switch {
	case err != nil:
		return result{}, err
	case len(fits.Items) > 0:
		return fits.Items[0], nil
	case fits.UnknownModel != "":
		return result{}, errors.New(display.Text(fits.UnknownModel))
	}
	fit, err := learn(ctx, c, q.path("fits"), request{Model: s.Model})
	if refusal, ok := errors.AsType[*ProblemError](err); ok && refusal.Status == http.StatusForbidden {
		err = fmt.Errorf("the question has no fit for %q yet, and this key may not make one; give --threshold, which needs none, or run `trimset fit` with an admin key", s.Model)
	}
	return fit, err
}

// A Compilation describes a policy to compile, in the terms of the command line.
type Compilation struct {
	Group
	Target
	Actions
	FitID string `name:"fit" help:"Put the thresholds on this fit's calibrated probabilities." placeholder:"FIT_ID"`
	Window
	AuditFraction *Share `help:"The share of decisions to escalate for audit, up to 0.5. The default is the question's, or else 2%." placeholder:"SHARE"`
	Second        string `help:"The name that the cascade's second model answers under, if it cannot be told." placeholder:"MODEL"`
}

// A RefusalError says why the labels give no fit or no policy. Its JSON is the job's result.
type RefusalError struct {
	Infeasible      *compile.InfeasibleError      `json:"infeasible,omitempty"`
	NotEnoughLabels *compile.NotEnoughLabelsError `json:"not_enough_labels,omitempty"`
}

func (r *RefusalError) Error() string {
	switch short := r.NotEnoughLabels; {
	case r.Infeasible != nil:
		return "no policy meets the target: " + display.Text(r.Infeasible.Detail)
	case short != nil:
		return fmt.Sprintf("not enough labels: there are %d. %s `trimset import` and `trimset outcomes import` add labels.", short.Have, display.Text(short.Detail))
	}
	return "the job gave neither a result nor a reason; check TRIMSET_URL"
}

// Compile waits for a draft and returns its policy view, or a *RefusalError.
func (p *Compilation) Compile(ctx context.Context, c *Client) (json.RawMessage, error) {
	q, err := p.find(ctx, c)
	if err != nil {
		return nil, err
	}
	target, err := p.document(q.Settings.Target)
	if err != nil {
		return nil, err
	}
	settings, err := p.apply(q)
	if err != nil {
		return nil, err
	}
	if err := q.save(ctx, c, settings); err != nil {
		return nil, err
	}
	compiled, err := learn(ctx, c, q.path("compile"), request{
		Model: p.Model, Second: p.Second, Target: target, FitID: p.FitID, WindowDays: p.WindowDays, Since: p.Since.Time(), AuditFraction: p.AuditFraction,
	})
	if err != nil {
		return nil, err
	}
	return Get[json.RawMessage](ctx, c, Admin("policies", compiled.PolicyID))
}

// A Refitting describes the next refit of a series, in the terms of the command line.
type Refitting struct {
	Group
	Target
	Actions
	AutoActivate *bool `negatable:"" help:"Have this refit and later ones activate what they certify. Saved with the question."`
}

// Refit saves the target with the question, and waits for a refit. It returns
// the view of a new policy, or {unchanged}, or a *RefusalError.
func (r *Refitting) Refit(ctx context.Context, c *Client) (json.RawMessage, error) {
	q, err := r.find(ctx, c)
	if err != nil {
		return nil, err
	}
	settings, err := r.apply(q)
	if err != nil {
		return nil, err
	}
	if settings.Target, err = r.document(settings.Target); err != nil {
		return nil, err
	}
	if r.AutoActivate != nil {
		settings.AutoActivate = *r.AutoActivate
	}
	// A target that no refit can use must not replace one that works.
	if err := compile.CheckTarget(q.Definition, settings.Actions.Compile(), *settings.Target); err != nil {
		return nil, err
	}
	if err := q.save(ctx, c, settings); err != nil {
		return nil, err
	}
	refit, err := learn(ctx, c, q.path("refits"), request{Model: r.Model})
	switch {
	case err != nil:
		return nil, err
	case refit.Unchanged != nil:
		return json.Marshal(map[string]any{"unchanged": refit.Unchanged})
	}
	return Get[json.RawMessage](ctx, c, Admin("policies", refit.PolicyID))
}

// Check runs a group's checks, and returns their drift_report/1 documents.
func (g *Group) Check(ctx context.Context, c *Client) ([]json.RawMessage, error) {
	q, err := g.find(ctx, c)
	if err != nil {
		return nil, err
	}
	done, err := RunJob[struct {
		IDs []string `json:"report_ids"`
	}](ctx, c, q.path("drift-checks"), request{Model: g.Model})
	if err != nil {
		return nil, err
	}
	reports := make([]json.RawMessage, len(done.IDs))
	for i, id := range done.IDs {
		if reports[i], err = Get[json.RawMessage](ctx, c, Admin("drift-reports", id)); err != nil {
			return nil, err
		}
	}
	return reports, nil
}
