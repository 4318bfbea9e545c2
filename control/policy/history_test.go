package policy

import (
	"cmp"
	"testing"

	"github.com/google/uuid"
)

func TestEveryActionFromEveryState(t *testing.T) {
	legal := map[State]map[string]State{
		Draft:    {"submit": Proposed, "reject": Rejected},
		Proposed: {"approve": Approved, "reject": Rejected},
		Approved: {"activate": Active, "reject": Rejected},
		Active:   {"retire": Retired}, // and resume, once it is suspended
	}
	for _, from := range states {
		for action := range steps {
			h := History{Versions: []Version{{State: from}}}
			err := h.apply(&h.Versions[0], Transition{Action: action}, uuid.Nil)
			to, allowed := legal[from][action]
			if got := h.Versions[0].State; (err == nil) != allowed || got != cmp.Or(to, from) {
				t.Errorf("%s from %s gives %s, %v", action, from, got, err)
			}
		}
	}
}
