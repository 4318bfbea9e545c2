package monitor

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"slices"
	"strings"

	"trimset.dev/trimset/analytics/dataset"
	"trimset.dev/trimset/control/alert"
	"trimset.dev/trimset/control/batch"
	"trimset.dev/trimset/control/internal/problem"
	"trimset.dev/trimset/sink/store"
)

func hashOf(namesakes []store.Namesake) uint64 {
	h := fnv.New64a()
	fmt.Fprintf(h, "%q", namesakes)
	return h.Sum64()
}

func (s *Service) anyUntoldImports(ctx context.Context) (bool, error) {
	namesakes, err := s.tables.Namesakes(ctx)
	return len(namesakes) > 0 && hashOf(namesakes) != s.toldImports.Load(), err
}

// tellImports raises or resolves the alert of each question that was made from a file, and whose name live calls use.
func (s *Service) tellImports(ctx context.Context) error {
	namesakes, failures := s.tables.Namesakes(ctx)
	for _, made := range namesakes {
		if len(made.Live) > 0 {
			continue
		}
		others := slices.DeleteFunc(slices.Clone(namesakes), func(n store.Namesake) bool {
			return n.Project != made.Project || n.Name != made.Name || len(n.Live) == 0
		})
		failures = errors.Join(failures, s.tellImport(ctx, made, others))
	}
	if failures == nil {
		s.toldImports.Store(hashOf(namesakes))
	}
	return failures
}

func (s *Service) tellImport(ctx context.Context, made store.Namesake, others []store.Namesake) error {
	ids := []string{made.QuestionID}
	for _, other := range others {
		ids = append(ids, other.QuestionID)
	}
	questions, err := s.tables.Definitions(ctx, made.Project, ids...)
	from := questions[made.QuestionID]
	if err != nil || from == nil || !dataset.IsMade(from) {
		return err
	}
	at := slices.IndexFunc(others, func(n store.Namesake) bool {
		if questions[n.QuestionID] == nil {
			return false
		}
		_, alike := dataset.Correspond(from, questions[n.QuestionID])
		return alike
	})
	if at < 0 {
		return nil
	}
	topic := alert.Topic{Project: made.Project, Kind: alert.ImportUnmatched, QuestionID: made.QuestionID}
	plan, err := s.Batches.PlanAttachment(ctx, made.Project, from, questions[others[at].QuestionID], "")
	if _, settled := errors.AsType[*problem.Error](err); settled {
		return s.Alerts.Resolve(ctx, topic)
	} else if err != nil {
		return err
	}
	return s.Alerts.Raise(ctx, alert.Event{Topic: topic, Summary: unmatched(plan, others[at])})
}

func unmatched(plan batch.Attachment, live store.Namesake) string {
	summary := fmt.Sprintf("%s: live calls ask it in their own words, so its %d imported rows, and any policy made from them, do not apply to those calls. ", live.Name, plan.Decisions)
	command := fmt.Sprintf("trimset questions attach %s --to %s", plan.From, plan.To)
	if slices.ContainsFunc(plan.Models, func(model string) bool { return slices.Contains(live.Live, model) }) {
		return summary + "If the file answers the same question, run: " + command
	}
	return summary + fmt.Sprintf("The rows are by %.100q and the calls by %.100q. If that is one model and the file answers the same question, run: %s --model '%s'",
		plan.Models[0], live.Live[0], command, strings.ReplaceAll(live.Live[0], "'", `'\''`))
}
