package control_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/uuid"

	"trimset.dev/trimset/control/alert"
	"trimset.dev/trimset/control/alert/channel"
	"trimset.dev/trimset/sink/chtest"
)

// withChannels returns a peer with the channels ops and, for the project acme
// alone, acme. latest returns the last message that either was sent.
func (g gateway) withChannels() (_ gateway, latest func() string) {
	var last atomic.Value
	last.Store("")
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		last.Store(string(body))
	}))
	g.t.Cleanup(server.Close)
	channels, err := channel.FromEnv([]string{
		"TRIMSET_ALERT_OPS_KIND=slack", "TRIMSET_ALERT_OPS_URL=" + server.URL,
		"TRIMSET_ALERT_ACME_KIND=slack", "TRIMSET_ALERT_ACME_URL=" + server.URL, "TRIMSET_ALERT_ACME_PROJECTS=acme",
	})
	if err != nil {
		g.t.Fatal(err)
	}
	g.config.Channels = channels
	return g.peer().synced(), func() string { return last.Load().(string) }
}

// raiseAlert returns the id of the project's newest alert.
func (g gateway) raiseAlert(kind alert.Kind, questionID, summary string) string {
	g.t.Helper()
	topic := alert.Topic{Project: g.project().ID, Kind: kind, QuestionID: questionID}
	if err := g.Alerts().Raise(g.t.Context(), alert.Event{Topic: topic, Summary: summary}); err != nil {
		g.t.Fatal(err)
	}
	return g.call("GET alerts", "").is(200).get("items.0.alert_id")
}

func TestAlertsAndTheirRules(t *testing.T) {
	t.Parallel()
	g, latest := start(t, chtest.DB(t)).withChannels()
	acme := g.newProject("acme")
	g.call("GET project", "").is(200, "available.alert_channels.#=1", "available.alert_channels.0.name=ops", "available.alert_channels.0.kind=slack")
	acme.call("PATCH project", `{}`).is(200, "available.alert_channels.#=2")
	fraud, spam := g.ask("fraud", yesNo("Fraud?")), g.ask("spam", yesNo("Spam?"))

	for members, pointer := range map[string]string{
		`"kind":"weather","channels":["ops"]`:                         "/kind",
		`"kind":"latency"`:                                            "/channels",
		`"kind":"latency","channels":[]`:                              "/channels",
		`"kind":"latency","channels":["acme"]`:                        "/channels/0",
		`"kind":"latency","channels":["ops","ops"]`:                   "/channels/1",
		`"kind":"latency","channels":["ops"],"cooldown_minutes":-1`:   "/cooldown_minutes",
		`"kind":"latency","channels":["ops"],"params":{"p":1}`:        "/params/p",
		`"kind":"join_backlog","channels":["ops"],"question":"fraud"`: "/question",
	} {
		g.call("POST alert-rules", "{"+members+"}").is(422, "pointer="+pointer)
	}
	g.call("POST alert-rules", `{"kind":"latency","channels":["ops"],"question":"nothing"}`).is(404)
	id := g.call("POST alert-rules", `{"kind":"latency","channels":["ops"],"question":"fraud","params":{}}`).is(201, "cooldown_minutes=60").get("rule_id")
	rule := "alert-rules/" + id

	g.raiseAlert("latency", spam.ID(), "spam is slow")
	slow := g.raiseAlert("latency", fraud.ID(), "fraud is slow")
	g.call("GET alerts?status=open", "").is(200, "items.#=2", "items.0.rule_id="+id, "items.0.severity=warning",
		"items.0.question_id="+fraud.ID(), "items.1.rule_id=null", "items.1.report_id=null")
	stop := background(t, g.RunJobs)
	chtest.Eventually(t, "the channel hears", func() bool { return strings.Contains(latest(), "fraud is slow") })
	stop()

	acme.call("POST alerts/"+slow+"/acknowledge", "").is(404)
	acme.call("PATCH "+rule, `{}`).is(404)
	acme.call("GET alerts", "").is(200, "items.#=0")
	g.call("POST alerts/"+uuid.NewString()+"/acknowledge", "").is(404)
	for range 2 {
		g.call("POST alerts/"+slow+"/acknowledge", "").is(200, "status=acknowledged", "resolved_at=null")
	}
	g.call("GET alerts?status=acknowledged", "").is(200, "items.#=1")
	g.call("GET alerts?status=closed", "").is(400)

	g.call("PATCH "+rule, `{"cooldown_minutes":0}`).is(200, "cooldown_minutes=0", "question=fraud")
	g.call("PATCH "+rule, `{"channels":null}`).is(422, "pointer=/channels")
	g.call("PATCH "+rule, `{"question":null,"cooldown_minutes":null}`).is(200, "cooldown_minutes=60", "question=null")
	g.call("GET alert-rules", "").is(200, "items.#=1", "items.0.question=null", "items.0.channels.0=ops")
	g.call("DELETE "+rule, "").is(204)
	g.call("DELETE "+rule, "").is(404)
	g.call("GET audit-log", "").is(200, "items.#=5", "items.0.action=alert_rule.delete", "items.3.action=alert.acknowledge")
}
