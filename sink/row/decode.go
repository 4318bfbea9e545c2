package row

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"time"
	"unsafe"

	"github.com/google/uuid"

	"trimset.dev/trimset/wire"
)

var errMalformed = errors.New("decode a spool record: its length does not fit its content")

// A Record is a decoded record. Its strings are borrowed from the encoded
// bytes, and its slices are reused by the next Decode.
type Record struct {
	Kind Kind

	// For KindCall. The decisions have no Question: Derived[i] has what was
	// taken from that of Call.Decisions[i].
	Call    Call
	Derived []Derived

	// For KindFailure, beside a Call with no state and no decisions.
	Failure Failure

	// For KindDefinition.
	Definition Definition

	// For KindCount.
	Count Count

	probabilities []float64
}

// HasCall reports whether r.Call is that of this record.
func (r *Record) HasCall() bool { return r.Kind == KindCall || r.Kind == KindFailure }

// Derived is the part of a decision's row that comes of its question.
type Derived struct {
	QuestionID, FamilyID string
	Type                 wire.Type
	TopJSON              string // the likeliest answer; "" for a refusal
	TopProbability       Optional[float64]
}

// A Definition is a question that a project has asked.
type Definition struct {
	Project              uuid.UUID
	QuestionID, FamilyID string
	Type                 wire.Type
	JSON                 string
}

// Decode reads data into r. It takes no allocation once r has grown.
func (r *Record) Decode(data []byte) error {
	in := reader{data: data}
	head := in.fixed(2)
	r.Kind = Kind(head[0])
	switch {
	case in.failed:
	case r.Kind == KindCall && (head[1] == 1 || head[1] == callVersion):
		r.decodeShared(&in, head[1])
		r.decodeCall(&in, head[1])
	case r.Kind == KindFailure && head[1] == otherVersion:
		r.decodeShared(&in, callVersion)
		r.decodeFailure(&in)
	case r.Kind == KindDefinition && head[1] == otherVersion:
		r.Definition = Definition{in.uuid(), in.text(), in.text(), wire.Type(in.text()), in.text()}
	case r.Kind == KindCount && head[1] == otherVersion:
		r.Count = Count{in.uuid(), in.uuid(), time.UnixMicro(int64(le.Uint64(in.fixed(8)))), in.text(), le.Uint32(in.fixed(4)), le.Uint32(in.fixed(4))}
	default:
		return fmt.Errorf("decode a spool record: this trimset does not know kind %d, version %d", head[0], head[1])
	}
	if in.failed || in.at != len(data) {
		return errMalformed
	}
	return nil
}

// decodeShared reads what appendShared wrote in some version of a call, and empties the rest of r.Call.
func (r *Record) decodeShared(in *reader, version byte) {
	c := &r.Call
	*c = Call{Tags: c.Tags[:0], Decisions: c.Decisions[:0]}
	r.Derived, r.probabilities = r.Derived[:0], r.probabilities[:0]
	c.Project = in.uuid()
	c.RequestID = in.uuid()
	c.Time = time.UnixMicro(int64(le.Uint64(in.fixed(8))))
	c.Format = wire.Format(in.text())
	c.ModelRequested = in.text()
	c.ModelServed = in.text()
	c.LatencyMS = in.optionalFloat()
	c.ExternalRef = in.text()
	for n := in.count(); n > 0 && !in.failed; n-- {
		c.Tags = append(c.Tags, Tag{in.text(), in.text()})
	}
	if version > 1 {
		c.Session, c.TraceID, c.SpanID, c.KeyID = in.text(), in.text(), in.text(), in.uuid()
	}
}

func (r *Record) decodeFailure(in *reader) {
	f := &r.Failure
	f.Upstream = in.text()
	f.QuestionNames = f.QuestionNames[:0]
	for n := in.count(); n > 0 && !in.failed; n-- {
		f.QuestionNames = append(f.QuestionNames, in.text())
	}
	f.Status = le.Uint16(in.fixed(2))
	f.Reason = in.text()
}

