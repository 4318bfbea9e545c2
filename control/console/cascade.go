package console

import (
	"math"

	"trimset.dev/trimset/sink/store"
)

type cascadePage struct {
	subject
	store.Stages
	Money, Time *saving
}

// A saving is an amount in words, and whether the cascade took more instead.
type saving struct {
	Amount string
	Lost   bool
}

func savingOf(amount *float64, format func(float64) string) *saving {
	if amount == nil {
		return nil
	}
	return &saving{format(math.Abs(*amount)), *amount < 0}
}

func (c *Console) showCascade(v *pageRequest) (any, error) {
	s, err := c.subject(v)
	if err != nil {
		return nil, err
	}
	stages, err := c.Decisions.Stages(v.ctx, v.project(), s.Question.Definition)
	inMillis := func(ms float64) string { return figure(ms) + " ms" }
	return cascadePage{s, stages, savingOf(stages.SavedUSD, dollars), savingOf(stages.SavedMS, inMillis)}, err
}
