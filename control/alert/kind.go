package alert

import (
	"maps"
	"slices"
	"time"
)

// A Kind is what an alert is about. Each kind of drift report is one too.
type Kind string

// The kinds that no drift report stands behind.
const (
	ProposalReady   Kind = "proposal_ready"
	PolicyChanged   Kind = "policy_changed"
	RecordsDropped  Kind = "records_dropped"
	JoinBacklog     Kind = "join_backlog"
	ReviewCapacity  Kind = "review_capacity"
	ImportUnmatched Kind = "import_unmatched"
	QuestionChanged Kind = "question_changed"
	SpoolFilling    Kind = "spool_filling"
)

const (
	silentUpgrade  Kind = "silent_upgrade"
	upstreamErrors Kind = "upstream_errors"
)

// A Severity is how soon someone should look.
type Severity string

// The severities.
const (
	Info     Severity = "info"
	Warning  Severity = "warning"
	Critical Severity = "critical"
)

// severities has every kind.
var severities = map[Kind]Severity{
	"policy_violation":  Critical,
	upstreamErrors:      Critical,
	RecordsDropped:      Critical,
	"probability_drift": Warning,
	"calibration":       Warning,
	"escalation_rate":   Warning,
	"latency":           Warning,
	silentUpgrade:       Warning,
	SpoolFilling:        Warning,
	JoinBacklog:         Warning,
	ReviewCapacity:      Warning,
	ImportUnmatched:     Warning,
	QuestionChanged:     Warning,
	ProposalReady:       Info,
	PolicyChanged:       Info,
}

// Kinds returns every kind, in the order of their names.
func Kinds() []Kind { return slices.Sorted(maps.Keys(severities)) }

// eventLife is how long a one-off event stays open if nobody acknowledges it.
const eventLife = 24 * time.Hour

// oneOff reports whether k is something that happens, not a condition that lasts.
func (k Kind) oneOff() bool { return k == silentUpgrade || k == PolicyChanged }

// projectWide reports whether k never concerns one question.
func (k Kind) projectWide() bool {
	return k == upstreamErrors || k == RecordsDropped || k == SpoolFilling || k == JoinBacklog
}
