package alert

import (
	"fmt"
	"testing"

	"github.com/google/uuid"

	"trimset.dev/trimset/control/internal/page"
	"trimset.dev/trimset/sink/chtest"
)

// The view has to know by itself which kinds lapse.
func TestTheViewAgreesWithTheList(t *testing.T) {
	s := newScene(t, chtest.DB(t))
	s.pass(-2 * eventLife)
	for _, kind := range Kinds() {
		s.raise(kind, "about "+string(kind))
	}
	s.end("latency")
	s.pass(2 * eventLife)
	s.raise(PolicyChanged, "just now")
	list, err := s.List(t.Context(), s.actor.Project, "", page.Request{Limit: 100})
	s.must(err)

	rows, err := s.DB.Query(t.Context(), "SELECT alert_id, kind, severity, status, summary, opened_at, resolved_at FROM alerts")
	s.must(err)
	defer rows.Close()
	viewed := map[uuid.UUID]Alert{}
	for rows.Next() {
		var a Alert
		s.must(rows.Scan(&a.ID, (*string)(&a.Kind), (*string)(&a.Severity), (*string)(&a.Status), &a.Summary, &a.OpenedAt, &a.ResolvedAt))
		viewed[a.ID] = a
	}
	if len(viewed) != len(Kinds())+1 || len(list.Items) != len(viewed) {
		t.Fatalf("the view has %d alerts, and the list %d", len(viewed), len(list.Items))
	}
	for _, want := range list.Items {
		if got := viewed[want.ID]; fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("the view has %v, and the list %v", got, want)
		}
	}
}
