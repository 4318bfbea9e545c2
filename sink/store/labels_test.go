package store

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/google/uuid"

	"trimset.dev/trimset/sink/chtest"
	"trimset.dev/trimset/sink/db"
	"trimset.dev/trimset/wire"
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

var caseFamilies = map[string]string{"plain": "fixed", "member": "varies"}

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
	"default rule": {"noul", []sceneOutcome{{label: "false", source: "rule", key: "default_rule:x"}}, "false 0 rule"},
}

func caseID(name string) uuid.UUID { return uuid.NewSHA1(uuid.Nil, []byte(name)) }

// storeLabelCases stores the cases as decisions whose model is their name, and returns their project.
func storeLabelCases(t *testing.T, d *db.DB) uuid.UUID {
	t.Helper()
	project, other, start := uuid.New(), uuid.New(), time.Now().Add(-24*time.Hour)
	var decisions, outcomes [][]any
	for name, c := range labelCases {
		id := caseID(name)
		decisions = append(decisions, []any{project, start, id, c.question, caseFamilies[c.question], "asked", name, name, uuid.Nil})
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
	catalog := func(family string) string { return fmt.Sprintf(`{"entries":{%q:{"name":"n","settings":{}}}}`, family) }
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
			{"question_catalog", project, uint64(1), catalog("fixed")},
			{"question_catalog", project, uint64(2), catalog("varies")},
			{"question_catalog", other, uint64(3), catalog("fixed")},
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

// labeledFactsSource is the subquery in the view labeled_facts that finds the labels.
func labeledFactsSource() string {
	const decisions = `
        SELECT f.*, f.primary_id AS primary_decision_id,
            toString(if(f.role = 'primary', ifNull(f.external_ref, ''), p.ref)) AS primary_external_ref,
            toString(if(f.role = 'primary', f.question_id, p.question)) AS primary_question_id,
            toString(if(f.role = 'primary', ifNull(f.family_id, ''), p.family)) AS primary_family_id,
            toString(if(f.role = 'primary', ifNull(f.question_name, ''), p.name)) AS primary_question_name
        FROM (SELECT * FROM decision_facts) AS f
        LEFT ANY JOIN (
            SELECT project_id AS project, decision_id AS id, external_ref AS ref, question_id AS question, family_id AS family, question_name AS name
            FROM decision_refs WHERE NOT shadow AND external_ref GLOBAL IN (SELECT external_ref FROM outcome_rows WHERE external_ref != '')
        ) AS p ON f.project_id = p.project AND f.primary_id = p.id`
	return labelJoin{Decisions: decisions, InView: true, OfPrimary: true, OnlyLabeled: true}.String()
}

// A migration never changes, so a change to the definition needs a new one that replaces the view.
func TestTheViewHasTheSameDefinition(t *testing.T) {
	script := db.Script()
	view, _, _ := strings.Cut(script[strings.LastIndex(script, "VIEW labeled_facts"):], ";\n")
	if want := labeledFactsSource(); !strings.Contains(view, want) {
		t.Errorf("the newest labeled_facts must select from:%s", want)
	}
}

func TestWhichOutcomeLabelsADecision(t *testing.T) {
	d := chtest.DB(t)
	project := storeLabelCases(t, d)
	t.Run("queries", func(t *testing.T) { testLabelQueries(t, d, project) })
	t.Run("before it is stored", func(t *testing.T) { testNamesAndFits(t, d, project) })
	t.Run("retention", func(t *testing.T) { testRetention(t, d, project) }) // last, since it deletes
}

func testLabelQueries(t *testing.T, d *db.DB, project uuid.UUID) {
	t.Helper()
	const decisions = "SELECT * FROM decision_rows FINAL WHERE project_id = @project"

	for name, c := range map[string]struct {
		query string
		want  func(name string, c labelCase) string // "" for no row
	}{
		"outcomes held":  {labelJoin{Decisions: decisions, InView: true}.String(), func(_ string, c labelCase) string { return c.want }},
		"decisions held": {labelJoin{Decisions: decisions, InView: true, HoldDecisions: true}.String(), func(_ string, c labelCase) string { return c.want }},
		"in the view": {
			// It has no classes.
			"SELECT model_served, label_json, label_source, '' AS label_class FROM labeled_facts WHERE project_id = @project",
			func(_ string, c labelCase) string {
				if parts := strings.Split(c.want, " "); parts[0] != "" {
					return parts[0] + "  " + parts[2]
				}
				return ""
			},
		},
		"of a question, without the default rule": {
			labelJoin{Decisions: decisions + " AND question_id = @question", NoDefaultRule: true}.String(),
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
		slices.Sort(want)
		if !slices.Equal(got, want) {
			t.Errorf("%s:\ngot  %q\nwant %q", name, got, want)
		}
	}
}

// It labels the same answers in both ways, with each thing that a query can ask of labels.
func TestBothWaysOfLabellingAgree(t *testing.T) {
	s := rollupScene{t, chtest.DB(t), uuid.New()}
	g, q := pickGroup(s, true)
	s.must(s.db.Exec(t.Context(), `
		INSERT INTO decision_rows (project_id, ts, decision_id, question_id, family_id, question_name, model_served, probabilities, external_ref, action_taken)
		SELECT ?, toDateTime(? + number), reinterpretAsUUID(number + 1), ?, ?, 'pick', 'm', [0.3, 0.7], toString(intDiv(number, 2)), if(number % 7 = 0, 'BLOCK', '')
		FROM numbers(600)`, g.Project, noon.Unix(), q.ID(), q.FamilyID()))
	s.must(s.db.Exec(t.Context(), `
		INSERT INTO outcome_rows (project_id, outcome_key, decision_id, external_ref, question_name, label_json, source, observed_at, received_at, key_id, batch_id)
		WITH salt -> cityHash64(number, salt) AS dice, dice(1) % 2 = 0 AS by_id
		SELECT ?, concat(['i', 'r', 'default_rule:'][dice(2) % 3 + 1], toString(number)), reinterpretAsUUID(by_id * (dice(3) % 600 + 1)),
			if(by_id, '', toString(dice(3) % 300)), if(by_id, '', ['pick', 'other'][dice(4) % 2 + 1]), ['"a"', '"b"', '"z"', '1'][dice(5) % 4 + 1],
			['rule', 'downstream'][dice(6) % 2 + 1], toDateTime(number), now() + 3600 * (dice(7) % 2), reinterpretAsUUID(dice(8)), reinterpretAsUUID(dice(9))
		FROM numbers(900)`, g.Project))
	middle := noon.Add(300 * time.Second)
	for name, query := range map[string]AnswerQuery{
		"all":           {},
		"labelled":      {OnlyLabeled: true, Limit: 100},
		"a default":     {OnlyLabeled: true, DefaultLabel: wire.StringLabel("b"), DefaultThrough: middle},
		"labelled late": {LateLabels: true, Known: Cutoff{Through: middle, StoredBy: time.Now().Add(time.Minute)}},
	} {
		query.Group, query.Kinds, query.To = g, []Kind{Ungated}, time.Now()
		var read [2][]string
		for i := range read {
			query.Few = i == 0
			s.must(New(s.db).Answers(t.Context(), query, func(a *Answer) { read[i] = append(read[i], fmt.Sprint(*a)) }))
		}
		if len(read[0]) < 100 || !slices.Equal(read[0], read[1]) {
			t.Errorf("%s: %d matched answers differ from %d joined ones", name, len(read[0]), len(read[1]))
		}
	}
}

func caseTarget(name string) Target {
	question := labelCases[name].question
	return Target{ID: caseID(name), Ref: name, QuestionID: question, FamilyID: caseFamilies[question], AskedAs: "asked"}
}

// names reports what Address.Names says of an outcome of a case.
func (o sceneOutcome) names(name string) bool {
	address := Address{DecisionID: caseID(name)}
	if o.id != "" || o.name != "" {
		address = Address{Ref: name, QuestionID: o.id, QuestionName: o.name}
	}
	return !o.foreign && address.Names(caseTarget(name))
}

func testNamesAndFits(t *testing.T, d *db.DB, project uuid.UUID) {
	t.Helper()
	asked, err := wire.ParseQuestions(wire.SystemOne,
		[]byte(`{"noul":{"type":"noul"},"score":{"type":"score","criteria":["a","b","c"]},"plain":{"options":["a","b"]}}`))
	if err != nil {
		t.Fatal(err)
	}
	questions := map[string]*wire.Question{"noul": asked[0].Question, "score": asked[1].Question, "plain": asked[2].Question, "member": asked[2].Question.Family()}
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(labelCases)), func(name string) bool { return name == "repeated key" })
	var subjects []Subject
	for _, name := range names {
		subjects = append(subjects, Subject{QuestionID: labelCases[name].question, Primary: caseTarget(name)})
	}
	found, err := New(d).Outcomes(t.Context(), project, subjects, 10)
	if err != nil {
		t.Fatal(err)
	}
	for i, name := range names {
		c := labelCases[name]
		var queried, told []string
		for _, o := range found[i] {
			queried = append(queried, o.Label.JSON())
		}
		if want, _, _ := strings.Cut(c.want, " "); cmp.Or(queried...) != want {
			t.Errorf("%s: the outcomes are %s, and the first must be %s", name, queried, want)
		}
		for _, o := range c.outcomes {
			var label wire.Label
			if err := label.UnmarshalJSON([]byte(o.label)); err != nil {
				t.Fatal(err)
			}
			if o.names(name) && Fits(label, questions[c.question]) {
				told = append(told, o.label)
			}
		}
		slices.Sort(queried)
		slices.Sort(told)
		if !slices.Equal(queried, told) {
			t.Errorf("%s: the query matches %s, and Names and Fits %s", name, queried, told)
		}
	}
}

func testRetention(t *testing.T, d *db.DB, project uuid.UUID) {
	t.Helper()
	var want []string
	for name, c := range labelCases {
		if slices.ContainsFunc(c.outcomes, func(o sceneOutcome) bool { return o.names(name) }) {
			want = append(want, name)
		}
	}
	if err := New(d).PurgeUnlabeled(t.Context(), project, time.Now()); err != nil {
		t.Fatal(err)
	}
	var kept []string
	if err := d.QueryRow(t.Context(), "SELECT arraySort(groupArray(external_ref)) FROM decision_rows").Scan(&kept); err != nil {
		t.Fatal(err)
	}
	slices.Sort(want)
	if !slices.Equal(kept, want) {
		t.Errorf("kept %q\nwant %q", kept, want)
	}
}
