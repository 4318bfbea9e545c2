package tombstone

import (
	"context"
	"fmt"
	"strings"
	"time"

	"trimset.dev/trimset/sink/db"
)

// namedRows is how many rows one statement can name within the server's limit on its length.
const namedRows = 10_000

const maxMinutes = 200

// An Extent is how many decisions a tombstone covers, and when the first and the last were made.
type Extent struct {
	Decisions uint64    `json:"decisions"`
	First     time.Time `json:"first"`
	Last      time.Time `json:"last"`
	// Minutes are those that have any of them, in Unix seconds. Nil if they are over maxMinutes.
	Minutes []int64 `json:"minutes"`
}

// Measure returns the extent of the stored decisions that t covers.
func (g *Guard) Measure(ctx context.Context, t Tombstone) (e Extent, err error) {
	p := Purger{DB: g.db, Project: t.Project}
	query := fmt.Sprintf("SELECT count(), min(ts), max(ts), groupUniqArray(%d)(toInt64(toStartOfMinute(ts)))", maxMinutes+1)
	err = g.db.QueryRow(ctx, query+p.From(decisionRows+" FINAL", g.covered(&t, table{name: decisionRows, time: "ts"}))).
		Scan(&e.Decisions, &e.First, &e.Last, &e.Minutes)
	if err != nil {
		return e, fmt.Errorf("count the decisions to delete: %w", err)
	}
	if len(e.Minutes) > maxMinutes {
		e.Minutes = nil
	}
	return e, nil
}

// spans are as tight as they can be, since a recount loses the counts of rows that have expired.
func (e Extent) spans() (spans []Span) {
	if e.Decisions > 0 && e.Minutes == nil {
		return []Span{{e.First.Unix(), e.Last.Unix()}}
	}
	for _, minute := range e.Minutes {
		spans = append(spans, Span{minute, minute + 59})
	}
	return spans
}

// covered returns the condition for the rows of a table that t covers in their own right.
func (g *Guard) covered(t *Tombstone, in table) string {
	at := db.Instant(t.At)
	condition := in.time + " <= " + at
	switch in.name {
	case decisionRows: // what was stored by then goes too, though its sender's clock was ahead
		condition = "(" + condition + " OR " + storedBy(t.At) + ")"
	case outcomeRows: // what came later goes too if it was observed by then, unless it is for a newer decision
		p := Purger{DB: g.db, Project: t.Project}
		newer := fmt.Sprintf("ts > %s AND NOT %s", at, storedBy(t.At))
		condition = fmt.Sprintf(`(%[1]s OR observed_at <= %[2]s AND UUIDv7ToDateTime(decision_id) <= %[2]s
			AND decision_id GLOBAL NOT IN (SELECT decision_id%[3]s) AND external_ref GLOBAL NOT IN (SELECT external_ref%[3]s AND external_ref != ''))`,
			condition, at, p.From(decisionRows, newer))
	}
	switch who, hashed := t.subject(); {
	case t.Range != nil:
		return condition + " AND ts >= " + db.Instant(t.Range.From) + " AND ts < " + db.Instant(t.Range.To)
	case hashed:
		return condition + " AND " + g.key(t.Project).matches(who)
	}
	return condition
}

func storedBy(at time.Time) string {
	return fmt.Sprintf("(seniority >= bitNot(toUInt64(%d)))", at.UnixMicro())
}

// Sweep removes from the tables all that t covers, has the rollups follow, and reports
// whether there was any. The parts that it replaces stay on disk for a while.
func (g *Guard) Sweep(ctx context.Context, t Tombstone) (found bool, err error) {
	extent, err := g.Measure(ctx, t)
	if err != nil {
		return false, err
	}
	// A deletion that is asked for again has another tombstone, with the same subject.
	who, _ := t.subject()
	name := who.column + "/" + who.hash
	if t.Range != nil {
		name = fmt.Sprint(t.Range.From.UnixMicro(), "/", t.Range.To.UnixMicro())
	}
	p := &Purger{DB: g.db, Project: t.Project}
	err = p.Recounted(ctx, name, extent.spans(), func() error { return g.sweep(ctx, p, t) })
	return p.Found, err
}

func (g *Guard) sweep(ctx context.Context, p *Purger, t Tombstone) (err error) {
	for _, in := range tables {
		condition := g.covered(&t, in)
		switch {
		case t.RefHash != "":
			if in.identity != "" {
				err = p.named(ctx, in, condition, p.slice)
			}
		case t.SessionHash != "":
			if in.session { // An outcome has no session, and goes when the last decision with its reference does.
				err = p.named(ctx, in, condition, p.LabeledDecisions)
			}
		case in.name == decisionRows:
			err = p.LabeledDecisions(ctx, condition)
		case t.Whole() && in.time != "", in.time == "ts" && !in.follows:
			err = p.Rows(ctx, in.name, condition)
		}
		if err != nil {
			return err
		}
	}
	if t.Whole() {
		return p.Questions(ctx, "true")
	}
	return nil
}

// named removes rows by a condition that must not reach the disk: it reads
// which rows those are, and deletes them by a hash of their identity.
// Decisions are handed to removeDecisions.
func (p *Purger) named(ctx context.Context, in table, condition string, removeDecisions func(context.Context, string) error) error {
	name := "sipHash64(" + in.identity + ")"
	query := fmt.Sprintf("SELECT groupArray(toString(n)), min(t), max(t) FROM (SELECT %s AS n, %s AS t%s LIMIT %d)",
		name, in.time, p.From(in.name, condition), namedRows)
	for {
		var names []string
		var first, last time.Time
		if err := p.DB.QueryRow(ctx, query).Scan(&names, &first, &last); err != nil {
			return fmt.Errorf("find rows to delete from %s: %w", in.name, err)
		}
		if len(names) == 0 {
			return nil
		}
		those := fmt.Sprintf("%s BETWEEN %s AND %s AND %s IN (%s)", in.time, db.Instant(first), db.Instant(last), name, strings.Join(names, ","))
		var err error
		switch in.name {
		case decisionRows:
			err = removeDecisions(ctx, those)
		case failedCallRows:
			err = p.failedCalls(ctx, those)
		default:
			err = p.Rows(ctx, in.name, those)
		}
		if err != nil || len(names) < namedRows {
			return err
		}
	}
}
