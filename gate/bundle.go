package gate

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"time"

	"github.com/goccy/go-json"
	"github.com/google/uuid"

	"trimset.dev/trimset/wire"
)

// A Bundle is all that is needed to gate one project's answers. It is the form
// for writing one: a reader gives the bytes to Load, because the hashes cover
// members that this version may not know.
type Bundle struct {
	Schema       string                    `json:"schema"`
	ProjectID    uuid.UUID                 `json:"project_id"`
	GeneratedAt  time.Time                 `json:"generated_at"`
	ETag         string                    `json:"etag"`
	StateHashKey StateHashKey              `json:"state_hash_key"`
	Questions    map[string]BundleQuestion `json:"questions"` // by name
	Policies     []BundlePolicy            `json:"policies"`

	// Cascades holds the policies that were compiled for two models together. Only the proxy can ask the second.
	Cascades []BundlePolicy `json:"cascades,omitempty"`
	// RawStates is nil unless the project stores raw states.
	RawStates RawStates `json:"raw_states,omitempty"`
}

// RawStates tells a client which decisions to log with their states. Its keys
// are the ids of questions and families, and OtherQuestions.
type RawStates map[string]Reviewed

// OtherQuestions is the key in RawStates for a question that is not listed.
const OtherQuestions = "*"

// Reviewed says which of a question's decisions go to review.
type Reviewed struct {
	Audits      bool `json:"audits"`
	Escalations bool `json:"escalations"`
}

// Of returns the entry for q, or else for its family, or else for other questions.
func (s RawStates) Of(q *wire.Question) Reviewed {
	for _, key := range [...]string{q.ID(), q.FamilyID()} {
		if reviewed, ok := s[key]; ok {
			return reviewed
		}
	}
	return s[OtherQuestions]
}

// A StateHashKey lets a client hash states as the gateway does.
type StateHashKey struct {
	Alg string `json:"alg"` // "hmac-sha256/1"
	Key []byte `json:"key_b64"`
}

// A BundleQuestion is the question, or the family, that a name is pinned to.
type BundleQuestion struct {
	QuestionID    string         `json:"question_id"`
	Definition    *wire.Question `json:"definition"`
	DefaultAction Action         `json:"default_action,omitempty"`
	OnSuspend     OnSuspend      `json:"on_suspend,omitempty"`
}

// OnSuspend says what decides while a policy's guarantee is suspended.
type OnSuspend string

// The choices. The empty value means OnSuspendKeep.
const (
	OnSuspendKeep    OnSuspend = "keep"    // the policy
	OnSuspendDefault OnSuspend = "default" // the default action
)

// A BundlePolicy is an active policy, sealed, with the state of its guarantee.
type BundlePolicy struct {
	Policy          *Policy         `json:"policy"`
	GuaranteeStatus GuaranteeStatus `json:"guarantee_status"`
}

// Seal sets Schema and the ETag. The ETag leaves GeneratedAt out, and depends
// on the order of Policies.
func (b *Bundle) Seal() error {
	b.Schema = BundleSchema
	b.GeneratedAt = b.GeneratedAt.UTC()
	if b.Questions == nil {
		b.Questions = map[string]BundleQuestion{}
	}
	if b.Policies == nil {
		b.Policies = []BundlePolicy{}
	}
	hash, err := hashValue(b, "generated_at", "etag")
	if err != nil {
		return fmt.Errorf("seal bundle: %w", err)
	}
	b.ETag = hash
	return nil
}

const fingerprintPrefix = "sha256:"

func hashValue(document any, without ...string) (string, error) {
	data, err := json.Marshal(document)
	if err != nil {
		return "", err
	}
	return hashObject(data, without...)
}

// hashObject hashes the canonical form of a JSON object, less some members.
func hashObject(data []byte, without ...string) (string, error) {
	var members map[string]json.RawMessage
	if err := json.Unmarshal(data, &members); err != nil {
		return "", err
	}
	for _, name := range without {
		delete(members, name)
	}
	rest, err := json.Marshal(members)
	if err != nil {
		return "", err
	}
	canonical, err := wire.AppendCanonical(nil, rest)
	if err != nil {
		return "", err
	}
	hash := sha256.Sum256(canonical)
	return hex.EncodeToString(hash[:]), nil
}
