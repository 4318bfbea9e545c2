package sample

import (
	"cmp"
	"context"
	"encoding/binary"
	"math"
	"slices"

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
		SELECT reference, min(` + turn + `) AS first_turn FROM decision_refs
		WHERE project_id = @project AND ` + anyReference + ` AND (question_id = @question OR family_id = @question)
			AND model_served = @model AND NOT shadow AND NOT refusal
		GROUP BY reference HAVING count() > 1`

	anyReference = `true /* references */`
	// likelyReference finds those that have several by their hashes alone, and then as a rule nothing more is read.
	likelyReference = `reference IN (
		SELECT reference FROM decision_refs
		WHERE reference IN (SELECT sipHash64(external_ref) FROM ` + likelyRows + ` WHERE external_ref != '' AND ` + windowRows + `)
			AND (question_id = @question OR family_id = @question)
		GROUP BY reference HAVING count() > 1)`

	// outcomes leaves out what ApplyDefaultRule stored, which a later report or setting may have overtaken.
	// A number and a text stand for its precedence, since a tuple is slow to join and sort.
	outcomes = `
		SELECT decision_id, cityHash64(JSONExtractRaw(label_json)) AS label_hash, source, key_id,
			bitShiftLeft(toInt64(precedence.1 + 1), 60) + toUnixTimestamp64Micro(precedence.2) AS standing,
			concat(precedence.3, '\0', precedence.4, '\0', precedence.5) AS tiebreak
		FROM outcome_targets WHERE project_id = @project AND NOT startsWith(outcome_key, '` + ruleKeyPrefix + `')`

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
			WHERE ts BETWEEN fromUnixTimestamp64Micro(@first) AND fromUnixTimestamp64Micro(@last) AND kind IN (@kinds)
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

// read streams the decisions of some kinds.
func read(ctx context.Context, d *db.DB, s Spec, w window, c census, kinds []kind) (*items, error) {
	it := &items{splits: labeled.NewSplits(s.Question.Type()), sources: map[LabelSource]int{}}
	chosen := c.sum(kinds...)
	if chosen.N == 0 {
		return it, nil
	}
	rows, err := d.Query(ctx, w.bound(itemsQuery), s.arguments(w,
		clickhouse.Named("kinds", kinds),
		clickhouse.Named("first", chosen.First.UnixMicro()),
		clickhouse.Named("last", chosen.Last.UnixMicro()),
		clickhouse.Named("only_labeled", s.Labels == randomLabeled),
		clickhouse.Named("limit", chosen.limit()),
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
