package monitor

import (
	"go.uber.org/zap"

	"trimset.dev/trimset/control/alert"
	"trimset.dev/trimset/control/change"
	"trimset.dev/trimset/control/job"
	"trimset.dev/trimset/control/policy"
	"trimset.dev/trimset/control/project"
	"trimset.dev/trimset/control/question"
	"trimset.dev/trimset/sink/db"
)

type Service struct {
	DB        *db.DB
	Jobs      *job.Runner
	Projects  *project.Service
	Questions *question.Service
	Policies  *policy.Service
	Alerts    *alert.Service
	Changed   change.Hook
	Log       *zap.Logger
}

func (s *Service) Register() {}
