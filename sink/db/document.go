package db

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"

	"github.com/google/uuid"
)

var (
	// ErrNotFound means that no document has the key.
	ErrNotFound = errors.New("no such document")
	// ErrConflict means that the document is not at the version that was read.
	ErrConflict = errors.New("the document was changed by someone else")
)

// A Key names a document. Project is zero for one that belongs to no project.
type Key struct {
	Kind    string
	Project uuid.UUID
	ID      string
}

// A Document is one version of what is stored under a key. Versions count from 1.
type Document struct {
	Key
	Version uint64
	Body    []byte
}

const (
	whereKey = "kind = ? AND project_id = ? AND id = ?"
	// To start threads for so few rows takes an eighth of a query's time.
	oneThread = " SETTINGS max_threads = 1"
)

// Get returns the newest version of a document, or ErrNotFound.
func (d *DB) Get(ctx context.Context, key Key) (Document, error) {
	var version uint64
	var body string
	err := d.QueryRow(ctx, "SELECT version, body FROM documents WHERE "+whereKey+" ORDER BY version DESC, _block_number LIMIT 1"+oneThread,
		key.Kind, key.Project, key.ID).Scan(&version, &body)
	if errors.Is(err, sql.ErrNoRows) {
		return Document{}, ErrNotFound
	}
	if err != nil {
		return Document{}, fmt.Errorf("read a %s document: %w", key.Kind, err)
	}
	return Document{key, version, []byte(body)}, nil
}

// List returns the newest version of a project's documents of one kind, in the order of their ids.
func (d *DB) List(ctx context.Context, kind string, project uuid.UUID) ([]Document, error) {
	return d.newest(ctx, "kind = ? AND project_id = ?", kind, project)
}

// All returns the newest version of every project's documents of one kind.
func (d *DB) All(ctx context.Context, kind string) ([]Document, error) {
	return d.newest(ctx, "kind = ?", kind)
}

// Page is List for the documents with the n greatest ids below one.
func (d *DB) Page(ctx context.Context, kind string, project uuid.UUID, below string, n int) ([]Document, error) {
	return d.newest(ctx, `kind = ? AND project_id = ? AND id IN (
		SELECT DISTINCT id FROM documents WHERE kind = ? AND project_id = ? AND id < ? ORDER BY id DESC LIMIT ?)`,
		kind, project, kind, project, below, n)
}

// Having is List for the documents in which a JSON member, one that never changes, has any of these texts.
func (d *DB) Having(ctx context.Context, kind string, project uuid.UUID, member string, texts ...string) ([]Document, error) {
	return d.newest(WithList(ctx, "texts", texts), "kind = ? AND project_id = ? AND JSONExtractString(body, ?) IN texts", kind, project, member)
}

// Stamp returns a number that changes when a document of this kind is written
// or removed. It is 0 when there is none.
func (d *DB) Stamp(ctx context.Context, kind string) (stamp uint64, err error) {
	if err := d.QueryRow(ctx, "SELECT sum(cityHash64(writer)) FROM documents WHERE kind = ?"+oneThread, kind).Scan(&stamp); err != nil {
		return 0, fmt.Errorf("look for changed %s documents: %w", kind, err)
	}
	return stamp, nil
}

// Changed returns the newest version of each document of these kinds that known
// lacks or has at another version. When there is none, it costs one query that
// reads no bodies and returns one number.
func (d *DB) Changed(ctx context.Context, known map[Key]uint64, kinds ...string) ([]Document, error) {
	var ours, theirs uint64
	for key, version := range known {
		if slices.Contains(kinds, key.Kind) {
			ours += uint64(crc32.ChecksumIEEE(fmt.Appendf(nil, "%s/%s/%s/%d", key.Kind, key.Project, key.ID, version)))
		}
	}
	err := d.QueryRow(ctx, `
		SELECT sum(CRC32(concat(kind, '/', toString(project_id), '/', id, '/', toString(newest))))
		FROM (SELECT kind, project_id, id, max(version) AS newest FROM documents WHERE kind IN (?) GROUP BY kind, project_id, id)`+oneThread,
		kinds).Scan(&theirs)
	if err != nil {
		return nil, fmt.Errorf("look for changed documents: %w", err)
	}
	if ours == theirs {
		return nil, nil
	}
	docs, err := d.newest(ctx, "kind IN (?)", kinds)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(docs, func(doc Document) bool { return known[doc.Key] == doc.Version }), nil
}

// newest returns the current version of the documents that meet a condition, which must hold for all of their versions or none.
func (d *DB) newest(ctx context.Context, condition string, args ...any) ([]Document, error) {
	var rows []struct {
		Kind    string    `ch:"kind"`
		Project uuid.UUID `ch:"project_id"`
		ID      string    `ch:"id"`
		Version uint64    `ch:"version"`
		Body    string    `ch:"body"`
	}
	err := d.Select(ctx, &rows, `
		SELECT kind, project_id, id, version, body FROM documents
		WHERE (kind, project_id, id, version) IN (
			SELECT kind, project_id, id, max(version) FROM documents WHERE `+condition+` GROUP BY kind, project_id, id)
		ORDER BY kind, project_id, id, _block_number
		LIMIT 1 BY kind, project_id, id`+oneThread, args...)
	if err != nil {
		return nil, fmt.Errorf("list documents: %w", err)
	}
	var docs []Document
	for _, r := range rows {
		docs = append(docs, Document{Key{r.Kind, r.Project, r.ID}, r.Version, []byte(r.Body)})
	}
	return docs, nil
}
