package client

import (
	"fmt"
	"slices"
	"strings"

	"github.com/goccy/go-json"
)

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
			if parent, ok = parent[name].(map[string]any); !ok {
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
