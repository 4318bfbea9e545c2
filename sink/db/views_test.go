package db_test

import (
	"testing"

	"github.com/ClickHouse/clickhouse-go/v2"

	"trimset.dev/trimset/sink/chtest"
)

func TestDecisionsColumns(t *testing.T) {
	const id = "01890000-0000-7000-8000-000000000001"
	d := chtest.DB(t)
	exec(t, d, `INSERT INTO decision_rows (ts, top_probability, latency_ms, cost_usd, scalar, input_tokens, cached_tokens, output_tokens)
		SELECT 1, nan, nan, nan, nan, -1, -1, -1`)
	exec(t, d, `INSERT INTO decision_rows (ts, request_id, shadow_of, family_id, question_name, format, probabilities, top_json, verdict, verdict_reason,
			guarantee_status, policy_version, policy_fingerprint, action_taken, action_source, external_ref, tag_keys, tag_values, state_hash,
			session, trace_id, span_id, key_id)
		SELECT 2, $1, $1, 'f', 'n', 'direct', [0.25, 0.75], $2, 'v', 'r', 'g', 3, 'p', 'a', 's', 'e', ['k'], ['v'], unhex('AB00'), 'run', 'ab', 'cd', $1`, id, `"say \"é\""`)
	exec(t, d, "INSERT INTO decision_rows (ts, top_json) SELECT 3, 'true'")

	const null = "NULL"
	for column, want := range map[string][2]string{
		"schema": {"record/1", "record/1"}, "request_id": {null, id}, "family_id": {null, "f"}, "question_name": {null, "n"},
		"format": {null, "direct"}, "probabilities": {"[]", "[0.25,0.75]"}, "refusal": {"true", "false"},
		"top_option": {null, `say "é"`}, "top_probability": {null, "0"}, "latency_ms": {null, "0"}, "cost_usd": {null, "0"},
		"input_tokens": {null, "0"}, "cached_tokens": {null, "0"}, "output_tokens": {null, "0"},
		"verdict": {null, "v"}, "verdict_reason": {null, "r"}, "scalar": {null, "0"}, "guarantee_status": {null, "g"},
		"policy_version": {null, "3"}, "policy_fingerprint": {null, "p"}, "action_taken": {null, "a"}, "action_source": {null, "s"},
		"external_ref": {null, "e"}, "tags": {"{}", "{'k':'v'}"}, "state_hash": {null, "ab00"}, "state_hash_alg": {null, "hmac-sha256/1"},
		"role": {"primary", "shadow"}, "shadow_of": {null, id},
		"session": {null, "run"}, "trace_id": {null, "ab"}, "span_id": {null, "cd"}, "key_id": {null, id},
	} {
		for i, want := range want {
			if got := one[string](t, d, "SELECT ifNull(toString("+column+"), ?) FROM decisions WHERE ts = toDateTime(?)", null, i+1); got != want {
				t.Errorf("%s of row %d is %s, want %s", column, i+1, got, want)
			}
		}
	}
	if got := one[string](t, d, "SELECT top_option FROM decisions WHERE ts = toDateTime(3)"); got != "true" {
		t.Errorf("a boolean top_option is %s", got)
	}
}

func TestDecisionsShowsTheFirstInsertOnce(t *testing.T) {
	d := chtest.DB(t)
	exec(t, d, "SYSTEM STOP MERGES decision_rows")
	for _, verdict := range []string{"first", "second", "third"} {
		if err := insert(t.Context(), d, 2, verdict); err != nil {
			t.Fatal(err)
		}
	}
	for _, step := range []string{"SYSTEM START MERGES decision_rows", "OPTIMIZE TABLE decision_rows FINAL", "SELECT 1"} {
		if got := one[string](t, d, "SELECT toString(groupArray(verdict)) FROM decisions"); got != "['first','first']" {
			t.Errorf("before %s: %s", step, got)
		}
		if n := one[uint64](t, d, "SELECT count() FROM decisions WHERE verdict = 'third'"); n != 0 {
			t.Errorf("before %s: a filter finds %d repeats", step, n)
		}
		exec(t, d, step)
	}
}

func TestDecisionsFiltersReachTheIndexes(t *testing.T) {
	d := chtest.DB(t)
	exec(t, d, `INSERT INTO decision_rows (project_id, ts, decision_id, session, trace_id)
		SELECT reinterpretAsUUID(number % 4), toDateTime('2026-01-01', 'UTC') + number, reinterpretAsUUID(number),
			toString(number), toString(number) FROM numbers(200000)`)
	for filter, most := range map[string]uint64{
		"project_id = reinterpretAsUUID(1)":                                70000,
		"project_id = reinterpretAsUUID(1) AND ts < '2026-01-01 01:00:00'": 20000,
		"session = '77777'":                      30000,
		"trace_id = '77777'":                     30000,
		"decision_id = reinterpretAsUUID(77777)": 30000,
	} {
		var read, found uint64
		ctx := clickhouse.Context(t.Context(), clickhouse.WithProgress(func(p *clickhouse.Progress) { read += p.Rows }))
		if err := d.QueryRow(ctx, "SELECT count() FROM decisions WHERE "+filter).Scan(&found); err != nil {
			t.Fatal(err)
		}
		if found == 0 || read == 0 || read > most {
			t.Errorf("%s: found %d rows by reading %d", filter, found, read)
		}
	}
}

func TestQuestions(t *testing.T) {
	d := chtest.DB(t)
	for range 2 {
		exec(t, d, "INSERT INTO question_rows (question_id, family_id, type, definition) VALUES ('a', 'f', 'choice', 'A'), ('b', '', 'noul', 'B')")
	}
	exec(t, d, "INSERT INTO decision_rows (question_id, question_name, ts) VALUES ('a', 'old', 1), ('a', 'new', 2), ('a', '', 3)")
	exec(t, d, "INSERT INTO decision_rows (question_id, question_name, model_served, ts) VALUES ('a', 'old', 'another', 4)")
	got := one[string](t, d, "SELECT toString(arraySort(groupArray((question_id, family_id, name, type, definition, first_seen)))) FROM questions")
	if want := "[('a','f','new','choice','A','1970-01-01 00:00:00.000001'),('b',NULL,NULL,'noul','B',NULL)]"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestALabeledDecisionHasEveryColumnOfADecision(t *testing.T) {
	t.Parallel()
	var missing []string
	err := chtest.DB(t).QueryRow(t.Context(), `
		SELECT groupArray(name) FROM system.columns WHERE database = currentDatabase() AND table = 'decisions'
			AND name NOT IN (SELECT name FROM system.columns WHERE database = currentDatabase() AND table = 'labeled_decisions')`).Scan(&missing)
	if err != nil || len(missing) > 0 {
		t.Errorf("labeled_decisions lacks %v (%v)", missing, err)
	}
}
