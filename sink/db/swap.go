package db

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/goccy/go-json"
	"github.com/google/uuid"
)

const (
	maxBodyBytes  = 16 << 20
	maxTokens     = 8   // tried for one version
	maxUpdateRuns = 100 // of one Update's change

	// A version that was read within freshFor is not asked for again. What a rival has
	// written since is far from being pruned, so claim finds it.
	freshFor = time.Second
)

// Swap stores doc.Body as version doc.Version+1 and returns that version, or
// ErrConflict if the document is no longer at doc.Version. Version 0 creates it.
// After any other error the swap may or may not have happened.
func (d *DB) Swap(ctx context.Context, doc Document) (Document, error) {
	if err := d.swap(ctx, doc, false); err != nil {
		return Document{}, err
	}
	doc.Version++
	return doc, nil
}

// swap makes sure that doc.Version is the current one, unless the caller has just seen that it is.
func (d *DB) swap(ctx context.Context, doc Document, justRead bool) error {
	if err := d.trySwap(ctx, doc, justRead); err != nil {
		return fmt.Errorf("write a %s document: %w", doc.Kind, err)
	}
	return nil
}

func (d *DB) trySwap(ctx context.Context, doc Document, justRead bool) error {
	if len(doc.Body) > maxBodyBytes {
		return fmt.Errorf("it has %d bytes, and the limit is %d", len(doc.Body), maxBodyBytes)
	}
	ctx, cancel := context.WithTimeout(ctx, swapTimeout)
	defer cancel()
	if !justRead {
		var current uint64
		if err := d.QueryRow(ctx, "SELECT max(version) FROM documents WHERE "+whereKey+oneThread, doc.Kind, doc.Project, doc.ID).Scan(&current); err != nil {
			return err
		}
		if current != doc.Version {
			return ErrConflict
		}
	}
	doc.Version++
	return d.claim(ctx, doc)
}

// claim inserts a version and reports whether this insert was its first.
// Rivals share a token, so as a rule only one row is stored. If the token has
// been forgotten there are more, and the block number tells which came first.
func (d *DB) claim(ctx context.Context, doc Document) error {
	writer := uuid.New()
	for try := range maxTokens {
		token := fmt.Sprintf("%x/%s/%x/%d/%d", doc.Kind, doc.Project, doc.ID, doc.Version, try)
		if err := d.insertAfterQuorum(ctx, token, doc, writer); err != nil {
			return err
		}
		var winner uuid.UUID
		err := d.QueryRow(ctx, "SELECT writer FROM documents WHERE "+whereKey+" AND version = ? ORDER BY _block_number LIMIT 1"+oneThread,
			doc.Kind, doc.Project, doc.ID, doc.Version).Scan(&winner)
		switch {
		case errors.Is(err, sql.ErrNoRows):
			continue // the token was spent by an insert that never committed
		case err == nil && winner != writer:
			return ErrConflict
		}
		return err
	}
	return fmt.Errorf("the server acknowledged version %d and does not have it", doc.Version)
}

// documentSettings put the writes of replicas in one order, which sequential reads then follow.
var documentSettings = clickhouse.Settings{"insert_quorum": "auto", "insert_quorum_parallel": 0}

// insertAfterQuorum waits while replicas are agreeing on another write, and goes on to the next host if one is read-only.
func (d *DB) insertAfterQuorum(ctx context.Context, token string, doc Document, writer uuid.UUID) error {
	ctx = withToken(ctx, token, documentSettings)
	for hostsLeft := len(d.options.Addr); ; {
		switch err := d.insert(ctx, doc, writer); {
		case code(err) == codeQuorumPending:
			time.Sleep(rand.N(50 * time.Millisecond))
		case behind(err) && hostsLeft > 1:
			hostsLeft--
		default:
			return err
		}
	}
}

func (d *DB) insert(ctx context.Context, doc Document, writer uuid.UUID) error {
	batch, err := d.PrepareBatch(ctx, "INSERT INTO documents (kind, project_id, id, version, writer, body)")
	if err != nil {
		return err
	}
	defer batch.Close()
	if err := batch.Append(doc.Kind, doc.Project, doc.ID, doc.Version, writer, string(doc.Body)); err != nil {
		return err
	}
	return batch.Send()
}

// Read decodes a JSON document into v, and returns it. If there is none, it
// leaves v alone and returns version 0.
func (d *DB) Read(ctx context.Context, key Key, v any) (Document, error) {
	doc, err := d.Get(ctx, key)
	if errors.Is(err, ErrNotFound) {
		return Document{Key: key}, nil
	}
	if err != nil {
		return doc, err
	}
	return doc, doc.Decode(v)
}

// Exists reports whether Read found the document.
func (doc Document) Exists() bool { return doc.Version > 0 }

// Decode reads the body as JSON.
func (doc Document) Decode(v any) error {
	if err := json.Unmarshal(doc.Body, v); err != nil {
		return fmt.Errorf("decode the %s document %q: %w", doc.Kind, doc.ID, err)
	}
	return nil
}

// DecodeAll takes the results of a query for documents, such as List.
func DecodeAll[T any](docs []Document, err error) ([]T, error) {
	values := make([]T, len(docs))
	for i, doc := range docs {
		if err := doc.Decode(&values[i]); err != nil {
			return nil, err
		}
	}
	return values, err
}

// Write is Swap with v as the JSON body.
func (d *DB) Write(ctx context.Context, doc Document, v any) (err error) {
	if doc.Body, err = json.Marshal(v); err != nil {
		return fmt.Errorf("encode a %s document: %w", doc.Kind, err)
	}
	_, err = d.Swap(ctx, doc)
	return err
}

// Update reads a JSON document, lets change edit it, and stores and returns the
// result. If someone else wrote first it starts again, so change may run several
// times. An error from change is returned as it is. Nothing is written then, nor
// when change leaves the document as it was.
func Update[T any](ctx context.Context, d *DB, key Key, change func(v *T, exists bool) error) (T, error) {
	for run := 1; ; run++ {
		v, err := updateOnce(ctx, d, key, change)
		if !errors.Is(err, ErrConflict) || run == maxUpdateRuns {
			return v, err
		}
		select {
		case <-ctx.Done():
			return v, ctx.Err()
		case <-time.After(rand.N(time.Duration(min(run, 20)) * 10 * time.Millisecond)):
		}
	}
}

func updateOnce[T any](ctx context.Context, d *DB, key Key, change func(v *T, exists bool) error) (T, error) {
	var v, none T
	readAt := time.Now()
	doc, err := d.Read(ctx, key, &v)
	if err != nil {
		return none, err
	}
	if err := change(&v, doc.Exists()); err != nil {
		return none, err
	}
	body, err := json.Marshal(&v)
	if err != nil {
		return none, fmt.Errorf("encode a %s document: %w", key.Kind, err)
	}
	if bytes.Equal(body, doc.Body) {
		return v, nil
	}
	if err := d.swap(ctx, Document{Key: key, Version: doc.Version, Body: body}, time.Since(readAt) < freshFor); err != nil {
		return none, err
	}
	return v, nil
}
