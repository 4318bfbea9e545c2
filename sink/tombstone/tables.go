package tombstone

// A table holds something of a project's traffic. Its members are SQL.
type table struct {
	name string
	time string // the column that dates a row; empty for a table about questions
	// For a table with references: the columns that tell its rows apart.
	identity string
	// Whether it has a column for the session too.
	session bool
	// Whether a row goes with the decision whose decision_id it has.
	follows bool
}

const (
	decisionRows   = "decision_rows"
	outcomeRows    = "outcome_rows"
	failedCallRows = "failed_call_rows"
)

// tables lists all that a deletion cleans. A table comes before those through
// which its rows are found, so work that is cut short can be taken up again.
var tables = []table{
	{name: outcomeRows, time: "received_at", identity: "outcome_key, received_at", follows: true},
	{name: "action_rows", time: "received_at", follows: true},
	{name: "raw_states", time: "ts", identity: "ts, request_id", session: true},
	{name: failedCallRows, time: "ts", identity: "ts, request_id", session: true},
	{name: "decision_refs", time: "ts", identity: "ts, decision_id", follows: true},
	{name: "decision_samples", time: "ts", identity: "ts, decision_id", session: true, follows: true},
	{name: "decision_strays", time: "ts", follows: true},
	{name: decisionRows, time: "ts", identity: "ts, decision_id", session: true},
	{name: "question_rows"},
	{name: "question_sightings"},
}

// Tables returns the names of the tables that a deletion cleans.
func Tables() []string {
	names := make([]string, len(tables))
	for i, t := range tables {
		names[i] = t.name
	}
	return names
}
