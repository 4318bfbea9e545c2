package store

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/wire"
)

// A Group is a project's question, or family, with one model.
type Group struct {
	Project  uuid.UUID
	Question *wire.Question
	Model    string
}

// A Kind is how a decision came to be. None depends on its label or its verdict.
type Kind uint8

// The kinds, numbered as in decisionsOfGroup.
const (
	DatedImport   Kind = iota + 1
	UndatedImport      // whose ts is that of the import
	Audit              // drawn by a policy
	Marked             // drawn for audit with no policy in force
	Ungated            // any other made with no policy in force
	Gated              // any other made under a policy
)

// A Cutoff parts the decisions that were known at some point from the rest. It
// looks at when they were stored too, because a record may be logged long after
// its ts. By the zero Cutoff none was known.
type Cutoff struct {
	Through       time.Time `json:"through"`        // the latest ts
	AuditsThrough time.Time `json:"audits_through"` // the same for the kinds Audit and Marked
	StoredBy      time.Time `json:"stored_by"`
}

// An AnswerQuery selects among a group's decisions. It never selects a refusal.
type AnswerQuery struct {
	Group
	// Shadow takes the decisions of any model that the group's model has shadowed, with its answers for theirs.
	Shadow bool
	// Second keeps the decisions that another model answered too. With Shadow, that is the one that was shadowed.
	Second Second

	Kinds    []Kind
	From, To time.Time // ts is after From, and not after To

	Known      Cutoff // what was known by it is left out
	LateLabels bool   // unless its label has come since

	Bands  []time.Time           // at which strata are divided
	Shares map[StratumID]float64 // of each stratum, drawn by a hash of the id
	Share  float64               // of every stratum, when Shares is nil; 0 is all
	Limit  uint64                // if set, only so many are kept, by another hash

	// DefaultLabel, if set, goes to a decision that has none, was not blocked, and was made by DefaultThrough.
	DefaultLabel   wire.Label
	DefaultThrough time.Time
	OnlyLabeled    bool

	Few  bool   // the answers drawn are few enough to hold in memory
	Tag  string // the key whose value is wanted
	Seed uint64
}

// These queries read the tables and not the views, which would join the reports
// and labels of every project, and hide when a row was stored.
const (
	// ofQuestionAndTime picks the rows of a question or a family. An id is never both.
	ofQuestionAndTime = ofQuestion + ` AND notEmpty(probabilities)
		AND ts > fromUnixTimestamp64Micro(toInt64(@from)) AND ts <= fromUnixTimestamp64Micro(toInt64(@to))`
	// askedFirst picks the answers of the model that a call went to, whatever it said. In a cascade its unsure
	// ones are shadows, and the second model's primaries are the hard remainder, which stands for no traffic.
	askedFirst    = `(stage = 1 OR stage = 0 AND empty(shadow_of))`
	firstsOfModel = ofQuestionAndTime + ` AND ` + askedFirst + ` AND (@first = '' OR model_served = @first)`

	sharedColumns = `project_id, ts, decision_id, question_id, family_id, question_name, format, model_requested, model_served, probabilities,
		verdict, policy_version, policy_fingerprint, audit, action_taken, action_source, external_ref, session, seniority,
		if(empty(shadow_of), decision_id, shadow_of) AS primary_id, request_id, if(@tag = '', '', tag_values[indexOf(tag_keys, @tag)]) AS tag`

	// decisionsOfGroup has each decision once, with its action report applied as in
	// decision_facts. With @copied all come from the copies. With @listed the audits do,
	// and the other decisions that a policy made, which as a rule are nearly all, stay unread.
	decisionsOfGroup = `
		WITH ` + isImport + ` AS imported,
			toInt64(bitNot(seniority)) AS stored_at,
			if(a.action_taken != '' AND a.audit >= 0, a.audit = 1, r.audit) AS audited,
			version != 0 OR r.policy_fingerprint != '' OR r.action_source = 'policy' OR a.under_policy AS gated,
			multiIf(a.action_taken != '', a.action_taken, r.action_taken != '', r.action_taken, verdict) AS action
		SELECT project_id, decision_id, primary_id, ts, question_id, family_id, question_name, external_ref, model_served, probabilities, tag,
			toUnixTimestamp64Micro(ts) AS micros,
			if(a.policy_version != 0, a.policy_version, r.policy_version) AS version,
			toUInt8(multiIf(imported, if(abs(stored_at - micros) < 600e6, 2, 1), audited, if(gated, 3, 4), gated, 6, 5)) AS kind,
			if(imported, request_id, toUUID('00000000-0000-0000-0000-000000000000')) AS batch,
			action = 'BLOCK' AS blocked,
			if(verdict != '', verdict, action) NOT IN ('', 'ESCALATE') AS automated,
			multiIf(session != '', sipHash64(session), external_ref != '', sipHash64(external_ref), 0) AS case_hash,
			micros <= if(audited, @known_audits_through, @known_through) AND stored_at <= @known_stored_by AS known,
			roundDown(micros - 1, CAST(@bands, 'Array(Int64)')) AS band
		FROM (
			SELECT ` + sharedColumns + ` FROM decision_samples FINAL PREWHERE ` + drawn + `
			WHERE (@copied AND (@unaudited OR NOT @listed) OR @listed AND audit) AND ` + copiesDrawn + ` AND ` + firstsOfModel + `
			UNION ALL
			SELECT ` + sharedColumns + ` FROM decision_rows FINAL PREWHERE ` + drawn + `
			WHERE NOT @copied AND (NOT @listed OR @unaudited AND policy_version = 0 AND NOT audit) AND ` + firstsOfModel + `
		) AS r
		LEFT ANY JOIN (
			SELECT decision_id AS primary_id, action_taken, audit, policy_version, policy_fingerprint != '' OR action_source = 'policy' AS under_policy
			FROM action_rows FINAL WHERE project_id = @project
		) AS a USING (primary_id)
		WHERE has(@kinds, kind) AND (@late_labels OR NOT known)`

	shadowsOfGroup = `
		SELECT primaries.* EXCEPT (probabilities), answer AS probabilities, primaries.probabilities AS second, batch AS second_batch
		FROM (` + decisionsOfGroup + `) AS primaries
		INNER JOIN (
			SELECT shadow_of, any(probabilities) AS answer FROM decision_rows FINAL
			WHERE shadow_of != toUUID('00000000-0000-0000-0000-000000000000') AND stage != 1 AND model_served = @model AND ` + ofQuestionAndTime + `
			GROUP BY shadow_of
		) AS shadows ON primary_id = shadow_of`

	// A blocked fraud cannot charge back, so its silence says nothing.
	defaultApplies = `NOT blocked AND micros <= @default_through`
	defaultHash    = `cityHash64(JSONExtractRaw(@default_label))`
	// classOrDefault is a labelJoin's label_class, or else that of the default label.
	classOrDefault = `if(label_class = -1 AND ` + defaultApplies + `, indexOf(classes, ` + defaultHash + `) - 1, label_class)`

	// answerSettings keep the decisions streaming past the joins, and make a large sample spill to disk.
	answerSettings = `
		SETTINGS ` + labelSettings + `, do_not_merge_across_partitions_select_final = 1, max_bytes_before_external_group_by = 268435456`
)

