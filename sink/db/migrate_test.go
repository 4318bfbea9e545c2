package db_test

import (
	"errors"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"trimset.dev/trimset/sink/chtest"
	"trimset.dev/trimset/sink/db"
)

func TestMigrateFromManyGatewaysAtOnce(t *testing.T) {
	dsn := chtest.DSN(t)
	d := open(t, dsn)
	if err := d.Reach(t.Context()); err != nil {
		t.Fatal(err)
	}
	if err := d.CheckSchema(t.Context()); !errors.Is(err, db.ErrNoSchema) {
		t.Fatalf("before migrating: %v", err)
	}
	var gateways errgroup.Group
	for range 6 {
		d := open(t, dsn)
		gateways.Go(func() error { return d.Migrate(t.Context()) })
	}
	if err := errors.Join(gateways.Wait(), d.CheckSchema(t.Context())); err != nil {
		t.Fatal(err)
	}
}

func TestMigrateFinishesWhatWasLeftHalfWay(t *testing.T) {
	const schema = "SELECT toString(arraySort(groupArray((table, name, type)))) FROM system.columns WHERE database = currentDatabase()"
	whole := chtest.DB(t)
	want := one[string](t, whole, schema)
	statements := strings.Split(strings.TrimSuffix(db.Script(), ";\n\n"), ";\n")
	for _, statement := range statements {
		exec(t, whole, statement)
	}
	if got := one[string](t, whole, schema); got != want {
		t.Errorf("after the script is run again the schema is %s", got)
	}
	for _, done := range []int{1, len(statements) / 2, len(statements) - 1} {
		d := open(t, chtest.DSN(t))
		exec(t, whole, "CREATE DATABASE "+d.Options().Auth.Database)
		for _, statement := range statements[:done] {
			exec(t, d, statement)
		}
		if d.CheckSchema(t.Context()) == nil {
			t.Errorf("CheckSchema passes after %d statements", done)
		}
		if err := d.Migrate(t.Context()); err != nil {
			t.Fatalf("after %d statements: %v", done, err)
		}
		if got := one[string](t, d, schema); got != want {
			t.Errorf("after %d statements the schema is %s", done, got)
		}
	}
}

func TestNewerSchemaIsRefused(t *testing.T) {
	d := chtest.DB(t)
	exec(t, d, "INSERT INTO schema_versions (version) SELECT max(version) + 1 FROM schema_versions")
	for _, err := range []error{d.Migrate(t.Context()), d.CheckSchema(t.Context())} {
		if !errors.Is(err, db.ErrSchemaNewer) {
			t.Errorf("got %v", err)
		}
	}
}
