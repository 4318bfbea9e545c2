package console

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"time"

	"go.uber.org/zap"

	"trimset.dev/trimset/control/internal/problem"
	"trimset.dev/trimset/control/job"
	"trimset.dev/trimset/sink/db"
)

// Every form that posts is given a token. The first request with a token and
// some entries claims a document and acts. A repeat, on any gateway, waits for
// that to end and is given the same reply.
const (
	formKind  = "console_form"
	keepForms = 7 * day
	// A double click shows the reply to the second click, which must have the new key. A later reload must not.
	secretRepeats = 10 * time.Second
)

var postingForm = regexp.MustCompile(`<form [^>]*method="post"[^>]*>`)

func addTokens(page []byte) []byte {
	return postingForm.ReplaceAll(page, []byte(`${0}<input type="hidden" name="once" value="`+rand.Text()+`">`))
}

// A submission is what became of a form. Until it has ended, someone is acting on it.
type submission struct {
	Schema  string    `json:"schema"`
	EndedAt time.Time `json:"ended_at,omitzero"`
	Acted   bool      `json:"acted"` // or may have; otherwise the form can be tried again
	Next    string    `json:"next,omitempty"`
	Secret  []byte    `json:"secret,omitempty"` // sealed under the token, which only the browser has
}

var errInDoubt = problem.IllegalTransition.Errorf("this form was sent before, and may have acted; look at the page before you send it anew")

// once runs an action, unless the same form has been sent before.
func (c *Console) once(v *pageRequest, act action) (next string, err error) {
	token := v.field("once")
	if token == "" || v.Grant == nil || v.ReadOnly() {
		return act(v)
	}
	key := db.Key{Kind: formKind, ID: digest(fmt.Appendf(nil, "%s %s %s", v.Actor.KeyID, v.http.RequestURI(), v.http.PostBody()))}
	seal := c.cipher("console-form/1 " + token)
	claim, first, err := c.claim(v.ctx, key)
	switch {
	case db.DiskFull(err), err != nil && c.DatabaseDisk.Full():
		// All that works on a full disk is to revoke and to delete, which are safe to repeat.
		return act(v)
	case err != nil:
		return "", err
	case first.Secret != nil && time.Since(first.EndedAt) < secretRepeats:
		secret, err := seal.Open(nil, nil, first.Secret, nil)
		v.Secret = string(secret)
		return first.Next, err
	case first.Secret != nil:
		return v.With("done", "key-made"), nil
	case first.Acted && first.Next == "":
		return "", errInDoubt
	case first.Acted:
		return first.Next, nil
	}

	next, err = act(v)
	ended := submission{Schema: formKind + "/1", EndedAt: time.Now(), Acted: err != nil && !refused(err)}
	if err == nil {
		ended.Acted, ended.Next = next != "" || v.Secret != "", next
	}
	if v.Secret != "" {
		ended.Secret = seal.Seal(nil, nil, []byte(v.Secret), nil)
	}
	if err := c.DB.Write(v.ctx, claim, ended); err != nil {
		c.Log.Warn("cannot store what became of a form; a repeat of it will be refused", zap.Error(err))
	}
	return next, err
}

// claim returns the document that this request now holds, or else the submission that acted.
func (c *Console) claim(ctx context.Context, key db.Key) (db.Document, submission, error) {
	for {
		var last submission
		doc, err := c.DB.Read(ctx, key, &last)
		if err != nil || last.Acted {
			return doc, last, err
		}
		if !doc.Exists() || !last.EndedAt.IsZero() {
			err = c.DB.Write(ctx, doc, submission{Schema: formKind + "/1"})
			if !errors.Is(err, db.ErrConflict) {
				doc.Version++
				return doc, submission{}, err
			}
		}
		const pause = 100 * time.Millisecond
		if deadline, _ := ctx.Deadline(); time.Until(deadline) < timeout/2 || !job.Sleep(ctx, pause) {
			return doc, last, errInDoubt
		}
	}
}

// refused reports whether err is sure to have left everything as it was.
func refused(err error) bool {
	p, ok := errors.AsType[*problem.Error](err)
	return ok && p.Status < http.StatusInternalServerError
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}
