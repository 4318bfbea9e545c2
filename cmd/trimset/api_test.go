package main

import (
	"crypto/sha256"
	"fmt"
	"net"
	"os"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/valyala/fasthttp"
	"go.uber.org/zap"

	"trimset.dev/trimset/control"
	"trimset.dev/trimset/control/api"
	"trimset.dev/trimset/proxy"
	"trimset.dev/trimset/sink/chtest"
	"trimset.dev/trimset/wire"
)

// serveAPI starts a control plane whose project has been asked the questions,
// each with its name as the reference, and points TRIMSET_URL and TRIMSET_KEY at it.
func serveAPI(t *testing.T, questions string) {
	t.Helper()
	check := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	database := chtest.Start(t).DB()
	plane, err := control.Open(control.Config{
		DB: database, DataDir: t.TempDir(), Secret: "test", Log: zap.NewNop(),
		Upstreams: []control.Upstream{{Name: "default", Format: wire.SystemOne}},
	})
	check(err)
	t.Cleanup(plane.Close)
	keys, err := plane.Bootstrap(t.Context(), "")
	check(err)
	var jobs sync.WaitGroup
	jobs.Go(func() { plane.RunJobs(t.Context()) })
	t.Cleanup(jobs.Wait)
	project, _, err := plane.Directory().Project(sha256.Sum256([]byte(keys.Admin)))
	check(err)

	asked, err := wire.ParseQuestions(wire.SystemOne, []byte(questions))
	check(err)
	for _, a := range asked {
		q := a.Question
		check(database.Exec(t.Context(), `INSERT INTO question_rows (project_id, question_id, family_id, type, definition) VALUES (?, ?, ?, ?, ?)`,
			project.ID, q.ID(), q.FamilyID(), string(q.Type()), q.Definition()))
		check(database.Exec(t.Context(), `INSERT INTO decision_rows (project_id, ts, decision_id, question_id, family_id, question_name, external_ref,
				type, model_requested, model_served, probabilities, top_json, action_taken, session, tag_keys, tag_values)
			VALUES (?, now64(6), generateUUIDv7(), ?, ?, ?, ?, ?, 'm', 'm', [0.75], 'true', 'ESCALATE', ?, ['env', 'of'], ['a,b', ?])`,
			project.ID, q.ID(), q.FamilyID(), a.Name, a.Name, string(q.Type()), "run "+a.Name, a.Name))
	}

	routes := proxy.NewRouter(api.NotFound, api.MethodNotAllowed)
	plane.Mount(routes)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(err)
	server, stopped := &fasthttp.Server{Handler: routes.Handler}, make(chan error, 1)
	go func() { stopped <- server.Serve(listener) }()
	t.Cleanup(func() {
		check(server.Shutdown())
		check(<-stopped)
	})
	t.Setenv("TRIMSET_URL", "http://"+listener.Addr().String())
	t.Setenv("TRIMSET_KEY", keys.Admin)
}

// runLine runs a command line in this process, with its output in the file
// "out". It returns that output, followed by the error if there is one.
func runLine(t *testing.T, line string) string {
	t.Helper()
	out, err := os.Create("out")
	if err != nil {
		t.Fatal(err)
	}
	defer out.Close()
	defer func(args []string, stdout *os.File) { os.Args, os.Stdout = args, stdout }(os.Args, os.Stdout)
	os.Args, os.Stdout = strings.Fields("trimset "+line), out
	failure := run()
	printed, err := os.ReadFile("out")
	if err != nil {
		t.Fatal(err)
	}
	if failure != nil {
		printed = fmt.Appendf(printed, "failed: %v", failure)
	}
	return string(printed)
}

