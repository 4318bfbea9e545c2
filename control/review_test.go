package control_test

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/goccy/go-json"
	"github.com/google/uuid"

	"trimset.dev/trimset/control/internal/change"
	"trimset.dev/trimset/control/review"
	"trimset.dev/trimset/sink"
	"trimset.dev/trimset/sink/chtest"
	"trimset.dev/trimset/sink/db"
	"trimset.dev/trimset/sink/row"
	"trimset.dev/trimset/sink/store"
	"trimset.dev/trimset/wire"
)

// reviewCase returns a record on fraud whose id and reference are a name.
func reviewCase(name string, p float64, pairs ...any) item {
	return changed(recordOf(fraudQuestion, "fraud", "decision_id", namedID(name), "external_ref", name, "probabilities", []float64{p}), pairs...)
}

func auditCase(name string, p float64, pairs ...any) item {
	return changed(reviewCase(name, p, "audit", true), pairs...)
}

func (g gateway) claim(count int) reply {
	return g.call("POST /v1/review/claim", fmt.Sprintf(`{"count":%d}`, count))
}

func (g gateway) reviewer() gateway {
	return g.as(g.call("POST keys", `{"scope":"review"}`).is(201).get("secret"))
}

func (g gateway) queue(query string) reply { return g.call("GET /v1/review/items?"+query, "") }

// review acts on the item of a case. action may have a query.
func (g gateway) review(name, action, body string) reply {
	return g.call("POST /v1/review/items/"+namedID(name).String()+"/"+action, body)
}

func (r reply) reviewItems() []review.Item {
	r.t.Helper()
	var body struct{ Items []review.Item }
	if err := json.Unmarshal(r.is(200).Body(), &body); err != nil {
		r.t.Error(err)
	}
	return body.Items
}

// hasCases checks the names of a reply's items, in order.
func (r reply) hasCases(want string) reply {
	r.t.Helper()
	var names []string
	for _, i := range r.reviewItems() {
		names = append(names, strings.TrimRight(string(i.ID[:]), "\x00"))
	}
	equal(r.t, r.line, strings.Join(names, " "), want)
	return r
}

// expireLeases makes the project's leases end a second ago.
func (g gateway) expireLeases() {
	g.t.Helper()
	_, err := db.Update(g.t.Context(), g.config.DB, db.Key{Kind: "review_claims", Project: g.project().ID}, func(claims *item, _ bool) error {
		for _, lease := range (*claims)["held"].(item) {
			lease.(item)["until"] = time.Now().Add(-time.Second)
		}
		return nil
	})
	if err != nil {
		g.t.Fatal(err)
	}
}

func TestReview(t *testing.T) {
	t.Parallel()
	first := start(t, chtest.DB(t))
	for name, test := range map[string]func(g gateway){
		"order":       reviewOrder,
		"outcomes":    reviewOutcomes,
		"corrections": reviewCorrections,
		"leases":      reviewLeases,
		"families":    reviewFamilies,
		"raw":         reviewRawStates,
		"refusals":    reviewRefusals,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g := first
			g.t = t
			test(g.newProject(name))
		})
	}
}

