package console

import (
	"cmp"
	"errors"

	"trimset.dev/trimset/control/alert"
	"trimset.dev/trimset/control/internal/page"
	"trimset.dev/trimset/control/internal/problem"
	"trimset.dev/trimset/control/internal/strict"
	"trimset.dev/trimset/control/project"
)

type alertsPage struct {
	Alerts   page.List[alert.Alert]
	Names    map[string]string
	Rules    []alert.Rule
	Kinds    []alert.Kind
	Channels []project.AlertChannel
}

func (c *Console) showAlerts(v *pageRequest) (any, error) {
	r, err := v.paging()
	if err != nil {
		return nil, err
	}
	alerts, errAlerts := c.Alerts.List(v.ctx, v.project(), alert.Status(v.Query("status")), r)
	names, errNames := c.Questions.Names(v.ctx, v.project(), questionsOf(alerts.Items))
	rules, errRules := c.Alerts.Rules(v.ctx, v.project(), everything)
	view, errProject := c.Projects.Get(v.ctx, v.Actor)
	return alertsPage{alerts, names, rules.Items, alert.Kinds(), view.Available.AlertChannels}, errors.Join(errAlerts, errNames, errRules, errProject)
}

func questionsOf(alerts []alert.Alert) (ids []string) {
	for _, a := range alerts {
		if a.QuestionID != nil {
			ids = append(ids, *a.QuestionID)
		}
	}
	return ids
}

// alertURL leads to the question and model that an alert is about.
func alertURL(a alert.Alert) string {
	model := *cmp.Or(a.Model, new(""))
	if a.Kind == alert.PolicyChanged || a.Kind == alert.ProposalReady {
		return policyURL(*a.QuestionID, model)
	}
	return questionURL(*a.QuestionID, model)
}

func (c *Console) acknowledge(v *pageRequest) (string, error) {
	id, err := strict.ParseID(v.field("id"))
	if err == nil {
		_, err = c.Alerts.Acknowledge(v.ctx, v.Actor, id)
	}
	return v.With(), err
}

func (c *Console) addRule(v *pageRequest) (string, error) {
	r := alert.RuleRequest{Kind: alert.Kind(v.field("kind")), Channels: []string{v.field("channel")}}
	if q := v.field("question"); q != "" {
		r.Question = &q
	}
	_, err := c.Alerts.CreateRule(v.ctx, v.Actor, r)
	if problem.NotFound.Is(err) || problem.UnknownQuestion.Is(err) {
		return "", fault("question", "Question", "must be the name or id of a question that has been asked")
	}
	return v.With(), relabel(err, []fieldset{{Fields: []field{{Pointer: "/kind", Label: "Kind"}, {Pointer: "/question", Label: "Question"}, {Pointer: "/channels/0", Label: "Channel"}}}})
}

func (c *Console) removeRule(v *pageRequest) (string, error) {
	id, err := strict.ParseID(v.field("id"))
	if err == nil {
		err = c.Alerts.DeleteRule(v.ctx, v.Actor, id)
	}
	return v.With(), err
}
