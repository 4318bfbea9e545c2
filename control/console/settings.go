package console

import (
	"errors"

	"trimset.dev/trimset/control/internal/strict"
	"trimset.dev/trimset/control/project"
	"trimset.dev/trimset/control/question"
	"trimset.dev/trimset/proxy/apikey"
	"trimset.dev/trimset/wire"
)

type settingsPage struct {
	Keys []project.Key
	Form []fieldset
}

func (c *Console) showSettings(v *pageRequest) (any, error) {
	keys, errKeys := c.Projects.Keys(v.ctx, v.Actor, everything)
	view, errProject := c.Projects.Get(v.ctx, v.Actor)
	form, errForm := fill(projectForm(view.Available), view.Settings)
	return settingsPage{keys.Items, form}, errors.Join(errKeys, errProject, errForm)
}

// makeKey gives the secret to the page that is shown in reply, since it must be in no address.
func (c *Console) makeKey(v *pageRequest, r project.KeyRequest) error {
	key, err := c.Projects.CreateKey(v.ctx, v.Actor, r)
	v.Secret = key.Secret
	return relabel(err, []fieldset{{Fields: []field{{Pointer: "/label", Label: "Label"}}}})
}

func (c *Console) makeFirstKey(v *pageRequest) (string, error) {
	return "", c.makeKey(v, project.KeyRequest{Scope: apikey.Proxy, Label: "first call"})
}

func (c *Console) makeChosenKey(v *pageRequest) (string, error) {
	return "", c.makeKey(v, project.KeyRequest{Scope: apikey.Scope(v.field("scope")), Label: v.field("label")})
}

func (c *Console) revokeKey(v *pageRequest) (string, error) {
	id, err := strict.ParseID(v.field("id"))
	if err == nil {
		err = c.Projects.RevokeKey(v.ctx, v.Actor, id)
	}
	return v.With("done", "revoked"), err
}

func (c *Console) saveProject(v *pageRequest) (string, error) {
	form := projectForm(project.Available{})
	changed, err := v.changes(form)
	if changed != nil {
		_, err = c.Projects.Patch(v.ctx, v.Actor, changed)
	}
	return v.With("done", "saved"), relabel(err, form)
}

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
