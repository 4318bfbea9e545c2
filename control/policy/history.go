package policy

import (
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/analytics/drift"
	"trimset.dev/trimset/analytics/violation"
	"trimset.dev/trimset/control/internal/change"
	"trimset.dev/trimset/control/internal/problem"
	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/sink/db"
)

// HistoryKind is the kind of the documents that hold a History.
const HistoryKind = "policy_history"

// A State is where a policy stands in its life.
type State string

// The states.
const (
	Draft    State = "draft"
	Proposed State = "proposed"
	Approved State = "approved"
	Active   State = "active"
	Rejected State = "rejected"
	Retired  State = "retired"
)

var states = []State{Draft, Proposed, Approved, Active, Rejected, Retired}

// A History holds the states of all policy versions for a question and model.
// It is one document, so that at most one of them is ever active.
type History struct {
	Schema      string    `json:"schema"`
	QuestionID  string    `json:"question_id"`
	ModelServed string    `json:"model_served"`
	Versions    []Version `json:"versions"` // version n is at index n-1

	// Lineage numbers the versions that were activated and not rolled back, in
	// that order. The active one, if there is one, is the last.
	Lineage []int `json:"lineage,omitempty"`

	// Suspensions are the times at which one began or changed, oldest first.
	Suspensions []time.Time `json:"suspensions,omitempty"`
	// Violation is the decisions whose labels last showed one. Later policies are tried on them.
	Violation *violation.Span `json:"violation,omitempty"`
}

// A Version is all that is kept beside a policy. The policy itself is stored
// at Key before a History lists it.
type Version struct {
	PolicyID    uuid.UUID `json:"policy_id"`
	State       State     `json:"state"`
	SuspendedBy []Cause   `json:"suspended_by,omitempty"`
	Events      []Event   `json:"events"` // the first is its creation

	Suspensions []Suspension `json:"suspensions,omitempty"` // the newest, oldest first

	// What suspended it when it was retired, and does again after a rollback.
	RetiredUnder []Cause `json:"retired_under,omitempty"`

	AuditFraction *float64 `json:"audit_fraction,omitempty"` // the policy's, to spare reading it
	Recheck       Recheck  `json:"recheck,omitempty"`

	// From the compiler.
	Refit        bool          `json:"refit,omitempty"`   // a refit proposed it, and the next one supersedes it
	Batches      []uuid.UUID   `json:"batches,omitempty"` // that it rests on
	Warnings     []string      `json:"warnings,omitempty"`
	LabelSources []LabelSource `json:"label_sources,omitempty"`
	Baseline     *Baseline     `json:"baseline,omitempty"`
}

// An Event is one step in a policy's life.
type Event struct {
	From   *State    `json:"from_state"`
	To     State     `json:"to_state"`
	KeyID  uuid.UUID `json:"key_id"`
	Reason *string   `json:"reason"`
	At     time.Time `json:"at"`
}

// Key returns the key of the document that holds a policy.
func Key(project, id uuid.UUID) db.Key {
	return db.Key{Kind: "policy", Project: project, ID: id.String()}
}

func historyKey(project uuid.UUID, questionID, model string) db.Key {
	return db.Key{Kind: HistoryKind, Project: project, ID: questionID + "/" + model}
}

// Active returns the active version, or nil.
func (h *History) Active() *Version {
	return h.first(func(v Version) bool { return v.State == Active })
}

func (h *History) version(id uuid.UUID) (*Version, error) {
	if v := h.first(func(v Version) bool { return v.PolicyID == id }); v != nil {
		return v, nil
	}
	return nil, notFound(id)
}

func (h *History) first(matches func(Version) bool) *Version {
	if i := slices.IndexFunc(h.Versions, matches); i >= 0 {
		return &h.Versions[i]
	}
	return nil
}

// GuaranteeStatus says whether the guarantee of p, the version's policy, holds.
func (v *Version) GuaranteeStatus(p *gate.Policy) gate.GuaranteeStatus {
	switch {
	case len(v.causes()) > 0:
		return gate.Suspended
	case v.unconfirmed():
		return gate.NoGuarantee
	}
	return p.Guarantee.Status
}

