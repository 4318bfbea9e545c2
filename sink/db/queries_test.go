package db_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"trimset.dev/trimset/sink/chtest"
	"trimset.dev/trimset/sink/db"
)

// Model m1 answers a, b and c under a policy, and m2 answers d, e and f a week
// later under none. f is a refusal, and s is a shadow of a.
var analystsData = []string{
	`INSERT INTO question_rows (question_id, type, definition) VALUES ('q', 'noul', '{}')`,
	`INSERT INTO documents (kind, id, version, body) VALUES ('policy', 'p', 1,
		'{"type":"noul","fingerprint":"f","rules":[{"action":"ACCEPT","op":"lt"},{"action":"BLOCK","op":"ge"}]}')`,
	`INSERT INTO decision_rows (decision_id, shadow_of, external_ref, ts, question_id, question_name, type, model_served, probabilities,
			top_json, top_probability, verdict, action_taken, verdict_reason, policy_version, policy_fingerprint, cost_usd, tag_keys, tag_values, session)
		SELECT reinterpretAsUUID(ref), reinterpretAsUUID(if(ref = 's', 'a', '')), ref, day, 'q', 'fraud', 'noul', model, if(isNaN(p), [], [p]),
			multiIf(isNaN(p), '', p >= 0.5, 'true', 'false'), greatest(p, 1 - p), action, action, reason, reason = '', if(reason = '', 'f', ''), cost, ['team'], [team], if(ref IN ('a', 's'), 'run-42', '')
		FROM values('ref String, day Date, model String, p Float64, action String, reason String, cost Float64, team String',
			('a', '2026-03-02', 'm1', 0.95, 'BLOCK', '', 0.01, 'web'),
			('b', '2026-03-03', 'm1', 0.0625, 'ACCEPT', '', 0.02, 'web'),
			('c', '2026-03-08', 'm1', 0.625, 'ESCALATE', '', nan, 'web'),
			('d', '2026-03-09', 'm2', 1, 'ESCALATE', 'model_mismatch', 0.1, 'app'),
			('e', '2026-03-10', 'm2', 0.75, 'ESCALATE', 'model_mismatch', 0.1, 'app'),
			('f', '2026-03-10', 'm2', nan, 'ESCALATE', 'refusal', 0.1, 'app'),
			('s', '2026-03-02', 'm3', 0.01, 'ESCALATE', 'model_mismatch', 0.5, 'app'))`,
	`INSERT INTO failed_call_rows (ts, question_names, reason, session) VALUES ('2026-03-03', ['fraud'], 'deadline', 'run-42'), ('2026-03-04', [], 'deadline', '')`,
	`INSERT INTO outcome_rows (outcome_key, external_ref, question_name, label_json, source, observed_at) VALUES
		('1', 'a', 'fraud', 'true', 'downstream', '2026-03-03'),
		('2', 'b', 'fraud', 'false', 'human_review', '2026-03-04'),
		('3', 'b', 'fraud', 'true', 'downstream', '2026-03-05'),
		('4', 'c', 'fraud', 'true', 'human_review', '2026-03-08 06:00:00'),
		('5', 'd', 'fraud', 'false', 'downstream', '2026-03-12'),
		('6', 'f', 'fraud', 'true', 'rule', '2026-03-20'),
		('7', 'z', 'fraud', 'true', 'downstream', '2026-03-21')`,
}

// Of four calls the second model answers one, and another as an audit. It costs ten times as much. The call e had no policy.
const cascadeData = `INSERT INTO decision_rows (decision_id, shadow_of, question_name, stage, verdict_reason, input_tokens, cost_usd, latency_ms)
	SELECT reinterpretAsUUID(id), reinterpretAsUUID(shadow), 'team', stage, if(id = 'e', 'no_policy', ''), 100, if(stage = 1, 0.1, 1), if(stage = 1, 20, 200)
	FROM values('id String, stage UInt8, shadow String',
		('a', 1, ''), ('b', 1, ''), ('c', 1, ''), ('C', 2, 'c'), ('D', 1, 'd'), ('d', 2, ''), ('e', 1, ''), ('E', 2, 'e'))`

