package drift

import (
	"context"
	"time"

	"trimset.dev/trimset/analytics/shift"
	"trimset.dev/trimset/sink/db"
	"trimset.dev/trimset/sink/locate"
)

// checkBudget bounds a draw, when it holds enough of the group's answers.
var checkBudget = locate.Budget{Rows: 1_000_000, Runs: 300}

const (
	// ofGroup takes the project, the id of the question or family, and the model.
	ofGroup = `project_id = $1 AND (question_id = $2 OR family_id = $2) AND model_served = $3 AND empty(shadow_of) AND notEmpty(probabilities)`
)

// A stretch is the decisions from one time through another that meet a condition in SQL.
type stretch struct {
	from, to  time.Time
	condition string
}

func (s stretch) times() string {
	return "ts BETWEEN " + db.Instant(s.from) + " AND " + db.Instant(s.to)
}

type answer struct {
	TS            time.Time `ch:"ts"`
	Probabilities []float64 `ch:"probabilities"`
	Top           string    `ch:"top_json"`
}

// count returns how many of the group's answers the stretch holds.
func (s stretch) count(ctx context.Context, d *db.DB, g *Group) (int, error) {
	var n uint64
	err := d.QueryRow(ctx, `SELECT count() FROM decision_rows WHERE `+ofGroup+` AND `+s.times()+` AND `+s.condition,
		g.Project, g.Question.ID(), g.Model).Scan(&n)
	return int(n), err
}

// draw returns up to shift.MaxSide of the group's answers, at random. Of a very
// long stretch it reads only some minutes, which the primary key can find.
func (s stretch) draw(ctx context.Context, d *db.DB, g *Group) (answers []answer, err error) {
	answers, thinned, err := s.skim(ctx, d, g, shift.MaxSide, checkBudget)
	if err != nil || !thinned || len(answers) == shift.MaxSide {
		return answers, err
	}
	return s.read(ctx, d, g, shift.MaxSide)
}

// skim returns up to n answers at random, and says whether it kept to some minutes to stay within a budget.
func (s stretch) skim(ctx context.Context, d *db.DB, g *Group, n int, b locate.Budget) (answers []answer, thinned bool, err error) {
	ctx, some, share, err := locate.Thin(ctx, d, g.Project, s.from, s.to, b)
	if err != nil {
		return nil, false, err
	}
	s.condition += " AND " + some
	answers, err = s.read(ctx, d, g, n)
	return answers, share < 1, err
}

func (s stretch) read(ctx context.Context, d *db.DB, g *Group, n int) (answers []answer, err error) {
	err = d.Select(ctx, &answers, `
		SELECT ts, probabilities, top_json FROM decision_rows WHERE `+ofGroup+` AND `+s.times()+` AND `+s.condition+`
		ORDER BY sipHash64(decision_id) LIMIT $4`, g.Project, g.Question.ID(), g.Model, n)
	return answers, err
}
