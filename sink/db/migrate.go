package db

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"strings"
)

// The nth file in name order is version n. Its statements end with a semicolon
// at the end of a line, and each must be harmless to repeat, since there are
// neither transactions nor locks.
//
//go:embed migrations/*.sql
var migrationFiles embed.FS

// migrations holds each version's statements. The last one records the version.
var migrations = loadMigrations()

var (
	// ErrNoSchema means that the database was never migrated.
	ErrNoSchema = errors.New("the database has no tables yet: run trimset migrate")
	// ErrSchemaNewer means that a newer trimset has migrated the database.
	ErrSchemaNewer = errors.New("the database's schema is newer than this trimset knows: upgrade trimset")
)

func loadMigrations() (all [][]string) {
	names, err := fs.Glob(migrationFiles, "migrations/*.sql")
	if err != nil {
		panic(err)
	}
	for i, name := range names {
		text, err := migrationFiles.ReadFile(name)
		if err != nil {
			panic(err)
		}
		var statements []string
		for s := range strings.SplitSeq(string(text), ";\n") {
			if s = strings.TrimSpace(s); s != "" {
				statements = append(statements, s)
			}
		}
		all = append(all, append(statements, fmt.Sprintf("INSERT INTO schema_versions (version) SELECT %d", i+1)))
	}
	return all
}

// Script returns the SQL of all migrations, to be run in an existing database.
// Like Migrate, it is harmless to repeat.
func Script() string {
	var script strings.Builder
	for _, statements := range migrations {
		script.WriteString(strings.Join(statements, ";\n\n") + ";\n\n")
	}
	return script.String()
}

// Migrate creates the database if it is missing and brings its schema up to
// date. Several processes may run it at once, and any may die half way.
func (d *DB) Migrate(ctx context.Context) error {
	version, err := d.schemaVersion(ctx)
	if code(err) == codeUnknownDatabase {
		err = d.create(ctx)
	}
	if err != nil {
		return err
	}
	for ; version < len(migrations); version++ {
		for _, statement := range migrations[version] {
			if err := d.Exec(ctx, statement); err != nil {
				return fmt.Errorf("migrate the schema to version %d: %w", version+1, err)
			}
		}
	}
	return nil
}

// CheckSchema reports whether the schema is the one that Migrate would leave.
// It changes nothing.
func (d *DB) CheckSchema(ctx context.Context) error {
	switch version, err := d.schemaVersion(ctx); {
	case code(err) == codeUnknownDatabase, err == nil && version == 0:
		return ErrNoSchema
	case err != nil:
		return err
	case version < len(migrations):
		return fmt.Errorf("the database's schema is at version %d of %d: run trimset migrate", version, len(migrations))
	}
	return nil
}

func (d *DB) schemaVersion(ctx context.Context) (int, error) {
	var version uint32
	err := d.QueryRow(ctx, "SELECT max(version) FROM schema_versions").Scan(&version)
	if err != nil && code(err) != codeUnknownTable {
		return 0, fmt.Errorf("read the schema's version: %w", err)
	}
	if int(version) > len(migrations) {
		return 0, fmt.Errorf("%w (version %d, not %d)", ErrSchemaNewer, version, len(migrations))
	}
	return int(version), nil
}

func (d *DB) create(ctx context.Context) error {
	server, err := d.connect("")
	if err != nil {
		return err
	}
	defer server.Close()
	name := d.options.Auth.Database // checked against plainName
	if err := server.Exec(ctx, "CREATE DATABASE IF NOT EXISTS `"+name+"`"); err != nil {
		return fmt.Errorf("create the database %s: %w", name, err)
	}
	return nil
}