func reviewOrder(g gateway) {
	escalated := func(name string, p float64, pairs ...any) item {
		return changed(reviewCase(name, p, "verdict", "ESCALATE"), pairs...)
	}
	g.logRecords(
		auditCase("surest", 1e-30), auditCase("surer", 1e-20, "ts", daysAgo(1)), auditCase("nearly", 1-1e-9, "ts", daysAgo(2)),
		auditCase("sure", 0.99), auditCase("unsure", 0.4), auditCase("overdue", 0.99, "ts", daysAgo(10)), auditCase("ancient", 0.5, "ts", daysAgo(94)),
		reviewCase("reported", 0.9), auditCase("withdrawn", 0.5), reviewCase("accepted", 0.5, "verdict", "ACCEPT"),
		auditCase("shadow", 0.5, "role", "shadow", "shadow_of", namedID("sure")),
		escalated("tiny", 1e-20), escalated("tinier", 1e-30, "ts", daysAgo(1)), escalated("low", 0.2), escalated("middle", 0.55), escalated("late", 0.5, "ts", daysAgo(4)), escalated("handled", 0.5),
		escalated("refused", 0, "probabilities", nil, "refusal", true),
	).is(200)
	report := func(name string, audit bool) item {
		return item{"decision_id": namedID(name), "action_taken": "BLOCK", "action_source": "policy", "audit": audit}
	}
	g.reportActions(report("reported", true), report("withdrawn", false), report("handled", false)).is(200)
	g.queue("").hasCases("surest surer nearly overdue sure reported unsure").
		is(200, "items.0.priority=3", "items.6.priority=2.6", "items.0.audit=true", "items.0.definition.type=noul")

	reviewOldAudits(g)

	g.set("fraud", `"review":{"queue_escalated":true}`)
	page := g.queue("limit=1").hasCases("surest")
	g.queue("cursor="+page.get("next_cursor")).hasCases("surer nearly overdue sure reported unsure refused middle low tiny tinier").
		is(200, "next_cursor=null", "items.6.probabilities=null", "items.7.priority=0.45")
	for name, state := range map[string]string{"low": "queued", "late": "closed", "accepted": "null"} {
		g.call("GET decisions/"+namedID(name).String(), "").is(200, "review_state="+state)
	}

	g.set("fraud", `"review":{"queue_audit":false,"deadline_days":5}`)
	g.claim(50).hasCases("refused late middle low tiny tinier")
}

// reviewOldAudits searches the queue of reviewOrder as that of a project so busy that a search ends hours ago.
func reviewOldAudits(g gateway) {
	tables, ctx := store.New(g.config.DB), g.t.Context()
	q := store.ReviewQueue{Project: g.project().ID, Now: time.Now(), Days: map[string]store.ReviewDays{"": {Audit: 93}}}
	since, cut, err := tables.ReviewHorizon(ctx, q.Project, q.Now.Add(-time.Hour), daysAgo(93), 3)
	equal(g.t, "whether the horizon leaves decisions out", fmt.Sprint(cut, err), "true <nil>")
	search := store.ReviewSearch{Since: since, AuditsSince: daysAgo(93), States: []string{"queued"}}
	for _, want := range []string{"surest surer nearly overdue", "sure reported unsure"} {
		found, err := tables.SearchReview(ctx, q, search, 4)
		equal(g.t, "error", err, nil)
		var names []string
		for _, i := range found {
			names, search.After = append(names, strings.TrimRight(string(i.ID[:]), "\x00")), &i
		}
		equal(g.t, "a page", strings.Join(names, " "), want)
	}
}

func reviewOutcomes(g gateway) {
	g.addOutcomes(outcomeOf("no answer", "decision_id", namedID("misfit")), outcomeOf(true, "external_ref", "early", "question", "fraud")).is(200, "held=2")
	var cases []item
	for i, name := range []string{"mine", "misfit", "other", "early", "id", "ref", "raced"} {
		cases = append(cases, auditCase(name, 0.9-float64(i)/100))
	}
	g.logRecords(cases...).is(200)
	g.claim(50).hasCases("mine misfit other id ref raced")
	g.addOutcomes(outcomeOf(true, "decision_id", namedID("id")), outcomeOf(true, "external_ref", "ref", "question", fraudQuestion.ID()),
		outcomeOf(true, "external_ref", "other", "question", "spam")).is(200)
	g.queue("state=closed").hasCases("early id ref")
	g.review("ref", "label", `{"label":false}`).is(409)
	g.review("id", "release", "").is(409)

	g.review("mine", "label", `{"label":"true"}`).is(422, "pointer=/label")
	g.review("mine", "label", `{"label":false}`).is(200, "state=labeled", "label=false", "lease_until=null")
	g.review("mine", "label", `{"label":false}`).is(200)
	g.call("GET decisions/"+namedID("mine").String(), "").
		is(200, "review_state=labeled", "outcome.source=human_review", "outcome.label=false", "outcome_history.#=1")

	g.review("raced", "release", "").is(200, "label=null")
	reviewers := [2]gateway{g.reviewer(), g.reviewer()}
	var statuses [2]int
	together(2, func(i int) {
		statuses[i] = reviewers[i].review("raced", "label", fmt.Sprintf(`{"label":%t}`, i == 1)).StatusCode()
	})
	equal(g.t, "the statuses of two labels at once, summed", statuses[0]+statuses[1], 200+409)
	g.call("GET decisions/"+namedID("raced").String(), "").is(200, fmt.Sprintf("outcome.label=%t", statuses[1] == 200))
	g.queue("state=labeled").hasCases("mine raced")
	g.queue("state=claimed").hasCases("misfit other")
}

