package main

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"trimset.dev/trimset/bench/rig"
	"trimset.dev/trimset/bench/traffic"
	"trimset.dev/trimset/control/policy"
	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/sink/db"
	"trimset.dev/trimset/sink/engine"
	"trimset.dev/trimset/wire"
)

const (
	day         = 24 * time.Hour
	historyDays = 30
	// busyQuestion has half of a history's decisions and all of its labels. Three others share the rest.
	busyQuestion = "route0"
	// historyChunk is the rows of one insert, and so of one part.
	historyChunk = 2_500_000
)

// A history is synthetic decisions, spread evenly over the last days and written
// straight into the tables. Each has a reference, a tag, a state hash and a verdict.
type history struct {
	tables    *db.DB
	api       *rig.Gateway
	project   string
	questions []string // their ids
	families  []string
	rows      int
	auditEach int // one in so many of a question's decisions is audited
	start     time.Time
	policy    gate.Policy // that later rows are gated by
}

func newHistory(ctx context.Context, g *rig.Gateway, rows, labels int) (h *history, err error) {
	h = &history{rows: rows, auditEach: rows / 2 / labels, start: time.Now().Add(-historyDays * day), policy: gate.Policy{Version: 1}}
	h.api = g
	project, err := rig.Get[map[string]any](ctx, h.api, "/v1/admin/project")
	if err != nil {
		return nil, err
	}
	access, err := engine.ReadAccess(filepath.Join(g.DataDir, "engine"))
	if err != nil {
		return nil, err
	}
	h.project = fmt.Sprint(project["project_id"])
	if h.tables, err = db.Open(access.DSN(db.DefaultName)); err != nil {
		return nil, err
	}
	for i := range 4 {
		asked, err := wire.ParseQuestions(wire.SystemOne, fmt.Appendf(nil, `{"q":{"type":"choice","instructions":"Route %d","options":["a","b","c"]}}`, i))
		if err != nil {
			return nil, err
		}
		q := asked[0].Question
		h.questions, h.families = append(h.questions, q.ID()), append(h.families, q.FamilyID())
		err = h.tables.Exec(ctx, "INSERT INTO question_rows (project_id, question_id, family_id, type, definition) SELECT ?, ?, ?, 'choice', ?",
			h.project, q.ID(), q.FamilyID(), q.Definition())
		if err != nil {
			return nil, err
		}
	}
	return h, nil
}

// made works out the row with each number. Its probabilities are calibrated against its truth.
const made = `
	WITH
		@start + intDiv(number * (@span DIV 1000), @rows) * 1000 + number % 1000 AS micros,
		salt -> cityHash64(number, salt) AS dice,
		salt -> reinterpretAsUUID(toUInt128(bitShiftLeft(toUInt64(intDiv(micros, 1000)), 16) + 0x7000 + dice(salt) % 4096)
			+ bitShiftLeft(toUInt128(bitOr(bitShiftRight(dice(salt + 1), 2), 0x8000000000000000)), 64)) AS uuid7,
		if(number % 2 = 0, 0, 1 + dice(4) % 3) AS asked,
		dice(5) % @audit_each = 0 AS audited,
		round(1 - 0.6 * pow(dice(6) / exp2(64), 4), 4) AS top,
		toInt8(dice(7) % 3) AS likeliest,
		['a', 'b', 'c'] AS options,
		if(audited OR top < 0.9, 'ESCALATE', concat('SELECT:', options[likeliest + 1])) AS action`

// write stores the rows with the numbers from one up to another, and the labels of the busy question's audits.
func (h *history) write(ctx context.Context, from, to int) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(2)
	settings := fmt.Sprintf(" SETTINGS min_insert_block_size_rows = %d, min_insert_block_size_bytes = 0, max_insert_threads = 1, max_threads = 1", historyChunk)
	for ; from < to; from += historyChunk {
		args := db.Named(map[string]any{
			"project": h.project, "questions": h.questions, "families": h.families, "model": traffic.Model, "start": h.start.UnixMicro(), "span": (historyDays * day).Microseconds(),
			"rows": h.rows, "audit_each": h.auditEach, "version": h.policy.Version, "fingerprint": h.policy.Fingerprint, "from": from, "n": min(historyChunk, to-from),
		})
		for _, insert := range []string{
			`
			INSERT INTO decision_rows (project_id, ts, decision_id, request_id, question_id, family_id, question_name, type, format, model_requested,
				model_served, probabilities, top_json, top_probability, latency_ms, cost_usd, input_tokens, cached_tokens, output_tokens, verdict,
				scalar, guarantee_status, policy_version, policy_fingerprint, audit, action_taken, action_source, external_ref, tag_keys, tag_values, state_hash)` + made + `
			SELECT @project, fromUnixTimestamp64Micro(toInt64(micros)), uuid7(0), uuid7(2), arrayElement(@questions, asked + 1), arrayElement(@families, asked + 1),
				concat('route', toString(asked)), 'choice', 'systemone', @model, @model, arrayRotateRight([top, round((1 - top) * 0.7, 4), round((1 - top) * 0.3, 4)], likeliest),
				concat('"', options[likeliest + 1], '"'), top, 20 + dice(8) % 30000 / 1000, nan, 50 + dice(9) % 200, -1, 0, action,
				top, 'certified', @version, @fingerprint, audited, action, if(audited, 'audit', 'policy'), concat('order-', toString(number)),
				['channel'], [['web', 'app', 'store'][dice(10) % 3 + 1]], randomString(32)
			FROM numbers(@from, @n)`, `
			INSERT INTO outcome_rows (project_id, outcome_key, decision_id, label_json, source, observed_at)` + made + `
			SELECT @project, concat('i', toString(number)), uuid7(0),
				concat('"', options[(likeliest + if(dice(11) / exp2(64) < top, 0, if(dice(12) % 10 < 7, 1, 2))) % 3 + 1], '"'),
				'human_review', fromUnixTimestamp64Micro(toInt64(micros) + 60000000)
			FROM numbers(@from, @n) WHERE audited AND asked = 0`,
		} {
			group.Go(func() error { return h.tables.Exec(ctx, insert+settings, args...) })
		}
	}
	return group.Wait()
}

