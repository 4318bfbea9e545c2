package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

// pastAnswers returns two-decimal answers of a model that is as often right as it says.
func pastAnswers(n int) string {
	var file strings.Builder
	file.WriteString("label,p\n")
	random := rand.New(rand.NewPCG(1, 2))
	for range n {
		p := []float64{0, 0.01, 0.02, 0.3, 0.6, 0.98, 0.99, 1}[random.IntN(8)]
		fmt.Fprintf(&file, "%t,%.2f\n", random.Float64() < p, p)
	}
	return file.String()
}

// atThresholds counts what 0.1 and 0.9 do to pastAnswers, as simulate and the manual's query must say it.
func atThresholds(file string) (want struct{ json, sql string }) {
	count := func(pattern string) int { return len(regexp.MustCompile(`(?m)^`+pattern+`$`).FindAllString(file, -1)) }
	counts := []any{count(`\w+,0\.0\d`), count(`true,0\.0\d`), count(`\w+,(0\.9\d|1\.00)`), count(`false,(0\.9\d|1\.00)`)}
	want.json = fmt.Sprintf(`"accept": {\s+"fired": %d,\s+"wrong": %d,.*"block": {\s+"fired": %d,\s+"wrong": %d,`, counts...)
	want.sql = fmt.Sprintf(`%d\t%d\t%d\t%d`, counts...)
	return want
}

