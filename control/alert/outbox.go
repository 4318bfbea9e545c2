package alert

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/goccy/go-json"
	"github.com/google/uuid"

	"trimset.dev/trimset/control/alert/channel"
)

const (
	maxQueued = 50 // for one topic and channel; the oldest are dropped

	// proposalGrace keeps quiet about a proposal that its author approves at once.
	proposalGrace = 10 * time.Second
)

// An outbox is what one channel has been told of a topic, and is still owed.
// Its notices go in order, so an alert's end never overtakes its beginning.
type outbox struct {
	Queue []notice `json:"queue,omitempty"`
	// Until keeps others from the first notice, during a try or after a failed one.
	Until  time.Time `json:"until,omitzero"`
	Told   uuid.UUID `json:"told,omitzero"`    // the alert that was last announced
	ToldAt time.Time `json:"told_at,omitzero"` // the start of the cooldown
}

// A notice announces an alert or, if the alert is resolved, its end.
type notice struct {
	ID    uuid.UUID `json:"id"`
	Alert Alert     `json:"alert"`
	At    time.Time `json:"at"`
	// Due is the end of the cooldown that holds it back. Only the last in a queue has one to come.
	Due   time.Time `json:"due,omitzero"`
	Tries int       `json:"tries,omitempty"`
	// Reached are the recipients of an email who have it, while others do not.
	Reached []int `json:"reached,omitempty"`
}

func (n *notice) announces() bool { return n.Alert.Status != Resolved }

// announce queues a notice of a for when the cooldown ends, unless one is on its way.
func (o *outbox) announce(a Alert, cooldown time.Duration, now time.Time) {
	o.withdraw(now)
	if o.holds(a.ID) {
		return
	}
	n := notice{ID: uuid.New(), Alert: a, At: now}
	if cooldown > 0 {
		previous := o.ToldAt
		for _, queued := range o.Queue {
			if queued.announces() {
				previous = later(previous, later(queued.At, queued.Due))
			}
		}
		n.Due = previous.Add(cooldown)
	}
	if a.Kind == ProposalReady {
		n.Due = later(n.Due, now.Add(proposalGrace))
	}
	o.Queue = appendWithin(maxQueued, o.Queue, n)
}

// conclude queues a notice of a's end, if the channel has heard of a or will.
func (o *outbox) conclude(a Alert, now time.Time) {
	o.withdraw(now)
	if o.Told == a.ID || o.holds(a.ID) {
		o.Queue = appendWithin(maxQueued, o.Queue, notice{ID: uuid.New(), Alert: a, At: now})
	}
}

// withdraw drops the notice that a cooldown holds back.
func (o *outbox) withdraw(now time.Time) {
	o.Queue = slices.DeleteFunc(o.Queue, func(n notice) bool { return n.Tries == 0 && n.Due.After(now) })
}

func (o *outbox) holds(alert uuid.UUID) bool {
	return slices.ContainsFunc(o.Queue, func(n notice) bool { return n.Alert.ID == alert })
}

// next returns when the first notice may be tried, or false if there is none.
func (o *outbox) next() (time.Time, bool) {
	if o == nil || len(o.Queue) == 0 {
		return time.Time{}, false
	}
	return later(o.Until, o.Queue[0].Due), true
}

// sent records that n has arrived.
func (o *outbox) sent(n notice, now time.Time) {
	o.Queue = slices.DeleteFunc(o.Queue, func(queued notice) bool { return queued.ID == n.ID })
	if !n.announces() {
		return
	}
	o.Told, o.ToldAt = n.Alert.ID, now
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// A payload is a webhook's body, in the shape that Standard Webhooks suggests.
type payload struct {
	Type      string      `json:"type"`
	Timestamp time.Time   `json:"timestamp"`
	Data      payloadData `json:"data"`
}

type payloadData struct {
	ProjectID   uuid.UUID `json:"project_id"`
	ProjectName string    `json:"project_name"`
	Alert
}

func (n *notice) message(project uuid.UUID, projectName string) (channel.Message, error) {
	a := n.Alert
	event, heading := "alert.opened", string(a.Severity)
	if !n.announces() {
		event, heading = "alert.resolved", string(Resolved)
	}
	var text strings.Builder
	fmt.Fprintf(&text, "%s\n\n", a.Summary)
	if a.QuestionID != nil {
		fmt.Fprintf(&text, "Question: %s\n", *a.QuestionID)
	}
	if a.ReportID != nil {
		fmt.Fprintf(&text, "Report: %s\n", a.ReportID)
	}
	fmt.Fprintf(&text, "Alert: %s\nOpened: %s\n", a.ID, a.OpenedAt.Format(time.RFC3339))
	if a.ResolvedAt != nil {
		fmt.Fprintf(&text, "Resolved: %s\n", a.ResolvedAt.Format(time.RFC3339))
	}
	body, err := json.Marshal(payload{event, n.At, payloadData{project, projectName, a}})
	return channel.Message{
		ID:    n.ID.String(),
		Title: fmt.Sprintf("[trimset] %s: %s in %s", heading, a.Kind, projectName),
		Text:  text.String(),
		JSON:  body,

		Reached: n.Reached,
	}, err
}
