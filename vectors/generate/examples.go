package main

import (
	"math"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/wire"
)

// The examples follow one refund request. Their sample is made up: a model
// that gives three answers, with these counts in each tenth of the labels.
var sample = []struct{ p, n, frauds float64 }{{0.02, 800, 4}, {0.5, 150, 45}, {0.98, 50, 45}}

const (
	model, modelServed = "zev", "zev-1.4"
	reference          = "refund-20417"
	state              = `{"order":"A-8841","amount":129.9,"claim":"The parcel never came."}`
)

var (
	compiledAt = time.Date(2026, 3, 2, 3, 0, 0, 0, time.UTC)
	decidedAt  = time.Date(2026, 3, 5, 14, 30, 0, 0, time.UTC)
	window     = gate.Window{From: compiledAt.AddDate(0, 0, -90), To: compiledAt, N: new(10_000)}
	fitID      = idAt(compiledAt, "fit")
)

// idAt returns a UUIDv7 whose random bits come from a name.
func idAt(t time.Time, name string) uuid.UUID {
	id, tail := wire.NewDecisionID(t), uuid.NewSHA1(projectID, []byte(name))
	copy(id[8:], tail[8:])
	return id
}

func examples() object {
	q, id, answer := fraud.question(), idAt(decidedAt, "decision"), p(sample[0].p)
	r := must(gate.Load(encode(fraudBundle()), nil)).Decide(gate.Call{
		Name: "fraud", Question: q, Model: modelServed, DecisionID: id, Answer: wire.Answer{Probabilities: answer},
	})
	agree("the example's verdict", summary(r), "ACCEPT 0.005")
	checkedAt := decidedAt.Add(30 * time.Minute)
	return object{
		"examples/question": q,
		"examples/fit":      fraudFit(),
		"examples/policy":   fraudPolicy(),
		"examples/bundle":   fraudBundle(),
		"examples/record": wire.Record{
			Schema: wire.RecordSchema, DecisionID: id, TS: decidedAt, RequestID: new(idAt(decidedAt, "request")),
			QuestionID: q.ID(), QuestionName: new("fraud"), Type: q.Type(), Format: new(fraud.format),
			ModelRequested: model, ModelServed: modelServed, Probabilities: answer, LatencyMS: new(11.5), CostUSD: new(0.000003),
			Verdict: new(string(r.Action)), Scalar: &r.Scalar, GuaranteeStatus: new(string(r.GuaranteeStatus)),
			PolicyVersion: new(uint32(r.PolicyVersion)), PolicyFingerprint: &r.PolicyFingerprint,
			ActionTaken: new(string(r.Action)), ActionSource: new(string(r.Source)),
			Tags: map[string]string{"channel": "web"}, ExternalRef: new(reference),
			StateHash: new(stateHash(state)), StateHashAlg: new(wire.StateHashAlg), Role: new("primary"),
		},
		"examples/outcome": wire.Outcome{
			Schema: wire.OutcomeSchema, OutcomeID: "carrier-77310", ExternalRef: reference, Question: "fraud",
			Label: wire.BoolLabel(false), Source: "downstream", ObservedAt: decidedAt.AddDate(0, 0, 6),
		},
		"examples/drift_report": object{
			"schema": "drift_report/1", "report_id": idAt(checkedAt, "report"), "question_id": q.ID(), "model_served": modelServed,
			"kind": "probability_drift", "created_at": checkedAt, "triggered": false,
			"windows":    object{"reference": window, "current": gate.Window{From: checkedAt.AddDate(0, 0, -1), To: checkedAt, N: new(1000)}},
			"stats":      object{"psi": psi(780, 165, 55), "n": 1000},
			"thresholds": object{"psi": 0.2, "p_value": 0.01, "min_n": 500},
		},
	}
}

// psi compares a thousand answers with the sample.
func psi(counts ...float64) (sum float64) {
	for i, s := range sample {
		before, now := (10*s.n+0.5)/10_001.5, (counts[i]+0.5)/1001.5
		sum += (now - before) * math.Log(now/before)
	}
	return round(sum)
}

// isotonic maps each answer of the sample to its share of frauds.
func isotonic() gate.Calibration {
	c := gate.Calibration{Method: gate.Isotonic}
	for _, s := range sample {
		c.X, c.Y = append(c.X, s.p), append(c.Y, s.frauds/s.n)
	}
	return c
}

