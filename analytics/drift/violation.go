package drift

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"trimset.dev/trimset/analytics/violation"
	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/sink/store"
)

// checkViolation advances the group's Watch, and then looks for a proof.
func checkViolation(ctx context.Context, st *store.Store, g *Group, r *Report) error {
	if !g.certified() {
		return nil
	}
	active := g.Active
	alarms, err := active.Watch.Advance(ctx, st, g.Spec, active.Policy.PolicyID, active.InForce)
	if err != nil {
		return err
	}
	tracks := slices.Collect(maps.Values(active.Watch.Current.Bounds))
	for _, alarm := range alarms {
		tracks = append(tracks, alarm.Track)
	}
	describeTracks(r, tracks, active.Policy.Guarantee)
	if alarms != nil {
		describeAlarm(r, alarms[0], active.Policy.Guarantee)
	}
	if err := prove(ctx, st, g, r); err != nil || r.Unsafe {
		return err
	}
	proof, err := g.prover(st).Tuned(ctx)
	describeProof(g, r, proof)
	return err
}

// Prove is the part of the check on violations that is worth running whenever
// labels have come. It returns nil unless it finds a violation.
func Prove(ctx context.Context, st *store.Store, g *Group) (*Report, error) {
	if !g.certified() {
		return nil, nil
	}
	r := g.newReport(PolicyViolation)
	promise := g.Active.Policy.Guarantee
	r.Stats, r.Thresholds = Figures{}, Figures{"alpha": promise.Alpha, "delta": promise.Delta}
	if err := prove(ctx, st, g, r); err != nil || !r.Triggered {
		return nil, err
	}
	return r, nil
}

func (g *Group) certified() bool {
	return g.Active != nil && g.Active.Policy.Guarantee.Status == gate.Certified
}

func (g *Group) prover(st *store.Store) violation.Prover {
	return violation.Prover{Store: st, Group: g.Group, Policy: g.Active.Policy, Grounds: g.Active.Grounds}
}

func prove(ctx context.Context, st *store.Store, g *Group, r *Report) error {
	proof, err := g.prover(st).Newest(ctx, g.Now, g.Active.Since)
	describeProof(g, r, proof)
	return err
}

// describeProof also restarts the monitors. It does nothing without a proof.
func describeProof(g *Group, r *Report, proof *violation.Proof) {
	if proof == nil {
		return
	}
	active := g.Active
	active.Watch.Restart(g.Now)
	r.Triggered, r.Unsafe, r.Violated = true, true, proof.Span
	if r.Violated.To.After(g.Now) {
		r.Violated.To = g.Now
	}
	if !r.Violated.To.IsZero() {
		r.Windows = &Windows{active.Grounds.Window, window(r.Violated.From, r.Violated.To, proof.InSpan)}
	}
	r.Stats["proven"], r.Stats["proof_n"], r.Stats["proof_wrong"], r.Stats["p_value"] = true, proof.N, proof.Wrong, proof.PValue
	r.say("A violation is proven: %s. The guarantee allows %.4g%%.", proof, 100*active.Policy.Guarantee.Alpha)
}

// describeTracks gives what each rule's monitors have been fed, in all and by segment.
func describeTracks(r *Report, tracks []violation.Track, promise gate.Guarantee) {
	counts, rules := map[string]int{"n": 0}, map[string]bool{}
	for _, t := range tracks {
		rules[t.Rule] = true
		counts["n"] += t.Monitor.Items
		for _, part := range slices.Compact([]int{0, t.Segment}) {
			stat := statOf(part)
			counts[stat(t.Rule+"_n")] += t.Monitor.Items
			counts[stat(t.Rule+"_wrong")] += t.Wrong
			counts[stat(t.Rule+"_unlabeled")] += t.Unlabeled
		}
	}
	r.Stats, r.Thresholds = Figures{"proven": false}, Figures{"alpha": promise.Alpha, "delta": promise.Delta}
	for name, n := range counts {
		r.Stats[name] = n
	}
	if counts["n"] == 0 {
		r.say("No item of the sample has matured under the policy, and no violation is proven.")
		return
	}
	var findings []string
	for _, rule := range slices.Sorted(maps.Keys(rules)) {
		findings = append(findings, fmt.Sprintf("the %s rule was wrong on %d of %d items", rule, counts[rule+"_wrong"], counts[rule+"_n"]))
	}
	r.say("Of the sample that was watched, %s, which is no evidence against the %.4g%% that the guarantee allows.", strings.Join(findings, ", and "), 100*promise.Alpha)
}

func describeAlarm(r *Report, a violation.Alarm, promise gate.Guarantee) {
	r.Triggered, r.Unsafe, r.Violated = true, a.Labeled, a.Span
	r.Stats["unreviewed"] = a.Track.Unlabeled
	cause := "The labelled ones show it alone."
	if !a.Labeled {
		cause = fmt.Sprintf("%d of those errors are unreviewed audits or other items with no label, and labelling them can lift the suspension.", a.Track.Unlabeled)
	}
	r.say("The monitor has triggered: %s was wrong on %d of %d sampled items, and the guarantee allows %.4g%%. %s",
		a.Bound, a.Track.Wrong, a.Track.Monitor.Items, 100*promise.Alpha, cause)
}
