package secret_test

import (
	"errors"
	"testing"

	"github.com/google/uuid"

	"trimset.dev/trimset/control/project"
	"trimset.dev/trimset/control/project/secret"
	"trimset.dev/trimset/sink/chtest"
)

func TestMain(m *testing.M) { chtest.Main(m) }

func TestADatabaseKeepsToOneSecret(t *testing.T) {
	d, ctx := chtest.DB(t), t.Context()
	expect := func(what string, err, want error) {
		t.Helper()
		if !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", what, err, want)
		}
	}
	const long = "sixteen letters!"
	expect("a short secret on a new database", secret.Claim(ctx, d, "abc"), secret.ErrRefused)
	expect("reserving", secret.Reserve(ctx, d), nil)
	expect("making a project", project.Create(ctx, d, uuid.New(), "old"), nil)
	expect("a short secret after a project was made by hand", secret.Claim(ctx, d, "abc"), secret.ErrRefused)
	_, err := d.Purge(ctx, "documents", "kind = 'secret_check'")
	expect("making it a database of the release", err, nil)
	expect("a short secret in use", secret.Claim(ctx, d, "abc"), nil)
	expect("the same again", secret.Claim(ctx, d, "abc"), nil)
	expect("another", secret.Claim(ctx, d, long), secret.ErrRefused)
	expect("a change to a short one", secret.Change(ctx, d, "xyz"), secret.ErrRefused)
	expect("a change", secret.Change(ctx, d, long), nil)
	expect("the new one", secret.Claim(ctx, d, long), nil)
	expect("the old one", secret.Claim(ctx, d, "abc"), secret.ErrRefused)
}