func TestFromSpreadsheetToPolicy(t *testing.T) {
	serveAPI(t, `{"risk": {"type": "score", "instructions": "How risky?", "criteria": ["low", "medium", "high"]},
		"pet": {"type": "choice", "instructions": "Which pet?", "options": ["owl", "cat", "dog"]}}`)
	queries, err := os.ReadFile("../../docs/queries.md")
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir(t.TempDir())
	ago := func(days int) string { return time.Now().AddDate(0, 0, -days).Format(time.DateOnly) }
	clean := pastAnswers(1500)
	truth := atThresholds(clean)
	// 700 answers are too few for their 9 errors, and twice as many would do.
	few := append(slices.Repeat([]string{"a,1,0\n"}, 691), slices.Repeat([]string{"b,1,0\n"}, 9)...)
	rand.New(rand.NewPCG(3, 4)).Shuffle(len(few), func(i, j int) { few[i], few[j] = few[j], few[i] })
	sorted := strings.Join(slices.Sorted(slices.Values(few)), "")
	for name, text := range map[string]string{
		"fraud.csv":     clean,
		"threshold.sql": regexp.MustCompile("(?s)## What another threshold.*?```sql(.*?)```").FindStringSubmatch(string(queries))[1],
		"fraud.json":    `{"type": "noul", "instructions": "Is it fraud?"}`,
		"saved.csv":     "\uFEFFPast answers\r\n\r\n" + strings.NewReplacer(",", ";", ".", ",", "\n", "\r\n", "true", "WAHR").Replace(clean),
		"tools.jsonl":   `{"label": "shell", "search": 0.33, "shell": "33%", "mail": 0.33, "external_ref": "é"}` + "\n" + `{"search": 1, "shell": 0, "mail": 0}`,
		"corrected.csv": "external_ref,mail,shell,search,label\ne\u0301,0.33,0.33,0.33,Mail\n",
		"others.csv":    "label\tbrowse\tcall\nbrowse\t1,000\t0,000\n",
		"swapped.csv":   "call,browse,label\n0,1,browse\n0,1,wait\n",
		"tool.json":     `{"type": "choice", "instructions": {"$name": "tool"}, "options": ["call", "browse"]}`,
		"few.csv":       "label,a,b\n" + strings.Join(few, ""),
		"sorted.csv":    "label,a,b\n" + sorted,
		"longer.csv":    "label,b,a\na,0.000000000001,0.999999999999\n" + strings.ReplaceAll(sorted, "1,0", "0,1") + "b,0,1\n",
		"january.csv":   "label,p\nyes,1\nyes,1\nno,0\nyes,0.6\n",
		"february.csv":  "label,p\nyes,1\nyes,1\nyes,1\nno,0.3\n",
		"edited.csv":    "label,p\nyes,1\nyes,1\nno,0\nno,0.6\n",
		"march.csv":     "label,p\nno,0\n",
		"close.csv":     "label,a,b\na,0.999999999998,0.000000000002\n",
		"stars.csv":     "id,1,2,3,label\n7,0.1,0.2,0.7,1\n",
		"risk.csv":      "ts,High,Medium,Low,label,note\n" + ago(100) + ",0.7,0.2,0.1,high,x\n",
		"expired.csv":   "ts,p,label\n" + ago(1) + ",0.5,no\n" + ago(500) + ",0.5,no\n",
		"bad.csv":       "label,p\nyes,0.5\nmaybe,0.5\nno,0,5\n" + strings.Repeat("no,87\n", 10),
		"nan.jsonl":     `{"label": "a", "a": 0.5, "b": 0.5}` + "\n" + `{"label": "a", "a": NaN, "b": 0.5}`,
		"pets.csv":      "ts,external_ref,truth,p_dog,p_owl,p_cat,model,session,cost_usd,team\n" + ago(2) + ",caf\u00e9,owl,0.4,0.4,0.2,a,s1,0.5,x\n" + ago(3) + ",,dog,0.7,0.1,0.2,a,,,\n",
		"two.csv":       "label,p,model\nyes,0.9,a\nyes,0.9,b\n",
		"late.csv":      "external_ref,label,observed_at\ncafe\u0301,cat," + ago(3) + "\n", // before the answer's own time
		"sum.csv":       "label,a,b\na,0.55,0.35\n",
	} {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}

	var id string // the last one that a step captured
	for _, step := range []struct{ line, want string }{
		{"import bad.csv --question fraud --model m", `^failed: .*nothing was sent: 12 rows are bad \(--skip-bad-rows leaves out such rows\):\n  line 3, column 1 .*line 4, column 3.*line 12, column 2 \("p"\): 87 [^\n]+\n  and 2 more$`},
		{"import nan.jsonl --question fraud --model m", `^failed: .*line 2, member "a": the cell is empty`},
		{"import nan.jsonl --question fraud --model m --skip-bad-rows --dry-run", `^1 row: 1 stored.*Left out as bad: 1 row.\n  line 2, member "a"`},
		{"import sum.csv --question fraud --model m", `^failed: .*line 2, column 2 .*add up to 0.9`},
		{"import expired.csv --question fraud --model m", `^failed: .*leaves out line 3;.*retention_days to 50\d`},
		{"import fraud.csv --question fraud --model m --dry-run", `^1,500 rows: 1,500 stored.*Live calls will not match.*dry run`},
		{"questions show fraud", `^failed: .*no question`},

		{"import fraud.csv --question fraud --model m --definition fraud.json", `^1,500 rows: 1,500 stored, 0 already imported. 1,500 labels[^\n]+\nRead as CSV:\n  "p": the probability of yes\n  "label": the label\nAccuracy: [^\n]+\nNext: .*--high-means`},
		{"import saved.csv --question fraud --model m", `^1,500 rows: 0 stored, 1,500 already imported. 0 labels`},
		{"compile fraud --alpha 5%", `^failed: add --high-means`},
		{"simulate fraud --high-means block", `^RULES +AUTOMATED.*accept P\(yes\) [<≤] .*model's own.*none is a guarantee`},
		{"simulate fraud --threshold 0.9,0.1", `^failed: --threshold: "0.9,0.1" is not`},
		{"simulate fraud --threshold 0.5 --candidates fraud.json", `^failed: .*can't be used together`},
		{"simulate fraud --threshold 0.5 --threshold 0.1,0.9", `\naccept P\(yes\) < 0.5, block P\(yes\) ≥ 0.5 +100.0%.*\naccept P\(yes\) < 0.1, block.* the 1500 cases`},
		{"simulate fraud --threshold 0.1,0.9 --json", `"fit_id": null.*"n": 1500,.*` + truth.json},
		{"sql --file threshold.sql", "^m\t1500\t" + truth.sql + "\t"},
		{"compile fraud --alpha 5% --joint", `^failed: .*no cascade`},
		{"compile fraud --alpha 5% --joint --against cascade", `^failed: .*give one of them`},
		{"compile fraud", `^failed: .*--alpha`},
		{"compile fraud --alpha 5% --high-means accept", `^failed: .*would swap accept and block`},
		{"compile fraud --alpha 0.0001 --json", `^{\s+"(?:not_enough_labels|infeasible)".*failed: no`},
		{"compile fraud --alpha 5% --activate", `^Policy (\S+), version 1 for m, is active.*ACCEPT when P\(yes\) [<≤].*BLOCK when.*ON ITS 1500 CASES\nautomated +[\d.]+%\n.*Certified: .*95%`},
		{"compile fraud --cost-escalation 1 --cost-wrong accept=50 --cost-wrong block=5 --audit-fraction 0 --activate", `version 2.*ESCALATE the rest\..*cost per 1000.*No guarantee`},
		{"policies diff ID", `Guarantee before: none.*Guarantee after: With confidence.*accept +P\(yes\) [<≤] \S+ +P\(yes\) [<≤] .*downstream +\S+ +100.0%`},
		{"policies rollback fraud --reason worse", `version 1 for m, is active`},
		{"fit fraud", `^Fit \S+, of m.*log loss +0\.\d+ +0\.\d+`},
		{"fit fraud --since 2999-01-01", `^failed: .*since must not be in the future`},
		{"compile fraud --alpha 5% --since 2999-01-01T00:00:00Z", `^failed: .*since must not be in the future`},
		{"compile fraud --alpha 5% --high-means block --by-tag tenant", `Policy (\S+), .*Segment 1, any other tenant or none: ACCEPT when.*, and BLOCK when.*\n1, the rest +1500 `},
		{"policies diff ID", `\naccept for any other tenant or none \(segment 1\) +P\(yes\) [<≤] \S+ +P\(yes\)`},

		{"refit fraud", `^failed: .*--alpha`},
		{"refit fraud --alpha 5% --by-option", `^failed: by "option" is for a choice`},
		{"policies list --question fraud --state active", `\n(\S+) +fraud`},
		{"policies retire ID --reason series", `state +retired`},
		{"refit fraud --alpha 5% --by-tag tenant", `is proposed.*Segment 1.*policies approve`},
		{"refit fraud --alpha 6%", `is proposed.*Segment 1`},
		{"questions set fraud target.by=null", `alpha`},
		{"refit fraud --alpha 10% --auto-activate", `^Policy (\S+), version 6 for m, is active.\n\nACCEPT.*Certified`},
		{"refit fraud", `^No new policy.*v6`},
		{"questions show fraud --json", `"on_suspend": null,.*"target": {[^{}]+"alpha": 0.1,\s+"delta": 0.05\s+},.*"auto_activate": true`},
		{"batches withdraw fraud.csv --reason mistaken", `withdrawn`},
		{"policies show ID", `guarantee_status +suspended\n.*policy.lapsed_guarantee.statement`},
		{"policies diff ID", `Guarantee after: it no longer holds`},

		{"import tools.jsonl --question tool --model m", `2 stored.*1 label stored, 1 row with no label.*labels=random`},
		{"import corrected.csv --question tool --model m", `0 stored, 1 already imported. 1 label stored`},
		{"export --question tool", `"format":"direct","model_requested":"import","model_served":"m","probabilities":\[0.3333[^\n]*"label":"mail"`},
		{"import tools.jsonl --question tool --model other", `2 stored`},
		{"questions compare tool", `candidate_model +other\nlabeled_pairs +1\n.*\npairs +1\nprimary_model +m\n`},
		{"questions compare tool --candidate typo", `^failed: .*"typo" must be a model that has answered`},
		{"fit tool", `^failed: 2 models.*--model`},
		{"compile tool --model m --alpha 5% --block-option shell", `^failed: not enough labels: there are 1\..*59`},
		{"questions show tool", `block_options +shell`},
		{"questions set tool options_vary=true", `options_vary +true`},
		{"import others.csv --question tool --model m", `^1 row: 1 stored.*of 1 row.\nNext: trimset compile tool `},
		{"import swapped.csv --question tool --model m --definition tool.json", `^2 rows: 1 stored, 1 already imported. 1 label stored`},
		{"import swapped.csv --question tool --model m", `^2 rows: 0 stored, 2 already imported. 0 labels`},

		{"import few.csv --question few --model m", `^700 rows: 700 stored.*The batch is few.csv`},
		{"compile few --alpha 2%", `^failed: no`},
		{"import sorted.csv --question few --model m", `^700 rows: 0 stored, 700 already imported. 0 labels stored, 0 rows with no label.\n`},
		{"compile few --alpha 2%", `^failed: no`},
		{"compile few --alpha 5% --by-option --activate", `Segment 1, option "a": SELECT when P\(top option\) ≥ 1.\nSegment 2, any other option: always ESCALATE`},
		{"compile few --alpha 5% --block-option b", `^failed: save the question's settings: actions cannot change.*trimset policies retire`},
		{"import longer.csv --question few --model m", `^702 rows: 2 stored, 700 already imported. 2 labels`},
		{"import close.csv --question few --model m --dry-run", `^1 row: 1 stored`},
		{"batches show close.csv", `^failed: .*no such batch`},
		{"batches withdraw few.csv --reason mistaken", `decisions +700\n.*outcomes +700\n.*import_again +longer.csv\n`},
		{"import sorted.csv --question few --model m", `^failed: .*"longer.csv" have 1 row in common`},
		{"import sorted.csv --question few --model m --equal-rows same", `^700 rows: 699 stored, 1 already imported. 699 labels`},
		{"import longer.csv --question few --model m", `^702 rows: 1 stored, 701 already imported. 1 label`},

		{"import january.csv --question tied --model m", `^4 rows: 4 stored`},
		{"import edited.csv --question tied --model m", `^failed: .*nothing was sent: .*"january.csv" have 3 rows in common.*withdraw it first`},
		{"import february.csv --question tied --model m", `^failed: .*2 rows in common.*set --equal-rows to new; .*set --equal-rows to same$`},
		{"import february.csv --question tied --model m --equal-rows new --name january.csv", `^failed: .*a --name of its own`},
		{"import february.csv --question tied --model m --equal-rows new", `^4 rows: 4 stored, 0 already imported. 4 labels`},
		{"import february.csv --question tied --model m --equal-rows new", `^4 rows: 0 stored, 4 already imported. 0 labels`},
		{"import february.csv --question tied --model m", `^4 rows: 0 stored, 4 already imported. 0 labels`},
		{"import march.csv --question tied --model m", `^1 row: 0 stored.*1 row counted as already imported.*--equal-rows to new`},

		{"import stars.csv --question stars --model m --type score", `1 stored.*"id": passed over`},
		{"import stars.csv --question stars --model m --type score --ignore-column id", `0 stored`},
		{"export --question stars", `"label":0`},
		{"import stars.csv --question risk --model m", `^failed: .*score of \["low" "medium" "high"\], and the file has answers for \["1" `},
		{"import risk.csv --question risk --model n", `1 stored.*"note": passed over.*window_days is 90`},
		{"export --question risk --model n", `"probabilities":\[0.1,0.2,0.7\].*"label":2`},

		{"import two.csv --question two", `^2 rows: 2 stored.*compile two --model a .*compile two --model b `},
		{"import pets.csv --question pets --tag-column team", `^2 rows: 2 stored`},
		{"outcomes import late.csv --question pets", `^1 row: 1 matched`},
		{"questions attach pets --to risk", `^failed: .*same type`},
		{"questions attach pets --to pet --model m", `^2 rows moved to q_\w+, .*\nNext: trimset compile pet --model m `},
		{"export --question pet --model m", `"probabilities":\[0.4,0.2,0.4\][^\n]*"cost_usd":0.5[^\n]*"tags":{"team":"x"}[^\n]*"session":"s1"[^\n]*"label":"cat"`},
		{"import pets.csv --question pet --model m", `^2 rows: 0 stored, 2 already imported. 0 labels`},
		{"batches withdraw pets.csv --reason mistaken", `withdrawn`},
		{"import pets.csv --question pet --model m --dry-run", `^2 rows: 2 stored`},
	} {
		got := runLine(t, strings.ReplaceAll(step.line, "ID", id))
		t.Logf("trimset %s\n%s", step.line, got)
		switch match := regexp.MustCompile("(?s)" + step.want).FindStringSubmatch(got); {
		case match == nil:
			t.Errorf("trimset %s: want %s", step.line, step.want)
		case len(match) > 1:
			id = match[1]
		}
	}
}