func reviewCorrections(g gateway) {
	g.logRecords(auditCase("a", 0.5)).is(200)
	// This one has the id that the first correction would take.
	g.addOutcomes(outcomeOf(true, "decision_id", namedID("other"), "outcome_id", "review:"+namedID("a").String()+":2")).is(200)
	ann, bob := g.reviewer(), g.reviewer()
	const yes, no = `{"label":true}`, `{"label":false}`
	ann.review("a", "label", yes).is(200)
	bob.review("a", "label", no).is(409)
	ann.review("a", "label?lease_until=2026-01-01T00:00:00Z", no).is(409)
	ann.review("a", "label", `{"label":3}`).is(422, "pointer=/label")
	ann.review("a", "label", no).is(200, "state=labeled", "label=false")
	g.review("a", "label", yes).is(200, "label=true")
	ann.review("a", "label", no).is(409)
	g.call("GET decisions/"+namedID("a").String(), "").is(200, "outcome.label=true", "outcome_history.#=3", "outcome_history.1.label=false")

	g.addOutcomes(outcomeOf(true, "decision_id", namedID("a"), "observed_at", time.Now())).is(200)
	g.review("a", "label", no).is(409, "detail=a later outcome has replaced this item's label; only another outcome can correct that")
}

func reviewLeases(g gateway) {
	g.logRecords(auditCase("a", 0.7), auditCase("b", 0.6), auditCase("c", 0.5)).is(200)
	shared := g.reviewer()
	before := time.Now().Truncate(time.Microsecond)
	claimed := shared.call("POST /v1/review/claim", `{}`).hasCases("a").is(200, "items.0.state=claimed")
	if began := claimed.reviewItems()[0].LeaseUntil.Add(-15 * time.Minute); began.Before(before) || began.After(time.Now()) {
		g.t.Errorf("the lease ends at %s, not 15 minutes after the claim", claimed.get("items.0.lease_until"))
	}
	shared.claim(1).hasCases("b")
	g.review("a", "release", "").is(409)
	g.review("a", "label", `{"label":true}`).is(409)
	g.reviewer().review("b", "release?force=true", "").is(403)
	g.review("b", "release?force=true&lease_until="+url.QueryEscape(claimed.get("items.0.lease_until")), "").is(409)
	g.review("b", "release?force=true", "").is(200, "state=queued", "held_by=null")
	g.call("GET audit-log?action=review_item", "").is(200, "items.#=1", "items.0.before.held_by="+claimed.get("items.0.held_by"))

	g.expireLeases()
	g.queue("state=queued").hasCases("a b c")
	again := shared.claim(1).hasCases("a")
	shared.review("a", "release?lease_until="+url.QueryEscape(claimed.get("items.0.lease_until")), "").is(409)
	shared.review("a", "release?lease_until="+url.QueryEscape(again.get("items.0.lease_until")), "").is(200, "state=queued", "lease_until=null")
	g.claim(1).hasCases("a")
	g.review("a", "skip", "").is(200, "state=queued")
	g.claim(50).hasCases("b c a")
	g.claim(50).hasCases("")
}

func reviewFamilies(g gateway) {
	ab, ac := parsed(tools(`"a","b"`)), parsed(tools(`"a","c"`))
	record := func(name string, q *wire.Question, pairs ...any) item {
		return changed(recordOf(q, "tool", "decision_id", namedID(name), "verdict", "ESCALATE", "probabilities", []float64{0.6, 0.4}), pairs...)
	}
	body, err := json.Marshal(item{
		"records":   []item{record("ab", ab, "external_ref", "a/b c&d=é#?+", "ts", daysAgo(1)), record("ac", ac), record("done", ac, "external_ref", "done")},
		"questions": item{ab.ID(): ab, ac.ID(): ac},
	})
	if err != nil {
		g.t.Fatal(err)
	}
	g.call("POST /v1/decisions:log", string(body)).is(200)
	g.logRecords(auditCase("fraud", 0.5)).is(200)
	g.set("tool", `"options_vary":true`, `"review":{"queue_escalated":true,"link_template":"https://crm.example/{external_ref}?q={external_ref}"}`)
	g.addOutcomes(outcomeOf("c", "external_ref", "done", "question", ab.FamilyID())).is(200, "matched=1")

	const escaped = "a%2Fb%20c%26d%3D%C3%A9%23%3F%2B"
	g.queue("question=" + ab.ID()).hasCases("ab")
	g.call("POST /v1/review/claim", `{"question":"tool","count":9}`).hasCases("ab ac").
		is(200, "items.0.link=https://crm.example/"+escaped+"?q="+escaped, "items.1.link=null", "items.1.definition.options.1.value=c")
	g.review("ab", "label", `{"label":1}`).is(422, "detail=/label must be an option")
	g.review("ab", "label", `{"label":"c"}`).is(200, "options_vary=true", "state=labeled", "label=c")
	g.review("ac", "label", `{"label":"c"}`).is(200)
}

