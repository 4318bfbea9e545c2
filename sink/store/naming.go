package store

import (
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/wire"
)

// A Target is what an outcome can know a decision by.
type Target struct {
	ID         uuid.UUID `ch:"decision_id"`
	Ref        string    `ch:"external_ref"`
	QuestionID string    `ch:"question_id"`
	FamilyID   string    `ch:"family_id"`
	AskedAs    string    `ch:"question_name"`
	TS         time.Time `ch:"ts"` // set only by TargetsByID and TargetsByRef
}

// An Address is what an outcome says of its decision: an id, or a reference
// with the id of a question or a family, a question's name, or both.
type Address struct {
	DecisionID   uuid.UUID `ch:"decision_id"`
	Ref          string    `ch:"external_ref"`
	QuestionID   string    `ch:"question_id"`
	QuestionName string    `ch:"question_name"`
}

// Names reports whether an outcome with this address is about t. It and Fits
// are the query matches for an outcome that is not yet stored, and a test holds them equal.
func (a Address) Names(t Target) bool {
	if a.Ref == "" {
		return a.DecisionID == t.ID
	}
	return a.Ref == t.Ref && (a.QuestionID != "" && (a.QuestionID == t.QuestionID || a.QuestionID == t.FamilyID) ||
		a.QuestionName != "" && a.QuestionName == t.AskedAs)
}

// Fits reports whether label can be the truth about q, which is nil if it is
// not on record. Where a family's options vary, q is the family.
func Fits(label wire.Label, q *wire.Question) bool {
	_, isBool := label.Bool()
	_, isLevel := label.Level()
	switch {
	case q == nil:
		return true
	case q.Type() == wire.Noul:
		return isBool
	case q.IsFamily():
		return !isLevel
	}
	return q.Index(label) >= 0
}
