package store

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/google/uuid"

	"trimset.dev/trimset/sink/chtest"
	"trimset.dev/trimset/sink/db"
)

// A labelCase is a decision, with its name as its reference, and the outcomes that came for it.
type labelCase struct {
	question string
	outcomes []sceneOutcome
	want     string // its label_json, label_class and label_source
}

// A sceneOutcome names its decision by id, unless it has a question's id or name.
type sceneOutcome struct {
	label, source, key, id, name string
	hour                         int
	foreign                      bool // it is another project's
}

var labelCases = map[string]labelCase{
	"none":         {"noul", nil, " -1 "},
	"yes":          {"noul", []sceneOutcome{{label: "true"}}, "true 1 downstream"},
	"no":           {"noul", []sceneOutcome{{label: "false", id: "noul"}}, "false 0 downstream"},
	"level":        {"score", []sceneOutcome{{label: "2", name: "asked"}}, "2 2 downstream"},
	"option":       {"plain", []sceneOutcome{{label: `"b"`, id: "fixed"}}, `"b" 1 downstream`},
	"other names":  {"noul", []sceneOutcome{{label: "true", id: "score"}, {label: "true", name: "noul"}, {label: "true", id: "asked"}}, " -1 "},
	"either name":  {"noul", []sceneOutcome{{label: "true", id: "score", name: "asked"}}, "true 1 downstream"},
	"foreign":      {"noul", []sceneOutcome{{label: "true", foreign: true}, {label: "true", name: "asked", foreign: true}}, " -1 "},
	"later by ref": {"noul", []sceneOutcome{{label: "true"}, {label: "false", name: "asked", hour: 1}}, "false 0 downstream"},
	"later by id":  {"noul", []sceneOutcome{{label: "false", hour: 1}, {label: "true", name: "asked"}}, "false 0 downstream"},
	"over a rule":  {"noul", []sceneOutcome{{label: "false"}, {label: "true", source: "rule", hour: 1}}, "false 0 downstream"},
	"greater id":   {"noul", []sceneOutcome{{label: "false", key: "i2"}, {label: "true", key: "i1"}, {label: "true", key: "z"}}, "false 0 downstream"},
	"greater text": {"noul", []sceneOutcome{{label: "false"}, {label: "true", source: "human_review"}, {label: "true"}}, "true 1 human_review"},
	"repeated key": {"noul", []sceneOutcome{{label: "false", key: "i3"}, {label: "true", key: "i3", hour: 1}}, "false 0 downstream"},
	"misfit":       {"score", []sceneOutcome{{label: "0", source: "rule"}, {label: "3", hour: 1}, {label: `"1"`, hour: 2}}, "0 0 rule"},
	"not listed":   {"plain", []sceneOutcome{{label: `"z"`}}, " -1 "},
	"listed":       {"member", []sceneOutcome{{label: `"b"`, id: "varies"}}, `"b" 0 downstream`},
	"off the list": {"member", []sceneOutcome{{label: `"b"`}, {label: `"z"`, id: "varies", hour: 1}}, `"z" -2 downstream`},
	"no option":    {"member", []sceneOutcome{{label: "1"}}, " -1 "},
	"no question":  {"unknown", []sceneOutcome{{label: `"z"`}}, `"z" -2 downstream`},
	"default rule": {"noul", []sceneOutcome{{label: "false", source: "rule", key: defaultRulePrefix + "x"}}, "false 0 rule"},
}

