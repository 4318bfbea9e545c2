package console

import (
	"errors"

	"trimset.dev/trimset/control/internal/strict"
	"trimset.dev/trimset/control/project"
	"trimset.dev/trimset/proxy/apikey"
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
