package review

import (
	"go.uber.org/zap"

	"trimset.dev/trimset/control/alert"
	"trimset.dev/trimset/control/audit"
	"trimset.dev/trimset/control/ingest"
	"trimset.dev/trimset/control/job"
	"trimset.dev/trimset/control/project"
	"trimset.dev/trimset/control/question"
	"trimset.dev/trimset/sink/db"
)

type Service struct {
	DB        *db.DB
	Jobs      *job.Runner
	Projects  *project.Service
	Questions *question.Service
	Ingest    *ingest.Service
	Audit     *audit.Log
	Alerts    *alert.Service
	Log       *zap.Logger
}

func (s *Service) Register() {}
