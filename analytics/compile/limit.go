package compile

import (
	"math"

	"trimset.dev/trimset/gate"
)

// A map cannot tell apart the probabilities that are this close to 0 or 1.
const mapClamp = 1e-6

// stop returns the threshold past which the fit's probability favours the
// other side. Without it, a rule would accept every bad case where they are
// rarer than α.
func (s *study) stop(r *ranking) float64 {
	switch r.rule.Scalar {
	case gate.ScalarTop:
		return 0 // a selection has no other side
	case gate.ScalarP:
		even := rawYes(s.Fit, 0.5)
		if even > 1 {
			return math.Inf(1)
		}
		return calibrateYes(s.Calibration, even)
	}

	// A score's fitted tail depends on the whole answer, so only the items can show where it turns.
	stop, below := 0.5, r.rule.Op == gate.Below
	var fitted []float64
	for _, p := range r.points {
		raw, _ := s.raw.At(int(p.item))
		fitted, _ = s.Fit.Append(fitted[:0], s.raw.Type, raw)
		tail := r.rule.Scalar.Read(raw)
		tooSureToMap := below && tail < mapClamp || !below && tail > 1-mapClamp
		if tooSureToMap || (r.rule.Scalar.Read(fitted) < 0.5) == below {
			if edge := r.edge(p.scalar); r.looser(edge, stop) {
				stop = edge
			}
			continue
		}
		if below {
			return min(stop, p.scalar)
		}
		return max(stop, math.Nextafter(p.scalar, 2))
	}
	return stop
}

// stopped returns the cut with a threshold that is not past the fit's stop. It
// moves the threshold within its gap, and is not ok if that is not enough.
func (c cut) stopped() (_ cut, ok bool) {
	r := c.curve
	if c.fired == 0 {
		return c, false
	}
	if !r.looser(c.threshold, r.stop) {
		return c, true
	}
	c.threshold = r.stop
	return c, !r.looser(r.edge(r.points[c.fired-1].scalar), r.stop)
}

// withinLimits returns those of the cuts that a certified rule may have.
func (c *curve) withinLimits(cuts []cut) (kept []cut) {
	for _, one := range cuts {
		one, ok := one.stopped()
		if !ok || c.looser(one.threshold, c.edge(c.points[len(c.points)-1].scalar)) {
			continue
		}
		// A fit that saw few bad cases may never turn, so all the labels have a say too.
		if c.rule.Action == gate.Select || one.fired <= c.peak {
			kept = append(kept, one)
		}
	}
	return kept
}
