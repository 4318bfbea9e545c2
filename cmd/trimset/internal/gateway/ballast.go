package gateway

import (
	"context"
	"time"

	"go.uber.org/zap"

	"trimset.dev/trimset/control/job"
)

const ballastInterval = time.Minute

// sizeBallast keeps room for a deletion to rewrite the embedded database's largest part, until ctx ends.
func (g *gateway) sizeBallast(ctx context.Context) {
	for {
		if size, err := g.DB.LargestPart(ctx); err != nil {
			g.Log.Debug("cannot size the ballast; will try again", zap.Error(err))
		} else {
			g.Ballast.Keep(size)
		}
		if !job.Sleep(ctx, ballastInterval) {
			return
		}
	}
}