func fraudFit() object {
	c := isotonic()
	rawMetrics, rawBins := score(c.X)
	metrics, bins := score(c.Y)
	return object{
		"schema": "fit/1", "fit_id": fitID, "question_id": fraud.question().ID(), "model_served": modelServed, "type": wire.Noul,
		"created_at": compiledAt, "calibration": c,
		"selection": object{"cv_folds": 5, "cv_log_loss": object{"identity": rawMetrics["log_loss"], "isotonic": metrics["log_loss"]}},
		"provenance": object{
			"window": window, "seed": 1, "label_horizon_days": 0,
			"split": object{"fit": 0.2, "tune": 0.7, "eval": 0.1}, "n": object{"fit": 2000, "tune": 7000, "eval": 1000},
		},
		"metrics":     object{"raw": rawMetrics, "calibrated": metrics},
		"reliability": object{"raw": rawBins, "calibrated": bins},
	}
}

// score measures a prediction for each answer of the sample on a tenth of it.
func score(predicted []float64) (metrics object, bins []object) {
	var logLoss, brier, ece float64
	for i, s := range sample {
		q, rate, weight := predicted[i], s.frauds/s.n, s.n/1000
		logLoss -= weight * (rate*math.Log(q) + (1-rate)*math.Log(1-q))
		brier += weight * (rate*(1-q)*(1-q) + (1-rate)*q*q)
		ece += weight * math.Abs(q-rate)
		tenth := math.Floor(q * 10)
		bins = append(bins, object{"lo": tenth / 10, "hi": (tenth + 1) / 10, "count": s.n, "mean_predicted": q, "observed": rate})
	}
	return object{
		"n": 1000, "log_loss": round(logLoss), "brier": round(brier), "ece_equal_width": round(ece), "ece_equal_mass": round(ece), "bins": 10,
	}, bins
}

func fraudPolicy() *gate.Policy {
	c, low, high := isotonic(), sample[0], sample[2]
	metrics := func(tenths int) gate.Metrics {
		rule := func(fired, wrong float64) gate.RuleMetrics {
			return gate.RuleMetrics{Fired: tenths * int(fired), Wrong: tenths * int(wrong), Rate: new(wrong / fired)}
		}
		return gate.Metrics{
			N: tenths * 1000, Automated: (low.n + high.n) / 1000, Escalated: sample[1].n / 1000,
			Rules:    map[string]gate.RuleMetrics{"accept": rule(low.n, low.frauds), "block": rule(high.n, high.n-high.frauds)},
			MissRate: new(round(low.frauds / (low.frauds + sample[1].frauds + high.frauds))),
		}
	}
	policy := &gate.Policy{
		PolicyID: idAt(compiledAt, "policy"), QuestionID: fraud.question().ID(), QuestionName: "fraud", ModelServed: modelServed,
		Type: wire.Noul, Version: 1, CreatedAt: compiledAt, FitID: &fitID, Calibration: c, AuditFraction: 0.02,
		Rules: []gate.Rule{
			{ID: "accept", Action: gate.Accept, Scalar: gate.ScalarP, Op: gate.Below, Threshold: round((c.Y[0] + c.Y[1]) / 2)},
			{ID: "block", Action: gate.Block, Scalar: gate.ScalarP, Op: gate.AtLeast, Threshold: round((c.Y[1] + c.Y[2]) / 2)},
		},
		Target: &gate.Target{Kind: "risk", Metric: "false_pass", Alpha: 0.01, Delta: 0.05, MaxEscalation: new(0.18)},
		Guarantee: gate.Guarantee{
			Status: gate.Certified, Method: "ltt-binomial/1", Alpha: 0.01, Delta: 0.05, Window: &window,
			Statement:   "With 95% confidence, at most 1% of the requests accepted as honest are fraudulent.",
			Assumptions: []string{"Traffic is like that of the tuning window."}, N: map[string]int{"accept": 7 * int(low.n)},
		},
		Metrics: &gate.SplitMetrics{Tune: metrics(7), Eval: metrics(1)},
	}
	ok(policy.Seal())
	ok(policy.Validate())
	return policy
}

func fraudBundle() *gate.Bundle {
	b, q := newBundle(), fraud.question()
	b.Questions["fraud"] = gate.BundleQuestion{QuestionID: q.ID(), Definition: q, DefaultAction: gate.Escalate, OnSuspend: gate.OnSuspendKeep}
	b.Policies = []gate.BundlePolicy{{Policy: fraudPolicy(), GuaranteeStatus: gate.Certified}}
	ok(b.Seal())
	return b
}
