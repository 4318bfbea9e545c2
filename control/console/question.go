package console

import (
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"trimset.dev/trimset/analytics/drift"
	"trimset.dev/trimset/control/console/chart"
	"trimset.dev/trimset/control/decision"
	"trimset.dev/trimset/control/internal/page"
	"trimset.dev/trimset/control/monitor"
	"trimset.dev/trimset/control/policy"
	"trimset.dev/trimset/control/question"
	"trimset.dev/trimset/sink/store"
)

const questionsShown = 200

func (c *Console) showQuestions(v *pageRequest) (any, error) {
	return c.Questions.Index(v.ctx, v.project(), v.Query("name"), questionsShown)
}

// A subject is the question and the model that a page is about.
type subject struct {
	Question question.View
	Name     string
	Models   []string
	Model    string
}

// subject takes the model that the address names, or else the one with an active policy, or else the newest.
func (c *Console) subject(v *pageRequest) (s subject, err error) {
	if s.Question, err = c.Questions.Get(v.ctx, v.project(), v.param("q")); err != nil {
		return s, err
	}
	s.Name, s.Model = s.Question.ID, v.Query("model")
	for _, name := range []*string{s.Question.AskedAs, s.Question.Name} {
		if name != nil {
			s.Name = *name
		}
	}
	for _, m := range s.Question.Models {
		if !slices.Contains(s.Models, m.Served) {
			s.Models = append(s.Models, m.Served)
		}
	}
	if s.Model != "" && !slices.Contains(s.Models, s.Model) {
		// A candidate has only shadow answers, and a hand-written policy may be for a model with none.
		s.Models = append(s.Models, s.Model)
	}
	if s.Model != "" || len(s.Models) == 0 {
		return s, nil
	}
	s.Model = s.Models[len(s.Models)-1]
	active, err := c.Policies.List(v.ctx, v.project(), policy.Filter{Question: s.Question.ID, State: policy.Active}, page.Request{Limit: 1})
	if len(active.Items) > 0 {
		s.Model = active.Items[0].Policy.ModelServed
	}
	return s, err
}

// newestFit returns nil if there is none.
func (c *Console) newestFit(v *pageRequest, s subject) (*policy.Fit, error) {
	fits, err := c.Learn.Fits(v.ctx, v.project(), s.Question.ID, s.Model, page.Request{Limit: 1})
	if len(fits.Items) == 0 {
		return nil, err
	}
	return fits.Items[0], nil
}

type questionPage struct {
	subject
	Working                       bool
	Active                        *policy.View
	Causes                        []*drift.Report // that suspend it
	Fit                           *policy.Fit
	Reliability, Histogram, Drift *chart.Chart
	Checks                        []*drift.Report // the last of each kind
}

func (c *Console) showQuestion(v *pageRequest) (any, error) {
	var p questionPage
	done, working, err := c.await(v)
	if err != nil {
		return nil, err
	}
	if done != nil && resultOf(v, done) != nil {
		if done.Kind == "fit" {
			return redirect(v.With()), nil
		}
		return redirect(v.With("done", "checked")), nil
	}
	p.subject, err = c.subject(v)
	if err != nil || working {
		p.Working = working
		return p, err
	}

	id := store.GroupID{QuestionID: p.Question.ID, Model: p.Model}
	var trend *drift.Trend
	var reads errgroup.Group
	reads.Go(func() (err error) {
		trend, err = c.Monitor.Trend(v.ctx, v.project(), id)
		return err
	})
	reads.Go(func() (err error) {
		p.Active, _, err = c.Policies.Current(v.ctx, v.project(), id.QuestionID, id.Model)
		if err == nil && p.Active != nil {
			p.Causes, err = c.causes(v, p.Active)
		}
		return err
	})
	reads.Go(func() (err error) {
		p.Fit, err = c.newestFit(v, p.subject)
		return err
	})
	reads.Go(func() (err error) {
		p.Checks, err = c.lastChecks(v, id)
		return err
	})
	if err := reads.Wait(); err != nil {
		return nil, err
	}
	p.Reliability, p.Histogram, p.Drift = reliabilityChart(p.Fit), histogramChart(trend, p.Active), driftChart(trend, p.Question.Settings.Drift, time.Now())
	return p, nil
}

func (c *Console) lastChecks(v *pageRequest, id store.GroupID) (last []*drift.Report, err error) {
	reports, err := c.Monitor.Reports(v.ctx, v.project(), monitor.Filter{Question: id.QuestionID, ModelServed: id.Model}, page.Request{Limit: 2 * len(drift.Kinds)})
	for _, kind := range drift.Kinds {
		if i := slices.IndexFunc(reports.Items, func(r *drift.Report) bool { return r.Kind == kind }); i >= 0 {
			last = append(last, reports.Items[i])
		}
	}
	return last, err
}

func (c *Console) fit(v *pageRequest) (string, error) {
	j, err := c.Learn.StartFit(v.ctx, v.Actor, v.param("q"), policy.FitRequest{ModelServed: v.field("model")})
	return v.awaiting(j), err
}

func (c *Console) check(v *pageRequest) (string, error) {
	j, err := c.Monitor.StartCheck(v.ctx, v.Actor, v.param("q"), monitor.CheckRequest{ModelServed: v.field("model")})
	return v.awaiting(j), err
}

type labelsPage struct {
	subject
	Paths  []store.Path
	Share  float64
	Shadow *decision.ShadowReport
}

func (c *Console) showLabels(v *pageRequest) (any, error) {
	s, err := c.subject(v)
	if err != nil {
		return nil, err
	}
	p := labelsPage{subject: s}
	var reads errgroup.Group
	reads.Go(func() error {
		coverage, err := c.Decisions.Coverage(v.ctx, v.project(), s.Question.ID)
		if err == nil {
			p.Share = coverage.Share
			p.Paths = slices.DeleteFunc(coverage.Paths, func(path store.Path) bool { return path.ModelServed != s.Model })
		}
		return err
	})
	reads.Go(func() (err error) {
		// Looking for shared cases reads much, so it waits to be asked for.
		models := decision.Comparison{ShadowsOnly: true}
		if against := v.Query("against"); against != "" && against != s.Model {
			models = decision.Comparison{Primary: s.Model, Candidate: against}
		}
		p.Shadow, err = c.Decisions.Shadow(v.ctx, v.project(), s.Question.ID, models)
		return err
	})
	err = reads.Wait()
	return p, err
}