func reviewRawStates(g gateway) {
	calls := make([]row.Call, 52)
	for i := range calls {
		calls[i] = row.Call{
			Project: g.project().ID, RequestID: uuid.New(), Time: daysAgo(1).Add(time.Duration(i) * time.Second), ModelRequested: "zev", ModelServed: "zev-1",
			Decisions: []row.Decision{{ID: namedID(fmt.Sprint(i)), Question: fraudQuestion, Probabilities: []float64{0.5}, Audit: true}},
		}
	}
	calls[0].RawState, calls[1].RawState = []byte(`{"text":"secret"}`), []byte(`"`+strings.Repeat("x", 1<<20)+`"`)
	if err := sink.Insert(g.t.Context(), g.config.DB, calls); err != nil {
		g.t.Fatal(err)
	}
	g.queue("raw_state=false").is(200, "items.#=52", "items.0.raw_state=absent")
	g.call("GET audit-log", "").is(200, "items.#=0")
	page := g.queue("").is(200, "items.#=50", "items.0.raw_state.text=secret", "items.1.raw_state=absent")
	g.queue("cursor=" + page.get("next_cursor")).hasCases("50 51")
	g.claim(1).is(200, "items.0.raw_state.text=secret")
	g.call("GET /v1/review/items/"+namedID("0").String(), "").is(200, "raw_state.text=secret")
	g.review("0", "label", `{"label":true}`).is(200, "raw_state=absent")
	g.call("GET audit-log", "").is(200, "items.#=3", "items.0.action=raw_state.read", "items.0.target="+namedID("0").String())
}

func reviewRefusals(g gateway) {
	g.claim(1).hasCases("")
	g.logRecords(auditCase("a", 0.5), reviewCase("plain", 0.5)).is(200)
	g.claim(0).is(422, "pointer=/count")
	g.claim(51).is(422, "pointer=/count")
	g.call("POST /v1/review/claim", `{"question":"nothing"}`).is(404)
	g.queue("state=open").is(400)
	g.queue("raw_state=no").is(400)
	g.review("a", "label", `{"label":null}`).is(422, "pointer=/label")
	g.review("a", "skip?lease_until=soon", "").is(400)
	g.review("plain", "label", `{"label":true}`).is(404)
	g.newProject("stranger").review("a", "label", `{"label":true}`).is(404)
}

// The twenty go straight to the service, since on a slow machine they outlast the time that the API gives a call.
func TestTwentyReviewersNeverHoldTheSameItem(t *testing.T) {
	g := start(t, chtest.DB(t))
	cases := make([]item, 70)
	for i := range cases {
		cases[i] = auditCase(fmt.Sprint(i), 0.5)
	}
	g.logRecords(cases...).is(200)
	gateways, reviewer := []gateway{g, g.peer()}, change.Actor{Project: g.project().ID, KeyID: uuid.New()}

	var mu sync.Mutex
	var held []string
	together(20, func(i int) {
		items, err := gateways[i%2].Services().Review.Claim(t.Context(), reviewer, review.Request{Count: new(3)})
		equal(t, "error", err, nil)
		mu.Lock()
		defer mu.Unlock()
		for _, item := range items {
			held = append(held, item.ID.String())
		}
	})
	equal(t, "items handed out", len(held), 60)
	slices.Sort(held)
	equal(t, "different items", len(slices.Compact(held)), 60)
	g.reviewer().claim(50).is(200, "items.#=10")
}