// storeLabelCases stores the cases as decisions whose model is their name, and returns their project.
func storeLabelCases(t *testing.T, d *db.DB) uuid.UUID {
	t.Helper()
	project, other, start := uuid.New(), uuid.New(), time.Now().Add(-24*time.Hour)
	families := map[string]string{"plain": "fixed", "member": "varies"}
	var decisions, outcomes [][]any
	for name, c := range labelCases {
		id := uuid.New()
		decisions = append(decisions, []any{project, start, id, c.question, families[c.question], "asked", name, name, uuid.Nil})
		for i, o := range c.outcomes {
			owner, target, ref := project, id, ""
			if o.foreign {
				owner = other
			}
			if o.id != "" || o.name != "" {
				target, ref = uuid.Nil, name
			}
			outcomes = append(outcomes, []any{
				owner, cmp.Or(o.key, "r"+uuid.NewString()), target, ref, o.id, o.name, o.label, cmp.Or(o.source, "downstream"),
				start.Add(time.Duration(o.hour) * time.Hour), start.Add(time.Duration(i) * time.Second),
			})
		}
	}
	catalog := func(varies, fixed bool) string {
		return fmt.Sprintf(`{"entries":{"varies":{"settings":{"options_vary":%t}},"fixed":{"name":"n","settings":{"options_vary":%t}}}}`, varies, fixed)
	}
	for into, rows := range map[string][][]any{
		"decision_rows (project_id, ts, decision_id, question_id, family_id, question_name, external_ref, model_served, shadow_of)":                   decisions,
		"outcome_rows (project_id, outcome_key, decision_id, external_ref, question_id, question_name, label_json, source, observed_at, received_at)": outcomes,
		"question_rows (project_id, question_id, family_id, type, definition)": {
			{project, "noul", "", "noul", "{}"},
			{project, "score", "", "score", `{"levels":["a","b","c"]}`},
			{project, "plain", "fixed", "choice", `{"options":[{"value":"a"},{"value":"b"}]}`},
			{project, "member", "varies", "choice", `{"options":[{"value":"b"},{"value":"c"}]}`},
		},
		"documents (kind, project_id, version, body)": {
			{"question_catalog", project, uint64(1), catalog(false, true)},
			{"question_catalog", project, uint64(2), catalog(true, false)},
			{"question_catalog", other, uint64(3), catalog(false, true)},
		},
	} {
		batch, err := d.PrepareBatch(t.Context(), "INSERT INTO "+into)
		if err != nil {
			t.Fatal(err)
		}
		for _, row := range rows {
			if err := batch.Append(row...); err != nil {
				t.Fatal(err)
			}
		}
		if err := batch.Send(); err != nil {
			t.Fatal(err)
		}
	}
	return project
}

func TestWhichOutcomeLabelsADecision(t *testing.T) {
	d := chtest.DB(t)
	project := storeLabelCases(t, d)
	const decisions = "SELECT * FROM decision_rows FINAL WHERE project_id = @project"
	column := func(name string) string { return "(SELECT " + name + " FROM (" + decisions + "))" }
	few := ofFew(column("decision_id"), column("external_ref"), column("question_id"))
	held := few
	held.holdDecisions = true

	for name, c := range map[string]struct {
		query string
		want  func(name string, c labelCase) string // "" for no row
	}{
		"by index":       {labeled(decisions, few), func(_ string, c labelCase) string { return c.want }},
		"decisions held": {labeled(decisions, held), func(_ string, c labelCase) string { return c.want }},
		"of a question, without the default rule": {
			labeled(decisions+" AND question_id = @question", ofQuestion().withoutDefaultRule()),
			func(name string, c labelCase) string {
				switch {
				case c.question != "noul":
					return ""
				case name == "default rule":
					return " -1 "
				}
				return c.want
			},
		},
	} {
		var got, want []string
		for _, name := range slices.Sorted(maps.Keys(labelCases)) {
			if label := c.want(name, labelCases[name]); label != "" {
				want = append(want, name+": "+label)
			}
		}
		err := d.QueryRow(t.Context(),
			"SELECT groupArray(concat(model_served, ': ', label_json, ' ', toString(label_class), ' ', label_source)) FROM ("+c.query+") SETTINGS "+labelSettings,
			clickhouse.Named("project", project), clickhouse.Named("question", "noul")).Scan(&got)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		slices.Sort(got)
		if slices.Sort(want); !slices.Equal(got, want) {
			t.Errorf("%s:\ngot  %q\nwant %q", name, got, want)
		}
	}
}
