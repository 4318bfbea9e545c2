package store

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/google/uuid"
)

// granule is the index_granularity of decision_rows.
const granule = 2048

// A Budget bounds a draw from a project's decisions.
type Budget struct {
	Rows uint64 // about how many are read
	Runs int    // the fewest runs of minutes that they come from, lest the draw rest on a few bursts
}

// inMinutes keeps the decisions of the list minutes, which the primary key can find, or all with @every_minute.
const inMinutes = `(@every_minute OR toUInt32(toStartOfMinute(ts)) IN minutes)`

// thin returns the minutes that hold a share of the decisions between two times, or none for all of them.
// Each has the same chance, and the same span gives the same ones. A zero budget is no bound.
func (s *Store) thin(ctx context.Context, project uuid.UUID, from, to time.Time, b Budget) (starts []uint32, share float64, err error) {
	if b.Rows == 0 {
		return nil, 1, nil
	}
	var rows uint64
	const within = "project_id = @project AND ts BETWEEN fromUnixTimestamp64Micro(toInt64(@from)) AND fromUnixTimestamp64Micro(toInt64(@to))"
	args := params{"project": project, "from": micros(from), "to": micros(to)}.args()
	if err := s.db.QueryRow(ctx, "SELECT count() FROM decision_rows WHERE "+within, args...).Scan(&rows); err != nil || rows <= 2*b.Rows {
		return nil, 1, err
	}
	if err := s.db.QueryRow(ctx, "SELECT ts FROM decision_rows WHERE "+within+" ORDER BY ts LIMIT 1", args...).Scan(&from); err != nil {
		return nil, 0, err
	}
	first := from.Unix() / 60
	minutes := to.Unix()/60 - first + 1
	// A shorter run of minutes would be read with the rest of its granule.
	run := max(1, granule*minutes/int64(rows))
	stride := min(int64(rows/b.Rows), minutes/run/int64(b.Runs))
	if stride <= 1 {
		return nil, 1, nil
	}
	random := rand.New(rand.NewPCG(uint64(first), uint64(minutes)))
	for stratum := first; stratum < first+minutes; stratum += stride * run {
		start := stratum + random.Int64N(stride)*run
		for minute := start; minute < start+run; minute++ {
			starts = append(starts, uint32(60*minute))
		}
	}
	return starts, 1 / float64(stride), nil
}
