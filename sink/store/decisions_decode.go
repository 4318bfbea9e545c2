package store

import (
	"encoding/binary"
	"math"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/wire"
)

// decodeDecision reads a decisionRow. Its strings share the memory of encoded.
func decodeDecision(encoded string) *Decision {
	d, r := &Decision{Bytes: uint64(len(encoded))}, rowBinary(encoded)
	v := &d.values
	d.DecisionID, d.TS, v.request, v.shadowOf = r.uuid(), time.UnixMicro(int64(r.uint(8))).UTC(), r.uuid(), r.uuid()
	d.QuestionID, d.FamilyID, v.name, v.ref = r.text(), r.text(), r.text(), r.text()
	d.Type, v.format, d.ModelRequested, d.ModelServed, d.Top = wire.Type(r.text()), wire.Format(r.text()), r.text(), r.text(), r.text()
	v.latency, v.cost, v.scalar = r.float(), r.float(), r.float()
	v.verdict, v.reason, v.guarantee, v.version, v.fingerprint = r.text(), r.text(), r.text(), uint32(r.uint(4)), r.text()
	v.action, v.source, d.Audit, v.hash = r.text(), r.text(), r.uint(1) != 0, r.text()
	v.session, v.trace, v.span, v.key, v.stage = r.text(), r.text(), r.text(), r.uuid(), uint8(r.uint(1))
	if n := r.length(); n > 0 {
		d.Probabilities = make([]float64, n)
	}
	for i := range d.Probabilities {
		d.Probabilities[i] = r.float()
	}
	d.Tags = map[string]string{}
	for range r.length() {
		key := r.text()
		d.Tags[key] = r.text()
	}

	v.role = "primary"
	if v.shadowOf != uuid.Nil {
		v.role = "shadow"
	}
	if v.hash != "" {
		v.hashAlg = wire.StateHashAlg
	}
	d.Schema, d.Format, d.Role, d.Refusal = wire.RecordSchema, unlessZero(&v.format), &v.role, d.Probabilities == nil
	d.RequestID, d.ShadowOf, d.Stage = unlessZero(&v.request), unlessZero(&v.shadowOf), unlessZero(&v.stage)
	d.QuestionName, d.ExternalRef = unlessZero(&v.name), unlessZero(&v.ref)
	d.LatencyMS, d.CostUSD, d.Scalar = unlessNaN(&v.latency), unlessNaN(&v.cost), unlessNaN(&v.scalar)
	d.Verdict, d.VerdictReason, d.GuaranteeStatus = unlessZero(&v.verdict), unlessZero(&v.reason), unlessZero(&v.guarantee)
	d.PolicyVersion, d.PolicyFingerprint = unlessZero(&v.version), unlessZero(&v.fingerprint)
	d.ActionTaken, d.ActionSource = unlessZero(&v.action), unlessZero(&v.source)
	d.StateHash, d.StateHashAlg = unlessZero(&v.hash), unlessZero(&v.hashAlg)
	d.Session, d.TraceID, d.SpanID, d.KeyID = unlessZero(&v.session), unlessZero(&v.trace), unlessZero(&v.span), unlessZero(&v.key)
	return d
}

func unlessZero[T comparable](p *T) *T {
	var zero T
	if *p == zero {
		return nil
	}
	return p
}

func unlessNaN(p *float64) *float64 {
	if math.IsNaN(*p) {
		return nil
	}
	return p
}

// rowBinary is the unread part of a row in ClickHouse's format of that name.
type rowBinary string

func (r *rowBinary) take(n int) string {
	taken := (*r)[:n]
	*r = (*r)[n:]
	return string(taken)
}

func (r *rowBinary) uint(size int) uint64 {
	var word [8]byte
	copy(word[:], r.take(size))
	return binary.LittleEndian.Uint64(word[:])
}

func (r *rowBinary) length() int {
	n, size := binary.Uvarint([]byte((*r)[:min(len(*r), binary.MaxVarintLen64)]))
	r.take(size)
	return int(n)
}

func (r *rowBinary) text() string { return r.take(r.length()) }

func (r *rowBinary) float() float64 { return math.Float64frombits(r.uint(8)) }

func (r *rowBinary) uuid() (id uuid.UUID) {
	binary.BigEndian.PutUint64(id[:8], r.uint(8))
	binary.BigEndian.PutUint64(id[8:], r.uint(8))
	return id
}