// The label of i came with its answer. That of j came later, and is dated before the import that gave j its time.
var importedData = []string{
	`INSERT INTO decision_rows (decision_id, external_ref, ts, question_id, question_name, type, probabilities, top_json)
		SELECT reinterpretAsUUID(ref), ref, '2026-03-11', 'q', 'imported', 'noul', [0.75], 'true' FROM values('ref String', 'i', 'j')`,
	`INSERT INTO outcome_rows (outcome_key, external_ref, question_name, label_json, source, observed_at) VALUES
		('8', 'i', 'imported', 'true', 'downstream', 0),
		('9', 'j', 'imported', 'true', 'human_review', '2026-03-01')`,
}

func TestDocumentedQueries(t *testing.T) {
	wanted := map[string]string{
		"Accuracy by week": `('fraud','2026-03-02',3,0.667) ('fraud','2026-03-09',1,0)`,
		"Cost by tag":      `('app',4,0.8,0) ('web',3,0.03,1)`,
		"The confident mistakes": `('2026-03-09 00:00:00.000000','d','true',1,'false','ESCALATE') ` +
			`('2026-03-03 00:00:00.000000','b','false',0.9375,'true','ACCEPT')`,
		"What changed with a model version":          `('fraud','m1','2026-03-02',3,0.838,0.333,3,0.667) ('fraud','m2','2026-03-09',3,0.875,1,1,0)`,
		"How often each automatic verdict was wrong": `('fraud',1,'ACCEPT',1,1) ('fraud',1,'BLOCK',1,0)`,
		"What another threshold would have done":     `('m1',3,1,1,1,0,0.667) ('m2',1,0,0,1,1,1)`,
		"Whether 90% means 90%":                      `('fraud',0.6,1,0.625,1) ('fraud',0.9,3,0.962,0.333)`,
		"Which answers get mixed up":                 `('fraud','false','true',1) ('fraud','true','false',1)`,
		"Why no policy applied":                      `('fraud','m2','model_mismatch',2) ('fraud','m2','refusal',1)`,
		"How long labels take":                       `('fraud','downstream',3,48) ('fraud','human_review',1,6) ('fraud','rule',1,240)`,
		"What happened in a session":                 `('2026-03-02 00:00:00.000000',['fraud'],'BLOCK') ('2026-03-03 00:00:00.000000',['fraud'],'deadline')`,
		"What a cascade saves":                       `('team',4,0.75,0.25,1.6,130)`,
		"References that no decision has":            `('z','fraud','true','2026-03-21 00:00:00.000000')`,
	}
	page, err := os.ReadFile("../../docs/queries.md")
	if err != nil {
		t.Fatal(err)
	}
	queries := regexp.MustCompile("(?s)\n## ([^\n]+)\n.*?```sql\n(.*?)```").FindAllStringSubmatch(string(page), -1)
	if blocks := strings.Count(string(page), "```sql"); len(queries) != blocks || blocks != len(wanted) {
		t.Errorf("the page has %d queries under %d headings, and %d are checked", blocks, len(queries), len(wanted))
	}
	d := chtest.DB(t)
	for _, statement := range analystsData {
		exec(t, d, statement)
	}
	t.Run("the reference names every column", func(t *testing.T) {
		reference, err := os.ReadFile("../../docs/reference/views.md")
		if err != nil {
			t.Fatal(err)
		}
		columns := one[[]string](t, d, "SELECT groupUniqArray(name) FROM system.columns WHERE database = currentDatabase() AND table IN ('"+strings.Join(db.Views, "', '")+"')")
		if len(columns) == 0 {
			t.Fatal("the views have no columns")
		}
		for _, name := range append(columns, db.Views...) {
			if !strings.Contains(string(reference), "`"+name+"`") {
				t.Errorf("it lacks %s", name)
			}
		}
	})
	for _, query := range queries {
		t.Run(query[1], func(t *testing.T) {
			if strings.Contains(query[2], "stage") {
				exec(t, d, cascadeData)
				defer exec(t, d, "DELETE FROM decision_rows WHERE stage != 0")
			}
			if strings.Contains(query[2], "age(") {
				for _, statement := range importedData {
					exec(t, d, statement)
				}
				defer exec(t, d, "DELETE FROM decision_rows WHERE question_name = 'imported'")
				defer exec(t, d, "DELETE FROM outcome_rows WHERE question_name = 'imported'")
			}
			got := one[string](t, d, "SELECT arrayStringConcat(groupArray(toString(tuple(*))), ' ') FROM ("+query[2]+")")
			if got != wanted[query[1]] {
				t.Errorf("got  %s\nwant %s", got, wanted[query[1]])
			}
		})
	}
}
