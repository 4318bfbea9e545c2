package console

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"
	"time"

	"trimset.dev/trimset/control/internal/problem"
	"trimset.dev/trimset/control/internal/services"
	"trimset.dev/trimset/docs"
	"trimset.dev/trimset/proxy"
	"trimset.dev/trimset/sink/db"
	"trimset.dev/trimset/sink/query"
)

// sqlPath takes a read key's form. A statement is posted so that it is in no address, and so in no log.
const sqlPath = root + "/sql"

type sqlPage struct {
	Documented []docs.Query
	Chosen     docs.Query // zero if none is
	Views      []string
	Statement  string
	Result     *query.Grid
	Took       time.Duration
}

// justShow is the action of a form that changes nothing, and whose page does the work.
func justShow(*pageRequest) (string, error) { return "", nil }

func (c *Console) showSQL(v *pageRequest) (any, error) {
	p := sqlPage{Documented: docs.Queries(), Views: db.Views}
	if i := slices.IndexFunc(p.Documented, func(q docs.Query) bool { return q.Title == v.Query("query") }); i >= 0 {
		p.Chosen = p.Documented[i]
	}
	p.Statement = p.Chosen.SQL
	if !v.http.IsPost() {
		return p, nil
	}
	p.Statement = v.field("statement")
	start := time.Now()
	result, err := c.runSQL(v, p.Statement)
	if refusal, ok := errors.AsType[*query.Error](err); ok {
		err = fault("statement", "Query", "failed: %s", refusal.Message)
	}
	if err != nil {
		v.refuse(c.Explain(err, sqlPath), err)
	}
	p.Result, p.Took = result, time.Since(start).Round(time.Millisecond)
	return p, nil
}

// runSQL leaves the time limit to the Reader, and ends the query when the browser has gone or the key is revoked.
func (c *Console) runSQL(v *pageRequest, statement string) (*query.Grid, error) {
	if statement == "" {
		return nil, fault("statement", "Query", "is empty; type one, or pick a documented one")
	}
	ctx, cancel := context.WithCancelCause(context.Background())
	defer cancel(nil)
	s, _ := c.openSession(v.sessionCookie(), time.Now()) // If it has just ended, it has no key.
	project := v.project()
	result, err := services.Watch(func() (*query.Grid, error) { return c.SQL.Grid(ctx, project, statement) }, func() {
		if proxy.HungUp(v.http) {
			cancel(problem.Malformed.Errorf("the browser has gone"))
		} else if grant, err := c.grant([]byte(s.Key)); grant == nil {
			cancel(cmp.Or(err, error(errRevoked)))
		}
	})
	if cause := context.Cause(ctx); cause != nil {
		return nil, cause
	}
	return result, err
}

var numberType = regexp.MustCompile(`^(Nullable\(|LowCardinality\()*(U?Int|Float|Decimal)\d*\b`)

// IsNumber reports whether a column of the result holds numbers.
func (p sqlPage) IsNumber(column int) bool {
	return column < len(p.Result.Types) && numberType.MatchString(p.Result.Types[column])
}
