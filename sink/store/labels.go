package store

import (
	_ "embed"
	"strings"
	"text/template"
)

// labelSettings must be among the settings of a query that is built on a labelJoin.
// They keep each join's sides as written, and let a large sort spill to disk.
const labelSettings = `join_use_nulls = 0, join_algorithm = 'hash', query_plan_join_swap_table = 0,
    max_bytes_before_external_sort = 268435456, max_bytes_ratio_before_external_sort = 0`

//go:embed labels.sql
var labelsSQL string

var labelsTemplate = template.Must(template.New("labels.sql").Parse(labelsSQL))

// A labelJoin is a query of decisions with their labels, written from labels.sql.
// It reads the outcomes of @project, for decisions of the question or family @question.
//
// An outcome names a decision by its id, or by its reference together with the
// id, family or name of its question. It fits if its label is one of the
// question's, or is any option at all in a family whose options vary, or if the
// question is not on record. Of those that do both, any other prevails over a rule's, and then the last observed.
//
// The result has each decision once, with all of its columns and these:
//
//	label_json     '' for no label, and then the others that begin with label_ are zero too, but for
//	label_class    Int16: 1 for yes and 0 for no, or the index of the option or level in the
//	               decision's own question; -1 for no label; -2 for one that is not on its list
//	label_source, label_key_id, label_batch_id, label_received_at, label_observed_at
//	classes        cityHash64(JSONExtractRaw(label)) of each class; empty if the question is not on record
//	options_vary   whether the question takes a label that is not among them, as it does when its family is in the catalog
type labelJoin struct {
	// Decisions is a query with at least the columns project_id, ts, decision_id,
	// external_ref, question_id, family_id and question_name, none of them Nullable.
	Decisions string

	// OfPrimary gives each decision the outcomes of the one that its columns primary_decision_id, primary_external_ref,
	// primary_question_id, primary_family_id and primary_question_name describe, as befits a shadow.
	OfPrimary bool
	// ByPrimaryID gives each decision the outcomes of the id in its column primary_id, and those of its own reference.
	ByPrimaryID bool
	// ByIDHash sorts by the decisions' column id_hash, which tells them apart and is quicker for very many.
	ByIDHash bool
	// HoldDecisions keeps the decisions in memory and streams the outcomes past them, for
	// when those may be far more. Otherwise it is the other way round.
	HoldDecisions bool

	OnlyLabeled   bool // leaves out the decisions that have no label, and sooner than a filter would
	NoDefaultRule bool // passes over the labels that a default rule stored
	InView        bool // takes every project and question, with no parameters
}

func (j labelJoin) String() string {
	var query strings.Builder
	if err := labelsTemplate.Execute(&query, j); err != nil {
		panic(err) // the template names only j's fields
	}
	return query.String()
}
