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

// migrations holds each version's statements.
var migrations = loadMigrations()

const versionsTable = "schema_versions"

var (
	// ErrNoSchema means that the database was never migrated.
	ErrNoSchema = errors.New("the database has no tables yet: run trimset migrate")
	// ErrSchemaNewer means that a newer trimset has migrated the database.
	ErrSchemaNewer = errors.New("the database's schema is newer than this trimset knows: upgrade trimset")
)

func loadMigrations() (all [][]statement) {
	names, err := fs.Glob(migrationFiles, "migrations/*.sql")
	if err != nil {
		panic(err)
	}
	for _, name := range names {
		text, err := migrationFiles.ReadFile(name)
		if err != nil {
			panic(err)
		}
		all = append(all, parseMigration(string(text)))
	}
	return all
}

func parseMigration(text string) (statements []statement) {
	for s := range strings.SplitSeq(text, ";\n") {
		s = strings.TrimSpace(s)
		if s != "" {
			statements = append(statements, parseStatement(s))
		}
	}
	return statements
}

// record returns the statement that ends a migration.
func record(version int, cluster string) string {
	return fmt.Sprintf("INSERT INTO %s (version, cluster) SELECT %d, '%s'", versionsTable, version, cluster)
}

// plain returns the SQL of a migration for one server.
func plain(version int) (all []string) {
	for _, s := range migrations[version-1] {
		all = append(all, s.sql)
	}
	return append(all, record(version, ""))
}

// Script returns the SQL of all migrations, to be run in an existing database on one server.
// Like Migrate, it is harmless to repeat.
func Script() string {
	var script strings.Builder
	for i := range migrations {
		script.WriteString(strings.Join(plain(i+1), ";\n\n") + ";\n\n")
	}
	return script.String()
}

// Migrate creates the database if it is missing and brings its schema up to
// date. Several processes may run it at once, and any may die half way.
func (d *DB) Migrate(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, mutationTimeout)
	defer cancel()
	if d.cluster != nil {
		if d.CheckSchema(ctx) == nil {
			return nil // A gateway can then start while a node is down.
		}
		return d.MigrateNodes(ctx)
	}
	return d.MigrateTo(ctx, len(migrations))
}

// MigrateTo is Migrate on one server, as far as a version.
func (d *DB) MigrateTo(ctx context.Context, last int) error {
	if last > len(migrations) {
		return fmt.Errorf("%w (version %d, not %d)", ErrSchemaNewer, last, len(migrations))
	}
	version, err := d.schemaVersion(ctx)
	if code(err) == codeUnknownDatabase {
		err = d.create(ctx)
	}
	if err != nil {
		return err
	}
	for ; version < last; version++ {
		for _, statement := range plain(version + 1) {
			if err := d.Exec(ctx, statement); err != nil && !d.isPast(ctx, version+1) {
				return fmt.Errorf("migrate the schema to version %d: %w", version+1, err)
			}
		}
	}
	return nil
}

// isPast reports whether another process has gone beyond a version, and so may have dropped what that needs.
func (d *DB) isPast(ctx context.Context, version int) bool {
	recorded, _, err := d.recordedVersion(ctx)
	return err == nil && recorded > version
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
	case d.cluster != nil && code(d.Exec(ctx, "SELECT 1 FROM documents LIMIT 0")) == codeUnknownTable:
		return fmt.Errorf("%w: the DSN must name a server of the cluster's first shard", ErrCluster)
	}
	return nil
}

// SchemaVersion returns how far the database has been migrated, or ErrNoSchema.
func (d *DB) SchemaVersion(ctx context.Context) (int, error) {
	version, err := d.schemaVersion(ctx)
	if err == nil && version == 0 {
		return 0, ErrNoSchema
	}
	return version, err
}

// schemaVersion fails for a schema that this process must not use.
func (d *DB) schemaVersion(ctx context.Context) (int, error) {
	version, laidOut, err := d.recordedVersion(ctx)
	var named string
	if d.cluster != nil {
		named = d.cluster.name
	}
	switch {
	case version > len(migrations):
		return 0, fmt.Errorf("%w (version %d, not %d)", ErrSchemaNewer, version, len(migrations))
	case version > 0 && laidOut != named:
		return 0, fmt.Errorf("%w: it is %q, and the database was made with %q", ErrCluster, named, laidOut)
	}
	return version, err
}

func (d *DB) recordedVersion(ctx context.Context) (_ int, cluster string, err error) {
	if err := checkServer(ctx, d.Conn); err != nil {
		return 0, "", err
	}
	var version uint32
	err = d.QueryRow(ctx, "SELECT max(version), max(cluster) FROM "+versionsTable).Scan(&version, &cluster)
	if err != nil && code(err) != codeUnknownTable {
		return 0, "", fmt.Errorf("read the schema's version: %w", err)
	}
	return int(version), cluster, nil
}

func (d *DB) create(ctx context.Context) error {
	server, err := d.connect("")
	if err != nil {
		return err
	}
	defer server.Close()
	if err := checkServer(ctx, server); err != nil {
		return err
	}
	name := d.Name() // checked against plainName
	if err := server.Exec(ctx, "CREATE DATABASE IF NOT EXISTS `"+name+"`"); err != nil {
		return fmt.Errorf("create the database %s: %w", name, err)
	}
	return nil
}
