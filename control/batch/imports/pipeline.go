package imports

import "cmp"

// burst requests leave together, so that the gateway stores them with one insert, whose cost is largely fixed.
const burst = 8

// A pipeline has one burst of requests under way while the next is gathered. It is for one goroutine, which must call wait.
type pipeline struct {
	gathered []func() (then func() error)
	pending  []chan func() error
}

// start has send run in the next burst. What send returns is run by a later
// call of start or wait, in the order of the requests.
func (p *pipeline) start(send func() (then func() error)) error {
	p.gathered = append(p.gathered, send)
	if len(p.gathered) < burst {
		return nil
	}
	return p.advance()
}

// advance finishes the burst that is under way, and starts the next unless that failed.
func (p *pipeline) advance() (err error) {
	for _, done := range p.pending {
		err = cmp.Or(err, (<-done)())
	}
	next := p.gathered
	p.pending, p.gathered = nil, nil
	if err != nil {
		return err
	}
	for _, send := range next {
		done := make(chan func() error, 1)
		p.pending = append(p.pending, done)
		go func() { done <- send() }()
	}
	return nil
}

// wait finishes every request, or after a failure those that are under way. It returns the first error.
func (p *pipeline) wait(failure error) error {
	if failure != nil {
		p.gathered = nil
	}
	return cmp.Or(failure, p.advance(), p.advance())
}
