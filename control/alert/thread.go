package alert

import (
	"cmp"
	"slices"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/sink/db"
)

const (
	threadKind = "alert_thread"
	maxAlerts  = 50 // of one topic; the oldest are forgotten
)

// A thread is all that is stored of a topic.
type thread struct {
	Schema   string             `json:"schema"`
	Alerts   []Alert            `json:"alerts"` // oldest first
	RaisedAt time.Time          `json:"raised_at"`
	Outboxes map[string]*outbox `json:"outboxes,omitempty"` // by channel

	key db.Key // set by threads
}

func (t *thread) last() *Alert {
	if len(t.Alerts) == 0 {
		return nil
	}
	return &t.Alerts[len(t.Alerts)-1]
}

func (t *thread) find(id uuid.UUID) *Alert {
	if i := slices.IndexFunc(t.Alerts, func(a Alert) bool { return a.ID == id }); i >= 0 {
		return &t.Alerts[i]
	}
	return nil
}

func (t *thread) raise(e Event, rules []Rule, now time.Time) {
	a := t.last()
	if e.Kind == silentUpgrade && a != nil && a.Summary == e.Summary {
		return
	}
	if e.Kind == PolicyChanged && a != nil && a.at(now).Status == Open {
		t.acknowledge(a, now) // What it said of the policy is out of date.
	}
	if a == nil || a.Status == Resolved || e.Kind.oneOff() {
		t.Alerts = appendWithin(maxAlerts, t.Alerts, Alert{
			ID: uuid.New(), Kind: e.Kind, Severity: severities[e.Kind], Status: Open, QuestionID: optional(e.QuestionID), OpenedAt: now,
		})
		a = t.last()
	}
	t.Schema, t.RaisedAt = threadKind+"/1", now
	a.Summary, a.ReportID, a.Model = e.Summary, optional(e.ReportID), optional(e.Model)
	if len(rules) > 0 {
		a.RuleID = cmp.Or(a.RuleID, &rules[0].ID)
	}
	if a.Status != Open {
		return
	}
	if t.Outboxes == nil {
		t.Outboxes = map[string]*outbox{}
	}
	for name, cooldown := range cooldowns(rules) {
		if e.Kind.oneOff() {
			cooldown = 0 // nothing would tell of this event later
		}
		t.Outboxes[name] = cmp.Or(t.Outboxes[name], new(outbox))
		t.Outboxes[name].announce(*a, cooldown, now)
	}
	if e.Routine {
		t.acknowledge(a, now)
	}
}

func (t *thread) acknowledge(a *Alert, now time.Time) {
	if a.Kind.oneOff() {
		a.Status, a.ResolvedAt = Resolved, &now
		return
	}
	a.Status = Acknowledged
	for _, o := range t.Outboxes {
		o.withdraw(now)
	}
}

func (t *thread) resolve(a *Alert, now time.Time) {
	a.Status, a.ResolvedAt = Resolved, &now
	for _, o := range t.Outboxes {
		o.conclude(*a, now)
	}
}

// appendWithin appends to a list, and drops its oldest items beyond a limit.
func appendWithin[T any](limit int, list []T, item T) []T {
	list = append(list, item)
	return list[max(0, len(list)-limit):]
}
