// Package secret holds all gateways of a database to one TRIMSET_SECRET. The
// database keeps a keyed hash by which to recognise the secret, never the secret.
package secret

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"fmt"

	"trimset.dev/trimset/control/project"
	"trimset.dev/trimset/sink/db"
)

const (
	schema   = "secret_check/1"
	minBytes = 16
)

// ErrRefused is in every error that only another secret, or Change, can mend.
var ErrRefused = errors.New("TRIMSET_SECRET")

var (
	errShort = fmt.Errorf("%w: a new secret needs %d characters or more, as from openssl rand -hex 32", ErrRefused, minBytes)
	errOther = fmt.Errorf("%w, or without it the file secret in the data folder, is not the one that this database is used with: "+
		"give that one, or run trimset secret change to go on with this one", ErrRefused)
)

var key = db.Key{Kind: "secret_check"}

type record struct {
	Schema string `json:"schema"`
	Check  []byte `json:"check"` // nil until a gateway has claimed it
}

func recordOf(secret string) record {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(schema))
	return record{schema, mac.Sum(nil)}
}

func (r record) check(secret string) error {
	if !hmac.Equal(r.Check, recordOf(secret).Check) {
		return errOther
	}
	return nil
}

// Claim fails unless secret is the database's. A database that knows none takes
// this one, and if it has projects already, then whatever its length: it is in use.
func Claim(ctx context.Context, d *db.DB, secret string) error {
	_, err := db.Update(ctx, d, key, func(r *record, exists bool) error {
		if r.Check != nil {
			return r.check(secret)
		}
		*r = recordOf(secret)
		if len(secret) >= minBytes {
			return nil
		}
		projects, err := project.List(ctx, d)
		if err == nil && (exists || len(projects) == 0) {
			return errShort
		}
		return err
	})
	return err
}

// Reserve comes before a project is made without a gateway, which Claim would otherwise take for a sign of a secret in use.
func Reserve(ctx context.Context, d *db.DB) error {
	projects, err := project.List(ctx, d)
	if err != nil || len(projects) > 0 {
		return err
	}
	if err := d.Write(ctx, db.Document{Key: key}, record{Schema: schema}); !errors.Is(err, db.ErrConflict) {
		return err
	}
	return nil
}

// Check is Claim that changes nothing. It reports whether the database knows a secret.
func Check(ctx context.Context, d *db.DB, secret string) (known bool, err error) {
	var r record
	if _, err := d.Read(ctx, key, &r); err != nil || r.Check == nil {
		return false, err
	}
	return true, r.check(secret)
}

// Change makes secret the database's.
func Change(ctx context.Context, d *db.DB, secret string) error {
	_, err := db.Update(ctx, d, key, func(r *record, _ bool) error {
		if len(secret) < minBytes && r.check(secret) != nil {
			return errShort
		}
		*r = recordOf(secret)
		return nil
	})
	return err
}
