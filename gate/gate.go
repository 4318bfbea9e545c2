package gate

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"slices"

	"github.com/google/uuid"

	"trimset.dev/trimset/wire"
)

// A Gate is a loaded bundle. It never changes, so it is safe for concurrent
// use. A nil *Gate is an empty bundle.
type Gate struct {
	project  string
	etag     string
	warnings []error
	tags     map[string]bool // the keys by which policies have segments
	byName   map[string]*entry
	byID     map[string]*entry // includes questions that have a policy and no name
}

// An entry is what a bundle says about one question or family.
type entry struct {
	id            string
	question      *wire.Question // nil without a readable definition
	defaultAction Action
	onSuspend     OnSuspend
	policies      byModel
	cascades      byModel // by the first model
}

// byModel holds one question's policies. A model maps to nil when its policy
// was ignored and there was no earlier one to keep.
type byModel map[string]*BundlePolicy

// A Call is one answer to decide on.
type Call struct {
	Name       string         // the key under which the question was asked
	Question   *wire.Question // optional; without it, Name finds the question
	Model      string         // the model that served the answer
	DecisionID uuid.UUID      // draws the audit sample, so it must differ from call to call
	Answer     wire.Answer
	Tags       map[string]string // optional; they choose the segment, and an empty value is no tag
	Default    Action            // optional; takes the place of the bundle's default action
	Stale      bool              // the bundle is older than the caller accepts
	Cascade    bool              // what is escalated will be asked of a second model, so a joint policy may decide
}

// Decide gives the verdict on c. It keeps no reference to c, and the result
// shares memory only with g, c.Question, c.Default and a value in c.Tags.
func (g *Gate) Decide(c Call) Result { return g.decide(&c, "") }

// decide takes the model that escalated c, if c is a cascade's second answer.
func (g *Gate) decide(c *Call, first string) Result {
	e, named := g.find(c.Name, c.Question)
	switch {
	case e == nil && named != nil:
		return named.fallBack(c, ReasonQuestionChanged)
	case e == nil:
		return new(entry).fallBack(c, ReasonNoPolicy)
	case c.Answer.Refusal:
		return e.fallBack(c, ReasonRefusal)
	}

	q, raw := cmp.Or(c.Question, e.question), c.Answer.Probabilities
	if q == nil || len(raw) != q.Len() {
		return e.fallBack(c, ReasonInvalidProbabilities)
	}
	sum, ok := wire.SumProbabilities(q.Type(), raw)
	if !ok {
		return e.fallBack(c, ReasonInvalidProbabilities)
	}

	active, reason := e.policy(c, first, q.Type())
	if active == nil {
		return e.fallBack(c, reason)
	}
	p := active.Policy
	if !p.OptionCount.Admits(len(raw)) {
		return e.fallBack(c, ReasonOutOfRange)
	}

	var r Result
	rules, status := p.Rules, active.GuaranteeStatus
	if p.Segments != nil {
		r.SegmentTag, r.SegmentValue = p.Segments.Tag, c.Tags[p.Segments.Tag]
		rules = p.rulesForTag(r.SegmentValue)
	}
	if first != "" && active == e.cascades[first] {
		rules = p.Second.Rules
	} else if first != "" && status == Certified {
		status = NoGuarantee // It was certified on all traffic, and this is the hard remainder.
	}
	switch {
	case first == "" && Audited(c.DecisionID, p.AuditFraction):
		r.Action, r.Source, r.Audit = Escalate, SourceAudit, true
	case len(raw) <= shortAnswer:
		var buf [shortAnswer]float64
		p.apply(&r, rules, q, p.Calibration.apply(buf[:0], q.Type(), raw, sum))
	default:
		var buf [wire.MaxOptions]float64
		p.apply(&r, rules, q, p.Calibration.apply(buf[:0], q.Type(), raw, sum))
	}
	r.PolicyVersion, r.PolicyFingerprint = p.Version, p.Fingerprint
	r.GuaranteeStatus, r.DecisionID = status, c.DecisionID
	return r
}

// shortAnswer spares most answers the clearing of a buffer for 255 options.
const shortAnswer = 16

// find returns the entry for a call's question, and the entry for its name.
func (g *Gate) find(name string, q *wire.Question) (found, named *entry) {
	if g == nil {
		return nil, nil
	}
	named = g.byName[name]
	if q == nil || named != nil && named.id == q.ID() {
		return named, named
	}
	found = g.byID[q.ID()]
	if found == nil && q.FamilyID() != "" {
		found = g.byID[q.FamilyID()]
	}
	return found, named
}

// policy returns the policy that decides c, or the reason that none does.
func (e *entry) policy(c *Call, first string, t wire.Type) (*BundlePolicy, Reason) {
	if c.Model == "" {
		return nil, ReasonModelUnknown
	}
	active, listed := e.policies[c.Model]
	if joint := e.joint(c, first); joint != nil {
		active, listed = joint, true
	}
	switch {
	case !listed && first != "":
		return nil, ReasonNoPolicy
	case !listed && c.Cascade && len(e.cascades) > 0:
		return nil, ReasonModelMismatch
	case !listed:
		for _, other := range e.policies {
			if other != nil {
				return nil, ReasonModelMismatch
			}
		}
		return nil, ReasonNoPolicy
	case active == nil || active.Policy.Type != t:
		return nil, ReasonFingerprintMismatch
	case c.Stale:
		return nil, ReasonStalePolicy
	case active.GuaranteeStatus == Suspended && e.onSuspend == OnSuspendDefault:
		return nil, ReasonSuspended
	}
	return active, ""
}

func (e *entry) fallBack(c *Call, reason Reason) Result {
	r := Result{
		Action:     cmp.Or(c.Default, e.defaultAction, Escalate),
		Source:     SourceDefault,
		Reason:     reason,
		DecisionID: c.DecisionID,
	}
	if reason == ReasonSuspended {
		r.GuaranteeStatus = Suspended
	}
	return r
}

// Question returns the definition that the bundle gives for name, or nil.
func (g *Gate) Question(name string) *wire.Question {
	if e, _ := g.find(name, nil); e != nil {
		return e.question
	}
	return nil
}

// ReadsTag reports whether a verdict can depend on the tag with this key. A
// caller may leave every other tag out of a Call.
func (g *Gate) ReadsTag(key string) bool { return g != nil && g.tags[key] }

// ETag returns the hash of the bundle as it was received. For a damaged copy
// it is not the one that the bundle states, so a conditional request made with
// it fetches a fresh copy.
func (g *Gate) ETag() string {
	if g == nil {
		return ""
	}
	return g.etag
}

// Warnings lists what Load found wrong with the bundle and worked around.
func (g *Gate) Warnings() []error {
	if g == nil {
		return nil
	}
	return slices.Clone(g.warnings)
}

// Audited reports whether a decision falls in an audit sample of the given
// fraction. A decision that is in one sample is in every larger one.
func Audited(id uuid.UUID, fraction float64) bool {
	if fraction <= 0 {
		return false
	}
	var text [36]byte
	hash := sha256.Sum256(wire.AppendID(text[:0], id))
	return float64(binary.BigEndian.Uint64(hash[:]))/(1<<64) < fraction
}
