package client

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/goccy/go-json"

	"trimset.dev/trimset/control/question"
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
		names := strings.Split(path, ".")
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
