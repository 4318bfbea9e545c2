package console

import (
	"errors"
	"strings"

	"github.com/google/uuid"

	"trimset.dev/trimset/control/internal/page"
	"trimset.dev/trimset/control/project"
	"trimset.dev/trimset/control/question"
)

type auditPage struct {
	page.List[project.AuditEntry]
	Keys    map[uuid.UUID]string
	Targets map[string]string // the names of those that are questions or keys
}

func (c *Console) showAudit(v *pageRequest) (any, error) {
	r, err := v.paging()
	if err != nil {
		return nil, err
	}
	entries, errEntries := c.Audit.List(v.ctx, v.project(), nil, nil, r)
	keys, errKeys := c.keyNames(v)
	var questions []string
	for _, e := range entries.Items {
		if question.IsID(e.Target) {
			questions = append(questions, e.Target)
		}
	}
	targets, errNames := c.Questions.Names(v.ctx, v.project(), questions)
	if err := errors.Join(errEntries, errKeys, errNames); err != nil {
		return nil, err
	}
	for id, name := range keys {
		targets[id.String()] = name
	}
	return auditPage{entries, keys, targets}, nil
}

// keyNames says who each key stands for.
func (c *Console) keyNames(v *pageRequest) (map[uuid.UUID]string, error) {
	keys, err := c.Projects.Keys(v.ctx, v.Actor, everything)
	names := map[uuid.UUID]string{uuid.Nil: "trimset"}
	for _, key := range keys.Items {
		names[key.ID] = strings.TrimSuffix(key.Prefix+"… ("+key.Label+")", " ()")
	}
	return names, err
}