func (r *Record) decodeCall(in *reader, version byte) {
	c := &r.Call
	if in.bool() {
		c.StateHash = Some([32]byte(in.fixed(32)))
	}
	c.RawState = in.bytes()
	if len(c.RawState) == 0 {
		c.RawState = nil
	}
	for i := range in.count() {
		if in.failed {
			return
		}
		c.Decisions, r.Derived = append(c.Decisions, Decision{}), append(r.Derived, Derived{})
		r.decodeDecision(in, version, &c.Decisions[i], &r.Derived[i])
	}
}

func (r *Record) decodeDecision(in *reader, version byte, d *Decision, q *Derived) {
	d.ID = in.uuid()
	q.QuestionID = in.text()
	q.FamilyID = in.text()
	q.Type = wire.Type(in.text())
	d.QuestionName = in.text()
	start := len(r.probabilities)
	for n := in.count(); n > 0 && !in.failed; n-- {
		r.probabilities = append(r.probabilities, in.float())
	}
	d.Probabilities = r.probabilities[start:]
	q.TopProbability = in.optionalFloat()
	if q.TopProbability.Valid {
		q.TopJSON = in.text()
	}
	if in.bool() {
		d.ShadowOf = in.uuid()
	}
	if version > 1 {
		d.Stage = in.fixed(1)[0]
	}
	d.InputTokens = in.optionalUint()
	d.CachedTokens = in.optionalUint()
	d.OutputTokens = in.optionalUint()
	d.CostUSD = in.optionalFloat()
	d.Verdict = in.text()
	d.VerdictReason = in.text()
	d.Scalar = in.optionalFloat()
	d.GuaranteeStatus = in.text()
	d.PolicyVersion = le.Uint32(in.fixed(4))
	d.PolicyFingerprint = in.text()
	d.Audit = in.bool()
	d.ActionTaken = in.text()
	d.ActionSource = in.text()
}

// A reader that runs out of data sets failed and yields zeros.
type reader struct {
	data   []byte
	at     int
	failed bool
}

var zeros [32]byte

// fixed returns the next n bytes, n being at most len(zeros).
func (r *reader) fixed(n int) []byte {
	if n > len(r.data)-r.at {
		r.failed = true
		return zeros[:n]
	}
	r.at += n
	return r.data[r.at-n : r.at]
}

// count returns a number of items that is at most the bytes that are left.
func (r *reader) count() int {
	n, size := binary.Uvarint(r.data[r.at:])
	if size <= 0 || n > uint64(len(r.data)-r.at-size) {
		r.failed = true
		return 0
	}
	r.at += size
	return int(n)
}

func (r *reader) bytes() []byte {
	n := r.count()
	r.at += n
	return r.data[r.at-n : r.at]
}

func (r *reader) text() string {
	// Nearly every text has a length of one byte.
	if rest := r.data[r.at:]; len(rest) > 0 && rest[0] < 0x80 && int(rest[0]) < len(rest) {
		b := rest[1:][:rest[0]]
		r.at += 1 + len(b)
		return unsafe.String(unsafe.SliceData(b), len(b))
	}
	b := r.bytes()
	return unsafe.String(unsafe.SliceData(b), len(b))
}

func (r *reader) bool() bool      { return r.fixed(1)[0] != 0 }
func (r *reader) uuid() uuid.UUID { return uuid.UUID(r.fixed(16)) }
func (r *reader) float() float64  { return math.Float64frombits(le.Uint64(r.fixed(8))) }

func (r *reader) optionalFloat() Optional[float64] {
	if !r.bool() {
		return Optional[float64]{}
	}
	return Some(r.float())
}

func (r *reader) optionalUint() Optional[uint32] {
	if !r.bool() {
		return Optional[uint32]{}
	}
	return Some(le.Uint32(r.fixed(4)))
}
