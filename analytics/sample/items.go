package sample

import (
	"cmp"
	"context"
	"encoding/binary"
	"math"
	"slices"
	"strings"

	"github.com/ClickHouse/clickhouse-go/v2"

	"trimset.dev/trimset/analytics/labeled"
	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/sink/db"
)

const (
	// turn orders the decisions of one reference, in a number because that is quick to aggregate.
	turn = `bitShiftLeft(toInt128(toUnixTimestamp64Micro(ts)), 64) + sipHash64(decision_id)`

	// repeats has the first turn of each reference that has several. It looks
	// at every age and kind: whether a case comes back may depend on its verdict.
	repeats = `
		SELECT sipHash64(external_ref) AS reference, min(` + turn + `) AS first_turn FROM decision_refs
		WHERE project_id = @project AND ` + anyReference + ` AND (question_id = @question OR family_id = @question)
			AND model_served = @model AND NOT shadow AND NOT refusal
		GROUP BY reference HAVING count() > 1`

	anyReference = `true /* references */`
	// repeatedCases finds those of the likely rows that have several, by their hashes alone. As a rule there are none.
	repeatedCases = `
		SELECT groupArray(case_hash) FROM (
			SELECT case_hash FROM decision_refs WHERE case_hash IN (
				SELECT sipHash64(project_id, external_ref, if(family_id = '', question_id, family_id), model_served)
				FROM ` + likelyRows + ` WHERE external_ref != '' AND ` + windowRows + ` AND ` + drawnRows + `)
			GROUP BY case_hash HAVING count() > 1)` + settings

	// window.bound can put likelyTargets for allTargets. They find references among
	// the likely rows, where the view looks up every one that an outcome has.
	allTargets    = `outcome_targets AS t`
	likelyTargets = `(
		SELECT project_id, decision_id, ` + targetColumns + ` FROM outcome_rows FINAL WHERE project_id = @project AND external_ref = ''
		UNION ALL
		SELECT r.project_id, decision_id, ` + targetColumns + ` FROM ` + likelyRows + `
		INNER JOIN (
			SELECT external_ref, question_id AS named_id, question_name AS name, ` + targetColumns + `
			FROM outcome_rows FINAL WHERE project_id = @project AND external_ref != '') AS o USING (external_ref)
		WHERE (named_id != '' AND (named_id = question_id OR named_id = family_id) OR name != '' AND name = question_name)
			AND ` + windowRows + `) AS t`
	targetColumns = `outcome_key, label_json, source, key_id, precedence`

	// outcomes leaves out what ApplyDefaultRule stored, which a later report or setting may have overtaken.
	// A number and a text stand for its precedence, since a tuple is slow to join and sort.
	outcomes = `
		SELECT decision_id, cityHash64(JSONExtractRaw(label_json)) AS label_hash, source, key_id,
			bitShiftLeft(toInt64(precedence.1 + 1), 60) + toUnixTimestamp64Micro(precedence.2) AS standing,
			concat(precedence.3, '\0', precedence.4, '\0', precedence.5) AS tiebreak
		FROM ` + allTargets + ` WHERE project_id = @project AND ` + drawnRows + ` AND NOT startsWith(outcome_key, '` + ruleKeyPrefix + `')`

	// itemsQuery keeps, as labeled_facts does, the outcome of highest precedence that
	// fits. The sort that thins the sample finds it, at a fraction of the view's cost.
	// Probabilities travel as bytes, because the driver reads an array by reflection.
	itemsQuery = `
		WITH indexOf(classes, label_hash) AS observed,
			if(observed = 0 AND ` + ruleApplies + `, indexOf(classes, ` + ruleHash + `), observed) AS position
		SELECT packed, toInt16(position - 1), sipHash64(decision_id, toUInt64(@seed)) / exp2(64),
			toBool(is_import), toBool(NOT is_import AND NOT under_policy), toBool(observed = 0), source, key_id
		FROM (
			SELECT *, reinterpretAsString(probabilities) AS packed, length(probabilities) AS size,
				sipHash64(external_ref) AS reference, ` + turn + ` AS own_turn
			FROM (` + group + `)
			WHERE ts BETWEEN fromUnixTimestamp64Micro(@first) AND fromUnixTimestamp64Micro(@last) AND kind IN (@kinds) AND ` + drawnRows + `
		) AS d
		LEFT ANY JOIN (` + repeats + `) AS r USING (reference)
		LEFT JOIN (` + outcomes + `) AS o USING (decision_id)
		LEFT ANY JOIN (` + options + `) AS q USING (question_id)
		WHERE (first_turn = 0 OR first_turn = own_turn)
			AND size = if(@yes_or_no, 1, length(classes))
			AND (position > 0 OR NOT @only_labeled)
		ORDER BY sipHash64(decision_id), if(observed = 0, 0, standing) DESC, tiebreak DESC
		LIMIT 1 BY sipHash64(decision_id) LIMIT @limit` + settings
)