// move also ends a suspension at a resume, or keeps it in RetiredUnder while the policy is retired.
func (v *Version) move(to State, keyID uuid.UUID, reason string) {
	event := Event{From: new(v.State), To: to, KeyID: keyID, At: change.Now()}
	if reason != "" {
		event.Reason = &reason
	}
	if v.State == Retired || to == Retired {
		v.SuspendedBy, v.RetiredUnder = v.RetiredUnder, v.SuspendedBy
	} else if v.State == Active {
		v.SuspendedBy = nil
	}
	// Only a policy that was active all along is tried by today's rules.
	if to == Active && v.State != Active && v.Recheck == "" && v.Baseline != nil {
		v.Recheck = Unsound
	}
	v.State, v.Events = to, append(v.Events, event)
}

type step struct {
	from        []State
	to          State
	needsReason bool
}

var steps = map[string]step{
	"submit":   {from: []State{Draft}, to: Proposed},
	"approve":  {from: []State{Proposed}, to: Approved},
	"activate": {from: []State{Approved}, to: Active},
	"reject":   {from: []State{Draft, Proposed, Approved}, to: Rejected, needsReason: true},
	"retire":   {from: []State{Active}, to: Retired, needsReason: true},
	"resume":   {from: []State{Active}, to: Active, needsReason: true},
}

// apply makes a valid transition of v, which is one of h's versions.
func (h *History) apply(v *Version, t Transition, keyID uuid.UUID) error {
	step := steps[t.Action]
	if !slices.Contains(step.from, v.State) {
		return problem.IllegalTransition.Errorf("the policy is %s, and %s takes one that is %s", v.State, t.Action, either(step.from))
	}
	if err := v.resumable(); err != nil && t.Action == "resume" {
		return err
	}
	if t.Action == "activate" {
		if old := h.Active(); old != nil {
			old.move(Retired, keyID, "replaced by "+v.PolicyID.String())
		}
		h.Lineage = append(h.Lineage, h.number(v))
	}
	v.move(step.to, keyID, t.Reason)
	return nil
}

// resumable returns the problem with lifting an active version's suspension, or nil.
func (v *Version) resumable() error {
	switch violated := v.Cause(drift.PolicyViolation); {
	case len(v.SuspendedBy) == 0:
		return problem.IllegalTransition.Errorf("the policy is not suspended")
	case violated != nil && violated.Unreviewed:
		return problem.IllegalTransition.Errorf("no resume can lift a policy_violation; review the audits that it counts as wrong, or compile and activate a new one")
	case violated != nil:
		return problem.IllegalTransition.Errorf("labels show that the policy breaks its guarantee, which no resume can lift; compile and activate a new one")
	case v.Cause(Withdrawal) != nil:
		return problem.IllegalTransition.Errorf("the guarantee rested on a batch that was withdrawn, which no resume can undo; compile and activate a new one")
	}
	return nil
}

// earlier returns the version that was active before the active one, or last if
// none is, and the lineage that ends in it.
func (h *History) earlier() (v *Version, lineage []int, err error) {
	lineage = h.Lineage
	if h.Active() != nil && len(lineage) > 0 {
		lineage = lineage[:len(lineage)-1]
	}
	if len(lineage) == 0 {
		return nil, nil, problem.IllegalTransition.Errorf(
			"there is no earlier policy for the model %q to go back to; to stop using an active one, retire it", h.ModelServed)
	}
	return &h.Versions[lineage[len(lineage)-1]-1], lineage, nil
}

// rollBack activates v, which must still be the earlier version.
func (h *History) rollBack(v *Version, keyID uuid.UUID, reason string) error {
	earlier, lineage, err := h.earlier()
	if err != nil {
		return err
	}
	if earlier != v {
		return problem.IllegalTransition.Errorf("the active policy changed during the rollback; look again")
	}
	h.Lineage = lineage
	if active := h.Active(); active != nil {
		active.move(Retired, keyID, "rolled back to "+v.PolicyID.String()+": "+reason)
	}
	v.move(Active, keyID, reason)
	return nil
}

func either(states []State) string {
	words := make([]string, len(states))
	for i, s := range states {
		words[i] = string(s)
	}
	return strings.Join(words, " or ")
}

func notFound(id uuid.UUID) error {
	return problem.NotFound.Errorf("this project has no policy %s", id)
}
