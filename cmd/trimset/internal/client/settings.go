package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/goccy/go-json"

	"trimset.dev/trimset/analytics/compile"
	"trimset.dev/trimset/control/question"
	"trimset.dev/trimset/wire"
)

// save sends only what differs from q's settings, so the rest stay unset, or as a colleague has since set them.
func (q *Question) save(ctx context.Context, c *Client, s question.Settings) error {
	before, errBefore := json.Marshal(q.Settings)
	after, errAfter := json.Marshal(s)
	patch, errPatch := jsonpatch.CreateMergePatch(before, after)
	err := cmp.Or(errBefore, errAfter, errPatch)
	if err == nil && string(patch) != "{}" {
		_, err = Patch[json.RawMessage](ctx, c, q.path(), map[string]json.RawMessage{"settings": patch})
	}
	if err != nil {
		return fmt.Errorf("save the question's settings: %w", err)
	}
	return nil
}

// MergePatch builds a JSON merge patch from assignments such as
// "review.deadline_days=5". A value that is not JSON is a string, and null
// restores a setting's default.
func MergePatch(assignments []string) (map[string]any, error) {
	patch := map[string]any{}
	for _, assignment := range assignments {
		path, text, ok := strings.Cut(assignment, "=")
		names := splitSetting(path)
		if !ok || slices.Contains(names, "") {
			return nil, fmt.Errorf("%q is not SETTING=VALUE", assignment)
		}
		parent, last := patch, names[len(names)-1]
		for _, name := range names[:len(names)-1] {
			if parent[name] == nil {
				parent[name] = map[string]any{}
			}
			parent, ok = parent[name].(map[string]any)
			if !ok {
				break
			}
		}
		if !ok || parent[last] != nil {
			return nil, fmt.Errorf("%q is set twice", path)
		}
		parent[last] = text
		if json.Valid([]byte(text)) {
			parent[last] = json.RawMessage(text)
		}
	}
	return patch, nil
}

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

// priceSetting keeps the name of a model whole, since it may have dots.
var priceSetting = regexp.MustCompile(`^(prices)\.(.+?)(?:\.(input|cached_input|output))?$`)

func splitSetting(path string) []string {
	if m := priceSetting.FindStringSubmatch(path); m != nil {
		return slices.DeleteFunc(m[1:], func(name string) bool { return name == "" })
	}
	return strings.Split(path, ".")
}

// Given reports whether any action was.
func (a *Actions) Given() bool {
	return a.HighMeans != "" || a.AcceptBelowLevel != nil || a.BlockFromLevel != nil || len(a.BlockOption) > 0
}

// For returns the actions that q would have with these.
func (a *Actions) For(q *Question) (compile.Actions, error) {
	s, err := a.apply(q)
	return s.Actions.Compile(), cmp.Or(err, s.Actions.Validate(q.Definition))
}

// Save stores the actions with q.
func (a *Actions) Save(ctx context.Context, c *Client, q *Question) error {
	s, err := a.apply(q)
	if err != nil {
		return err
	}
	return q.save(ctx, c, s)
}