func TestReviewsReachTheNextFit(t *testing.T) {
	t.Parallel()
	g := start(t, chtest.DB(t))
	g.teach(fraudQuestion, "fraud", 5, 200)
	g.logRecords(auditCase("a", 0.7, "ts", daysAgo(5)), auditCase("b", 0.6, "ts", daysAgo(5)), auditCase("c", 0.5, "ts", daysAgo(5))).is(200)
	g.set("fraud", `"labels":"random"`) // so that only what has a label counts
	g.claim(2).hasCases("a b")
	g.review("a", "label", `{"label":true}`).is(200)
	g.review("b", "label", `{"label":false}`).is(200)
	fitting := g.call("POST questions/fraud/fits", zev())
	finishJob(g, fitting)
	g.call("GET fits/"+g.result(fitting).get("result.fit_id"), "").is(200, "provenance.window.n=202")
}

func TestReviewCapacity(t *testing.T) {
	t.Parallel()
	g := start(t, chtest.DB(t))
	g.logRecords(auditCase("a", 0.5), auditCase("b", 0.5), auditCase("c", 0.5), recordOf(toolQuestion, "tool", "audit", true)).is(200)
	g.set("fraud", `"review":{"capacity_per_day":1}`)
	g.set("tool", `"review":{"capacity_per_day":1}`)
	// tend makes the periodic task due, and runs it until the project's one alert has a status.
	tend := func(status string) reply {
		_, err := db.Update(t.Context(), g.config.DB, db.Key{Kind: "periodic_task", ID: "review"}, func(schedule *item, _ bool) error {
			*schedule = item{}
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
		defer g.work("review")()
		chtest.Eventually(t, "the alert is "+status, func() bool { return g.call("GET alerts", "").get("items.0.status") == status })
		return g.call("GET alerts", "").is(200, "items.0.kind=review_capacity", "items.0.question_id="+fraudQuestion.ID())
	}
	tend("open").is(200, "items.#=1", "items.0.summary=3 items of fraud wait for review, and its capacity is 1 a day")
	g.review("a", "label", `{"label":true}`).is(200)
	g.review("b", "label", `{"label":true}`).is(200)
	tend("resolved")
	g.logRecords(auditCase("d", 0.5)).is(200)
	tend("open")
	g.call("PATCH questions/fraud", `{"name":null,"settings":null}`).is(200)
	tend("resolved")
}

// BenchmarkReview works a queue in 10 million decisions of the last 9 days,
// which is the rate of 100 million in 90. 2% are audited and 10% have an outcome.
func BenchmarkReview(b *testing.B) {
	g := start(b, chtest.DB(b))
	q, id := g.ask("fraud", yesNo("Is it fraud?")), "toUUID(concat(leftPad(hex(ms), 12, '0'), '70008000', leftPad(hex(number), 12, '0')))"
	const made = "(SELECT number, toInt64($3 - number * 78) AS ms FROM numbers(10000000))"
	now := time.Now().UnixMilli()
	for _, insert := range []string{
		`decision_rows (project_id, ts, decision_id, question_id, question_name, type, model_requested, model_served, probabilities, top_probability, verdict, audit)
		SELECT $1, fromUnixTimestamp64Milli(ms), ` + id + `, $2, 'fraud', 'noul', 'zev', 'zev-1', [0.5 + number % 499 / 1000 AS p], p, 'ACCEPT', number % 50 = 0 FROM ` + made,
		`outcome_rows (project_id, outcome_key, decision_id, label_json, source, observed_at)
		SELECT $1, concat('i', toString(number)), ` + id + `, 'true', 'downstream', now() FROM ` + made + ` WHERE intDiv(number, 50) % 10 = 0`,
	} {
		if err := g.config.DB.Exec(b.Context(), "INSERT INTO "+insert, g.project().ID, q.ID(), now); err != nil {
			b.Fatal(err)
		}
	}
	b.Run("claim", func(b *testing.B) {
		for b.Loop() {
			g.claim(10).is(200, "items.#=10")
		}
	})
	b.Run("label", func(b *testing.B) {
		items := g.queue("state=queued&limit=1000").reviewItems()
		for i := 0; b.Loop(); i++ {
			g.call("POST /v1/review/items/"+items[i].ID.String()+"/label", `{"label":true}`).is(200)
		}
	})
}