func TestAPICommands(t *testing.T) {
	serveAPI(t, `{
		"spam": {"type": "noul", "instructions": "Is it spam?\u001b[2J"},
		"a/b":  {"type": "choice", "instructions": "Which tool?", "options": ["search", "shell"]},
		"risk": {"type": "score", "instructions": "How risky?", "criteria": ["low", "medium", "high"]}}`)
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{
		"draft.json": "\uFEFF" + `{"question": "spam", "model_served": "m", "rules": [{"id": "block", "action": "BLOCK", "scalar": "p", "op": "ge", "threshold": 0.5}]}`,
		"typo.json":  `{"question": "spam", "model_served": "m", "rules": [{"id": "block", "action": "BLOCK", "scalar": "p", "op": "ge"}]}`,
		"yes.csv":    "Order;Label;Day\nspam;YES;13/01/2026\nlost;0;01/02/2026\nlost;no;1 Feb 2026\n",
		"no.jsonl":   `{"external_ref": "spam", "label": false, "observed_at": "2026-01-13"}`,
		"refs.csv":   "external_ref\nrisk\n",
		"answers.jsonl": `{"question": "spam", "model_served": "m", "p": 0.95}
			{"question": "spam", "model_served": "other", "p": 0.95}
			{"question": "risk", "model_served": "m", "probabilities": [0.95, 0.05, 0]}
			{"question": "tool", "model_served": "m", "probabilities": [0, 1], "question_def": {"instructions": "Which tool?", "options": ["mail", "browse"]}}`,
	} {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}

	const importYes = "outcomes import yes.csv --question spam --ref-column order --time-column day"

	// Each step may capture an id, which later steps use as ID.
	var id string
	for _, step := range []struct{ line, want, saveAs string }{
		{line: "keys create --scope ingest --label ci", want: `key_id +(\S+).*secret +tsi_\w{32}\n`},
		{line: "keys revoke ID", want: `revoked +true`},
		{line: "keys list", want: `^KEY_ID +SCOPE.*ingest +tsi_\S+ +ci +\S+Z +- +\S+Z\n`},
		{line: "keys list --json --limit 1", want: `^{\s+"items": \[\s+{[^{]+}\s+]\s+}\n$`},

		{line: "questions list", want: `q_\w+ +spam +noul +\S+Z +m\n`},
		{line: "questions show spam", want: `instructions +Is it spam\?\\x1b\[2J\n`},
		{line: "questions show nothing", want: `^failed: .*nothing`},
		{line: "questions set spam", want: `^failed: nothing to change`},
		{line: "questions set spam default_action=BLOCK review.deadline_days=5", want: `default_action +BLOCK.*deadline_days +5\n`},
		{line: "questions set spam colour=red", want: `^failed: .*colour`},
		{line: "questions set a/b --name tool options_vary=true", want: `name +tool.*options_vary +true`},

		{line: "policies create typo.json", want: `^failed: .*threshold`},
		{line: "policies create draft.json --json", want: `"policy_id": "(\S+)".*"state": "draft"`},
		{line: "policies activate ID", want: `^failed: .*draft`},
		{line: "policies submit ID", want: `\nstate +proposed`},
		{line: "policies approve ID", want: `\nstate +approved`},
		{line: "policies activate ID", want: `\nstate +active`},
		{line: "policies resume ID --reason test", want: `^failed: .*suspen`},
		{line: "policies retire ID", want: `^failed: .*reason`},
		{line: "policies retire ID --reason replaced", want: `\nstate +retired`},
		{line: "policies show ID", want: `reason: replaced`},
		{line: "policies create draft.json --block-from 0.6", want: `audit_fraction +0.02\n.*policy_id +(\S+).*threshold: 0.6`},
		{line: "policies reject ID --reason no", want: `\nstate +rejected`},
		{line: "policies create --question spam --model m --accept-below 0.1 --block-from 0.9 --audit-fraction 0 --activate", want: `\nstate +active`},
		{line: "policies create --question tool --model m --select-from 0.9 --block-option shell --audit-fraction 0% --activate", want: `\nstate +active`},
		{line: "policies create --question risk --model m --accept-below 0.1 --accept-level 1 --audit-fraction 0 --activate", want: `\nstate +active`},
		{line: "policies list --question spam --state active", want: `^POLICY_ID[^\n]+\n\S+ +spam +m +3 +active +none +true +\S+\n$`},

		{line: "policies bundle", want: `"schema": "bundle/1"`, saveAs: "bundle.json"},
		{line: "gate --bundle bundle.json --default spam=ACCEPT answers.jsonl", want: `^{"action":"BLOCK".*\n{"action":"ACCEPT".*model_mismatch.*\n{"action":"ACCEPT".*\n{"action":"SELECT:browse".*}\n$`},
		{line: "gate --bundle bundle.json --default spam=allow answers.jsonl", want: `^failed: --default`},
		{line: "gate --bundle draft.json answers.jsonl", want: `^failed: draft.json: .*policies bundle`},

		{line: importYes + " --dry-run", want: `\n3 +lost +held\n3 rows: 1 matched, 1 held.*1 already.*nothing was stored`},
		{line: "decisions list --question spam --outcome pending --from 2026-01-01", want: `^DECISION_ID[^\n]+\n(\S+) +\S+Z +spam +m +- +ESCALATE +spam +0.75\n$`},
		{line: importYes, want: `1 matched, 1 held`},
		{line: importYes + " --json", want: `"matched": 0.*"duplicates": 3.*"reference": "lost"`},
		{line: "decisions show ID", want: `outcome.label +true\n.*2026-01-13T00:00:00Z`},
		{line: "outcomes import no.jsonl --question spam", want: `^1 row: 1 matched`},
		{line: "decisions show ID", want: `outcome.label +false\n`},
		{line: importYes, want: `1 matched, 0 held`},
		{line: importYes, want: `0 matched, 0 held`},
		{line: "decisions show ID", want: `outcome.label +true\n`},
		{line: "batches withdraw yes.csv --reason stale", want: `^failed: 2 batches are named "yes.csv"`},
		{line: "batches withdraw no.jsonl --reason mistaken", want: `outcomes +1\n.*state +withdrawn.*reason +mistaken`},
		{line: importYes, want: `0 matched, 0 held[^\n]+rejected.\n`},
		{line: "outcomes import no.jsonl --question spam --name again", want: `^1 row: 1 matched.*The batch is again`},
		{line: "decisions show ID", want: `outcome.label +false\n`},
		{line: "batches withdraw again --reason mistaken", want: `withdrawn`},
		{line: "decisions show ID", want: `outcome.label +true\n`},
		{line: "batches list", want: `^BATCH_ID[^\n]+\n\S+ +again +withdrawn +0 +1 [^\n]+\n\S+ +yes.csv +closed +0 +1 [^\n]+\n[^\n]+\n\S+ +yes.csv +closed +0 +2 [^\n]+\n$`},
		{line: "outcomes import refs.csv --question risk --label High --source human_review", want: `1 matched.*dated now`},
		{line: "outcomes import refs.csv --question risk --label 2 --source human_review", want: `0 matched.*1 already`},
		{line: "outcomes import refs.csv --question nothing --label yes", want: `^failed: .*nothing`},
		{line: "questions coverage spam", want: `^MODEL_SERVED[^\n]+\nm +ESCALATE +1 +1 +1 +0 `},
		{line: "export --question risk", want: `^{"record":[^\n]*"label":2[^\n]*}\n$`},
		{line: "export --tag of=risk --tag env=a,b", want: `^{"record":[^\n]*"session":"run risk"[^\n]*}\n$`},
		{line: "decisions list --tag env=a,b --tag of=risk", want: `^DECISION_ID[^\n]+\n[^\n]+ risk [^\n]+\n$`},
		{line: "export --session none", want: `^$`},
		{line: "export --session=", want: `--session: must not be empty`},
		{line: "decisions failed --trace-id 1", want: `^failed: .*32 hex digits`},
		{line: "export --to 2026-01-01T09:00:00+01:00", want: `^$`},
		{line: "export --from yesterday", want: `^failed: --from: "yesterday" is neither`},
		{line: "audit --from 2026-01-01", want: `^AT +KEY_ID +ACTION.*Z +\S+ +key`},
		{line: "audit --from 2026-01-01 --to 2026-01-01", want: `^failed: .*--to must be later`},

		{line: "delete --from 2026-01-01 --external-ref spam", want: `^failed: say what to delete`},
		{line: "delete --session a --external-ref spam", want: `^failed: say what to delete`},
		{line: "delete --all-project-data", want: `^failed: .*--yes`},
		{line: "delete --external-ref spam", want: `^deleted +1\n`},
		{line: "jobs show 3", want: `kind +deletion\n.*status +succeeded\n`},
		{line: "jobs cancel 3", want: `^failed: .*already ended`},
		{line: "decisions show ID", want: `^failed: `},
		{line: "delete --all-project-data --yes --json", want: `"deleted": 2`},

		{line: "projects set retention_days=90 prices.gpt-4.1.input=2 prices.gpt-4.1.output=8 prices.m={\"input\":1}", want: `prices.gpt-4.1.output +8\n.*prices.m.input +1\n.*retention_days +90\n`},
		{line: "projects set prices.gpt-4.1=null", want: `name +default`},
		{line: "projects show --json", want: `"prices": {\s+"m": {[^}]+}\s+},`},
		{line: "projects set retention_days=0", want: `^failed: .*retention_days`},
	} {
		got := runLine(t, strings.ReplaceAll(step.line, "ID", id))
		match := regexp.MustCompile("(?s)" + step.want).FindStringSubmatch(got)
		if match == nil {
			t.Fatalf("trimset %s\ngot:\n%s\nwant: %s", step.line, got, step.want)
		}
		t.Logf("trimset %s\n%s", step.line, got)
		if len(match) > 1 {
			id = match[1]
		}
		if step.saveAs != "" {
			if err := os.Rename("out", step.saveAs); err != nil {
				t.Fatal(err)
			}
		}
	}
}
