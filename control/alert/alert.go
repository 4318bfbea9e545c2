package alert

import (
	"go.uber.org/zap"

	"trimset.dev/trimset/control/change"
	"trimset.dev/trimset/control/job"
	"trimset.dev/trimset/control/question"
	"trimset.dev/trimset/sink/db"
)

type Service struct {
	DB        *db.DB
	Jobs      *job.Runner
	Questions *question.Service
	Changed   change.Hook
	Log       *zap.Logger
}

func (s *Service) Register() {}
