package alert

import (
	"context"

	"trimset.dev/trimset/sink/db"
)

// CountOpen returns how many alerts of all projects are open, for every severity.
func (s *Service) CountOpen(ctx context.Context) (map[string]int, error) {
	threads, err := db.DecodeAll[thread](s.DB.All(ctx, threadKind))
	if err != nil {
		return nil, err
	}
	counts := map[string]int{string(Info): 0, string(Warning): 0, string(Critical): 0}
	now := s.now()
	for _, t := range threads {
		for _, a := range t.Alerts {
			if a.at(now).Status == Open {
				counts[string(a.Severity)]++
			}
		}
	}
	return counts, nil
}
