package policy

import (
	"testing"

	"github.com/google/uuid"

	"trimset.dev/trimset/analytics/drift"
	"trimset.dev/trimset/gate"
)

func TestARestoreKeepsASuspension(t *testing.T) {
	first, second := uuid.New(), uuid.New()
	then := History{Versions: []Version{{PolicyID: first, State: Active}}}
	now := History{Versions: []Version{
		{PolicyID: first, State: Retired, RetiredUnder: []Cause{{Kind: drift.PolicyViolation}}},
		{PolicyID: second, State: Active},
	}}
	if !then.takeSuspensions(&now) || then.takeSuspensions(&now) {
		t.Error("the suspension was not taken exactly once")
	}
	certified := &gate.Policy{Guarantee: gate.Guarantee{Status: gate.Certified}}
	if got := then.Active().GuaranteeStatus(certified); got != gate.Suspended || len(then.Active().SuspendedBy) != 1 {
		t.Errorf("the restored policy is %s, by %v", got, then.Active().SuspendedBy)
	}
}
