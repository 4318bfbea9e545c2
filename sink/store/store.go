// Package store reads and writes trimset's tables, so that no other package
// needs SQL. Its methods decide nothing: they take and return typed values,
// and work alike on one server and on a cluster.
package store

import "trimset.dev/trimset/sink/db"

// A Store holds nothing but its connection, and is safe for concurrent use.
type Store struct {
	db *db.DB
}

// New returns the store of the tables in d.
func New(d *db.DB) *Store {
	return &Store{db: d}
}