// selected returns the query of q's decisions, before any draw.
func (q AnswerQuery) selected() string {
	switch {
	case q.Shadow:
		return shadowsOfGroup
	case q.Second.Routed:
		return routedOfGroup
	case q.Second.Model != "":
		return pairsOfGroup
	}
	return decisionsOfGroup
}

// drawn returns the query of those that their strata's shares take.
func (q AnswerQuery) drawn() string {
	return `SELECT *, sipHash64(decision_id) AS id_hash, sipHash64(kind, band, model_served, version) AS stratum FROM (` + q.selected() + `)
		WHERE @one_share OR ` + luck + ` < transform(stratum, @strata, @shares, toFloat64(0))`
}

// share returns the greatest of any stratum.
func (q AnswerQuery) share() float64 {
	if len(q.Shares) > 0 {
		return slices.Max(slices.Collect(maps.Values(q.Shares)))
	}
	return cmp.Or(q.Share, 1)
}

// bind returns the parameters for a query that is built on selected.
func (s *Store) bind(ctx context.Context, q AnswerQuery) (p params, err error) {
	var listed bool
	if !slices.Contains(q.Kinds, Gated) {
		listed, err = s.auditsAreListed(ctx, q.Project)
		if err != nil {
			return nil, err
		}
	}
	bands, kinds := []int64{0}, make([]int, len(q.Kinds))
	for _, at := range q.Bands {
		bands = append(bands, micros(at))
	}
	slices.Sort(bands)
	for i, kind := range q.Kinds {
		kinds[i] = int(kind)
	}
	strata, shares := []uint64{0}, []float64{0}
	for id, share := range q.Shares {
		strata, shares = append(strata, uint64(id)), append(shares, share)
	}
	first := q.Model
	if q.Shadow {
		first = q.Second.Model
	}
	p = q.params(q.share())
	maps.Copy(p, params{
		"first": first, "second": q.Second.Model, "routed": q.Second.Routed, "any_version": q.Second.AnyVersion,
		"from": micros(q.From), "to": micros(q.To), "copied": q.share() <= CopiedShare,
		"kinds": kinds, "listed": listed, "unaudited": slices.ContainsFunc(q.Kinds, func(k Kind) bool { return k != Audit && k != Marked }),
		"known_through": micros(q.Known.Through), "known_audits_through": micros(q.Known.AuditsThrough),
		"known_stored_by": micros(q.Known.StoredBy), "late_labels": q.LateLabels,
		"bands": slices.Compact(bands), "strata": strata, "shares": shares, "one_share": q.Shares == nil, "limit": cmp.Or(q.Limit, math.MaxInt32),
		"default_label": q.DefaultLabel.JSON(), "default_through": micros(q.DefaultThrough), "only_labeled": q.OnlyLabeled,
		"tag": q.Tag, "seed": q.Seed,
	})
	return p, nil
}
