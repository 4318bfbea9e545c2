package stats

// Cases sums over groups of decisions that may fail together. The zero value
// has no cases.
type Cases struct {
	Items, ItemsSquared float64 // of each case's number of decisions
	Wrong, WrongSquared float64 // of each case's number of wrong ones
}

// Add counts a case of some decisions, of which some are wrong.
func (c *Cases) Add(items, wrong int) {
	z, w := float64(items), float64(wrong)
	c.Items += z
	c.ItemsSquared += z * z
	c.Wrong += w
	c.WrongSquared += w * w
}

// Grow adds one decision to a case that had so many before, of which so many were wrong.
func (c *Cases) Grow(items, wrong int, isWrong bool) {
	c.Items++
	c.ItemsSquared += float64(2*items + 1)
	if isWrong {
		c.Wrong++
		c.WrongSquared += float64(2*wrong + 1)
	}
}

// DesignEffect returns how many of these decisions tell as much as one
// independent decision. It is 1 when no case has more than one.
func (c Cases) DesignEffect() float64 {
	return max(1, c.ItemsSquared/max(c.Items, 1), c.WrongSquared/max(c.Wrong, 1))
}
