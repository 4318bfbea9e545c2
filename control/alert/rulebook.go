package alert

import (
	"context"
	"slices"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/control/internal/change"
	"trimset.dev/trimset/control/internal/problem"
	"trimset.dev/trimset/control/question"
	"trimset.dev/trimset/sink/db"
)

const rulebookKind = "alert_rules"

// A rulebook is a project's rules, as they are stored.
type rulebook struct {
	Schema  string `json:"schema"`
	Project string `json:"project"` // its name, for messages and the channels' lists of projects
	Rules   []Rule `json:"rules"`   // oldest first
}

func (b *rulebook) index(id uuid.UUID) (int, error) {
	i := slices.IndexFunc(b.Rules, func(r Rule) bool { return r.ID == id })
	if i < 0 {
		return 0, problem.NotFound.Errorf("this project has no alert rule %s", id)
	}
	return i, nil
}

// sends reports whether some rule sends a kind to a channel.
func (b *rulebook) sends(kind Kind, channel string) bool {
	return slices.ContainsFunc(b.Rules, func(r Rule) bool { return r.Kind == kind && slices.Contains(r.Channels, channel) })
}

func (s *Service) rulebook(ctx context.Context, project uuid.UUID) (b rulebook, err error) {
	_, err = s.DB.Read(ctx, db.Key{Kind: rulebookKind, Project: project}, &b)
	return b, err
}

func (s *Service) editRules(ctx context.Context, a change.Actor, edit func(*rulebook) error) error {
	_, err := db.Update(ctx, s.DB, db.Key{Kind: rulebookKind, Project: a.Project}, func(b *rulebook, _ bool) error {
		b.Schema, b.Project = rulebookKind+"/1", a.ProjectName
		return edit(b)
	})
	return err
}

// covering returns the rules that apply to a topic.
func (s *Service) covering(ctx context.Context, t Topic) ([]Rule, error) {
	book, err := s.rulebook(ctx, t.Project)
	if err != nil {
		return nil, err
	}
	var rules []Rule
	for _, r := range book.Rules {
		applies := r.Kind == t.Kind
		if applies && r.Question != nil {
			applies, err = s.names(ctx, *r.Question, t)
			if err != nil {
				return nil, err
			}
		}
		if applies {
			rules = append(rules, r)
		}
	}
	return rules, nil
}

// names reports whether ref stands for the topic's question. It is looked up
// each time, so that a rule follows a name to a reworded question.
func (s *Service) names(ctx context.Context, ref string, t Topic) (bool, error) {
	if t.QuestionID == "" || question.IsID(ref) {
		return ref == t.QuestionID, nil
	}
	found, err := s.Questions.Lookup(ctx, t.Project, ref)
	if problem.NotFound.Is(err) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	return found.Question.ID() == t.QuestionID || found.Question.FamilyID() == t.QuestionID, nil
}

// cooldowns returns each channel that the rules name, with the shortest cooldown that they give it.
func cooldowns(rules []Rule) map[string]time.Duration {
	shortest := map[string]time.Duration{}
	for _, r := range rules {
		cooldown := time.Duration(r.CooldownMinutes) * time.Minute
		for _, name := range r.Channels {
			if other, ok := shortest[name]; !ok || cooldown < other {
				shortest[name] = cooldown
			}
		}
	}
	return shortest
}
