package sample_test

import (
	"math"
	"testing"

	"github.com/google/uuid"

	"trimset.dev/trimset/sink/chtest"
)

func TestACaseIsASessionOrElseAReference(t *testing.T) {
	t.Parallel()
	decisions := []struct{ session, ref, wantCase string }{
		{"run-1", "a", "first"},
		{"run-1", "b", "first"},
		{"run-1", "", "first"},
		{"run-2", "a", "second"},
		{"", "c", "third"},
		{"", "c", "third"},
		{"", "", ""},
	}
	d, project := chtest.DB(t), uuid.New()
	var s scene
	s.ask(project, yesOrNo)
	for i, c := range decisions {
		s.add(project, i, decision{age: 10, session: c.session, ref: c.ref, label: "false"})
	}
	s.store(t, d)

	items := load(t, d, newSpec(project)).All()
	names := map[uint64]string{0: ""}
	for i := range items.Len() {
		item := items.Item(i)
		want := decisions[int(math.Round(item.P[0]*1000))].wantCase
		if got, seen := names[item.Case]; seen && got != want {
			t.Errorf("a decision of the case %q is in the case %q", want, got)
		}
		names[item.Case] = want
	}
	if items.Len() != len(decisions) || len(names) != 4 {
		t.Errorf("%d items are in the cases %v", items.Len(), names)
	}
}
