package db

import (
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// A statement is one of a migration. Its first comment says where it runs on a cluster:
//
//	-- Placement: first shard.
//	-- Placement: every node.
//	-- Placement: sharded by COLUMN.
//	-- Placement: beside decision_rows.
//
// The last is for what each shard makes from its own decisions. A statement
// that changes a table or a view has the placement of the one that created it.
type statement struct {
	sql   string
	first bool   // it runs on the first shard alone
	local bool   // it runs in each node's local database
	key   string // that picks a row's shard
	verb  string // what it does to table
	table string // or view; empty for a materialized view
}

// The verbs that code asks about. The last three change what an earlier statement created.
const (
	createTable = "CREATE TABLE IF NOT EXISTS"
	replaceView = "CREATE OR REPLACE VIEW"
	alterTable  = "ALTER TABLE"
	dropTable   = "DROP TABLE IF EXISTS"
)

var (
	placement   = regexp.MustCompile(`^-- Placement: (?:(first shard)|every node|(sharded by (\w+)|beside decision_rows))\.`)
	subject     = regexp.MustCompile(`(?m)^(CREATE (?:TABLE|VIEW) IF NOT EXISTS|` + replaceView + `|` + alterTable + `|` + dropTable + `) (\w+)`)
	addition    = regexp.MustCompile(`ADD (?:COLUMN |(INDEX ))IF NOT EXISTS `)
	tableEngine = regexp.MustCompile(`(?m)^ENGINE = (\w*MergeTree)(?:\((\w+)\))?$`)
)

// sharded has the tables whose rows are spread over the shards.
var sharded = func() map[string]bool {
	names := map[string]bool{}
	for _, statements := range migrations {
		for _, s := range statements {
			names[s.table] = s.local
		}
	}
	return names
}()

// IsPerShard reports whether each shard makes a table from its own decisions.
func IsPerShard(table string) bool {
	return slices.ContainsFunc(slices.Concat(migrations...), func(s statement) bool {
		return s.verb == createTable && s.table == table && s.local && s.key == ""
	})
}

func parseStatement(sql string) statement {
	place := placement.FindStringSubmatch(sql)
	if place == nil {
		panic("a statement of a migration has no placement: " + sql)
	}
	s := statement{sql: sql, first: place[1] != "", local: place[2] != "", key: place[3]}
	if m := subject.FindStringSubmatch(sql); m != nil {
		s.verb, s.table = m[1], m[2]
	}
	return s
}

// hasFront reports whether a Distributed table must follow the statement. It has columns, but no settings or indexes.
func (s statement) hasFront() bool {
	return s.table != "" && (s.verb != alterTable || strings.Contains(s.sql, " COLUMN "))
}

// growth returns, for a statement that creates a table, what it would be after each later one that adds columns or indexes.
func (s statement) growth() (stages []statement) {
	const end = "\n)\nENGINE"
	for _, later := range slices.Concat(migrations...) {
		if at := addition.FindStringIndex(later.sql); at != nil && later.table == s.table {
			s.sql = strings.Replace(s.sql, end, ",\n    "+addition.ReplaceAllString(later.sql[at[0]:], "$1")+end, 1)
			stages = append(stages, s)
		}
	}
	return stages
}

// A site is where a statement is run.
type site struct {
	Node
	cluster, database string
	alone             bool // the shard has no other replica
}

// replicated returns the statement with a replicated engine. Each node counts its own migrations.
func (s statement) replicated(at site) string {
	engine := tableEngine.FindStringSubmatch(s.sql)
	if engine == nil || s.table == versionsTable {
		return s.sql
	}
	args := fmt.Sprintf("'/trimset/%s/%s/%d/%s', '%s'", at.cluster, at.database, at.Shard, s.table, url.QueryEscape(at.Addr()))
	if engine[2] != "" {
		args += ", " + engine[2]
	}
	sql := strings.Replace(s.sql, "non_replicated_deduplication_window", "replicated_deduplication_window", 1)
	return tableEngine.ReplaceAllLiteralString(sql, "ENGINE = Replicated"+engine[1]+"("+args+")")
}

// front returns the statement that makes the Distributed table match the local one. One with no key takes no inserts.
func (s statement) front(at site) string {
	create := createTable
	switch s.verb {
	case alterTable, dropTable:
		return s.sql
	case replaceView:
		create = "CREATE OR REPLACE TABLE" // The view's columns may have changed.
	}
	local, key := at.database+localSuffix, ""
	if s.key != "" {
		key = ", sipHash64(" + s.key + ")"
	}
	return fmt.Sprintf("%s %s AS `%s`.%[2]s ENGINE = Distributed('%[4]s', '%[3]s', '%[2]s'%[5]s)", create, s.table, local, at.cluster, key)
}
