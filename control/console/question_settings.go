package console

import (
	"trimset.dev/trimset/control/internal/strict"
	"trimset.dev/trimset/control/question"
	"trimset.dev/trimset/wire"
)

type questionSettingsPage struct {
	subject
	Form []fieldset
}

func (c *Console) showQuestionSettings(v *pageRequest) (any, error) {
	s, err := c.subject(v)
	if err != nil {
		return nil, err
	}
	form, err := fill(questionForm(s.Question.Type), s.Question)
	return questionSettingsPage{s, form}, err
}

func (c *Console) saveQuestion(v *pageRequest) (string, error) {
	id, err := c.patchQuestion(v, questionForm)
	return root + "/questions/" + id + "/settings?done=question", err
}

// patchQuestion returns the id of the question that then has the settings, which may be its family.
func (c *Console) patchQuestion(v *pageRequest, formOf func(wire.Type) []fieldset) (string, error) {
	found, err := c.Questions.Find(v.ctx, v.project(), v.param("q"))
	if err != nil {
		return "", err
	}
	form := formOf(found.Question.Type())
	changed, err := v.changes(form)
	if changed == nil {
		return found.Question.ID(), err
	}
	var patch question.Patch
	if err := strict.Decode(changed, &patch); err != nil {
		return "", err
	}
	saved, err := c.Questions.Patch(v.ctx, v.Actor, found.Question.ID(), patch)
	return saved.ID, relabel(err, form)
}
