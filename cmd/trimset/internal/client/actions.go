package client

import (
	"cmp"
	"errors"
	"fmt"

	"trimset.dev/trimset/control/question"
	"trimset.dev/trimset/wire"
)

// Actions says which answers are good and which are bad.
type Actions struct {
	HighMeans        string   `enum:",block,accept" default:"" help:"Yes or no: block if yes is the bad answer, accept if it is the good one. Saved with the question." placeholder:"block|accept"`
	AcceptBelowLevel *int     `help:"Score: the levels below K are good. Levels count from 0. Saved with the question." placeholder:"K"`
	BlockFromLevel   *int     `help:"Score: the levels from K up are bad. Saved with the question." placeholder:"K"`
	BlockOption      []string `help:"Choice: block instead of selecting this option. Repeatable. Saved with the question." placeholder:"OPTION" sep:"none"`
}

// apply returns q's settings with the actions that were given.
func (a *Actions) apply(q *Question) (question.Settings, error) {
	s := q.Settings
	switch saved := s.Actions.Compile(); {
	case q.Definition.Type() == wire.Noul && cmp.Or(a.HighMeans, saved.HighMeans) == "":
		return s, errors.New(`add --high-means block if yes is the bad answer ("Is it fraud?"), or --high-means accept if it is the good one ("Is it safe?")`)
	case a.HighMeans != "" && saved.HighMeans != "" && a.HighMeans != saved.HighMeans:
		return s, fmt.Errorf("the question's high_means is %s, and %s would swap accept and block; if you mean that, retire any active policy and run trimset questions set QUESTION actions.high_means=%[2]s", saved.HighMeans, a.HighMeans)
	case q.Definition.Type() == wire.Score && cmp.Or(a.AcceptBelowLevel, saved.AcceptBelowLevel) == nil:
		return s, fmt.Errorf("add --accept-below-level and --block-from-level, each from 1 to %d; levels count from 0, and high ones are bad", q.Definition.Len()-1)
	}
	if a.HighMeans != "" {
		s.Actions.HighMeans = &a.HighMeans
	}
	s.Actions.AcceptBelowLevel = cmp.Or(a.AcceptBelowLevel, s.Actions.AcceptBelowLevel)
	s.Actions.BlockFromLevel = cmp.Or(a.BlockFromLevel, s.Actions.BlockFromLevel)
	if len(a.BlockOption) > 0 {
		s.Actions.BlockOptions = options(q.Definition, a.BlockOption)
	}
	return s, nil
}
