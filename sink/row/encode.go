package row

import (
	"encoding/binary"
	"math"

	"github.com/google/uuid"

	"trimset.dev/trimset/wire"
)

// A Kind says what a record holds. It is the record's first byte, and the
// second is the version of that kind's layout. The package comment has the layouts.
type Kind byte

// The kinds. A number is never given to another kind.
const (
	KindCall       Kind = 1
	KindDefinition Kind = 2
	KindCount      Kind = 3
	KindFailure    Kind = 4
)

// The versions that are written. A call of version 1 has no session, trace, key or stage.
const (
	callVersion  = 2
	otherVersion = 1
)

var le = binary.LittleEndian

// AppendCall appends the record of c to dst. The record holds all that its
// rows need from their questions, so it does not depend on any other record.
func AppendCall(dst []byte, c *Call) []byte {
	dst = appendShared(append(dst, byte(KindCall), callVersion), c)
	dst = appendBool(dst, c.StateHash.Valid)
	if c.StateHash.Valid {
		dst = append(dst, c.StateHash.Value[:]...)
	}
	dst = appendText(dst, c.RawState)
	dst = appendLength(dst, len(c.Decisions))
	for i := range c.Decisions {
		dst = appendDecision(dst, &c.Decisions[i])
	}
	return dst
}

// AppendFailure appends to dst the record of a call that failed. It leaves out c's state and decisions.
func AppendFailure(dst []byte, c *Call, f *Failure) []byte {
	dst = appendShared(append(dst, byte(KindFailure), otherVersion), c)
	dst = appendText(dst, f.Upstream)
	dst = appendLength(dst, len(f.QuestionNames))
	for _, name := range f.QuestionNames {
		dst = appendText(dst, name)
	}
	return appendText(le.AppendUint16(dst, f.Status), f.Reason)
}

// appendShared appends what the records of an answered call and of a failed one both begin with.
func appendShared(dst []byte, c *Call) []byte {
	dst = append(dst, c.Project[:]...)
	dst = append(dst, c.RequestID[:]...)
	dst = le.AppendUint64(dst, uint64(c.Time.UnixMicro()))
	dst = appendText(dst, c.Format)
	dst = appendText(dst, c.ModelRequested)
	dst = appendText(dst, c.ModelServed)
	dst = appendOptionalFloat(dst, c.LatencyMS)
	dst = appendText(dst, c.ExternalRef)
	dst = appendLength(dst, len(c.Tags))
	for _, tag := range c.Tags {
		dst = appendText(appendText(dst, tag.Key), tag.Value)
	}
	dst = appendText(dst, c.Session)
	dst = appendText(dst, c.TraceID)
	dst = appendText(dst, c.SpanID)
	return append(dst, c.KeyID[:]...)
}

func appendDecision(dst []byte, d *Decision) []byte {
	dst = append(dst, d.ID[:]...)
	dst = appendText(dst, d.Question.ID())
	dst = appendText(dst, d.Question.FamilyID())
	dst = appendText(dst, d.Question.Type())
	dst = appendText(dst, d.QuestionName)
	dst = appendLength(dst, len(d.Probabilities))
	for _, p := range d.Probabilities {
		dst = le.AppendUint64(dst, math.Float64bits(p))
	}
	top, p := d.Question.Top(d.Probabilities)
	dst = appendOptionalFloat(dst, Optional[float64]{p, !top.IsZero()})
	if !top.IsZero() {
		dst = appendText(dst, top.JSON())
	}
	shadow := d.ShadowOf != uuid.Nil
	dst = appendBool(dst, shadow)
	if shadow {
		dst = append(dst, d.ShadowOf[:]...)
	}
	dst = append(dst, d.Stage)
	dst = appendOptionalUint(dst, d.InputTokens)
	dst = appendOptionalUint(dst, d.CachedTokens)
	dst = appendOptionalUint(dst, d.OutputTokens)
	dst = appendOptionalFloat(dst, d.CostUSD)
	dst = appendText(dst, d.Verdict)
	dst = appendText(dst, d.VerdictReason)
	dst = appendOptionalFloat(dst, d.Scalar)
	dst = appendText(dst, d.GuaranteeStatus)
	dst = le.AppendUint32(dst, d.PolicyVersion)
	dst = appendText(dst, d.PolicyFingerprint)
	dst = appendBool(dst, d.Audit)
	dst = appendText(dst, d.ActionTaken)
	return appendText(dst, d.ActionSource)
}

// AppendDefinition appends to dst the record that defines q in a project.
func AppendDefinition(dst []byte, project uuid.UUID, q *wire.Question) []byte {
	dst = append(dst, byte(KindDefinition), otherVersion)
	dst = append(dst, project[:]...)
	dst = appendText(dst, q.ID())
	dst = appendText(dst, q.FamilyID())
	dst = appendText(dst, q.Type())
	return appendText(dst, q.Definition())
}

// AppendCount appends the record of c to dst.
func AppendCount(dst []byte, c *Count) []byte {
	dst = append(dst, byte(KindCount), otherVersion)
	dst = append(append(dst, c.Project[:]...), c.ID[:]...)
	dst = le.AppendUint64(dst, uint64(c.Time.UnixMicro()))
	return le.AppendUint32(le.AppendUint32(appendText(dst, c.Upstream), c.Calls), c.Failed)
}

func appendLength(dst []byte, n int) []byte { return binary.AppendUvarint(dst, uint64(n)) }

func appendText[T ~string | []byte](dst []byte, s T) []byte {
	return append(appendLength(dst, len(s)), s...)
}

func appendBool(dst []byte, b bool) []byte {
	if b {
		return append(dst, 1)
	}
	return append(dst, 0)
}

func appendOptionalFloat(dst []byte, f Optional[float64]) []byte {
	if !f.Valid {
		return append(dst, 0)
	}
	return le.AppendUint64(append(dst, 1), math.Float64bits(f.Value))
}

func appendOptionalUint(dst []byte, n Optional[uint32]) []byte {
	if !n.Valid {
		return append(dst, 0)
	}
	return le.AppendUint32(append(dst, 1), n.Value)
}