// A coverage counts decisions, and those of them that have a label.
type coverage struct{ all, labeled uint64 }

// items is a sample as it was read, and what was seen on the way.
type items struct {
	splits   *labeled.Splits
	count    uint64
	imported bool
	ruled    bool // the default rule gave a label
	noPolicy coverage
	sources  map[LabelSource]int // with no Share
}

// read returns the decisions of some kinds. Of too many it keeps those with the
// lowest hashes, and so first tries to leave the high ones out of the joins.
func read(ctx context.Context, d *db.DB, s Spec, w window, c census, kinds []kind) (*items, error) {
	chosen := c.sum(kinds...)
	if limit := s.limit(chosen); chosen.N > 2*limit {
		few := w
		few.drawn = 1.5 * float64(limit) / float64(chosen.N)
		if it, err := stream(ctx, d, s, few, chosen, kinds); err != nil || it.count == limit {
			return it, err
		}
	}
	return stream(ctx, d, s, w, chosen, kinds)
}

func stream(ctx context.Context, d *db.DB, s Spec, w window, chosen tally, kinds []kind) (*items, error) {
	it := &items{splits: labeled.NewSplits(s.Question.Type()), sources: map[LabelSource]int{}}
	if chosen.N == 0 {
		return it, nil
	}
	ctx, query, err := narrowRepeats(ctx, d, s, w)
	if err != nil {
		return nil, err
	}
	rows, err := d.Query(ctx, w.bound(query), s.arguments(w,
		clickhouse.Named("kinds", kinds),
		clickhouse.Named("first", chosen.First.UnixMicro()),
		clickhouse.Named("last", chosen.Last.UnixMicro()),
		clickhouse.Named("only_labeled", s.Labels == randomLabeled),
		clickhouse.Named("limit", s.limit(chosen)),
	)...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()

	var r row
	var raw, shares []float64
	identity := gate.Calibration{Method: gate.Identity}
	columns := []any{&r.packed, &r.class, &r.draw, &r.imported, &r.noPolicy, &r.unobserved, &r.from.Source, &r.from.KeyID}
	for rows.Next() {
		if err := rows.Scan(columns...); err != nil {
			return nil, err
		}
		raw = raw[:0]
		for b := r.packed; len(b) >= 8; b = b[8:] {
			raw = append(raw, math.Float64frombits(binary.LittleEndian.Uint64([]byte(b[:8]))))
		}
		// The gate gives no verdict on an answer that it cannot divide by its sum.
		var ok bool
		if shares, ok = identity.Append(shares[:0], s.Question.Type(), raw); ok {
			it.add(&r, shares)
		}
	}
	return it, rows.Err()
}

// narrowRepeats returns itemsQuery, spared the references that are known to have one decision.
func narrowRepeats(ctx context.Context, d *db.DB, s Spec, w window) (_ context.Context, query string, err error) {
	if !w.likely {
		return ctx, itemsQuery, nil
	}
	var repeated []uint64
	err = d.QueryRow(ctx, w.bound(repeatedCases), s.arguments(w)...).Scan(&repeated)
	condition := "case_hash IN repeated"
	if len(repeated) == 0 {
		condition = "false"
	}
	return db.WithList(ctx, "repeated", repeated), strings.Replace(itemsQuery, anyReference, condition, 1), err
}

// A row is one of itemsQuery.
type row struct {
	packed                         string
	class                          int16
	draw                           float64 // for the split
	imported, noPolicy, unobserved bool
	from                           LabelSource
}

func (it *items) add(r *row, shares []float64) {
	it.splits.For(r.draw).Add(shares, int(r.class))
	it.count++
	it.imported = it.imported || r.imported
	if r.noPolicy {
		it.noPolicy.all++
	}
	if r.class == labeled.None {
		return
	}
	if r.noPolicy {
		it.noPolicy.labeled++
	}
	if r.unobserved {
		it.ruled = true
		it.sources[LabelSource{Source: ruleSource}]++
	} else {
		it.sources[r.from]++
	}
}

func (it *items) labelSources() []LabelSource {
	total := float64(it.splits.Labeled())
	sources := make([]LabelSource, 0, len(it.sources))
	for source, n := range it.sources {
		source.Share = float64(n) / total
		sources = append(sources, source)
	}
	slices.SortFunc(sources, func(a, b LabelSource) int {
		return cmp.Or(cmp.Compare(b.Share, a.Share), cmp.Compare(a.Source, b.Source), slices.Compare(a.KeyID[:], b.KeyID[:]))
	})
	return sources
}