// fill writes the history unless it is there. It activates a policy a week before the end, so that
// the checks have something new to look at.
func (h *history) fill(ctx context.Context) error {
	var kept uint64
	if err := h.tables.QueryRow(ctx, "SELECT count() FROM decision_rows").Scan(&kept); err != nil || kept > 0 {
		return cmp.Or(err, h.settle(ctx))
	}
	// Merging the history's parts would take longer than writing them. Small parts are still merged.
	err := cmp.Or(h.tables.Exec(ctx, "ALTER TABLE decision_rows MODIFY SETTING max_bytes_to_merge_at_max_space_in_pool = 200000000"),
		h.tables.Exec(ctx, "ALTER TABLE decision_refs MODIFY SETTING max_bytes_to_merge_at_max_space_in_pool = 50000000"))
	learned := h.rows / historyDays * (historyDays - 7)
	if err := cmp.Or(err, h.write(ctx, 0, learned)); err != nil {
		return err
	}
	view, err := h.compile(ctx)
	if err == nil {
		view, err = h.api.Enact(ctx, view)
	}
	if err != nil {
		return fmt.Errorf("making the first policy: %w", err)
	}
	h.policy = *view.Policy
	return cmp.Or(h.write(ctx, learned, h.rows), h.settle(ctx))
}

func (h *history) describe(ctx context.Context) error {
	var decisions, labels, parts, own, all uint64
	err := h.tables.QueryRow(ctx, `
		SELECT sumIf(rows, table = 'decision_rows'), sumIf(rows, table = 'outcome_rows'), countIf(table = 'decision_rows'),
			sumIf(bytes_on_disk, table = 'decision_rows'), sum(bytes_on_disk)
		FROM system.parts WHERE active AND database = currentDatabase()`).Scan(&decisions, &labels, &parts, &own, &all)
	fmt.Printf("%d decisions with %d labels, in %d parts, take %.0f bytes each in their own table, and %.0f in all tables\n",
		decisions, labels, parts, float64(own)/float64(decisions), float64(all)/float64(decisions))
	return err
}

// settle waits until the rollups are built and no merge is running.
func (h *history) settle(ctx context.Context) error {
	return rig.Until(ctx, time.Hour, "the database to come to rest", func() (bool, error) {
		time.Sleep(2 * time.Second)
		var busy uint64
		err := h.tables.QueryRow(ctx, `SELECT assumeNotNull((SELECT count() FROM system.merges)
			+ (SELECT count() FROM (SELECT 1 FROM rollup_marks GROUP BY slice HAVING sum(written) != 0)))`).Scan(&busy)
		return busy == 0, err
	})
}

// rest waits out the checks that a gateway makes of its own accord, as it does on starting and after new labels.
func (h *history) rest(ctx context.Context) error {
	const quiet = 20 * time.Second // longer than the pause between two looks at new labels
	return rig.Until(ctx, time.Hour, "the gateway to come to rest", func() (bool, error) {
		before, errBefore := cpuTimes(h.api.PID())
		time.Sleep(quiet)
		after, errAfter := cpuTimes(h.api.PID())
		if err := cmp.Or(errBefore, errAfter); err != nil {
			return false, err
		}
		return after[0]-before[0] < quiet/50, nil
	})
}

// compile returns the view of a new policy for the busy question.
func (h *history) compile(ctx context.Context) (policy.View, error) {
	return h.api.Compile(ctx, busyQuestion, traffic.Model, traffic.Target{Kind: "risk", Metric: "error_budget", Alpha: 0.02, Delta: 0.05})
}
