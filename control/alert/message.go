package alert

import (
	"fmt"
	"strings"
	"time"

	"github.com/goccy/go-json"
	"github.com/google/uuid"

	"trimset.dev/trimset/control/alert/channel"
)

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
	}, err
}
