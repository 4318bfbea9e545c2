package drift

import (
	"context"
	"time"

	"golang.org/x/text/unicode/norm"

	"trimset.dev/trimset/analytics/labeled"
	"trimset.dev/trimset/analytics/shift"
	"trimset.dev/trimset/sink/db"
	"trimset.dev/trimset/sink/locate"
	"trimset.dev/trimset/sink/store"
)

// checkBudget bounds a draw, when it holds enough of the group's answers.
var checkBudget = locate.Budget{Rows: 1_000_000, Runs: 300}

const (
	// ofGroup takes the project, the id of the question or family, and the model.
	ofGroup = `project_id = $1 AND (question_id = $2 OR family_id = $2) AND model_served = $3 AND empty(shadow_of) AND notEmpty(probabilities)`

	// segmentedDraw leaves a segment with 1% of the traffic enough answers to be judged.
	segmentedDraw = 50_000
)

// A stretch is the decisions from one time through another that were known at a cutoff, or else those that were not.
type stretch struct {
	from, to time.Time
	cutoff   store.Cutoff
	known    bool
}

func (s stretch) condition() string {
	known := "(ts <= " + db.Instant(s.cutoff.Through) + " AND fromUnixTimestamp64Micro(toInt64(bitNot(seniority))) <= " + db.Instant(s.cutoff.StoredBy) + ")"
	if !s.known {
		known = "NOT " + known
	}
	return "ts BETWEEN " + db.Instant(s.from) + " AND " + db.Instant(s.to) + " AND " + known
}

type answer struct {
	TS            time.Time `ch:"ts"`
	Probabilities []float64 `ch:"probabilities"`
	Tag           string    `ch:"tag"`
}

func (g *Group) items(answers []answer) *labeled.Set {
	items := &labeled.Set{Type: g.Question.Type()}
	for _, a := range answers {
		items.Append(labeled.Item{P: a.Probabilities, Label: labeled.None, Tag: norm.NFC.String(a.Tag)})
	}
	return items
}

// count returns how many of the group's answers the stretch holds.
func (s stretch) count(ctx context.Context, d *db.DB, g *Group) (int, error) {
	var n uint64
	err := d.QueryRow(ctx, `SELECT count() FROM decision_rows WHERE `+ofGroup+` AND `+s.condition(), g.Project, g.Question.ID(), g.Model).Scan(&n)
	return int(n), err
}

// draw returns as many of the group's answers as a comparison needs, at random. Of
// a very long stretch it reads only some minutes, which the primary key can find.
func (s stretch) draw(ctx context.Context, d *db.DB, g *Group) (*labeled.Set, error) {
	n := shift.MaxSide
	if g.Tag != "" {
		n = segmentedDraw
	}
	answers, thinned, err := s.skim(ctx, d, g, n, checkBudget)
	if err == nil && thinned && len(answers) < n {
		answers, err = s.read(ctx, d, g, "true", n)
	}
	return g.items(answers), err
}

// skim returns up to n answers at random, and says whether it kept to some minutes to stay within a budget.
func (s stretch) skim(ctx context.Context, d *db.DB, g *Group, n int, b locate.Budget) (answers []answer, thinned bool, err error) {
	ctx, minutes, share, err := locate.Thin(ctx, d, g.Project, s.from, s.to, b)
	if err != nil {
		return nil, false, err
	}
	answers, err = s.read(ctx, d, g, minutes, n)
	return answers, share < 1, err
}

func (s stretch) read(ctx context.Context, d *db.DB, g *Group, minutes string, n int) (answers []answer, err error) {
	err = d.Select(ctx, &answers, `
		SELECT ts, probabilities, if($5 = '', '', tag_values[indexOf(tag_keys, $5)]) AS tag
		FROM decision_rows WHERE `+ofGroup+` AND `+s.condition()+` AND `+minutes+`
		ORDER BY sipHash64(decision_id) LIMIT $4`, g.Project, g.Question.ID(), g.Model, n, g.Tag)
	return answers, err
}
