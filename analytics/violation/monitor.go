package violation

// rises are the factors by which a Monitor bets that the odds of an error have risen.
var rises = [...]float64{1.5, 2, 4, 8}

// patience sets how a Monitor spreads its stake over the items at which a rise may begin.
const patience = 5000

// A Monitor watches one bound through any number of items. While the risk is at
// most α, the chance that it ever triggers is at most δ: its mean stake is a
// supermartingale once the stake yet to be placed is added, which starts at 1.
// The zero Monitor has seen nothing.
type Monitor struct {
	Items  int                 `json:"items"`
	Stakes [len(rises)]float64 `json:"stakes"`
}

// Feed takes the next item, and returns the evidence against the bound. The
// monitor triggers when that reaches 1/δ. α may differ from item to item.
func (m *Monitor) Feed(wrong bool, alpha float64) (evidence float64) {
	t := float64(m.Items)
	m.Items++
	var bets float64
	for i, r := range rises {
		if r*alpha >= 1 {
			break
		}
		m.Stakes[i] = (m.Stakes[i] + patience/(t+patience) - patience/(t+patience+1)) / (1 + alpha*(r-1))
		if wrong {
			m.Stakes[i] *= r
		}
		evidence += m.Stakes[i]
		bets++
	}
	return evidence / max(bets, 1)
}
