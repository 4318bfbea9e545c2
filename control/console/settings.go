package console

import (
	"errors"
	"fmt"
	"slices"

	"trimset.dev/trimset/control/internal/strict"
	"trimset.dev/trimset/control/project"
	"trimset.dev/trimset/control/question"
	"trimset.dev/trimset/proxy/apikey"
	"trimset.dev/trimset/sink/store"
)

type settingsPage struct {
	Keys []project.Key
	Form []fieldset
}

// Revocable reports false for the last admin key, which a project must keep.
func (p settingsPage) Revocable(key project.Key) bool {
	return slices.ContainsFunc(p.Keys, func(k project.Key) bool { return k.Scope == apikey.Admin && k.RevokedAt == nil && k.ID != key.ID })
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
	view, err := c.Projects.Get(v.ctx, v.Actor)
	if err != nil {
		return "", err
	}
	form, err := fill(projectForm(view.Available), view.Settings)
	if err != nil {
		return "", err
	}
	var after project.Settings
	patch, err := v.changes(form, func(patch []byte) (err error) {
		after, err = c.Projects.Preview(v.ctx, v.Actor, patch)
		return err
	})
	if patch == nil {
		return v.With("done", "saved"), err
	}
	if shortened(view.Settings, after) && !v.confirmed(patch) {
		loss, err := c.Erase.Expiring(v.ctx, v.project(), after)
		if err == nil {
			v.askFirst(patch, retentionWarning(loss), "Save and delete them")
		}
		return "", err
	}
	_, err = c.Projects.Patch(v.ctx, v.Actor, patch)
	return v.With("done", "saved"), relabel(err, form)
}

// shortened reports whether anything would be kept for fewer days.
func shortened(was, is project.Settings) bool {
	return is.RetentionDays < was.RetentionDays || is.UnlabeledRetentionDays < was.UnlabeledRetentionDays ||
		is.Privacy.RawStateRetentionDays < was.Privacy.RawStateRetentionDays
}

func retentionWarning(loss store.Expiring) string {
	return fmt.Sprintf("Nothing is saved yet. With fewer days, %s and %s will be deleted for good within six hours, and others as they grow that old.",
		plural(loss.Decisions, "decision"), plural(loss.RawStates, "raw state"))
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
	q, err := c.Questions.Get(v.ctx, v.project(), v.param("q"))
	if err != nil {
		return "", err
	}
	form := questionForm(q.Type)
	patch, err := c.questionChanges(v, q, form)
	if err != nil {
		return "", err
	}
	// The question that then has the settings may be its family.
	saved, err := c.Questions.Patch(v.ctx, v.Actor, q.ID, patch)
	return root + "/questions/" + saved.ID + "/settings?done=question", relabel(err, form)
}

// questionChanges returns what a form would change in a question, and saves nothing.
func (c *Console) questionChanges(v *pageRequest, q question.View, form []fieldset) (patch question.Patch, err error) {
	form, err = fill(form, q)
	if err != nil {
		return patch, err
	}
	_, err = v.changes(form, func(changed []byte) error {
		patch = question.Patch{}
		if err := strict.Decode(changed, &patch); err != nil {
			return err
		}
		_, err := c.Questions.Preview(v.ctx, v.Actor, q.ID, patch)
		return err
	})
	return patch, err
}
