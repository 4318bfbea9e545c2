package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/bench/rig"
	"trimset.dev/trimset/sink/chtest"
)

// A fleet is two gateways in front of two shards.
type fleet struct {
	first, second *scene
	shards        []*chtest.Server
}

// startFleet has the gateways reach the first shard at the address that via gives for its own.
func startFleet(t *testing.T, via func(string) string, env ...string) fleet {
	t.Helper()
	shards := chtest.StartCluster(t, 2)
	own := shards[0].Access().NativeAddr()
	env = append(env, "TRIMSET_CLICKHOUSE_CLUSTER="+chtest.ClusterName)
	first, second := pairOn(t, strings.Replace(shards[0].DSN(), own, via(own), 1), env...)
	return fleet{first, second, shards}
}

func TestTwoGatewaysOnTwoShards(t *testing.T) {
	chtest.Long(t)
	t.Parallel()
	f := startFleet(t, func(address string) string { return address })
	const questions = `{"spam":{"type":"noul","instructions":"Is this spam?"}}`
	ask := func(s *scene, i int) rig.Reply {
		reply, err := s.Ask(t.Context(), fmt.Appendf(nil, `{"state":"mail %d","questions":%s}`, i, questions), "X-Trimset-External-Ref", fmt.Sprint("mail-", i%50),
			"X-Trimset-Session", fmt.Sprint("run-", i%50))
		check(t, err)
		return reply
	}
	if out, err := f.first.Command(t.Context(), "doctor").CombinedOutput(); err != nil {
		t.Fatalf("the doctor finds fault: %v\n%s", err, out)
	}

	f.first.teach(questions, 800)
	f.second.admin(http.MethodPatch, "/v1/admin/project", `{"privacy":{"store_raw_state":true}}`)
	f.second.admin(http.MethodPatch, "/v1/admin/questions/spam", `{"settings":{"review":{"queue_escalated":true}}}`)
	compile := f.second.Command(t.Context(), "compile", "spam", "--high-means", "block", "--alpha", "0.08", "--activate")
	compile.Env = append(compile.Env, "TRIMSET_URL="+f.second.URL, "TRIMSET_KEY="+f.second.AdminKey)
	if out, err := compile.CombinedOutput(); err != nil || !strings.Contains(string(out), "Certified") {
		t.Fatalf("compiling: %v\n%s", err, out)
	}
	f.first.until("the other gateway to gate", func() (bool, error) { return strings.HasSuffix(ask(f.first, 0).Source, ";v=1"), nil })
	for i := range 200 {
		ask([]*scene{f.first, f.second}[i%2], i)
	}
	f.first.drained()
	f.second.drained()

	id := ask(f.second, 7).DecisionID
	f.second.drained()
	f.first.admin(http.MethodPost, "/v1/decisions:actions", `{"actions":[{"decision_id":"`+id+`","action_taken":"ESCALATE","action_source":"default"}]}`)
	receipt := f.first.admin(http.MethodPost, "/v1/outcomes",
		`{"outcomes":[{"schema":"outcome/1","external_ref":"mail-7","question":"spam","label":true,"source":"downstream","observed_at":"2026-01-01T00:00:00Z"}]}`)
	if got := f.first.sql("SELECT count(), countIf(decision_id = '" + id + "' AND action_taken = 'ESCALATE') FROM labeled_decisions WHERE external_ref = 'mail-7'"); got != "5\t1" {
		t.Errorf("after %v, the labelled decisions of one reference are %q", receipt, got)
	}

	f.second.admin(http.MethodPost, "/v1/decisions:log", fmt.Sprintf(`{"records":[{"schema":"record/1","decision_id":%q,"ts":%q,"question_id":%q,
		"type":"noul","model_requested":"logged","model_served":"logged","probabilities":[0.5]}]}`,
		uuid.New(), time.Now().Format(time.RFC3339), f.first.sql("SELECT question_id FROM questions")))
	if got := f.first.sql("SELECT count() FROM decisions WHERE model_served = 'logged'"); got != "1" {
		t.Errorf("a logged record is stored %s times", got)
	}

	reviewer := logIn(t, f.second.URL, f.second.AdminKey)
	reviewer.get("/review").submit("next").shows("Is this spam?", "mail ").submit("label", "label", "true").is(200)
	if got := f.first.sql("SELECT count() FROM outcomes WHERE source = 'human_review'"); got != "1" {
		t.Errorf("%s reviews are stored", got)
	}
	reviewer.get("/questions/spam").submit("check").shows("Probability drift")
	for _, page := range reviewer.crawl(sections) {
		page.is(200)
	}

	job := f.second.admin(http.MethodPost, "/v1/admin/deletions", `{"external_ref":"mail-7"}`)
	f.first.await(job)
	if got := f.first.sql(`SELECT (SELECT count() FROM decisions WHERE external_ref = 'mail-7') + (SELECT count() FROM outcomes WHERE external_ref = 'mail-7')
		+ (SELECT count() FROM raw_states WHERE external_ref = 'mail-7') + (SELECT count() FROM action_rows), (SELECT uniqExact(external_ref) FROM decisions)`); got != "0\t49" {
		t.Errorf("after a deletion, its rows and the other references number %q", got)
	}
	if _, err := f.first.Ask(t.Context(), []byte(`{"state":"late","questions":`+questions+`}`), "X-Trimset-Session", "run-8", "X-Trimset-Deadline-Ms", "0"); err == nil {
		t.Error("a call with no time left was answered")
	}
	f.first.drained()
	listed := func() string {
		count := func(list string) int {
			items, _ := f.second.admin(http.MethodGet, "/v1/admin/"+list+"?session=run-8", "")["items"].([]any)
			return len(items)
		}
		return fmt.Sprint(count("decisions"), count("failed-calls"))
	}
	before := listed()
	f.first.await(f.second.admin(http.MethodPost, "/v1/admin/deletions", `{"session":"run-8"}`))
	if got := before + ", " + listed(); got != "4 1, 0 0" {
		t.Errorf("before and after its deletion, a session's decisions and failed calls number %s", got)
	}
	f.first.expectRollupsToEqualRows()
	f.first.await(f.first.admin(http.MethodPost, "/v1/admin/deletions", `{"all_project_data":true}`))
	if got := f.first.sql("SELECT (SELECT count() FROM decisions) + (SELECT count() FROM outcomes) + (SELECT count() FROM questions)"); got != "0" {
		t.Errorf("%s rows outlast the deletion of all", got)
	}
}

func (s *scene) await(job map[string]any) {
	s.t.Helper()
	s.until("a job to end", func() (bool, error) {
		job = s.admin(http.MethodGet, fmt.Sprint("/v1/admin/jobs/", job["job_id"]), "")
		return job["finished_at"] != nil, nil
	})
	if job["status"] != "succeeded" {
		s.t.Fatalf("the job ended as %v", job)
	}
}

func (s *scene) expectRollupsToEqualRows() {
	s.t.Helper()
	const order = " GROUP BY hour, question_id, verdict ORDER BY hour, question_id, verdict"
	rows := s.sql("SELECT toStartOfHour(ts) AS hour, question_id, verdict, count() FROM decisions" + order)
	s.until("the rollups to be "+rows, func() (bool, error) {
		time.Sleep(time.Second)
		return s.sql("SELECT hour, question_id, verdict, sum(decisions) FROM decisions_hourly"+order) == rows, nil
	})
}
