package demo

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/goccy/go-json"
	"golang.org/x/sync/errgroup"

	"trimset.dev/trimset/bench/mock"
	"trimset.dev/trimset/bench/rig"
	"trimset.dev/trimset/bench/traffic"
	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/wire"
)

const (
	day = 24 * time.Hour
	// shadowEvery is how many of the example's calls there are to each that the candidate also answers.
	shadowEvery = 4
)

// A past is what an application would have logged on one day.
type past struct {
	Records   []wire.Record             `json:"records"`
	Questions map[string]*wire.Question `json:"questions"`
	outcomes  []wire.Outcome
	batched   []wire.Outcome // those that come in the batch
}

// backfill logs whole days, counted back from today, as an application that
// gates with an SDK would have, under the policies that are active now.
func (d *demo) backfill(ctx context.Context, firstAgo, lastAgo int) error {
	bundle, err := rig.Get[json.RawMessage](ctx, d.gateway, "/v1/policies")
	if err != nil {
		return err
	}
	policies, err := gate.Load(bundle, nil)
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(3)
	for ago := firstAgo; ago >= lastAgo; ago-- {
		group.Go(func() error {
			p, err := d.invent(policies, ago)
			if err != nil {
				return err
			}
			for records := range slices.Chunk(p.Records, chunkSize) {
				receipt, err := rig.Post[struct{ Stored int }](ctx, d.gateway, "/v1/decisions:log", past{Records: records, Questions: p.Questions})
				if err != nil {
					return fmt.Errorf("logging decisions: %w", err)
				}
				if receipt.Stored != len(records) {
					return fmt.Errorf("only %d of %d records were stored", receipt.Stored, len(records))
				}
			}
			return errors.Join(d.report(ctx, p.outcomes, ""), d.report(ctx, p.batched, d.batchID))
		})
	}
	return group.Wait()
}

// invent makes up a day, which is quieter at the weekend.
func (d *demo) invent(policies *gate.Gate, ago int) (*past, error) {
	start, random := time.Now().UTC().Truncate(day).Add(-time.Duration(ago)*day), rand.New(rand.NewPCG(historySeed, uint64(ago)))
	cases := dailyCases + random.IntN(dailyCases/5)
	if weekday := start.Weekday(); weekday == time.Saturday || weekday == time.Sunday {
		cases = cases * 2 / 3
	}
	p := &past{Questions: map[string]*wire.Question{}}
	for _, u := range traffic.Uses {
		for i := range cases {
			c, at := u.Case(historySeed+uint64(ago), i), start.Add(time.Duration(random.Int64N(int64(day))))
			records, err := p.ask(d.model, policies, c, at, random)
			if err != nil {
				return nil, err
			}
			for j, r := range records {
				known := min(time.Since(at), time.Duration(random.ExpFloat64()*float64(3*time.Hour)))
				list := &p.outcomes
				if ago == firstDay && u.Setups[j].Name == mislabelled {
					list = &p.batched
				}
				*list = append(*list, wire.Outcome{
					Schema: wire.OutcomeSchema, DecisionID: &r.DecisionID, Label: c.Labels[j], Source: "downstream", ObservedAt: at.Add(known),
				})
			}
			p.Records = append(p.Records, records...)
			if u.Name != exampleUse.Name || policies.Question(example) == nil || i%shadowEvery != 0 {
				continue
			}
			shadows, err := p.ask(d.candidate, policies, c, at, random)
			if err != nil {
				return nil, err
			}
			shadows[0].Role, shadows[0].ShadowOf = new("shadow"), &records[0].DecisionID
			p.Records = append(p.Records, shadows[0])
		}
	}
	return p, nil
}

// ask returns the records of a call that is dated at.
func (p *past) ask(model *mock.Server, policies *gate.Gate, c traffic.Case, at time.Time, random *rand.Rand) ([]wire.Record, error) {
	asked, reply, err := exchange(model, c.Request)
	if err != nil {
		return nil, fmt.Errorf("asking about %s: %w", c.Ref, err)
	}
	tags := map[string]string{}
	for tag := range strings.SplitSeq(c.Tags+","+synthetic, ",") {
		key, value, _ := strings.Cut(tag, "=")
		tags[key] = value
	}
	served, latency := string(reply.Model), modelDelay.Seconds()*1000*math.Exp(random.NormFloat64()/4)
	records := make([]wire.Record, len(asked))
	for i, q := range asked {
		// A candidate's answer is judged by the policy of the model in use.
		v := policies.Decide(gate.Call{
			Name: q.Name, Question: q.Question, Model: mock.DefaultVersion, DecisionID: wire.NewDecisionID(at), Answer: reply.Answers[i],
		})
		r := wire.Record{
			Schema: wire.RecordSchema, DecisionID: v.DecisionID, TS: at, QuestionID: q.Question.ID(), QuestionName: &q.Name, Type: q.Question.Type(),
			ModelRequested: served, ModelServed: served, Probabilities: reply.Answers[i].Probabilities, ExternalRef: &c.Ref, Tags: tags,
			LatencyMS: &latency, CostUSD: new(float64(reply.Usage.InputTokens) * prices[served] / 1e6 / float64(len(asked))),
			Verdict: new(string(v.Action)), ActionTaken: new(string(v.Action)), ActionSource: new(string(v.Source)), Audit: v.Audit,
		}
		if v.Source == gate.SourceDefault {
			r.VerdictReason = new(string(v.Reason))
		} else {
			r.PolicyVersion, r.PolicyFingerprint = new(uint32(v.PolicyVersion)), &v.PolicyFingerprint
			r.Scalar, r.GuaranteeStatus = &v.Scalar, new(string(v.GuaranteeStatus))
		}
		records[i], p.Questions[r.QuestionID] = r, q.Question
	}
	return records, nil
}

func exchange(model *mock.Server, body []byte) (asked []wire.Asked, reply wire.Reply, err error) {
	var request wire.Request
	if err := request.Read(wire.SystemOne, body); err != nil {
		return nil, reply, err
	}
	if asked, err = wire.ParseQuestions(wire.SystemOne, request.Questions); err != nil {
		return nil, reply, err
	}
	response, err := http.Post(model.URL+traffic.Path, "application/json", bytes.NewReader(body))
	if err != nil {
		return nil, reply, err
	}
	defer response.Body.Close()
	body, err = io.ReadAll(response.Body)
	if err == nil {
		err = reply.Read(wire.SystemOne, body, asked)
	}
	return asked, reply, err
}
