package db

import (
	"fmt"
	"net/url"
	"regexp"
)

// A statement is one of a migration. Its first comment says where it runs on a cluster:
//
//	-- Placement: first shard.
//	-- Placement: every node.
//	-- Placement: sharded by COLUMN.
//	-- Placement: beside decision_rows.
//
// The last is for what each shard makes from its own decisions.
type statement struct {
	sql   string
	first bool   // it runs on the first shard alone
	local bool   // it runs in each node's local database
	key   string // that picks a row's shard
	table string // or view that it creates, if any
}

var (
	placement   = regexp.MustCompile(`^-- Placement: (?:(first shard)|every node|(sharded by (\w+)|beside decision_rows))\.`)
	createTable = regexp.MustCompile(`(?m)^CREATE (?:TABLE|VIEW) IF NOT EXISTS (\w+)`)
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

func parseStatement(sql string) statement {
	place := placement.FindStringSubmatch(sql)
	if place == nil {
		panic("a statement of a migration has no placement: " + sql)
	}
	s := statement{sql: sql, first: place[1] != "", local: place[2] != "", key: place[3]}
	if name := createTable.FindStringSubmatch(sql); name != nil {
		s.table = name[1]
	}
	return s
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
	return tableEngine.ReplaceAllLiteralString(s.sql, "ENGINE = Replicated"+engine[1]+"("+args+")")
}

// front returns the statement that makes the Distributed table. One with no key takes no inserts.
func (s statement) front(at site) string {
	local, key := at.database+localSuffix, ""
	if s.key != "" {
		key = ", sipHash64(" + s.key + ")"
	}
	return fmt.Sprintf("CREATE TABLE IF NOT EXISTS %s AS `%s`.%[1]s ENGINE = Distributed('%[3]s', '%[2]s', '%[1]s'%[4]s)", s.table, local, at.cluster, key)
}
